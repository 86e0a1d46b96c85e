import itertools
import shutil
import subprocess
import sys
import tracemalloc
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import signal, stats
from statsmodels.stats.diagnostic import het_arch
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from statsmodels.tsa.seasonal import STL
from statsmodels.tsa.stattools import acf, kpss, pacf

from climatorch.features.kats import MEANINGS, compute
from climatorch.features.kats.smoothing import box_cox
from climatorch.features.kats.smoothing_error import rates_at, squared_error
from climatorch.features.kats.stl import decompose

HOLT = ["holt_alpha", "holt_beta"]
HOLT_WINTERS = ["hw_alpha", "hw_beta", "hw_gamma"]
EXACT = [name for name in MEANINGS if name not in HOLT + HOLT_WINTERS]
STL_NAMES = ["trend_strength", "seasonality_strength", "spikiness", "peak", "trough"]
KINDS = ["noise", "ties", "showers", "walk", "seasonal"]


def features_of(series, period):
    return pd.Series(compute(np.array(series, dtype=float), period), index=list(MEANINGS))


def generate(kind, length, period):
    rng = np.random.default_rng([length, period])
    time, noise = np.arange(length), rng.normal(size=length)
    drifting_phase = 2 * np.pi * time / period + 0.1 * rng.normal(size=length).cumsum()
    return {
        "noise": noise,
        "ties": rng.integers(1, 5, length).astype(float),
        "showers": np.round(rng.gamma(0.7, 8, length) * (noise > 0.3), 1),
        "walk": 280 + noise.cumsum(),
        "seasonal": 20 + 0.03 * time + 4 * np.sin(drifting_phase) + noise,
    }[kind]


def least_error(series, period, alpha, beta, gamma=0.0):
    """The squared error from the best initial state, by the textbook recursion and lstsq."""
    # Column 0 follows the series from a zero state; each other follows one unit of state.
    slope, *seasons = np.eye(period + 2)[1:]
    level, errors = np.zeros(period + 2), []
    for time, observed in enumerate(np.outer(series - series.mean(), np.eye(period + 2)[0])):
        season, expected = seasons[time % period], level + slope
        errors.append(observed - expected - season)
        new_level = alpha * (observed - season) + (1 - alpha) * expected
        seasons[time % period] = gamma * (observed - expected) + (1 - gamma) * season
        level, slope = new_level, beta * (new_level - level) + (1 - beta) * slope
    target, design = np.array(errors)[:, 0], np.array(errors)[:, 1:]
    return np.sum((target - design @ np.linalg.lstsq(design, target, rcond=None)[0]) ** 2)


def assert_close_or_better(series, period, ours, theirs):
    if not np.allclose(ours, theirs, rtol=0, atol=0.02):
        assert least_error(series, period, *ours) <= least_error(series, period, *theirs)


def assert_same(ours, expected):
    names = list(expected.keys())
    # Only a mean is ever rounding noise; spikiness is tiny and still exact.
    floors = np.where(np.array(names) == "mean", 1e-12, 0)
    agrees = np.isclose(ours[names], pd.Series(expected), rtol=1e-6, atol=floors, equal_nan=True)
    assert [name for name, agreed in zip(names, agrees, strict=True) if not agreed] == []


def assert_matches_kats(series, period, kats):
    ours = features_of(series, period)
    assert_same(ours, kats[EXACT])
    assert ours.isna().tolist() == kats[ours.index].isna().tolist()
    assert_close_or_better(series, 1, ours[HOLT], kats[HOLT])
    if kats[HOLT_WINTERS].notna().all():
        transformed = stats.boxcox(series / series.mean())[0]
        assert_close_or_better(transformed, period, ours[HOLT_WINTERS], kats[HOLT_WINTERS])


def test_matches_kats_on_the_reference_series(shared):
    inputs = pd.read_csv(shared / "reference/kats_inputs.csv", float_precision="round_trip")
    references = pd.read_csv(shared / "reference/kats_values.csv").groupby(["series", "period"])
    assert len(references) == 9
    for (name, period), kats in references:
        assert kats.feature.tolist() == list(MEANINGS)
        series = inputs.value[inputs.series == name].to_numpy()
        assert_matches_kats(series, period, kats.set_index("feature").value)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="reading the reference needs R")
