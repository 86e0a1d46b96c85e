"""Dates in any CF calendar, and the whole-number steps that leads count."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted, import_extra
from climatorch.core.errors import InputError
from climatorch.core.storage import storable
from climatorch.time.axis import as_stamps

DAY = 86_400
DAYS_IN_MONTH = {
    "360_day": [30] * 12,
    "noleap": [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31],
    "all_leap": [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31],
}
EPOCH = "seconds since 1970-01-01"
ISO_DATE = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d):(\d\d)(?::(\d\d))?)?)?)?")


def date_parts(times: Any) -> np.ndarray:
    """(dates, 4): year, month, day and second of the day, which mean the same in any calendar."""
    times = pd.Index(np.asarray(times)) if is_cftime(times) else pd.Index(times)
    if times.hasnans:
        raise InputError(f"{counted(times.isna().sum(), 'date')} missing. Every row needs one.")
    if is_cftime(times):
        rows = [(t.year, t.month, t.day, t.hour * 3600 + t.minute * 60 + t.second) for t in times]
        return np.array(rows, dtype=np.int64)
    if all(isinstance(text, str) and ISO_DATE.fullmatch(text) for text in times):
        return np.array([text_parts(text)[0] for text in times], dtype=np.int64).reshape(-1, 4)
    dates = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else as_stamps(times, "date")
    if not isinstance(dates, pd.DatetimeIndex):
        raise InputError(f"Dates are needed, but these are plain numbers such as {times[0]}.")
    seconds = dates.hour * 3600 + dates.minute * 60 + dates.second
    return np.column_stack([dates.year, dates.month, dates.day, seconds]).astype(np.int64)


def text_parts(text: str) -> tuple[list[int], int]:
    """The parts of a date such as '1997-12', and how many of them it gives."""
    if match := ISO_DATE.fullmatch(text):
        given = [int(group) for group in match.groups() if group is not None]
        year, month, day, hour, minute, second = given + [0, 1, 1, 0, 0, 0][len(given) :]
        if 1 <= month <= 12 and 1 <= day <= 31:
            return [year, month, day, hour * 3600 + minute * 60 + second], min(len(given), 4)
    raise InputError(f"'{text}' is not a date such as '1998', '1998-01' or '1998-01-31'.")


def is_cftime(times: Any) -> bool:
    return len(times) > 0 and hasattr(np.asarray(times)[0], "calendar")


def calendar_of(times: Any) -> str:
    name = np.asarray(times)[0].calendar if is_cftime(times) else "standard"
    return name if name in DAYS_IN_MONTH else "standard"


def month_numbers(parts: np.ndarray) -> np.ndarray:
    return parts[:, 0] * 12 + parts[:, 1] - 1


def month_parts(months: np.ndarray) -> np.ndarray:
    return np.column_stack([months // 12, months % 12 + 1, np.ones_like(months), months * 0])


def real_dates(parts: np.ndarray) -> pd.DatetimeIndex:
    """The nearest real dates: 30 February becomes the last day of February."""
    months = month_numbers(parts) - 1970 * 12
    first, after = ((months + k).astype("M8[M]").astype("M8[D]").astype(np.int64) for k in (0, 1))
    days = np.minimum(first + parts[:, 2], after) - 1
    return pd.DatetimeIndex((days * DAY + parts[:, 3]).astype("M8[s]").astype("M8[us]"))


def dates_in(parts: np.ndarray, calendar: str) -> Any:
    if calendar == "standard":
        return real_dates(parts)
    cftime = import_extra("cftime", "fields")
    return cftime.num2date(_seconds(parts, calendar), EPOCH, calendar)


def _seconds(parts: np.ndarray, calendar: str) -> np.ndarray:
    if calendar == "standard":
        return real_dates(parts).as_unit("s").asi8
    starts = np.cumsum([0, *DAYS_IN_MONTH[calendar]])
    days = (parts[:, 0] - 1970) * starts[-1] + starts[parts[:, 1] - 1] + parts[:, 2] - 1
    return days * DAY + parts[:, 3]


def is_monthly(parts: np.ndarray) -> bool:
    """Whether the dates are whole months apart, wherever in its month each one falls."""
    distinct = np.unique(parts, axis=0)
    if len(distinct) < 2 or len(np.unique(month_numbers(distinct))) < len(distinct):
        return False
    return bool(np.median(np.diff(_seconds(distinct, "standard"))) >= 28 * DAY)


def tidy_times(times: Any) -> Any:
    """Monthly stamps become month starts. Only finer data needs its model's own calendar."""
    parts = date_parts(times)
    if is_monthly(parts):
        return real_dates(month_parts(month_numbers(parts)))
    calendars = {calendar_of([time]) for time in times} if is_cftime(times) else {"standard"}
    if len(calendars) > 1:
        raise InputError(f"Steps shorter than a month mix the calendars {sorted(calendars)}.")
    return dates_in(parts, calendars.pop())


