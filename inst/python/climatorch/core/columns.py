"""Data frames as plain numeric arrays and lists, for model files and for R.

A column is a dict with a `kind`, its `values` and, by kind, its `levels` or time `zone`. Integers,
logicals and codes mark missing values as R does, and codes count from 1.
"""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

MISSING_INTEGER = np.iinfo(np.int32).min
SECONDS_PER_DAY = 86_400
MICROSECONDS = 1_000_000

Column = dict[str, Any]


def plain_scalar(value: Any) -> str | int | float | bool:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | bool) else str(value)


def frame_to_columns(frame: pd.DataFrame) -> list[Column]:
    columns = [{"name": plain_scalar(name), **_encode(column)} for name, column in frame.items()]
    naive = [column for column in columns if column.get("zone") == ""]
    # Judged together: one origin at midnight does not make an hourly forecast's origins dates.
    if not any(np.nansum(column["values"] % SECONDS_PER_DAY) for column in naive):
        for column in naive:
            del column["zone"]
            column.update(kind="date", values=column["values"] / SECONDS_PER_DAY)
    return columns


def columns_to_frame(columns: list[Column]) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(map(_decode, columns))), copy=False)
    frame.columns = pd.Index([column["name"] for column in columns])
    return frame


def _encode(column: pd.Series) -> Column:
    if types.is_datetime64_any_dtype(column):
        return _encode_times(column)
    if isinstance(column.dtype, pd.CategoricalDtype):
        if types.is_datetime64_any_dtype(column.cat.categories):
            return _encode_times(column)
        return _encode_codes("factor", column.cat.codes.to_numpy(), column.cat.categories)
    if types.is_float_dtype(column):
        return {"kind": "number", "values": column.to_numpy(float, na_value=np.nan)}
    if types.is_bool_dtype(column) or types.is_integer_dtype(column):
        kind = "logical" if types.is_bool_dtype(column) else "integer"
        values = column.astype("Int64").to_numpy(np.int64, na_value=MISSING_INTEGER)
        return {"kind": kind, "values": values}
    return _encode_codes("text", *pd.factorize(column))


def _encode_codes(kind: str, codes: np.ndarray, levels: pd.Index) -> Column:
    values = np.where(codes < 0, MISSING_INTEGER, codes.astype(np.int32) + 1).astype(np.int32)
    return {"kind": kind, "values": values, "levels": [plain_scalar(level) for level in levels]}


def _encode_times(column: pd.Series) -> Column:
    times = pd.DatetimeIndex(column).as_unit("us")
    values = times.asi8 / MICROSECONDS
    values[times.isna()] = np.nan
    return {"kind": "time", "values": values, "zone": str(times.tz or "")}


def _decode(column: Column) -> Any:
    kind, values = column["kind"], np.asarray(column["values"])
    if kind == "number":
        return values
    if kind in ("date", "time"):
        return _decode_times(values, kind, column.get("zone"))
    if kind in ("factor", "text"):
        return _decode_codes(values, kind, column["levels"])
    missing = values == MISSING_INTEGER
    if kind == "integer":
        return pd.arrays.IntegerArray(values, missing) if missing.any() else values
    return pd.arrays.BooleanArray(values > 0, missing) if missing.any() else values > 0


def _decode_codes(values: np.ndarray, kind: str, levels: list[Any] | Column) -> Any:
    """R sends times as codes too, with a column of the distinct times as their levels."""
    given = _decode(levels) if isinstance(levels, dict) else levels
    categories = pd.Index(given, dtype=None if len(given) else "str")
    codes = np.empty(len(values), dtype=np.min_scalar_type(-len(categories) - 1))
    np.maximum(values, 0, out=codes, casting="unsafe")
    codes -= 1
    if kind == "text":
        return categories.array.take(codes, allow_fill=True)
    return pd.Categorical.from_codes(codes, categories)


def _decode_times(values: np.ndarray, kind: str, zone: str | None) -> Any:
    ticks = values * float(MICROSECONDS * (SECONDS_PER_DAY if kind == "date" else 1))
    ticks[np.isinf(ticks)] = np.nan
    times = np.rint(ticks, out=ticks).astype("datetime64[us]")
    return pd.DatetimeIndex(times, tz="UTC").tz_convert(zone).array if zone else times
