"""The linear model and the multilayer perceptron."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn

from climatorch.core.checks import whole_numbers
from climatorch.core.parts import storable
from climatorch.core.settings import Check
from climatorch.nets.base import Dense, Net, Shape, dropout_rate


@storable("net.linear")
@dataclass(frozen=True, repr=False)
class Linear(Net):
    """One linear layer on the flattened inputs."""

    def encoder(self, shape: Shape) -> tuple[nn.Module, int]:
        return Dense(math.prod(shape), (), 0), math.prod(shape)


@storable("net.mlp")
@dataclass(frozen=True, repr=False)
class MLP(Net):
    """ReLU layers on the flattened inputs.

    Parameters
    ----------
    hidden_units : int or sequence of int, optional
        The width of each hidden layer.
    dropout : float, optional
        The share of units dropped after each hidden layer. None by default.
    """

    hidden_units: Sequence[int] | int | None = None
    dropout: float | None = None
    checks: ClassVar[Mapping[str, Check]] = {"hidden_units": whole_numbers, "dropout": dropout_rate}

    def defaults(self, shape: Shape) -> dict[str, Any]:
        return {"hidden_units": (256, 128), "dropout": 0.0}

    def encoder(self, shape: Shape) -> tuple[nn.Module, int]:
        dense = Dense(math.prod(shape), self.setting("hidden_units"), self.setting("dropout"))
        return dense, dense.width

    def step_encoder(self, n_channels: int) -> tuple[nn.Module, int]:
        dense = DenseSteps(n_channels, self.setting("hidden_units"), self.setting("dropout"))
        return dense, dense.width


class DenseSteps(Dense):
    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        return self.each(inputs)
