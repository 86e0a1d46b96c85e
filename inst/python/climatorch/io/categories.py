"""Columns of categories as inputs: an indicator named `<column>=<level>` for each level."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from climatorch.core.errors import InputError
from climatorch.io.tables import coded, column, holds_numbers_as_text, numbers, series_names

# More levels than this are ids, not categories.
MAX_LEVELS = 100
Levels = Mapping[Any, list[str]]


def category_levels(frame: pd.DataFrame, names: Iterable[Any]) -> dict[Any, list[str]]:
    """The levels of those columns that hold categories. Numbers stored as text are not such."""
    found = {}
    for name in names:
        values = column(frame, name)
        is_factor = isinstance(values.dtype, pd.CategoricalDtype)
        if (
            types.infer_dtype(values.cat.categories if is_factor else values) == "string"
            or is_factor
        ):
            levels = sorted(_as_text(coded(values)[1]))
            is_digits = not is_factor and all(level.isdigit() for level in levels)
            if not levels or is_digits or holds_numbers_as_text(values):
                continue
            if len(levels) > MAX_LEVELS or len(levels) == len(values) > 10:
                raise InputError(
                    f"Column '{name}' holds {len(levels):,} different texts, such as "
                    f"'{levels[0]}': too many for a category. Leave it out, or make it the `key`."
                )
            found[name] = levels
    return found


def expanded(names: Iterable[Any], levels: Levels) -> list[Any]:
    return [
        one
        for name in names
        for one in ([f"{name}={level}" for level in levels[name]] if name in levels else [name])
    ]


def source_columns(names: Iterable[Any], levels: Levels) -> list[Any]:
    """The columns that inputs of these names are made from."""
    sources = _indicators(levels)
    return list(dict.fromkeys(sources.get(name, [name])[0] for name in names))


def input_numbers(frame: pd.DataFrame, name: Any, levels: Levels) -> np.ndarray:
    """A column of numbers, or an indicator. A level that the fit never saw matches none."""
    if name not in (indicators := _indicators(levels)):
        return numbers(column(frame, name))
    source, level = indicators[name]
    codes, distinct = coded(column(frame, source))
    return np.append([text == level for text in _as_text(distinct)], np.nan)[codes]


def _indicators(levels: Levels) -> dict[str, tuple[Any, str]]:
    return {f"{name}={level}": (name, level) for name in levels for level in levels[name]}


def _as_text(values: pd.Index) -> list[str]:
    return series_names(pd.Index(values.tolist()))
