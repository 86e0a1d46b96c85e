"""Reading time stamps, of any type or spelling, for tables and for fields."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from climatorch.core.checks import counted
from climatorch.core.errors import InputError
from climatorch.time import calendars

YEAR_FIRST = re.compile(r"\d{4}")
YEAR_LAST = re.compile(r"\d{1,2}([./-])\d{1,2}\1\d{4}")
UTC_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$")
CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
ISO_DATE = re.compile(r"(\d{4})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](\d\d):(\d\d)(?::(\d\d))?)?)?)?")
DAY_END = re.compile(r"(?<=[ T])24:00(?=(?::00)?(?:$|[ Z+-]))")
ADVICE = "Convert the column to dates or date-times first."


def as_stamps(values: Any, name: object, keep_numbers: bool = False) -> pd.Index:
    """Return plain numbers and model dates as they are, and all other times as a DatetimeIndex.

    Whole numbers such as 199912 and 20040208 are dates, unless the caller knows better.
    """
    stamps = pd.Index(np.asarray(values) if calendars.is_cftime(values) else values)
    if isinstance(stamps, pd.CategoricalIndex):
        stamps = stamps.astype(stamps.categories.dtype)
    if isinstance(stamps, pd.PeriodIndex):
        return stamps.to_timestamp()
    if has_dates(stamps):
        return stamps
    if types.is_numeric_dtype(stamps):
        return stamps if keep_numbers or (dates := _digit_dates(stamps)) is None else dates
    if isinstance(stamps[0], datetime.date | np.datetime64):
        return _from_objects(stamps.tolist())
    return _parse(stamps, name)


def has_dates(stamps: pd.Index) -> bool:
    return isinstance(stamps, pd.DatetimeIndex) or calendars.is_cftime(stamps)


def holds_dates(column: pd.Series) -> bool:
    """As dates, or as the text that they become in a CSV file. A bare year may be an id."""
    first = ISO_DATE.match(str(column.iloc[0])) if len(column) else None
    return column.dtype.kind == "M" or bool(first and first[2])


def date_parts(values: Any) -> np.ndarray:
    """The year, month, day and second of times that must be dates."""
    if missing := int(np.sum(pd.isna(values))):
        raise InputError(f"{counted(missing, 'date')} missing. Every row needs one.")
    if not has_dates(stamps := as_stamps(values, "date")):
        raise InputError(f"Dates are needed, but these are plain numbers such as {stamps[0]}.")
    return calendars.parts_of(stamps)


def text_parts(text: str) -> tuple[list[int], int]:
    """The parts of a date such as '1997-12', in any calendar, and how many of them it gives."""
    if match := ISO_DATE.fullmatch(text):
        given = [int(group) for group in match.groups() if group is not None]
        year, month, day, hour, minute, second = given + [0, 1, 1, 0, 0, 0][len(given) :]
        if 1 <= month <= 12 and 1 <= day <= 31:
            return [year, month, day, hour * 3600 + minute * 60 + second], min(len(given), 4)
    raise InputError(f"'{text}' is not a date such as '1998', '1998-01' or '1998-01-31'.")


def _parse(texts: pd.Index, name: object) -> pd.Index:
    """Parse distinct stamps that share one spelling, refusing to guess day from month."""
    texts = texts.astype(str).str.strip()
    if (
        texts[0].isdigit()
        and texts.str.isdigit().all()
        and (dates := _digit_dates(texts.astype(float))) is not None
    ):
        return dates
    if (
        texts.str.contains("24:00", regex=False).any()
        and (is_day_end := texts.str.contains(DAY_END)).any()
    ):
        midnights = _parse(texts.str.replace(DAY_END, "00:00", regex=True), name)
        return midnights + pd.to_timedelta(is_day_end.astype(int), "D").as_unit("s")
    if YEAR_FIRST.match(texts[0]):
        has_offset = bool(UTC_OFFSET.search(texts[0]))
        readings = [pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=has_offset)]
        if readings[0].hasnans and (dates := _model_dates(texts)) is not None:
            return dates
    elif match := YEAR_LAST.match(texts[0]):
        formats = [match[1].join(order) for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))]
        readings = [_read(texts, one) for one in formats]
    else:
        raise InputError(f"Column '{name}' holds '{texts[0]}', which is not a time. {ADVICE}")
    best, *others = sorted(readings, key=lambda times: times.isna().sum())
    if best.hasnans:
        raise InputError(
            f"Column '{name}' holds '{texts[best.isna()][0]}', which cannot be read as a time "
            f"spelled like the others. {ADVICE}"
        )
    if others and not others[0].hasnans and (differs := best != others[0]).any():
        raise InputError(
            f"In column '{name}', day and month could be swapped, as in '{texts[differs][0]}'. "
            f"{ADVICE}"
        )
    return best


def _read(texts: pd.Index, date_format: str) -> pd.DatetimeIndex:
    """Spreadsheets leave the clock off at midnight, so each stamp may have one or not."""
    times = pd.Series(pd.NaT, index=texts, dtype="datetime64[us]")
    for clock in CLOCK_FORMATS:
        unread = times.isna().to_numpy()
        times[unread] = pd.to_datetime(texts[unread], format=date_format + clock, errors="coerce")
    return pd.DatetimeIndex(times)


def _model_dates(texts: pd.Index) -> pd.Index | None:
    try:
        parts = np.array([text_parts(text)[0] for text in texts])
    except InputError:
        return None
    return _in_model_calendar(parts)


def _in_model_calendar(parts: np.ndarray) -> pd.Index | None:
    """Dates such as 30 February belong to a model calendar, unless they are a slip among others."""
    february = parts[parts[:, 1] == 2]
    n_years, n_long = (len(set(february[february[:, 2] > day, 0])) for day in (27, 28))
    for calendar in ("all_leap", "360_day"):
        if 2 * n_long > n_years and calendars.exist_in(parts, calendar).all():
            return calendars.dates_in(parts, calendar)
    return None


def _from_objects(times: list[Any]) -> pd.DatetimeIndex:
    """Stations in several zones share their local days if they have no clock time, and else UTC."""
    if len({str(getattr(time, "tzinfo", None)) for time in times}) == 1:
        return pd.DatetimeIndex(times)
    local = pd.DatetimeIndex([pd.Timestamp(time).tz_localize(None) for time in times])
    return local if local.is_normalized else pd.to_datetime(times, utc=True)


def _digit_dates(numbers: pd.Index) -> pd.Index | None:
    """Year and month, then perhaps day, hour and minute; None unless all are such dates."""
    values = numbers.to_numpy(float)
    if not len(values) or not 100_000 < values[0] < 3e11 or (values % 1 != 0).any():
        return None
    if (n_digits := len(str(int(values[0])))) % 2:
        return None
    # Pad to twelve digits: the first of the month, at midnight.
    digits = values.astype(np.int64) * 10 ** (12 - n_digits) + 10_000 * (n_digits == 6)
    month, day, hour, minute = (digits // 100**place % 100 for place in (3, 2, 1, 0))
    parts = np.column_stack([digits // 10**8, month, day, hour * 3600 + minute * 60])
    limits = [
        (parts[:, 0], 1500, 2500),
        (month, 1, 12),
        (day, 1, 31),
        (hour, 0, 24),
        (minute, 0, 59),
    ]
    if not all(((low <= part) & (part <= high)).all() for part, low, high in limits):
        return None
    days = calendars.dates_in(parts * [1, 1, 1, 0], "standard")
    return (
        calendars.dates_in(parts, "standard")
        if (days.day == day).all()
        else _in_model_calendar(parts)
    )
