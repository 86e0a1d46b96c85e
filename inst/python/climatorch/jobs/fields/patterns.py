"""What the automatic field model reads from a map: its leading patterns, and the target's state."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from climatorch.core import memory
from climatorch.core.parts import storable
from climatorch.jobs.fields.task import MIN_ORIGINS, FieldTask
from climatorch.linear.affine import Affine
from climatorch.linear.eofs import TINY, leading_eofs
from climatorch.linear.logistic import logistic_by_folds
from climatorch.linear.ridge import ridge_by_folds
from climatorch.samples.maps.maps import Maps
from climatorch.time.cycles import harmonics
from climatorch.time.splits import blocked_folds

N_PATTERNS = 120
MAPS_FOR_EOFS = 1500
COPIES_OF_SAMPLE = 4
LEAST_SAMPLE_BYTES = 2**21
N_STATE_PATTERNS = 30
MAX_STATES = 4


@storable("patterns")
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
        return cls(leading_eofs(rows, roots, N_PATTERNS), _fit_state(task, rows, roots))

    def project(self, maps: Maps) -> tuple[np.ndarray, np.ndarray]:
        blocks = (block.values.reshape(len(block.steps), -1) for block in maps.blocks())
        scores, state = zip(
            *((self.scores(rows), self.state(rows)) for rows in blocks), strict=True
        )
        return np.vstack(scores, dtype=float), np.vstack(state, dtype=float)


def _sampled(task: FieldTask) -> FieldTask:
    """As many maps as fit in memory, drawn at random: every twelfth would be of one month."""
    n_maps = len(task.ahead)
    size = min(n_maps, max(MIN_ORIGINS, memory.budget() // COPIES_OF_SAMPLE // task.maps.map_bytes))
    rows = np.sort(np.random.default_rng(0).choice(n_maps, size, replace=False))
    reason = f"left out of finding the patterns, as memory holds {size:,} (see {memory.VARIABLE})"
    task.notes.add(n_maps - size, "map", reason)
    return replace(task, maps=task.maps.in_memory(rows), ahead=task.ahead[rows], now=task.now[rows])


def _fit_state(task: FieldTask, rows: np.ndarray, roots: np.ndarray) -> Affine:
    known = ~np.isnan(task.now)
    rows, now, steps = rows[known], task.now[known], task.maps.steps[known]
    if len(np.unique(steps)) < MIN_ORIGINS or np.ptp(now) == 0:
        return Affine(np.zeros((rows.shape[1], 1), np.float32), np.zeros(1))
    # Most targets are local, so the cells that follow the target count for more.
    columns = now[:, None] == np.unique(now) if task.n_classes else now[:, None]
    focused = leading_eofs(rows, roots * _explained(rows, columns), N_STATE_PATTERNS)
    # Harmonics absorb any seasonal cycle of the target, which anomalies cannot show. Their
    # weights are then dropped.
    scores = focused(rows).astype(float)
    inputs = np.hstack([scores, harmonics(task.axis.step_parts(steps), 2)])
    if task.n_classes:
        state = logistic_by_folds(inputs, now.astype(int), blocked_folds(steps, 0))
    else:
        state = ridge_by_folds(inputs, [now[:, None]], blocked_folds(steps, 0))[0][0]
    state = Affine(state.weights[: scores.shape[1]], state.bias)
    count = min(MAX_STATES, max(1, task.n_classes - 1))
    state = focused.then(state).then(leading_eofs(state(scores), np.ones(1), count))
    return Affine(state.weights.astype(np.float32), state.bias)


def _explained(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The share of each cell's variance that a regression on `columns` explains."""
    basis = linalg.orth(columns - columns.mean(axis=0)).astype(np.float32)
    return ((basis.T @ rows) ** 2).sum(axis=0) / np.maximum(len(rows) * rows.var(axis=0), TINY)


def field_eofs(maps: Maps, cell_weights: np.ndarray, count: int) -> Affine:
    """Of a random sample of the maps, which fits in memory."""
    room = max(memory.budget() // COPIES_OF_SAMPLE, LEAST_SAMPLE_BYTES)
    most = max(2, min(MAPS_FOR_EOFS, room // maps.map_bytes))
    sample = maps.in_memory(np.sort(np.random.default_rng(0).permutation(len(maps.steps))[:most]))
    roots = np.sqrt(cell_weights / cell_weights.mean()).astype(np.float32).ravel()
    return leading_eofs(sample.values.reshape(len(sample.steps), -1), roots, count)


def eof_scores(eofs: Affine, maps: Maps) -> np.ndarray:
    return np.vstack([eofs(one.values.reshape(len(one.steps), -1)) for one in maps.blocks()])
