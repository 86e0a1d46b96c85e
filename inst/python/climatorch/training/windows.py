"""Forecast windows as batches. Only the windows of one batch are ever copied."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from climatorch.core.devices import sent_to
from climatorch.samples.windows.timeline import Timeline, as_turn
from climatorch.training.batches import Inputs


class WindowSource:
    """A timeline on the device, which the training and validation batches share."""

    def __init__(self, timeline: Timeline, device: torch.device) -> None:
        self.timeline, self.device = timeline, device
        self.values = torch.from_numpy(timeline.panel.values).to(device)
        self.trusted = torch.from_numpy(timeline.trusted).to(device)
        self.static = torch.from_numpy(timeline.static).to(device)

    def at(self, origins: np.ndarray, window: int | None = None) -> "WindowBatches":
        return WindowBatches(self, origins, window or self.timeline.layout.window)

    def arrays(self, origins: np.ndarray) -> tuple[np.ndarray, Any]:
        """The windows, and the covariates ahead or None."""
        inputs = self.at(origins).inputs(torch.arange(len(origins)), training=False)
        windows, ahead = (part if part is None else part.cpu().numpy() for part in inputs)
        return np.asarray(windows), ahead


class WindowBatches:
    """Inputs are (cases, channels, window), and the future's (cases, leads, covariates)."""

    def __init__(self, source: WindowSource, origins: np.ndarray, window: int) -> None:
        timeline, layout = source.timeline, source.timeline.layout
        self._source, self._window, self._horizon = source, window, layout.horizon
        self._origins = torch.tensor(origins, dtype=torch.long, device=source.device)
        self._series = torch.tensor(timeline.panel.series_of(origins), device=source.device)
        self._targets, self._directions = slice(timeline.n_targets), layout.directions
        self._future = slice(timeline.n_variables - len(layout.roles.future), timeline.n_variables)
        self._first_input = 0 if layout.target_history else timeline.n_targets
        n_channels = source.values.shape[1] - self._first_input + source.static.shape[1]
        self.shape = (n_channels, window)

    def __len__(self) -> int:
        return len(self._origins)

    def inputs(self, rows: Tensor, training: bool) -> Inputs:
        rows = sent_to(self._source.device, rows)
        origins, values = self._origins[rows], self._source.values
        windows = _runs(values, origins - self._window + 1, self._window)[..., self._first_input :]
        for at in () if self._first_input else self._directions:
            windows[..., at] = as_turn(windows[..., at] - values[origins, at, None])
        if self._source.static.shape[1]:
            static = self._source.static[self._series[rows], None].expand(-1, self._window, -1)
            windows = torch.cat([windows, static], dim=-1)
        has_future = self._future.start < self._future.stop
        ahead = _runs(values, origins + 1, self._horizon)[..., self._future] if has_future else None
        return windows.transpose(1, 2), ahead

    def targets(self, rows: Tensor) -> Tensor:
        """(cases, leads, targets), with NaN where a value is not trusted."""
        first = self._origins[sent_to(self._source.device, rows)] + 1
        values, trusted = (
            _runs(part, first, self._horizon)[..., self._targets]
            for part in (self._source.values, self._source.trusted)
        )
        for at in self._directions:
            values[..., at] = as_turn(values[..., at] - self._source.values[first - 1, at, None])
        return values.where(trusted, torch.nan)


def _runs(values: Tensor, starts: Tensor, length: int) -> Tensor:
    """`length` consecutive rows from each start, picked from an overlapping view."""
    n_rows, width = values.shape
    view = values.as_strided((n_rows - length + 1, length * width), (width, 1))
    return view.index_select(0, starts).view(-1, length, width)


class GivenWindows:
    """Windows that are already cut out, to forecast from."""

    def __init__(self, windows: np.ndarray, ahead: np.ndarray | None, device: torch.device) -> None:
        self._parts, self._device, self.shape = (windows, ahead), device, windows.shape[1:]

    def __len__(self) -> int:
        return len(self._parts[0])

    def inputs(self, rows: Tensor, training: bool) -> Inputs:
        span = slice(int(rows[0]), int(rows[-1]) + 1)
        return tuple(
            x if x is None else torch.from_numpy(x[span]).to(self._device) for x in self._parts
        )

    def targets(self, rows: Tensor) -> Tensor:
        raise NotImplementedError
