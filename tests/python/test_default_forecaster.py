"""What "auto" must get right on any record, its sample paths, and Chronos-2."""

import shutil

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from helpers import make_weather
from scipy import signal
from statsmodels.tsa.holtwinters import Holt

import climatorch as ct
from climatorch.jobs.forecast import chronos
from climatorch.linear.smoothing import filters_of

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=3000)


def monthly(values):
    return pd.DataFrame(
        {"time": pd.date_range("1800", periods=len(values), freq="MS"), "y": values}
    )


def mae(table):
    return (table.prediction - table.actual).abs().mean()


def test_the_smoothing_filters_are_holts():
    values = NOISE[:60].cumsum()
    start = {
        "initialization_method": "known",
        "initial_level": values[:8].mean(),
        "initial_trend": 0,
    }
    holt = Holt(values, damped_trend=True, **start).fit(
        0.5, 0.2, damping_trend=0.9, optimized=False
    )
    (weights,) = filters_of(np.array([[0.5, 1, 0.2, 0.9, 0]], np.float32), 60, 1, np.arange(1, 6))
    np.testing.assert_allclose(values @ weights, holt.forecast(5), atol=1e-4)


@pytest.mark.parametrize(("n", "window"), [(30, None), (72, None), (72, 12), (240, None)])
def test_a_short_record_with_a_trend_and_seasons_is_forecast_and_scored(n, window):
    steps = np.arange(n + 36)
    data = monthly(0.1 * steps + 3 * np.sin(steps * np.pi / 6) + 0.3 * NOISE[: n + 36])
    estimator = ct.Forecaster("y", "time", window=window, horizon=12)
    assert mae(estimator.fit(data[:n]).hindcast(data)) < 0.45
    assert ct.evaluate(estimator, data[:n]).summary.mae.notna().all()


def test_guidance_is_used_as_well_as_by_least_squares():
    steps, shared = np.arange(1500), signal.lfilter([1], [1, -0.8], NOISE[:1500])
    neighbour = 10 * np.sin(steps * 2 * np.pi / 365.25) + 2 * shared
    data = pd.DataFrame({"time": pd.date_range("2000", periods=1500), "x": neighbour})
    data["y"] = 3 + 0.9 * neighbour + 0.3 * NOISE[1500:]
    past = (
        ct.Forecaster("y", "time", horizon=3, future="x", random_state=0)
        .fit(data[:1200])
        .hindcast(data)
    )
    line = np.polynomial.Polynomial.fit(data.x[:1200], data.y[:1200], 1)
    assert mae(past) < 1.03 * (line(data.x) - data.y)[1200:].abs().mean()


def test_monthly_rain_has_unbiased_totals_and_a_skewed_interval():
    rain = np.random.default_rng(0).gamma(2, 20 + 10 * np.sin(np.arange(2400) * np.pi / 6))
    past = (
        ct.Forecaster("y", "time", horizon=6, random_state=0)
        .fit(monthly(rain[:360]))
        .hindcast(monthly(rain))
    )
    assert past.prediction.mean() == pytest.approx(rain[:360].mean(), rel=0.025)
    assert (past.lower > 0).mean() > 0.9
    assert (past.upper - past.prediction > 1.3 * (past.prediction - past.lower)).mean() > 0.95


def test_the_total_of_a_path_has_an_interval_that_holds():
    data = monthly(signal.lfilter([1], [1, -0.8], NOISE))
    model = ct.Forecaster("y", "time", horizon=7, random_state=0).fit(data[:450])
    paths = model.sample_paths(data, n=200, start=data.time[450], stride=4, random_state=0)
    totals = paths.groupby(["origin", "path"]).value.sum().groupby("origin")
    actual = data.set_index("time").y.rolling(7).sum().shift(-7)[totals.mean().index]
    covered = actual.ge(totals.quantile(0.05)) & actual.le(totals.quantile(0.95))
    assert covered.mean() == pytest.approx(0.9, abs=0.04)
    ahead, paths = model.predict(data), model.sample_paths(data, random_state=0)
    np.testing.assert_allclose(paths.groupby("lead").value.quantile(0.95), ahead.upper, atol=0.03)
    with pytest.raises(ct.InputError, match="the limit is 50,000,000"):
        model.sample_paths(data, n=10**7)


@pytest.fixture(scope="module")
def weights():
    pytest.importorskip("chronos")
    try:
        return chronos.weights_folder(chronos.REPOSITORY, None)
    except ct.SetupError as error:
        pytest.skip(f"the download failed: {error}")


def pretrained(model="chronos", **settings):
    return ct.Forecaster(
        "temp", "time", "station", horizon=3, model=model, random_state=0, **settings
    )


@pytest.mark.xdist_group("chronos")
def test_chronos_gives_its_librarys_forecast_with_covariates(weights):
    from chronos import Chronos2Pipeline

    weather = make_weather(103, ["a"]).eval("pressure = temp + pressure / 4")
    weather.loc[50, "temp"] = np.nan
    past, future = weather[:100], weather[100:]
    found = pretrained(future="pressure").fit(past).predict(past, future, quantiles=0.9)
    given = {
        "target": past.temp.to_numpy(),
        "past_covariates": {"pressure": past.pressure.to_numpy()},
        "future_covariates": {"pressure": future.pressure.to_numpy()},
    }
    pipeline = Chronos2Pipeline.from_pretrained(weights)
    (expected,), _ = pipeline.predict_quantiles([given], 3, [0.5, 0.9])
    np.testing.assert_allclose(found[["prediction", "q_0.9"]], expected[0], atol=1e-3)


@pytest.mark.xdist_group("chronos")
def test_chronos_is_scored_compared_backtested_and_saved(weights, tmp_path):
    weather = make_weather(60, ["a"])
    result = ct.compare([pretrained(), pretrained("auto")], weather, folds=2)
    assert {"chronos", "auto"} < set(result.table.model)
    model = ct.backtest(pretrained(), weather, folds=2).model
    model.save(tmp_path / "model")
    assert weights.name.encode() in (tmp_path / "model").read_bytes()
    pd.testing.assert_frame_equal(
        ct.load(tmp_path / "model").predict(weather), model.predict(weather)
    )
    assert len(model.sample_paths(weather, n=5)) == 15
    (other := tmp_path / "other").mkdir()
    shutil.copy(weights / "config.json", other)
    safetensors.numpy.save_file({"weight": np.zeros(1)}, other / chronos.WEIGHTS_FILE)
    with pytest.raises(ct.ModelFileError, match="holds other weights"):
        model.set_params(model=ct.net_chronos(other)).predict(weather)


def test_absent_weights_are_explained(tmp_path):
    pytest.importorskip("chronos")
    for source in (tmp_path, tmp_path / "absent"):
        with pytest.raises(ct.SetupError, match="could not be had"):
            pretrained(ct.net_chronos(source)).fit(make_weather(60))


def test_a_gap_at_the_origin_moves_the_forecast_little_even_if_training_had_few():
    weather = ct.example_data("nyc_weather").groupby("airport").head(1150)
    model = ct.Forecaster("temp_c", "time", "airport", horizon=12, random_state=0).fit(weather)
    is_last = weather.time == weather.groupby("airport").time.transform("max")
    blank = weather.mask(np.outer(is_last, ~weather.columns.isin(["airport", "time"])))
    assert (model.predict(blank).prediction - model.predict(weather).prediction).abs().max() < 3
