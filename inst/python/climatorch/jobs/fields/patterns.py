"""The inputs of the automatic field model: leading patterns, the target's own state, the season."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, special
from sklearn.linear_model import LogisticRegression
from sklearn.utils.extmath import randomized_svd

from climatorch.core import memory
from climatorch.core.storage import storable
from climatorch.jobs.fields.task import MIN_ORIGINS, FieldTask
from climatorch.linear.ridge import Affine, BlockedRidge, time_folds
from climatorch.samples.maps.maps import Maps
from climatorch.time.calendars import Clock, harmonics

N_PATTERNS = 120
N_LAGGED_PATTERNS = 60
N_SEASONAL_PATTERNS = 15
MAX_MAPS_FOR_PATTERNS = 5000
COPIES_OF_SAMPLE = 4
N_STATE_PATTERNS = 30
MAX_STATES = 4
TINY = 1e-12
STRETCH_STARTS = (1, 3, 6, 12, 24, 48)
LAG_DECAY = 0.9
STATE_WEIGHT = 1.5
SEASONAL_WEIGHT = 0.5
LOGISTIC_STRENGTHS = (0.03, 0.3, 3.0, 30.0, 300.0)


@dataclass(frozen=True)
class History:
    """`positions` (origins, steps back) picks from `scores` and `state`, a row for each map."""

    scores: np.ndarray
    state: np.ndarray
    positions: np.ndarray
    ticks: np.ndarray

    @property
    def length(self) -> int:
        return self.positions.shape[1]

    def take(self, origins: np.ndarray) -> "History":
        return replace(self, positions=self.positions[origins], ticks=self.ticks[origins])


@storable
@dataclass(frozen=True)
class Patterns:
    """`scores` projects a map on the leading EOFs; `state` estimates the target from the map.

    A forecast may not read past labels, so the state stands in for them. For classes it is the
    continuous index that best separates them, which says how far inside its class a map lies.
    """

    scores: Affine
    state: Affine

    @classmethod
    def fit(cls, task: FieldTask) -> "Patterns":
        task = _sampled(task) if task.maps.is_on_disk else task
        rows = task.maps.values.reshape(len(task.ahead), -1)
        roots = np.sqrt(task.cell_weights / task.cell_weights.mean()).astype(np.float32).ravel()
        return cls(_leading_patterns(rows, roots, N_PATTERNS), _fit_state(task, rows, roots))

    def project(self, maps: Maps) -> tuple[np.ndarray, np.ndarray]:
        blocks = (block.values.reshape(len(block.ticks), -1) for block in maps.blocks())
        scores, state = zip(
            *((self.scores(rows), self.state(rows)) for rows in blocks), strict=True
        )
        return np.vstack(scores, dtype=float), np.vstack(state, dtype=float)


def _sampled(task: FieldTask) -> FieldTask:
    """As many maps as fit in memory. Even spacing could pick one season."""
    n_maps = len(task.ahead)
    size = min(n_maps, max(MIN_ORIGINS, memory.budget() // COPIES_OF_SAMPLE // task.maps.map_bytes))
    rows = np.sort(np.random.default_rng(0).choice(n_maps, size, replace=False))
    reason = f"left out of finding the patterns, as memory holds {size:,} (see {memory.VARIABLE})"
    task.notes.add(n_maps - size, "map", reason)
    return replace(task, maps=task.maps.in_memory(rows), ahead=task.ahead[rows], now=task.now[rows])


def _leading_patterns(rows: np.ndarray, cell_weights: np.ndarray, count: int) -> Affine:
    sample = rows[:: -(-len(rows) // MAX_MAPS_FOR_PATTERNS)]
    centre, count = sample.mean(axis=0), min(count, *sample.shape)
    weighted = (sample - centre) * cell_weights
    _, sizes, directions = randomized_svd(weighted, count, n_iter=4, random_state=0)
    # Scores keep their own variances, so that one penalty shrinks the faint patterns most.
    weights = (directions * cell_weights).T * np.float32(np.sqrt(len(sample)) / max(sizes[0], TINY))
    return Affine(weights, -centre @ weights)


def _fit_state(task: FieldTask, rows: np.ndarray, roots: np.ndarray) -> Affine:
    known = ~np.isnan(task.now)
    rows, now, ticks = rows[known], task.now[known], task.maps.ticks[known]
    if len(np.unique(ticks)) < MIN_ORIGINS or np.ptp(now) == 0:
        return Affine(np.zeros((rows.shape[1], 1), np.float32), np.zeros(1))
    # Most targets are local, so the cells that follow the target count for more.
    columns = now[:, None] == np.unique(now) if task.n_classes else now[:, None]
    focused = _leading_patterns(rows, roots * _explained(rows, columns), N_STATE_PATTERNS)
    # The target may have a seasonal cycle that the anomalies lack. The state leaves it out.
    scores = focused(rows).astype(float)
    inputs = np.hstack([scores, season(ticks, task.clock)])
    if task.n_classes:
        state = _separating_directions(inputs, now.astype(int), ticks)
    else:
        state = BlockedRidge(inputs, ticks, np.ones(len(now)), 0).fit([now[:, None]])[0][0]
    state = Affine(state.weights[: scores.shape[1]], state.bias)
    count = min(MAX_STATES, max(1, task.n_classes - 1))
    state = focused.then(state).then(_leading_patterns(state(scores), np.ones(1), count))
    return Affine(state.weights.astype(np.float32), state.bias)


def _explained(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The share of each cell's variance that a regression on `columns` explains."""
    basis = linalg.orth(columns - columns.mean(axis=0)).astype(np.float32)
    return ((basis.T @ rows) ** 2).sum(axis=0) / np.maximum(len(rows) * rows.var(axis=0), TINY)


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


def lagged_inputs(history: History, clock: Clock) -> np.ndarray:
    """One row for each origin, for a regression straight to one lead."""
    scores, state, positions = history.scores, history.state, history.positions
    past = stretches(scores[:, :N_LAGGED_PATTERNS].astype(np.float32)[positions])
    past = [stretch * LAG_DECAY**age for age, stretch in enumerate(past)]
    # Warm and cold states need not evolve as mirror images.
    own = [*stretches(state[positions]), np.abs(state[positions[:, 0]])]
    states = STATE_WEIGHT * np.hstack(own)
    columns = [*past, scores[positions[:, 0], N_LAGGED_PATTERNS:], states]
    leading = SEASONAL_WEIGHT * np.hstack([stretch[:, :N_SEASONAL_PATTERNS] for stretch in past])
    waves = season(history.ticks, clock)
    seasonal = [np.hstack([leading, states]) * waves[:, [at]] for at in (0, 1)]
    return np.hstack([*columns, *seasonal, 2 * waves])


def season(ticks: np.ndarray, clock: Clock) -> np.ndarray:
    return harmonics(clock.parts(ticks), 2)


def stretches(past: np.ndarray) -> list[np.ndarray]:
    """Means over stretches of (origins, steps back, variables). Older steps are pooled more."""
    starts = [lag for lag in STRETCH_STARTS if lag < past.shape[1]]
    return [part.mean(axis=1) for part in np.split(past, starts, axis=1)]
