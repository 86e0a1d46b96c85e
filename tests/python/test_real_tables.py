"""Times, labels and columns as tables really have them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from field_helpers import LAT, LON
from helpers import LONG, as_long, forecaster, make_series, make_weather, quick

import climatorch as ct

WAVES = make_series(1, 200)[0][0]


def record(times):
    return pd.DataFrame({"station": "a", "time": times, "temp": WAVES[: len(times)]})


def next_times(times):
    return forecaster().fit(record(times)).predict(record(times)).time.astype(str).tolist()


def in_each_year(days, years):
    return pd.DatetimeIndex(
        [pd.Timestamp(y, 1, 1) + pd.Timedelta(days=d) for y in years for d in days]
    )


def in_each_month(days):
    months = pd.date_range("2001-01-01", "2004-12-01", freq="MS")
    return pd.DatetimeIndex([month.replace(day=day) for month in months for day in days])


@pytest.mark.parametrize("as_mapping", [dict, pd.Series])
def test_labels_are_matched_by_key(long_frame, as_mapping):
    table = long_frame.assign(station=long_frame.station.str[1:].astype(int) * 10)
    kinds = table.groupby("station").kind.first().iloc[::-1].to_dict()
    table = table.drop(columns="kind")
    predicted = quick("auto", **LONG).fit(table, as_mapping(kinds)).predict(table)
    assert predicted.to_dict() == kinds


@pytest.mark.parametrize(("freq", "form"), [("MS", "%Y%m"), ("D", "%Y%m%d"), ("h", "%Y%m%d%H")])
def test_whole_numbers_that_spell_dates_are_dates(freq, form):
    dates = pd.date_range(end="1999-12-31 23:00", periods=100, freq=freq).floor("h")
    dates = dates if freq == "h" else dates.normalize()
    assert next_times(dates.strftime(form).astype(int)) == next_times(dates)


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (in_each_year(range(0, 365, 16), range(2001, 2006)), ["01-01", "01-17", "02-02"]),
        (in_each_year(range(0, 365, 8), range(2001, 2004)), ["01-01", "01-09", "01-17"]),
        (in_each_month((1, 11, 21)), ["01-01", "01-11", "01-21"]),
        (in_each_month((1, 16)), ["01-01", "01-16", "02-01"]),
        (in_each_year(range(0, 365, 5), (2001, 2002)), ["01-01", "01-06", "01-11"]),
    ],
)
def test_calendars_that_start_anew_are_regular(times, following):
    assert next_times(times) == [f"{times[-1].year + 1}-{day}" for day in following]


def test_composites_of_different_years_line_up_by_season():
    values, labels = make_series(30, 23)
    table, dates = as_long(values, labels), in_each_year(range(0, 365, 16), range(2001, 2012))
    starts = 16 + 23 * (np.arange(30) % 9)
    table["month"] = dates[(starts[:, None] + np.arange(23)).ravel()]
    found = quick("auto", sets="auto", **LONG).fit(table, "kind").predict_proba(table)
    expected = quick("auto", sets="auto").fit(values, labels).predict_proba(values)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_series_on_irregular_dates_are_interpolated_and_reported():
    rng, tables = np.random.default_rng(0), []
    for case in range(60):
        days, peak = np.sort(rng.choice(365, rng.integers(14, 30), False)), (120, 240)[case % 2]
        dates = pd.Timestamp(2015 + case % 4, 1, 1) + pd.to_timedelta(days, "D")
        rain = np.exp(-(((days - peak) / 50) ** 2)) + rng.normal(0, 0.1, len(days))
        tables.append(pd.DataFrame({"station": case, "month": dates, "rain": rain, "kind": peak}))
    with pytest.warns(ct.DataNote, match="60 series on irregular times interpolated"):
        result = ct.evaluate(
            quick("auto", sets="auto", **LONG), pd.concat(tables), "kind", test=0.3
        )
    assert result.summary.accuracy.item() > 0.9
    assert result.model.predict(tables[1]).item() == 240


def test_local_midnights_in_utc_are_days():
    local = pd.date_range("2021-01-01", periods=200, tz="Europe/Berlin")
    with pytest.warns(ct.DataNote, match="moved to the nearest step of 1 day"):
        found = next_times(local.tz_convert("UTC"))
    assert [time[:10] for time in found] == ["2021-07-19", "2021-07-20", "2021-07-21"]


def test_reports_off_the_hour_are_placed_on_it_unless_two_collide():
    hours = pd.date_range("2020-01-01", periods=120, freq="h")
    late = hours + pd.to_timedelta(np.random.default_rng(0).integers(-7, 8, 120), "min")
    with pytest.warns(ct.DataNote, match="moved to the nearest step of 1 hour"):
        assert next_times(late) == next_times(hours)
    with pytest.raises(ct.InputError, match="two fell on this one"):
        next_times(late.insert(5, hours[4] + pd.Timedelta("9min")))


def test_the_hour_24_is_the_next_midnight():
    hours = pd.date_range("2020-01-01 01:00", periods=120, freq="h")
    texts = [f"{t - pd.Timedelta('1h'):%F} {t.hour or 24:02d}:00" for t in hours]
    assert next_times(texts) == next_times(hours)


def test_a_panel_in_a_360_day_calendar_serves_every_job():
    days = xr.date_range("2000-01-01", periods=148, calendar="360_day", use_cftime=True)
    values = np.random.default_rng(0).normal(size=(148, 2, 4))
    panel = ct.field_panel(ct.as_field(values, time=days, lat=LAT[:2], lon=LON[:4], name="temp"))
    assert "2000-02-30" in set(panel.time)
    ahead = forecaster(key="cell", past=[]).fit(panel).predict(panel)
    assert ahead.time.tolist()[:3] == ["2000-05-29", "2000-05-30", "2000-06-01"]
    roles = {"value": "temp", "key": "cell", "index": "time"}
    assert ct.extract_features(panel, "catch22", **roles).notna().all(axis=None)
    assert len(quick(**roles).fit(panel.assign(north=panel.lat > -8), "north").predict(panel)) == 8


def test_cells_that_lie_close_together_have_their_own_ids():
    near = np.arange(3) * 1e-4
    field = ct.as_field(
        np.ones((2, 3, 3)), time=["2000-01", "2000-02"], lat=near - 35, lon=near + 145
    )
    assert ct.field_panel(field).cell.nunique() == 9


def test_stations_in_two_zones_and_an_empty_last_row_work():
    weather = make_weather()
    utc = weather.assign(time=weather.time.dt.tz_localize("UTC"))
    zones = {"a": "Australia/Perth", "b": "Australia/Sydney"}
    mixed = pd.concat(
        rows.assign(time=rows.time.dt.tz_convert(zones[name]))
        for name, rows in utc.groupby("station")
    )
    mixed = mixed.reindex(range(len(mixed) + 1))
    found, expected = (forecaster().fit(table).predict(table) for table in (mixed, utc))
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("dtype", ["category", object, bool])
def test_a_category_is_a_covariate(dtype):
    weather = make_weather().drop(columns="pressure")
    is_clear = np.random.default_rng(1).random(len(weather)) < 0.5
    sky = pd.Series(is_clear if dtype is bool else np.where(is_clear, "clear", "dull"), dtype=dtype)
    weather = weather.assign(sky=sky, temp=weather.temp + 20 * is_clear)
    assert ct.evaluate(forecaster(epochs=20, future="sky"), weather).summary.mae.item() < 4


def test_categories_and_tiny_numbers_are_features():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"soil": rng.choice(["clay", "sand"], 200), "flux": rng.normal(size=200)})
    labels = table.soil + np.where(table.flux > 0, " up", " down")
    small = table.assign(flux=table.flux * 1e-9)
    found, expected = (quick(epochs=60).fit(one, labels).predict(one) for one in (small, table))
    assert (found == expected).all()
    assert (found == labels).mean() > 0.9


def test_compass_points_are_directions():
    wind = pd.DataFrame({"speed": [2, 2, 0, 2], "from": ["NNW", "e", "Calm", None]})
    found = ct.add_wind_vector(wind, "speed", "from")
    expected = ct.add_wind_vector(wind.assign(**{"from": [337.5, 90, 0, np.nan]}), "speed", "from")
    pd.testing.assert_frame_equal(found.iloc[:, 2:], expected.iloc[:, 2:])


def test_seasons_start_in_december():
    months = pd.date_range("1999-12-01", periods=12, freq="MS")
    found = ct.resample_series(pd.DataFrame({"t": months, "v": range(12)}), "season", "t")
    assert found.season.tolist() == ["DJF", "MAM", "JJA", "SON"]
    assert (found.t.tolist(), found.v.tolist()) == (months[::3].tolist(), [1, 4, 7, 10])


@pytest.mark.parametrize("labels", [np.linspace(0, 1, 60), np.arange(60) * 37])
def test_a_number_as_label_points_to_the_regressor(seasonal, labels):
    with pytest.raises(ct.InputError, match="SeriesRegressor"):
        quick().fit(seasonal[0], labels)
