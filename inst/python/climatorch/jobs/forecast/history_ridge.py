"""A ridge regression on each target's own window, which steadies the default forecaster.

It sees only departures from the window's mean, so it stays right when the level drifts away from
the training years, where a network tends to pull its forecast back.
"""

from dataclasses import dataclass

import numpy as np
import torch

from climatorch.core.storage import storable
from climatorch.jobs.forecast.calibration import chunks
from climatorch.training.windows import WindowSource

MAX_LAGS = 1024
MAX_ROWS = 30_000
MIN_ROWS = 50
PENALTIES = 10.0 ** np.arange(-4, 1.1, 0.5)


@storable
@dataclass(frozen=True)
class HistoryRidge:
    """`weights` is (lags, leads), and serves every target."""

    weights: np.ndarray

    @classmethod
    def fit(
        cls, source: WindowSource, train: np.ndarray, validation: np.ndarray
    ) -> "HistoryRidge | None":
        """None where gaps leave too few windows whose leads are all known."""
        (lags, leads), (held, held_leads) = (_rows(source, part) for part in (train, validation))
        is_whole = leads.isfinite().all(dim=1)
        if is_whole.sum() < MIN_ROWS:
            return None
        lags, leads = lags[is_whole], leads[is_whole]
        sizes, axes = torch.linalg.eigh((lags.T @ lags).double() / len(lags))
        projected = axes.T @ (lags.T @ leads).double() / len(lags)
        candidates = [(axes @ (projected / (sizes[:, None] + p))).float() for p in PENALTIES]
        return cls(
            min(candidates, key=lambda w: float((held @ w - held_leads).abs().nanmean())).numpy()
        )

    def points(self, source: WindowSource, origins: np.ndarray) -> np.ndarray:
        pieces = map(source.timeline.target_windows, chunks(source.timeline, origins))
        return np.concatenate([self.forecast(history) for history in pieces])

    def forecast(self, history: np.ndarray) -> np.ndarray:
        """From (cases, targets, window) to (cases, leads, targets)."""
        lags, mean = _departures(history)
        return (lags @ torch.tensor(self.weights) + mean).numpy().swapaxes(1, 2)


def _departures(history: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    windows = torch.from_numpy(history[..., -MAX_LAGS:])
    mean = windows.mean(dim=-1, keepdim=True)
    return windows - mean, mean


def _rows(source: WindowSource, origins: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """A row of lags and a row of leads for each target of a sample of the windows."""
    size = min(len(origins), max(1, MAX_ROWS // source.timeline.n_targets))
    origins = np.random.default_rng(0).choice(origins, size, replace=False)
    lags, mean = _departures(source.timeline.target_windows(origins))
    leads = source.at(origins).targets(torch.arange(size)).cpu().transpose(1, 2) - mean
    return lags.flatten(0, 1), leads.flatten(0, 1)
