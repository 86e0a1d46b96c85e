"""One entry point for the held-out score of any estimator."""

from typing import Any

from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.evaluation.classification import evaluate_classifier
from climatorch.evaluation.forecasting import evaluate_forecaster
from climatorch.evaluation.result import Evaluation
from climatorch.jobs.cases.estimator import CaseClassifier
from climatorch.jobs.fields.estimators import FieldModel
from climatorch.jobs.fields.scoring import evaluate_fields
from climatorch.jobs.forecast.forecaster import Forecaster


def evaluate(estimator: Any, X: Any, y: Any = None, **split: Any) -> Evaluation:
    """Fit a copy of `estimator` on one part of the data, and score it on the rest.

    All that is fitted sees the training part only. Baselines are scored on the same rows.

    Parameters
    ----------
    estimator : a climatorch estimator
        Its `random_state` also governs the split.
    X, y
        As for its `fit`.
    test : float or list of ids, default 0.2
        The share of the cases to hold out, with each class in proportion, or their ids. For a
        forecaster or a field model, the last share of the time span, or its first time.
    groups : like `y`, optional
        Cases of one group stay on one side, and the intervals resample whole groups.
    folds : int, or like `y`, optional
        Cross-validate instead, on this many folds or on the given ones, and pool the predictions.

    Returns
    -------
    Evaluation
    """
    with reported_notes() as notes:
        if isinstance(estimator, CaseClassifier):
            return evaluate_classifier(estimator, X, y, notes, **split)
        if isinstance(estimator, FieldModel):
            return evaluate_fields(estimator, X, y, notes, **split)
        if isinstance(estimator, Forecaster):
            return evaluate_forecaster(estimator, X, notes, **split)
    raise InputError(f"`estimator` must be one of climatorch's, not {type(estimator).__name__}.")
