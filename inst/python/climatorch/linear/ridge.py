"""Ridge regression whose penalty is chosen on held-out blocks of time."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from climatorch.core.storage import storable

N_BLOCKS = 5
# For each unit of row weight, on inputs whose leading columns have a variance near one.
PENALTIES = (1e-5, 1e-4, 1e-3, 0.003, 0.01, 0.03, 0.06, 0.1, 0.2, 0.5, 2.0, 20.0, 1000.0)


@storable
@dataclass(frozen=True)
class Affine:
    weights: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        # A model file holds rows in order, and another order would round differently.
        object.__setattr__(self, "weights", np.ascontiguousarray(self.weights))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.bias

    def then(self, other: "Affine") -> "Affine":
        return Affine(self.weights @ other.weights, other(self.bias))


def time_folds(ticks: np.ndarray, gap: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each block, its rows, and all the rows within `gap` steps, which training must skip."""
    distinct = np.unique(ticks)
    gap = min(gap, len(distinct) // (2 * N_BLOCKS))
    return [
        (
            (ticks >= block[0]) & (ticks <= block[-1]),
            (ticks >= block[0] - gap) & (ticks <= block[-1] + gap),
        )
        for block in np.array_split(distinct, min(N_BLOCKS, len(distinct)))
    ]


class BlockedRidge:
    """One design matrix, whose products are formed once for any number of targets."""

    def __init__(
        self, inputs: np.ndarray, ticks: np.ndarray, weights: np.ndarray, gap: int
    ) -> None:
        self.inputs = np.column_stack([inputs, np.ones(len(inputs))])
        self.weights = weights / weights.sum()
        self.weighted = self.inputs * self.weights[:, None]
        self.folds = time_folds(ticks, gap)
        self.gram = self.weighted.T @ self.inputs

    def fit(self, targets: list[np.ndarray]) -> list[tuple[Affine, np.ndarray]]:
        """For each (rows, k) target, the best model and its out-of-block predictions."""
        joined = np.hstack(targets)
        sums, held_out = self.weighted.T @ joined, np.empty((len(PENALTIES), *joined.shape))
        for block, skipped in self.folds:
            gram = self.gram - self.weighted[skipped].T @ self.inputs[skipped]
            rest = sums - self.weighted[skipped].T @ joined[skipped]
            for at, penalty in enumerate(PENALTIES):
                held_out[at, block] = self.inputs[block] @ _solve(gram, rest, penalty)
        errors = self.weights @ (held_out - joined) ** 2
        results = []
        for columns in np.split(
            np.arange(joined.shape[1]), np.cumsum([t.shape[1] for t in targets])[:-1]
        ):
            best = errors[:, columns].sum(axis=1).argmin()
            solution = _solve(self.gram, sums[:, columns], PENALTIES[best])
            results.append((Affine(solution[:-1], solution[-1]), held_out[best][:, columns]))
        return results


def ridge(inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float) -> Affine:
    """With a given penalty, in units of row weight. Without any rows, the map is zero."""
    if not len(inputs):
        return Affine(np.zeros((inputs.shape[1], targets.shape[1])), np.zeros(targets.shape[1]))
    inputs = np.column_stack([inputs, np.ones(len(inputs))])
    weighted = inputs.T * weights
    solution = _solve(weighted @ inputs, weighted @ targets, penalty)
    return Affine(solution[:-1], solution[-1])


def _solve(gram: np.ndarray, sums: np.ndarray, penalty: float) -> np.ndarray:
    penalised = gram.copy()
    # The last input is the intercept, which is free.
    penalised[np.diag_indices(len(gram) - 1)] += penalty
    return linalg.cho_solve(
        linalg.cho_factor(penalised.T, overwrite_a=True, check_finite=False), sums
    )
