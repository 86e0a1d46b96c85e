"""From the `test` and `folds` arguments to marks on the held-out cases."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, is_number, number, quoted, shown, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.samples.cases.cases import LabelledCases
from climatorch.samples.cases.partition import assign_parts, hold_out


def held_out_parts(
    labelled: LabelledCases, test: Any, folds: Any, seed: int, notes: Notes
) -> list[np.ndarray]:
    """`folds` is a count, or a Series that gives each id's fold."""
    ids = labelled.cases.ids
    if folds is None and not (is_number(test) and test < 1):
        parts = [_named_cases(ids, test)]
    elif isinstance(folds, pd.Series):
        parts = _given_folds(ids, folds)
    else:
        parts = _random_parts(labelled, test, folds, seed)
    parts = [_without_twins(labelled, held, notes) for held in parts]
    if not all(held.any() and not held.all() for held in parts):
        raise InputError(
            f"{len(labelled)} cases in {len(np.unique(labelled.clusters))} groups are too few to "
            "hold some out and still train on every class. Use more or smaller groups, fewer "
            "folds, or no test part."
        )
    levels = labelled.labels.categories
    tested = labelled.labels.codes[np.any(parts, axis=0)]
    untested = levels[np.setdiff1d(labelled.labels.codes, tested)]
    notes.add(len(untested), "class", "cannot be tested, having no held-out case", untested)
    return parts


def _random_parts(labelled: LabelledCases, test: Any, folds: Any, seed: int) -> list[np.ndarray]:
    # Dealt in the order of the ids and by the labels' text: neither row nor level order matters.
    order = np.argsort([str(name) for name in labelled.cases.ids], kind="stable")
    labels = np.asarray(labelled.labels.astype(str), dtype=str)[order]
    clusters, rng = pd.factorize(labelled.clusters[order])[0], np.random.default_rng(seed)
    if folds is None:
        parts = [hold_out(labels, clusters, number(test, "test", low=1e-9, below=1), rng)]
    else:
        n_folds = whole_number(folds, "folds", low=2)
        dealt = assign_parts(labels, clusters, [1 / n_folds] * n_folds, rng)
        parts = [dealt == fold for fold in range(n_folds)]
    return [held[np.argsort(order)] for held in parts]


def _named_cases(ids: pd.Index, test: Any) -> np.ndarray:
    names = as_list(test)
    if is_number(test) or not names or isinstance(names[0], bool | np.bool_):
        raise InputError(
            f"`test` must be a share below 1, or the ids of the test cases, not {shown(test)}."
        )
    if not (held := ids.isin(names)).any():
        raise InputError(f"`test` names {quoted(names)}, but the ids are {quoted(ids)}.")
    return held


def _given_folds(ids: pd.Index, folds: pd.Series) -> list[np.ndarray]:
    codes, names = pd.factorize(folds.reindex(ids), sort=True)
    if (codes < 0).any():
        raise InputError(f"`folds` gives no fold for {quoted(ids[codes < 0])}.")
    return [codes == fold for fold in range(len(names))]


def _without_twins(labelled: LabelledCases, held: np.ndarray, notes: Notes) -> np.ndarray:
    """In a split that the user chose, never test a case whose group or twin is trained on."""
    leaking = held & np.isin(labelled.clusters, labelled.clusters[~held])
    reason = "moved to the training side, where an identical case or one of the same group lies"
    notes.add(leaking.sum(), "test case", reason, labelled.cases.ids[leaking])
    return held & ~leaking
