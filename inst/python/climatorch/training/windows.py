"""Forecast windows as batches. Only the windows of one batch are ever copied."""

import numpy as np
import torch
from torch import Tensor

from climatorch.core.devices import sent_to
from climatorch.samples.windows.timeline import Timeline
from climatorch.training.batches import Inputs


class WindowSource:
    """A timeline on the device, which the training and validation batches share."""

    def __init__(self, timeline: Timeline, device: torch.device) -> None:
        self.timeline, self.device = timeline, device
        self.values = torch.from_numpy(timeline.panel.values).to(device)
        self.observed = torch.from_numpy(timeline.observed).to(device)
        self.static = torch.from_numpy(timeline.static).to(device)

    def at(self, origins: np.ndarray) -> "WindowBatches":
        return WindowBatches(self, origins)


class WindowBatches:
    """Inputs are (cases, channels, window), and the future's (cases, leads, covariates)."""

    def __init__(self, source: WindowSource, origins: np.ndarray) -> None:
        timeline, layout = source.timeline, source.timeline.layout
        self._source, self._window, self._horizon = source, layout.window, layout.horizon
        self._origins = torch.tensor(origins, dtype=torch.long, device=source.device)
        self._series = torch.tensor(timeline.panel.series_of(origins), device=source.device)
        self._targets = slice(timeline.n_targets)
        self._future = slice(timeline.n_variables - len(layout.roles.future), timeline.n_variables)
        self._first_input = 0 if layout.target_history else timeline.n_targets
        n_channels = source.values.shape[1] - self._first_input + source.static.shape[1]
        self.shape = (n_channels, layout.window)

    def __len__(self) -> int:
        return len(self._origins)

    def inputs(self, rows: Tensor, training: bool) -> Inputs:
        rows = sent_to(self._source.device, rows)
        origins, values = self._origins[rows], self._source.values
        windows = _runs(values, origins - self._window + 1, self._window)[..., self._first_input :]
        if self._source.static.shape[1]:
            static = self._source.static[self._series[rows], None].expand(-1, self._window, -1)
            windows = torch.cat([windows, static], dim=-1)
        has_future = self._future.start < self._future.stop
        ahead = _runs(values, origins + 1, self._horizon)[..., self._future] if has_future else None
        return windows.transpose(1, 2), ahead

    def targets(self, rows: Tensor) -> Tensor:
        """(cases, leads, targets), with NaN where a value was only filled in."""
        first = self._origins[sent_to(self._source.device, rows)] + 1
        values, observed = (
            _runs(part, first, self._horizon)[..., self._targets]
            for part in (self._source.values, self._source.observed)
        )
        return values.where(observed, torch.nan)


def _runs(values: Tensor, starts: Tensor, length: int) -> Tensor:
    """`length` consecutive rows from each start, picked from an overlapping view."""
    n_rows, width = values.shape
    view = values.as_strided((n_rows - length + 1, length * width), (width, 1))
    return view.index_select(0, starts).view(-1, length, width)
