"""Calendars that start anew each year or month: MODIS composites, dekads, pentads, half months."""

from dataclasses import dataclass

import numpy as np

from climatorch.core.parts import storable
from climatorch.time import calendars

MONTH_END = 31
FEWEST_DATES = 4
# MODIS composites: their length in days, and the day of the year on which the first one starts.
COMPOSITES = ((16, 1), (16, 9), (8, 1))


@storable("slots")
@dataclass(frozen=True)
class Slots:
    """Each step starts on one of the `days` of a `cycle`, and is numbered from 1970.

    The cycle is "month", "year", or "common_year", whose days are counted as if none were leap.
    """

    cycle: str
    days: tuple[int, ...]

    @property
    def per_year(self) -> int:
        return len(self.days) * (12 if self.cycle == "month" else 1)

    def numbers(self, parts: np.ndarray) -> np.ndarray:
        """The slot that holds each date."""
        cycles, days = _cycles_and_days(parts, self.cycle)
        return cycles * len(self.days) + np.searchsorted(self.days, days, side="right") - 1

    def parts(self, numbers: np.ndarray, second: int = 0) -> np.ndarray:
        """The date on which each slot starts."""
        cycles, places = np.divmod(numbers, len(self.days))
        days, seconds = np.array(self.days)[places], np.full(len(numbers), second)
        if self.cycle == "month":
            return np.column_stack([1970 + cycles // 12, cycles % 12 + 1, days, seconds])
        years = cycles if self.cycle == "year" else np.zeros_like(cycles)
        first_days = years.astype("M8[Y]").astype("M8[D]").view(np.int64)
        dates = calendars.dates_at((first_days + days - 1) * calendars.SECONDS_PER_DAY, "standard")
        return np.column_stack([1970 + cycles, dates.month, dates.day, seconds])

    def hold(self, parts: np.ndarray) -> bool:
        """Whether every date starts a slot."""
        return bool(np.isin(_cycles_and_days(parts, self.cycle)[1], self.days).all())


def slots_of(parts: np.ndarray) -> Slots | None:
    """The calendar that distinct, sorted dates follow, unless a plain step describes them."""
    if len(parts) < FEWEST_DATES or np.ptp(parts[:, 3]):
        return None
    gaps = np.diff(calendars.second_numbers(parts, "standard"))
    # Within one year a composite has a plain step too, but its next year would not follow it.
    candidates = [Slots("year", tuple(range(first, 366, days))) for days, first in COMPOSITES]
    if (gaps % gaps.min()).any():
        candidates += [*_of_months(parts), Slots("common_year", tuple(range(1, 366, 5)))]
        candidates += [Slots("year", tuple(range(1, 366, days))) for days in (10, 7, 5, 4)]
    return next((slots for slots in candidates if slots.hold(parts)), None)


def _of_months(parts: np.ndarray) -> list[Slots]:
    """Two to six days of the month, about evenly spread."""
    days = np.unique(_cycles_and_days(parts, "month")[1])
    is_even = 2 <= len(days) <= 6 and (np.abs(np.diff(days) - 30 / len(days)) <= 1).all()
    # Monthly files may change the day on which they stamp their month.
    is_monthly = np.diff(calendars.month_numbers(parts)).all()
    return [Slots("month", tuple(days.tolist()))] if is_even and not is_monthly else []


def _cycles_and_days(parts: np.ndarray, cycle: str) -> tuple[np.ndarray, np.ndarray]:
    dates = calendars.dates_in(parts, "standard")
    if cycle == "month":
        return calendars.month_numbers(parts), np.where(dates.is_month_end, MONTH_END, dates.day)
    leap_days = (cycle == "common_year") & dates.is_leap_year & (parts[:, 1] > 2)
    return parts[:, 0] - 1970, dates.dayofyear.to_numpy() - leap_days
