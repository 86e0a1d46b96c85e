"""A small network that imitates the ensemble on short series, and is a hundred times as quick.

This is distillation: it learns the ensemble's outputs for many blends of the training series.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from climatorch.core.parts import storable
from climatorch.io.panel import panel_of_block
from climatorch.io.tables import blocks
from climatorch.jobs.cases.task import CaseTask
from climatorch.jobs.series.ensemble import Ensemble
from climatorch.jobs.series.views import SeriesView
from climatorch.linear.affine import Affine
from climatorch.nets.mlp import MLP
from climatorch.samples.cases.cases import Cases
from climatorch.samples.scaling import Scaler
from climatorch.training.batches import ArrayBatches
from climatorch.training.trained import TrainedNet

LONGEST = 50
FEWEST_CASES = 50
# The share of the series that must have one length.
ALIKE = 0.8
HIDDEN_UNITS = (112, 64)
BATCH = 128
EPOCHS = 10
# A third of the blends each get noise of this size, in standard deviations.
NOISE = (0, 0.05, 0.2)
CASES_PER_BLOCK = 4096
LEAST_SPREAD = 0.5
FIRST_LAYER = "encoder.layers.0"


def is_short(cases: Cases) -> bool:
    """Whether a student can stand in for the ensemble, as on a pixel's year of satellite passes."""
    if cases.series is None or cases.features is not None or len(cases) < FEWEST_CASES:
        return False
    length = np.median(cases.series.lengths)
    return bool(1 < length <= LONGEST and np.mean(cases.series.lengths == length) >= ALIKE)


@storable("student")
@dataclass(frozen=True)
class Student:
    """The net reads each variable's values, in order and sorted. `scale` undoes its outputs'."""

    view: SeriesView
    nets: list[TrainedNet]
    scale: Scaler
    shape: tuple[int, ...]

    @classmethod
    def fit(cls, task: CaseTask, teacher: Ensemble, novel: float = 0) -> tuple["Student", float]:
        """Also its mean squared departure from the teacher, on blends that it did not learn.

        The last share, `novel`, of the blends lie as far out as new series do.
        """
        view, cases = teacher.series, task.labelled.cases
        assert view is not None
        count = int(np.clip(250 * len(cases) ** 0.5, 3000, 100_000))
        series, n_novel = _block(view, cases, slice(None)), int(novel * count)
        blends = _blends(series, count, task.rng)
        blends[count - n_novel :] = _novel(series, n_novel, task.rng)
        panel = panel_of_block(blends.transpose(0, 2, 1), view.variables)
        wanted = teacher.scaled_outputs(Cases(panel.ids, panel))
        flat, inputs = wanted.reshape(count, -1), _inputs(blends)
        # Logits share one scale, so that each error counts alike. A spread has its own.
        scale = Scaler(
            flat.mean(axis=0),
            np.broadcast_to(wanted.std(axis=0).mean(axis=0), wanted.shape[1:]).ravel() + 1e-9,
        )
        conditioning, n_learned = _conditioning(inputs, view.length), count * 19 // 20
        data = ArrayBatches(
            conditioning(inputs[:n_learned]), scale.transform(flat[:n_learned]), task.device
        )
        options = task.options.completed(
            optimizer="adamw",
            learn_rate=0.012,
            penalty=0.03,
            schedule="one_cycle",
            batch_size=BATCH,
            epochs=EPOCHS,
        )
        net = TrainedNet.fit(
            MLP(HIDDEN_UNITS), flat.shape[1], data, None, nn.functional.mse_loss, options, task.rng
        )
        student = cls(view, [_with_first(net, conditioning)], scale, wanted.shape[1:])
        errors = student._answers(inputs[n_learned:], task.device) - flat[n_learned:]
        return student, float(np.square(errors[:, 0]).mean())

    @property
    def views(self) -> list[SeriesView]:
        return [self.view]

    @property
    def n_weights(self) -> int:
        return self.nets[0].n_weights

    def outputs(self, cases: Cases, device: torch.device) -> np.ndarray:
        parts = (
            _inputs(_block(self.view, cases, rows)) for rows in blocks(len(cases), CASES_PER_BLOCK)
        )
        outputs = np.vstack([self._answers(one, device) for one in parts]).reshape(-1, *self.shape)
        if outputs.ndim == 3:
            outputs[..., 1].clip(LEAST_SPREAD, out=outputs[..., 1])
        return outputs

    def _answers(self, inputs: np.ndarray, device: torch.device) -> np.ndarray:
        with torch.no_grad():
            found = self.nets[0].module(device).eval()(torch.from_numpy(inputs).to(device))
        return self.scale.inverse(found.cpu().numpy())


