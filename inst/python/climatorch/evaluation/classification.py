"""Evaluating a classifier of series, features or images."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from climatorch.core.checks import is_number
from climatorch.core.notes import Notes
from climatorch.evaluation.result import Evaluation
from climatorch.jobs.base import resolve_seed
from climatorch.jobs.cases import baselines as class_baselines
from climatorch.jobs.cases.estimator import CaseClassifier
from climatorch.samples.cases.cases import LabelledCases
from climatorch.samples.cases.splits import held_out_parts
from climatorch.scores import classes as class_scores
from climatorch.scores import score as metrics
from climatorch.targets.classes import prediction_table


def evaluate_classifier(
    estimator: CaseClassifier,
    X: Any,
    y: Any,
    notes: Notes,
    test: Any = 0.2,
    groups: Any = None,
    folds: Any = None,
) -> Evaluation:
    seed = resolve_seed(estimator.random_state)
    estimator = clone(estimator).set_params(random_state=seed)
    reader, labelled = estimator.read_labelled(X, y, groups, notes, folds)
    parts = held_out_parts(labelled, test, read_folds(estimator, X, folds), seed, notes)
    models, probabilities = fit_parts(estimator, reader, labelled, parts, notes)
    return class_evaluation(models, labelled, parts, probabilities, notes)


def fit_parts(
    estimator: CaseClassifier,
    reader: Any,
    labelled: LabelledCases,
    parts: list[np.ndarray],
    notes: Notes,
) -> tuple[list[CaseClassifier], dict[str, np.ndarray]]:
    """Fit without each part. Returns the fits, and all parts' probabilities by model."""
    models, results = [], []
    for held in parts:
        train, tested = labelled.take(np.flatnonzero(~held)), labelled.take(np.flatnonzero(held))
        models.append(model := clone(estimator).fit_cases(reader, train, notes))
        chances = {"model": model.case_probabilities(tested.cases, notes)}
        chances |= baseline_probabilities(model, train, tested)
        results.append({name: model.labels_.by_level(found) for name, found in chances.items()})
    return models, {name: np.vstack([part[name] for part in results]) for name in results[0]}


def class_evaluation(
    models: list[CaseClassifier],
    labelled: LabelledCases,
    parts: list[np.ndarray],
    probabilities: dict[str, np.ndarray],
    notes: Notes,
) -> Evaluation:
    tables = _tables(labelled, parts, probabilities, models[0].describe())
    return Evaluation(models[0] if len(models) == 1 else None, tables | {"notes": notes.table()})


def read_folds(estimator: CaseClassifier, X: Any, folds: Any) -> Any:
    return folds if folds is None or is_number(folds) else estimator.per_case(X, folds, "folds")


def baseline_probabilities(
    model: CaseClassifier, train: LabelledCases, tested: LabelledCases
) -> dict[str, np.ndarray]:
    train = train.in_canonical_order()
    codes = model.labels_.codes(train.labels)
    inputs = model.baseline_inputs(train.cases), model.baseline_inputs(tested.cases)
    return {
        "majority": class_baselines.majority_probabilities(codes, len(tested)),
        "logistic": class_baselines.logistic_probabilities(inputs[0], codes, inputs[1]),
    }


def _tables(
    labelled: LabelledCases,
    parts: list[np.ndarray],
    probabilities: dict[str, np.ndarray],
    facts: dict[str, Any],
) -> dict[str, pd.DataFrame]:
    rows = np.concatenate([np.flatnonzero(held) for held in parts])
    truth, clusters = labelled.labels.codes[rows], labelled.clusters[rows]
    levels, own = labelled.labels.categories.tolist(), probabilities["model"]
    predictions = prediction_table(own, levels)
    predictions.insert(0, "id", labelled.cases.ids[rows].to_flat_index())
    predictions.insert(1, "truth", labelled.labels[rows])
    if len(parts) > 1:
        predictions.insert(1, "fold", np.repeat(np.arange(len(parts)) + 1, np.sum(parts, axis=1)))
    scores = class_scores.score_table(truth, probabilities, clusters)
    counts = class_scores.confusion_counts(truth, own)
    sizes = {"n_test": len(rows), "n_test_groups": len(np.unique(clusters))}
    summary = _headline(scores, truth, probabilities, clusters) | sizes | facts
    return {
        "summary": pd.DataFrame([summary]),
        "scores": scores,
        "predictions": predictions,
        "per_class": class_scores.per_class_table(counts, levels),
        "confusion": class_scores.confusion_table(counts, levels),
        "reliability": class_scores.reliability_table(truth, own),
    }


def _headline(
    scores: pd.DataFrame,
    truth: np.ndarray,
    probabilities: dict[str, np.ndarray],
    clusters: np.ndarray,
) -> dict[str, float]:
    by_name = scores.set_index(["model", "metric"])
    best = max(("majority", "logistic"), key=lambda name: by_name.estimate[name, "accuracy"])
    own, rival = (metrics.accuracy(truth, probabilities[name]) for name in ("model", best))
    gain = own.against(rival).with_interval(clusters)
    return {
        "accuracy": by_name.estimate["model", "accuracy"],
        "accuracy_low": by_name.low["model", "accuracy"],
        "accuracy_high": by_name.high["model", "accuracy"],
        "baseline_accuracy": by_name.estimate["majority", "accuracy"],
        "logistic_accuracy": by_name.estimate["logistic", "accuracy"],
        "gain": gain["estimate"],
        "gain_low": gain["low"],
        "gain_high": gain["high"],
        "balanced_accuracy": by_name.estimate["model", "balanced_accuracy"],
        "log_loss": by_name.estimate["model", "log_loss"],
    }
