"""Permutation importance on held-out rows, for all four jobs."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.evaluation.result import Evaluation
from climatorch.jobs.base import resolve_seed
from climatorch.jobs.cases.estimator import CaseClassifier
from climatorch.jobs.fields import shuffles as fields
from climatorch.jobs.fields.estimators import FieldModel
from climatorch.jobs.forecast import shuffles as forecasts
from climatorch.jobs.forecast.forecaster import Forecaster
from climatorch.jobs.series import shuffles as cases
from climatorch.scores.shuffles import importance_table

PROBLEMS: dict[type, Any] = {
    CaseClassifier: cases.problem,
    FieldModel: fields.problem,
    Forecaster: forecasts.problem,
}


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

    Only rows that the model was not trained on are used, whatever else `X` holds.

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
    read = next((read for kind, read in PROBLEMS.items() if isinstance(model, kind)), None)
    if read is None:
        raise InputError("Importance needs one fitted model. Cross-validation does not keep one.")
    check_is_fitted(model)
    n_repeats, rng = (
        whole_number(repeats, "repeats"),
        np.random.default_rng(resolve_seed(random_state)),
    )
    with reported_notes() as notes:
        return importance_table(read(model, X, y, lead, notes), n_repeats, rng)
