import numpy as np
import pandas as pd
import pytest
import torch
from helpers import forecaster, make_weather

import climatorch as ct
from climatorch.core.notes import Notes
from climatorch.samples.windows.origins import split_origins

VALUES = ["prediction", "lower", "upper"]


@pytest.fixture(scope="module")
def weather():
    return make_weather()


@pytest.fixture(scope="module")
def fitted(weather):
    return forecaster(epochs=20).fit(weather)


def make_rain(n_days=3000, seed=0):
    rng = np.random.default_rng(seed)
    is_wet = np.convolve(rng.normal(size=n_days + 3), np.ones(4), "valid") > 1
    dates = pd.date_range("1990-01-01", periods=n_days)
    return pd.DataFrame({"time": dates, "rain": is_wet * rng.exponential(5, n_days)})


def test_a_forecast_has_a_row_for_each_series_and_lead(fitted, weather):
    table = fitted.predict(weather)
    assert list(table) == ["station", "variable", "origin", "lead", "time", *VALUES]
    assert table.lead.tolist() == [1, 2, 3] * 2
    assert (table.origin == weather.time.max()).all()
    assert (table.time == table.origin + pd.to_timedelta(table.lead, "h")).all()
    assert ((table.lower < table.prediction) & (table.prediction < table.upper)).all()


def test_a_hindcast_is_the_forecast_made_from_the_past_alone(fitted, weather):
    start = pd.Timestamp("2020-01-15")
    holed = weather[weather.time != start - pd.Timedelta("2h")]
    past = fitted.hindcast(holed, start=start)
    assert past.time.min() == start
    first = past[past.origin == past.origin.min()]
    np.testing.assert_allclose(
        first[VALUES], fitted.predict(holed[holed.time < start])[VALUES], 1e-4
    )
    joined = past.merge(weather, on=["station", "time"])
    np.testing.assert_array_equal(joined.actual, joined.temp)


@pytest.mark.parametrize(
    ("model", "loss"),
    [
        ("auto", "auto"),
        ("linear", "mse"),
        ("mlp", "quantile"),
        ("cnn", "rmse"),
        ("rnn", "mae"),
        ("lstm", "mae"),
        ("gru", "mse"),
    ],
)
def test_every_network_learns_from_a_past_covariate(weather, model, loss):
    estimator = forecaster(model, 12, loss=loss, horizon=1, window=6)
    scores = ct.evaluate(estimator, weather).scores.set_index(["model", "metric"]).estimate
    assert scores["model", "mae"] < 0.5 * scores["last value", "mae"]


def test_intervals_hold_their_share_of_new_values_at_each_lead():
    model = forecaster(epochs=6).fit(make_weather(1500))
    new = make_weather(1500, seed=1)
    for level in (0.9, 0.5):
        past = model.hindcast(new, start="2020-01-02", level=level)
        covered = past.actual.between(past.lower, past.upper).groupby(past.lead).mean()
        np.testing.assert_allclose(covered, level, atol=0.06)


def test_rain_is_never_negative_and_its_chances_are_calibrated():
    model = forecaster("mlp", target="rain", key=None, horizon=1).fit(make_rain())
    past = model.hindcast(make_rain(seed=1), start="1990-02-01", threshold=[0, 10], quantiles=0.5)
    assert past[[*VALUES, "q_0.5"]].min().min() >= 0
    for threshold in (0, 10):
        chance, happened = past[f"prob_above_{threshold}"], past.actual > threshold
        assert chance.mean() == pytest.approx(happened.mean(), abs=0.05)
    assert (past.prob_above_0 >= past.prob_above_10).all()


def test_a_target_that_was_only_positive_so_far_may_still_turn_negative(weather):
    model = forecaster(epochs=10).fit(weather.assign(temp=weather.temp + 12))
    assert model.predict(weather.assign(temp=weather.temp - 8)).lower.min() < 0


def test_future_covariates_are_used_and_must_be_complete(weather):
    rng = np.random.default_rng(1)
    heated = weather.assign(heating=(heating := rng.normal(size=len(weather))))
    heated["temp"] += 10 * heating
    past, future = heated[heated.time < "2020-01-16"], heated[heated.time >= "2020-01-16"]
    model = forecaster(epochs=40, future="heating", anchor="none").fit(past)
    joined = model.predict(past, future.drop(columns="temp")).merge(future)
    assert (joined.prediction - joined.temp).abs().mean() < 3
    with pytest.raises(ct.InputError, match="needs 'heating'"):
        model.predict(past)
    with pytest.raises(ct.InputError, match=r"no 'heating' for 2020-01-16 01:00.*'a'"):
        model.predict(past, future.drop(index=future.index[1]))


