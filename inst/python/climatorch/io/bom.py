"""The Australian Bureau of Meteorology's daily rainfall and temperature files."""

import csv
import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.missing import READ_AS_MISSING, blank_codes

# How each product's value column starts, and what we call the variable and its unit.
VARIABLES = {
    "rainfall amount": ("rain", "mm"),
    "maximum temperature": ("max_temp", "c"),
    "minimum temperature": ("min_temp", "c"),
}
PERIOD = "period over which|days of accumulation"
HEADER = re.compile(r"station number\W*?([,;\t])", re.IGNORECASE)
NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--")
KEYS = ["station", "date"]
MAX_BYTES = 200_000_000


def read_bom(paths: Any) -> pd.DataFrame:
    """Read daily rainfall (IDCJAC0009) and temperature (IDCJAC0010, IDCJAC0011) files.

    A reading that covers several days is not one day's value: it moves to its own column.

    Parameters
    ----------
    paths : path or list of paths
        CSV files, the zip files that they come in, or folders of either.

    Returns
    -------
    DataFrame
        A row for each `station` (six digits, as text) and `date`, from the first reading to the
        last. For rain: `rain_mm`, `rain_checked` (the Bureau's quality flag, "Y" or "N"), and
        `rain_multi_day_mm` with its `rain_days`. Likewise for `max_temp_c` and `min_temp_c`.
    """
    files = [file for path in as_list(paths) for file in _files(Path(path).expanduser())]
    if not files:
        raise InputError(f"There is no CSV file in {quoted(as_list(paths))}.")
    by_variable: dict[str, list[pd.DataFrame]] = {}
    with reported_notes() as notes:
        for name, content in files:
            table = _read_file(name, content, notes)
            by_variable.setdefault(table.columns[len(KEYS)], []).append(table)
        joined = [
            _without_repeats(pd.concat(by_variable[name]), notes) for name in sorted(by_variable)
        ]
    return pd.concat(joined, axis=1).sort_index().reset_index()


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        if path.is_dir():
            for inner in sorted(path.iterdir()):
                if inner.suffix.lower() in (".csv", ".zip") and not inner.name.startswith("."):
                    yield from _files(inner)
        elif zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                for member in archive.infolist():
                    name = os.path.basename(member.filename)
                    if name.lower().endswith(".csv") and not name.startswith("."):
                        _require_size(name, member.file_size)
                        yield f"{path.name}/{name}", archive.read(member)
        else:
            _require_size(path.name, path.stat().st_size)
            yield path.name, path.read_bytes()
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read '{path}': {error}.") from error


def _require_size(name: str, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"'{name}' has {size:,} bytes; the limit is {MAX_BYTES:,}.")


def _read_file(name: str, content: bytes, notes: Notes) -> pd.DataFrame:
    cells = _Cells(name, content)
    start = next((start for start in VARIABLES if cells.has(start)), None)
    if start is None:
        raise InputError(
            f"'{name}' has no daily rainfall or temperature: {quoted(cells.table.columns, 9)}."
        )
    (variable, unit), values, days = VARIABLES[start], cells.numbers(start), cells.numbers(PERIOD)
    notes.add(blank_codes(values), "value", READ_AS_MISSING, [name])
    quality = cells.text("quality")
    several = (days > 1) & ~np.isnan(values)
    reason = f"of several days moved from '{variable}_{unit}' to '{variable}_multi_day_{unit}'"
    notes.add(several.sum(), "reading", reason, [name])
    table = pd.DataFrame(
        {
            "station": [f"{number:06.0f}" for number in cells.numbers(".*station number", True)],
            "date": cells.dates(),
            f"{variable}_{unit}": np.where(several, np.nan, values),
            f"{variable}_checked": quality.str.upper()
            .mask(quality.str.lower().isin(NO_VALUE))
            .array,
            f"{variable}_multi_day_{unit}": np.where(several, values, np.nan),
            f"{variable}_days": np.where(several, days, np.nan),
        }
    )
    if np.isnan(values).all():
        raise InputError(f"'{name}' has no readings. Leave it out, or download it again.")
    read = table.date.where(~np.isnan(values)).groupby(table.station)
    inside = table.date.between(read.transform("min"), read.transform("max"))
    notes.add((~inside).sum(), "empty row", "cut from the ends of the record", [name])
    return table[inside]


