"""A long table, with one row for each series and time, as a panel."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from climatorch.core.checks import as_list, counted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.categories import Levels, input_numbers
from climatorch.io.missing import stated_codes
from climatorch.io.panel import Panel, offsets_of
from climatorch.io.placement import Placement, in_series, place_rows
from climatorch.io.tables import as_frame, blocks, coded, column
from climatorch.time.axis import TimeAxis
from climatorch.time.splits import Record


class LongTable:
    """Finds each row's series. Series come in the order of their keys, whatever the rows' order."""

    def __init__(self, data: Any, key: Any, missing_codes: Any = None) -> None:
        self.frame, self.missing_codes = as_frame(data), stated_codes(missing_codes)
        self.empty_rows = _empty_rows(self.frame)
        self.frame = as_frame(self.without_empty_rows(self.frame))
        self.codes, self.ids = _identify(self.frame, as_list(key))
        self._placements: dict[Hashable, Placement] = {}

    def placement(self, index: Hashable, fitted: TimeAxis | None = None) -> Placement:
        """Where each row belongs. New data for a `fitted` axis must have its step."""
        if index not in self._placements:
            times = column(self.frame, index)
            self._placements[index] = place_rows(self.codes, self.ids, times, fitted)
        return self._placements[index]

    def panel(
        self,
        variables: Sequence[Hashable],
        index: Hashable,
        notes: Notes,
        levels: Levels | None = None,
    ) -> Panel:
        placed = self.placement(index)
        notes.add(len(self.empty_rows), "empty row", "skipped")
        notes.add(placed.n_moved, "time", f"moved to the nearest step of {placed.axis}")
        values = np.full((placed.offsets[-1], len(variables)), np.nan)
        panel = Panel(values, placed.offsets, self.ids, list(variables), placed.starts, placed.axis)
        repeats = placed.rows[placed.repeats]
        for position, name in enumerate(variables):
            source = input_numbers(self.frame, name, levels or {})
            for block in blocks(len(source)):
                values[placed.rows[block], position] = source[block]
            self._require_repeats_agree(panel, position, source[placed.repeats], repeats)
        where = panel.named(np.unique(self.codes[placed.repeats]))
        n_dropped = len(repeats) - len(np.unique(repeats))
        notes.add(n_dropped, "row", "dropped for repeating an earlier row", where)
        panel.blank_codes(notes, self.missing_codes)
        return panel

    def record(self, index: Hashable) -> Record:
        """Gaps count too, so that absent rows and missing values split alike."""
        placed = self.placement(index)
        spans = np.unique(np.column_stack([placed.starts, np.diff(placed.offsets)]), axis=0)
        step = max(placed.axis.step, 1)
        ticks = np.concatenate([start + step * np.arange(length) for start, length in spans])
        return Record(np.unique(ticks), placed.axis)

    def from_steps(self, index: Hashable, first: np.ndarray) -> "LongTable":
        """Each series from its `first` step on, counted from its start."""
        placed, table = self.placement(index), copy.copy(self)
        is_kept = self.steps(index) >= first[self.codes]
        table.frame, table.codes = self.frame[is_kept], self.codes[is_kept]
        dropped = offsets_of(first)
        later = replace(
            placed,
            rows=placed.rows[is_kept] - dropped[1:][table.codes],
            repeats=np.flatnonzero(np.isin(np.flatnonzero(is_kept), placed.repeats)),
            offsets=placed.offsets - dropped,
            starts=placed.starts + first * placed.axis.step,
        )
        table._placements = {index: later}
        return table

    def steps(self, index: Hashable) -> np.ndarray:
        """Each row's step, counted from the start of its series."""
        placed = self.placement(index)
        return placed.rows - placed.offsets[self.codes]

    def without_empty_rows(self, values: Any) -> Any:
        """From a value for each row as given, to one for each row of `frame`."""
        return (
            values.iloc[np.delete(np.arange(len(values)), self.empty_rows)]
            if len(self.empty_rows)
            else values
        )

    def with_empty_rows(self, values: np.ndarray) -> np.ndarray:
        return np.insert(values, self.empty_rows - np.arange(len(self.empty_rows)), np.nan)

    def per_series(self, values: pd.Series) -> pd.Series:
        """Reduce a column that is constant in each series, gaps apart, to one value for each."""
        codes, distinct = coded(values)
        chosen = np.full(len(self.ids), -1, dtype=codes.dtype)
        for block in blocks(len(codes)):
            np.maximum.at(chosen, self.codes[block], codes[block])
        for block in blocks(len(codes)):
            own, series = codes[block], self.codes[block]
            if (changes := (own != chosen[series]) & (own >= 0)).any():
                row = changes.argmax()
                raise InputError(
                    f"'{values.name}' changes within series '{self.ids[series[row]]}': it is both "
                    f"'{distinct[own[row]]}' and '{distinct[chosen[series[row]]]}'. It must have "
                    "one value for each series."
                )
        return pd.Series(distinct).reindex(chosen).set_axis(self.ids).rename(values.name)

    def _require_repeats_agree(
        self, panel: Panel, variable: int, given: np.ndarray, rows: np.ndarray
    ) -> None:
        kept = panel.values[rows, variable]
        differs = (kept != given) & ~(np.isnan(kept) & np.isnan(given))
        if not differs.any() or panel.axis is None:
            return
        first = differs.argmax()
        series = int(panel.series_of(rows[first]))
        tick = panel.starts[series] + (rows[first] - panel.offsets[series]) * panel.step
        causes = ["Keep one row for each time"]
        if self.ids.names == [None]:
            causes.append("name the column that tells the series apart with `key`")
        if any(placed.n_moved for placed in self._placements.values()):
            causes[0] = "Times were moved to their nearest step, and two fell on this one. Keep one"
        elif panel.axis.unit == "clock" and panel.axis.zone is None and panel.step < 86_400e6:
            causes.append("give local times their time zone if the clock changed")
        raise InputError(
            f"The time {panel.axis.show(tick)} occurs more than once{in_series(self.ids, series)}, "
            f"with different values of '{panel.variables[variable]}': {given[first]:g} and "
            f"{kept[first]:g}. {', or '.join(causes)}."
        )


