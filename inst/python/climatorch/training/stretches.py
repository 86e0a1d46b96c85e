"""Stretches of long series, for a network that answers at each step."""

import copy
from typing import Self

import numpy as np
import torch
from torch import Tensor

from climatorch.core.devices import sent_to
from climatorch.samples.driven.layout import Inputs


class Stretches:
    """Each stretch has `lead_in` steps that only warm the network up, then `length` that count.

    Steps beyond the ends of a series have inputs of zero. `places` numbers each series for the
    network. `truth` is (rows, targets, 2): the value, and its weight in the loss.
    """

    def __init__(
        self, inputs: Inputs, channels: list[int], lead_in: int, length: int, device: torch.device
    ) -> None:
        self.source, self.lead_in, self.length, self.device = inputs, lead_in, length, device
        values = np.zeros((len(inputs.channels) + 1, len(channels)), np.float32)
        np.take(inputs.channels, channels, axis=1, out=values[:-1])
        self._values = torch.from_numpy(values).to(device)
        self._static = torch.tensor(inputs.static, device=device)
        self.shape = (len(channels), lead_in + length)
        self._starts = self._series = np.empty(0, int)
        self._places, self._truth = torch.empty(0), torch.empty(0)

    def covering(
        self,
        wanted: np.ndarray,
        places: np.ndarray,
        stride: int,
        shift: int,
        truth: np.ndarray | None = None,
    ) -> Self:
        """Those that hold a `wanted` row. They start at fixed times, whatever a series' start."""
        source, parts, other = self.source, [], copy.copy(self)
        for rows in source.spans:
            first = rows.start - (source.steps[rows.start] + shift) % stride
            parts.append(np.arange(first - (self.length - 1) // stride * stride, rows.stop, stride))
        starts = np.concatenate(parts)
        series = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        running = np.append(0, np.cumsum(wanted))
        ends = (starts[:, None] + [0, self.length]).clip(
            source.offsets[series, None], source.offsets[series + 1, None]
        )
        is_kept = running[ends[:, 1]] > running[ends[:, 0]]
        other._starts, other._series = starts[is_kept], series[is_kept]
        other._places = torch.tensor(places, device=self.device)
        if truth is not None:
            own = np.concatenate([truth * wanted[:, None, None], np.zeros_like(truth[:1])])
            other._truth = torch.from_numpy(own).to(self.device)
        return other

    def __len__(self) -> int:
        return len(self._starts)

    def rows_of(self, stretches: np.ndarray, lead_in: int = 0) -> np.ndarray:
        """(stretches, steps), with -1 beyond the ends of a series."""
        rows = self._starts[stretches, None] + np.arange(-lead_in, self.length)
        series, offsets = self._series[stretches, None], self.source.offsets
        return np.where((rows >= offsets[series]) & (rows < offsets[series + 1]), rows, -1)

    def inputs(self, rows: Tensor, training: bool) -> tuple[Tensor, Tensor, Tensor]:
        series = sent_to(self.device, torch.from_numpy(self._series[rows.numpy()]))
        return (
            self._gathered(self._values, rows, self.lead_in),
            self._static[series],
            self._places[series],
        )

    def targets(self, rows: Tensor) -> Tensor:
        return self._gathered(self._truth, rows, 0)

    def by_row(self, outputs: np.ndarray) -> np.ndarray:
        """From a network's outputs for every stretch to (rows, targets), with NaN elsewhere."""
        found = np.full((len(self._values), outputs.shape[2]), np.nan, np.float32)
        found[self.rows_of(np.arange(len(self)))] = outputs[:, self.lead_in :]
        return found[:-1]

    def _gathered(self, values: Tensor, stretches: Tensor, lead_in: int) -> Tensor:
        rows = self.rows_of(stretches.numpy(), lead_in)
        flat = sent_to(self.device, torch.from_numpy(rows.ravel() % len(values)))
        return values.index_select(0, flat).unflatten(0, rows.shape)


def stretch_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Huber's loss of the weighted errors, over the steps after the lead-in.

    It is squared up to one spread, so that a dry river's one flood cannot undo a run of training.
    """
    values, weights = targets.unbind(-1)
    errors = weights.sqrt() * (outputs[:, -targets.shape[1] :] - values)
    total = torch.nn.functional.huber_loss(errors, torch.zeros_like(errors), reduction="sum")
    return 2 * total / (weights > 0).sum().clamp(min=1)
