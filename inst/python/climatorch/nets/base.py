"""What all networks share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from climatorch.core.checks import number
from climatorch.core.errors import InputError
from climatorch.core.settings import Settings

Shape = tuple[int, ...]
INPUT_KINDS = {1: "a table of features", 2: "series", 3: "grids or images"}


def dropout_rate(value: Any, name: str) -> float:
    return number(value, name, below=1)


@dataclass(frozen=True, repr=False)
class Net(Settings):
    """The settings of a network.

    Inputs have shape (features,), (channels, time) or (channels, height, width).
    """

    input_ranks: ClassVar[tuple[int, ...]] = (1, 2, 3)

    def maker(self) -> str:
        return f"net_{type(self).__name__.lower()}"

    def completed(self, shape: Shape) -> Self:
        """Fill in every setting, so that a saved model never depends on a release's defaults."""
        if len(shape) not in self.input_ranks:
            takes = " or ".join(INPUT_KINDS[rank] for rank in self.input_ranks)
            raise InputError(
                f"{type(self).__name__} takes {takes}, but was given {INPUT_KINDS[len(shape)]}."
            )
        return self.with_defaults(**self.defaults(shape))

    def defaults(self, shape: Shape) -> dict[str, Any]:
        return {}

    def encoder(self, shape: Shape) -> tuple[nn.Module, int]:
        """A module that maps (inputs, lengths) to (cases, width), and that width."""
        raise NotImplementedError

    def step_encoder(self, n_channels: int) -> tuple[nn.Module, int]:
        """A module from (cases, steps, channels) to (cases, steps, width), and that width.

        No step may depend on a later one.
        """
        raise InputError(f"{type(self).__name__} cannot give an answer for each step of a series.")

    def build(self, shape: Shape, n_outputs: int) -> nn.Module:
        encoder, width = self.encoder(shape)
        return EncoderWithHead(encoder, nn.Linear(width, n_outputs))


class EncoderWithHead(nn.Module):
    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        return self.head(self.encoder(inputs, lengths))


class Dense(nn.Module):
    """Flattens its input, then applies ReLU layers."""

    def __init__(self, n_inputs: int, hidden_units: Sequence[int], dropout: float) -> None:
        super().__init__()
        sizes = [n_inputs, *hidden_units]
        self.layers = nn.ModuleList(map(nn.Linear, sizes[:-1], sizes[1:]))
        self.dropout, self.width = dropout, sizes[-1]

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        return self.each(inputs.flatten(1))

    def each(self, hidden: Tensor) -> Tensor:
        """On the last axis alone."""
        for layer in self.layers:
            hidden = layer(hidden).relu_()
            if self.dropout and self.training:
                hidden = nn.functional.dropout(hidden, self.dropout)
        return hidden


def step_mask(lengths: Tensor, n_steps: int) -> Tensor:
    """(cases, steps): true where a step is data, not padding."""
    return torch.arange(n_steps, device=lengths.device) < lengths[:, None]
