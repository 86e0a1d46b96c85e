"""What one fit of a forecaster works from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from climatorch.nets.base import Net
from climatorch.targets.losses import number_loss
from climatorch.targets.numbers import NumberKind
from climatorch.training.options import TrainOptions
from climatorch.training.trained import TrainedNet
from climatorch.training.windows import WindowSource

# Choosing an epoch needs fewer rows than calibrating does, and happens after every one.
MAX_STOPPING_VALUES = 1_000_000
# Overlapping forecasts share their errors, so a validation part of few horizons says little.
NOISE_OF_ONE_HORIZON = 0.25


@dataclass(frozen=True)
class ForecastTask:
    """Everything that one fit works from. `levels` are those of a quantile loss."""

    source: WindowSource
    train: np.ndarray
    validation: np.ndarray
    kinds: list[NumberKind]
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
            number_loss(loss, self.levels),
            replace(options, device=str(self.source.device)),
            self.rng,
            None if start_from is None else start_from.weights,
        )
