"""The automatic model of classes that the field only hints at, such as terciles of distant rain."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from climatorch.core.parts import storable
from climatorch.jobs.fields.eof_model import EofModel
from climatorch.jobs.fields.task import FieldTask
from climatorch.samples.maps.maps import Maps
from climatorch.targets.numbers import Numbers
from climatorch.time.axis import TimeAxis
from climatorch.training.trained import TrainedNet


@storable("class_chances")
@dataclass(frozen=True)
class ClassChances:
    """A regression of each class's indicator. Without skill, it gives the classes' shares."""

    regression: EofModel
    least_chance: float = 0.005

    @classmethod
    def fit(cls, task: FieldTask, window: int | None) -> "ClassChances":
        indicators = (task.ahead[..., None] == np.arange(task.n_classes)) + 0 * task.ahead[
            ..., None
        ]
        wanted = indicators.reshape(len(indicators), -1)
        return cls(
            EofModel.fit(replace(task, ahead=wanted, target=Numbers.fit(wanted.ravel())), window)[0]
        )

    @property
    def windows(self) -> tuple[int, ...]:
        return self.regression.windows

    @property
    def nets(self) -> list[TrainedNet]:
        return self.regression.nets

    @property
    def n_weights(self) -> int:
        return self.regression.n_weights

    def outputs(
        self, maps: Maps, origins: np.ndarray, axis: TimeAxis, device: torch.device
    ) -> np.ndarray:
        """Logits."""
        return np.log(self.regression.outputs(maps, origins, axis, device).clip(self.least_chance))
