"""Dates in any CF calendar.

`parts` is an array with a row of year, month, day and second of the day for each date. Those mean
the same in every calendar, so dates pass between calendars as parts.
"""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import import_extra

SECONDS_PER_DAY = 86_400
DAYS_IN_MONTH = {
    "360_day": [30] * 12,
    "noleap": [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31],
    "all_leap": [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31],
}
EPOCH = "seconds since 1970-01-01"


def is_cftime(times: Any) -> bool:
    return len(times) > 0 and hasattr(np.asarray(times[:1])[0], "calendar")


def calendar_of(times: Any) -> str:
    name = np.asarray(times[:1])[0].calendar if is_cftime(times) else "standard"
    return name if name in DAYS_IN_MONTH else "standard"


def parts_of(dates: pd.Index) -> np.ndarray:
    """Of real dates, by their local clock, or of cftime's."""
    if is_cftime(dates):
        rows = [(t.year, t.month, t.day, t.hour * 3600 + t.minute * 60 + t.second) for t in dates]
        return np.array(rows, dtype=np.int64)
    seconds = dates.hour * 3600 + dates.minute * 60 + dates.second
    return np.column_stack([dates.year, dates.month, dates.day, seconds]).astype(np.int64)


def exist_in(parts: np.ndarray, calendar: str) -> np.ndarray:
    """Mark the dates that a model calendar has. The standard one takes the nearest of any."""
    return parts[:, 2] <= np.array(DAYS_IN_MONTH.get(calendar, [31] * 12))[parts[:, 1] - 1]


def month_numbers(parts: np.ndarray) -> np.ndarray:
    """Months since January 1970."""
    return (parts[:, 0] - 1970) * 12 + parts[:, 1] - 1


def second_numbers(parts: np.ndarray, calendar: str) -> np.ndarray:
    """Seconds since the start of 1970."""
    if calendar == "standard":
        months = month_numbers(parts)
        first, after = ((months + k).astype("M8[M]").astype("M8[D]").view(np.int64) for k in (0, 1))
        days = np.minimum(first + parts[:, 2], after) - 1
    else:
        starts = np.cumsum([0, *DAYS_IN_MONTH[calendar]])
        days = (parts[:, 0] - 1970) * starts[-1] + starts[parts[:, 1] - 1] + parts[:, 2] - 1
    return days * SECONDS_PER_DAY + parts[:, 3]


def dates_at(seconds: np.ndarray, calendar: str) -> pd.Index:
    if calendar == "standard":
        return pd.DatetimeIndex(seconds.astype("M8[s]").astype("M8[us]"))
    return pd.Index(import_extra("cftime", "fields").num2date(seconds, EPOCH, calendar))


def dates_in(parts: np.ndarray, calendar: str) -> pd.Index:
    return dates_at(second_numbers(parts, calendar), calendar)


def real_dates(stamps: pd.Index) -> pd.Index:
    """Model dates become the nearest real ones: 30 February is the last day of February."""
    return dates_in(parts_of(stamps), "standard") if is_cftime(stamps) else stamps


def table_times(times: Any) -> pd.Index:
    """Times for a table: as they are, or text in a calendar with days that real ones lack."""
    if calendar_of(times) in ("standard", "noleap"):
        return real_dates(pd.Index(times))
    return pd.Index([time_label(time) for time in times])


def time_label(time: Any) -> str:
    return str(pd.Index([time])[0]).removesuffix("+00:00").removesuffix(" 00:00:00")
