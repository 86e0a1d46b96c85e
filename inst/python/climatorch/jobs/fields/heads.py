"""One lead's output: a blend of forecasts, weighted by how each did on held-out blocks of time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from climatorch.jobs.fields.lags import History
from climatorch.jobs.fields.task import FieldTask
from climatorch.linear.affine import Affine
from climatorch.linear.blending import blend_shares
from climatorch.linear.eofs import TINY
from climatorch.linear.logistic import fit_logistic
from climatorch.linear.ridge import Moments, Ridge, ridge_by_folds

# A light penalty, which only keeps well-separated classes from giving infinite logits.
LINK_STRENGTH = 10.0
UNSEEN_LOGIT = -30.0
# The forecast is never damped to a constant, whose correlation would be undefined.
MOST_DAMPING = 0.01
# The direct regressions were tuned on the held-out blocks, so they must clearly help there.
BLEND_CAUTION = 0.1


@dataclass(frozen=True)
class Candidate:
    """One way to forecast: its map of the inputs, and each row's output while it was held out."""

    affine: Affine
    held_out: np.ndarray

    def then(self, link: Affine) -> "Candidate":
        return Candidate(self.affine.then(link), link(self.held_out))

    @classmethod
    def blended(cls, candidates: list["Candidate"], shares: np.ndarray) -> "Candidate":
        parts = zip(
            *((c.affine.weights, c.affine.bias, c.held_out) for c in candidates), strict=True
        )
        weights, bias, held_out = (np.tensordot(shares, part, 1) for part in parts)
        return cls(Affine(weights, bias), held_out)


def fit_head(
    task: FieldTask,
    at: int,
    history: History,
    inputs: np.ndarray,
    evolved: np.ndarray,
    weights: np.ndarray,
) -> Candidate:
    """A map from `inputs` and `evolved`, side by side, to a value or to class logits.

    The evolved state is best where the field shows the target itself. A direct regression also
    serves a target that only follows the field, such as rain elsewhere.
    """
    rows, lead = history.positions[:, 0], task.leads[at]
    target = task.ahead[rows, at]
    folds = task.folds(rows, lead, history.length)
    if not task.n_classes:
        own, direct = _candidates(
            ridge_by_folds(inputs, [target[:, None]], folds, weights), evolved
        )
        own = own.then(_value_link(task, history.state, evolved, target))
        return _blend([own, direct], lambda outputs: weights @ (outputs[:, 0] - target) ** 2)
    codes = target.astype(int)
    # Regress both on the class and on the later state. The state also tells how far inside its
    # class a map lies, but it is of no use where the field does not show the class.
    later = _later_state(history.state, task.maps.shifted(np.array([lead]))[rows, 0], codes)
    direct_fits = ridge_by_folds(inputs, [later, task.target.least_squares(target)], folds, weights)
    weights = weights * task.target.weights(task.ahead, task.options.class_weights)[codes]
    candidates = [
        one.then(_class_link(one.held_out, codes, weights, task.n_classes))
        for one in _candidates(direct_fits, evolved)
    ]
    each = np.arange(len(codes))
    return _blend(candidates, lambda logits: -weights @ special.log_softmax(logits, 1)[each, codes])


def _candidates(direct: list[tuple[Affine, np.ndarray]], evolved: np.ndarray) -> list[Candidate]:
    """The evolved state as it is, then the direct regressions, each as a map of all columns."""
    n_inputs, n_states = len(direct[0][0].weights), evolved.shape[1]
    picked = Affine(np.eye(n_inputs + n_states, n_states, -n_inputs), np.zeros(n_states))
    return [Candidate(picked, evolved)] + [
        Candidate(Affine(np.pad(head.weights, ((0, n_states), (0, 0))), head.bias), held_out)
        for head, held_out in direct
    ]


def _blend(candidates: list[Candidate], loss: Callable[[np.ndarray], float]) -> Candidate:
    """The first candidate alone, unless the held-out blocks clearly favour a blend."""
    prior = np.eye(len(candidates))[0]
    shares = blend_shares([one.held_out for one in candidates], loss, prior, BLEND_CAUTION)
    return Candidate.blended(candidates, shares)


def _later_state(state: np.ndarray, positions: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The state at each target's time or, where the field lacks that map, its class's mean."""
    later = pd.DataFrame(state).reindex(positions).reset_index(drop=True)
    return later.fillna(later.groupby(codes).transform("mean")).fillna(0).to_numpy()


def _value_link(
    task: FieldTask, state: np.ndarray, held_out: np.ndarray, target: np.ndarray
) -> Affine:
    """The target given its state, damped as far as the held-out forecasts deserve."""
    known = ~np.isnan(task.now)
    link = Ridge(Moments.of(state[known], task.now[known, None])).fit(1.0)
    signal, centred = held_out @ link.weights[:, 0], target - link.bias[0]
    # A factor above one would chase a trend that the held-out forecasts fell short of.
    damping = np.clip(centred @ signal / max(signal @ signal, TINY), MOST_DAMPING, 1)
    return Affine(damping * link.weights, link.bias)


def _class_link(
    held_out: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_classes: int
) -> Affine:
    """Learn class logits from forecasts that did not see their own labels."""
    link = Affine(np.zeros((held_out.shape[1], n_classes)), np.full(n_classes, UNSEEN_LOGIT))
    if np.ptp(codes):
        logits, seen = fit_logistic(held_out, codes, LINK_STRENGTH, weights / weights.mean())
        link.weights[:, seen], link.bias[seen] = logits.weights, logits.bias
    else:
        link.bias[codes[0]] = 0
    return link