def test_static_covariates_serve_an_unseen_station_without_its_history():
    weather = make_weather(200, list("abcde"))
    weather["height"] = weather.station.map(dict(zip("abcde", [0, 1, 2, 4, 3], strict=True)))
    weather["temp"] -= 4 * weather.height
    known, unseen = weather[weather.station != "e"], weather[weather.station == "e"]
    model = forecaster(epochs=30, static="height", target_history=False, horizon=1).fit(known)
    past = model.hindcast(unseen, start="2020-01-02")
    assert (past.prediction - past.actual).abs().mean() < 1
    assert len(model.predict(unseen.drop(columns="temp"))) == 1


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_an_unseen_station_is_scaled_by_its_own_history(weather, model):
    uneven = weather.assign(temp=weather.temp * np.where(weather.station == "a", 1, 1000))
    new = make_weather(stations=["c"], seed=1).eval("temp = 30 * temp + 500")
    past = forecaster(model, 12, horizon=1).fit(uneven).hindcast(new, start="2020-01-08")
    assert (past.prediction - past.actual).abs().mean() < 30 * 0.6
    assert past.actual.between(past.lower, past.upper).mean() == pytest.approx(0.9, abs=0.07)


def test_several_targets_and_keys_keep_their_names_and_units(weather):
    odd = weather.assign(lead="x", pressure=1000 + weather.pressure)
    odd = odd.rename(columns={"temp": "T (degC)"})
    model = forecaster("auto", target=["T (degC)", "pressure"], key=["station", "lead"]).fit(odd)
    table = model.predict(odd)
    assert list(table)[:3] == ["station", "lead_key", "variable"]
    means = table.groupby("variable", observed=True).prediction.mean()
    assert abs(means["T (degC)"]) < 10
    assert abs(means["pressure"] - 1000) < 5


def test_no_target_lies_in_two_parts_and_no_window_in_two_series(fitted, weather):
    timeline = fitted._timeline(weather, Notes())
    ticks = timeline.panel.ticks()
    parts = split_origins(timeline, ticks[300], ticks[350], 1, np.random.default_rng(0), Notes())
    train, validation = (timeline.ticks_at(timeline.lead_rows(part)) for part in parts)
    assert (train.max(), validation.min(), validation.max()) == tuple(ticks[[299, 300, 349]])
    origins = np.concatenate(parts)
    np.testing.assert_array_equal(*map(timeline.panel.series_of, (origins - 11, origins + 3)))


def test_absent_rows_and_every_kind_of_missing_value_are_alike(weather):
    rows = [50, 51, 380, 700]
    expected = ct.evaluate(forecaster(), weather.drop(index=rows))
    assert "filled from the past" in " ".join(expected.notes.reason)
    for missing in (np.nan, np.inf, -9999):
        holed = weather.copy()
        holed.loc[rows, ["temp", "pressure"]] = missing
        pd.testing.assert_frame_equal(ct.evaluate(forecaster(), holed).scores, expected.scores)


def test_a_station_that_is_not_read_at_weekends_still_gives_windows():
    rain = make_rain(700)
    weekdays = rain[rain.time.dt.dayofweek < 5]
    result = ct.evaluate(forecaster(target="rain", key=None, horizon=1), weekdays)
    assert result.predictions.time.dt.dayofweek.max() == 4
    assert result.summary.n_test.item() == pytest.approx(100, abs=2)


def test_mostly_missing_windows_are_skipped_and_counted(weather):
    model = forecaster().fit(weather.drop(index=range(100, 140)))
    skipped = model.notes_[model.notes_.what == "training window"]
    assert skipped["count"].item() == forecaster().fit(weather).n_train_ - model.n_train_ > 35


@pytest.mark.parametrize(
    "times",
    [
        pd.date_range("2021-10-30", periods=240, freq="h", tz="America/New_York"),
        pd.date_range("2000-01-31", periods=240, freq="ME"),
        pd.date_range("2000-01-01", periods=240, freq="QS"),
        pd.RangeIndex(5, 1205, 5),
    ],
)
def test_times_continue_in_their_own_kind(times):
    data = make_weather(237, ["a"]).assign(time=times[:-3])
    model = forecaster(epochs=1).fit(data)
    assert model.notes_.empty
    assert model.predict(data).time.tolist() == times[-3:].tolist()


