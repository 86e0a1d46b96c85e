"""Comparisons for R, which passes the candidates where a fit takes its model."""

from typing import Any

from sklearn.base import clone

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.evaluation.compare import Comparison, compare


def compare_candidates(estimator: Any, data: Any, y: Any, **split: Any) -> Comparison:
    """Each candidate is `estimator` with some of its settings changed."""
    request, models = estimator.model, {}
    shared = clone(estimator.set_params(model="auto"))
    for name, changes in request["candidates"].items():
        if unknown := sorted(set(changes or {}) - set(shared.get_params())):
            raise InputError(f"The model '{name}' sets {quoted(unknown)}, which is not a setting.")
        models[name] = clone(shared).set_params(**changes or {})
    return compare(models, data, y, **split, **request["options"] or {})
