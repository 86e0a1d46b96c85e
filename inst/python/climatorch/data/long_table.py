"""A long table, with one row for each series and time, as a panel."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from climatorch.checks import as_list, counted
from climatorch.data.notes import Notes
from climatorch.data.panel import Panel, offsets_of
from climatorch.data.tables import as_frame, column, numbers
from climatorch.data.time_axis import TimeAxis, read_times
from climatorch.errors import InputError

ROWS_TO_FIND_STEP = 500_000
# A difference between stamps this common is the step; rarer, smaller ones are stray stamps.
COMMON_SHARE = 0.2
MISSING_STEPS_ALLOWED = 2_000_000
MISSING_STEPS_PER_ROW = 10


class LongTable:
    """Finds each row's series. Series come in the order of their keys, whatever the rows' order."""

    def __init__(self, data: Any, key: Any) -> None:
        self.frame = as_frame(data)
        self.codes, self.ids = _identify(self.frame, as_list(key))

    def panel(
        self, variables: Sequence[Hashable], index: Hashable, notes: Notes, dtype: Any = float
    ) -> Panel:
        rows, offsets, starts, axis = self._place_rows(column(self.frame, index))
        repeats = _repeated_rows(rows, offsets[-1])
        values = np.full((offsets[-1], len(variables)), np.nan, dtype=dtype)
        panel = Panel(values, offsets, self.ids, list(variables), starts, axis)
        for position, name in enumerate(variables):
            source = numbers(column(self.frame, name))
            with np.errstate(over="ignore"):
                values[rows, position] = source
            self._require_repeats_agree(panel, position, source[repeats], rows[repeats])
        notes.add(
            len(repeats) - len(np.unique(rows[repeats])),
            "row",
            "dropped for repeating an earlier row",
            panel.named(np.unique(self.codes[repeats])),
        )
        panel.blank_missing_codes(notes)
        return panel

    def per_series(self, values: pd.Series) -> pd.Series:
        """Reduce a column that is constant in each series, gaps apart, to one value for each."""
        codes, distinct = pd.factorize(values)
        chosen = np.full(len(self.ids), -1, dtype=codes.dtype)
        np.maximum.at(chosen, self.codes, codes)
        if (changes := (codes != chosen.astype(np.int32)[self.codes]) & (codes >= 0)).any():
            row = changes.argmax()
            series = self.codes[row]
            raise InputError(
                f"'{values.name}' changes within series '{self.ids[series]}': it is both "
                f"'{distinct[codes[row]]}' and '{distinct[chosen[series]]}'. It must have one "
                "value for each series."
            )
        taken = pd.Series(distinct).reindex(chosen)
        return taken.set_axis(self.ids).rename(values.name)

    def _place_rows(self, times: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray, TimeAxis]:
        """Find each row's place in the panel, in linear time and without sorting."""
        ticks, axis = read_times(times)
        starts = np.full(len(self.ids), ticks.max())
        np.minimum.at(starts, self.codes, ticks)
        axis = axis.with_step(self._usual_step(ticks))
        ticks -= starts[self.codes]
        step = max(axis.step, 1)
        if step > 1:
            self._require_on_grid(ticks, starts, axis)
            ticks //= step
        lengths = np.zeros(len(self.ids), dtype=np.int64)
        np.maximum.at(lengths, self.codes, ticks)
        lengths += 1
        self._require_mostly_present(lengths, starts, axis)
        offsets = offsets_of(lengths)
        ticks += offsets[self.codes]
        return ticks, offsets, starts, axis

    def _usual_step(self, ticks: np.ndarray) -> int:
        every = -(-len(ticks) // ROWS_TO_FIND_STEP)
        sampled = (np.arange(len(self.ids)) % every == 0)[self.codes]
        differences = _steps_within_series(self.codes[sampled], ticks[sampled])
        if not len(differences):
            differences = _steps_within_series(self.codes, ticks)
        if not len(differences):
            return 0
        sizes, counts = np.unique(differences, return_counts=True)
        return int(sizes[counts >= min(counts.max(), COMMON_SHARE * counts.sum())][0])

    def _require_on_grid(self, elapsed: np.ndarray, starts: np.ndarray, axis: TimeAxis) -> None:
        phases = elapsed % axis.step
        if not phases.any():
            return
        series = self.codes[(phases > 0).argmax()]
        rows = np.flatnonzero(self.codes == series)
        stray = rows[phases[rows] != pd.Series(phases[rows]).mode()[0]][0]
        raise InputError(
            f"The time {axis.show(starts[series] + elapsed[stray])}{self._in_series(series)} does "
            f"not lie on the usual step of {axis.describe_step()}. Correct it, or resample the "
            "series to a regular step."
        )

    def _require_mostly_present(
        self, lengths: np.ndarray, starts: np.ndarray, axis: TimeAxis
    ) -> None:
        missing = int(lengths.sum(dtype=float)) - len(self.frame)
        limit = max(MISSING_STEPS_ALLOWED, MISSING_STEPS_PER_ROW * len(self.frame))
        if missing > limit:
            series = lengths.argmax()
            last = starts[series] + (lengths[series] - 1) * axis.step
            raise InputError(
                f"The times{self._in_series(series)} run from {axis.show(starts[series])} to "
                f"{axis.show(last)}, which leaves {missing:,} missing steps of "
                f"{axis.describe_step()}; the limit is {limit:,}. Look for a mistyped time."
            )

    def _require_repeats_agree(
        self, panel: Panel, variable: int, given: np.ndarray, rows: np.ndarray
    ) -> None:
        kept, given = panel.values[rows, variable], given.astype(panel.values.dtype)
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
            f"The time {panel.axis.show(tick)} occurs more than once{self._in_series(series)}, "
            f"with different values of '{panel.variables[variable]}': {given[first]:g} and "
            f"{kept[first]:g}. {', or '.join(causes)}."
        )

    def _in_series(self, series: Any) -> str:
        return "" if self.ids.names == [None] else f" in series '{self.ids[series]}'"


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
    codes, ids = pd.factorize(key, sort=True)
    if absent := int((codes < 0).sum()):
        raise InputError(
            f"Column '{key.name}' names no series in {counted(absent, 'row')}. Remove or name them."
        )
    if isinstance(ids, pd.CategoricalIndex):
        ids = ids.astype(ids.categories.dtype)
    return codes.astype(np.int32), ids.rename(key.name)


def _steps_within_series(codes: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    order = np.lexsort((ticks, codes))
    differences = np.diff(ticks[order])
    return differences[(np.diff(codes[order]) == 0) & (differences > 0)]


def _repeated_rows(rows: np.ndarray, n_steps: int) -> np.ndarray:
    """The table rows that share their place in the panel with another."""
    present = np.zeros(n_steps, dtype=bool)
    present[rows] = True
    if present.sum() == len(rows):
        return np.array([], dtype=int)
    return np.flatnonzero((np.bincount(rows) > 1)[rows])
