"""The last layer of an ensemble, which stacks its members."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from climatorch.core.parts import storable
from climatorch.nets.base import Net, Shape


@storable("net.mixture")
@dataclass(frozen=True, repr=False)
class Mixture(Net):
    """Maps (cases, outputs, members) to outputs, by positive weights that start at `prior`.

    Weight decay should hold the members' shares near the prior, but leave their sum free. The
    gains say how much more freely that sum, and the bias, move than a share does.
    """

    prior: tuple[float, ...]
    sharpness_gain: float = 3.0
    bias_gain: float = 0.5

    def build(self, shape: Shape, n_outputs: int) -> nn.Module:
        return MixtureModule(self, n_outputs)


class MixtureModule(nn.Module):
    start: Tensor

    def __init__(self, net: Mixture, n_outputs: int) -> None:
        super().__init__()
        self.net = net
        self.register_buffer("start", torch.tensor(net.prior))
        self.shares = nn.Parameter(torch.zeros(len(net.prior)))
        self.sharpness = nn.Parameter(torch.zeros(1))
        self.bias = nn.Parameter(torch.zeros(n_outputs))

    def forward(self, scores: Tensor) -> Tensor:
        weights, bias = self.weights_and_bias()
        return scores @ weights + bias

    def weights_and_bias(self) -> tuple[Tensor, Tensor]:
        weights = self.start * (self.shares + self.net.sharpness_gain * self.sharpness).exp()
        return weights, self.net.bias_gain * self.bias