def _empty_rows(frame: pd.DataFrame) -> np.ndarray:
    """Spreadsheets leave rows without any value, mostly at the end."""
    rows: Any = slice(None)
    for position in range(frame.shape[1]):
        values = frame.iloc[rows, position]
        is_blank = values.isna().to_numpy()
        if not types.is_numeric_dtype(values) and not types.is_datetime64_any_dtype(values):
            is_blank = is_blank | (values == "").to_numpy(bool, na_value=True)
        rows = np.flatnonzero(is_blank) if position == 0 else rows[is_blank]
        if not len(rows):
            break
    # A row whose time or key is in the row index is a gap, not an empty row.
    return rows if frame.shape[1] and not any(frame.index.names) else np.empty(0, int)


def _identify(frame: pd.DataFrame, keys: list[Hashable]) -> tuple[np.ndarray, pd.Index]:
    if not keys:
        return np.zeros(len(frame), dtype=np.int32), pd.RangeIndex(1)
    codes, levels = zip(*(_key_codes(column(frame, key)) for key in keys), strict=True)
    if len(keys) == 1:
        return codes[0], levels[0]
    sizes = [len(level) for level in levels]
    combined, present = pd.factorize(np.ravel_multi_index(codes, sizes), sort=True)
    return combined, pd.MultiIndex(levels, np.unravel_index(present, sizes), names=keys)


def _key_codes(key: pd.Series) -> tuple[np.ndarray, pd.Index]:
    codes, ids = coded(key, sort=True)
    if absent := int((codes < 0).sum()):
        raise InputError(
            f"Column '{key.name}' names no series in {counted(absent, 'row')}. Remove or name them."
        )
    if isinstance(ids, pd.CategoricalIndex):
        ids = ids.astype(ids.categories.dtype)
    return codes, ids.rename(key.name)
