"""A long table, with one row for each series and time, as a panel."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, counted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.panel import Panel
from climatorch.io.placement import Placement, in_series, place_rows
from climatorch.io.tables import as_frame, blocks, coded, column, numbers
from climatorch.time.axis import TimeAxis
from climatorch.time.splits import Record


class LongTable:
    """Finds each row's series. Series come in the order of their keys, whatever the rows' order."""

    def __init__(self, data: Any, key: Any) -> None:
        self.frame = as_frame(data)
        self.codes, self.ids = _identify(self.frame, as_list(key))
        self._placements: dict[Hashable, Placement] = {}

    def placement(self, index: Hashable, fitted: TimeAxis | None = None) -> Placement:
        """Where each row belongs. New data for a `fitted` axis must have its step."""
        if index not in self._placements:
            times = column(self.frame, index)
            self._placements[index] = place_rows(self.codes, self.ids, times, fitted)
        return self._placements[index]

    def panel(self, variables: Sequence[Hashable], index: Hashable, notes: Notes) -> Panel:
        placed = self.placement(index)
        values = np.full((placed.offsets[-1], len(variables)), np.nan)
        panel = Panel(values, placed.offsets, self.ids, list(variables), placed.starts, placed.axis)
        repeats = placed.rows[placed.repeats]
        for position, name in enumerate(variables):
            source = numbers(column(self.frame, name))
            for block in blocks(len(source)):
                values[placed.rows[block], position] = source[block]
            self._require_repeats_agree(panel, position, source[placed.repeats], repeats)
        where = panel.named(np.unique(self.codes[placed.repeats]))
        n_dropped = len(repeats) - len(np.unique(repeats))
        notes.add(n_dropped, "row", "dropped for repeating an earlier row", where)
        panel.blank_missing_codes(notes)
        return panel

    def record(self, index: Hashable) -> Record:
        """Gaps count too, so that absent rows and missing values split alike."""
        placed = self.placement(index)
        spans = np.unique(np.column_stack([placed.starts, np.diff(placed.offsets)]), axis=0)
        step = max(placed.axis.step, 1)
        ticks = np.concatenate([start + step * np.arange(length) for start, length in spans])
        return Record(np.unique(ticks), placed.axis)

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
        if panel.axis.unit == "clock" and panel.axis.zone is None and panel.step < 86_400e6:
            causes.append("give local times their time zone if the clock changed")
        raise InputError(
            f"The time {panel.axis.show(tick)} occurs more than once{in_series(self.ids, series)}, "
            f"with different values of '{panel.variables[variable]}': {given[first]:g} and "
            f"{kept[first]:g}. {', or '.join(causes)}."
        )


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
