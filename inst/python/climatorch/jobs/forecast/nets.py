"""Training networks to forecast, and averaging them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from climatorch.core.storage import storable
from climatorch.jobs.base import SEED_LIMIT
from climatorch.jobs.forecast.calibration import TargetKind
from climatorch.jobs.forecast.history_ridge import HistoryRidge
from climatorch.nets.base import Net
from climatorch.targets.losses import forecast_loss
from climatorch.training.options import TrainOptions
from climatorch.training.trained import TrainedNet
from climatorch.training.windows import WindowSource

CONTINUED_RATE = 1 / 3
# Choosing an epoch needs fewer rows than calibrating does, and happens after every one.
MAX_STOPPING_VALUES = 1_000_000
# Overlapping forecasts share their errors, so a validation part of few horizons says little.
NOISE_OF_ONE_HORIZON = 0.25
RIDGE_SHARES = (0.0, 0.125, 0.25, 0.375, 0.5, 0.625, 0.75, 0.875)


@dataclass(frozen=True)
class ForecastTask:
    """Everything that one fit works from. `levels` are those of a quantile loss."""

    source: WindowSource
    train: np.ndarray
    validation: np.ndarray
    kinds: list[TargetKind]
    levels: Sequence[float]
    rng: np.random.Generator

    @property
    def n_values(self) -> int:
        return self.source.timeline.layout.horizon * self.source.timeline.n_targets

    @property
    def validation_noise(self) -> float:
        """The relative gap between two validation losses that chance alone can make."""
        n_horizons = max(1, len(self.validation) / self.source.timeline.layout.horizon)
        return NOISE_OF_ONE_HORIZON / math.sqrt(n_horizons)

    def stopping_origins(self) -> np.ndarray:
        every = 1 + len(self.validation) * max(self.n_values, 50) // MAX_STOPPING_VALUES
        # A regular stride could see only some hours of the day.
        size = -(-len(self.validation) // every)
        return np.random.default_rng(0).choice(self.validation, size, replace=False)

    def fit_net(
        self, net: Net, loss: str, options: TrainOptions, start_from: TrainedNet | None = None
    ) -> TrainedNet:
        return TrainedNet.fit(
            net,
            self.n_values * (len(self.levels) if loss == "quantile" else 1),
            self.source.at(self.train),
            self.source.at(self.stopping_origins()),
            forecast_loss(loss, self.levels),
            replace(options, device=str(self.source.device)),
            int(self.rng.integers(SEED_LIMIT)),
            None if start_from is None else start_from.weights,
        )


@storable
@dataclass(frozen=True)
class ForecastNets:
    """Networks whose forecasts are averaged, and then moved a share of the way to a ridge's."""

    nets: list[TrainedNet]
    loss: str
    ridge: HistoryRidge | None = None
    ridge_share: float = 0.0

    def points(self, source: WindowSource, origins: np.ndarray) -> np.ndarray:
        data = source.at(origins)
        own = np.mean([net.outputs(data, source.device) for net in self.nets], axis=0, dtype=float)
        if self.ridge is None or not self.ridge_share:
            return own
        return own + self.ridge_share * _towards(own, self.ridge.points(source, origins))

    def from_windows(self, windows: np.ndarray, ahead: np.ndarray | None) -> np.ndarray:
        """As `points`, on the CPU, for inputs that need not come from a timeline."""
        inputs = [x if x is None else torch.from_numpy(x) for x in (windows, ahead)]
        modules = [net.module(torch.device("cpu")).eval() for net in self.nets]
        with torch.no_grad():
            own = torch.stack([module(*inputs) for module in modules]).mean(0).numpy()
        if self.ridge is None or not self.ridge_share:
            return own
        history = windows[:, : own.shape[2]]
        return own + self.ridge_share * _towards(own, self.ridge.forecast(history))

    def blended(self, task: ForecastTask, ridge: HistoryRidge | None) -> "ForecastNets":
        """An even blend, unless the validation windows clearly favour another."""
        if ridge is None:
            return self
        origins = task.stopping_origins()
        own = replace(self, ridge=None).points(task.source, origins)
        step = _towards(own, ridge.points(task.source, origins))
        truth = task.source.at(origins).targets(torch.arange(len(origins))).cpu()
        loss = forecast_loss(self.loss, task.levels)

        def cost(share: float) -> float:
            found = float(loss(torch.from_numpy(own + share * step).float(), truth))
            return found * (1 + task.validation_noise * (2 * share - 1) ** 2)

        return replace(self, ridge=ridge, ridge_share=min(RIDGE_SHARES, key=cost))

    def continued(self, task: ForecastTask, options: TrainOptions) -> "ForecastNets":
        def further(net: TrainedNet) -> TrainedNet:
            before = net.options.given() | {
                "learn_rate": net.options.setting("learn_rate") * CONTINUED_RATE
            }
            return task.fit_net(net.net, self.loss, options.completed(**before), net)

        return replace(self, nets=[further(net) for net in self.nets]).blended(task, self.ridge)


def _towards(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The step from the middle forecast to `other`. Quantiles all take the same step."""
    return (other - own[..., own.shape[-1] // 2])[..., None]