class _Cells:
    """A file's cells as text, indexed by line number."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        lines = content.decode("utf-8-sig", errors="replace").splitlines()
        headers = (
            (n, m)
            for n, line in enumerate(lines)
            if (m := HEADER.search(line)) and "year" in line.lower()
        )
        first, match = next(headers, (0, None))
        if match is None:
            raise InputError(
                f"'{name}' is not a daily file of the Bureau of Meteorology saved as UTF-8 CSV: no "
                "line has its columns 'Bureau of Meteorology station number' and 'Year'."
            )
        header, *rows = csv.reader(lines[first:], delimiter=match[1], skipinitialspace=True)
        # Where commas part the cells, a comma in a number could only be a mistake.
        self.decimal = "." if match[1] == "," else ","
        kept = {
            n: row
            for n, row in enumerate(rows, first + 2)
            if "".join(row).strip() and row != header
        }
        for line, row in kept.items():
            if "".join(row[len(header) :]).strip():
                raise InputError(f"Line {line} of '{name}' has more cells than the header.")
        padded = [
            [cell.strip() for cell in [*row, *[""] * len(header)][: len(header)]]
            for row in kept.values()
        ]
        self.table = pd.DataFrame(
            padded, list(kept), [cell.strip() for cell in header], dtype="str"
        )

    def has(self, pattern: str) -> bool:
        return bool(self.table.columns.str.match(pattern, case=False).any())

    def text(self, pattern: str) -> pd.Series:
        if not self.has(pattern):
            wanted = " or ".join(
                f"'{part.removeprefix('.*').rstrip('$')}'" for part in pattern.split("|")
            )
            raise InputError(f"'{self.name}' has no column {wanted}.")
        return self.table.loc[:, self.table.columns.str.match(pattern, case=False)].iloc[:, 0]

    def numbers(self, pattern: str, required: bool = False) -> np.ndarray:
        texts = self.text(pattern)
        values = pd.to_numeric(texts.str.replace(self.decimal, "."), errors="coerce")
        self._refuse(
            values.isna() & (required | ~texts.str.lower().isin(NO_VALUE)), texts, "a number"
        )
        return values.to_numpy(float, copy=True)

    def dates(self) -> np.ndarray:
        parts = [self.numbers(f"{part}$", required=True) for part in ("year", "month", "day")]
        texts = pd.Series(
            [f"{y:g}-{m:g}-{d:g}" for y, m, d in zip(*parts, strict=True)],
            self.table.index,
            name="date",
        )
        dates = pd.to_datetime(texts, format="%Y-%m-%d", errors="coerce")
        self._refuse(dates.isna(), texts, "a date")
        return dates.to_numpy()

    def _refuse(self, wrong: pd.Series, texts: pd.Series, expected: str) -> None:
        if wrong.any():
            line = wrong.idxmax()
            raise InputError(
                f"Line {line} of '{self.name}' has '{texts[line]}' for '{texts.name}', which is "
                f"not {expected}. Correct or remove it."
            )


def _without_repeats(table: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    distinct = table.drop_duplicates()
    notes.add(len(table) - len(distinct), "row", "dropped for repeating an earlier row")
    if (clashes := distinct.duplicated(KEYS)).any():
        station, date = distinct[clashes].iloc[0][KEYS]
        raise InputError(
            f"Station {station} has differing rows for {date:%Y-%m-%d}. Keep one file for each "
            "station and variable."
        )
    return distinct.set_index(KEYS)
