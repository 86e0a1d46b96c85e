"""Training networks to forecast, and averaging them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from climatorch.models.base import SEED_LIMIT
from climatorch.models.predictive import TargetKind
from climatorch.nets.base import Net
from climatorch.storage import storable
from climatorch.training.losses import forecast_loss
from climatorch.training.options import TrainOptions
from climatorch.training.trained import TrainedNet
from climatorch.training.windows import WindowBatches, WindowSource

CONTINUED_RATE = 1 / 3
# Choosing an epoch needs fewer rows than calibrating does, and happens after every one.
MAX_STOPPING_VALUES = 1_000_000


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
    def n_validation_horizons(self) -> float:
        return max(1, len(self.validation) / self.source.timeline.layout.horizon)

    def stopping_rows(self) -> WindowBatches:
        every = 1 + len(self.validation) * max(self.n_values, 50) // MAX_STOPPING_VALUES
        # A regular stride could see only some hours of the day.
        size = -(-len(self.validation) // every)
        return self.source.at(np.random.default_rng(0).choice(self.validation, size, replace=False))

    def fit_net(
        self, net: Net, loss: str, options: TrainOptions, start_from: TrainedNet | None = None
    ) -> TrainedNet:
        return TrainedNet.fit(
            net,
            self.n_values * (len(self.levels) if loss == "quantile" else 1),
            self.source.at(self.train),
            self.stopping_rows(),
            forecast_loss(loss, self.levels),
            replace(options, device=str(self.source.device)),
            int(self.rng.integers(SEED_LIMIT)),
            None if start_from is None else start_from.weights,
        )


@storable
@dataclass(frozen=True)
class ForecastNets:
    """Networks whose forecasts are averaged."""

    nets: list[TrainedNet]
    loss: str

    def points(self, source: WindowSource, origins: np.ndarray) -> np.ndarray:
        data = source.at(origins)
        return np.mean([net.outputs(data, source.device) for net in self.nets], axis=0, dtype=float)

    def continued(self, task: ForecastTask, options: TrainOptions) -> "ForecastNets":
        def further(net: TrainedNet) -> TrainedNet:
            before = net.options.given() | {
                "learn_rate": net.options.setting("learn_rate") * CONTINUED_RATE
            }
            return task.fit_net(net.net, self.loss, options.completed(**before), net)

        return replace(self, nets=[further(net) for net in self.nets])
