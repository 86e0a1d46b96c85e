"""Finding each row's place on a regular time grid, in linear time and without sorting."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted
from climatorch.core.errors import InputError, IrregularTimes
from climatorch.io.panel import offsets_of
from climatorch.io.tables import blocks, coded
from climatorch.time.axis import TimeAxis
from climatorch.time.detection import read_ticks
from climatorch.time.parsing import as_stamps
from climatorch.time.snapping import snapped_ticks

ROWS_TO_FIND_STEP = 500_000
# A difference between stamps this common is the step; rarer, smaller ones are stray stamps.
COMMON_SHARE = 0.2
MISSING_STEPS_ALLOWED = 2_000_000
MISSING_STEPS_PER_ROW = 10


@dataclass(frozen=True)
class Placement:
    """Table row `i` is panel row `rows[i]`. `repeats` are the table rows that share a place.

    `n_moved` counts the rows whose times were a little off their step.
    """

    rows: np.ndarray
    repeats: np.ndarray
    offsets: np.ndarray
    starts: np.ndarray
    axis: TimeAxis
    n_moved: int


def in_series(ids: pd.Index, series: Any) -> str:
    return "" if ids.names == [None] else f" in series '{ids[series]}'"


def place_rows(
    series: np.ndarray, ids: pd.Index, times: pd.Series, fitted: TimeAxis | None
) -> Placement:
    moments, stamps = read_times(times, fitted)
    ticks, axis, starts, ends = _on_axis(series, len(ids), moments, stamps, times.name, fitted)
    n_moved = 0
    if _first_stray(series, moments, ticks, starts, axis) is not None:
        gaps = steps_within_series(series, ticks[moments])
        if (snapped := snapped_ticks(ticks[moments], series, gaps, axis)) is not None:
            n_moved = int(np.count_nonzero(snapped != ticks[moments]))
            moments, distinct = pd.factorize(snapped)
            stamps = axis.stamps(distinct)
            ticks, axis, starts, ends = _on_axis(
                series, len(ids), moments, stamps, times.name, fitted
            )
        if (culprit := _first_stray(series, moments, ticks, starts, axis)) is not None:
            raise _irregular(series, ticks[moments], culprit, ids, axis)
    if fitted is not None:
        axis.require_step_of(fitted)
        axis = axis if axis.step else fitted
    step = max(axis.step, 1)
    lengths = (ends - starts) // step + 1
    _require_mostly_present(len(series), lengths, starts, ends, ids, axis)
    offsets = offsets_of(lengths)
    rows: np.ndarray = np.empty(len(series), dtype=np.int32 if offsets[-1] < 2**31 else np.int64)
    present = np.zeros(offsets[-1], dtype=bool)
    for block in blocks(len(series)):
        rows[block] = (ticks[moments[block]] - starts[series[block]]) // step + offsets[
            series[block]
        ]
        present[rows[block]] = True
    has_repeats = np.count_nonzero(present) < len(rows)
    repeats = np.flatnonzero((np.bincount(rows) > 1)[rows] if has_repeats else [])
    return Placement(rows, repeats, offsets, starts, axis, n_moved)


def read_times(times: pd.Series, fitted: TimeAxis | None) -> tuple[np.ndarray, pd.Index]:
    """Each row's code among the distinct times, and those times."""
    if times.dtype == object and getattr(times.iloc[0], "tzinfo", None) and not times.hasnans:
        # Coding would merge the same moment in two zones, and hide that there are two.
        times = pd.Series(as_stamps(times, times.name), name=times.name)
    moments, distinct = coded(times)
    if moments.min() < 0:
        raise InputError(
            f"Column '{times.name}' has no time in {counted(int((moments < 0).sum()), 'row')}, the "
            f"first being row {moments.argmin() + 1} (counting from 1). Remove or date those rows."
        )
    return moments, as_stamps(distinct, times.name, fitted is not None and not fitted.has_dates)


def _on_axis(
    series: np.ndarray,
    n_series: int,
    moments: np.ndarray,
    stamps: pd.Index,
    name: Any,
    fitted: TimeAxis | None,
) -> tuple[np.ndarray, TimeAxis, np.ndarray, np.ndarray]:
    """The stamps' ticks, their axis with its usual step, and each series' first and last tick."""
    ticks, axis = read_ticks(stamps, name, fitted)
    starts, ends = np.full(n_series, ticks.max()), np.full(n_series, ticks.min())
    for block in blocks(len(series)):
        np.minimum.at(starts, series[block], block_ticks := ticks[moments[block]])
        np.maximum.at(ends, series[block], block_ticks)
    return ticks, axis.with_step(_usual_step(series, n_series, moments, ticks)), starts, ends


def _first_stray(
    series: np.ndarray, moments: np.ndarray, ticks: np.ndarray, starts: np.ndarray, axis: TimeAxis
) -> int | None:
    """A series with a time off its step. Series may differ in their phase."""
    step = max(axis.step, 1)
    for block in blocks(len(series)) if np.ptp(ticks % step) else ():
        if (off_step := (ticks[moments[block]] - starts[series[block]]) % step).any():
            return int(series[block][off_step.argmax()])
    return None


def _irregular(
    series: np.ndarray, ticks: np.ndarray, culprit: int, ids: pd.Index, axis: TimeAxis
) -> IrregularTimes:
    own = ticks[series == culprit]
    stray = own[own % axis.step != pd.Series(own % axis.step).mode()[0]].min()
    error = IrregularTimes(
        f"The time {axis.show(stray)}{in_series(ids, culprit)} does not lie on the usual step of "
        f"{axis}. Correct it, or round the times to a regular step."
    )
    error.share = float(np.mean(steps_within_series(series, ticks) % axis.step > 0))
    return error


def _usual_step(series: np.ndarray, n_series: int, moments: np.ndarray, ticks: np.ndarray) -> int:
    every = -(-len(series) // ROWS_TO_FIND_STEP)
    sampled = (np.arange(n_series) % every == 0)[series]
    differences = steps_within_series(series[sampled], ticks[moments[sampled]])
    if not len(differences):
        differences = steps_within_series(series, ticks[moments])
    if not len(differences):
        return 0
    sizes, counts = np.unique(differences, return_counts=True)
    return int(sizes[counts >= min(counts.max(), COMMON_SHARE * counts.sum())][0])


def steps_within_series(series: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    order = np.lexsort((ticks, series))
    differences = np.diff(ticks[order])
    return differences[(np.diff(series[order]) == 0) & (differences > 0)]


def _require_mostly_present(
    n_rows: int,
    lengths: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    ids: pd.Index,
    axis: TimeAxis,
) -> None:
    missing = int(lengths.sum(dtype=float)) - n_rows
    limit = max(MISSING_STEPS_ALLOWED, MISSING_STEPS_PER_ROW * n_rows)
    if missing > limit:
        worst = lengths.argmax()
        raise InputError(
            f"The times{in_series(ids, worst)} run from {axis.show(starts[worst])} to "
            f"{axis.show(ends[worst])}, which leaves {missing:,} missing steps of "
            f"{axis}; the limit is {limit:,}. Look for a mistyped time."
        )
