"""Where tables enter: column look-up, numbers and missing-value codes."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes

MISSING_CODES = np.array([-999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999, 1e20])
# NetCDF's default fill value, 9.97e36, lies above this, and no measurement does.
SMALLEST_FILL_VALUE = 1e30
READ_AS_MISSING = "read as missing (infinite, or a code such as -9999)"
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
        if name not in taken and (types.is_numeric_dtype(values) or _holds_numbers_as_text(values))
    ]


def _holds_numbers_as_text(values: pd.Series) -> bool:
    """Mostly numbers, stored as text. A column of digits alone is taken for ids instead."""
    if types.is_datetime64_any_dtype(values):
        return False
    texts = values.iloc[:: 1 + len(values) // ROWS_TO_JUDGE_TEXT].dropna().astype(str)
    is_number = texts.str.fullmatch(r"\s*-?\d+([.,]\d+)?\s*")
    return len(texts) > 0 and is_number.mean() > 0.5 and not texts.str.isdigit().all()


def numbers(values: pd.Series) -> np.ndarray:
    """Return a column as float64, without copying where it already is."""
    if values.dtype == object:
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


def clean_numbers(frame: pd.DataFrame, name: Hashable, notes: Notes) -> np.ndarray:
    """A copy of a column, with NaN for infinities and missing-value codes."""
    values = numbers(column(frame, name)).copy()
    notes.add(blank_missing_codes(values), "value", f"of '{name}' {READ_AS_MISSING}")
    return values


def is_missing_code(values: np.ndarray) -> np.ndarray:
    """Mark the codes, such as -9999, that stand far outside one series' ordinary values."""
    fill = np.isfinite(values) & (np.abs(values) >= SMALLEST_FILL_VALUE)
    # The tolerance covers codes that were stored as float32.
    matches = [np.abs(values - code) <= abs(code) * 1e-7 for code in MISSING_CODES]
    ordinary = values[np.isfinite(values) & ~fill & ~np.any(matches, axis=0)]
    for code, match in zip(MISSING_CODES, matches, strict=True):
        if match.any() and not (ordinary / code > 0.5).any():
            fill |= match
    return fill


def may_be_missing_code(values: np.ndarray) -> np.ndarray:
    """A cheap screen, true for infinities and for all that `is_missing_code` can mark."""
    return (values < -998) | (values > 1e19)


def blank_missing_codes(values: np.ndarray) -> int:
    """Set codes and infinities to NaN in place, and count them."""
    if not may_be_missing_code(values).any():
        return 0
    blank = is_missing_code(values) | np.isinf(values)
    values[blank] = np.nan
    return int(blank.sum())
