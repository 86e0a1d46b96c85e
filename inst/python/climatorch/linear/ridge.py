"""Ridge regression. One eigendecomposition serves every penalty, and held-out rows choose one."""

import copy
import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climatorch.linear.affine import Affine

# For each row, on inputs whose leading directions have a variance near one.
PENALTIES = 10.0 ** np.arange(-5, 3.1, 0.5)


def penalties_between(lowest: float, highest: float) -> np.ndarray:
    return PENALTIES[np.isclose(PENALTIES, PENALTIES.clip(lowest, highest))]


@dataclass(frozen=True)
class RidgePath:
    """The eigenvalues and eigenvectors of a Gram matrix."""

    sizes: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, gram: np.ndarray) -> "RidgePath":
        sizes, axes = np.linalg.eigh(gram.astype(float, copy=False))
        return cls(sizes.clip(min=0), axes)

    @classmethod
    def between_rows(cls, inputs: np.ndarray) -> "RidgePath":
        """Of the rows' products, plus one for an intercept. Few columns have few eigenvectors."""
        if 1.25 * inputs.shape[1] > len(inputs):
            return cls.of(1 + inputs @ inputs.T)
        padded = np.column_stack([inputs, np.ones(len(inputs))])
        columns = cls.of(padded.T @ padded)
        kept = columns.sizes > 1e-10 * columns.sizes.max()
        return cls(
            columns.sizes[kept], padded @ (columns.axes[:, kept] / np.sqrt(columns.sizes[kept]))
        )

    def solutions(self, values: np.ndarray, penalties: Iterable[float]) -> Iterator[np.ndarray]:
        """The x of (gram + penalty * identity) @ x = values."""
        projected = self.axes.T @ values
        return (self.axes @ (projected / (self.sizes[:, None] + penalty)) for penalty in penalties)


@dataclass(frozen=True)
class Moments:
    """The weighted sums that a regression needs of its rows. They add up over chunks of rows."""

    weight: float
    inputs: np.ndarray
    targets: np.ndarray
    gram: np.ndarray
    cross: np.ndarray

    @classmethod
    def of(
        cls, inputs: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> "Moments":
        weighted = inputs if weights is None else inputs * weights[:, None]
        weights = np.ones(len(inputs)) if weights is None else weights
        products = (
            weighted.T @ part.astype(inputs.dtype, copy=False) for part in (inputs, targets)
        )
        sums = weighted.sum(axis=0, dtype=float), weights @ targets
        return cls(weights.sum(), *sums, *(product.astype(float) for product in products))

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(*map(operator.add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(*map(operator.sub, vars(self).values(), vars(other).values()))


class Ridge:
    """The regressions on one set of rows. The intercept, where there is one, has no penalty."""

    def __init__(self, moments: Moments, intercept: bool = True) -> None:
        self.moments = moments
        self._share = intercept / moments.weight if moments.weight > 1e-9 else 0
        self._path = RidgePath.of(moments.gram - self._share * np.outer(*[moments.inputs] * 2))

    def with_targets(self, inputs: np.ndarray, targets: np.ndarray) -> "Ridge":
        """For other targets on the same, unweighted rows, without a new decomposition."""
        other = copy.copy(self)
        other.moments = replace(
            self.moments, targets=targets.sum(axis=0, dtype=float), cross=inputs.T @ targets
        )
        return other

    def fits(self, penalties: Iterable[float]) -> Iterator[Affine]:
        """`penalties` are in units of row weight."""
        sums = self.moments
        cross = sums.cross - self._share * np.outer(sums.inputs, sums.targets)
        for weights in self._path.solutions(cross, penalties):
            yield Affine(weights, self._share * (sums.targets - sums.inputs @ weights))

    def fit(self, penalty: float) -> Affine:
        return next(self.fits([penalty]))

    def validated(
        self, inputs: np.ndarray, targets: np.ndarray, penalties: Any = None, power: int = 2
    ) -> tuple[Affine, float]:
        """The fit, in the inputs' precision, that does best on other rows; and its penalty."""
        penalties = PENALTIES * self.moments.weight if penalties is None else penalties
        fits = (fit.astype(inputs.dtype) for fit in self.fits(penalties))
        return min(
            zip(fits, penalties, strict=True),
            key=lambda pair: np.nanmean(np.abs(pair[0](inputs) - targets) ** power),
        )


def ridge_by_folds(
    inputs: np.ndarray,
    targets: list[np.ndarray],
    folds: list[tuple[np.ndarray, np.ndarray]],
    weights: np.ndarray | None = None,
) -> list[tuple[Affine, np.ndarray]]:
    """For each (rows, k) target, the best fit, and each row's prediction while it was held out.

    A fold marks the rows that it holds out, and all those that its training must skip.
    """
    joined, weights = np.hstack(targets), np.ones(len(inputs)) if weights is None else weights
    whole = Moments.of(inputs, joined, weights)
    penalties, held_out = PENALTIES * whole.weight, np.empty((len(PENALTIES), *joined.shape))
    for held, skipped in folds:
        rest = Ridge(whole - Moments.of(inputs[skipped], joined[skipped], weights[skipped]))
        rows = inputs[held]
        held_out[:, held] = [fit(rows) for fit in rest.fits(penalties)]
    errors, ridge, results = weights @ (held_out - joined) ** 2, Ridge(whole), []
    for edges in itertools.pairwise(np.cumsum([0, *(one.shape[1] for one in targets)])):
        columns = slice(*edges)
        fit = ridge.fit(penalties[best := errors[:, columns].sum(axis=1).argmin()])
        results.append(
            (Affine(fit.weights[:, columns], fit.bias[columns]), held_out[best, :, columns])
        )
    return results


def ridge_by_clusters(
    path: RidgePath, targets: np.ndarray, clusterings: Sequence[np.ndarray], penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Kernel ridge: each case's coefficient, and its prediction with its whole cluster left out.

    There is a prediction for each clustering, and the first chooses the penalty. The left-out
    errors follow from blocks of the hat matrix, so nothing is fitted twice.
    """
    axes, kept = path.axes, path.sizes / (path.sizes + penalties[:, None])
    residuals = targets - axes @ (kept[..., None] * (axes.T @ targets))
    errors = _left_out(axes, kept, residuals, clusterings[0])
    best = np.square(errors).sum(axis=(1, 2)).argmin()
    others = (_left_out(axes, kept[[best]], residuals[[best]], one)[0] for one in clusterings[1:])
    return residuals[best] / penalties[best], targets - np.stack([errors[best], *others])


def _left_out(
    axes: np.ndarray, kept: np.ndarray, residuals: np.ndarray, clusters: np.ndarray
) -> np.ndarray:
    errors = residuals / (1 - kept @ np.square(axes).T)[..., None]
    for cluster in np.flatnonzero(np.bincount(clusters) > 1):
        own = axes[rows := np.flatnonzero(clusters == cluster)]
        hat = (own * kept[:, None]) @ own.T
        errors[:, rows] = np.linalg.solve(np.eye(len(rows)) - hat, residuals[:, rows])
    return errors
