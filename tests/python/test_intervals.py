"""Forecast intervals on records that are short, change, or have faults."""

import numpy as np
import pandas as pd
import pytest
from helpers import forecaster, make_weather
from scipy import signal

import climatorch as ct

VALUES = ["prediction", "lower", "upper"]


def red_noise(n, seed=0, memory=0.7):
    return signal.lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=n))


def daily(values, **columns):
    return pd.DataFrame(
        {"time": pd.date_range("2000", periods=len(values)), "y": values, **columns}
    )


def fitted(data, horizon=1, **settings):
    """Without networks, which take long and are not the subject."""
    return ct.Forecaster(
        "y", "time", horizon=horizon, validation=0.004, random_state=0, **settings
    ).fit(data)


def covered(table):
    return table.actual.between(table.lower, table.upper)[table.actual.notna()]


def test_short_white_noise_is_covered_with_widths_smooth_in_the_lead():
    shares, roughness = [], []
    for seed in range(25):
        data = pd.DataFrame({"time": range(200), "y": red_noise(200, seed, 0)})
        past = ct.Forecaster("y", "time", window=10, horizon=10).fit(data[:72]).hindcast(data)
        widths = (past.upper - past.lower).groupby(past.lead).mean()
        shares.append(covered(past).mean())
        roughness.append(widths.max() / widths.min())
    assert 0.87 < np.mean(shares) < 0.94
    assert min(shares) > 0.75
    assert np.median(roughness) < 1.15


@pytest.mark.parametrize("factor", [3, 1 / 3])
def test_intervals_recover_after_a_change_of_regime(factor):
    data = daily(red_noise(1800) * np.where(np.arange(1800) < 1000, 1, factor))
    past = fitted(data[:1000], 3).hindcast(data, start=data.time[1200])
    assert covered(past).mean() == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("gap", [slice(0), slice(900, 1900)])
def test_a_forecast_from_the_recent_rows_is_that_from_all_rows(gap, monkeypatch):
    data = daily(red_noise(2000)).assign(other=red_noise(2000)[::-1])
    model = fitted(data[:600], 7)
    data.loc[gap, "other"] = np.nan
    recent = model.predict(data), model.hindcast(data, data.time[1950])
    monkeypatch.setattr(ct.Forecaster, "first_steps_read", lambda *_: np.zeros(1, int))
    pd.testing.assert_frame_equal(recent[0], model.predict(data), rtol=1e-5)
    pd.testing.assert_frame_equal(recent[1], model.hindcast(data, data.time[1950]), rtol=1e-5)


def test_notes_concern_only_the_rows_that_a_forecast_read():
    data = daily(red_noise(2000))
    model = fitted(data[:600], 7)
    with pytest.warns(ct.DataNote, match="^2 missing values filled"):
        model.predict(data.drop(index=[*range(100, 400), 1990, 1991]))


