"""The automatic model of places: regressions on the field's EOFs, and networks where they help.

A few dozen noisy seasons support only the leading EOFs. Thousands of days support the faint ones
too, which hold the gradients that drive local weather, and a network. Held-out blocks decide.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from climatorch.core.parts import storable
from climatorch.jobs.fields.heads import Candidate
from climatorch.jobs.fields.inertia import Inertia
from climatorch.jobs.fields.lags import stretches
from climatorch.jobs.fields.patterns import N_PATTERNS, eof_scores, field_eofs
from climatorch.jobs.fields.task import FieldTask
from climatorch.linear.affine import Affine
from climatorch.linear.blending import blend_shares
from climatorch.linear.ridge import ridge_by_folds
from climatorch.nets import MLP
from climatorch.samples.maps.maps import Maps
from climatorch.time.axis import TimeAxis
from climatorch.time.cycles import harmonics
from climatorch.training.batches import ArrayBatches
from climatorch.training.trained import TrainedNet

# The step before the origin shows which way things move. Older ones mostly add noise.
WINDOW = 2
BLEND_CAUTION = 0.002
# With fewer origins a network only learns noise. Months and longer steps hold less signal each.
DAYS_FOR_NETS = 700
MONTHS_FOR_NETS = 3000
NET = MLP(hidden_units=(256, 128), dropout=0)
# For 1,000 origins. The steps grow with the root of their number.
NET_STEPS = 600
LEAST_NET_SHARE = 0.15
TRAINING: dict[str, Any] = {
    "optimizer": "adamw",
    "learn_rate": 0.004,
    "penalty": 0.3,
    "schedule": "one_cycle",
    "batch_size": 64,
}


@dataclass(frozen=True)
class Prior:
    """How readily each input is believed, as its weight under a ridge penalty.

    Only the first `n_eofs` count. Each is weighted by its own deviation, to the power `power`.
    """

    n_eofs: int
    power: float
    past: float
    seasonal: float


PRIORS = (Prior(10, 1.5, 0.5, 2.0), Prior(30, 1.0, 0.5, 0.7), Prior(N_PATTERNS, 0.7, 0.3, 0.1))
NET_PRIOR = Prior(N_PATTERNS, 1.1, 0.4, 0.0)
NET_INPUT_NORM = 4.0


@storable("eof_inputs")
@dataclass(frozen=True)
class EofInputs:
    """A map's scores over their `deviations`; those of earlier maps; and some by the season."""

    eofs: Affine
    deviations: np.ndarray
    windows: tuple[int, ...]
    stretch_starts: tuple[int, ...] = (1, 2, 3, 6, 12, 24, 48)
    n_older: int = 30
    n_seasonal: int = 15

    def __call__(self, maps: Maps, origins: np.ndarray, axis: TimeAxis) -> np.ndarray:
        scores = eof_scores(self.eofs, maps) / self.deviations
        positions = maps.histories(self.windows[-1])[origins]
        for age in range(1, positions.shape[1]):
            # Where a map lacks, as before the first day of a winter, the next stands in for it.
            is_absent = positions[:, age] < 0
            positions[is_absent, age] = positions[is_absent, age - 1]
        waves = harmonics(axis.step_parts(maps.steps[origins]), 2).astype(np.float32)
        now, past = scores[origins], self._past(scores, positions)
        seasonal = [now[:, : self.n_seasonal] * wave[:, None] for wave in waves.T]
        return np.hstack([now, *past, *seasonal, waves])

    def weights(self, prior: Prior) -> np.ndarray:
        own = self.deviations**prior.power * (np.arange(len(self.deviations)) < prior.n_eofs)
        past = self._past(own[None], np.zeros((1, self.windows[-1]), int))
        seasonal = [prior.seasonal * share * own[: self.n_seasonal] for share in (1, 1, 0.7, 0.7)]
        return np.hstack([own, *(prior.past * one[0] for one in past), *seasonal, [0.5] * 4])

    def _past(self, scores: np.ndarray, positions: np.ndarray) -> list[np.ndarray]:
        older = stretches(scores[:, : self.n_older][positions], self.stretch_starts)[2:]
        return [scores[column] for column in positions.T[1:2]] + older


