"""The tables that describe held-out class probabilities."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from climatorch.scores import score as metrics


def score_table(
    truth: np.ndarray, probabilities: Mapping[str, np.ndarray], clusters: np.ndarray
) -> pd.DataFrame:
    return pd.DataFrame(
        {"model": model, "metric": metric, **score(truth, chances).with_interval(clusters)}
        for model, chances in probabilities.items()
        for metric, score in metrics.CLASS_SCORES.items()
    )


def confusion_counts(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """(true level, predicted level)"""
    counts = np.zeros((probabilities.shape[1],) * 2, dtype=int)
    np.add.at(counts, (truth, probabilities.argmax(axis=1)), 1)
    return counts


def confusion_table(counts: np.ndarray, levels: list[Any]) -> pd.DataFrame:
    truth, predicted = (
        pd.Categorical.from_codes(c.ravel(), levels) for c in np.indices(counts.shape)
    )
    return pd.DataFrame({"truth": truth, "prediction": predicted, "n": counts.ravel()})


def per_class_table(counts: np.ndarray, levels: list[Any]) -> pd.DataFrame:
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
        metrics.wilson_interval(recall, n) if n else (np.nan, np.nan)
        for recall, n in zip(table.recall, n_true, strict=True)
    ]
    return table


def reliability_table(truth: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    """How often the predicted class is right, in equally full bins of its probability."""
    confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    n_bins = int(np.clip(len(truth) // 20, min(2, len(truth)), 10))
    bins = np.array_split(np.argsort(confidence, kind="stable"), n_bins)
    return pd.DataFrame(
        [
            (confidence[rows].mean(), share, *metrics.wilson_interval(share, len(rows)), len(rows))
            for rows in bins
            for share in [is_right[rows].mean()]
        ],
        columns=["confidence", "accuracy", "low", "high", "n"],
    )