def test_each_series_has_its_own_hard_season():
    winter = np.cos(np.arange(2400) * 2 * np.pi / 365.25)
    data = pd.concat(
        daily(red_noise(2400, at, 0) * (1 + sign * winter / 2), key=at)
        for at, sign in enumerate((1, -1))
    )
    past = fitted(data[data.time < "2004"], key="key").hindcast(data)
    shares = covered(past).groupby([past.key, past.time.dt.month % 12 // 3]).mean()
    assert shares.between(0.83, 0.96).all()


def test_an_input_that_goes_missing_widens_the_interval():
    lead = red_noise(1201, 1)
    data = daily(3 * lead[:-1] + 0.5 * red_noise(1200, 2, 0), x=lead[1:])
    model = fitted(data[:1000], past="x")
    past = model.hindcast(data.assign(x=data.x.mask(data.index.isin(range(1100, 1161)))))
    widths, is_gap = past.upper - past.lower, past.origin.between(data.time[1100], data.time[1160])
    assert widths[is_gap].mean() > 2 * widths[past.origin < data.time[1100]].mean()
    assert covered(past)[is_gap].mean() > 0.8


def test_large_flows_have_wide_intervals_and_totals_are_unbiased():
    data = daily(np.exp(0.4 * red_noise(5000, memory=0.9)))
    past = fitted(data[:3000], 3).hindcast(data)
    highest = past.prediction > past.prediction.quantile(0.8)
    assert covered(past)[highest].mean() == pytest.approx(0.9, abs=0.05)
    assert past.prediction.sum() == pytest.approx(past.actual.sum(), rel=0.04)
    assert past.lower.min() > 0


def test_a_high_chance_of_heavy_rain_is_reliable():
    rng = np.random.default_rng(0)
    guidance = rng.gamma(0.4, 12, 9000)
    data = daily(guidance * rng.gamma(1.2, 0.8, 9000) * (rng.random(9000) < 0.7), guidance=guidance)
    past = fitted(data[:5000], future="guidance").hindcast(data, threshold=25)
    likely = past.nlargest(120, "prob_above_25")
    assert likely.prob_above_25.mean() == pytest.approx((likely.actual > 25).mean(), abs=0.1)


@pytest.mark.parametrize("model", ["auto", "linear"])
@pytest.mark.parametrize("n_wet", [0, 2])
def test_a_dry_station_stays_dry_in_any_units(model, n_wet):
    rain = [np.maximum(red_noise(400, seed), 0) * 5 / 86400 for seed in range(n_wet)]
    data = pd.concat(daily(values, station=at) for at, values in enumerate([np.zeros(400), *rain]))
    ahead = forecaster(model, target="y").fit(data).predict(data)
    assert ahead.query("station == 0").upper.max() * 86400 < 0.1


def test_a_wild_value_is_named_and_changes_nothing():
    weather = make_weather()
    wild, gappy = (
        weather.assign(temp=weather.temp.mask(weather.index == 50, one)) for one in (1e6, np.nan)
    )
    with pytest.warns(ct.DataNote, match="1 value read as missing for lying absurdly far.*'temp'"):
        model = forecaster().fit(wild)
    pd.testing.assert_frame_equal(model.predict(wild), forecaster().fit(gappy).predict(gappy))


def test_a_stuck_sensor_is_named_and_not_calibrated_on():
    values = 10 + red_noise(2000)
    values[1200:1400] = values[1200]
    with pytest.warns(ct.DataNote, match="188 values of 'y' taken for a stuck sensor's"):
        model = forecaster(target="y", key=None, epochs=10).fit(daily(values[:1400]))
    assert covered(model.hindcast(daily(values))).mean() == pytest.approx(0.9, abs=0.04)
    values[1200:1400] = 0
    assert "stuck" not in " ".join(fitted(daily(values)).notes_.reason)


def test_limits_are_kept_where_stated_or_plain():
    data = daily(np.minimum(88 + 6 * red_noise(900), 100).round())
    assert fitted(data[:600], 3).hindcast(data).upper.max() == 100
    assert fitted(data[:600], 3).hindcast(data.assign(y=data.y + 10)).upper.max() > 110
    past = fitted(daily(red_noise(900))[:600], limits=(-1, 2)).hindcast(daily(red_noise(900)))
    assert (past.lower.min(), past.upper.max()) == (-1, 2)


@pytest.mark.parametrize("model", ["auto", "linear"])
def test_a_direction_is_circular(model):
    data = daily((20 * red_noise(1200, memory=0.9)) % 360)
    result = ct.evaluate(forecaster(model, 10, target="y", key=None, horizon=1), data)
    assert result.predictions[VALUES].stack().between(0, 360).all()
    summary = result.summary.iloc[0]
    assert summary.mae < 20
    assert summary.width < 90
    assert summary.coverage == pytest.approx(0.9, abs=0.06)


def test_a_column_that_holds_tomorrows_target_is_left_out_and_named():
    data = daily(
        values := red_noise(600),
        tomorrow=np.roll(values, -1).round(2) * 1.8 + 32,
        yesterday=np.roll(values, 1),
    )
    with pytest.warns(ct.DataNote, match="holding the target's value 1 step later.*'tomorrow'"):
        assert fitted(data).describe()["inputs"] == "y, yesterday"
    assert fitted(data, past="tomorrow").describe()["inputs"] == "y, tomorrow"
