"""The last layer of an ensemble."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from climatorch.core.storage import storable
from climatorch.nets.base import Net, Shape

# Weight decay should hold the members' shares near the prior, but leave the sharpness free.
SHARPNESS_GAIN = 3.0
BIAS_GAIN = 0.5


@storable
@dataclass(frozen=True, repr=False)
class Mixture(Net):
    """Maps (cases, classes, members) to logits, by positive weights that start at `prior`."""

    prior: tuple[float, ...]

    def build(self, shape: Shape, n_outputs: int) -> nn.Module:
        return MixtureModule(self.prior, n_outputs)


class MixtureModule(nn.Module):
    start: Tensor

    def __init__(self, prior: tuple[float, ...], n_classes: int) -> None:
        super().__init__()
        self.register_buffer("start", torch.tensor(prior) * 5 / sum(prior))
        self.shares = nn.Parameter(torch.zeros(len(prior)))
        self.sharpness = nn.Parameter(torch.zeros(1))
        self.bias = nn.Parameter(torch.zeros(n_classes))

    def forward(self, scores: Tensor) -> Tensor:
        weights = self.start * (self.shares + SHARPNESS_GAIN * self.sharpness).exp()
        return scores @ weights + BIAS_GAIN * self.bias
