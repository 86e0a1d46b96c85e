"""Finding each row's place on a regular time grid, in linear time and without sorting."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted
from climatorch.core.errors import InputError
from climatorch.io.panel import offsets_of
from climatorch.io.tables import blocks, coded
from climatorch.time.axis import TimeAxis, read_ticks
from climatorch.time.parsing import as_stamps

ROWS_TO_FIND_STEP = 500_000
# A difference between stamps this common is the step; rarer, smaller ones are stray stamps.
COMMON_SHARE = 0.2
MISSING_STEPS_ALLOWED = 2_000_000
MISSING_STEPS_PER_ROW = 10


@dataclass(frozen=True)
class Placement:
    """Table row `i` is panel row `rows[i]`. `repeats` are the table rows that share a place."""

    rows: np.ndarray
    repeats: np.ndarray
    offsets: np.ndarray
    starts: np.ndarray
    axis: TimeAxis


def in_series(ids: pd.Index, series: Any) -> str:
    return "" if ids.names == [None] else f" in series '{ids[series]}'"


def place_rows(
    series: np.ndarray, ids: pd.Index, times: pd.Series, fitted: TimeAxis | None
) -> Placement:
    moments, ticks, axis = _read_times(times, fitted)
    starts, ends = np.full(len(ids), ticks.max()), np.full(len(ids), ticks.min())
    for block in blocks(len(series)):
        np.minimum.at(starts, series[block], block_ticks := ticks[moments[block]])
        np.maximum.at(ends, series[block], block_ticks)
    axis = axis.with_step(_usual_step(series, len(ids), moments, ticks))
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
        elapsed = ticks[moments[block]] - starts[series[block]]
        steps = elapsed // step
        if (off_grid := steps * step != elapsed).any():
            culprit = series[block][off_grid.argmax()]
            _refuse_stray(ticks[moments[series == culprit]], in_series(ids, culprit), axis)
        rows[block] = steps + offsets[series[block]]
        present[rows[block]] = True
    has_repeats = np.count_nonzero(present) < len(rows)
    repeats = np.flatnonzero((np.bincount(rows) > 1)[rows] if has_repeats else [])
    return Placement(rows, repeats, offsets, starts, axis)


def _read_times(
    times: pd.Series, fitted: TimeAxis | None
) -> tuple[np.ndarray, np.ndarray, TimeAxis]:
    """Each row's code among the distinct times, their ticks, and an axis that lacks its step."""
    codes, distinct = coded(times)
    if codes.min() < 0:
        raise InputError(
            f"Column '{times.name}' has no time in {counted(int((codes < 0).sum()), 'row')}, the "
            f"first being row {codes.argmin() + 1} (counting from 1). Remove or date those rows."
        )
    return codes, *read_ticks(as_stamps(distinct, times.name), times.name, fitted)


def _usual_step(series: np.ndarray, n_series: int, moments: np.ndarray, ticks: np.ndarray) -> int:
    every = -(-len(series) // ROWS_TO_FIND_STEP)
    sampled = (np.arange(n_series) % every == 0)[series]
    differences = _steps_within_series(series[sampled], ticks[moments[sampled]])
    if not len(differences):
        differences = _steps_within_series(series, ticks[moments])
    if not len(differences):
        return 0
    sizes, counts = np.unique(differences, return_counts=True)
    return int(sizes[counts >= min(counts.max(), COMMON_SHARE * counts.sum())][0])


def _steps_within_series(series: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    order = np.lexsort((ticks, series))
    differences = np.diff(ticks[order])
    return differences[(np.diff(series[order]) == 0) & (differences > 0)]


def _refuse_stray(ticks: np.ndarray, where: str, axis: TimeAxis) -> None:
    phases = ticks % axis.step
    stray = ticks[phases != pd.Series(phases).mode()[0]].min()
    raise InputError(
        f"The time {axis.show(stray)}{where} does not lie on the usual step of "
        f"{axis}. Correct it, or round the times to a regular step."
    )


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
