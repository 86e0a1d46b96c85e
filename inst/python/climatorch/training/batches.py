"""What the loop trains on: anything that turns row numbers into tensors on the device."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from climatorch.core.devices import sent_to
from climatorch.io.panel import Panel
from climatorch.nets.base import step_mask

Inputs = Sequence[Tensor | None]

INPUT_VALUES_PER_INFERENCE = 500_000
MAX_INFERENCE_ROWS = 4096


class Batches(Protocol):
    """`rows` are on the CPU, so that choosing a batch never waits for the device."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __len__(self) -> int: ...
    def inputs(self, rows: Tensor, training: bool) -> Inputs: ...
    def targets(self, rows: Tensor) -> Tensor: ...


def inference_rows(data: Batches) -> tuple[Tensor, ...]:
    """All rows in order, in pieces of bounded size."""
    size = min(MAX_INFERENCE_ROWS, max(1, INPUT_VALUES_PER_INFERENCE // math.prod(data.shape)))
    return torch.arange(len(data)).split(size)


class LabelledBatches:
    """The part of `Batches` that holds one target for each case."""

    def __init__(self, n_cases: int, targets: np.ndarray | None, device: torch.device) -> None:
        self._n_cases, self.device = n_cases, device
        self._targets = torch.tensor(np.zeros(n_cases) if targets is None else targets)
        if self._targets.is_floating_point():
            self._targets = self._targets.float()
        self._targets = self._targets.to(device)

    def __len__(self) -> int:
        return self._n_cases

    def pick(self, values: Tensor, rows: Tensor) -> Tensor:
        return values.index_select(0, sent_to(values.device, rows))

    def targets(self, rows: Tensor) -> Tensor:
        return self.pick(self._targets, rows)


class ArrayBatches(LabelledBatches):
    """Cases of one shape, held on the device."""

    def __init__(
        self, values: np.ndarray, targets: np.ndarray | None, device: torch.device
    ) -> None:
        super().__init__(len(values), targets, device)
        self._values = torch.from_numpy(np.require(values, np.float32, ["C", "W"])).to(device)
        self.shape = tuple(values.shape[1:])

    def inputs(self, rows: Tensor, training: bool) -> Inputs:
        return (self.pick(self._values, rows),)


class SeriesBatches(LabelledBatches):
    """Series of any lengths, held end to end and padded one batch at a time.

    In training, up to the share `crop` of a batch's shortest series is cut from the ends.
    """

    def __init__(
        self, panel: Panel, targets: np.ndarray | None, device: torch.device, crop: float = 0
    ) -> None:
        super().__init__(len(panel), targets, device)
        self._crop = crop
        self._values = torch.tensor(panel.values, dtype=torch.float32, device=device)
        self._starts, self._lengths = torch.tensor(panel.offsets[:-1]), torch.tensor(panel.lengths)
        self.shape = (len(panel.variables), int(panel.lengths.max()))

    def inputs(self, rows: Tensor, training: bool) -> Inputs:
        starts, lengths = self._starts[rows], self._lengths[rows]
        if training and self._crop:
            cut = int(torch.randint(1 + int(self._crop * lengths.min()), ()))
            starts, lengths = starts + torch.randint(cut + 1, ()), lengths - cut
        shortest, longest = map(int, lengths.aminmax())
        starts = sent_to(self.device, starts)
        steps = starts[:, None] + torch.arange(longest, device=self.device)
        padded = self._values[steps.clamp_(max=len(self._values) - 1)].transpose(1, 2)
        if shortest == longest:
            return padded, None
        lengths = sent_to(self.device, lengths)
        return padded * step_mask(lengths, longest)[:, None], lengths
