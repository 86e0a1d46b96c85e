"""Opening model files."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import climatorch
from climatorch.core import storage
from climatorch.core.errors import ClimatorchError, ModelFileError
from climatorch.core.files import read_bytes
from climatorch.core.format_1 import to_format_2
from climatorch.core.parts import TYPES, Part, UserCode, rebuilt
from climatorch.core.version import __version__
from climatorch.jobs.base import Estimator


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
    return from_bytes(read_bytes(path), f"'{path}'", module, features)


def from_bytes(
    data: bytes, source: str, module: Any = None, features: Mapping[str, Any] | None = None
) -> Estimator:
    def built(part: Part | UserCode) -> Any:
        if isinstance(part, Part):
            return TYPES[part.tag](**part.fields)
        given = module if part.argument == "module" else (features or {}).get(part.name)
        if given is None:
            raise ModelFileError(
                f"{source} was fitted with your own '{part.name}', and a saved model holds no "
                f"code. Supply it again as `{part.argument}`."
            )
        return replace(part, target=given)

    version, state = storage.from_bytes(data, source)
    try:
        state = to_format_2(state) if version == 1 else state
        # Importing the job also registers the tags of its parts.
        job, state = estimator_type(state["estimator"]), rebuilt(state, built)
        estimator = job(**{name: _unwrap(value) for name, value in state["parameters"].items()})
        for name, value in state["learned"].items():
            setattr(estimator, name, value)
    except ClimatorchError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise ModelFileError(
            f"{source} holds no model that climatorch {__version__} can open ({error!r}). If a "
            "later release wrote it, upgrade climatorch."
        ) from error
    return estimator


def estimator_type(name: str) -> type[Estimator]:
    """A job is found by its public name, so no table lists them."""
    found = getattr(climatorch, name)
    if not issubclass(found, Estimator):
        raise TypeError(f"'{name}' is not an estimator")
    return found


def _unwrap(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _unwrap(item) for name, item in value.items()}
    return value.target if isinstance(value, UserCode) else value
