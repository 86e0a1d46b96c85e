"""Training a scored model's settings on all of the data."""

from typing import Any

from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.evaluation.result import Evaluation
from climatorch.jobs.base import Estimator


def refit(model: Any, X: Any, y: Any = None, *, groups: Any = None) -> Any:
    """Fit the same settings and seed on all of the data, for real use.

    Parameters
    ----------
    model : Evaluation or fitted estimator
    X, y, groups
        As for `evaluate`.

    Returns
    -------
    estimator
        A new fit. Its `evaluation_` keeps the earlier fit's scores, with `is_refit` in the summary.
    """
    earlier = model.model if isinstance(model, Evaluation) else model
    if not isinstance(earlier, Estimator):
        raise InputError(f"refit() needs a fitted model, not {type(earlier).__name__}.")
    check_is_fitted(earlier)
    fresh = clone(earlier).set_params(random_state=earlier.seed_)
    with reported_notes() as notes:
        samples = fresh.read(X, y, notes, groups)
        fresh.fit_on(samples, samples.splitter.everything(), notes)
    if earlier.evaluation_:
        summary = earlier.evaluation_["summary"].assign(is_refit=True, **fresh.describe())
        fresh.evaluation_ = earlier.evaluation_ | {"summary": summary, "notes": fresh.notes_}
        fresh.keep_fold_fit(earlier.fold_fit() or earlier)
    return fresh