@storable("eof_model")
@dataclass(frozen=True)
class EofModel:
    """`linear` plus the mean of `nets` times `net_shares`. They read inputs times `net_weights`."""

    inputs: EofInputs
    linear: Affine
    nets: list[TrainedNet]
    net_weights: np.ndarray
    net_shares: np.ndarray
    inertia: Inertia | None

    @classmethod
    def fit(cls, task: FieldTask, window: int | None) -> tuple["EofModel", np.ndarray]:
        """Also the outputs for each map while it was held out, or NaN."""
        origins = task.origins(window or 1)
        task.require_folds(window or 1)
        windows = (window,) if window else (1, WINDOW)
        eofs = field_eofs(task.maps, task.cell_weights, N_PATTERNS)
        deviations = eof_scores(eofs, task.maps).std(axis=0)
        reader = EofInputs(eofs, np.maximum(deviations, 1e-4), windows)
        inputs, wanted = reader(task.maps, origins, task.axis), task.ahead[origins]
        by_lead = np.split(wanted, len(task.leads), axis=1)
        fits = [
            _regression(task, reader, inputs, origins, *one)
            for one in zip(task.leads, by_lead, strict=True)
        ]
        linear = Affine(
            *(np.hstack([getattr(f.affine, part) for f in fits]) for part in ("weights", "bias"))
        )
        found, weights = np.hstack([one.held_out for one in fits]), reader.weights(NET_PRIOR)
        weights *= NET_INPUT_NORM / np.linalg.norm(weights)
        nets, shares, inertia = list[TrainedNet](), np.zeros(wanted.shape[1]), None
        is_long = len(origins) >= (MONTHS_FOR_NETS if task.axis.unit == "month" else DAYS_FOR_NETS)
        if is_long:
            nets, by_nets = _fold_nets(task, _weighted(inputs, weights), origins, window or 1)
            shares = _net_shares(wanted, found, by_nets, len(task.leads))
            found, nets = found + shares * (by_nets - found), nets if shares.any() else []
        else:
            task.note_unused_options()
        held_out = np.full(task.ahead.shape, np.nan)
        held_out[origins] = found
        if is_long and not window and (inertia := Inertia.fit(task.maps, held_out, task.ahead)):
            held_out = inertia(task.maps, held_out)
        linear = Affine(linear.weights * (1 - shares), linear.bias * (1 - shares))
        return cls(reader, linear.astype(np.float32), nets, weights, shares, inertia), held_out

    @property
    def windows(self) -> tuple[int, ...]:
        return self.inputs.windows + (self.inertia.steps[-1:] if self.inertia else ())

    @property
    def n_weights(self) -> int:
        return int(np.count_nonzero(self.linear.weights)) + sum(n.n_weights for n in self.nets)

    def outputs(
        self, maps: Maps, origins: np.ndarray, axis: TimeAxis, device: torch.device
    ) -> np.ndarray:
        inputs = self.inputs(maps, np.arange(len(maps.steps)) if self.inertia else origins, axis)
        outputs = self.linear(inputs)
        if self.nets:
            data = ArrayBatches(_weighted(inputs, self.net_weights), None, device)
            outputs += self.net_shares * np.mean([n.outputs(data, device) for n in self.nets], 0)
        return self.inertia(maps, outputs)[origins] if self.inertia else outputs


def _weighted(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (inputs * weights)[:, weights > 0]


def _regression(
    task: FieldTask,
    reader: EofInputs,
    inputs: np.ndarray,
    origins: np.ndarray,
    lead: int,
    wanted: np.ndarray,
) -> Candidate:
    """A blend of ridges, one for each prior: the simplest alone, unless the others do better."""
    known = ~np.isnan(wanted).any(axis=1)
    folds, truth = task.folds(origins[known], lead, reader.windows[0]), wanted[known]
    candidates = []
    for prior in PRIORS:
        weights = reader.weights(prior)
        ((fit, held),) = ridge_by_folds(_weighted(inputs[known], weights), [truth], folds)
        picked = Affine(np.diag(weights)[:, weights > 0], np.zeros(len(fit.weights)))
        candidates.append(Candidate(picked.then(fit), held))
    shares = blend_shares(
        [one.held_out for one in candidates],
        lambda found: np.square(found - truth).sum(),
        np.eye(len(PRIORS))[0],
        BLEND_CAUTION,
    )
    blend, held_out = Candidate.blended(candidates, shares), np.full(wanted.shape, np.nan)
    held_out[known] = blend.held_out
    return replace(blend, held_out=held_out)


def _fold_nets(
    task: FieldTask, inputs: np.ndarray, origins: np.ndarray, window: int
) -> tuple[list[TrainedNet], np.ndarray]:
    """A network for each block that is left out. Together they are also the ensemble."""
    wanted, nets = task.ahead[origins], []
    held_out = np.empty(wanted.shape)
    for held, skipped in task.folds(origins, max(task.leads), window):
        train, tested = (
            ArrayBatches(inputs[rows], wanted[rows], task.device) for rows in (~skipped, held)
        )
        n_steps = NET_STEPS * (len(train) / 1000) ** 0.5
        epochs = max(2, round(n_steps * TRAINING["batch_size"] / len(train)))
        options = task.options.completed(**TRAINING, epochs=epochs)
        nets.append(
            TrainedNet.fit(
                NET,
                wanted.shape[1],
                train,
                tested if options.stop_iter else None,
                task.loss(),
                options,
                task.rng,
            )
        )
        held_out[held] = nets[-1].outputs(tested, task.device)
    return nets, held_out


def _net_shares(
    wanted: np.ndarray, linear: np.ndarray, by_nets: np.ndarray, n_leads: int
) -> np.ndarray:
    """For each output, the share that gives its lead the least squared error."""
    gaps, errors = ((one - linear).reshape(len(wanted), n_leads, -1) for one in (by_nets, wanted))
    shares = np.nansum(gaps * errors, axis=(0, 2)) / np.nansum(gaps**2, axis=(0, 2)).clip(1e-30)
    return np.where(shares < LEAST_NET_SHARE, 0, shares.clip(max=1)).repeat(gaps.shape[2])
