"""The squared one-step error of additive exponential smoothing, from its best initial state.

The errors are linear in the initial state, so least squares removes it exactly and leaves
two or three rates to search for. Starting from a state equals starting from zero on the series
less that state's own path. So the regressors are the errors that the smoother makes on a ramp
(the slope) and on a pulse in each cycle (the level at each phase).
"""

import numpy as np

from climatorch.features.kats.numerics import Array, compiled, eliminate

Rates = tuple[float, float, float]
State = tuple[float, float]  # the forecast without its season, and the slope

# Errors decay towards subnormal numbers, which are slow, unless something feeds them.
TRICKLE = 1e-100
# Some permitted rates are unstable. Past this mean squared response, rounding decides the fit.
MAX_RESPONSE = 1e4
PULSE, RAMP, SERIES = 0, 1, 2


@compiled
def rates_at(point: Array) -> Rates:
    """Map the unit cube to alpha, beta <= alpha and gamma <= 1 - alpha.

    Squaring gives more room to small rates, where the error changes fastest.
    """
    alpha = point[0] * point[0]
    return alpha, alpha * point[1] * point[1], (1 - alpha) * point[2] * point[2]


@compiled
def squared_error(series: Array, period: int, point: Array) -> float:
    """The error at the rates of `point`, or infinity if unstable. Period 1 has no season."""
    rates = rates_at(point)
    if period == 1:
        products = _holt_products(series, rates)
    else:
        products = _holt_winters_products(series, period, rates)
    if products[0, 0] <= MAX_RESPONSE * series.size and eliminate(products):
        return abs(products[-1, -1])
    return np.inf


@compiled
def _step(state: State, value: float, rates: Rates) -> tuple[State, float]:
    forecast, slope = state
    alpha, beta, _ = rates
    error = value - forecast
    return (forecast + slope + alpha * (1 + beta) * error, slope + alpha * beta * error), error


@compiled
def _holt_products(series: Array, rates: Rates) -> Array:
    """Lower triangle of the cross products of the errors due to level, slope and series."""
    level_state, slope_state, series_state = (-1.0, 0.0), (0.0, -1.0), (0.0, 0.0)
    products = np.zeros((3, 3))
    for time in range(series.size):
        level_state, level = _step(level_state, TRICKLE, rates)
        slope_state, slope = _step(slope_state, TRICKLE, rates)
        series_state, error = _step(series_state, series[time], rates)
        products[0, 0] += level * level
        products[1, 0] += slope * level
        products[1, 1] += slope * slope
        products[2, 0] += error * level
        products[2, 1] += error * slope
        products[2, 2] += error * error
    return products


@compiled
def _holt_winters_products(series: Array, period: int, rates: Rates) -> Array:
    """Lower triangle of the cross products of the errors due to each phase, slope and series."""
    length = series.size
    inputs, errors = np.empty((length, 3)), np.empty((length, 3))
    for time in range(length):
        inputs[time, PULSE], inputs[time, RAMP], inputs[time, SERIES] = 0, time, series[time]
    for time in range(0, length, period):
        inputs[time, PULSE] = 1
    _filter(inputs, period, rates, False, errors)
    products = np.zeros((period + 2, period + 2))
    _add_slope_and_series(errors, products)
    # Filtering backwards applies the transpose, so sums by phase then give the products
    # with every phase's errors, in a time that does not grow with the period.
    _filter(errors, period, rates, True, inputs)
    _add_phases(inputs, errors, products)
    return products


@compiled
def _filter(inputs: Array, period: int, rates: Rates, backwards: bool, errors: Array) -> None:
    """One-step errors of three columns from a zero state. Together they overlap in the CPU."""
    seasons = np.zeros((period, 3))
    first = second = third = (0.0, 0.0)
    phase = 0
    for count in range(len(inputs)):
        time = len(inputs) - 1 - count if backwards else count
        first, error0 = _step(first, inputs[time, 0] - seasons[phase, 0] + TRICKLE, rates)
        second, error1 = _step(second, inputs[time, 1] - seasons[phase, 1] + TRICKLE, rates)
        third, error2 = _step(third, inputs[time, 2] - seasons[phase, 2], rates)
        errors[time, 0], errors[time, 1], errors[time, 2] = error0, error1, error2
        seasons[phase, 0] += rates[2] * error0
        seasons[phase, 1] += rates[2] * error1
        seasons[phase, 2] += rates[2] * error2
        phase = phase + 1 if phase + 1 < period else 0


@compiled
def _add_slope_and_series(errors: Array, products: Array) -> None:
    slope_squares = cross = series_squares = 0.0
    for time in range(len(errors)):
        slope_squares += errors[time, RAMP] * errors[time, RAMP]
        cross += errors[time, RAMP] * errors[time, SERIES]
        series_squares += errors[time, SERIES] * errors[time, SERIES]
    products[-2, -2], products[-1, -2], products[-1, -1] = slope_squares, cross, series_squares


@compiled
def _add_phases(refiltered: Array, errors: Array, products: Array) -> None:
    period = len(products) - 2
    for phase in range(period):
        pulse = ramp = series = 0.0
        for time in range(phase, len(refiltered), period):
            pulse += refiltered[time, PULSE]
            ramp += refiltered[time, RAMP]
            series += refiltered[time, SERIES]
        products[phase, 0], products[-2, phase], products[-1, phase] = pulse, ramp, series
        # Each phase's errors are those of the phase before, delayed by one step.
        for other in range(1, phase + 1):
            lost = errors[-phase, PULSE] * errors[-other, PULSE]
            products[phase, other] = products[phase - 1, other - 1] - lost
