"""Evaluating and backtesting a forecaster."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from climatorch.core.checks import flag, is_number, whole_number
from climatorch.core.cluster import on_cluster
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.evaluation.result import Evaluation
from climatorch.evaluation.tasks import run_fits
from climatorch.io.long_table import LongTable
from climatorch.jobs.base import resolve_seed
from climatorch.jobs.forecast.forecaster import Forecaster
from climatorch.jobs.forecast.scoring import ForecastScorer, Observer
from climatorch.samples.windows.timeline import ALWAYS
from climatorch.time.splits import split_tick

TEST_SHARE = 0.2


def evaluate_forecaster(
    estimator: Forecaster, X: Any, notes: Notes, test: Any = TEST_SHARE
) -> Evaluation:
    table = estimator.read_table(X)
    return roll(clone(estimator), table, fold_starts(table, estimator.index, test, 1), False, notes)


def backtest(
    estimator: Forecaster,
    X: Any,
    *,
    start: Any = None,
    folds: int = 4,
    refit: bool = True,
    cluster: Any = None,
) -> Evaluation:
    """Roll the origin through the end of the data, and score every forecast.

    Parameters
    ----------
    estimator : Forecaster
    X : data frame
    start : float or time, optional
        The last share of the time span to forecast, or its first time. By default all that a
        fitted `estimator` has not seen, and otherwise the last fifth.
    folds : int
        The consecutive periods that the forecasts are scored in.
    refit : bool
        Fit anew on everything before each period. Otherwise one model serves all: `estimator`
        itself if it is fitted, and else a copy fitted on everything before `start`.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler's address, or a client. Its workers fit the periods' models.

    Returns
    -------
    Evaluation
        With `by_fold` among its tables. Its `model` is the last one used.
    """
    if not isinstance(estimator, Forecaster):
        raise InputError(f"A backtest needs a forecaster, not {type(estimator).__name__}.")
    with reported_notes() as notes, on_cluster(cluster):
        table = estimator.read_table(X)
        is_fitted = estimator.__sklearn_is_fitted__()
        unseen = estimator.first_unseen(table) if is_fitted else ALWAYS
        if start is None:
            axis = table.placement(estimator.index).axis
            has_unseen = unseen <= last_tick(table, estimator.index)
            start = axis.stamps(np.array([unseen]))[0] if has_unseen else TEST_SHARE
        starts = fold_starts(table, estimator.index, start, whole_number(folds, "folds"), "start")
        if flag(refit, "refit") or not is_fitted:
            return roll(clone(estimator), table, starts, refit, notes)
        if starts[0] < unseen:
            raise InputError(
                "The fit has seen some of the period to be tested. Give later data or a later "
                "`start`, or let the backtest refit."
            )
        return roll(copy.copy(estimator), table, starts, False, notes)


def last_tick(table: LongTable, index: Any) -> int:
    placed = table.placement(index)
    return int((placed.starts + (np.diff(placed.offsets) - 1) * placed.axis.step).max())


def fold_starts(
    table: LongTable, index: Any, start: Any, n_folds: int, name: str = "test", end: int = ALWAYS
) -> list[int]:
    """The first ticks of equal periods from `start`, and before the tick `end`."""
    if index is None:
        raise InputError("Name the time column with `index`.")
    first = split_tick(table, index, start, name, end)
    step = max(table.placement(index).axis.step, 1)
    n_steps = (min(last_tick(table, index), end - 1) - first) // step + 1
    return [first + step * (fold * n_steps // n_folds) for fold in range(n_folds)]


def with_rolling_validation(model: Forecaster) -> Forecaster:
    """A fixed date would not move with the origin."""
    is_share = is_number(model.validation) and model.validation < 1
    return model.set_params(validation=model.validation if is_share else None)


def roll(
    model: Forecaster,
    table: LongTable,
    starts: list[int],
    refit: bool,
    notes: Notes,
    end: int = ALWAYS,
    observe: Observer | None = None,
) -> Evaluation:
    """Score the periods from each of `starts`, with no target at or after the tick `end`."""
    fits = iter([model])
    if not model.__sklearn_is_fitted__():
        model.set_params(random_state=resolve_seed(model.random_state))
        periods = enumerate(starts if refit else starts[:1])
        fits = run_fits(partial(_fit_before, model, table), periods, notes)
    model = next(fits)
    last = min(last_tick(table, model.index), end - 1)
    scorer = ForecastScorer(model, table, starts, last, notes, observe)
    for fold, start in enumerate(starts):
        if fold and refit:
            model = next(fits)
        if not fold or refit:
            scorer.use(model, start)
        scorer.score_fold(fold)
    return Evaluation(model, scorer.tables() | {"notes": notes.table()})


def _fit_before(
    estimator: Forecaster, table: LongTable, period: tuple[int, int], notes: Notes
) -> Forecaster:
    fold, start = period
    model = with_rolling_validation(clone(estimator)) if fold else clone(estimator)
    model.fit_until(table, start, notes)
    return model