def test_training_continues_from_a_saved_model(weather, tmp_path):
    forecaster(epochs=1).fit(weather).save(tmp_path / "model")
    before = ct.load(tmp_path / "model").history_.train_loss.iloc[-1]
    options = ct.train_options(epochs=10, learn_rate=0.01)
    model = ct.load(tmp_path / "model").continue_training(make_weather(seed=1), options)
    assert model.history_.train_loss.iloc[0] < before
    assert model.history_.train_loss.iloc[-1] < 0.8 * before


def test_a_users_module_forecasts(weather):
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(2 * 12, 3))
    assert len(forecaster(module, calendar=None).fit(weather).predict(weather)) == 6


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"window": 500}, "need at least 505 steps, but the longest series has 400"),
        ({"window": 1.5}, "`window` must be a whole number"),
        ({"target": "rain"}, "no column 'rain'"),
        ({"key": None}, "2020-01-01"),
        ({"future": "temp"}, "'temp' has more than one role"),
        ({"validation": "2021-01-01"}, "leaves one side of the split empty"),
        ({"loss": "huber"}, "`loss` must be one of"),
    ],
)
def test_bad_settings_name_their_cause(weather, parameters, message):
    with pytest.raises(ct.InputError, match=message):
        forecaster(**parameters).fit(weather)


def test_new_data_must_be_like_that_of_the_fit(fitted, weather):
    with pytest.raises(ct.InputError, match="hour"):
        fitted.predict(weather[weather.time.dt.hour == 0])
    with pytest.raises(ct.InputError, match="window of 12 steps, but the data has only 5"):
        fitted.predict(weather.head(5))
    with pytest.warns(ct.ClimatorchWarning, match="Check the units"):
        fitted.predict(weather.assign(temp=weather.temp + 273.15))


def test_a_column_that_only_counts_time_is_no_covariate_unless_named(weather):
    counted = weather.assign(day=weather.time.dt.day)
    model = forecaster().fit(counted)
    assert (model.layout_.roles.past, model.notes_["where"].item()) == (["pressure"], "day")
    assert forecaster(past="day").fit(counted).layout_.roles.past == ["day"]


def test_a_covariate_with_text_among_its_numbers_is_not_passed_over(weather):
    spoilt = weather.assign(pressure=weather.pressure.round(1).astype(str), code="007", note="dry")
    spoilt.loc[5, "pressure"] = "T"
    with pytest.raises(ct.InputError, match=r"'pressure' must hold numbers.*'T'"):
        forecaster().fit(spoilt)
    assert forecaster().fit(spoilt.drop(columns="pressure")).layout_.roles.past == []


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: pytest.importorskip("polars").from_pandas(frame),
        lambda frame: frame.set_index(["station", "time"]),
        lambda frame: frame.assign(time=frame.time.dt.strftime("%d.%m.%Y %H:%M:%S")),
        lambda frame: pd.concat([frame, frame.head(1)]),
    ],
)
def test_other_forms_of_the_table_give_the_same_forecast(weather, convert):
    expected = forecaster().fit(weather).predict(weather)
    found = forecaster().fit(convert(weather)).predict(convert(weather))
    np.testing.assert_array_equal(found[VALUES], expected[VALUES])
    assert found.time.tolist() == expected.time.tolist()


def test_the_default_follows_a_level_that_training_never_saw():
    """Training hovers about one level, so a network alone would pull its forecasts back to it."""
    steps = np.arange(900)
    values = np.sin(steps / 3) + 0.1 * np.random.default_rng(0).normal(size=len(steps))
    data = pd.DataFrame({"step": steps, "value": values})
    model = ct.Forecaster("value", "step", window=40, horizon=10, random_state=0).fit(data)
    past = model.hindcast(data.assign(value=values + 3), start=100)
    assert (past.prediction - past.actual).abs().mean() < 1.5


def test_the_default_needs_no_window_whose_leads_are_all_known():
    weather = make_weather().query("time.dt.hour % 4 > 0")
    model = ct.Forecaster("temp", "time", "station", 24, 6, training=ct.train_options(epochs=2))
    assert model.fit(weather).predict(weather).prediction.notna().all()
