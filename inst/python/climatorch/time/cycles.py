"""Calendar cycles as sine and cosine."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, one_of
from climatorch.core.errors import InputError
from climatorch.io.long_table import LongTable
from climatorch.io.tables import as_frame, column, with_columns
from climatorch.time.axis import DAY, TimeAxis, as_stamps

CYCLE_DAYS = {"day": 1, "week": 7, "month": 30.44, "year": 365.24}
# A weekly or yearly cycle needs a few steps to be drawn at all.
MIN_STEPS_IN_CYCLE = 2


def resolve_cycles(cycles: Any, axis: TimeAxis) -> list[str]:
    """For "auto", the cycles that the time step can show. Nothing in weather follows the month."""
    if isinstance(cycles, str) and cycles == "auto":
        if not axis.has_dates:
            return []
        step_days = axis.step * (CYCLE_DAYS["month"] if axis.unit == "month" else 1 / DAY)
        return [
            c for c in ("day", "week", "year") if CYCLE_DAYS[c] >= MIN_STEPS_IN_CYCLE * step_days
        ]
    chosen = [one_of(name, "cycles", CYCLE_DAYS) for name in as_list(cycles or None)]
    if chosen and not axis.has_dates:
        raise InputError("Calendar cycles need dates or date-times, but the index holds numbers.")
    return chosen


def cycle_columns(stamps: pd.Index, cycles: Sequence[str]) -> dict[str, np.ndarray]:
    angles = {name: 2 * np.pi * _share_elapsed(stamps, name) for name in cycles}
    return {
        f"{name}_{wave.__name__}": wave(angle)
        for name, angle in angles.items()
        for wave in (np.sin, np.cos)
    }


def _share_elapsed(stamps: Any, cycle: str) -> np.ndarray:
    """How much of the cycle has passed, by the local clock."""
    day = (stamps.hour + stamps.minute / 60 + stamps.second / 3600) / 24
    if cycle == "week":
        return np.asarray((stamps.dayofweek + day) / 7)
    if cycle == "month":
        return np.asarray((stamps.day - 1 + day) / stamps.days_in_month)
    if cycle == "year":
        return np.asarray((stamps.dayofyear - 1 + day) / (365 + stamps.is_leap_year))
    return np.asarray(day)


def add_calendar(data: Any, index: Hashable, cycles: Sequence[str] | str = "auto") -> pd.DataFrame:
    """Add `<cycle>_sin` and `<cycle>_cos` columns, by the local clock.

    Parameters
    ----------
    data : data frame
    index : column name
        The time.
    cycles : "auto", or any of "day", "week", "month" and "year"
        "auto" takes those of day, week and year that the time step can show.
    """
    frame = as_frame(data)
    times = column(frame, index)
    distinct = LongTable(times.drop_duplicates().to_frame(index), None)
    chosen = resolve_cycles(cycles, distinct.placement(index).axis)
    if not chosen:
        raise InputError(f"No calendar cycle suits the times in '{index}'.")
    codes, values = pd.factorize(times)
    waves = cycle_columns(as_stamps(values, index), chosen)
    return with_columns(frame, {name: wave[codes] for name, wave in waves.items()})
