"""The linear baseline of a forecast: ridge regression on the window."""

import numpy as np
import torch

from climatorch.jobs.forecast.calibration import chunks
from climatorch.jobs.forecast.nets import ForecastTask
from climatorch.nets.window_summary import COVARIATE_DETAIL, pooling_matrix
from climatorch.training.windows import WindowSource

MAX_WINDOWS = 60_000
MAX_LAGS = 512
PENALTIES = 10.0 ** np.arange(-5, 2)
ROUNDS_OF_FILLING = 10


class WindowRegression:
    """Each target on its own lags, pooled lags of every input, and the future covariates.

    The penalty is chosen on the validation windows.
    """

    def __init__(self, source: WindowSource, task: ForecastTask) -> None:
        self.source = source
        self.pooling = pooling_matrix(source.timeline.layout.window, COVARIATE_DETAIL)
        parts = [part[:: 1 + len(part) // MAX_WINDOWS] for part in (task.train, task.validation)]
        self.weights = [self._fit(target, *parts) for target in range(source.timeline.n_targets)]

    def __call__(self, origins: np.ndarray) -> np.ndarray:
        forecasts = [self._design(origins, target) @ w for target, w in enumerate(self.weights)]
        return torch.stack(forecasts, dim=-1).double().numpy()[..., None]

    def _design(self, origins: np.ndarray, target: int) -> torch.Tensor:
        timeline, pieces = self.source.timeline, []
        has_history = timeline.layout.target_history
        n_series = timeline.n_variables - timeline.n_targets * (not has_history)
        for chunk in chunks(timeline, origins):
            windows, ahead = self.source.at(chunk).inputs(torch.arange(len(chunk)), training=False)
            assert windows is not None
            parts = [
                torch.ones(len(chunk), 1),
                windows[:, :n_series] @ self.pooling,
                windows[:, n_series:, -1],
            ]
            parts += [windows[:, target, -MAX_LAGS:]] * has_history + (
                [] if ahead is None else [ahead]
            )
            pieces.append(torch.cat([part.flatten(1) for part in parts], dim=1))
        return torch.cat(pieces)

    def _targets(self, origins: np.ndarray, target: int) -> torch.Tensor:
        pieces = chunks(self.source.timeline, origins)
        return torch.cat(
            [self.source.at(c).targets(torch.arange(len(c)))[..., target] for c in pieces]
        )

    def _fit(self, target: int, train: np.ndarray, validation: np.ndarray) -> torch.Tensor:
        design, held = self._design(train, target), self._design(validation, target)
        truth, held_truth = self._targets(train, target), self._targets(validation, target)
        gram = sum(piece.double().T @ piece.double() for piece in design.split(10_000))
        sizes, axes = torch.linalg.eigh(gram)

        def solve(penalty: float, values: torch.Tensor) -> torch.Tensor:
            projected = axes.T @ (design.T @ values).double()
            return (axes @ (projected / (sizes[:, None] + penalty * len(design)))).float()

        # Filling missing targets with the fit's own values converges to the fit that omits them.
        filled = truth.nan_to_num()
        for _ in range(ROUNDS_OF_FILLING * bool(truth.isnan().any())):
            filled = truth.where(truth.isfinite(), design @ solve(PENALTIES[2], filled))
        candidates = (solve(penalty, filled) for penalty in PENALTIES)
        return min(candidates, key=lambda w: float((held @ w - held_truth).square().nanmean()))
