"""Opening model files."""

import os
from collections.abc import Mapping
from typing import Any

from climatorch.core import storage
from climatorch.core.errors import ModelFileError
from climatorch.jobs.base import Estimator
from climatorch.jobs.fields.estimators import FieldClassifier, FieldRegressor
from climatorch.jobs.forecast.forecaster import Forecaster
from climatorch.jobs.images.classifier import ImageClassifier
from climatorch.jobs.series.classifier import SeriesClassifier

ESTIMATORS = {
    estimator.__name__: estimator
    for estimator in (
        SeriesClassifier,
        Forecaster,
        FieldClassifier,
        FieldRegressor,
        ImageClassifier,
    )
}


def load(
    path: str | os.PathLike[str], *, module: Any = None, features: Mapping[str, Any] | None = None
) -> Any:
    """Open a model that was saved from Python or from R. No code in the file is ever run.

    Parameters
    ----------
    path : path-like
    module : torch.nn.Module or callable, optional
        Your own network, if the model was fitted with one.
    features : dict of str to callable, optional
        Your own feature functions, if the model was fitted with any.

    Returns
    -------
    The fitted estimator.
    """
    return from_bytes(storage.read_bytes(path), f"'{path}'", module, features)


def from_bytes(
    data: bytes, source: str, module: Any = None, features: Mapping[str, Any] | None = None
) -> Estimator:
    def supply(argument: str, name: str) -> Any:
        given = module if argument == "module" else (features or {}).get(name)
        if given is None:
            raise ModelFileError(
                f"{source} was fitted with your own '{name}', and a saved model holds no code. "
                f"Supply it again as `{argument}`."
            )
        return given

    state = storage.from_bytes(data, source, supply)
    try:
        parameters = {name: _unwrap(value) for name, value in state["parameters"].items()}
        estimator = ESTIMATORS[state["estimator"]](**parameters)
        for name, value in state["learned"].items():
            setattr(estimator, name, value)
    except (KeyError, TypeError, AttributeError) as error:
        raise ModelFileError(f"{source} holds no model that can be opened: {error!r}.") from error
    return estimator


def _unwrap(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _unwrap(item) for name, item in value.items()}
    return value.target if isinstance(value, storage.UserCode) else value
