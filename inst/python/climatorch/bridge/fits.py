"""Fitted models for R, which holds each as the bytes of its model file."""

import copy
import hashlib
from typing import Any

import climatorch
from climatorch.bridge.candidates import compare_candidates
from climatorch.core.checks import as_list, is_number
from climatorch.core.cluster import on_cluster
from climatorch.core.errors import InputError
from climatorch.core.files import write_atomically
from climatorch.evaluation.evaluate import evaluate
from climatorch.evaluation.importance import input_importance
from climatorch.evaluation.result import tables_of
from climatorch.jobs import loading
from climatorch.jobs.base import Estimator
from climatorch.jobs.facts import facts_of
from climatorch.jobs.loading import estimator_type

MODELS_KEPT_OPEN = 4
_open_models: dict[bytes, Any] = {}


def describe(model: Estimator) -> dict[str, Any]:
    """All that R needs to print and plot a fit without Python."""
    roles = model.roles()
    return {
        "estimator": type(model).__name__,
        "kinds": model.kinds,
        "model": model.to_bytes(),
        "tables": tables_of(model) | {"facts": facts_of(model)},
        "columns": roles["columns"],
        "key": as_list(roles.get("key")),
        "index": roles.get("index"),
        "label": roles.get("label"),
        "level": getattr(model, "level", None),
    }


def fit(
    estimator: str,
    data: Any,
    label: Any = None,
    test: Any = None,
    group: Any = None,
    folds: Any = None,
    cluster: Any = None,
    **parameters: Any,
) -> dict[str, Any]:
    """`test = 0` trains on everything, and gives no score."""
    model, groups = (
        estimator_type(estimator)(**parameters),
        {} if group is None else {"groups": group},
    )
    if isinstance(model.model, dict):
        comparison = compare_candidates(model, data, label, test=test, **groups)
        return describe(comparison.best) | {"comparison": comparison.table}
    if is_number(test) and test == 0:
        if folds is None:
            with on_cluster(cluster):
                return describe(model.fit(data, label, **groups))
        test = None
    return describe(
        evaluate(model, data, label, test=test, folds=folds, cluster=cluster, **groups).model
    )


def refit(fit: dict[str, Any], data: Any, label: Any = None, group: Any = None) -> dict[str, Any]:
    return describe(climatorch.refit(opened(fit), data, label, groups=group))


def predict(fit: dict[str, Any], data: Any, **options: Any) -> Any:
    return opened(fit).predict_table(data, **options)


def backtest(fit: dict[str, Any], data: Any, **options: Any) -> dict[str, Any]:
    return describe(climatorch.backtest(opened(fit), data, **options).model)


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
    write_atomically(path, bytes(model))


def continue_training(fit: dict[str, Any], data: Any, **options: Any) -> dict[str, Any]:
    # The open model also stands for the fit that the user keeps.
    return describe(copy.copy(opened(fit)).continue_training(data, **options))


def predict_map(fit: dict[str, Any], **options: Any) -> dict[str, Any]:
    if not hasattr(model := opened(fit), "predict_map"):
        raise InputError("A map needs a classifier or a regressor of series, or of images.")
    result = model.predict_map(**options)
    return vars(result) | {"path": str(result.path)}
