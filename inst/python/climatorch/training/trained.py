"""A trained network as plain data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from climatorch.errors import ModelFileError, TrainingError
from climatorch.nets.base import Net, Shape
from climatorch.storage import storable
from climatorch.training.batches import Batches
from climatorch.training.devices import own_random_state, resolve_device
from climatorch.training.loop import Loss, infer, train
from climatorch.training.options import TrainOptions


@storable
@dataclass
class TrainedNet:
    net: Net
    shape: Shape
    n_outputs: int
    options: TrainOptions
    weights: dict[str, np.ndarray]
    history: pd.DataFrame

    def __post_init__(self) -> None:
        self._modules: dict[torch.device, nn.Module] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_modules": {}}

    @classmethod
    def fit(
        cls,
        net: Net,
        n_outputs: int,
        data: Batches,
        validation: Batches | None,
        loss: Loss,
        options: TrainOptions,
        seed: int,
        start_from: dict[str, np.ndarray] | None = None,
    ) -> "TrainedNet":
        device = resolve_device(options.setting("device"))
        net = net.completed(data.shape)
        with own_random_state(device, seed):
            module = net.build(data.shape, n_outputs).to(device, torch.float32)
            if start_from is not None:
                _load_weights(module, start_from, net)
            history = train(module, data, validation, loss, options)
        weights = {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}
        return cls(net, data.shape, n_outputs, options, weights, history)

    @property
    def validation_loss(self) -> float:
        return float(self.history.validation_loss[self.history.kept].item())

    def module(self, device: torch.device) -> nn.Module:
        if device not in self._modules:
            # Building draws first weights, which must not move the user's generator.
            with own_random_state(torch.device("cpu"), 0):
                module = self.net.build(self.shape, self.n_outputs).float()
            _load_weights(module, self.weights, self.net)
            self._modules[device] = module.to(device)
        return self._modules[device]

    def outputs(self, data: Batches, device: torch.device) -> np.ndarray:
        outputs = torch.cat([batch for _, batch in infer(self.module(device), data)]).cpu().numpy()
        if not np.isfinite(outputs).all():
            raise TrainingError(
                "The network's outputs are not finite: the inputs are far beyond its training "
                "range, or its `learn_rate` was too high."
            )
        return outputs


def _load_weights(module: nn.Module, weights: dict[str, np.ndarray], net: Net) -> None:
    try:
        module.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    except RuntimeError as error:
        raise ModelFileError(f"The saved weights do not fit {net}: {error}") from error
