"""Lining dated series up by season, so that a position means the same time of year in each."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.io.panel import Panel
from climatorch.time.axis import DAY

DAYS_IN_YEAR = 365


@storable("season")
@dataclass(frozen=True)
class Season:
    """Series start at the step `first` of the year, and have `length` steps.

    One that has at least half of those is filled out to them. With `crops`, it is also cut to them.
    """

    per_year: int
    first: int
    length: int
    crops: bool

    @classmethod
    def of(cls, panel: Panel, was_irregular: bool) -> "Season | None":
        """None unless most series share their start and length, or their dates were irregular."""
        if not (per_year := _steps_per_year(panel)) or not (filled := panel.lengths > 0).any():
            return None
        starts, lengths = _starts(panel)[filled], panel.lengths[filled]
        if was_irregular:
            # Measured from the middle start, so that those on both sides of New Year stay together.
            middle = round(
                np.angle(np.exp(2j * np.pi * starts / per_year).sum()) * per_year / 2 / np.pi
            )
            starts = middle + _signed(starts - middle, per_year)
            first, end = int(np.quantile(starts, 0.1)), int(np.quantile(starts + lengths, 0.9))
            return cls(per_year, first % per_year, end - first, True)
        pairs, counts = np.unique(np.column_stack([starts, lengths]), axis=0, return_counts=True)
        first, length = pairs[counts.argmax()].tolist()
        return cls(per_year, first, length, False) if 2 * counts.max() > len(starts) else None

    def __str__(self) -> str:
        start = pd.Timestamp("2001") + pd.Timedelta(days=self.first * DAYS_IN_YEAR / self.per_year)
        return f"starting about {start.day} {start.month_name()}"

    def holds(self, panel: Panel) -> bool:
        """Whether all the series are lined up with it."""
        is_whole = _steps_per_year(panel) == self.per_year and (panel.lengths == self.length).all()
        return bool(is_whole and (_starts(panel) == self.first).all())

    def aligned(self, panel: Panel, notes: Notes) -> Panel:
        if _steps_per_year(panel) != self.per_year:
            return panel
        shifts = (_starts(panel) - self.first) % self.per_year
        shifts = _signed(shifts, self.per_year) if self.crops else shifts
        series, starts = list(panel), panel.starts.copy()
        changed = np.zeros(len(panel), dtype=bool)
        for at in np.flatnonzero((shifts != 0) | (panel.lengths != self.length)):
            if (fitted := self._fitted(series[at], shifts[at])) is not None:
                series[at], changed[at] = fitted, True
                starts[at] -= shifts[at] * panel.step
        notes.add(changed.sum(), "series", "lined up with the others' season", panel.named(changed))
        return replace(panel.with_series(series), starts=starts) if changed.any() else panel

    def _fitted(self, values: np.ndarray, shift: int) -> np.ndarray | None:
        places = shift + np.arange(len(values))
        if not self.crops and len(values) <= self.length == self.per_year:
            # A year that starts in another month has the same seasons, in another order.
            places %= self.per_year
        inside = (places >= 0) & (places < self.length)
        if 2 * inside.sum() < self.length or not (self.crops or inside.all()):
            return None
        fitted = np.full((self.length, values.shape[1]), np.nan)
        fitted[places[inside]] = values[inside]
        # An absent step takes the series' mean for that time of year, or else its nearest value.
        table = pd.DataFrame(fitted)
        usual = table.groupby(np.arange(self.length) % self.per_year).transform("mean")
        return table.fillna(usual).interpolate(limit_direction="both").to_numpy()


def _steps_per_year(panel: Panel) -> int:
    """Zero where the steps are not days, and do not divide the year."""
    if panel.axis is None or not panel.axis.has_dates:
        return 0
    if ticks := panel.axis.ticks_per_year:
        return ticks // panel.step if ticks > panel.step and ticks % panel.step == 0 else 0
    return DAYS_IN_YEAR * (panel.axis.step == DAY and panel.axis.calendar != "360_day")


def _starts(panel: Panel) -> np.ndarray:
    """The step of the year at which each series starts."""
    assert panel.axis is not None
    if ticks := panel.axis.ticks_per_year:
        return panel.starts % ticks // panel.step
    dates = panel.axis.real_stamps(panel.starts)
    return np.asarray(dates.dayofyear - 1 - (dates.is_leap_year & (dates.month > 2))) % DAYS_IN_YEAR


def _signed(shifts: np.ndarray, per_year: int) -> np.ndarray:
    return (shifts + per_year // 2) % per_year - per_year // 2
