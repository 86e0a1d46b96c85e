"""Where series enter, in any of their layouts."""

from collections.abc import Hashable
from typing import Any

from climatorch.core.checks import as_list, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.io.missing import stated_codes
from climatorch.io.panel import Panel, panel_from_arrays
from climatorch.io.tables import as_frame, is_table, numeric_columns


def read_series(
    data: Any,
    value: Any,
    key: Any,
    index: Hashable,
    notes: Notes,
    reserved: Any = (),
    missing_codes: Any = None,
) -> tuple[Panel, LongTable | None]:
    """Read a long table where `index` is named, and otherwise one series from each row or item.

    `reserved` names the columns that have another role, and so cannot be the value.
    """
    if index is None:
        if is_table(data) and (value is not None or key is not None):
            raise InputError("Name the time column of a long table with `index`.")
        arrays = as_frame(data) if is_table(data) else data
        return panel_from_arrays(arrays, notes, stated_codes(missing_codes)), None
    table = LongTable(data, key, missing_codes)
    return table.panel(
        value_columns(table, value, [*as_list(key), index, *reserved]), index, notes
    ), table


def value_columns(table: LongTable, value: Any, taken: list[Any]) -> list[Any]:
    """By default the one numeric column that has no other role."""
    variables = as_list(value) or numeric_columns(table.frame, taken)
    if value is None and len(variables) != 1:
        found = (
            f"several numeric columns: {quoted(variables)}" if variables else "no numeric column"
        )
        raise InputError(f"Name the measured columns with `value`: the data has {found}.")
    return variables