def test_matches_kats_as_theft_calls_it(shared):
    script = "write.csv(readRDS(commandArgs(TRUE)), row.names = FALSE)"
    command = ["Rscript", "-e", script, shared / "reference/theft_features.rds"]
    theft = pd.read_csv(StringIO(subprocess.check_output(command, text=True)))
    references = theft[theft.feature_set == "Kats"].groupby("id")
    rain = pd.read_csv(shared / "data/rainfall/us_divisions.csv.gz").groupby("division").rain_mm
    assert len(references) == 110
    for division, kats in references:
        series = stats.zscore(rain.get_group(division).to_numpy()[:480], ddof=1)
        assert_matches_kats(series, 7, kats.set_index("names")["values"])


def shape_oracle(series):
    blocks = np.array_split(series, len(series) // 20 + 1)
    tenth = len(series) // 10
    runs = itertools.groupby((time // tenth, value) for time, value in enumerate(series))
    counts, edges = np.histogram(series)
    median = np.median(series)
    steps = itertools.pairwise(series)
    return {
        "length": len(series),
        "mean": series.mean(),
        "var": series.var(),
        "lumpiness": np.var([block.var() for block in blocks]),
        "stability": np.var([block.mean() for block in blocks]),
        "flat_spots": max(len(list(run)) for _, run in runs),
        "std1st_der": np.gradient(series).std(),
        "crossing_points": sum(a <= median < b or b < median <= a for a, b in steps),
        "binarize_mean": np.mean(series > series.mean()),
        "histogram_mode": edges[counts.argmax()],
        "level_shift_size": pd.Series(series).rolling(20).mean().diff().abs().max(),
    }


def stationarity_oracle(series):
    lags = np.arange(2, min(30, len(series) - 1))
    spreads = [np.std(series[lag:] - series[:-lag]) for lag in lags]
    return {
        "hurst": stats.linregress(np.log(lags), np.log(spreads)).slope,
        "unitroot_kpss": kpss(series, "ct", nlags=1)[0],
        "heterogeneity": het_arch(series, nlags=min(10, len(series) // 5))[0],
        "linearity": stats.linregress(np.arange(len(series)), series).rvalue ** 2,
    }


def correlation_oracle(series, period):
    power = signal.periodogram(series)[1]
    expected = {
        "entropy": stats.entropy(power, base=len(power)),
        "seas_acf1": acf(series, nlags=period)[-1],
        "seas_pacf1": pacf(series, nlags=period)[-1],
    }
    for order, prefix in enumerate(["y", "diff1y", "diff2y"]):
        differences, lags = np.diff(series, order), 5 if order else min(5, period)
        expected[f"{prefix}_acf1"] = acf(differences, nlags=1)[1]
        expected[f"{prefix}_acf5"] = np.sum(acf(differences, nlags=lags)[1:] ** 2)
        expected[f"{prefix}_pacf5"] = np.sum(pacf(differences, nlags=lags)[1:] ** 2)
    return expected


def stl_oracle(series, period):
    fit = STL(series, period=period).fit()
    return {
        "trend_strength": 1 - fit.resid.var() / (fit.trend + fit.resid).var(),
        "seasonality_strength": 1 - fit.resid.var() / (fit.seasonal + fit.resid).var(),
        "spikiness": np.var([np.delete(fit.resid, time).var() for time in range(len(series))]),
        "peak": fit.seasonal[:period].argmax(),
        "trough": fit.seasonal[:period].argmin(),
    }


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.InterpolationWarning")
@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("length", "period"), [(35, 4), (61, 7), (240, 12), (1501, 24)])
def test_matches_statsmodels_and_scipy(kind, length, period):
    series = generate(kind, length, period)
    expected = shape_oracle(series) | stationarity_oracle(series)
    expected |= correlation_oracle(series, period) | stl_oracle(series, period)
    assert_same(features_of(series, period), expected)


def test_positions_of_a_known_wave_and_step():
    wave = features_of(np.cos(2 * np.pi * (np.arange(600) - 3) / 10), 10)
    assert wave[["peak", "trough", "firstmin_ac", "firstzero_ac"]].tolist() == [3, 8, 5, 3]
    step = features_of(generate("noise", 100, 7) + 1000 * (np.arange(100) == 90), 7)
    assert step.level_shift_idx == 70


@pytest.mark.parametrize("period", [2, 3, 7, 12, 52])
def test_stl_matches_statsmodels_from_two_periods_to_long_series(period):
    # Windows exceed the short series, and the long one loses its slopes at the ends.
    for length in [2 * period, 2 * period + 1, 3 * period + 1, 7 * period - 1, 8 * period, 5003]:
        series = generate("seasonal", length, period)
        fit = STL(series, period=period).fit()
        np.testing.assert_allclose(decompose(series, period), [fit.trend, fit.seasonal], atol=1e-8)


@pytest.mark.parametrize("period", [1, 2, 7, 24])
@pytest.mark.parametrize("point", [(0, 0, 0), (0.5, 0.3, 0.6), (1, 1, 0), (0.1, 1, 1)])
def test_smoothing_error_is_the_least_over_initial_states(period, point):
    series = generate("noise", 131, period)
    point = np.array(point) * [1.0, 1.0, period > 1]
    expected = least_error(series, period, *rates_at(point))
    assert squared_error(series, period, point) == pytest.approx(expected, rel=1e-8)


def test_explosive_rates_are_refused():
    assert squared_error(generate("noise", 3000, 24), 24, np.array([0.5, 1, 1])) == np.inf


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", ["ties", "walk", "seasonal"])
@pytest.mark.parametrize(("length", "period"), [(60, 4), (200, 12)])
def test_smoothing_fits_as_well_as_statsmodels(kind, length, period):
    series = generate(kind, length, period)
    ours, transformed = features_of(series, period), box_cox(series)
    holt = ExponentialSmoothing(series, trend="add").fit()
    winters = ExponentialSmoothing(transformed, "add", seasonal="add", seasonal_periods=period)
    assert least_error(series, 1, *ours[HOLT]) <= holt.sse * (1 + 1e-5)
    assert least_error(transformed, period, *ours[HOLT_WINTERS]) <= winters.fit().sse * (1 + 1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("length", [15, 40, 150])
def test_no_rates_on_a_grid_fit_better_than_ours(kind, length):
    series = generate(kind, length, 12)
    steps = np.linspace(0, 1, 21)
    grid = np.array(list(itertools.product(steps, steps, [0])))
    best = min(squared_error(series, 1, point) for point in grid)
    assert least_error(series, 1, *features_of(series, 12)[HOLT]) <= best * (1 + 1e-6)


def test_smoothing_recovers_the_rates_that_made_the_series():
    alpha, beta, gamma = 0.4, 0.2, 0.3
    shocks = np.random.default_rng(0).normal(size=(2000, 4))
    slopes = alpha * beta * shocks.cumsum()
    carried = (alpha * shocks.ravel() + slopes).cumsum()
    trending = shocks.ravel()[4:] + carried[3:-1]
    seasonal = trending + gamma * shocks.cumsum(axis=0).ravel()[:-4]
    assert features_of(trending, 4)[HOLT].tolist() == pytest.approx([alpha, beta], abs=0.03)
    fitted = features_of(seasonal - 2 * seasonal.min() + seasonal.max(), 4)[HOLT_WINTERS]
    assert fitted.tolist() == pytest.approx([alpha, beta, gamma], abs=0.03)


@pytest.mark.parametrize("kind", ["ties", "walk", "seasonal"])
def test_box_cox_matches_scipy_up_to_shift_and_scale(kind):
    series = generate(kind, 300, 12)
    expected = stats.zscore(stats.boxcox(series / series.mean())[0])
    np.testing.assert_allclose(stats.zscore(box_cox(series)), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("names", "period", "shortest"),
    [
        (["var"], 7, 2),
        (["entropy", "hurst", "heterogeneity", "firstzero_ac", "histogram_mode", *HOLT], 7, 5),
        (["y_acf1", "y_pacf5", "diff2y_acf5", "seas_acf1"], 7, 10),
        (["flat_spots", "diff1y_pacf5"], 7, 11),
        (["diff2y_pacf5"], 7, 12),
        (["seas_acf1"], 12, 13),
        (["lumpiness", "stability"], 7, 20),
        (["level_shift_idx", "level_shift_size"], 7, 22),
        (["seas_pacf1", *STL_NAMES, *HOLT_WINTERS], 12, 24),
        (HOLT_WINTERS, 2, 7),
    ],
)
def test_features_begin_at_their_minimum_length(names, period, shortest):
    series = generate("walk", shortest, period)
    assert features_of(series, period)[names].notna().all()
    assert features_of(series[:-1], period)[names].isna().all()


@pytest.mark.parametrize("value", [0.0, 0.1, -273.15, 1e300])
def test_constant_series_keeps_only_what_is_defined(value):
    zeros = "var lumpiness stability std1st_der crossing_points binarize_mean level_shift_size"
    expected = {"length": 70, "mean": value, "histogram_mode": value, "flat_spots": 7}
    expected |= dict.fromkeys(zeros.split(), 0)
    assert features_of(np.full(70, value), 7).dropna().to_dict() == expected


def test_rounding_noise_around_a_line_is_not_described():
    ours = features_of(0.1 * np.arange(100) - 3, 7)
    undefined = ["hurst", "unitroot_kpss", "diff1y_acf1", "seasonality_strength", "peak", *HOLT]
    assert ours[undefined].isna().all()
    assert ours[["linearity", "trend_strength"]].tolist() == pytest.approx([1, 1])


def test_an_exact_cycle_has_no_hurst_exponent_or_seasonal_rates():
    ours = features_of(np.tile([1.1, 4.3, 2.7, 0.9], 30), 4)
    assert ours[["hurst", "trend_strength", *HOLT_WINTERS]].isna().all()
    assert ours.seasonality_strength == pytest.approx(1)


def test_holt_winters_needs_positive_values():
    series = generate("seasonal", 100, 7)
    assert features_of(series, 7).notna().all()
    ours = features_of(series - series.min(), 7)
    assert ours.index[ours.isna()].tolist() == HOLT_WINTERS


def test_period_one_drops_only_the_seasonal_features():
    series = generate("seasonal", 100, 7)
    ours = features_of(series, 1)
    assert ours.index[ours.isna()].tolist() == [
        *STL_NAMES,
        "seas_acf1",
        "seas_pacf1",
        *HOLT_WINTERS,
    ]
    assert_same(features_of(series, 7), ours.dropna())


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**600])
def test_extreme_units_leave_unitless_features_alone(scale):
    series = generate("seasonal", 100, 7)
    unitless = ["entropy", "hurst", "heterogeneity", "trend_strength", *HOLT, *HOLT_WINTERS]
    assert_same(features_of(series * scale, 7), features_of(series, 7)[unitless])


@pytest.mark.filterwarnings("error")
@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(
    arrays(float, st.integers(1, 80), elements=st.floats(allow_nan=False, allow_infinity=False))
    | arrays(float, st.integers(1, 80), elements=st.floats(1e-3, 1e3)),
    st.integers(1, 30),
)
def test_any_finite_series_gives_forty_repeatable_values_and_no_infinity(series, period):
    series.flags.writeable = False
    values = compute(series, period)
    assert values.shape == (40,)
    assert not np.isinf(values).any()
    np.testing.assert_array_equal(values, compute(series, period))


def test_memory_is_linear_in_length():
    series = generate("seasonal", 50_000, 12)
    compute(series[:100], 12)
    tracemalloc.start()
    values = compute(series, 12)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert np.isfinite(values).all()
    assert peak < 30 * series.nbytes


def test_import_leaves_slow_libraries_alone():
    script = "import sys, climatorch.features.kats; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "statsmodels"} & set(loaded)
