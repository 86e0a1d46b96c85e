"""A network on stacked maps, with its own outputs for each lead."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy import special
from torch import Tensor

from climatorch.core import memory
from climatorch.core.errors import InputError
from climatorch.core.storage import storable
from climatorch.jobs.base import SEED_LIMIT
from climatorch.jobs.cases.nets import MIN_CASES_TO_CALIBRATE
from climatorch.jobs.fields.task import FieldTask
from climatorch.models import calibration
from climatorch.nets import MLP, Linear, Net
from climatorch.samples.maps.maps import Maps
from climatorch.time.calendars import Clock
from climatorch.training.batches import Inputs, LabelledBatches
from climatorch.training.loop import Loss
from climatorch.training.options import TrainOptions, tuned_training
from climatorch.training.trained import TrainedNet


class MapBatches(LabelledBatches):
    """Each map is held once, on the device or on disk. Windows are stacked a batch at a time."""

    def __init__(
        self, maps: Maps, histories: np.ndarray, targets: np.ndarray | None, device: torch.device
    ) -> None:
        super().__init__(len(histories), targets, device)
        self._maps, self._histories = maps, torch.tensor(histories)
        self._held = None if maps.is_on_disk else self._on_device(maps)
        self.shape = (histories.shape[1] * maps.values.shape[1], *maps.values.shape[2:])

    def inputs(self, rows: Tensor, training: bool) -> Inputs:
        positions = self._histories[rows].flatten()
        if self._held is None:
            stacked = self._on_device(self._maps.in_memory(positions.numpy()))
        else:
            stacked = self.pick(self._held, positions)
        return (stacked.view(len(rows), *self.shape),)

    def _on_device(self, maps: Maps) -> Tensor:
        return torch.from_numpy(np.require(maps.values, np.float32, ["C", "W"])).to(
            self.device, non_blocking=True
        )


@storable
@dataclass(frozen=True)
class FieldNet:
    """`temperatures` has one for each lead of a classifier, and is None for regression."""

    trained: TrainedNet
    window: int
    n_leads: int
    temperatures: np.ndarray | None

    @classmethod
    def fit(cls, task: FieldTask, net: Net, window: int) -> "FieldNet":
        origins, n_leads = task.origins(window), len(task.leads)
        histories, options = task.maps.histories(window), _options(task, net, window)
        train, held = _split(task, origins, options.setting("validation"))
        data, validation = (
            MapBatches(task.maps, histories[rows], task.ahead[rows], task.device)
            if len(rows)
            else None
            for rows in (train, held)
        )
        assert data is not None
        net = net.with_defaults(filters=(8, 16, 32), dropout=0.2)
        n_outputs, seed = n_leads * max(1, task.n_classes), int(task.rng.integers(SEED_LIMIT))
        trained = TrainedNet.fit(net, n_outputs, data, validation, _loss(task), options, seed)
        temperatures = np.ones(n_leads) if task.n_classes else None
        if temperatures is not None and validation is not None:
            logits = trained.outputs(validation, task.device).reshape(len(held), n_leads, -1)
            temperatures[:] = list(map(_temperature, logits.swapaxes(0, 1), task.ahead[held].T))
        return cls(trained, window, n_leads, temperatures)

    @property
    def windows(self) -> tuple[int, ...]:
        return (self.window,)

    def outputs(
        self, maps: Maps, origins: np.ndarray, clock: Clock, device: torch.device
    ) -> np.ndarray:
        data = MapBatches(maps, maps.histories(self.window)[origins], None, device)
        outputs = self.trained.outputs(data, device).reshape(len(origins), self.n_leads, -1)
        if self.temperatures is None:
            return outputs.astype(float)
        return special.softmax(outputs / self.temperatures[:, None], axis=2)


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
    ticks = task.maps.ticks[origins]
    start = np.quantile(np.unique(ticks), 1 - share, method="higher")
    train = origins[ticks + max(task.leads) < start + min(task.leads)]
    if not len(train) or np.isnan(task.ahead[train]).all(axis=0).any():
        raise InputError(
            f"A `validation` share of {share:g} leaves none of {len(origins)} origins to train "
            "some lead on. Lower it."
        )
    return train, origins[ticks >= start]


def _loss(task: FieldTask) -> Loss:
    """Missing targets get no weight. Picking out the others would wait for the device."""
    entropy = None if task.class_task is None else task.class_task.loss(0.0, reduction="none")

    def loss(outputs: Tensor, targets: Tensor) -> Tensor:
        known, filled = ~targets.isnan().flatten(), targets.nan_to_num().flatten()
        if entropy is None:
            each = (outputs.flatten() - filled).square()
        else:
            each = entropy(outputs.reshape(len(filled), -1), filled.long())
        return each.where(known, 0).sum() / known.sum()

    return loss


def _temperature(logits: np.ndarray, codes: np.ndarray) -> float:
    known = ~np.isnan(codes)
    if known.sum() < MIN_CASES_TO_CALIBRATE:
        return 1.0
    return calibration.fit_temperature(logits[known], codes[known].astype(int))
