"""A ridge regression on each target's own window, which steadies the default forecaster.

It sees only departures from the window's mean, so it stays right when the level drifts away from
the training years, where a network tends to pull its forecast back.
"""

import numpy as np
import torch

from climatorch.jobs.forecast.task import ForecastTask
from climatorch.linear.affine import Affine
from climatorch.linear.ridge import Moments, Ridge
from climatorch.training.windows import WindowSource

MAX_LAGS = 1024
MAX_ROWS = 30_000
MIN_ROWS = 50


def fit_history_ridge(task: ForecastTask) -> Affine | None:
    """From lags to leads, for every target. None where few windows have all their leads."""
    (lags, leads), validation = (_rows(task.source, part) for part in (task.train, task.validation))
    is_whole = np.isfinite(leads).all(axis=1)
    if is_whole.sum() < MIN_ROWS:
        return None
    ridge = Ridge(Moments.of(lags[is_whole], leads[is_whole]), intercept=False)
    return ridge.validated(*validation, power=1)[0]


def ridge_forecast(ridge: Affine, history: np.ndarray) -> np.ndarray:
    """From (cases, targets, window) to (cases, leads, targets)."""
    lags, mean = _departures(history, len(ridge.weights))
    leads = ridge(lags.reshape(-1, lags.shape[-1])).reshape(*lags.shape[:2], -1)
    return (leads + mean).swapaxes(1, 2)


def _departures(history: np.ndarray, n_lags: int) -> tuple[np.ndarray, np.ndarray]:
    windows = np.ascontiguousarray(history[..., -n_lags:])
    mean = windows.mean(axis=-1, keepdims=True)
    return windows - mean, mean


def _rows(source: WindowSource, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row of lags and a row of leads for each target of a sample of the windows."""
    size = min(len(origins), max(1, MAX_ROWS // source.timeline.n_targets))
    origins = np.random.default_rng(0).choice(origins, size, replace=False)
    lags, mean = _departures(source.timeline.target_windows(origins), MAX_LAGS)
    leads = source.at(origins).targets(torch.arange(size)).cpu().numpy().swapaxes(1, 2) - mean
    return lags.reshape(-1, lags.shape[-1]), leads.reshape(-1, leads.shape[-1])
