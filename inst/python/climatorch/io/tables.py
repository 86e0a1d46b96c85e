"""Where tables enter: finding columns, and reading them as numbers."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.missing import READ_AS_MISSING, Codes, blank_codes

SHOWN_COLUMNS = 12
ROWS_PER_BLOCK = 200_000
ROWS_TO_JUDGE_TEXT = 1000


def is_table(data: Any) -> bool:
    return isinstance(data, pd.DataFrame) or hasattr(data, "columns")


def as_frame(data: Any) -> pd.DataFrame:
    """Return a pandas, polars or Arrow table as pandas, with a named row index as columns."""
    if not is_table(data):
        raise InputError(f"The data must be a data frame, not {type(data).__name__}.")
    frame = data if isinstance(data, pd.DataFrame) else data.to_pandas()
    if not len(frame):
        raise InputError("The data has no rows.")
    return frame


def column(frame: pd.DataFrame, name: Hashable) -> pd.Series:
    """Return the column, or the level of the row index, of that name."""
    if name not in frame.columns and name in frame.index.names:
        return frame.index.get_level_values(name).to_series(index=frame.index)
    require_columns(frame, [name])
    found = frame[name]
    if isinstance(found, pd.DataFrame):
        raise InputError(f"The data has several columns named '{name}'. Rename all but one.")
    return found


def require_columns(frame: pd.DataFrame, names: Iterable[Hashable]) -> None:
    if absent := [name for name in names if name not in frame.columns]:
        raise InputError(
            f"The data has no column {quoted(absent)}. "
            f"Its columns are {quoted(frame.columns, SHOWN_COLUMNS)}."
        )


def with_columns(frame: pd.DataFrame, new: Mapping[str, Any]) -> pd.DataFrame:
    if taken := [name for name in new if name in frame.columns]:
        raise InputError(f"The data already has a column {quoted(taken)}. Rename or remove it.")
    return pd.concat([frame, pd.DataFrame(new, index=frame.index)], axis=1)


def blocks(n_rows: int, size: int = ROWS_PER_BLOCK) -> Iterator[slice]:
    """Working on a long column piece by piece keeps the temporary arrays small."""
    return (slice(start, start + size) for start in range(0, n_rows, size))


def coded(values: pd.Series, sort: bool = False) -> tuple[np.ndarray, pd.Index]:
    """As `pd.factorize`, but with the narrowest codes, and quick for a categorical."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        codes, distinct = pd.factorize(values, sort=sort)
        return codes.astype(np.min_scalar_type(-len(distinct) - 1)), distinct
    codes = values.array.codes
    # The last place stands for the missing values' code, -1.
    used = np.zeros(len(values.cat.categories) + 1, dtype=bool)
    used[codes] = True
    distinct = pd.CategoricalIndex(values.cat.categories[used[:-1]], dtype=values.dtype)
    if used[:-1].all():
        return codes, distinct
    return np.append(np.cumsum(used[:-1]) - 1, -1).astype(codes.dtype)[codes], distinct


def numeric_columns(frame: pd.DataFrame, excluding: Iterable[Hashable]) -> list[Any]:
    """Numbers stored as text count too, so that the user gets an error, not a silent omission."""
    taken = set(excluding)
    return [
        name
        for name, values in frame.items()
        if name not in taken and (types.is_numeric_dtype(values) or holds_numbers_as_text(values))
    ]


def holds_numbers_as_text(values: pd.Series) -> bool:
    """Mostly numbers, stored as text. A column of digits alone is taken for ids instead."""
    if types.is_datetime64_any_dtype(values):
        return False
    texts = values.iloc[:: 1 + len(values) // ROWS_TO_JUDGE_TEXT].dropna().astype(str)
    is_number = texts.str.fullmatch(r"\s*-?\d+([.,]\d+)?\s*")
    return len(texts) > 0 and is_number.mean() > 0.5 and not texts.str.isdigit().all()


def numbers(values: pd.Series) -> np.ndarray:
    """Return a column as float64, without copying where it already is."""
    if values.dtype == object and types.infer_dtype(values) == "boolean":
        values = values.astype("boolean")
    elif values.dtype == object:
        values = values.mask(values.isna(), np.nan).infer_objects()
    if types.is_numeric_dtype(values) and not types.is_complex_dtype(values):
        return values.to_numpy(float, na_value=np.nan)
    present = values.dropna()
    if present.empty:
        return np.full(len(values), np.nan)
    texts = pd.Series(present.unique()).astype(str)
    unreadable = texts[pd.to_numeric(texts, errors="coerce").isna()]
    example = (unreadable if len(unreadable) else texts).iloc[0]
    raise InputError(
        f"Column '{values.name}' must hold numbers, but holds text or categories such as "
        f"'{example}'. Convert it to numbers, or leave it out."
    )


def clean_numbers(
    frame: pd.DataFrame, name: Hashable, notes: Notes, codes: Codes = None
) -> np.ndarray:
    """A copy of a column, with NaN for infinities and missing-value codes."""
    values = numbers(column(frame, name)).copy()
    notes.add(blank_codes(values, codes), "value", f"of '{name}' {READ_AS_MISSING}")
    return values


def series_names(ids: pd.Index) -> list[str]:
    """Ids as text that is the same for 7 and 7.0, and from R and Python."""

    def text(part: Any) -> str:
        return str(int(part)) if isinstance(part, float) and part.is_integer() else str(part)

    return ["/".join(map(text, name if isinstance(name, tuple) else [name])) for name in ids]
