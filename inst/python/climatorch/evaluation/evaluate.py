"""The held-out score of any estimator."""

from typing import Any

from climatorch.core.cluster import on_cluster
from climatorch.core.notes import reported_notes
from climatorch.evaluation.result import Evaluation
from climatorch.evaluation.trials import Trial, evaluated, seeded
from climatorch.scores.sheet import MODEL


def evaluate(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    test: Any = None,
    groups: Any = None,
    folds: Any = None,
    cluster: Any = None,
) -> Evaluation:
    """Fit a copy of `estimator` on one part of the data, and score it on the rest.

    All that is fitted sees the training part only. Baselines are scored on the same rows.

    Parameters
    ----------
    estimator : a climatorch estimator
        Its `random_state` also governs the split.
    X, y
        As for its `fit`.
    test : float, list of ids or time, optional
        The share of the cases to hold out (0.2 by default), with each class in proportion, or
        their ids. For a forecaster or a field model, the last share of the time span, or its first
        time.
    groups : like `y`, optional
        Cases of one group stay on one side, and the intervals resample whole groups.
    folds : int, or like `y`, optional
        Cross-validate instead, on this many folds or on the given ones, and pool the predictions.
        The result's model is then fitted on all of the data. In a record the folds roll through
        `test`, by default the last half, and each is fitted on all that precedes it.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler's address, or a client. Its workers fit the folds.

    Returns
    -------
    Evaluation
    """
    estimator = seeded(estimator)
    with reported_notes() as notes, on_cluster(cluster):
        samples = estimator.read(X, y, notes, groups, folds)
        splitter, seed = samples.splitter, estimator.random_state
        if folds is None:
            trials = [Trial(MODEL, [splitter.holdout(test, seed, notes)])]
        else:
            trials = [Trial(MODEL, [split]) for split in splitter.folds(folds, test, seed, notes)]
            trials.append(Trial(MODEL, [splitter.everything()], is_tested=False))
        return evaluated(estimator, samples, trials, notes)
