"""Scores of class probabilities, and the tables that describe them."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.scores.score import Metric, ratio, share, wilson_interval

SMALLEST_PROBABILITY = 1e-15
N, CORRECT, LOG_LOSS, BRIER, FIRST_CLASS_TERM = range(5)


def class_terms(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """After the first four come each class's hits, then each class's members."""
    member = truth[:, None] == np.arange(probabilities.shape[1])
    correct = probabilities.argmax(axis=1) == truth
    log_loss = -np.log(np.maximum((probabilities * member).sum(axis=1), SMALLEST_PROBABILITY))
    brier = ((probabilities - member) ** 2).sum(axis=1)
    ones = np.ones(len(truth))
    return np.column_stack([ones, correct, log_loss, brier, member & correct[:, None], member])


def _recalls(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hits, sizes = np.split(sums[..., FIRST_CLASS_TERM:], 2, axis=-1)
    return hits, sizes


def _mean_recall(sums: np.ndarray) -> np.ndarray:
    """Over the classes that occur."""
    hits, sizes = _recalls(sums)
    return np.nansum(hits / sizes, axis=-1) / (sizes > 1e-9).sum(axis=-1)


CLASS_METRICS = {
    "accuracy": Metric(ratio(CORRECT), (0, 1), share(CORRECT), higher_is_better=True),
    "balanced_accuracy": Metric(_mean_recall, (0, 1), _recalls, higher_is_better=True),
    "log_loss": Metric(ratio(LOG_LOSS)),
    # Summed over classes: 0 at best, 2 at worst.
    "brier_score": Metric(ratio(BRIER)),
}


def class_tables(predictions: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """From the columns `truth`, `prediction` and `prob_<level>`."""
    truth, levels = predictions.truth.array.codes, predictions.truth.cat.categories.tolist()
    probabilities = predictions[[f"prob_{level}" for level in levels]].to_numpy()
    counts = _confusion_counts(truth, probabilities)
    return {
        "per_class": _per_class_table(counts, levels),
        "confusion": _confusion_table(counts, levels),
        "reliability": _reliability_table(truth, probabilities),
    }


def _confusion_counts(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """(true level, predicted level)"""
    counts = np.zeros((probabilities.shape[1],) * 2, dtype=int)
    np.add.at(counts, (truth, probabilities.argmax(axis=1)), 1)
    return counts


def _confusion_table(counts: np.ndarray, levels: list[Any]) -> pd.DataFrame:
    truth, predicted = (
        pd.Categorical.from_codes(c.ravel(), levels) for c in np.indices(counts.shape)
    )
    return pd.DataFrame({"truth": truth, "prediction": predicted, "n": counts.ravel()})


def _per_class_table(counts: np.ndarray, levels: list[Any]) -> pd.DataFrame:
    hits, n_true, n_predicted = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        table = pd.DataFrame(
            {
                "class": pd.Categorical(levels, levels),
                "n": n_true,
                "precision": hits / n_predicted,
                "recall": hits / n_true,
                "f1": 2 * hits / (n_true + n_predicted),
            }
        )
    table[["recall_low", "recall_high"]] = [
        wilson_interval(recall, n) if n else (np.nan, np.nan)
        for recall, n in zip(table.recall, n_true, strict=True)
    ]
    return table


def _reliability_table(truth: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    """How often the predicted class is right, in equally full bins of its probability."""
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    n_bins = int(np.clip(len(truth) // 20, min(2, len(truth)), 10))
    bins = np.array_split(np.argsort(confidence, kind="stable"), n_bins)
    return pd.DataFrame(
        [
            (confidence[rows].mean(), right, *wilson_interval(right, len(rows)), len(rows))
            for rows in bins
            for right in [is_right[rows].mean()]
        ],
        columns=["confidence", "accuracy", "low", "high", "n"],
    )