def _block(view: SeriesView, cases: Cases, rows: slice) -> np.ndarray:
    """(cases, variables, steps), scaled. A series that lacks its ends holds its outer values."""
    assert cases.series is not None
    panel, length = cases.series, view.length
    offsets = panel.offsets[rows.start : rows.stop and rows.stop + 1]
    lengths = np.diff(offsets)[:, None]
    if view.z_score or (lengths != length).any():
        panel = view.scaled(cases.take(np.arange(len(cases))[rows]))
        first = (panel.starts[:, None] if panel.axis is None else 0 * lengths).clip(
            0, (length - lengths).clip(0)
        )
        held = (np.arange(length) - first).clip(0, lengths - 1)
        steps = np.where(
            (lengths <= length) & (2 * lengths >= length),
            held,
            np.arange(length) * lengths // length,
        )
        return (
            panel.values[panel.offsets[:-1, None] + steps]
            .transpose(0, 2, 1)
            .astype("f4", order="C")
        )
    series = panel.values[offsets[0] : offsets[-1]].reshape(len(lengths), length, -1)
    block = np.empty((len(series), series.shape[2], length), np.float32)
    for at, (centre, scale) in enumerate(zip(view.scaler.centre, view.scaler.scale, strict=True)):
        block[:, at] = (series[..., at] - centre) * (1 / scale)
    return block


def _inputs(block: np.ndarray) -> np.ndarray:
    inputs = np.concatenate([block, block], axis=1)
    inputs[:, block.shape[1] :].sort()
    return inputs.reshape(len(block), -1)


def _blends(series: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Mostly near one series, and a sixth of them that series itself."""
    own, other = series[rng.integers(len(series), size=(2, count))]
    shares = rng.beta(0.5, 0.5, (count, 1, 1)) * (np.arange(count) % 6 > 0)[:, None, None]
    noise = rng.standard_normal(own.shape, np.float32) * np.resize(NOISE, count)[:, None, None]
    return (own + shares * (other - own) + noise).astype(np.float32)


def _novel(series: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sums of two series' departures from the mean, with the spread of one."""
    mean, (own, other) = series.mean(axis=0), series[rng.integers(len(series), size=(2, count))]
    return mean + 0.8 * (own - mean) + 0.6 * (other - mean)


def _conditioning(inputs: np.ndarray, length: int) -> Affine:
    """Training is quicker on standardised inputs, with their changes from step to step."""
    identity = np.eye(inputs.shape[1], dtype=np.float32)
    in_order = identity[:, : len(identity) // 2].reshape(len(identity), -1, length)
    weights = np.hstack([identity, np.diff(in_order).reshape(len(identity), -1)])
    sample = inputs[:CASES_PER_BLOCK] @ weights
    spreads = sample.std(axis=0) + 0.05
    return Affine(weights / spreads, -sample.mean(axis=0) / spreads)


def _with_first(net: TrainedNet, conditioning: Affine) -> TrainedNet:
    """The conditioning folds into the first layer, and then costs nothing."""
    weights, bias = (f"{FIRST_LAYER}.{part}" for part in ("weight", "bias"))
    first = conditioning.then(Affine(net.weights[weights].T, net.weights[bias]))
    changed = {weights: np.ascontiguousarray(first.weights.T), bias: first.bias}
    return replace(net, shape=(len(first.weights),), weights=net.weights | changed)
