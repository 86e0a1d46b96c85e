"""What every estimator shares: seeds, devices, notes, and saving."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from climatorch.core import storage
from climatorch.core.checks import whole_number
from climatorch.core.version import library_versions
from climatorch.nets.custom import Custom
from climatorch.training.devices import prediction_device, resolve_device
from climatorch.training.options import TrainOptions, as_options

SEED_LIMIT = 2**31


def resolve_seed(random_state: Any) -> int:
    """None draws fresh entropy, and leaves numpy's global generator alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(SEED_LIMIT))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(SEED_LIMIT))
    return whole_number(random_state, "random_state", low=0)


class Estimator(BaseEstimator):
    """All that is learned sits in attributes that end in `_`, and all of it is plain data."""

    model: Any
    training: TrainOptions | None
    random_state: Any
    notes_: pd.DataFrame
    evaluation_: dict[str, pd.DataFrame]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `climatorch.load` and R's `read_fit()` open."""
        storage.write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        """The content of the model file."""
        check_is_fitted(self)
        parameters = self.get_params(deep=False)
        if callable(self.model):
            parameters["model"] = Custom.of(self.model).code
        if isinstance(functions := parameters.get("features"), Mapping):
            parameters["features"] = {
                name: storage.UserCode("features", name, function)
                for name, function in functions.items()
            }
        if self.training is not None:
            # A file that is passed on must not name, or later write to, a folder of its author's.
            parameters["training"] = replace(self.training, checkpoint=None)
        if not isinstance(self.random_state, int | float | None):
            parameters["random_state"] = self.seed_
        state = {"estimator": type(self).__name__, "parameters": parameters}
        return storage.to_bytes(state | {"learned": self._learned()})

    @property
    def history_(self) -> pd.DataFrame:
        """The loss in each epoch, for each network of the model."""
        histories = [net.history for net in self._trained_nets()]
        table = pd.concat(histories, keys=range(1, len(histories) + 1), names=["net"])
        return table.reset_index("net").reset_index(drop=True)

    def describe(self) -> dict[str, Any]:
        """The facts of the fit that head its summary."""
        nets = self._trained_nets()
        return {
            "model": "auto" if self.model == "auto" else repr(nets[0].net),
            "n_weights": self._n_weights(),
            "epochs": max(len(net.history) for net in nets),
            "device": self.device_,
            "seed": self.seed_,
        }

    def _n_weights(self) -> int:
        return sum(one.size for net in self._trained_nets() for one in net.weights.values())

    def _trained_nets(self) -> list[Any]:
        raise NotImplementedError

    def _learned(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _start_fit(self) -> tuple[np.random.Generator, torch.device]:
        """Forget any earlier fit, and fix the seed and the device."""
        device = self._training_device()
        for name in self._learned():
            delattr(self, name)
        self.seed_, self.device_ = resolve_seed(self.random_state), str(device)
        self.versions_, self.evaluation_ = library_versions(), {}
        return np.random.default_rng(self.seed_), device

    def _training_device(self) -> torch.device:
        return resolve_device(as_options(self.training).device or "auto")

    def _prediction_device(self) -> torch.device:
        return prediction_device(as_options(self.training).device or "auto")

    def __sklearn_is_fitted__(self) -> bool:
        # Notes are stored last, so a fit that failed half-way does not count.
        return hasattr(self, "notes_")
