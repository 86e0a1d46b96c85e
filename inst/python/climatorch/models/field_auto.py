"""The automatic field model: for each lead, ridge regression on lagged patterns.

A century of months holds few independent events, too few for a network to beat this.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import special

from climatorch.data.fields.calendars import Clock
from climatorch.data.fields.maps import Maps
from climatorch.data.fields.targets import keys_of
from climatorch.models.blocked_ridge import Affine, BlockedRidge
from climatorch.models.field_patterns import Patterns, fit_logistic, lagged_inputs
from climatorch.models.field_task import MIN_ORIGINS, FieldTask
from climatorch.storage import storable

WINDOWS = (1, 3, 12)
# Older cases count for less, as climate and observing systems drift: half, per this share of the record.
HALF_LIFE = 1 / 3
CALIBRATION_STRENGTH = 10.0
UNSEEN_LOGIT = -30.0


@storable
@dataclass(frozen=True)
class PatternModel:
    """`heads` has, for each lead, a map from inputs to outputs for each useful window."""

    patterns: Patterns
    heads: list[dict[int, Affine]]
    gives_classes: bool

    @classmethod
    def fit(cls, task: FieldTask, window: int | None) -> "PatternModel":
        windows = WINDOWS if window is None else (window,)
        task.origins(windows[0])
        unused = sorted(set(task.options.given()) - {"class_weights", "device"})
        task.notes.add(
            len(unused), "training option", 'unused, as "auto" is solved exactly', unused
        )
        patterns = Patterns.fit(task)
        scores, state = patterns.project(task.maps)
        heads: list[dict[int, Affine]] = [{} for _ in task.leads]
        best = np.full(task.ahead.shape, np.inf)
        for length in windows:
            histories, usable = task.maps.histories(length), task.usable(length)
            inputs = lagged_inputs(scores, state, histories, task.maps.ticks, task.clock)
            for at, rows in enumerate(usable.T):
                # A longer history must be usual in the record, and do better on the same origins.
                enough = max(MIN_ORIGINS, (~np.isnan(task.ahead[:, at])).sum() / 2)
                if length == windows[0] or rows.sum() >= enough:
                    head, losses = _fit_head(task, at, rows, inputs[rows], state)
                    if losses.sum() < best[rows, at].sum():
                        heads[at][length], best[rows, at] = head, losses
        return cls(patterns, heads, bool(task.n_classes))

    @property
    def windows(self) -> tuple[int, ...]:
        return tuple(sorted({length for heads in self.heads for length in heads}))

    @property
    def n_weights(self) -> int:
        return sum(head.weights.size for heads in self.heads for head in heads.values())

    def outputs(
        self, maps: Maps, origins: np.ndarray, clock: Clock, device: torch.device
    ) -> np.ndarray:
        scores, state = self.patterns.project(maps)
        width = len(self.heads[0][self.windows[0]].bias)
        outputs = np.empty((len(origins), len(self.heads), width))
        for length in self.windows:
            histories = maps.histories(length)[origins]
            whole = (histories >= 0).all(axis=1)
            inputs = lagged_inputs(scores, state, histories, maps.ticks[origins], clock)[whole]
            for at, heads in enumerate(self.heads):
                if length in heads:
                    outputs[whole, at] = heads[length](inputs)
        return special.softmax(outputs, axis=2) if self.gives_classes else outputs


def _fit_head(
    task: FieldTask, at: int, rows: np.ndarray, inputs: np.ndarray, state: np.ndarray
) -> tuple[Affine, np.ndarray]:
    """One lead's model, and its weighted loss on each row while that row was held out."""
    ticks, target = task.maps.ticks[rows], task.ahead[rows, at]
    weights = 0.5 ** ((task.maps.ticks.max() - ticks) / (HALF_LIFE * np.ptp(task.maps.ticks) + 1))
    ridge = BlockedRidge(inputs, ticks, weights, gap=task.leads[at] + max(WINDOWS))
    if task.class_task is None:
        [(head, held_out)] = ridge.fit([target[:, None]])
        return head, weights * (held_out[:, 0] - target) ** 2
    codes = target.astype(int)
    if (by_class := task.class_task.class_weights()) is not None:
        weights = weights * by_class[codes]
    # The later state says more than its class, but only if the field shows the class at all.
    routes = [_later_state(task, task.leads[at], rows, state, codes), np.eye(task.n_classes)[codes]]
    calibrated = [
        _calibrate(*fitted, codes, weights, task.n_classes) for fitted in ridge.fit(routes)
    ]
    return min(calibrated, key=lambda result: result[1].sum())


def _later_state(
    task: FieldTask, lead: int, rows: np.ndarray, state: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    """The state at each target's time or, where the field lacks that map, its class's mean."""
    keys = keys_of(task.maps.members, task.maps.ticks)
    later = pd.DataFrame(state, index=keys).reindex(keys[rows] + lead)
    return later.fillna(later.groupby(codes).transform("mean")).fillna(0).to_numpy()


def _calibrate(
    head: Affine, held_out: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_classes: int
) -> tuple[Affine, np.ndarray]:
    """Learn class probabilities from forecasts that did not see their own labels."""
    link = Affine(np.zeros((held_out.shape[1], n_classes)), np.full(n_classes, UNSEEN_LOGIT))
    if np.ptp(codes):
        logits, seen = fit_logistic(held_out, codes, CALIBRATION_STRENGTH, weights / weights.mean())
        link.weights[:, seen], link.bias[seen] = logits.weights, logits.bias
    else:
        link.bias[codes[0]] = 0
    chances = special.log_softmax(link(held_out), axis=1)[np.arange(len(codes)), codes]
    return head.then(link), -weights * chances
