"""Linear trends, believed only as far as the years support them."""

import numpy as np
import pandas as pd

from climatorch.time.axis import TimeAxis

FEWEST_YEARS = 10
# The squared t statistic at which a trend begins to count. Lower extrapolates more noise.
CHANCE_EVIDENCE = 6.0


def year_numbers(steps: np.ndarray, axis: TimeAxis) -> np.ndarray:
    """Counted from the first step, so that a winter is not cut in two."""
    return ((steps - steps.min() + 0.5) * axis.step_in_days() / 365.2425).astype(int)


def believed_slopes(anomalies: np.ndarray, steps: np.ndarray, axis: TimeAxis) -> np.ndarray:
    """Each column's change in a step, from its yearly means, shrunk as in James and Stein."""
    years = year_numbers(steps, axis)
    means = pd.DataFrame(anomalies, copy=False).groupby(years).mean().to_numpy(float)
    known, when = ~np.isnan(means), pd.Series(steps).groupby(years).mean().to_numpy()[:, None]
    counts = known.sum(axis=0)
    when, means = (
        np.where(known, one - np.where(known, one, 0).sum(axis=0) / counts.clip(1), 0)
        for one in (when, means)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = (when * means).sum(axis=0) / np.square(when).sum(axis=0)
        errors = means - slopes * when
        squares = np.square(errors).sum(axis=0)
        # Wet and dry years come in runs, which leaves fewer independent ones.
        memory = np.nan_to_num((errors[1:] * errors[:-1]).sum(axis=0) / squares).clip(0, 0.9)
        noise = squares / (counts - 2) * (1 + memory) / (1 - memory)
        trust = 1 - CHANCE_EVIDENCE * noise / np.square(slopes * when).sum(axis=0)
        return np.where((counts >= FEWEST_YEARS) & (trust > 0), trust * slopes, 0)
