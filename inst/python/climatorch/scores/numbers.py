"""Running sums of forecast errors, and the score tables that come from them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from climatorch.samples.windows.table import with_keys
from climatorch.scores.score import Score

PINBALL_LEVELS = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
N, ABSOLUTE, SQUARED, TRUTH, TRUTH_SQUARED, N_SCALED, SCALED, PINBALL, COVERED, WIDTH = range(10)
N_TERMS = 10


def _mean(term: int, count: int = N) -> Callable[[np.ndarray], np.ndarray]:
    return lambda sums: sums[..., term] / sums[..., count]


def _r_squared(sums: np.ndarray) -> np.ndarray:
    return 1 - sums[..., SQUARED] / (
        sums[..., TRUTH_SQUARED] - sums[..., TRUTH] ** 2 / sums[..., N]
    )


# Each metric from the sums, and the range that it can take.
METRICS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], tuple[float, float]]] = {
    "mae": (_mean(ABSOLUTE), (0, np.inf)),
    "rmse": (lambda sums: np.sqrt(sums[..., SQUARED] / sums[..., N]), (0, np.inf)),
    "coverage": (_mean(COVERED), (0, 1)),
    "width": (_mean(WIDTH), (0, np.inf)),
    "r2": (_r_squared, (-np.inf, 1)),
    "mase": (_mean(SCALED, N_SCALED), (0, np.inf)),
    "pinball": (_mean(PINBALL), (0, np.inf)),
}


def error_terms(
    actual: np.ndarray,
    point: np.ndarray,
    quantiles: np.ndarray,
    centre: np.ndarray,
    naive_error: np.ndarray,
) -> np.ndarray:
    """(origins, leads, targets, terms), zero where the truth is missing.

    `quantiles` holds the interval's bounds, then those of `PINBALL_LEVELS`.
    """
    error, truth = np.abs(actual - point), actual - centre
    lower, upper = quantiles[..., 0], quantiles[..., 1]
    misses = actual[..., None] - quantiles[..., 2:]
    pinball = (misses @ np.array(PINBALL_LEVELS) - np.minimum(misses, 0).sum(axis=-1)) / len(
        PINBALL_LEVELS
    )
    has_scale = naive_error > 0
    scaled = error / np.where(has_scale, naive_error, np.inf)
    covered = (lower <= actual) & (actual <= upper)
    terms = [
        1,
        error,
        error**2,
        truth,
        truth**2,
        has_scale,
        scaled,
        pinball,
        covered,
        upper - lower,
    ]
    stacked = np.stack(np.broadcast_arrays(*terms), axis=-1)
    stacked[np.isnan(actual)] = 0
    return stacked


class ErrorSums:
    """One model's terms, summed in each block of time by lead and by series, and by fold."""

    def __init__(
        self, n_blocks: int, n_series: int, n_folds: int, horizon: int, n_targets: int
    ) -> None:
        self.by_lead = np.zeros((n_blocks, horizon, n_targets, N_TERMS))
        self.by_series = np.zeros((n_series, n_targets, N_TERMS))
        self.by_fold = np.zeros((n_folds, n_targets, N_TERMS))

    def add(self, terms: np.ndarray, blocks: np.ndarray, series: np.ndarray, fold: int) -> None:
        places = (np.ones(len(terms)), (blocks, np.arange(len(terms))))
        membership = sparse.csr_array(places, shape=(len(self.by_lead), len(terms)))
        self.by_lead += (membership @ terms.reshape(len(terms), -1)).reshape(self.by_lead.shape)
        over_leads = terms.sum(axis=1)
        np.add.at(self.by_series, series, over_leads)
        self.by_fold[fold] += over_leads.sum(axis=0)

    def score(self, metric: str, target: int, leads: Any = slice(None)) -> Score:
        sums = self.by_lead[:, leads, target].sum(axis=1)
        return Score(sums[sums[:, N] > 0], *METRICS[metric])


def with_interval(score: Score) -> dict[str, float]:
    """The rows of a forecast's score are already sums over blocks of time."""
    return score.with_interval(np.arange(len(score.terms)))


def skill(own: Score, rival: Score) -> dict[str, float]:
    """1 is a perfect forecast, and 0 one that is no better than the rival."""
    return with_interval(own.against(rival, lambda ours, theirs: 1 - ours / theirs))


def metric_table(
    sums: dict[str, np.ndarray], labels: pd.DataFrame, targets: Sequence[Any]
) -> pd.DataFrame:
    """A row for each target, model and row of `labels`, from sums (labels, targets, terms)."""
    tables = []
    for position, target in enumerate(targets):
        for model, terms in sums.items():
            with np.errstate(divide="ignore", invalid="ignore"):
                values = {name: metric(terms[:, position]) for name, (metric, _) in METRICS.items()}
            table = pd.DataFrame(
                {
                    "variable": target,
                    "model": model,
                    "n": terms[:, position, N].astype(int),
                    **values,
                }
            )
            tables.append(with_keys(labels, table)[table.n > 0])
    return pd.concat(tables, ignore_index=True)
