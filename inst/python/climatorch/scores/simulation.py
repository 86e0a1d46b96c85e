"""The hydrologist's scores: each is worked out for every place, and the median is reported."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from climatorch.scores.score import CONFIDENCE, Score, summed_by

# The shares of the flow duration curve that count as high and as low (Yilmaz et al. 2008).
HIGH_SHARE, LOW_SHARE = 0.02, 0.3
N, ACTUAL, SIMULATED, ACTUAL_SQUARED, SIMULATED_SQUARED, SQUARED = range(6)
TOTALS, HIGHS, LOWS = 6, 8, 10


def place_terms(actual: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    """(steps, terms) of one place. Only amounts that are never negative have ratios."""
    pair = np.array([actual, simulated], dtype=float)
    ranks = pair.argsort(axis=1, kind="stable").argsort(axis=1) / len(actual)
    centred, amounts = pair - pair[0].mean(), pair * (1 if actual.min() >= 0 else np.nan)
    highs, lows = (
        amounts * (ranks >= min(1 - HIGH_SHARE, ranks.max())),
        amounts * (ranks < LOW_SHARE),
    )
    error = np.square(pair[1] - pair[0])
    return np.column_stack(
        [np.ones(len(actual)), *centred, *centred**2, error, *amounts, *highs, *lows]
    )


def _variation(sums: np.ndarray, term: int) -> np.ndarray:
    found = sums[..., term + 2] - sums[..., term] ** 2 / sums[..., N]
    return np.where(found > 1e-12 * sums[..., term + 2], found, 0 if term == SIMULATED else np.nan)


def _correlation(sums: np.ndarray) -> np.ndarray:
    """A constant simulation has none."""
    products = (sums[..., ACTUAL_SQUARED] + sums[..., SIMULATED_SQUARED] - sums[..., SQUARED]) / 2
    covariation = products - sums[..., ACTUAL] * sums[..., SIMULATED] / sums[..., N]
    scale = np.sqrt(_variation(sums, ACTUAL) * _variation(sums, SIMULATED))
    return np.where(scale == 0, 0, covariation / scale)


def _variability(sums: np.ndarray) -> np.ndarray:
    return np.sqrt(_variation(sums, SIMULATED) / _variation(sums, ACTUAL))


def _ratio(term: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda sums: sums[..., term + 1] / np.where(sums[..., term] > 0, sums[..., term], np.nan)


def _kge(sums: np.ndarray) -> np.ndarray:
    parts = np.array([_correlation(sums), _variability(sums), _ratio(TOTALS)(sums)])
    return 1 - np.linalg.norm(parts - 1, axis=0)


def _bias(term: int) -> Callable[[np.ndarray], np.ndarray]:
    """In percent, positive where the simulation is too high."""
    return lambda sums: 100 * (_ratio(term)(sums) - 1)


PLACE_SCORES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "nse": lambda sums: 1 - sums[..., SQUARED] / _variation(sums, ACTUAL),
    "kge": _kge,
    "kge_r": _correlation,
    "kge_alpha": _variability,
    "kge_beta": _ratio(TOTALS),
    "volume_bias": _bias(TOTALS),
    "high_flow_bias": _bias(HIGHS),
    "low_flow_bias": _bias(LOWS),
}
BEST_AT_ONE = ("nse", "kge", "kge_r")


def block_sums(
    actual: np.ndarray, simulated: np.ndarray, places: list[np.ndarray], blocks: np.ndarray
) -> np.ndarray:
    """(blocks, places, terms). `places` has the rows of each."""
    return np.stack(
        [
            summed_by(blocks[rows], place_terms(actual[rows], simulated[rows]), blocks.max() + 1)
            for rows in places
        ],
        axis=1,
    )


def scores_by_place(sums: np.ndarray) -> dict[str, np.ndarray]:
    with np.errstate(divide="ignore", invalid="ignore"):
        return {name: score(sums.sum(axis=0)) for name, score in PLACE_SCORES.items()}


def median_scores(sums: np.ndarray, by_place: bool) -> Iterator[dict[str, Any]]:
    """Intervals resample blocks of time or, where whole places were held out, follow from ranks."""
    for name, values in scores_by_place(sums).items():
        if not (is_scored := np.isfinite(values)).any():
            continue
        if by_place:
            low, high = stats.quantile_test(values[is_scored]).confidence_interval(CONFIDENCE)
            yield {
                "metric": name,
                "estimate": np.median(values[is_scored]),
                "low": low,
                "high": high,
            }
        else:
            own = sums[:, is_scored][sums[:, is_scored, N].any(axis=1)]
            yield {"metric": name} | _median_over_places(own, name).with_interval(
                np.arange(len(own))
            )


def _median_over_places(sums: np.ndarray, name: str) -> Score:
    def median(flat: np.ndarray) -> np.ndarray:
        values = PLACE_SCORES[name](flat.reshape(*flat.shape[:-1], *sums.shape[1:]))
        return np.ma.filled(np.ma.median(np.ma.masked_invalid(values), axis=-1), np.nan)

    return Score(
        sums.reshape(len(sums), -1), median, (-np.inf, 1 if name in BEST_AT_ONE else np.inf)
    )


def median_nse(actual: np.ndarray, simulated: np.ndarray, places: np.ndarray) -> float:
    """Over all places and targets. The values are (steps, targets)."""
    truth, errors = (
        pd.DataFrame(one).groupby(places) for one in (actual, (actual - simulated) ** 2)
    )
    variances = truth.var(ddof=0)
    return float((1 - errors.mean() / variances[variances > 0]).stack().median())
