"""A trained network as plain data."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from climatorch.core.devices import own_random_state, resolve_device
from climatorch.core.errors import InputError, ModelFileError, TrainingError
from climatorch.core.parts import storable
from climatorch.core.seeds import next_seed
from climatorch.nets.base import Net, Shape
from climatorch.targets.base import Loss
from climatorch.training.batches import Batches
from climatorch.training.loop import infer, train
from climatorch.training.options import TrainOptions

MAX_WEIGHTS = 500_000_000


@storable("trained_net")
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
        rng: np.random.Generator,
        start_from: dict[str, np.ndarray] | None = None,
        bfloat16: bool = False,
    ) -> "TrainedNet":
        device = resolve_device(options.setting("device"))
        net = net.completed(data.shape)
        with own_random_state(device, next_seed(rng)):
            module = _build(net, data.shape, n_outputs, InputError).to(device)
            if start_from is not None:
                _load_weights(module, start_from, net)
            history = train(module, data, validation, loss, options, bfloat16)
        weights = {name: value.cpu().numpy().copy() for name, value in module.state_dict().items()}
        return cls(net, data.shape, n_outputs, replace(options, checkpoint=None), weights, history)

    @property
    def n_weights(self) -> int:
        return sum(values.size for values in self.weights.values())

    @property
    def validation_loss(self) -> float:
        return float(self.history.validation_loss[self.history.kept].item())

    def module(self, device: torch.device) -> nn.Module:
        if device not in self._modules:
            # Building draws first weights, which must not move the user's generator.
            with own_random_state(torch.device("cpu"), 0):
                module = _build(self.net, self.shape, self.n_outputs, ModelFileError)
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


def _build(net: Net, shape: Shape, n_outputs: int, error: type[Exception]) -> nn.Module:
    """Weights are counted as they are declared, before their memory is touched."""
    sizes: list[int] = []

    def count(module: nn.Module, name: str, weights: torch.Tensor) -> None:
        sizes.append(weights.numel())
        if sum(sizes) > MAX_WEIGHTS:
            raise error(f"{too_large} It needs at least {sum(sizes):,}.")

    too_large = f"{net} on inputs of shape {shape} passes the limit of {MAX_WEIGHTS:,} weights."
    with register_module_parameter_registration_hook(count):
        try:
            return net.build(shape, n_outputs).float()
        except RuntimeError as failure:
            if "allocate" in str(failure) or "overflow" in str(failure):
                raise error(too_large) from failure
            raise


def _load_weights(module: nn.Module, weights: dict[str, np.ndarray], net: Net) -> None:
    try:
        module.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    except RuntimeError as error:
        raise ModelFileError(f"The saved weights do not fit {net}: {error}") from error
