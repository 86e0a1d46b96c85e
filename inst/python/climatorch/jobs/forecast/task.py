"""What one fit of a forecaster works from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climatorch.core.checks import whole_number
from climatorch.core.notes import Notes
from climatorch.jobs.base import FitContext
from climatorch.nets.base import Net
from climatorch.samples.windows.origins import (
    MAX_TRAINING_WINDOWS,
    origins_in,
    require_windows,
    sample_origins,
    split_origins,
)
from climatorch.samples.windows.timeline import Timeline
from climatorch.targets.losses import number_loss
from climatorch.targets.numbers import NumberKind
from climatorch.targets.quantiles import interval_levels
from climatorch.time.splits import ALWAYS
from climatorch.training.options import TrainOptions
from climatorch.training.trained import TrainedNet
from climatorch.training.windows import WindowSource

# Choosing an epoch needs fewer rows than calibrating does, and happens after every one.
MAX_STOPPING_VALUES = 1_000_000
# Overlapping forecasts share their errors, so a validation part of few horizons says little.
NOISE_OF_ONE_HORIZON = 0.25


@dataclass(frozen=True)
class ForecastTask:
    """Everything that one fit works from. `levels` are those of a quantile loss.

    `origins` has those of `train` and `validation`, and all others whose first lead is known.
    """

    source: WindowSource
    train: np.ndarray
    validation: np.ndarray
    origins: np.ndarray
    kinds: list[NumberKind]
    levels: Sequence[float]
    rng: np.random.Generator
    stride: int
    # The last steps of the window that networks read, if not all.
    reach: int | None = None

    @classmethod
    def of(
        cls, timeline: Timeline, start: int, until: int, estimator: Any, context: FitContext
    ) -> "ForecastTask":
        """Validation runs from the tick `start`, and nothing from `until` on is used."""
        timeline.close(until)
        stride, rng = whole_number(estimator.stride, "stride"), context.rng
        train, validation = split_origins(timeline, start, until, stride, rng, context.notes)
        every = origins_in(timeline, -ALWAYS, until, Notes(), "", n_leads=1)
        require_windows(timeline, every := timeline.with_a_trusted_lead(every), "to train on")
        kinds = target_kinds(timeline, True, estimator.non_negative)
        (low, high), source = (
            interval_levels(estimator.level),
            WindowSource(timeline, context.device),
        )
        every = sample_origins(every, MAX_TRAINING_WINDOWS, rng, Notes(), "")
        return cls(source, train, validation, every, kinds, (low, 0.5, high), rng, stride)

    def require_both_parts(self, start: int) -> None:
        timeline = self.source.timeline
        when = timeline.axis.show(start)
        require_windows(timeline, self.train, f"before the validation part, which starts {when}")
        require_windows(timeline, self.validation, f"in the validation part, from {when}")

    @property
    def last_tick(self) -> int:
        """Of the last target that the fit may see."""
        return int(self.source.timeline.ticks_at(self.origins + 1).max())

    @property
    def n_values(self) -> int:
        return self.source.timeline.layout.horizon * self.source.timeline.n_targets

    @property
    def validation_noise(self) -> float:
        """The relative gap between two validation losses that chance alone can make."""
        return NOISE_OF_ONE_HORIZON / math.sqrt(max(1, self.n_validated))

    @property
    def n_validated(self) -> float:
        """How many whole horizons the validation windows hold."""
        return len(self.validation) / self.source.timeline.layout.horizon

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
            self.source.at(self.train, self.reach),
            self.source.at(self.stopping_origins(), self.reach) if len(self.validation) else None,
            number_loss(loss, self.levels),
            replace(options, device=str(self.source.device)),
            self.rng,
            None if start_from is None else start_from.weights,
        )


def target_kinds(timeline: Timeline, wanted: Any, non_negative: bool | None) -> list[NumberKind]:
    """Judged by the trusted values of the `wanted` rows."""
    return [
        NumberKind.of(timeline.actual[rows, at], non_negative, _standardised(timeline, rows, at))
        if at not in timeline.layout.directions and rows.any()
        else NumberKind(False, False, False)
        for at, rows in enumerate((timeline.trusted & wanted).T)
    ]


def _standardised(timeline: Timeline, rows: np.ndarray, target: int) -> np.ndarray:
    """Each series by its own mean and deviation."""
    series = np.repeat(np.arange(len(timeline.panel)), timeline.panel.lengths)[rows]
    values, counts = timeline.actual[rows, target], np.maximum(np.bincount(series), 1)
    centred = values - (np.bincount(series, values) / counts)[series]
    return centred / np.maximum(np.sqrt(np.bincount(series, centred**2) / counts), 1e-300)[series]
