"""Calendar cycles as sine and cosine."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, one_of
from climatorch.core.errors import InputError
from climatorch.time.axis import TimeAxis

CYCLE_DAYS = {"day": 1, "week": 7, "month": 30.44, "year": 365.24}
# A cycle shorter than this many steps would only be aliased.
MIN_STEPS_IN_CYCLE = 2
# A cycle that training saw less often than this would be learned as a trend.
MIN_CYCLES_SEEN = 2


def resolve_cycles(cycles: Any, axis: TimeAxis) -> list[str]:
    """For "auto", the cycles that the time step can show. Weather has no monthly cycle."""
    if isinstance(cycles, str) and cycles == "auto":
        # A climate model has no weekdays.
        names = ("day", "week", "year") if axis.calendar == "standard" else ("day", "year")
        return [c for c in names if CYCLE_DAYS[c] >= MIN_STEPS_IN_CYCLE * axis.step_in_days()]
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


def year_fractions(parts: np.ndarray) -> np.ndarray:
    """By month and day alone, so that a date has the same place in every calendar."""
    return (parts[:, 1] - 1 + (parts[:, 2] - 1) / 31) / 12


def harmonics(parts: np.ndarray, count: int) -> np.ndarray:
    """The sine and cosine of each of the first `count` annual harmonics."""
    angles = 2 * np.pi * year_fractions(parts)[:, None] * np.arange(1, count + 1)
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(parts), -1)


def cycles_seen(calendar: Any, axis: TimeAxis, n_steps: int) -> list[str]:
    """For "auto", only the cycles that `n_steps` cover often enough."""
    cycles = resolve_cycles(calendar, axis)
    if not (isinstance(calendar, str) and calendar == "auto"):
        return cycles
    days = n_steps * axis.step_in_days()
    return [name for name in cycles if days >= MIN_CYCLES_SEEN * CYCLE_DAYS[name] - 1]