def table_times(times: Any) -> pd.Index:
    """Times for a table: dates, or text in a calendar with days that real ones lack."""
    if calendar_of(times) in ("standard", "noleap"):
        return real_dates(date_parts(times))
    return pd.Index([str(time).removesuffix(" 00:00:00") for time in times])


def time_label(time: Any) -> str:
    return str(pd.Index([time])[0]).removesuffix("+00:00").removesuffix(" 00:00:00")


@storable
@dataclass(frozen=True)
class Clock:
    """Counts steps of `size` months, or seconds, from `zero`. Stamps lie `offset` into a step."""

    calendar: str
    in_months: bool
    size: int
    zero: int
    offset: int

    @classmethod
    def of(cls, times: Any) -> "Clock":
        parts, calendar = date_parts(times), calendar_of(times)
        in_months = is_monthly(parts)
        counts = np.unique(month_numbers(parts) if in_months else _seconds(parts, calendar))
        if len(counts) < 2:
            raise InputError("This needs a series of dates, but there is only one.")
        size = int(np.diff(counts).min())
        if (uneven := np.diff(counts) % size > 0).any():
            after = time_label(np.sort(np.asarray(times))[uneven.argmax()])
            raise InputError(f"The time steps are uneven, first after {after}. Resample them.")
        # A yearly or daily step stands for its whole year or day, wherever it is stamped.
        whole = 12 if in_months else DAY
        offset = int(counts[0] % whole) if size % whole == 0 else 0
        return cls(calendar, in_months, size, int(counts[0] - offset) % size, offset)

    def __str__(self) -> str:
        units = {"year": 12, "month": 1} if self.in_months else {"day": DAY, "hour": 3600}
        name = next((name for name, size in units.items() if self.size % size == 0), "second")
        calendar = "" if self.calendar == "standard" else f" ({self.calendar})"
        return counted(self.size // units.get(name, 1), name) + calendar

    def has(self, parts: np.ndarray) -> np.ndarray:
        """Mark the dates that exist in this calendar."""
        lengths = np.array(DAYS_IN_MONTH.get(self.calendar, [31] * 12))
        return parts[:, 2] <= lengths[parts[:, 1] - 1]

    def ticks(self, parts: np.ndarray) -> np.ndarray:
        counts = month_numbers(parts) if self.in_months else _seconds(parts, self.calendar)
        return (counts - self.zero) // self.size

    def times(self, ticks: np.ndarray) -> Any:
        counts = ticks * self.size + self.zero + self.offset
        if self.in_months:
            return real_dates(month_parts(counts))
        if self.calendar == "standard":
            return pd.DatetimeIndex(counts.astype("M8[s]").astype("M8[us]"))
        return import_extra("cftime", "fields").num2date(counts, EPOCH, self.calendar)

    def parts(self, ticks: np.ndarray) -> np.ndarray:
        return date_parts(self.times(ticks))


def year_fractions(parts: np.ndarray) -> np.ndarray:
    return (parts[:, 1] - 1 + (parts[:, 2] - 1) / 31) / 12


def harmonics(parts: np.ndarray, count: int) -> np.ndarray:
    """The sine and cosine of each of the first `count` annual harmonics."""
    angles = 2 * np.pi * year_fractions(parts)[:, None] * np.arange(1, count + 1)
    return np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(len(parts), -1)
