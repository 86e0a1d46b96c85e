"""Exponential smoothing as linear maps from a window to its next steps."""

import itertools
from functools import lru_cache

import numpy as np

LEVEL_GAINS = (0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 1.0)
# What is left of the level after a step; the slope's gain, and what is left of it after a step.
DYNAMICS = (
    (1, 0, 0),
    (0.98, 0, 0),
    (0.92, 0, 0),
    (0.75, 0, 0),
    (0.4, 0, 0),
    (1, 0.04, 0.99),
    (1, 0.2, 0.96),
    (1, 0.6, 0.9),
    (1, 1, 0.7),
    (1, 0.5, 0.4),
)
SEASON_GAINS = (0, 0.1, 0.3, 0.7)
STEPS_TO_START = 8


@lru_cache(maxsize=2)
def smoothing_filters(
    window: int, period: int, leads: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The ETS models of a grid as (models, window, leads), and each one's count of parameters."""
    grid = smoothing_grid(period)
    counts = 1 + (grid[:, 1] < 1) + 2 * (grid[:, 2] > 0) + (grid[:, 4] > 0)
    return filters_of(grid, window, period, np.array(leads)), counts


def smoothing_grid(period: int) -> np.ndarray:
    season_gains = SEASON_GAINS if period > 1 else (0,)
    rows = itertools.product(LEVEL_GAINS, DYNAMICS, season_gains)
    return np.array([(a, *dynamics, g) for a, dynamics, g in rows if a < 1 or not g], np.float32)


def filters_of(grid: np.ndarray, window: int, period: int, leads: np.ndarray) -> np.ndarray:
    """Each state is a weighted sum of the window, so the recursion runs on those weights."""
    gain, fading, slope_gain, damping, season_gain = grid.T[..., None]
    level, slope = np.zeros((2, len(grid), window), np.float32)
    seasons = np.zeros((period, len(grid), window), np.float32)
    level[:, :STEPS_TO_START] = 1 / min(window, STEPS_TO_START)
    for step in range(window):
        slope *= damping
        level = fading * level + slope
        error = -level - seasons[step % period]
        error[:, step] += 1
        level += gain * error
        slope += gain * slope_gain * error
        seasons[step % period] += season_gain * (1 - gain) * error
        if step % 16 == 0:
            # Weights that fade to subnormal numbers would be very slow to compute with.
            for state in (level, slope):
                state[np.abs(state) < 1e-10] = 0
    rises = np.cumsum(damping ** np.arange(1, leads.max() + 1), axis=1)[:, leads - 1]
    filters = level[..., None] * (fading**leads)[:, None] + slope[..., None] * rises[:, None]
    filters += seasons[(window - 1 + leads) % period].transpose(1, 2, 0)
    return np.where(np.abs(filters) < 1e-8, 0, filters).astype(np.float32)
