"""One network, or one for each of several folds, on a view of the cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from climatorch.core.parts import storable
from climatorch.jobs.cases.task import CaseTask, View
from climatorch.nets.base import Net
from climatorch.targets.base import Target
from climatorch.training.batches import Batches
from climatorch.training.options import TrainOptions
from climatorch.training.trained import TrainedNet


@storable("case_nets")
@dataclass(frozen=True)
class CaseNets:
    """Networks whose outputs are averaged."""

    view: Any
    nets: list[TrainedNet]

    @classmethod
    def fit(
        cls,
        task: CaseTask,
        view: View,
        net: Net,
        options: TrainOptions,
        held_out: list[np.ndarray],
        smoothing: float = 0.0,
        bfloat16: bool = False,
    ) -> tuple["CaseNets", Target]:
        """Train a network for each mask of validation rows, and calibrate on those rows."""

        def batches(rows: np.ndarray) -> Batches:
            cases = task.labelled.cases
            cases = cases if rows.all() else cases.take(np.flatnonzero(rows))
            return view.batches(cases, task.encoded[rows], task.device)

        width, loss = task.target.width, task.loss(smoothing)
        nets, outputs = [], np.zeros((len(task.labelled), width), np.float32)
        for held in held_out:
            data, validation = batches(~held), batches(held) if held.any() else None
            nets.append(
                TrainedNet.fit(
                    net, width, data, validation, loss, options, task.rng, None, bfloat16
                )
            )
            if validation is not None:
                outputs[held] = nets[-1].outputs(validation, task.device)
        rows = np.any(held_out, axis=0)
        return cls(view, nets), task.calibrated(rows, outputs[rows])

    @property
    def views(self) -> list[Any]:
        return [self.view]

    @property
    def n_weights(self) -> int:
        return sum(net.n_weights for net in self.nets)

    def outputs(self, cases: Any, device: torch.device) -> np.ndarray:
        return self.batch_outputs(self.view.batches(cases, None, device), device)

    def batch_outputs(self, data: Batches, device: torch.device) -> np.ndarray:
        return np.mean([net.outputs(data, device) for net in self.nets], axis=0)
