"""Search the unit cube for the smoothing rates with the least squared error.

A rate of zero is nearly always a local minimum, so one descent is not enough. A coarse grid
gives a start on each face and inside, and Newton's method refines the promising ones.
The descent is compiled, because one error on a short series takes only microseconds.
"""

from itertools import product

import numpy as np

from climatorch.features.kats.numerics import Array, compiled, eliminate
from climatorch.features.kats.smoothing_error import Rates, rates_at, squared_error

LEVEL_STARTS = (0.07, 0.18, 0.35, 0.55, 0.8, 0.98)
SLOPE_STARTS = (0.0, 0.4, 1.0)
SEASON_STARTS = (0.4, 0.9)
# A start is refined if its error is within this share, plus this many points' worth, of the best.
MARGIN_SHARE = 0.05
MARGIN_POINTS = 15
NEGLIGIBLE = 0.01
PROBE = 2e-4
TOLERANCE = 5e-4
MAX_STEPS = 40
MAX_DAMPINGS = 12


def _start_groups(season_groups: list[tuple[float, ...]]) -> list[Array]:
    """Starts, grouped by beta and by which rates are zero. Without alpha there is no beta."""
    trends = [((0.0,), 0.0)] + [(LEVEL_STARTS, slope) for slope in SLOPE_STARTS]
    return [
        np.array(list(product(levels, [slope], seasons)))
        for (levels, slope), seasons in product(trends, season_groups)
    ]


_HOLT_STARTS = _start_groups([(0.0,)])
_HOLT_WINTERS_STARTS = _start_groups([(0.0,), SEASON_STARTS])


def best_rates(series: Array, period: int) -> Rates:
    """Alpha, beta and gamma. Period 1 has no season, and its gamma is 0."""
    groups, dimensions = (_HOLT_STARTS, 2) if period == 1 else (_HOLT_WINTERS_STARTS, 3)
    starts = [_best_start(series, period, group) for group in groups]
    margin = MARGIN_SHARE + MARGIN_POINTS / series.size
    least_error, best = np.inf, np.full(3, np.nan)
    for error, start in sorted(starts, key=lambda pair: pair[0]):
        if error < (1 + margin) * least_error:
            point = start.copy()
            error = _descend(series, period, point, dimensions, error)
            if error < least_error:
                least_error, best = error, point
    return rates_at(best)


def _best_start(series: Array, period: int, starts: Array) -> tuple[float, Array]:
    errors = [squared_error(series, period, start) for start in starts]
    return min(errors), starts[errors.index(min(errors))]


@compiled
def _descend(series: Array, period: int, point: Array, dimensions: int, error: float) -> float:
    """Move `point` to a local minimum by damped Newton steps, and return the error there."""
    trial = np.empty(3)
    for _ in range(MAX_STEPS):
        model = _quadratic_model(series, period, point, dimensions, error)
        damping = 0.0
        for _attempt in range(MAX_DAMPINGS):
            distance = _newton_step(model, damping, point, trial)
            if distance == 0:
                return error
            trial_error = squared_error(series, period, trial) if distance > 0 else np.inf
            if trial_error < error:
                break
            damping = 4 * damping + 0.05 * error
        if not trial_error < error:
            break
        point[0], point[1], point[2], error = trial[0], trial[1], trial[2], trial_error
        if distance < TOLERANCE:
            break
    return error


@compiled
def _quadratic_model(
    series: Array, period: int, point: Array, dimensions: int, error: float
) -> Array:
    """The Hessian's lower triangle above a row of the gradient, by finite differences.

    An axis that is held at a bound gets no gradient and no coupling, so it does not move.
    """
    model = np.zeros((4, 4))
    above = np.empty(3)
    for axis in range(3):
        model[axis, axis] = error
        if axis >= dimensions or point[axis] == 0:
            continue
        below = _probe(series, period, point, axis, axis, -PROBE / 2)
        if point[axis] == 1 and below >= error:
            continue
        above[axis] = _probe(series, period, point, axis, axis, PROBE / 2)
        model[3, axis] = (above[axis] - below) / (2 * PROBE)
        model[axis, axis] = (above[axis] - 2 * error + below) / PROBE**2 + 1e-6 * error
        for other in range(axis):
            if model[3, other] != 0:
                both = _probe(series, period, point, axis, other, PROBE)
                model[axis, other] = (both - above[axis] - above[other] + error) / PROBE**2
    return model


@compiled
def _probe(series: Array, period: int, point: Array, axis: int, other: int, step: float) -> float:
    """The error after a step along each of two axes, which may be the same one."""
    moved = np.empty(3)
    for index in range(3):
        moved[index] = point[index] + step * ((index == axis) + (index == other))
    return squared_error(series, period, moved)


@compiled
def _newton_step(model: Array, damping: float, point: Array, trial: Array) -> float:
    """Put the model's minimum, clipped to the cube, in `trial`. Its distance, or NaN if none."""
    factor = np.empty((4, 4))
    for row in range(4):
        for column in range(row + 1):
            factor[row, column] = model[row, column] + damping * (row == column)
    if not eliminate(factor):
        return np.nan
    distance = 0.0
    for axis in range(2, -1, -1):
        for later in range(axis + 1, 3):
            factor[3, axis] -= factor[later, axis] * factor[3, later]
        factor[3, axis] /= factor[axis, axis]
        # Zero has no gradient and so no way back: approach it in stages.
        target = max(point[axis] - factor[3, axis], point[axis] / 4)
        trial[axis] = min(target, 1.0) if target > NEGLIGIBLE else 0.0
        distance += abs(trial[axis] - point[axis])
    return distance
