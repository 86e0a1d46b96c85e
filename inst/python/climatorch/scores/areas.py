"""A map's accuracy and its classes' true areas, from reference points (Olofsson and others, 2014).

The estimates hold where the points are a random sample, of the whole map or of each mapped class.
"""

import numpy as np
import pandas as pd
from scipy import special

from climatorch.scores.score import CONFIDENCE

# With fewer points in a class, a share of 0 or 1 would claim to be certain.
FEW_POINTS = 30


def area_tables(counts: np.ndarray, mapped: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The overall accuracy, and a row for each class.

    `counts` has the points by mapped class and true class, and `mapped` each class's mapped area.
    A class without points is taken to be right, but its whole area counts as uncertain.
    """
    weights, n = (mapped / mapped.sum())[:, None], counts.sum(axis=1, keepdims=True)
    shares = np.where(n > 0, counts / n.clip(1), np.eye(len(counts)))
    steadied = np.where(n < FEW_POINTS, (counts + 1) / (n + 2), shares)
    variances = steadied * (1 - steadied) / (n - 1).clip(1)
    cells, cell_variances = weights * shares, weights**2 * variances
    true_shares, right, own_variance = (
        cells.sum(axis=0),
        cells.diagonal(),
        cell_variances.diagonal(),
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        found = right / true_shares
        of_found = (1 - found) ** 2 * own_variance + found**2 * (
            cell_variances.sum(axis=0) - own_variance
        )
        columns = {
            **_with_bounds("area_km2", true_shares, cell_variances.sum(axis=0), mapped.sum()),
            **_with_bounds(
                "precision", np.where(n[:, 0] > 0, shares.diagonal(), np.nan), variances.diagonal()
            ),
            **_with_bounds("recall", found, of_found / true_shares**2),
        }
    overall = _with_bounds("accuracy", right.sum(keepdims=True), own_variance.sum())
    return pd.DataFrame(overall).assign(n=n.sum()), pd.DataFrame({"n": n[:, 0]} | columns)


def _with_bounds(
    name: str, share: np.ndarray, variance: np.ndarray, whole: float = 1
) -> dict[str, np.ndarray]:
    margin = special.ndtri((1 + CONFIDENCE) / 2) * np.sqrt(variance)
    ends = {"": share, "_low": share - margin, "_high": share + margin}
    return {name + side: whole * one.clip(0, 1) for side, one in ends.items()}
