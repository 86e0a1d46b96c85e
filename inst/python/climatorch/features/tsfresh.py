"""tsfresh's comprehensive features, from direct calls to its calculators."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.neighbors import KDTree
from tsfresh.feature_extraction import ComprehensiveFCParameters, feature_calculators
from tsfresh.utilities.string_manipulation import convert_to_output_format

Floats = NDArray[np.float64]
Calculation = Callable[[Floats], dict[str, Any]]

# Left out: linear_trend_timewise, which needs dates, and matrix_profile, with which the columns
# would depend on whether an optional package is installed.
_CALCULATOR_MEANINGS = {
    "abs_energy": "Sum of the squared values",
    "absolute_maximum": "Largest distance from zero",
    "absolute_sum_of_changes": "Total size of the changes from step to step",
    "agg_autocorrelation": "Summary of the autocorrelations up to a lag",
    "agg_linear_trend": "Statistic of a line fitted to summaries of successive chunks",
    "approximate_entropy": "How often similar runs part at the next step, self-matches included",
    "ar_coefficient": "Coefficient of an autoregression of order k; 0 is the constant",
    "augmented_dickey_fuller": "Result of the augmented Dickey-Fuller test for a unit root",
    "autocorrelation": "Correlation of the series with itself at a lag",
    "benford_correlation": "How closely the leading digits follow Benford's law",
    "binned_entropy": "Entropy of a histogram of the values",
    "c3": "Mean product of three values, each a lag after the last",
    "change_quantiles": "Summary of the steps that start and end between two quantiles",
    "cid_ce": "Square root of the summed squared steps",
    "count_above": "Share of the values at or above t",
    "count_above_mean": "Number of values above the mean",
    "count_below": "Share of the values at or below t",
    "count_below_mean": "Number of values below the mean",
    "cwt_coefficients": "Response to a Mexican hat of width w at one of the first points",
    "energy_ratio_by_chunks": "One segment's share of the sum of squares",
    "fft_aggregated": "Moment of the frequency bin, weighted by amplitude",
    "fft_coefficient": "Part of one Fourier coefficient",
    "first_location_of_maximum": "Where the largest value first occurs, from 0 to 1",
    "first_location_of_minimum": "Where the smallest value first occurs, from 0 to 1",
    "fourier_entropy": "Entropy of a histogram of the Welch power densities",
    "friedrich_coefficients": "Coefficient of a polynomial for the next step, given the level",
    "has_duplicate": "1 if any value occurs more than once",
    "has_duplicate_max": "1 if the largest value occurs more than once",
    "has_duplicate_min": "1 if the smallest value occurs more than once",
    "index_mass_quantile": "Where the running sum of absolute values reaches share q, from 0 to 1",
    "kurtosis": "Weight of the tails: 0 for a normal distribution",
    "large_standard_deviation": "1 if the standard deviation exceeds r times the range",
    "last_location_of_maximum": "Where the largest value last occurs, from 0 to 1",
    "last_location_of_minimum": "Where the smallest value last occurs, from 0 to 1",
    "lempel_ziv_complexity": "Number of new phrases in the binned series, for each point",
    "length": "Number of points",
    "linear_trend": "Statistic of a line fitted against time",
    "longest_strike_above_mean": "Length of the longest spell above the mean",
    "longest_strike_below_mean": "Length of the longest spell below the mean",
    "max_langevin_fixed_point": "Highest level at which the fitted next step is zero",
    "maximum": "Largest value",
    "mean": "Average value",
    "mean_abs_change": "Average size of the change in one step",
    "mean_change": "Average signed change in one step",
    "mean_n_absolute_max": "Average of the few largest distances from zero",
    "mean_second_derivative_central": "Half the average second difference",
    "median": "Middle value",
    "minimum": "Smallest value",
    "number_crossing_m": "Number of times the series crosses the level m",
    "number_cwt_peaks": "Number of peaks that persist across wavelet widths 1 to n",
    "number_peaks": "Number of points higher than the n on either side",
    "partial_autocorrelation": "Autocorrelation at a lag that shorter lags do not explain",
    "percentage_of_reoccurring_datapoints_to_all_datapoints": "Share of points that are tied",
    "percentage_of_reoccurring_values_to_all_values": "Share of distinct values that recur",
    "permutation_entropy": "Entropy of the rank patterns of short runs",
    "quantile": "Value with share q of the points below it",
    "query_similarity_count": "Matches to a query pattern; always missing, as none is given",
    "range_count": "Number of values from min up to, but not including, max",
    "ratio_beyond_r_sigma": "Share of the values over r standard deviations from the mean",
    "ratio_value_number_to_time_series_length": "Number of distinct values for each point",
    "root_mean_square": "Square root of the average squared value",
    "sample_entropy": "How often similar runs part at the next step, self-matches left out",
    "skewness": "Asymmetry of the values: positive for a long upper tail",
    "spkt_welch_density": "Welch power density in one frequency bin",
    "standard_deviation": "Square root of the variance",
    "sum_of_reoccurring_data_points": "Sum of all the tied points",
    "sum_of_reoccurring_values": "Sum of the values that recur, each taken once",
    "sum_values": "Total of the values",
    "symmetry_looking": "1 if the mean and median are closer than r times the range",
    "time_reversal_asymmetry_statistic": "Third-order measure of how rises differ from falls",
    "value_count": "Number of points equal to a value",
    "variance": "Average squared distance from the mean",
    "variance_larger_than_standard_deviation": "1 if the variance exceeds 1",
    "variation_coefficient": "Standard deviation divided by the mean",
}


def compute(series: Floats, period: int) -> Floats:
    """Compute tsfresh's comprehensive features of one finite series.

    Parameters
    ----------
    series : ndarray of shape (n_timepoints,)
    period : int
        Unused: no tsfresh feature is seasonal.

    Returns
    -------
    ndarray of shape (n_features,)
        In the order of `MEANINGS`, with NaN for what the series does not define.
    """
    found = _columns(series)
    values = np.array([found.get(name) for name in MEANINGS], dtype=np.float64)
    return np.where(np.isfinite(values), values, np.nan)


def _columns(series: Floats) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for calculation in _CALCULATIONS:
            # How a calculator turns down a series that is too short, too flat or too extreme.
            with suppress(ValueError, IndexError, TypeError, ArithmeticError):
                found |= calculation(series)
    return found


def _similar_run_counts(series: Floats, run_length: int, tolerance: float) -> NDArray[np.intp]:
    """For each run of points, count the runs within `tolerance` at every step, itself included."""
    runs = sliding_window_view(series, run_length)
    return KDTree(runs, metric="chebyshev").query_radius(runs, tolerance, count_only=True)


def _sample_entropy(series: Floats) -> float:
    tolerance = 0.2 * series.std()
    # The last pair has no next step.
    runs = (series[:-1], 2), (series, 3)
    pairs, triples = (np.sum(_similar_run_counts(*one, tolerance) - 1) for one in runs)
    return -np.log(triples / pairs)


def _approximate_entropy(series: Floats, m: int, r: float) -> float:
    if len(series) <= m + 1:
        return 0.0
    counts = (_similar_run_counts(series, size, r * series.std()) for size in (m, m + 1))
    shorter, longer = (np.log(count / len(count)).mean() for count in counts)
    return abs(shorter - longer)


# tsfresh compares every pair of runs, which takes about 10 GB for 40 years of daily values.
_REPLACEMENTS: dict[str, Callable[..., float]] = {
    "approximate_entropy": _approximate_entropy,
    "sample_entropy": _sample_entropy,
}


def _column_name(calculator: str, parameters: str) -> str:
    return f"{calculator}__{parameters}" if parameters else calculator


def _one_column(name: str, parameters: dict[str, Any], series: Floats) -> dict[str, Any]:
    function = _REPLACEMENTS.get(name, getattr(feature_calculators, name))
    column = _column_name(name, convert_to_output_format(parameters))
    return {column: function(series, **parameters)}


def _many_columns(name: str, grid: list[dict[str, Any]], series: Floats) -> dict[str, Any]:
    results = getattr(feature_calculators, name)(series, param=grid)
    return {_column_name(name, parameters): value for parameters, value in results}


def _calculations() -> Iterator[Calculation]:
    for name, grid in ComprehensiveFCParameters().items():
        if name not in _CALCULATOR_MEANINGS:
            continue
        if getattr(feature_calculators, name).fctype == "combiner":
            yield partial(_many_columns, name, grid)
        else:
            yield from (partial(_one_column, name, parameters) for parameters in grid or [{}])


def _meaning(column: str) -> str:
    calculator, *parameters = column.split("__")
    settings = ", ".join(" = ".join(parameter.rsplit("_", 1)) for parameter in parameters)
    return _CALCULATOR_MEANINGS[calculator] + (f" ({settings})" if settings else "")


_CALCULATIONS = list(_calculations())
# Calculators with several columns spell the names only as they run, so run them on an easy series.
MEANINGS: dict[str, str] = {name: _meaning(name) for name in _columns(np.sin(np.arange(64.0)))}
