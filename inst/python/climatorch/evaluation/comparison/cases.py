"""Trials of classifiers, on stratified or grouped folds."""

from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.notes import Notes
from climatorch.evaluation.classification import class_evaluation, fit_parts, read_folds
from climatorch.evaluation.comparison.outcome import Candidates, Outcome, Trial, class_outcome
from climatorch.samples.cases.cases import LabelledCases
from climatorch.samples.cases.splits import held_out_parts

FOLDS = 5


def trials(candidates: Candidates) -> dict[str, Trial]:
    read, notes, seed = _read_once(candidates), candidates.notes, candidates.seed
    first, labelled = next(iter(candidates.models.values())), next(iter(read.values()))[1]
    (tested,) = held_out_parts(labelled, candidates.test, None, seed, notes)
    rest = np.flatnonzero(~tested)
    folds = read_folds(first, candidates.X, FOLDS if candidates.folds is None else candidates.folds)
    parts = held_out_parts(labelled.take(rest), None, folds, seed, notes)
    results, fit = {}, partial(_fit, candidates.models, read, tested)
    for name, (*validated, (model, found)) in candidates.fit_each(fit, [*parts, None]):
        labelled = read[name][1]
        pooled = {one: np.vstack([fold[one] for _, fold in validated]) for one in found}
        outcomes = _outcome(labelled.take(rest), parts, pooled), _outcome(labelled, [tested], found)
        results[name] = Trial(*outcomes, model)
    return results


def _fit(
    models: dict[str, Any],
    read: dict[str, tuple[Any, LabelledCases]],
    tested: np.ndarray,
    task: tuple[str, np.ndarray | None],
    notes: Notes,
) -> tuple[Any, dict[str, np.ndarray]]:
    """Hold out one validation fold or, given none, the test part. Only that fit is kept."""
    name, fold = task
    reader, labelled = read[name]
    if fold is not None:
        train = labelled.take(np.flatnonzero(~tested))
        return None, fit_parts(models[name], reader, train, [fold], Notes())[1]
    fits, found = fit_parts(models[name], reader, labelled, [tested], notes)
    return class_evaluation(fits, labelled, [tested], found, notes).model, found


def _read_once(candidates: Candidates) -> dict[str, tuple[Any, LabelledCases]]:
    """Models that need the same features share them. All keep the cases that all can use."""
    given = (candidates.X, candidates.y, candidates.groups, candidates.notes, candidates.folds)
    needs = {name: estimator.reading_needs() for name, estimator in candidates.models.items()}
    readers = {need: candidates.models[name] for name, need in needs.items()}
    read = {need: estimator.read_labelled(*given) for need, estimator in readers.items()}
    usable = reduce(pd.Index.intersection, (labelled.cases.ids for _, labelled in read.values()))
    kept = {
        need: (reader, labelled.take(np.flatnonzero(labelled.cases.ids.isin(usable))))
        for need, (reader, labelled) in read.items()
    }
    return {name: kept[need] for name, need in needs.items()}


def _outcome(
    labelled: LabelledCases, parts: list[np.ndarray], probabilities: dict[str, np.ndarray]
) -> Outcome:
    rows = np.concatenate([np.flatnonzero(held) for held in parts])
    truth = labelled.labels.codes[rows]
    return class_outcome(pd.Index(rows), labelled.clusters[rows], truth, probabilities)
