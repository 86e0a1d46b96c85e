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


@dataclass(frozen=True)
class Score:
    """`from_sums` maps column sums of `terms` (rows, k), with any leading axes, to the score."""

    terms: np.ndarray
    from_sums: Callable[[np.ndarray], np.ndarray]
    bounds: tuple[float, float] = (0, np.inf)
    is_proportion: bool = False

    def estimate(self) -> float:
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(self.from_sums(self.terms.sum(axis=0)))

    def with_interval(self, clusters: np.ndarray) -> dict[str, float]:
        """Resample whole clusters. Student's t keeps the interval honest where they are few."""
        estimate, sums = self.estimate(), _cluster_sums(self.terms, clusters)
        n_clusters = len(sums)
        if n_clusters < 2:
            return {"estimate": estimate, "low": np.nan, "high": np.nan}
        with np.errstate(divide="ignore", invalid="ignore"):
            draws = self.from_sums(_resampled_counts(n_clusters) @ sums)
        draws = draws[np.isfinite(draws)]
        spread = draws.std() * np.sqrt(n_clusters / (n_clusters - 1)) if len(draws) else np.nan
        margin = spread * special.stdtrit(n_clusters - 1, (1 + CONFIDENCE) / 2)
        low, high = np.clip([estimate - margin, estimate + margin], *self.bounds)
        if self.is_proportion:
            # Resampling a perfect score gives an interval of no width; Wilson's does not.
            wilson_low, wilson_high = wilson_interval(estimate, len(self.terms))
            low, high = min(low, wilson_low), max(high, wilson_high)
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


@lru_cache(maxsize=2)
def _resampled_counts(n_clusters: int) -> np.ndarray:
    chances = np.full(n_clusters, 1 / n_clusters)
    return np.random.default_rng(0).multinomial(n_clusters, chances, RESAMPLES).astype(float)


def _cluster_sums(terms: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    # Pooling independent clusters keeps them independent, and bounds the work.
    codes = pd.factorize(clusters)[0] % MAX_CLUSTERS
    return summed_by(codes, terms, codes.max(initial=0) + 1)


def wilson_interval(proportion: float, n: int) -> tuple[float, float]:
    z_squared = special.ndtri((1 + CONFIDENCE) / 2) ** 2
    centre = n * proportion + z_squared / 2
    margin = np.sqrt(z_squared * (n * proportion * (1 - proportion) + z_squared / 4))
    return max(0, (centre - margin) / (n + z_squared)), min(1, (centre + margin) / (n + z_squared))


@dataclass(frozen=True)
class Metric:
    """A score's definition, apart from any rows."""

    from_sums: Callable[[np.ndarray], np.ndarray]
    bounds: tuple[float, float] = (0, np.inf)
    is_proportion: bool = False
    higher_is_better: bool = False

    def of(self, terms: np.ndarray) -> Score:
        return Score(terms, self.from_sums, self.bounds, self.is_proportion)


def ratio(term: int, count: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    """By custom, the first term counts the rows."""
    return lambda sums: sums[..., term] / sums[..., count]


def mean_of(values: np.ndarray, is_proportion: bool = False) -> Score:
    terms = np.column_stack([np.ones(len(values)), values])
    return Score(terms, ratio(1), (0, 1) if is_proportion else (-np.inf, np.inf), is_proportion)


def summed_by(codes: np.ndarray, terms: np.ndarray, n_codes: int) -> np.ndarray:
    """The sums of the rows that have each code."""
    places = (np.ones(len(codes)), (codes, np.arange(len(codes))))
    membership = sparse.csr_array(places, shape=(n_codes, len(codes)))
    sums = membership @ terms.reshape(len(terms), math.prod(terms.shape[1:]))
    return sums.reshape(n_codes, *terms.shape[1:])
