"""Labels, groups and folds, given in any of the ways that users have them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted
from climatorch.core.errors import InputError
from climatorch.io.long_table import LongTable
from climatorch.io.tables import as_frame, column


def per_case(
    values: Any, name: str, data: Any, ids: pd.Index, table: LongTable | None
) -> pd.Series:
    """Read labels or groups given as a column's name, by id, for each row, or for each case."""
    if is_column_name(values):
        values = column(as_frame(data), values)
        return table.per_series(values) if table else values.set_axis(ids)
    values = pd.Series(values) if isinstance(values, Mapping) else values
    if _is_by_id(values, ids, table):
        return values.reindex(ids)
    if table is None:
        return one_for_each(values, ids, name)
    if np.ndim(values) == 1 and len(values) == len(table.frame):
        return table.per_series(one_for_each(values, table.frame.index, name).rename(name))
    if (np.diff(pd.unique(table.codes)) < 0).any():
        raise InputError(
            f"The series are not in the order of their keys, so it is unclear which value of "
            f"`{name}` belongs to which. Give a column's name, or a Series indexed by key."
        )
    return one_for_each(values, ids, name)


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


def _is_by_id(values: Any, ids: pd.Index, table: LongTable | None) -> bool:
    if not isinstance(values, pd.Series) or ids.names == [None] or not values.index.is_unique:
        return False
    if table is not None and values.index.equals(table.frame.index):
        return False
    is_positional = values.index.name is None and pd.api.types.is_integer_dtype(values.index)
    return not is_positional and bool(ids.isin(values.index).any())
