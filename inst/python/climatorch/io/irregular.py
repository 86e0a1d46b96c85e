"""Series on irregular dates, such as cloud-free satellite passes, on a common calendar."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.io.panel import Panel, offsets_of
from climatorch.io.placement import MISSING_STEPS_ALLOWED, read_times
from climatorch.io.tables import column, numbers
from climatorch.time.axis import DAY, TimeAxis
from climatorch.time.calendars import real_dates
from climatorch.time.parsing import has_dates
from climatorch.time.slots import Slots
from climatorch.time.snapping import USUAL_STEPS

# Below this share of gaps off the step, the times are regular with mistakes, which stay errors.
IRREGULAR_SHARE = 0.1


def interpolated_panel(
    table: LongTable, variables: Sequence[Any], index: Hashable, axis: TimeAxis | None, notes: Notes
) -> Panel:
    """Linearly, to `axis` or else to one that suits the gaps. Rows of one time are averaged."""
    moments, stamps = read_times(column(table.frame, index), axis)
    if axis is not None and axis.has_dates != has_dates(stamps):
        raise InputError(f"Column '{index}' must hold the same kind of times as in the fit.")
    stamps = real_dates(stamps)
    stamps = stamps.tz_localize(None) if has_dates(stamps) else stamps
    rows = pd.DataFrame(
        {at: numbers(column(table.frame, name)) for at, name in enumerate(variables)}
    )
    order = np.lexsort((moments, table.codes))
    sizes, starts = np.bincount(table.codes), np.zeros(len(table.ids), np.int64)
    given = Panel(
        rows.to_numpy(float)[order], offsets_of(sizes), table.ids, list(variables), starts
    )
    given.blank_codes(notes, table.missing_codes)
    keys = [table.codes[order], _positions(stamps)[moments[order]]]
    known = pd.DataFrame(given.values).groupby(keys).mean().dropna(how="all")
    owners, times = (known.index.get_level_values(level).to_numpy() for level in (0, 1))
    axis = axis or _suitable_axis(np.diff(times)[np.diff(owners) == 0], has_dates(stamps))
    series, step, values = [], max(axis.step, 1), known.to_numpy()
    for at, own in enumerate(
        np.split(np.arange(len(owners)), np.searchsorted(owners, range(1, len(sizes))))
    ):
        ticks = _ticks_within(times[own], axis, step)
        starts[at], wanted = ticks[0] if len(ticks) else 0, _positions(axis.real_stamps(ticks))
        series.append(np.column_stack([_at(wanted, times[own], one) for one in values[own].T]))
    notes.add(len(sizes), "series", f"on irregular times interpolated to a step of {axis}")
    return replace(given.with_series(series), starts=starts, axis=axis)


def _positions(stamps: pd.Index) -> np.ndarray:
    if isinstance(stamps, pd.DatetimeIndex):
        return stamps.tz_localize(None).as_unit("us").asi8.astype(float)
    return stamps.to_numpy(float)


def _suitable_axis(gaps: np.ndarray, is_dated: bool) -> TimeAxis:
    """Fine enough for the shorter gaps. Steps of days start anew each year, so seasons line up."""
    if not len(gaps):
        raise InputError("No series has values at two times.")
    gap = float(max(np.quantile(gaps, 0.25), gaps.mean() / 4))
    if not is_dated:
        return TimeAxis(tick_size=gap)
    if gap < 2 * DAY:
        return TimeAxis("clock", int(USUAL_STEPS[np.abs(np.log(USUAL_STEPS / gap)).argmin()]))
    count = max(1, round(365 * DAY / gap))
    return TimeAxis("slot", slots=Slots("year", tuple(1 + 365 * n // count for n in range(count))))


def _ticks_within(times: np.ndarray, axis: TimeAxis, step: int) -> np.ndarray:
    if not len(times):
        return np.empty(0, np.int64)
    ends = pd.Index(times[[0, -1]].astype("M8[us]") if axis.has_dates else times[[0, -1]])
    first, last = axis.ticks_of(ends)
    if (size := (last - first) // step) > MISSING_STEPS_ALLOWED:
        raise InputError(
            f"A series runs from {axis.show(first)} to {axis.show(last)}, which is {size:,} steps "
            f"of {axis}; the limit is {MISSING_STEPS_ALLOWED:,}. Look for a mistyped time."
        )
    return np.arange(first - first % step, last + 1, step)


def _at(wanted: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    return np.interp(wanted, times[known], values[known]) if known.any() else wanted * np.nan
