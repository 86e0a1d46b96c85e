"""Between R's plain values and Python's. R marks what needs rebuilding with a `.type`."""

import importlib
from typing import Any

import numpy as np
import pandas as pd

from climatorch.columns import columns_to_frame, frame_to_columns
from climatorch.features.provenance import ATTRIBUTE
from climatorch.features.user import MainProcessFunction


def from_r(value: Any) -> Any:
    match value:
        case {".type": "table", "columns": columns, "provenance": provenance}:
            frame = columns_to_frame(columns)
            frame.attrs |= {ATTRIBUTE: provenance} if provenance else {}
            return frame
        case {".type": "vector", "column": column}:
            return columns_to_frame([column]).iloc[:, 0]
        case {".type": "values", "values": values}:
            items = from_r(values).tolist()
            return items[0] if len(items) == 1 else items
        case {".type": "series", "values": values, "ids": ids}:
            return pd.Series(list(values), index=pd.Index(from_r(ids).tolist()), dtype=object)
        case {".type": "function", "function": function}:
            return MainProcessFunction(function)
        case {".type": "settings", "maker": maker, "values": values}:
            return getattr(importlib.import_module("climatorch"), maker)(**from_r(values or {}))
        case dict():
            return {name: from_r(item) for name, item in value.items()}
        case list():
            return [from_r(item) for item in value]
    return value


def to_r(value: Any) -> Any:
    match value:
        case pd.DataFrame():
            return {".type": "table", "columns": frame_to_columns(value), "n_rows": len(value)}
        case bytes():
            return bytearray(value)
        case dict():
            return {name: to_r(item) for name, item in value.items()}
        case list() | tuple():
            return [to_r(item) for item in value]
        case np.generic():
            return value.item()
    return value
