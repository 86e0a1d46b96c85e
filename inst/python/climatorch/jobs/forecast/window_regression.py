"""The linear baseline of a forecast: ridge regression on the window."""

from functools import reduce

import numpy as np
import torch

from climatorch.io.tables import blocks
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.linear.affine import Affine
from climatorch.linear.ridge import Moments, Ridge
from climatorch.nets.window_summary import COVARIATE_DETAIL, pooling_matrix
from climatorch.samples.windows.origins import chunks

MAX_WINDOWS = 60_000
MAX_LAGS = 512
MAX_FUTURE_COLUMNS = 2000
ROWS_PER_PIECE = 10_000
ROUNDS_OF_FILLING = 10
FILLING_PENALTY = 1e-3


class WindowRegression:
    """Each target on its own lags, pooled lags of every input, and the future covariates.

    The penalty is chosen on the validation windows. Many future covariates are first reduced to
    one series, their regression on the target of the same step.
    """

    def __init__(self, task: ForecastTask) -> None:
        self.source = source = task.source
        self.pooling = pooling_matrix(source.timeline.layout.window, COVARIATE_DETAIL)
        parts = [part if len(part) else task.origins for part in (task.train, task.validation)]
        parts = [part[:: 1 + len(part) // MAX_WINDOWS] for part in parts]
        self.mixing = self._mixing(parts[0])
        self.fits = [self._fit(target, *parts) for target in range(source.timeline.n_targets)]

    def __call__(self, origins: np.ndarray) -> np.ndarray:
        forecasts = [fit(self._design(origins, target)) for target, fit in enumerate(self.fits)]
        return np.stack(forecasts, axis=-1).astype(float)[..., None]

    def _mixing(self, train: np.ndarray) -> torch.Tensor | None:
        """(future covariates, targets), or None where each can have a column for every lead."""
        horizon = self.source.timeline.layout.horizon
        ahead = self.source.at(train[:1]).inputs(torch.arange(1), training=False)[1]
        if ahead is None or ahead.numel() <= MAX_FUTURE_COLUMNS:
            return None
        # Windows that lie a horizon apart hold each step once.
        cases = self.source.at(train[:: max(horizon, len(train) * horizon // MAX_WINDOWS)])
        rows = torch.arange(len(cases))
        ahead = cases.inputs(rows, training=False)[1]
        assert ahead is not None
        steps, truth = (
            part.flatten(0, 1).double().numpy() for part in (ahead, cases.targets(rows))
        )
        ridge = Ridge(Moments.of(steps, np.nan_to_num(truth)))
        return torch.from_numpy(ridge.fit(FILLING_PENALTY * len(steps)).weights).float()

    def _design(self, origins: np.ndarray, target: int) -> np.ndarray:
        timeline, pieces = self.source.timeline, []
        has_history = timeline.layout.target_history
        n_series = timeline.n_variables - timeline.n_targets * (not has_history)
        for chunk in chunks(timeline, origins):
            windows, ahead = self.source.at(chunk).inputs(torch.arange(len(chunk)), training=False)
            assert windows is not None
            if ahead is not None and self.mixing is not None:
                ahead = ahead @ self.mixing[:, target]
            parts = [
                windows[:, :n_series] @ self.pooling,
                windows[:, n_series:, -1],
            ]
            parts += [windows[:, target, -MAX_LAGS:]] * has_history + (
                [] if ahead is None else [ahead]
            )
            pieces.append(torch.cat([part.flatten(1) for part in parts], dim=1))
        return torch.cat(pieces).numpy()

    def _targets(self, origins: np.ndarray, target: int) -> np.ndarray:
        pieces = chunks(self.source.timeline, origins)
        return torch.cat(
            [self.source.at(c).targets(torch.arange(len(c)))[..., target] for c in pieces]
        ).numpy()

    def _fit(self, target: int, train: np.ndarray, validation: np.ndarray) -> Affine:
        design, truth = self._design(train, target), self._targets(train, target)
        filled, pieces = np.nan_to_num(truth), blocks(len(design), ROWS_PER_PIECE)
        moments = (Moments.of(design[rows].astype(float), filled[rows]) for rows in pieces)
        ridge = Ridge(reduce(Moments.__add__, moments))
        # Filling missing targets with the fit's own values converges to the fit that omits them.
        for _ in range(ROUNDS_OF_FILLING * bool(np.isnan(truth).any())):
            fitted = ridge.fit(FILLING_PENALTY * len(design)).astype(np.float32)(design)
            ridge = ridge.with_targets(design, np.where(np.isnan(truth), fitted, truth))
        later, truth = self._design(validation, target), self._targets(validation, target)
        return ridge.validated(later, truth)[0]
