"""The inputs of the automatic field model: leading patterns, the target's own state, the season."""

from dataclasses import dataclass

import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from climatorch.data.fields.calendars import Clock, harmonics
from climatorch.data.fields.maps import Maps
from climatorch.models.blocked_ridge import Affine, BlockedRidge, time_folds
from climatorch.models.field_task import MIN_ORIGINS, FieldTask
from climatorch.storage import storable

N_PATTERNS = 120
N_LAGGED_PATTERNS = 60
N_SEASONAL_PATTERNS = 15
MAX_MAPS_FOR_PATTERNS = 5000
MAX_STATES = 4
# The steps back at which each averaged stretch of history begins. Older steps are pooled more.
PATTERN_LAGS = (0, 1, 3, 6, 12, 24, 48)
STATE_LAGS = (0, 1, 2, 3, 6, 12, 24, 48)
LAG_DECAY = 0.9
STATE_WEIGHT = 1.5
SEASONAL_WEIGHT = 0.5
LOGISTIC_STRENGTHS = (0.03, 0.3, 3.0, 30.0)


@storable
@dataclass(frozen=True)
class Patterns:
    """`scores` projects a map on the leading EOFs; `state` estimates the target from those.

    A forecast may not read past labels, so the state stands in for them. For classes it is the
    continuous index that best separates them, which says how far inside its class a map lies.
    """

    scores: Affine
    state: Affine

    @classmethod
    def fit(cls, task: FieldTask) -> "Patterns":
        rows = task.maps.values.reshape(len(task.ahead), -1)
        roots = np.sqrt(task.cell_weights / task.cell_weights.mean()).astype(np.float32).ravel()
        sample = rows[:: -(-len(rows) // MAX_MAPS_FOR_PATTERNS)]
        centre = sample.mean(axis=0)
        count = min(N_PATTERNS, *sample.shape)
        _, sizes, directions = randomized_svd(
            (sample - centre) * roots, count, n_iter=4, random_state=0
        )
        # Scores keep their own variances, so that one penalty shrinks the faint patterns most.
        weights = (directions * roots).T * np.float32(np.sqrt(len(sample)) / sizes[0])
        scores = Affine(weights, -centre @ weights)
        return cls(scores, _fit_state(task, scores(rows).astype(float)))

    def project(self, maps: Maps) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores(maps.values.reshape(len(maps.ticks), -1)).astype(float)
        return scores, self.state(scores)


def _fit_state(task: FieldTask, scores: np.ndarray) -> Affine:
    known = ~np.isnan(task.now)
    inputs, now, ticks = scores[known], task.now[known], task.maps.ticks[known]
    if len(np.unique(ticks)) < MIN_ORIGINS or np.ptp(now) == 0:
        return Affine(np.zeros((scores.shape[1], 1)), np.zeros(1))
    if task.n_classes:
        state = _separating_directions(inputs, now.astype(int), ticks)
    else:
        state = BlockedRidge(inputs, ticks, np.ones(len(now)), 0).fit([now[:, None]])[0][0]
    values = state(scores)
    _, sizes, directions = np.linalg.svd(values - values.mean(axis=0), full_matrices=False)
    count = min(MAX_STATES, max(1, task.n_classes - 1))
    weights = directions[:count].T * np.sqrt(len(values)) / max(sizes[0], 1e-12)
    return state.then(Affine(weights, -values.mean(axis=0) @ weights))


def fit_logistic(
    inputs: np.ndarray, codes: np.ndarray, strength: float, weights: np.ndarray | None = None
) -> tuple[Affine, np.ndarray]:
    """The logits of the classes present, and those classes."""
    fitted = LogisticRegression(C=strength, max_iter=1000).fit(inputs, codes, weights)
    signs = np.array([[-0.5], [0.5]]) if len(fitted.classes_) == 2 else np.ones((1, 1))
    return Affine((signs * fitted.coef_).T, signs[:, 0] * fitted.intercept_), fitted.classes_


def _separating_directions(inputs: np.ndarray, codes: np.ndarray, ticks: np.ndarray) -> Affine:
    def held_out_loss(strength: float) -> float:
        total = 0.0
        for block, _ in time_folds(ticks, 0):
            if len(np.unique(codes[~block])) > 1:
                logits, classes = fit_logistic(inputs[~block], codes[~block], strength)
                chances = special.log_softmax(logits(inputs[block]), axis=1)
                total -= chances[codes[block][:, None] == classes].sum()
        return total

    return fit_logistic(inputs, codes, min(LOGISTIC_STRENGTHS, key=held_out_loss))[0]


def lagged_inputs(
    scores: np.ndarray, state: np.ndarray, histories: np.ndarray, ticks: np.ndarray, clock: Clock
) -> np.ndarray:
    """One row for each row of `histories`, whose origin is at `ticks`."""
    past = _stretches(scores[:, :N_LAGGED_PATTERNS], histories, PATTERN_LAGS)
    past = [stretch * LAG_DECAY**age for age, stretch in enumerate(past)]
    # Warm and cold states need not evolve as mirror images.
    own = [*_stretches(state, histories, STATE_LAGS), np.abs(state[histories[:, 0]])]
    states = STATE_WEIGHT * np.hstack(own)
    columns = [*past, scores[histories[:, 0], N_LAGGED_PATTERNS:], states]
    leading = SEASONAL_WEIGHT * np.hstack([stretch[:, :N_SEASONAL_PATTERNS] for stretch in past])
    waves = harmonics(clock.parts(ticks), 2)
    seasonal = [np.hstack([leading, states]) * waves[:, [at]] for at in (0, 1)]
    return np.hstack([*columns, *seasonal, 2 * waves])


def _stretches(
    values: np.ndarray, histories: np.ndarray, lags: tuple[int, ...]
) -> list[np.ndarray]:
    starts = [lag for lag in lags if lag < histories.shape[1]]
    return [values[part].mean(axis=1) for part in np.split(histories, starts[1:], axis=1)]
