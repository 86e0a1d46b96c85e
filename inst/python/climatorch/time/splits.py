"""Splitting in time, and the blocks of time that intervals resample."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted, is_number, shown, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.time.axis import TimeAxis
from climatorch.time.calendars import parts_of, real_dates
from climatorch.time.parsing import as_stamps, has_dates

# A tick after any real one.
ALWAYS = np.iinfo(np.int64).max // 2
TEST_SHARE = 0.2
# The shares of a record that rolling folds cover: to score a model, and to choose among several.
CROSS_VALIDATED_SHARE = 0.5
COMPARED_SHARE = 0.3
COMPARED_FOLDS = 3
INNER_FOLDS = 5
# Forecasts whose leads overlap share their errors, so a block spans several horizons.
HORIZONS_PER_BLOCK = 3
USUAL_BLOCK_STEPS = 10
FEW_BLOCKS = 5
MAX_BLOCKS = 40


@dataclass(frozen=True)
class Period:
    """A model is fitted on what precedes the tick `start`, and tested from there up to `stop`.

    `tested` is the whole stretch of which this period is one fold. A period that `rolls` has
    moved away from any date that the user fixed for validation.
    """

    start: int
    stop: int
    tested: "Record"
    rolls: bool = False


@dataclass(frozen=True)
class Record:
    """The times at which samples lie, in order. Nothing at or after the tick `end` may be read."""

    ticks: np.ndarray
    axis: TimeAxis
    end: int = ALWAYS

    @property
    def step(self) -> int:
        return max(self.axis.step, 1)

    def before(self, tick: int) -> "Record":
        return replace(self, ticks=self.ticks[self.ticks < tick], end=min(tick, self.end))

    def first_from(self, when: Any, name: str) -> int:
        """The first tick at or after a time or a year. A time without a zone is local."""
        is_year = self.axis.has_dates and is_number(when) and when in range(1000, 10_000)
        given = f"{when:g}-01-01" if is_year else when
        is_one = np.ndim(when) == 0 and not pd.isna(when)
        moment = as_stamps([given], name, keep_numbers=not self.axis.has_dates) if is_one else None
        if moment is None or has_dates(moment) != self.axis.has_dates:
            wanted = "a date such as '2015-01-01'" if self.axis.has_dates else "a number"
            raise InputError(f"`{name}` must be {wanted}, as the times are, not {shown(when)}.")
        stamps, moment = self.axis.real_stamps(self.ticks), real_dates(moment)
        if self.axis.has_dates and (moment.tz is None or stamps.tz is None):
            stamps, moment = stamps.tz_localize(None), moment.tz_localize(None)
        later = np.asarray(stamps >= moment[0])
        return int(self.ticks[later.argmax()] if later.any() else self.ticks[-1] + 1)

    def cut(self, when: Any, name: str) -> int:
        """The first tick of the later part. `when` is that part's share, or its first time."""
        if is_number(when) and 0 < when < 1:
            tick = int(np.append(self.ticks, ALWAYS)[round(len(self.ticks) * (1 - when))])
        else:
            tick = self.first_from(when, name)
        if not self.ticks[0] < tick <= self.ticks[-1]:
            raise InputError(
                f"`{name}` = {shown(when)} leaves one side of the split empty: the times run from "
                f"{self.axis.show(self.ticks[0])} to {self.axis.show(self.ticks[-1])}."
            )
        return tick

    def periods(self, first: int, count: int, rolls: bool = False) -> list[Period]:
        """Equal periods from the tick `first` to the end. All but the first roll in any case.

        Folds that `roll` are whole years where there are enough, so that each has every season.
        """
        tested = replace(self, ticks=self.ticks[self.ticks >= first])
        if len(tested.ticks) < count:
            raise InputError(f"{count} `folds` cannot divide {counted(len(tested.ticks), 'step')}.")
        places = tested._year_starts() if rolls else []
        places = places if len(places) >= count else range(len(tested.ticks))
        starts = [int(tested.ticks[places[fold * len(places) // count]]) for fold in range(count)]
        return [
            Period(start, stop, tested, rolls or start > starts[0])
            for start, stop in itertools.pairwise([*starts, self.end])
        ]

    def _year_starts(self) -> Any:
        """Where each year since the first tick begins. A last few months are no year."""
        if not self.axis.has_dates:
            return []
        parts = parts_of(self.axis.stamps(self.ticks))
        within = parts[:, 1:] @ [32 * 86_400, 86_400, 1]
        years = parts[:, 0] - (within < within[0])
        starts = np.flatnonzero(np.diff(years, prepend=years[0] - 1))
        sizes = np.diff(starts, append=len(years))
        return starts[: -1 if 2 * sizes[-1] < sizes.max() else None]

    def everything(self) -> Period:
        return Period(ALWAYS, ALWAYS, self)

    def holdout(self, test: Any, seed: int, notes: Notes) -> Period:
        return self.periods(self.cut(TEST_SHARE if test is None else test, "test"), 1)[0]

    def folds(self, folds: Any, test: Any, seed: int, notes: Notes) -> list[Period]:
        first = self.cut(CROSS_VALIDATED_SHARE if test is None else test, "test")
        return self.periods(first, whole_number(folds, "folds"), rolls=True)

    def folds_before(self, test: Period, folds: Any, seed: int, notes: Notes) -> list[Period]:
        folds = COMPARED_FOLDS if folds is None else folds
        return self.before(test.start).folds(folds, COMPARED_SHARE, seed, notes)

    def rolling(self, start: Any, folds: Any, unseen: int) -> list[Period]:
        if start is None and self.ticks[0] < unseen <= self.ticks[-1]:
            first = unseen
        else:
            first = self.cut(TEST_SHARE if start is None else start, "start")
        return self.periods(first, whole_number(folds, "folds"))

    def blocks(
        self, ticks: np.ndarray, horizon: int, memory: int = 0, shortest: int = 1
    ) -> np.ndarray:
        """The block that each of `ticks` lies in, when the whole record is cut into blocks."""
        steps = (np.append(ticks, self.ticks[[0, -1]]) - self.ticks[0]) // self.step
        return time_blocks(steps, horizon, memory, shortest)[:-2]


def require_no_groups(groups: Any) -> None:
    if groups is not None:
        raise InputError("`groups` is for series and images. A record is split in time order.")


def blocked_folds(steps: np.ndarray, gap: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each fold, its rows, and all the rows within `gap` steps, which training must skip."""
    distinct = np.unique(steps)
    return [
        (
            (steps >= fold[0]) & (steps <= fold[-1]),
            (steps >= fold[0] - gap) & (steps <= fold[-1] + gap),
        )
        for fold in np.array_split(distinct, min(INNER_FOLDS, len(distinct)))
    ]


def time_blocks(steps: np.ndarray, horizon: int, memory: int = 0, shortest: int = 1) -> np.ndarray:
    """Cut a span of steps into equal blocks, long enough for their errors to be independent.

    `memory` is how long the target stays alike. A short span gets shorter blocks, down to one
    horizon, so that it has an interval at all.
    """
    elapsed = steps.astype(np.int64) - steps.min()
    span = int(elapsed.max()) + 1
    wanted = max(USUAL_BLOCK_STEPS, HORIZONS_PER_BLOCK * horizon, memory)
    length = max(shortest, horizon, min(wanted, span // FEW_BLOCKS))
    return elapsed * int(np.clip(span // length, 1, MAX_BLOCKS)) // span
