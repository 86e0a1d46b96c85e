"""Recurrent networks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from climatorch.core.checks import one_of, whole_number
from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.core.settings import Check
from climatorch.nets.base import Net, Shape, dropout_rate, step_mask

FORGET_BIAS = 1.0


@dataclass(frozen=True, repr=False)
class Recurrent(Net):
    """A recurrent network that reads the series in order.

    Parameters
    ----------
    hidden_units : int, optional
        The size of the state.
    layers : int, optional
        The number of stacked layers.
    dropout : float, optional
        The share of units dropped between layers.
    patch : int, optional
        How many consecutive steps are read at a time. A classifier's default keeps long series
        short enough to learn from; a forecaster's is 1.
    pooling : {"last", "mean"}, optional
        Whether the head sees the last state (a forecaster's default) or the mean of all.
    """

    hidden_units: int | None = None
    layers: int | None = None
    dropout: float | None = None
    patch: int | None = None
    pooling: str | None = None
    cell: ClassVar[type[nn.RNNBase]]
    input_ranks: ClassVar[tuple[int, ...]] = (2,)
    checks: ClassVar[Mapping[str, Check]] = {
        "hidden_units": whole_number,
        "layers": whole_number,
        "dropout": dropout_rate,
        "patch": whole_number,
        "pooling": partial(one_of, choices=("last", "mean")),
    }

    def defaults(self, shape: Shape) -> dict[str, Any]:
        return {"hidden_units": 64, "layers": 1, "dropout": 0.0, "patch": 1, "pooling": "last"}

    def encoder(self, shape: Shape) -> tuple[nn.Module, int]:
        patch, (cell, dropout) = (
            self.setting("patch"),
            self._layers(shape[0] * self.setting("patch")),
        )
        return RecurrentEncoder(cell, patch, self.setting("pooling"), dropout), cell.hidden_size

    def step_encoder(self, n_channels: int) -> tuple[nn.Module, int]:
        if self.setting("patch") > 1:
            raise InputError(
                "A network that answers for each step cannot read a `patch` at a time."
            )
        cell, dropout = self._layers(n_channels)
        if isinstance(cell, nn.LSTM):
            # Open forget gates let it learn long memories (Gers et al. 2000).
            for name, bias in cell.named_parameters():
                if name.startswith("bias_hh"):
                    nn.init.constant_(bias.chunk(4)[1], FORGET_BIAS)
        return RecurrentSteps(cell, dropout), cell.hidden_size

    def _layers(self, n_inputs: int) -> tuple[Any, nn.Module]:
        width, layers, dropout = map(self.setting, ("hidden_units", "layers", "dropout"))
        make_cell: Any = self.cell
        cell = make_cell(n_inputs, width, layers, batch_first=True, dropout=dropout * (layers > 1))
        # torch drops units only between layers, so a single layer's go before the head.
        return cell, nn.Dropout(dropout * (layers == 1))


class RecurrentEncoder(nn.Module):
    def __init__(self, cell: nn.Module, patch: int, pooling: str, dropout: nn.Module) -> None:
        super().__init__()
        self.cell, self.patch, self.pooling, self.dropout = cell, patch, pooling, dropout

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        padded = nn.functional.pad(inputs, (0, -inputs.shape[-1] % self.patch))
        patches = padded.unflatten(-1, (-1, self.patch)).transpose(1, 2).flatten(2)
        states, _ = self.cell(patches)
        return self.dropout(self._pool(states, lengths))

    def _pool(self, states: Tensor, lengths: Tensor | None) -> Tensor:
        """Padding comes after the data, so it cannot reach the states that are read here."""
        if lengths is None:
            return states[:, -1] if self.pooling == "last" else states.mean(1)
        n_patches = (lengths + self.patch - 1) // self.patch
        if self.pooling == "last":
            return states[torch.arange(len(states), device=states.device), n_patches - 1]
        return (states * step_mask(n_patches, states.shape[1])[..., None]).sum(1) / n_patches[
            :, None
        ]


class RecurrentSteps(nn.Module):
    def __init__(self, cell: nn.Module, dropout: nn.Module) -> None:
        super().__init__()
        self.cell, self.dropout = cell, dropout

    def forward(self, inputs: Tensor) -> Tensor:
        states = self.cell(inputs)[0]
        # One mask for all steps costs far less than one for each.
        return states * self.dropout(torch.ones_like(states[:, :1]))


@storable("net.rnn")
class RNN(Recurrent):
    __doc__ = Recurrent.__doc__
    cell = nn.RNN


@storable("net.lstm")
class LSTM(Recurrent):
    __doc__ = Recurrent.__doc__
    cell = nn.LSTM


@storable("net.gru")
class GRU(Recurrent):
    __doc__ = Recurrent.__doc__
    cell = nn.GRU
