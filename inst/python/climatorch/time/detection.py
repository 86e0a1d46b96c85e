"""Finding the axis that a set of stamps lies on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError, IrregularTimes
from climatorch.time import calendars
from climatorch.time.axis import DAY, SECOND, TimeAxis
from climatorch.time.parsing import as_stamps, date_parts, has_dates
from climatorch.time.slots import MONTH_END, slots_of

MID_MONTH = (14, 15, 16, 17)
# No calendar that starts anew has more steps in a year.
MOST_SLOTS = 92


def axis_of(times: Any) -> TimeAxis:
    """The axis of one record, whose smallest step must divide all the others."""
    ticks, axis = _ticks(as_stamps(times, "time"), "time", None)
    if not len(steps := np.diff(ticks := np.unique(ticks))):
        raise InputError("This needs a series of dates, but there is only one.")
    if (uneven := steps % steps.min() > 0).any():
        raise InputError(
            f"The time steps are uneven, first after {axis.show(ticks[uneven.argmax()])}. Choose "
            "an even stretch with `time`, or make a table with field_panel()."
        )
    return replace(axis, step=int(steps.min()), phase=int(ticks[0] % steps.min()))


def read_ticks(
    stamps: pd.Index, name: object, fitted: TimeAxis | None
) -> tuple[np.ndarray, TimeAxis]:
    """The ticks of a table's distinct stamps, and an axis whose step is still to be found."""
    if fitted is None:
        ticks, axis = _ticks(stamps, name, None)
        if _lacks_leap_days(stamps, axis):
            ticks = (axis := replace(axis, calendar="noleap")).ticks_of(stamps)
        return ticks, axis
    if fitted.has_dates != has_dates(stamps):
        kinds = ("dates", "numbers") if fitted.has_dates else ("numbers", "dates")
        raise InputError(f"Column '{name}' held {kinds[0]} in the fit, but holds {kinds[1]} now.")
    if fitted.zone and getattr(stamps, "tz", None):
        # The model knows the day by the clock of the zone that it was fitted in.
        stamps = stamps.tz_convert(fitted.zone)
    if len(stamps) == 1 or _is_in_calendar_of(fitted, stamps):
        return fitted.ticks_of(stamps), fitted
    return _ticks(stamps, name, fitted)


def tidy_times(times: Any) -> pd.Index:
    """A field's monthly stamps become month starts. Only finer ones keep a model's calendar."""
    parts = date_parts(times := as_stamps(times, "time"))
    if is_monthly(parts):
        return TimeAxis("month").stamps(_steady_months(parts))
    is_real = isinstance(times, pd.DatetimeIndex)
    names = set() if is_real else {calendars.calendar_of([time]) for time in times}
    if len(names) > 1:
        raise InputError(f"Steps shorter than a month mix the calendars {sorted(names)}.")
    return calendars.dates_in(parts, names.pop() if names else "standard")


def _steady_months(parts: np.ndarray) -> np.ndarray:
    """Years of 365.25 days fall now on 1 January, and now on 31 December."""
    months = calendars.month_numbers(parts)
    distinct = np.unique(months)
    if np.diff(distinct).min() < 11 or np.isin(parts[:, 2], range(3, 28)).any():
        return months
    nearest = months + (parts[:, 2] > 15)
    return nearest if np.ptp(months % 12) and not np.ptp(nearest % 12) else months


def is_monthly(parts: np.ndarray) -> bool:
    return (axis := _yearly_axis(parts, True)) is not None and axis.unit == "month"


def _is_in_calendar_of(fitted: TimeAxis, stamps: pd.Index) -> bool:
    """A short stretch does not show its calendar, so the fit's is tried first."""
    if fitted.slots:
        return fitted.slots.hold(calendars.parts_of(stamps))
    if fitted.calendar == "standard":
        return False
    return bool(calendars.exist_in(calendars.parts_of(stamps), fitted.calendar).all())


def _lacks_leap_days(stamps: pd.Index, axis: TimeAxis) -> bool:
    """Whether the dates pass from 28 February to 1 March in two leap years or more, and in all."""
    if (axis.unit, axis.calendar) != ("clock", "standard") or not isinstance(
        stamps, pd.DatetimeIndex
    ):
        return False
    leap = stamps[stamps.is_leap_year]
    before, leap_day, after = (set(leap.year[leap.dayofyear == day]) for day in (59, 60, 61))
    return axis.zone is None and not leap_day and len(before & after) > 1


def _ticks(stamps: pd.Index, name: object, fitted: TimeAxis | None) -> tuple[np.ndarray, TimeAxis]:
    if not has_dates(stamps):
        return _number_ticks(stamps.to_numpy(float), name)
    zone, axis = None if getattr(stamps, "tz", None) is None else str(stamps.tz), None
    # The count spares a long record of days from being taken apart and sorted.
    if len(stamps) <= MOST_SLOTS * (stamps.max().year - stamps.min().year + 1):
        axis = _yearly_axis(calendars.parts_of(stamps), fitted is None or bool(fitted.slots))
    if axis is not None:
        axis = replace(axis, zone=zone)
    elif zone is None:
        axis = TimeAxis("clock", 0, calendar=calendars.calendar_of(stamps))
    else:
        # Daily readings follow the clock through a change to summer time; hourly ones do not.
        axes = TimeAxis("elapsed", 0, zone), TimeAxis("clock", 0, zone)
        axis = max(axes, key=lambda one: _common_step(one.ticks_of(stamps)))
    return axis.ticks_of(stamps), axis


def _yearly_axis(parts: np.ndarray, may_have_slots: bool) -> TimeAxis | None:
    """The axis of dates whose steps divide the year: months, or slots."""
    if len(parts := np.unique(parts, axis=0)) < 2:
        return None
    dates, days = calendars.dates_in(parts, "standard"), parts[:, 2]
    monthly = TimeAxis("month", 0, time_of_day=int(parts[0, 3]) * SECOND)
    if once_a_month := bool(np.diff(calendars.month_numbers(parts)).all()):
        if dates.is_month_end.all():
            return replace(monthly, day_of_month=MONTH_END)
        if (dates.day == np.minimum(days.max(), dates.days_in_month)).all():
            return replace(monthly, day_of_month=int(days.max()))
        if np.isin(days, MID_MONTH).all():
            return replace(monthly, day_of_month=15)
    gaps = np.diff(dates.asi8) / DAY
    if may_have_slots and gaps.min() >= 1 and (slots := slots_of(parts)):
        return replace(monthly, unit="slot", slots=slots)
    # One reading on any day of each month is monthly, unless it keeps a step of its own.
    if once_a_month and np.median(gaps) >= 28 and (gaps.min() >= 360 or (gaps % gaps.min()).any()):
        return monthly
    return None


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
        error = IrregularTimes(
            f"Column '{name}' is not regular: {values[off_grid][0]:g} does not lie on the usual "
            f"step of {size:g}. Round the times to a regular step."
        )
        error.share = float(off_grid.mean())
        raise error
    return np.rint(steps).astype(np.int64), TimeAxis(tick_size=size, tick_zero=ordered[0])
