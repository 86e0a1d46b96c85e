"""Time stamps written as text."""

import re

import pandas as pd

from climatorch.core.errors import InputError

YEAR_FIRST = re.compile(r"\d{4}")
YEAR_LAST = re.compile(r"\d{1,2}([./-])\d{1,2}\1\d{4}")
UTC_OFFSET = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$")
CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
ADVICE = "Convert the column to dates or date-times first."


def parse_times(texts: pd.Index, name: object) -> pd.DatetimeIndex:
    """Parse distinct stamps that share one spelling, refusing to guess day from month."""
    texts = texts.astype(str).str.strip()
    if YEAR_FIRST.match(texts[0]):
        has_offset = bool(UTC_OFFSET.search(texts[0]))
        readings = [pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=has_offset)]
    elif match := YEAR_LAST.match(texts[0]):
        dates = [match[1].join(order) for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))]
        readings = [_read(texts, date) for date in dates]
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
