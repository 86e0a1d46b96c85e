"""Time stamps as whole-number ticks on which a regular series has a constant step."""

import datetime
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from climatorch.core.checks import counted
from climatorch.core.errors import InputError
from climatorch.core.storage import storable
from climatorch.time.parsing import parse_times

SECOND = 1_000_000
DAY = 86_400 * SECOND
DURATIONS = {
    "week": 7 * DAY,
    "day": DAY,
    "hour": 3600 * SECOND,
    "minute": 60 * SECOND,
    "second": SECOND,
    "microsecond": 1,
}
MONTH_END = 31
MID_MONTH = (14, 15, 16, 17)
KATS_PERIOD = 7


@storable
@dataclass(frozen=True)
class TimeAxis:
    """How ticks map to stamps.

    `unit` is "month", "clock" (microseconds of local clock time), "elapsed" (microseconds of UTC)
    or "number". `step` is in ticks, and 0 where no series has two stamps.
    """

    unit: str = "number"
    step: int = 1
    zone: str | None = None
    day_of_month: int = 1
    time_of_day: int = 0
    tick_size: float = 1.0
    tick_zero: float = 0.0

    @property
    def has_dates(self) -> bool:
        return self.unit != "number"

    def describe_step(self) -> str:
        if self.unit == "number":
            return f"{self.step * self.tick_size:.4g}"
        sizes = {"year": 12, "month": 1} if self.unit == "month" else DURATIONS
        name = next(name for name, size in sizes.items() if self.step % size == 0)
        return counted(self.step // sizes[name], name)

    def require_step_of(self, fitted: "TimeAxis") -> None:
        if self.step and fitted.step and self.describe_step() != fitted.describe_step():
            raise InputError(
                f"The new data has a time step of {self.describe_step()}, but the model was "
                f"fitted on a step of {fitted.describe_step()}. Bring the data to that step."
            )

    def feature_period(self) -> int:
        """Steps in a year of monthly data, or in a day of finer data, and otherwise Kats' 7."""
        cycle = {"month": 12, "clock": DAY, "elapsed": DAY}.get(self.unit, 0)
        fits = 0 < self.step < cycle and cycle % self.step == 0
        return cycle // self.step if fits else KATS_PERIOD

    def stamps(self, ticks: np.ndarray) -> pd.Index:
        if self.unit == "number":
            is_whole = self.tick_size == 1 and self.tick_zero == 0
            return pd.Index(ticks if is_whole else self.tick_zero + ticks * self.tick_size)
        if self.unit == "month":
            months = ticks.astype("datetime64[M]")
            last_days = (months + np.timedelta64(1, "M")).astype("datetime64[D]").view(np.int64) - 1
            first_days = months.astype("datetime64[D]").view(np.int64)
            days = np.minimum(first_days + self.day_of_month - 1, last_days)
            ticks = days * DAY + self.time_of_day
        times = pd.DatetimeIndex(ticks.astype("datetime64[us]"))
        if self.zone is None:
            return times
        if self.unit == "elapsed":
            return times.tz_localize("UTC").tz_convert(self.zone)
        return self._localize(times)

    def ticks_of(self, stamps: pd.Index) -> np.ndarray:
        """The inverse of `stamps`. Times without a zone are read as local."""
        if self.unit == "number":
            return np.rint((stamps.to_numpy(float) - self.tick_zero) / self.tick_size).astype(
                np.int64
            )
        times = pd.DatetimeIndex(stamps).as_unit("us")
        if times.tz is not None:
            times = times.tz_convert(self.zone or times.tz)
        elif self.unit == "elapsed":
            times = self._localize(times)
        if self.unit == "elapsed":
            return times.asi8
        local = times.tz_localize(None).to_numpy()
        return local.astype("datetime64[M]" if self.unit == "month" else local.dtype).view(np.int64)

    def _localize(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        in_summer = np.ones(len(times), dtype=bool)
        return times.tz_localize(self.zone, ambiguous=in_summer, nonexistent="shift_forward")

    def step_in_days(self) -> float:
        return self.step * {"month": 365.2425 / 12, "number": np.nan}.get(self.unit, 1 / DAY)

    def show(self, tick: int) -> str:
        return str(self.stamps(np.array([tick]))[0]).removesuffix(" 00:00:00")

    def with_step(self, step: int) -> "TimeAxis":
        return replace(self, step=int(step))


def read_ticks(
    stamps: pd.Index, name: object, fitted: TimeAxis | None
) -> tuple[np.ndarray, TimeAxis]:
    """Return the ticks of distinct stamps, and an axis whose step is still to be found."""
    if fitted is not None and fitted.has_dates != isinstance(stamps, pd.DatetimeIndex):
        kinds = ("dates", "numbers") if fitted.has_dates else ("numbers", "dates")
        raise InputError(f"Column '{name}' held {kinds[0]} in the fit, but holds {kinds[1]} now.")
    if fitted is not None and len(stamps) == 1:
        return fitted.ticks_of(stamps), fitted
    if fitted is not None and fitted.zone and stamps.tz:
        # The model knows the day by the clock of the zone that it was fitted in.
        stamps = stamps.tz_convert(fitted.zone)
    return _ticks(stamps, name)


def as_stamps(values: Any, name: object) -> pd.Index:
    """Return numbers as they are, and dates, periods and text as a DatetimeIndex."""
    stamps = pd.Index(values)
    if isinstance(stamps, pd.CategoricalIndex):
        stamps = stamps.astype(stamps.categories.dtype)
    if isinstance(stamps, pd.PeriodIndex):
        return stamps.to_timestamp()
    if isinstance(stamps, pd.DatetimeIndex) or types.is_numeric_dtype(stamps):
        return stamps
    if isinstance(stamps[0], datetime.date | np.datetime64):
        return pd.DatetimeIndex(stamps.tolist())
    return parse_times(stamps, name)


def _ticks(stamps: pd.Index, name: object) -> tuple[np.ndarray, TimeAxis]:
    if not isinstance(stamps, pd.DatetimeIndex):
        return _number_ticks(stamps.to_numpy(float), name)
    stamps = stamps.as_unit("us")
    zone = None if stamps.tz is None else str(stamps.tz)
    local = stamps.tz_localize(None)
    if day := _day_of_monthly(local):
        axis = TimeAxis("month", 0, zone, day, int(local.asi8.min() % DAY))
        return axis.ticks_of(stamps), axis
    # Daily readings follow the clock through a change to summer time; hourly ones do not.
    if zone is None or _common_step(local.asi8) > _common_step(stamps.asi8):
        return local.asi8, TimeAxis("clock", 0, zone)
    return stamps.asi8, TimeAxis("elapsed", 0, zone)


def _common_step(ticks: np.ndarray) -> int:
    return int(np.gcd.reduce(ticks - ticks[0]))


def _day_of_monthly(local: pd.DatetimeIndex) -> int | None:
    """The day of the month on which monthly stamps fall, or None for other data."""
    days = local.day.to_numpy()
    if len(local) < 2 or not pd.Index(local.year * 12 + local.month).is_unique:
        return None
    if local.is_month_end.all():
        return MONTH_END
    if (days == np.minimum(days.max(), local.days_in_month)).all():
        return int(days.max())
    return 15 if np.isin(days, MID_MONTH).all() else None


def _number_ticks(values: np.ndarray, name: object) -> tuple[np.ndarray, TimeAxis]:
    if not np.isfinite(values).all():
        raise InputError(f"Column '{name}' holds an infinite time. Remove those rows.")
    if (values == np.rint(values)).all():
        return values.astype(np.int64), TimeAxis()
    # Fractions, such as decimal years, are regular only up to their rounding.
    ordered = np.sort(values)
    gaps = np.diff(ordered)
    gaps = gaps[gaps > 1e-12 * np.abs(ordered).max()]
    size = gaps.sum() / np.rint(gaps / np.median(gaps)).sum() if len(gaps) else 1.0
    steps = (values - ordered[0]) / size
    if (off_grid := np.abs(steps - np.rint(steps)) > 0.2).any():
        raise InputError(
            f"Column '{name}' is not regular: {values[off_grid][0]:g} does not lie on the usual "
            f"step of {size:g}. Round the times to a regular step."
        )
    return np.rint(steps).astype(np.int64), TimeAxis(tick_size=size, tick_zero=ordered[0])
