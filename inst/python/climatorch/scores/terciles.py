"""Scores of numbers whose terciles have chances too."""

import numpy as np

from climatorch.scores.numbers import CRPS, NUMBER_METRICS
from climatorch.scores.score import Metric

RANKED, RANKED_BY_CLIMATE = CRPS + 1, CRPS + 2


def ranked_terms(chances: np.ndarray, shares: np.ndarray, is_within: np.ndarray) -> np.ndarray:
    """The ranked probability scores of a forecast and of the climate, along a new last axis.

    The first axis of each argument is for a value at or below the lower and the upper edge.
    """
    return np.stack([np.square(one - is_within).sum(axis=0) for one in (chances, shares)], -1)


PLACE_METRICS = {
    name: NUMBER_METRICS[name] for name in ("correlation", "rmse", "crps", "coverage")
} | {
    "rpss": Metric(
        lambda sums: 1 - sums[..., RANKED] / sums[..., RANKED_BY_CLIMATE],
        (-np.inf, 1),
        higher_is_better=True,
    )
}
