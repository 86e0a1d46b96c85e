"""Comparing models on the same folds, for all four jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import clone

from climatorch.core.checks import is_number
from climatorch.core.cluster import on_cluster
from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.evaluation.comparison import cases, fields, forecasts
from climatorch.evaluation.comparison.outcome import Candidates, comparison_table
from climatorch.jobs.base import Estimator, resolve_seed
from climatorch.jobs.cases.estimator import CaseClassifier
from climatorch.jobs.fields.estimators import FieldModel
from climatorch.jobs.forecast.forecaster import Forecaster

TRIALS: dict[type, Any] = {
    CaseClassifier: cases.trials,
    FieldModel: fields.trials,
    Forecaster: forecasts.trials,
}


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`, which `climatorch.plot` draws.

    Attributes
    ----------
    table : DataFrame
        For each `part` (validation, then test) and `model`, baselines included: the score with its
        95% interval, its `difference` from the chosen model with a paired interval, and a
        `verdict`: "chosen", "better", "tie" or "worse".
    choice : str
        The model with the best validation score.
    best : estimator
        That model, fitted on all but the test part.
    """

    table: pd.DataFrame
    choice: str
    best: Any

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"comparison": self.table}

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.3f}".format)


def compare(
    models: Mapping[str, Any] | Sequence[Any],
    X: Any,
    y: Any = None,
    *,
    test: Any = 0.2,
    folds: Any = None,
    groups: Any = None,
    random_state: Any = None,
    cluster: Any = None,
) -> Comparison:
    """Choose among models by their validation scores, then test them all on the same rows.

    The test part is set aside first, and plays no part in the choice.

    Parameters
    ----------
    models : dict of name to estimator, or list of estimators
        All for the same job. They may differ in network, training or any other setting.
    X, y, test, groups
        As for `evaluate`.
    folds : int, optional
        The validation folds within the rest: by default 5 stratified or grouped ones for a
        classifier, which may also be given like `y`, and otherwise 3 that roll through time.
    random_state : int, optional
        Governs the split, and each model that has no seed. By default the first model's.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler's address, or a client. Its workers do the fitting.

    Returns
    -------
    Comparison
    """
    named = _named(models)
    first = next(iter(named.values()))
    if is_number(test) and test == 0:
        raise InputError("A comparison needs a test part: the winner's validation score flatters.")
    if groups is not None and not isinstance(first, CaseClassifier):
        raise InputError("`groups` is for classifiers. Forecasts are split in time order.")
    seed = resolve_seed(first.random_state if random_state is None else random_state)
    candidates = {
        name: clone(one).set_params(random_state=seed) if one.random_state is None else clone(one)
        for name, one in named.items()
    }
    trials = next(trials for kind, trials in TRIALS.items() if isinstance(first, kind))
    with reported_notes() as notes, on_cluster(cluster):
        results = trials(Candidates(candidates, X, y, test, folds, groups, seed, notes))
    table, choice = comparison_table(results)
    return Comparison(table, choice, results[choice].model)


def _named(models: Any) -> dict[str, Any]:
    estimators = list(models.values() if isinstance(models, Mapping) else models)
    kinds = sorted({type(one).__name__ for one in estimators})
    if len(kinds) != 1 or not isinstance(estimators[0], Estimator):
        raise InputError(f"`models` must be climatorch estimators of one kind, not {kinds}.")
    names = [
        str(name) for name in (models if isinstance(models, Mapping) else (m.model for m in models))
    ]
    if len(set(names)) < len(names):
        raise InputError(f"Two models have the same name in {names}. Give each a name of its own.")
    return dict(zip(names, estimators, strict=True))
