"""Labels, groups and folds, given in any of the ways that users have them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from climatorch.core.checks import counted, quoted
from climatorch.core.errors import InputError
from climatorch.io.long_table import LongTable
from climatorch.io.tables import as_frame, column, series_names


def per_case(
    values: Any, name: str, data: Any, ids: pd.Index, table: LongTable | None
) -> pd.Series:
    """Read labels or groups given as a column's name, by id, for each row, or for each case."""
    if is_column_name(values):
        if table:
            return table.per_series(column(table.frame, values))
        return column(as_frame(data), values).set_axis(ids)
    if isinstance(values, Mapping):
        return _by_id(pd.Series(list(values.values()), pd.Index(list(values))), ids, name)
    if _is_by_id(values, ids, table):
        return _by_id(values, ids, name)
    if table is None:
        return one_for_each(values, ids, name)
    if np.ndim(values) == 1 and len(values) == len(data):
        by_row = one_for_each(values, pd.RangeIndex(len(data)), name).rename(name)
        return table.per_series(table.without_empty_rows(by_row))
    if (np.diff(pd.unique(table.codes)) < 0).any():
        raise InputError(
            f"The series are not in the order of their keys, so it is unclear which value of "
            f"`{name}` belongs to which. Give a column's name, or a Series indexed by key."
        )
    return one_for_each(values, ids, name)


def _by_id(values: pd.Series, ids: pd.Index, name: str) -> pd.Series:
    """10, 10.0 and "10" are one id, since JSON and R can name things only by text."""
    given, wanted = pd.Index(series_names(values.index)), series_names(ids)
    if given.has_duplicates or not given.isin(wanted).any():
        raise InputError(
            f"`{name}` must name each case once, but it names {quoted(values.index)}, and the ids "
            f"are {quoted(ids)}."
        )
    return values.set_axis(given).reindex(wanted).set_axis(ids)


def _is_by_id(values: Any, ids: pd.Index, table: LongTable | None) -> bool:
    """A Series whose index only numbers its rows is taken by position."""
    if not isinstance(values, pd.Series) or not values.index.is_unique:
        return False
    if table is not None and len(values) > len(ids) and table.frame.index.isin(values.index).all():
        return False
    if values.index.name is None and types.is_integer_dtype(values.index):
        # Row numbers 0, 1, ... are no ids. Any others are, where they include all the ids.
        is_numbered = values.index.equals(pd.RangeIndex(len(values)))
        return ids.names != [None] and not is_numbered and bool(ids.isin(values.index).all())
    is_named = ids.names != [None] or not types.is_integer_dtype(ids)
    return is_named and bool(pd.Index(series_names(ids)).isin(series_names(values.index)).any())


def one_for_each(values: Any, ids: pd.Index, name: str) -> pd.Series:
    """Read one label or group for each case, in order."""
    if not isinstance(values, pd.Series | pd.Categorical | list):
        values = np.asarray(values)
    if np.ndim(values) != 1:
        raise InputError(f"`{name}` should be a 1d array, not one of shape {np.shape(values)}.")
    if len(values) != len(ids):
        raise InputError(
            f"`{name}` has {counted(len(values), 'value')}, but the data has "
            f"{counted(len(ids), 'case')}. Give one for each."
        )
    return pd.Series(values).set_axis(ids)


def is_column_name(values: Any) -> bool:
    return isinstance(values, str)
