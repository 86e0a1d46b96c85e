"""Scores and their confidence intervals.

Every score is a function of sums over rows, so that resampling needs only one sum per cluster.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse, special

CONFIDENCE = 0.95
RESAMPLES = 1000
MAX_CLUSTERS = 2000

Shares = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Score:
    """`from_sums` maps column sums of `terms` (rows, k), with any leading axes, to the score.

    A proportion, or a mean of several, has `shares`, which gives their hits and sizes.
    """

    terms: np.ndarray
    from_sums: Callable[[np.ndarray], np.ndarray]
    bounds: tuple[float, float] = (0, np.inf)
    shares: Shares | None = None

    def estimate(self) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(self.from_sums(self.terms.sum(axis=0)))

    def with_interval(self, clusters: np.ndarray) -> dict[str, float]:
        """A cluster bootstrap, with Student's t for the few clusters that there may be."""
        estimate, sums = self.estimate(), _cluster_sums(self.terms, clusters)
        n_clusters = len(sums)
        if n_clusters < 2:
            return {"estimate": estimate, "low": np.nan, "high": np.nan}
        with np.errstate(divide="ignore", invalid="ignore"):
            draws = self.from_sums(_resampled_counts(n_clusters) @ sums)
            # The jackknife sees a heavy cluster more clearly than the bootstrap does.
            left_out = self.from_sums(sums.sum(axis=0) - sums)
        variances = (
            _variance(draws) * n_clusters / (n_clusters - 1),
            _variance(left_out) * (n_clusters - 1),
        )
        margin = np.sqrt(np.fmax(*variances)) * special.stdtrit(
            _degrees(left_out), (1 + CONFIDENCE) / 2
        )
        low, high = estimate - margin, estimate + margin
        # Few clusters also leave a skewed score's tail unseen.
        skewed = margin * (1 + 0.5 / np.sqrt(n_clusters))
        if self.shares is not None:
            least, most = _share_interval(*self.shares(sums))
            low, high = np.fmin(low, least), np.fmax(high, most)
        elif self.bounds == (0, np.inf) and estimate > 0:
            # Errors are skewed, so a sample that missed the large ones is both low and narrow.
            high = estimate * np.exp(min(skewed / estimate, 1)) + max(0, skewed - estimate)
        elif self.bounds == (-1, 1) and abs(estimate) < 1:
            # Fisher's transformation, for a correlation.
            ends = np.tanh(np.arctanh(estimate) + np.array([-1, 1]) * skewed / (1 - estimate**2))
            low, high = min(low, ends[0]), max(high, ends[1])
        low, high = np.clip([low, high], *self.bounds)
        return {"estimate": estimate, "low": float(low), "high": float(high)}

    def against(
        self, other: "Score", contrast: Callable[[np.ndarray, np.ndarray], np.ndarray] = np.subtract
    ) -> "Score":
        """Pair this score with another on the same rows."""
        width = self.terms.shape[1]
        return Score(
            np.hstack([self.terms, other.terms]),
            lambda sums: contrast(
                self.from_sums(sums[..., :width]), other.from_sums(sums[..., width:])
            ),
            bounds=(-np.inf, np.inf),
        )


def _variance(values: np.ndarray) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.var()) if len(finite) else np.nan


def _degrees(left_out: np.ndarray) -> float:
    """Satterthwaite's: a variance that rests on a few heavy clusters is itself uncertain."""
    finite = left_out[np.isfinite(left_out)]
    squares = np.square(finite - finite.mean()) if len(finite) else np.zeros(1)
    effective = 2 * len(squares) * squares.mean() ** 2 / squares.var() if squares.var() else np.inf
    return float(min(len(left_out) - 1, max(effective, 3)))


def _share_interval(hits: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    """Of a mean of proportions, from (clusters, proportions): Wilson's intervals, joined by MOVER.

    Each counts its cases as far as they are independent (Kish's effective size). A few mistakes
    cannot show whether mistakes come cluster by cluster, so they are then taken to.
    """
    hits, sizes = (one[:, sizes.sum(axis=0) > 0] for one in (hits, sizes))
    if not len(totals := sizes.sum(axis=0)):
        return np.nan, np.nan
    shares, usual_size = hits.sum(axis=0) / totals, np.square(sizes).sum(axis=0) / totals
    n_clusters = np.count_nonzero(sizes, axis=0)
    between = (
        np.square(hits - shares * sizes).sum(axis=0) * n_clusters / np.maximum(n_clusters - 1, 1)
    )
    effect = between / np.maximum(totals * shares * (1 - shares), 1e-12)
    likeness = ((effect - 1) / np.maximum(usual_size - 1, 1e-9)).clip(0, 1)
    n_telling = np.minimum(np.count_nonzero(hits, axis=0), np.count_nonzero(sizes - hits, axis=0))
    likeness += (1 - likeness) / (1 + np.minimum(n_telling, n_clusters - 1)) ** 2
    counts = totals / (1 + (usual_size - 1) * likeness)
    bounds = np.array([wilson_interval(*pair) for pair in zip(shares, counts, strict=True)])
    below, above = np.linalg.norm(bounds - shares[:, None], axis=0) / len(shares)
    return shares.mean() - below, shares.mean() + above


@lru_cache(maxsize=2)
def _resampled_counts(n_clusters: int) -> np.ndarray:
    chances = np.full(n_clusters, 1 / n_clusters)
    return np.random.default_rng(0).multinomial(n_clusters, chances, RESAMPLES).astype(float)


def _cluster_sums(terms: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    # Pooling independent clusters keeps them independent, and bounds the work.
    codes = pd.factorize(clusters)[0] % MAX_CLUSTERS
    return summed_by(codes, terms, codes.max(initial=0) + 1)


def wilson_interval(proportion: float, n: float) -> tuple[float, float]:
    z_squared = special.ndtri((1 + CONFIDENCE) / 2) ** 2
    centre = n * proportion + z_squared / 2
    margin = np.sqrt(z_squared * (n * proportion * (1 - proportion) + z_squared / 4))
    return max(0, (centre - margin) / (n + z_squared)), min(1, (centre + margin) / (n + z_squared))


@dataclass(frozen=True)
class Metric:
    """A score's definition, apart from any rows."""

    from_sums: Callable[[np.ndarray], np.ndarray]
    bounds: tuple[float, float] = (0, np.inf)
    shares: Shares | None = None
    higher_is_better: bool = False

    def of(self, terms: np.ndarray) -> Score:
        return Score(terms, self.from_sums, self.bounds, self.shares)


def ratio(term: int, count: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    """By custom, the first term counts the rows."""
    return lambda sums: sums[..., term] / sums[..., count]


def share(term: int, count: int = 0) -> Shares:
    return lambda sums: (sums[..., [term]], sums[..., [count]])


def mean_of(values: np.ndarray, is_proportion: bool = False) -> Score:
    terms = np.column_stack([np.ones(len(values)), values])
    if is_proportion:
        return Score(terms, ratio(1), (0, 1), share(1))
    return Score(terms, ratio(1), (-np.inf, np.inf))


def summed_by(codes: np.ndarray, terms: np.ndarray, n_codes: int) -> np.ndarray:
    """The sums of the rows that have each code."""
    places = (np.ones(len(codes)), (codes, np.arange(len(codes))))
    membership = sparse.csr_array(places, shape=(n_codes, len(codes)))
    sums = membership @ terms.reshape(len(terms), math.prod(terms.shape[1:]))
    return sums.reshape(n_codes, *terms.shape[1:])
