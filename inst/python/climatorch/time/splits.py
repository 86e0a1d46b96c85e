"""Splitting in time order, and the blocks of time that intervals resample."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import is_number, shown
from climatorch.core.errors import InputError
from climatorch.io.long_table import LongTable
from climatorch.time.axis import as_stamps

MAX_BLOCKS = 40


def split_position(stamps: pd.Index, when: Any, name: str) -> int:
    """Where the later part starts in sorted `stamps`. `when` is its share or its first time."""
    if is_number(when) and 0 < when < 1:
        position = round(len(stamps) * (1 - when))
    else:
        position = position_of(stamps, when, name)
    if not 0 < position < len(stamps):
        raise InputError(
            f"`{name}` = {shown(when)} leaves one side of the split empty: the times run from "
            f"{stamps[0]} to {stamps[-1]}."
        )
    return position


def position_of(stamps: pd.Index, when: Any, name: str) -> int:
    """The first of the sorted `stamps` at or after `when`. A time without a zone is local."""
    moment = as_stamps([when], name) if np.ndim(when) == 0 and not pd.isna(when) else None
    has_dates = isinstance(stamps, pd.DatetimeIndex)
    if moment is None or isinstance(moment, pd.DatetimeIndex) != has_dates:
        wanted = "a date such as '2015-01-01'" if has_dates else "a number, as the index is"
        raise InputError(f"`{name}` must be {wanted}, not {shown(when)}.")
    if has_dates and (moment.tz is None or stamps.tz is None):
        stamps, moment = stamps.tz_localize(None), moment.tz_localize(None)
    later = np.asarray(stamps >= moment[0])
    return int(later.argmax()) if later.any() else len(stamps)


def split_tick(table: LongTable, index: Hashable, when: Any, name: str, until: int) -> int:
    """The first tick of the later part, when the table's times before `until` are split."""
    ticks, stamps = _distinct_times(table, index)
    return int(ticks[split_position(stamps[ticks < until], when, name)])


def first_tick(table: LongTable, index: Hashable, when: Any, name: str) -> int:
    """The tick of the table's first time at or after `when`."""
    ticks, stamps = _distinct_times(table, index)
    return int(np.append(ticks, ticks[-1] + 1)[position_of(stamps, when, name)])


def _distinct_times(table: LongTable, index: Hashable) -> tuple[np.ndarray, pd.Index]:
    """Gaps count too, so that absent rows and missing values split alike."""
    placed = table.placement(index)
    step, lengths = max(placed.axis.step, 1), np.diff(placed.offsets)
    spans = np.unique(np.column_stack([placed.starts, lengths]), axis=0)
    ticks = np.unique(np.concatenate([start + step * np.arange(length) for start, length in spans]))
    return ticks, placed.axis.stamps(ticks)


def time_blocks(positions: np.ndarray, min_length: int) -> np.ndarray:
    """Cut a span of steps into equal blocks, long enough for their errors to be independent."""
    elapsed = positions.astype(np.int64) - positions.min()
    span = int(elapsed.max()) + 1
    return elapsed * int(np.clip(span // min_length, 1, MAX_BLOCKS)) // span
