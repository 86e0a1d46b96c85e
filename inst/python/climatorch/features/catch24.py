"""catch22, with the mean and the standard deviation that it ignores."""

import numpy as np

from climatorch.features import catch22

MEANINGS = catch22.MEANINGS | {"DN_mean": "Mean", "DN_Spread_std": "Sample standard deviation"}


def compute(series: np.ndarray, period: int) -> np.ndarray:
    return catch22.compute(series, period, catch24=True)
