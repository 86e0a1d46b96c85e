"""Rolling the origin through the end of a record."""

import copy
from typing import Any

from climatorch.core.checks import flag
from climatorch.core.cluster import on_cluster
from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.evaluation.result import Evaluation
from climatorch.evaluation.trials import Trial, evaluated, seeded
from climatorch.scores.sheet import MODEL
from climatorch.time.splits import ALWAYS


def backtest(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    start: Any = None,
    folds: int = 4,
    refit: bool = True,
    cluster: Any = None,
) -> Evaluation:
    """Roll the origin through the end of the data, and score every forecast.

    Parameters
    ----------
    estimator : a forecaster or a field model
    X, y
        As for its `fit`.
    start : float or time, optional
        The last share of the time span to forecast, or its first time. By default all that a
        fitted `estimator` has not seen, and otherwise the last fifth.
    folds : int
        The consecutive periods that the forecasts are scored in.
    refit : bool
        Fit anew on everything before each period. Otherwise one model serves all: `estimator`
        itself if it is fitted, and else a copy fitted on everything before `start`.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler's address, or a client. Its workers fit and score the periods.

    Returns
    -------
    Evaluation
        A forecaster has `by_fold` among its tables. Its `model` is the last one used.
    """
    fresh, refit = seeded(estimator), flag(refit, "refit")
    with reported_notes() as notes, on_cluster(cluster):
        samples, is_fitted = fresh.read(X, y, notes), estimator.__sklearn_is_fitted__()
        unseen = estimator.first_unseen(samples) if is_fitted else ALWAYS
        periods = samples.splitter.rolling(start, folds, unseen)
        if refit or not is_fitted:
            shared_fits = [[period] for period in periods] if refit else [periods]
            return evaluated(fresh, samples, [Trial(MODEL, one) for one in shared_fits], notes)
        if periods[0].start < unseen:
            raise InputError(
                "The fit has seen some of the period to be tested. Give later data or a later "
                "`start`, or let the backtest refit."
            )
        model = copy.copy(estimator)
        model.keep_fold_fit(None)
        held = model.held_out(samples, periods, notes)
        return Evaluation.of(model, held, samples, notes.table())
