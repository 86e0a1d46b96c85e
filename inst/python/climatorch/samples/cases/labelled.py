"""Cases with their labels, and the ways to split them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, counted, is_number, number, quoted, shown, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.missing import Codes
from climatorch.samples.cases.partition import assign_parts, clusters_of, hold_out

TEST_SHARE = 0.2
COMPARED_FOLDS = 5


@dataclass(frozen=True)
class CaseSplit:
    """The positions of the cases to train on, and of those to test."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class LabelledCases:
    """`clusters` joins the cases that share a group or are copies: a split never parts them.

    A split keeps each of `strata` in proportion. `reader` reads new data as these cases were read,
    and `given_folds` is the user's own fold for each id.
    """

    cases: Any
    labels: Any
    strata: np.ndarray
    clusters: np.ndarray
    fingerprints: np.ndarray
    label_name: str
    reader: Any = None
    given_folds: pd.Series | None = None

    @classmethod
    def of(
        cls,
        cases: Any,
        given: pd.Series,
        groups: pd.Series | None,
        kind: Any,
        notes: Notes,
        codes: Codes,
    ) -> "LabelledCases":
        """Keep the cases that have values and a label, which the target's `kind` reads."""
        usable = cases.usable()
        notes.add(
            (~usable).sum(), "case", "left out for having no usable values", cases.ids[~usable]
        )
        labels = kind.read(given[usable], notes, codes)
        known, candidates = np.asarray(pd.notna(labels)), np.flatnonzero(usable)
        unlabelled = cases.ids[candidates[~known]]
        notes.add(len(unlabelled), "case", "left out for having no label", unlabelled)
        if not len(kept := candidates[known]):
            raise InputError("No case has both a label and usable values.")
        if groups is not None and (ungrouped := groups.iloc[kept].isna()).any():
            raise InputError(
                f"These cases have no group: {quoted(cases.ids[kept][ungrouped.to_numpy()])}. "
                "Give each a group, or remove them."
            )
        cases, labels = cases if len(kept) == len(cases) else cases.take(kept), labels[known]
        fingerprints = cases.fingerprints()
        clusters = clusters_of(cases.twins(), None if groups is None else groups.iloc[kept])
        name = "label" if given.name is None else str(given.name)
        return cls(cases, labels, kind.strata(labels), clusters, fingerprints, name)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "LabelledCases":
        names = ("labels", "strata", "clusters", "fingerprints")
        parts = {name: getattr(self, name)[rows] for name in names}
        return replace(self, cases=self.cases.take(rows), **parts)

    def in_canonical_order(self, rows: np.ndarray) -> "LabelledCases":
        """By content, so that a fit depends neither on the order of `rows` nor on other rows."""
        keys = np.asarray(self.labels[rows]).astype(str), self.fingerprints[rows]
        order = np.lexsort((*keys, self.cases.take(rows).sort_keys()))
        # Parts of a fit take the first cases as a sample.
        ordered = self.take(rows[np.random.default_rng(0).permutation(order)])
        return replace(ordered, clusters=pd.factorize(ordered.clusters)[0])

    @property
    def splitter(self) -> "CaseSplitter":
        return CaseSplitter(self, np.arange(len(self)))


@dataclass(frozen=True)
class CaseSplitter:
    """Splits the cases at `rows`, at random or as the user says."""

    labelled: LabelledCases
    rows: np.ndarray

    @property
    def ids(self) -> pd.Index:
        return self.labelled.cases.ids[self.rows]

    def everything(self) -> CaseSplit:
        return CaseSplit(self.rows, self.rows[:0])

    def holdout(self, test: Any, seed: int, notes: Notes) -> CaseSplit:
        test = TEST_SHARE if test is None else test
        if is_number(test) and test < 1:
            share = number(test, "test", low=1e-9, below=1)
            held = self._dealt(partial(hold_out, share=share), seed)
        else:
            held = _named_cases(self.ids, test)
        return self._splits([held], notes)[0]

    def folds(self, folds: Any, test: Any, seed: int, notes: Notes) -> list[CaseSplit]:
        if self.labelled.given_folds is None:
            n_folds = whole_number(folds, "folds", low=2)
            codes = self._dealt(partial(assign_parts, shares=[1 / n_folds] * n_folds), seed)
        else:
            codes, names = pd.factorize(self.labelled.given_folds.reindex(self.ids), sort=True)
            if (codes < 0).any():
                raise InputError(f"`folds` gives no fold for {quoted(self.ids[codes < 0])}.")
            n_folds = len(names)
        return self._splits([codes == fold for fold in range(n_folds)], notes)

    def folds_before(self, test: CaseSplit, folds: Any, seed: int, notes: Notes) -> list[CaseSplit]:
        folds = COMPARED_FOLDS if folds is None else folds
        return replace(self, rows=test.train).folds(folds, None, seed, notes)

    def rolling(self, start: Any, folds: Any, unseen: int) -> list[Any]:
        raise InputError(
            "A backtest needs a record in time, as a forecaster or a field model has. To "
            "cross-validate cases, give `folds` when you score the fit."
        )

    def _dealt(self, deal: Callable[..., np.ndarray], seed: int) -> np.ndarray:
        """In the order of the ids, so that the order of the rows does not matter."""
        order = np.argsort([str(name) for name in self.ids], kind="stable")
        rows = self.rows[order]
        clusters = pd.factorize(self.labelled.clusters[rows])[0]
        parts = deal(self.labelled.strata[rows], clusters, rng=np.random.default_rng(seed))
        return parts[np.argsort(order)]

    def _splits(self, parts: list[np.ndarray], notes: Notes) -> list[CaseSplit]:
        clusters, strata = self.labelled.clusters[self.rows], self.labelled.strata[self.rows]
        parts = [self._without_twins(held, clusters, notes) for held in parts]
        if not all(held.any() and not held.all() for held in parts):
            raise InputError(
                f"{counted(len(clusters), 'case')} in {counted(len(set(clusters)), 'group')} are "
                "too few to hold some out and still train on every kind. Use more or smaller "
                "groups, fewer folds, or no test part."
            )
        untested = np.setdiff1d(strata, strata[np.any(parts, axis=0)])
        notes.add(len(untested), "class", "cannot be tested, having no held-out case", untested)
        return [CaseSplit(self.rows[~held], self.rows[held]) for held in parts]

    def _without_twins(self, held: np.ndarray, clusters: np.ndarray, notes: Notes) -> np.ndarray:
        """In a split that the user chose, never test a case whose group or twin is trained on."""
        leaking = held & np.isin(clusters, clusters[~held])
        reason = "moved to the training side, where an identical case or one of the same group lies"
        notes.add(leaking.sum(), "test case", reason, self.ids[leaking])
        return held & ~leaking


def _named_cases(ids: pd.Index, test: Any) -> np.ndarray:
    names = as_list(test)
    if is_number(test) or not names or isinstance(names[0], bool | np.bool_):
        raise InputError(
            f"`test` must be a share below 1, or the ids of the test cases, not {shown(test)}."
        )
    if not (held := ids.isin(names)).any():
        raise InputError(f"`test` names {quoted(names)}, but the ids are {quoted(ids)}.")
    return held
