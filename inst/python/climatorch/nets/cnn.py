"""Convolutional networks, along time or over a grid."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from climatorch.core.checks import flag, one_of, whole_number, whole_numbers
from climatorch.core.devices import image_format
from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.core.settings import Check
from climatorch.nets.base import Dense, Net, Shape, dropout_rate, step_mask


@storable("net.cnn")
@dataclass(frozen=True, repr=False)
class CNN(Net):
    """Convolutions with ReLU, then pooling, then optional dense layers.

    Parameters
    ----------
    filters : int or sequence of int, optional
        The number of filters in each convolution.
    kernel_size : int, optional
        Their width.
    padding : {"same", "valid"}, optional
        Whether a convolution keeps the size of its input.
    batch_norm : bool, optional
        Normalise after each convolution.
    max_pool : int, optional
        The width of the max-pooling after each convolution; 1 for none.
    pool_to : int, optional
        Average what is left into this many bins along each axis; 0 keeps every position.
    hidden_units : int or sequence of int, optional
        The widths of the dense layers before the head.
    dropout : float, optional
        The share of units dropped after the pooling and after each dense layer.
    """

    filters: Sequence[int] | int | None = None
    kernel_size: int | None = None
    padding: str | None = None
    batch_norm: bool | None = None
    max_pool: int | None = None
    pool_to: int | None = None
    hidden_units: Sequence[int] | int | None = None
    dropout: float | None = None
    input_ranks: ClassVar[tuple[int, ...]] = (2, 3)
    checks: ClassVar[Mapping[str, Check]] = {
        "filters": whole_numbers,
        "kernel_size": whole_number,
        "padding": partial(one_of, choices=("same", "valid")),
        "batch_norm": flag,
        "max_pool": whole_number,
        "pool_to": partial(whole_number, low=0),
        "hidden_units": whole_numbers,
        "dropout": dropout_rate,
    }

    def defaults(self, shape: Shape) -> dict[str, Any]:
        return {
            "filters": (32, 64, 64),
            "kernel_size": 7 if len(shape) == 2 else 3,
            "padding": "same",
            "batch_norm": True,
            "max_pool": 2,
            "pool_to": 4,
            "hidden_units": (),
            "dropout": 0.0,
        }

    def encoder(self, shape: Shape) -> tuple[nn.Module, int]:
        encoder = ConvolutionalEncoder(self, shape)
        return encoder, encoder.dense.width

    def step_encoder(self, n_channels: int) -> tuple[nn.Module, int]:
        filters = self.setting("filters")
        return CausalEncoder(
            n_channels, filters, self.setting("kernel_size"), self.setting("dropout")
        ), filters[-1]


class Block(nn.Module):
    """Convolution, normalisation, max-pooling and ReLU."""

    def __init__(self, net: CNN, rank: int, n_inputs: int, n_filters: int) -> None:
        super().__init__()
        kernel, self.pool_width = net.setting("kernel_size"), net.setting("max_pool")
        self.is_padded = net.padding == "same"
        padding = kernel // 2 if self.is_padded else 0
        self.growth = 2 * padding - kernel + 1
        convolution, norm, pool = (
            (nn.Conv1d, nn.BatchNorm1d, nn.MaxPool1d),
            (nn.Conv2d, nn.BatchNorm2d, nn.MaxPool2d),
        )[rank - 1]
        self.convolution = convolution(
            n_inputs, n_filters, kernel, padding=padding, bias=not net.batch_norm
        )
        self.norm = norm(n_filters) if net.batch_norm else nn.Identity()
        self.pool = (
            pool(self.pool_width, ceil_mode=self.is_padded)
            if self.pool_width > 1
            else nn.Identity()
        )

    def convolved_size(self, size: Any) -> Any:
        return size if self.is_padded else size + self.growth

    def output_size(self, size: Any) -> Any:
        rounding_up = (self.pool_width - 1) * self.is_padded
        return (self.convolved_size(size) + rounding_up) // self.pool_width

    def forward(self, inputs: Tensor, lengths: Tensor | None) -> Tensor:
        hidden = self.convolution(inputs)
        if self.is_padded and self.growth:
            # An even kernel adds one position on each axis.
            hidden = hidden[(..., *[slice(1, None)] * (hidden.ndim - 2))]
        hidden = self.norm(hidden)
        if lengths is not None:
            # Zero the padding, so that a series gives the same result alone as in a batch. The
            # ReLU that follows keeps a zero from changing the max-pooling.
            kept = self.convolved_size(lengths)
            kept = kept if self.is_padded else self.output_size(lengths) * self.pool_width
            hidden = hidden * step_mask(kept, hidden.shape[-1])[:, None]
        return self.pool(hidden).relu()


class ConvolutionalEncoder(nn.Module):
    def __init__(self, net: CNN, shape: Shape) -> None:
        super().__init__()
        widths, sizes = [shape[0], *net.setting("filters")], list(shape[1:])
        blocks = [Block(net, len(sizes), *pair) for pair in itertools.pairwise(widths)]
        self.blocks = nn.ModuleList(blocks)
        for block in blocks:
            sizes = [block.output_size(size) for size in sizes]
            if min(sizes) < 1:
                raise InputError(
                    f"Inputs of size {shape[1:]} are too small for {len(blocks)} unpadded "
                    'convolutions. Use fewer or smaller ones, or padding "same".'
                )
        self.bins = [net.setting("pool_to") or size for size in sizes]
        self.dropout = nn.Dropout(net.setting("dropout"))
        n_pooled = widths[-1] * math.prod(self.bins)
        self.dense = Dense(n_pooled, net.setting("hidden_units"), net.setting("dropout"))

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        hidden = inputs
        if hidden.ndim == 4:
            hidden = hidden.contiguous(memory_format=image_format(hidden.device))
        block: Any
        for block in self.blocks:
            hidden = block(hidden, lengths)
            lengths = None if lengths is None else block.output_size(lengths).clamp(min=1)
        for axis, n_bins in enumerate(self.bins, start=2):
            hidden = average_into_bins(hidden, axis, n_bins, lengths)
        return self.dense(self.dropout(hidden))


class CausalEncoder(nn.Module):
    """A temporal convolutional network: residual, padded on the left, and ever more dilated."""

    def __init__(
        self, n_channels: int, filters: Sequence[int], kernel: int, dropout: float
    ) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv1d(*widths, kernel, dilation=min(kernel**depth, 256))
            for depth, widths in enumerate(itertools.pairwise([n_channels, *filters]))
        )
        self.dropout = nn.Dropout1d(dropout)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = inputs.transpose(1, 2)
        layer: Any
        for layer in self.layers:
            reach = layer.dilation[0] * (layer.kernel_size[0] - 1)
            found = layer(nn.functional.pad(hidden, (reach, 0))).relu()
            hidden = found + hidden if found.shape == hidden.shape else found
        return self.dropout(hidden).transpose(1, 2)


def average_into_bins(hidden: Tensor, axis: int, n_bins: int, lengths: Tensor | None) -> Tensor:
    """Adaptive average pooling as a matrix product: it respects lengths, and runs on any device."""
    size = hidden.shape[axis]
    if lengths is None and size == n_bins:
        return hidden
    bins = torch.arange(n_bins, device=hidden.device)
    positions = torch.arange(size, device=hidden.device)[:, None]
    extent = size if lengths is None else lengths[:, None, None]
    inside = (positions >= bins * extent // n_bins) & (positions * n_bins < (bins + 1) * extent)
    weights = (inside / inside.sum(-2, keepdim=True)).to(hidden.dtype)
    return (hidden.movedim(axis, -1) @ weights).movedim(-1, axis)
