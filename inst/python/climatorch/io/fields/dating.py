"""The dates of a field's steps, from a file's numbers, units, calendar and bounds."""

import re
import warnings
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import import_extra
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields.axes import Field
from climatorch.io.fields.grids import take
from climatorch.time import calendars
from climatorch.time.axis import TimeAxis
from climatorch.time.parsing import as_stamps, date_parts, has_dates

MONTHS_SINCE = re.compile(r"(month|year)s? since (\d+)-(\d+)", re.IGNORECASE)
YEAR_ZERO = re.compile(r" since 0+-")
CALENDAR_NAMES = {"360": "360_day", "365": "noleap", "365_days": "noleap", "none": "standard"}
DAYS_OF_A_MONTH = (27, 32)


def dated(piece: Field, dataset: Any, notes: Notes) -> Field:
    """Decode the `time` of an array with named axes. `dataset` holds its bounds, if it has any."""
    if "time" not in piece.coords:
        return piece
    time = piece["time"].variable
    if (stamps := decoded(np.atleast_1d(time.values), time.attrs)) is None:
        return piece
    kept = np.ones(len(stamps), bool)
    if (bounds := _bounds(piece, dataset)) is not None:
        stamps, kept = _by_bounds(stamps, bounds)
    if not time.ndim:
        return piece.assign_coords(time=stamps[0])
    notes.add((~kept).sum(), "time step", "dropped for covering no time, by its bounds")
    return take(piece.assign_coords(time=stamps), "time", np.flatnonzero(kept))


def decoded(counts: np.ndarray, attrs: Any) -> np.ndarray | None:
    """Dates, or None for numbers that are none. xarray refuses several units that files use."""
    if counts.dtype.kind not in "iuf":
        return counts if counts.dtype.kind == "M" or hasattr(counts[0], "year") else None
    if " since " not in (unit := str(attrs.get("units", ""))):
        stamps = as_stamps(np.floor(counts), "time") if np.isfinite(counts).all() else None
        return np.asarray(stamps) if stamps is not None and has_dates(stamps) else None
    # The NCAR models' "0000-00-00" is the start of year 0.
    unit = unit.replace("0000-00-00", "0000-01-01")
    calendar = str(attrs.get("calendar", _implied_calendar(counts, unit))).lower()
    calendar = CALENDAR_NAMES.get(calendar, calendar)
    if match := MONTHS_SINCE.match(unit):
        elapsed = np.floor(counts * (12 if match[1].lower() == "year" else 1) + 1e-3)
        counts = (elapsed + (int(match[2]) - 1970) * 12 + int(match[3]) - 1) * 30
        unit, calendar = "days since 1970-01-01", "360_day"
    elif YEAR_ZERO.search(unit) and calendar in ("standard", "gregorian"):
        calendar = "proleptic_gregorian"
    cftime = import_extra("cftime", "fields")
    try:
        if not np.isfinite(counts).all():
            raise ValueError("some are missing")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cftime.CFWarning)
            stamps = cftime.num2date(counts, unit, calendar)
            return _rounded(stamps, counts) if counts.dtype.kind == "f" else stamps
    except (ValueError, OverflowError) as error:
        raise InputError(f"The times, in '{unit}', cannot be read: {error}.") from error


def _implied_calendar(counts: np.ndarray, unit: str) -> str:
    """Five years in a row of 365 days, or of 360, are a model's."""
    steps = set(np.diff(counts).tolist()) if unit.startswith("day") and len(counts) > 5 else set()
    return "noleap" if steps == {365} else "360_day" if steps == {360} else "standard"


def _rounded(stamps: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """To the second or, where the floats are too coarse to tell seconds, the minute or hour."""
    if (counts == np.rint(counts)).all():
        return stamps
    span = (stamps.max() - stamps.min()).total_seconds()
    error = np.spacing(np.abs(counts).max()) * span / np.ptp(counts) if span else 0
    size = next((size for size in (1, 60, 600) if size > 2 * error), 3600)
    past = np.array([t.minute * 60 + t.second + t.microsecond / 1e6 for t in stamps])
    shifts = np.rint(past / size) * size - past
    return stamps + np.array([timedelta(seconds=shift) for shift in shifts])


def _bounds(piece: Field, dataset: Any) -> np.ndarray | None:
    time = piece["time"].variable
    name = time.attrs.get("bounds", time.encoding.get("bounds"))
    is_instant = "time: point" in str(piece.attrs.get("cell_methods"))
    if dataset is None or name not in dataset.variables or is_instant:
        return None
    ends = dataset[name].values.ravel()
    if len(ends) != 2 * time.size or pd.isna(ends).any():
        return None
    try:
        dates = decoded(ends, time.attrs)
    except InputError:
        return None
    return None if dates is None else dates.reshape(-1, 2)


def _by_bounds(stamps: np.ndarray, bounds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A month is dated by its first day, and another step by its start if the stamp is its end."""
    low, high = bounds.T
    days, since = (pd.to_timedelta(end - low).total_seconds() / 86400 for end in (high, stamps))
    lasts = np.asarray(days > 0)
    # Some tools shift the stamps or change their units, and leave the bounds as they were.
    if not lasts.any() or (np.abs(since - days / 2) > 1.5 * days)[lasts].any():
        return stamps, np.ones(len(stamps), bool)
    if DAYS_OF_A_MONTH[0] <= days[lasts].min() and days.max() <= DAYS_OF_A_MONTH[1]:
        months = calendars.month_numbers(date_parts(low + (high - low) / 2))
        if np.diff(months[lasts]).all():
            return np.asarray(TimeAxis("month").stamps(months)), lasts
    return np.where((since >= days) | (since < 0), low, stamps), lasts
