"""The time axis of tables and fields: whole-number ticks on which a record has a constant step."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted
from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.time import calendars
from climatorch.time.parsing import as_stamps, date_parts, has_dates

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


@storable("time_axis")
@dataclass(frozen=True)
class TimeAxis:
    """How ticks map to stamps.

    `unit` is "month", "clock" (microseconds of local clock time in `calendar`), "elapsed"
    (microseconds of UTC) or "number". `step` is in ticks, and 0 where no series has two stamps.
    Where all series share their stamps, as in a field, steps are numbered from the tick `phase`.
    """

    unit: str = "number"
    step: int = 1
    zone: str | None = None
    day_of_month: int = 1
    time_of_day: int = 0
    tick_size: float = 1.0
    tick_zero: float = 0.0
    calendar: str = "standard"
    phase: int = 0

    @classmethod
    def of(cls, times: Any) -> "TimeAxis":
        """The axis of one record, whose smallest step must divide all the others."""
        ticks, axis = _ticks(as_stamps(times, "time"), "time")
        if not len(steps := np.diff(ticks := np.unique(ticks))):
            raise InputError("This needs a series of dates, but there is only one.")
        if (uneven := steps % steps.min() > 0).any():
            after = axis.show(ticks[uneven.argmax()])
            raise InputError(f"The time steps are uneven, first after {after}. Resample them.")
        return replace(axis, step=int(steps.min()), phase=int(ticks[0] % steps.min()))

    @property
    def has_dates(self) -> bool:
        return self.unit != "number"

    def with_step(self, step: int) -> "TimeAxis":
        return replace(self, step=int(step))

    def __str__(self) -> str:
        """The step in words."""
        if self.unit == "number":
            return f"{self.step * self.tick_size:.4g}"
        sizes = {"year": 12, "month": 1} if self.unit == "month" else DURATIONS
        name = next(name for name, size in sizes.items() if self.step % size == 0)
        calendar = "" if self.calendar == "standard" else f" ({self.calendar})"
        return counted(self.step // sizes[name], name) + calendar

    def step_in_days(self) -> float:
        return self.step * {"month": 365.2425 / 12, "number": np.nan}.get(self.unit, 1 / DAY)

    def require_step_of(self, fitted: "TimeAxis") -> None:
        is_alike = (self.unit == "month", self.calendar) == (
            fitted.unit == "month",
            fitted.calendar,
        )
        sizes = self.step * self.tick_size, fitted.step * fitted.tick_size
        # Decimal times give their step only up to their rounding.
        if all(sizes) and not (is_alike and math.isclose(*sizes, rel_tol=1e-3)):
            raise InputError(
                f"The new data has a time step of {self}, but the model was fitted on a step of "
                f"{fitted}. Bring the data to that step."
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
        if self.calendar != "standard":
            return calendars.dates_at(ticks // SECOND, self.calendar)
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

    def real_stamps(self, ticks: np.ndarray) -> pd.Index:
        """With the nearest real date in place of a model's."""
        return self._for_distinct(ticks, calendars.real_dates)

    def table_stamps(self, ticks: np.ndarray) -> pd.Index:
        """As a table shows them."""
        return self._for_distinct(ticks, calendars.table_times)

    def _for_distinct(self, ticks: np.ndarray, convert: Callable[[pd.Index], pd.Index]) -> pd.Index:
        """A model date is a Python object, too slow to make again for each row."""
        if self.calendar == "standard":
            return self.stamps(ticks)
        codes, distinct = pd.factorize(ticks)
        return convert(self.stamps(distinct))[codes]

    def show(self, tick: int) -> str:
        return calendars.time_label(self.stamps(np.array([tick]))[0])

    def ticks_of(self, stamps: pd.Index) -> np.ndarray:
        """The inverse of `stamps`. Times without a zone are read as local."""
        if self.unit == "number":
            counts = (stamps.to_numpy(float) - self.tick_zero) / self.tick_size
            return np.rint(counts).astype(np.int64)
        if self.calendar != "standard" or calendars.is_cftime(stamps):
            return self._ticks_at(calendars.parts_of(stamps))
        times = pd.DatetimeIndex(stamps).as_unit("us")
        if times.tz is not None:
            times = times.tz_convert(self.zone or times.tz)
        elif self.unit == "elapsed":
            times = self._localize(times)
        if self.unit == "elapsed":
            return times.asi8
        local = times.tz_localize(None).to_numpy()
        return local.astype("datetime64[M]" if self.unit == "month" else local.dtype).view(np.int64)

    def tick_on(self, other: "TimeAxis", tick: int) -> int:
        """The same moment on another axis."""
        return int(other.ticks_of(self.stamps(np.array([tick])))[0])

    def _ticks_at(self, parts: np.ndarray) -> np.ndarray:
        if self.unit == "month":
            return calendars.month_numbers(parts)
        return calendars.second_numbers(parts, self.calendar) * SECOND

    def _localize(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        in_summer = np.ones(len(times), dtype=bool)
        return times.tz_localize(self.zone, ambiguous=in_summer, nonexistent="shift_forward")

    def steps_at(self, parts: np.ndarray) -> np.ndarray:
        """The number of the step that holds each date."""
        # A yearly or daily step stands for its whole year or day, wherever it is stamped.
        whole = 12 if self.unit == "month" else DAY
        first = self.phase - (self.phase % whole if self.step % whole == 0 else 0)
        return (self._ticks_at(parts) - first) // self.step

    def first_step_from(self, tick: int) -> int:
        return -((self.phase - tick) // self.step)

    def step_ticks(self, steps: Any) -> Any:
        return steps * self.step + self.phase

    def step_parts(self, steps: np.ndarray) -> np.ndarray:
        return calendars.parts_of(self.stamps(self.step_ticks(steps)))


def read_ticks(
    stamps: pd.Index, name: object, fitted: TimeAxis | None
) -> tuple[np.ndarray, TimeAxis]:
    """Return the ticks of distinct stamps, and an axis whose step is still to be found."""
    if fitted is not None and fitted.has_dates != has_dates(stamps):
        kinds = ("dates", "numbers") if fitted.has_dates else ("numbers", "dates")
        raise InputError(f"Column '{name}' held {kinds[0]} in the fit, but holds {kinds[1]} now.")
    if fitted is not None and (len(stamps) == 1 or _is_in_calendar_of(fitted, stamps)):
        return fitted.ticks_of(stamps), fitted
    if fitted is not None and fitted.zone and getattr(stamps, "tz", None):
        # The model knows the day by the clock of the zone that it was fitted in.
        stamps = stamps.tz_convert(fitted.zone)
    return _ticks(stamps, name)


def _is_in_calendar_of(fitted: TimeAxis, stamps: pd.Index) -> bool:
    """A stretch of model dates without a February looks like real ones."""
    if fitted.calendar == "standard":
        return False
    return bool(calendars.exist_in(calendars.parts_of(stamps), fitted.calendar).all())


def tidy_times(times: Any) -> pd.Index:
    """Monthly stamps become month starts. Only finer data needs its model's own calendar."""
    parts = date_parts(times)
    if day_of_monthly(parts):
        return TimeAxis("month").stamps(calendars.month_numbers(parts))
    names = {calendars.calendar_of([time]) for time in times if hasattr(time, "calendar")}
    if len(names) > 1:
        raise InputError(f"Steps shorter than a month mix the calendars {sorted(names)}.")
    return calendars.dates_in(parts, names.pop() if names else "standard")


def day_of_monthly(parts: np.ndarray) -> int | None:
    """The day of the month on which monthly stamps fall, or None where they are not monthly."""
    distinct = np.unique(parts, axis=0)
    if len(distinct) < 2 or (np.diff(calendars.month_numbers(distinct)) == 0).any():
        return None
    dates, days = calendars.dates_in(distinct, "standard"), distinct[:, 2]
    if dates.is_month_end.all():
        return MONTH_END
    if (dates.day == np.minimum(days.max(), dates.days_in_month)).all():
        return int(days.max())
    if np.isin(days, MID_MONTH).all():
        return 15
    gaps = np.diff(dates.asi8) / DAY
    has_own_step = gaps.min() < 360 and not (gaps % gaps.min()).any()
    return 1 if np.median(gaps) >= 28 and not has_own_step else None


def _ticks(stamps: pd.Index, name: object) -> tuple[np.ndarray, TimeAxis]:
    if not has_dates(stamps):
        return _number_ticks(stamps.to_numpy(float), name)
    zone = None if getattr(stamps, "tz", None) is None else str(stamps.tz)
    if _may_be_monthly(stamps) and (day := day_of_monthly(parts := calendars.parts_of(stamps))):
        axis = TimeAxis("month", 0, zone, day, int(parts[stamps.argmin(), 3]) * SECOND)
    elif zone is None:
        axis = TimeAxis("clock", 0, calendar=calendars.calendar_of(stamps))
    else:
        # Daily readings follow the clock through a change to summer time; hourly ones do not.
        axes = TimeAxis("elapsed", 0, zone), TimeAxis("clock", 0, zone)
        axis = max(axes, key=lambda one: _common_step(one.ticks_of(stamps)))
    return axis.ticks_of(stamps), axis


def _may_be_monthly(stamps: pd.Index) -> bool:
    """A quick test, which spares a long record from being taken apart and sorted."""
    return len(stamps) <= 12 * (stamps.max().year - stamps.min().year + 1)


def _common_step(ticks: np.ndarray) -> int:
    return int(np.gcd.reduce(ticks - ticks[0]))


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
