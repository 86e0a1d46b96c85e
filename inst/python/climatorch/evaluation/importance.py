"""Permutation importance on held-out rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.core.progress import progress_bar
from climatorch.core.seeds import resolve_seed
from climatorch.evaluation.result import Evaluation
from climatorch.jobs.base import Estimator
from climatorch.scores.score import mean_of
from climatorch.scores.shuffles import Shuffles


def input_importance(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    lead: Any = None,
    repeats: int = 3,
    random_state: Any = None,
) -> pd.DataFrame:
    """Measure how much worse the model gets when each input is taken from another row.

    Only rows that the model was not trained on are used, whatever else `X` holds. After
    cross-validation or `refit`, and without `y`, they are the last that were held out, with the
    fit that held them out.

    Parameters
    ----------
    model : fitted estimator or Evaluation
    X : as for its `fit`
    y : as for its `fit`, optional
        By default the labels of the evaluation's held-out rows.
    lead : int or sequence of int, optional
        For a forecaster or a field model, the leads to explain. By default all.
    repeats : int
        The shuffles to average.
    random_state : int, optional

    Returns
    -------
    DataFrame
        A row for each `input`, by `kind`, with its `importance`: the rise in the `loss` named,
        with a 95% interval. Features add the group's `members` and a `meaning`, lags their `lag`,
        and the patches of a map their edges. `climatorch.plot` draws it.
    """
    model = model.model if isinstance(model, Evaluation) else model
    if not isinstance(model, Estimator):
        raise InputError(f"Importance needs a fitted model, not {type(model).__name__}.")
    check_is_fitted(model)
    n_repeats = whole_number(repeats, "repeats")
    rng = np.random.default_rng(resolve_seed(random_state))
    with reported_notes() as notes:
        if y is None and (fold := model.fold_fit()) is not None:
            model = fold
            notes.add(1, "fold", "used for importance, with the earlier fit that held it out")
        return _importance_table(model.shuffles(X, y, lead, notes), n_repeats, rng)


def _importance_table(shuffles: Shuffles, n_repeats: int, rng: np.random.Generator) -> pd.DataFrame:
    whole, rows = shuffles.losses(shuffles.inputs), []
    orders = [shuffles.donors(shuffles.n_rows, rng) for _ in range(n_repeats)]
    with progress_bar(len(shuffles.parts), "Importance", "inputs") as bar:
        for description, swapped in shuffles.parts:
            rise = np.mean([shuffles.losses(swapped(donors)) for donors in orders], axis=0) - whole
            named = {name: description[name] for name in ("kind", "input")}
            rows.append(named | mean_of(rise).with_interval(shuffles.blocks) | description)
            bar.update()
    table = pd.DataFrame(rows).rename(columns={"estimate": "importance"})
    table.insert(5, "loss", shuffles.loss_name)
    order = np.lexsort((-table.importance, pd.factorize(table.kind)[0]))
    return table.iloc[order].reset_index(drop=True)
