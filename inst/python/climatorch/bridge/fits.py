"""Fitted models for R, which holds each as the bytes of its model file."""

import hashlib
from typing import Any

from climatorch.bridge.candidates import compare_candidates
from climatorch.core import storage
from climatorch.core.checks import as_list, is_number
from climatorch.evaluation.evaluate import evaluate
from climatorch.evaluation.importance import input_importance
from climatorch.evaluation.result import tables_of
from climatorch.jobs import loading
from climatorch.report.facts import facts_of

MODELS_KEPT_OPEN = 4
_open_models: dict[bytes, Any] = {}


def describe(model: Any) -> dict[str, Any]:
    """All that R needs to print and plot a fit without Python."""
    return {
        "estimator": type(model).__name__,
        "model": model.to_bytes(),
        "tables": tables_of(model) | {"facts": facts_of(model)},
        "columns": model.input_columns(),
        "key": as_list(getattr(model, "key", None)),
        "index": getattr(model, "index", None),
        "label": getattr(model, "label_name_", None),
    }


def fit_and_describe(
    estimator: Any, data: Any, y: Any, test: Any, **options: Any
) -> dict[str, Any]:
    """`test = 0` trains on everything."""
    if isinstance(estimator.model, dict):
        comparison = compare_candidates(estimator, data, y, test=test, **options)
        return describe(comparison.best) | {"comparison": comparison.table}
    if is_number(test) and test == 0:
        return describe(estimator.fit(data, y, **options))
    return describe(evaluate(estimator, data, y, test=test, **options).model)


def opened(fit: dict[str, Any]) -> Any:
    """The model in R's bytes. Recent ones stay open, so that repeated predictions are quick."""
    code = fit.get("code") or {}
    if code:
        return loading.from_bytes(bytes(fit["model"]), "This fit", **code)
    digest = hashlib.sha256(fit["model"]).digest()
    model = _open_models.pop(digest, None) or loading.from_bytes(bytes(fit["model"]), "This fit")
    _open_models[digest] = model
    if len(_open_models) > MODELS_KEPT_OPEN:
        del _open_models[next(iter(_open_models))]
    return model


def importance(fit: dict[str, Any], **options: Any) -> Any:
    return input_importance(opened(fit), **options)


def read(path: str, **code: Any) -> dict[str, Any]:
    return describe(loading.load(path, **code))


def write(model: bytearray, path: str) -> None:
    storage.write_atomically(path, bytes(model))
