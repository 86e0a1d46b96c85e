"""Holding out periods or whole places of a simulator's record."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, counted, is_number, quoted, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.samples.cases.partition import assign_parts
from climatorch.time.splits import ALWAYS, COMPARED_FOLDS, TEST_SHARE, Period, Record


@dataclass(frozen=True)
class Split:
    """The ticks from `start` up to `stop` are tested, at the `tested` places.

    Training takes the `trained` places before the tick `until`. Unless the places are kept apart,
    it leaves out the tested ticks.
    """

    start: int
    stop: int
    until: int
    trained: np.ndarray
    tested: np.ndarray

    @property
    def is_by_place(self) -> bool:
        return not (self.trained & self.tested).any()

    def training_rows(self, series: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        is_free = self.is_by_place | (ticks < self.start) | (ticks >= self.stop)
        return self.trained[series] & (ticks < self.until) & is_free

    def test_rows(self, series: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        return self.tested[series] & (ticks >= self.start) & (ticks < self.stop)


@dataclass(frozen=True)
class TimeSplitter:
    """No response's past is an input, so a fold may learn from the years after it too."""

    record: Record
    n_places: int

    def everything(self) -> Split:
        return self._split(self.record.everything(), ALWAYS)

    def holdout(self, test: Any, seed: int, notes: Notes) -> Split:
        period = self.record.holdout(test, seed, notes)
        return self._split(period, period.start)

    def folds(self, folds: Any, test: Any, seed: int, notes: Notes) -> list[Split]:
        record = self.record
        first = int(record.ticks[0]) if test is None else record.cut(test, "test")
        periods = record.periods(first, whole_number(folds, "folds", 1 + (test is None)), True)
        return [self._split(period, record.end) for period in periods]

    def folds_before(self, test: Split, folds: Any, seed: int, notes: Notes) -> list[Split]:
        earlier = replace(self, record=self.record.before(test.start))
        return earlier.folds(COMPARED_FOLDS if folds is None else folds, None, seed, notes)

    def rolling(self, start: Any, folds: Any, unseen: int) -> list[Any]:
        return [self._split(one, one.start) for one in self.record.rolling(start, folds, unseen)]

    def _split(self, period: Period, until: int) -> Split:
        every = np.ones(self.n_places, dtype=bool)
        return Split(period.start, period.stop, until, every, every)


@dataclass(frozen=True)
class PlaceSplitter(TimeSplitter):
    """`groups` has each place's group. Only the `gauged` places can be trained on or tested."""

    groups: pd.Series
    gauged: np.ndarray

    def holdout(self, test: Any, seed: int, notes: Notes) -> Split:
        share = TEST_SHARE if test is None else test
        if is_number(share) and 0 < share < 1:
            names = pd.unique(self.groups[self.gauged])
            test = np.random.default_rng(seed).permutation(names)[
                : max(1, round(share * len(names)))
            ]
        elif unknown := [one for one in as_list(test) if str(one) not in set(self.groups)]:
            raise InputError(
                "Where groups are held out, `test` is a share of them, or their names. There is "
                f"no group {quoted(unknown)}."
            )
        return self._without(self.groups.isin(map(str, as_list(test))).to_numpy())

    def folds(self, folds: Any, test: Any, seed: int, notes: Notes) -> list[Split]:
        if test is not None:
            raise InputError("Folds of groups test every group, so they take no `test`.")
        n_folds, groups = whole_number(folds, "folds", 2), self.groups[self.gauged].to_numpy()
        if n_folds > (n_groups := len(set(groups))):
            raise InputError(f"{n_folds} `folds` cannot divide {counted(n_groups, 'group')}.")
        parts, rng = np.full(self.n_places, -1), np.random.default_rng(seed)
        parts[self.gauged] = assign_parts(np.zeros(len(groups)), groups, [1] * n_folds, rng)
        return [self._without(parts == fold) for fold in range(n_folds)]

    def folds_before(self, test: Split, folds: Any, seed: int, notes: Notes) -> list[Split]:
        rest = replace(self, gauged=test.trained)
        return rest.folds(COMPARED_FOLDS if folds is None else folds, None, seed, notes)

    def _without(self, tested: np.ndarray) -> Split:
        trained, tested = self.gauged & ~tested, self.gauged & tested
        if not trained.any() or not tested.any():
            raise InputError(
                "Holding out groups leaves one side without a measured response: there is "
                f"{counted(self.groups[self.gauged].nunique(), 'group')} with one."
            )
        return Split(-ALWAYS, ALWAYS, ALWAYS, trained, tested)
