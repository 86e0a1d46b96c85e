"""A long table of drivers and responses."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.categories import Levels
from climatorch.io.long_table import LongTable
from climatorch.io.panel import Panel, key_columns
from climatorch.io.tables import column, series_names
from climatorch.samples.driven.splits import PlaceSplitter, TimeSplitter
from climatorch.samples.windows.table import with_keys
from climatorch.time.axis import TimeAxis


class Records:
    """Each place's steps, end to end. A step without a row in the table is not `present`."""

    def __init__(self, table: LongTable, index: Hashable, fitted: TimeAxis | None = None) -> None:
        self.table, self.index = table, index
        self.placed = placed = table.placement(index, fitted)
        self.axis, self.offsets, self.names = placed.axis, placed.offsets, series_names(table.ids)
        empty = np.empty((placed.offsets[-1], 0))
        self.panel = Panel(empty, placed.offsets, table.ids, [], placed.starts, placed.axis)
        self.ticks = self.panel.ticks()
        self.series = np.repeat(np.arange(len(self.names), dtype=np.int32), self.panel.lengths)
        self.present = np.zeros(len(self.ticks), dtype=bool)
        self.present[placed.rows] = True

    def values(self, names: list[Any], notes: Notes, levels: Levels | None = None) -> np.ndarray:
        """(steps, variables)"""
        return self.table.panel(names, self.index, notes, levels).values

    def static(self, name: Hashable) -> pd.Series:
        return self.table.per_series(column(self.table.frame, name))

    def long(self, rows: np.ndarray, targets: list[Any], **values: np.ndarray) -> pd.DataFrame:
        """A row for each place, variable and time. `values` are (rows, targets), or (rows,)."""
        variables, at = np.divmod(np.arange(len(rows) * len(targets)), len(rows))
        order = np.lexsort((variables, self.series[rows][at]))
        variables, at = variables[order], at[order]
        columns = {
            "variable": pd.Categorical.from_codes(variables, targets),
            "time": self.axis.table_stamps(self.ticks[rows][at]),
            **{k: v[at, variables] if v.ndim > 1 else v[at] for k, v in values.items()},
        }
        keys = key_columns(self.table.ids, self.series[rows][at])
        table = with_keys(keys, pd.DataFrame(columns, copy=False))
        table.attrs["index"] = self.index
        return table


class GaugedRecords(Records):
    """Records with their `responses`, (steps, targets), which have NaN where none was measured."""

    def __init__(
        self,
        table: LongTable,
        index: Hashable,
        targets: list[Any],
        notes: Notes,
        groups: Any = None,
        fitted: TimeAxis | None = None,
    ) -> None:
        super().__init__(table, index, fitted)
        self.responses, self.groups = self.values(targets, notes), groups
        self.measured = ~np.isnan(self.responses)
        if empty := [
            name for name, known in zip(targets, self.measured.T, strict=True) if not known.any()
        ]:
            raise InputError(f"The target {quoted(empty)} has no measured value.")

    @cached_property
    def splitter(self) -> TimeSplitter:
        """Of the time span that has responses. Earlier drivers only warm the model up."""
        record, is_measured = self.table.record(self.index), self.measured.any(axis=1)
        ticks = self.ticks[is_measured]
        is_inside = (record.ticks >= ticks.min()) & (record.ticks <= ticks.max())
        record = replace(record, ticks=record.ticks[is_inside])
        if self.groups is None:
            return TimeSplitter(record, len(self.names))
        gauged = np.bincount(self.series[is_measured], minlength=len(self.names)) > 0
        return PlaceSplitter(record, len(self.names), self.group_names(), gauged)

    def group_names(self) -> pd.Series:
        table, given = self.table, self.groups
        if np.ndim(given) == 0 and not isinstance(given, dict):
            groups = self.static(given)
        elif len(given) == len(table.frame) + len(table.empty_rows):
            groups = table.per_series(
                table.without_empty_rows(pd.Series(as_list(given), name="groups"))
            )
        else:
            groups = pd.Series(given).reindex(table.ids)
        if groups.isna().any():
            raise InputError(
                "`groups` must be a column, or have a value for each row or each key, but "
                f"{quoted(table.ids[groups.isna()])} has none."
            )
        return groups.astype(str)
