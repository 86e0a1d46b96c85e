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
from climatorch.time.slots import Slots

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
KATS_PERIOD = 7


@storable("time_axis")
@dataclass(frozen=True)
class TimeAxis:
    """How ticks map to stamps.

    `unit` is "month", "slot" (of `slots`), "clock" (microseconds of local clock time in
    `calendar`), "elapsed" (microseconds of UTC) or "number". `step` is in ticks, and 0 where no
    series has two stamps.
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
    slots: Slots | None = None

    @property
    def has_dates(self) -> bool:
        return self.unit != "number"

    def with_step(self, step: int) -> "TimeAxis":
        return replace(self, step=int(step))

    def __str__(self) -> str:
        """The step in words."""
        if self.unit == "number":
            return f"{self.step * self.tick_size:.4g}"
        if self.slots:
            return f"{self.step}/{self.slots.per_year} of a year"
        sizes = {"year": 12, "month": 1} if self.unit == "month" else DURATIONS
        name = next(name for name, size in sizes.items() if self.step % size == 0)
        calendar = "" if self.calendar == "standard" else f" ({self.calendar})"
        return counted(self.step // sizes[name], name) + calendar

    def step_in_days(self) -> float:
        if self.ticks_per_year:
            return self.step * 365.2425 / self.ticks_per_year
        return self.step / DAY if self.has_dates else np.nan

    @property
    def ticks_per_year(self) -> int:
        """Zero where ticks do not divide the year."""
        return self.slots.per_year if self.slots else 12 * (self.unit == "month")

    def require_step_of(self, fitted: "TimeAxis") -> None:
        # Real dates serve a model that knew no leap days.
        kinds = {
            (one.ticks_per_year, one.slots, one.calendar.replace("noleap", "standard"))
            for one in (self, fitted)
        }
        sizes = self.step * self.tick_size, fitted.step * fitted.tick_size
        # Decimal times give their step only up to their rounding.
        if all(sizes) and (len(kinds) > 1 or not math.isclose(*sizes, rel_tol=1e-3)):
            raise InputError(
                f"The new data has a time step of {self}, but the model was fitted on a step of "
                f"{fitted}. Bring the data to that step."
            )

    def feature_period(self) -> int:
        """Steps in a year of months or slots, or in a day of finer data, and otherwise Kats' 7."""
        cycle = self.ticks_per_year or DAY * self.has_dates
        fits = 0 < self.step < cycle and cycle % self.step == 0
        return cycle // self.step if fits else KATS_PERIOD

    def stamps(self, ticks: np.ndarray) -> pd.Index:
        if self.unit == "number":
            is_whole = self.tick_size == 1 and self.tick_zero == 0
            return pd.Index(ticks if is_whole else self.tick_zero + ticks * self.tick_size)
        if self.calendar != "standard":
            return calendars.dates_at(ticks // SECOND, self.calendar)
        if self.slots:
            parts = self.slots.parts(ticks, self.time_of_day // SECOND)
            ticks = calendars.second_numbers(parts, "standard") * SECOND
        elif self.unit == "month":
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
        if self.slots:
            return self._ticks_at(calendars.parts_of(times))
        local = times.tz_localize(None).to_numpy()
        return local.astype("datetime64[M]" if self.unit == "month" else local.dtype).view(np.int64)

    def tick_on(self, other: "TimeAxis", tick: int) -> int:
        """The same moment on another axis."""
        return int(other.ticks_of(self.stamps(np.array([tick])))[0])

    def _ticks_at(self, parts: np.ndarray) -> np.ndarray:
        if self.slots:
            return self.slots.numbers(parts)
        if self.unit == "month":
            return calendars.month_numbers(parts)
        return calendars.second_numbers(parts, self.calendar) * SECOND

    def _localize(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        in_summer = np.ones(len(times), dtype=bool)
        return times.tz_localize(self.zone, ambiguous=in_summer, nonexistent="shift_forward")

    def steps_at(self, parts: np.ndarray) -> np.ndarray:
        """The number of the step that holds each date."""
        # A yearly or daily step stands for its whole year or day, wherever it is stamped.
        whole = self.ticks_per_year or DAY
        first = self.phase - (self.phase % whole if self.step % whole == 0 else 0)
        return (self._ticks_at(parts) - first) // self.step

    def first_step_from(self, tick: int) -> int:
        return -((self.phase - tick) // self.step)

    def step_ticks(self, steps: Any) -> Any:
        return steps * self.step + self.phase

    def step_parts(self, steps: np.ndarray) -> np.ndarray:
        return calendars.parts_of(self.stamps(self.step_ticks(steps)))
