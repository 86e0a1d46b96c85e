"""A network on stacked maps, with its own outputs for each lead."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from climatorch.core import memory
from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.jobs.fields.task import FieldTask
from climatorch.nets import MLP, Linear, Net
from climatorch.samples.maps.maps import Maps
from climatorch.time.axis import TimeAxis
from climatorch.time.splits import Record
from climatorch.training.maps import MapBatches
from climatorch.training.options import TrainOptions, tuned_training
from climatorch.training.trained import TrainedNet

# On a grid this coarse, pooling would lose the positions that tell places apart.
FEW_CELLS = 400


@storable("field_net")
@dataclass(frozen=True)
class FieldNet:
    nets: list[TrainedNet]
    window: int

    @classmethod
    def fit(cls, task: FieldTask, net: Net, window: int) -> tuple["FieldNet", np.ndarray]:
        """Also the outputs for the maps that validated it, and NaN for the others."""
        origins, histories = task.origins(window), task.maps.histories(window)
        options = _options(task, net, window)
        train, held = _split(task, origins, options.setting("validation"))

        def batches(rows: np.ndarray) -> MapBatches:
            return MapBatches(task.maps, histories[rows], task.ahead[rows], task.device)

        is_to_places = task.ahead.shape[1] > len(task.leads)
        if is_to_places and math.prod(task.maps.values.shape[2:]) <= FEW_CELLS:
            net = net.with_defaults(filters=(32, 32, 16), max_pool=1, pool_to=0)
        net = net.with_defaults(filters=(8, 16, 32), dropout=0.2)
        validation = batches(held) if len(held) else None
        held_out = np.full((len(task.ahead), task.ahead.shape[1] * task.target.width), np.nan)
        trained = TrainedNet.fit(
            net, held_out.shape[1], batches(train), validation, task.loss(), options, task.rng
        )
        if validation is not None:
            held_out[held] = trained.outputs(validation, task.device)
        return cls([trained], window), held_out

    @property
    def windows(self) -> tuple[int, ...]:
        return (self.window,)

    @property
    def n_weights(self) -> int:
        return self.nets[0].n_weights

    def outputs(
        self, maps: Maps, origins: np.ndarray, axis: TimeAxis, device: torch.device
    ) -> np.ndarray:
        data = MapBatches(maps, maps.histories(self.window)[origins], None, device)
        return self.nets[0].outputs(data, device)


def _options(task: FieldTask, net: Net, window: int) -> TrainOptions:
    tuned = tuned_training(len(task.ahead), n_steps=1000, steps_per_epoch=32, epochs=(10, 100))
    if task.maps.is_on_disk:
        tuned["batch_size"] = min(
            tuned["batch_size"], max(2, memory.per_block(window * task.maps.map_bytes))
        )
    if isinstance(net, Linear | MLP):
        # Neighbouring cells move together, so a dense layer's steps add up over all of them.
        n_inputs = window * math.prod(task.maps.values.shape[1:])
        tuned["learn_rate"] = min(tuned["learn_rate"], 1 / n_inputs)
    return task.options.completed(**tuned, stop_iter=max(10, tuned["epochs"] // 3))


def _split(task: FieldTask, origins: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray]:
    """Validate on the last origins. No training target lies among theirs."""
    if not share:
        return origins, origins[:0]
    steps = task.maps.steps[origins]
    record = Record(task.axis.step_ticks(np.unique(steps)), task.axis)
    # However small the share, one step validates.
    start = task.axis.first_step_from(record.cut(max(share, 1 / len(record.ticks)), "validation"))
    train = origins[steps + max(task.leads) + task.span <= start + min(task.leads)]
    if not len(train) or np.isnan(task.ahead[train]).all(axis=0).any():
        raise InputError(
            f"A `validation` share of {share:g} leaves none of {len(origins)} origins to train "
            "some lead on. Lower it."
        )
    return train, origins[steps >= start]
