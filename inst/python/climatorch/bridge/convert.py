"""Between R's plain values and Python's. R marks what needs rebuilding with a `.type`."""

import importlib
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.columns import MISSING_INTEGER, Column, columns_to_frame, frame_to_columns
from climatorch.features.provenance import ATTRIBUTE
from climatorch.features.user import MainProcessFunction
from climatorch.io.images.files import Picture


def new_columns() -> list[pd.Series]:
    return []


def read_column(column: Column, into: list[pd.Series] | None) -> pd.Series | None:
    """R hands over one column at a time, so that it can free each one's copy before the next."""
    series = columns_to_frame([column]).iloc[:, 0].copy()
    if into is None:
        return series
    into.append(series)
    return None


def from_r(value: Any) -> Any:
    match value:
        case {".type": "table", "columns": columns, "provenance": provenance}:
            frame = pd.concat(columns, axis=1) if columns else pd.DataFrame()
            columns.clear()
            frame.attrs |= {ATTRIBUTE: provenance} if provenance else {}
            return frame
        case {".type": "values", "values": values}:
            items = from_r(values).tolist()
            return items[0] if len(items) == 1 else items
        case {".type": "series", "values": values, "ids": ids}:
            if bands := value.get("bands"):
                values = [Picture(pixels, names=tuple(bands)) for pixels in values]
            return pd.Series(list(values), index=pd.Index(from_r(ids).tolist()), dtype=object)
        case {".type": "field", "plain": plain}:
            return importlib.import_module("climatorch.bridge.fields").from_plain(from_r(plain))
        case {".type": "function", "function": function, "text": text}:
            return MainProcessFunction(function, text)
        case {".type": "settings", "maker": maker, "values": values}:
            return getattr(importlib.import_module("climatorch"), maker)(**from_r(values or {}))
        case dict():
            return {name: from_r(item) for name, item in value.items()}
        case list():
            return [from_r(item) for item in value]
    return value


def _for_r(values: np.ndarray) -> np.ndarray:
    """R's integers have 32 bits."""
    if values.dtype != np.int64:
        return values
    narrow = values.astype(np.int32)
    return (
        narrow if (narrow == values).all() else np.where(values == MISSING_INTEGER, np.nan, values)
    )


def to_r(value: Any) -> Any:
    match value:
        case pd.DataFrame():
            columns = [c | {"values": _for_r(c["values"])} for c in frame_to_columns(value)]
            return {".type": "table", "columns": columns, "n_rows": len(value)}
        case bytes():
            return bytearray(value)
        case dict():
            return {name: to_r(item) for name, item in value.items()}
        case list() | tuple():
            return [to_r(item) for item in value]
        case np.generic():
            return value.item()
    return value
