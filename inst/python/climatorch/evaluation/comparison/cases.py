"""Trials of classifiers, on stratified or grouped folds."""

from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from climatorch.data.cases import LabelledCases
from climatorch.data.notes import Notes
from climatorch.evaluation.case_splits import held_out_parts
from climatorch.evaluation.classification import class_evaluation, fit_parts, read_folds
from climatorch.evaluation.comparison.outcome import Candidates, Outcome, Trial, class_outcome

FOLDS = 5


def trials(candidates: Candidates) -> dict[str, Trial]:
    read, notes, seed = _read_once(candidates), candidates.notes, candidates.seed
    first, labelled = next(iter(candidates.models.values())), next(iter(read.values()))[1]
    (tested,) = held_out_parts(labelled, candidates.test, None, seed, notes)
    rest = np.flatnonzero(~tested)
    folds = read_folds(first, candidates.X, FOLDS if candidates.folds is None else candidates.folds)
    parts = held_out_parts(labelled.take(rest), None, folds, seed, notes)
    results = {}
    for name, estimator in candidates.models.items():
        reader, labelled = read[name]
        train = labelled.take(rest)
        _, validated = fit_parts(estimator, reader, train, parts, Notes())
        models, found = fit_parts(estimator, reader, labelled, [tested], notes)
        model = class_evaluation(models, labelled, [tested], found, notes).model
        outcomes = _outcome(train, parts, validated), _outcome(labelled, [tested], found)
        results[name] = Trial(*outcomes, model)
    return results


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
