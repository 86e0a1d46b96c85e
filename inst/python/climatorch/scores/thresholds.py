"""Scores of the chance of passing a threshold: Brier score and skill, ROC area and reliability."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from climatorch.scores.score import Metric, Score, ratio, share
from climatorch.scores.sheet import MODEL, ScoreSheet, share_removed

# Chances are counted in bins, finest near 0 and 1, so that these scores too are sums over rows.
TENTHS = np.arange(1, 10) / 10
EDGES = np.union1d(special.expit(np.linspace(-7, 7, 200)), TENTHS)
N_BINS = len(EDGES) + 1
N, BRIER = range(2)
COUNTS, EVENTS, CHANCES = (slice(2 + at * N_BINS, 2 + (at + 1) * N_BINS) for at in range(3))


def threshold_terms(
    chances: np.ndarray, actual: np.ndarray, threshold: float, blocks: np.ndarray, n_blocks: int
) -> np.ndarray:
    """Summed by block. `blocks` broadcasts against the values, which count where they are known."""
    known = ~np.isnan(actual)
    chances, happened = chances[known], actual[known] > threshold
    blocks = np.broadcast_to(blocks, known.shape)[known]
    places = blocks * N_BINS + np.searchsorted(EDGES, chances, side="right")
    totals = [np.bincount(blocks, one, n_blocks) for one in (None, (chances - happened) ** 2)]
    binned = [np.bincount(places, one, n_blocks * N_BINS) for one in (None, happened, chances)]
    return np.column_stack([*totals, *(one.reshape(n_blocks, N_BINS) for one in binned)])


def _roc_area(sums: np.ndarray) -> np.ndarray:
    events, others = sums[..., EVENTS], sums[..., COUNTS] - sums[..., EVENTS]
    beaten = np.cumsum(others, axis=-1) - others / 2
    return (events * beaten).sum(axis=-1) / (events.sum(axis=-1) * others.sum(axis=-1))


THRESHOLD_METRICS = {
    "brier_score": Metric(ratio(BRIER)),
    "roc_area": Metric(_roc_area, (0, 1), higher_is_better=True),
}


def threshold_tables(sheet: ScoreSheet, reference: str) -> dict[str, pd.DataFrame]:
    """`sheet` has the key `threshold`. Skill is against the baseline `reference`."""

    def scores(part: ScoreSheet) -> pd.DataFrame:
        rival = part.score(reference, "brier_score")
        skills = pd.DataFrame(
            {"model": name, "metric": "brier_skill"}
            | part.interval(
                replace(
                    part.score(name, "brier_score").against(rival, share_removed),
                    bounds=(-np.inf, 1),
                )
            )
            for name in part.terms
        )
        return pd.concat([skills, part.intervals()], ignore_index=True)

    return {
        "thresholds": sheet.table_by("threshold", scores),
        "threshold_reliability": sheet.table_by("threshold", _reliability),
    }


def _reliability(sheet: ScoreSheet) -> pd.DataFrame:
    """How often the threshold was passed, in each tenth of the model's chance."""
    terms, rows = sheet.terms[MODEL], []
    tenths = np.searchsorted(TENTHS, np.append(0, EDGES), side="right")
    for tenth in range(10):
        counts, events, chances = (
            terms[:, one][:, tenths == tenth].sum(axis=1) for one in (COUNTS, EVENTS, CHANCES)
        )
        if n := int(counts.sum()):
            score = Score(np.column_stack([counts, events]), ratio(1), (0, 1), share(1))
            frequency, low, high = sheet.interval(score).values()
            rows.append((chances.sum() / n, frequency, low, high, n))
    return pd.DataFrame(rows, columns=["chance", "frequency", "low", "high", "n"])
