import numpy as np
import pandas as pd
import pytest
from helpers import make_weather

import climatorch as ct


def test_calendar_cycles_follow_the_local_clock_and_the_step():
    times = pd.date_range("2021-03-13", periods=72, freq="h", tz="America/New_York")
    table = ct.add_calendar(pd.DataFrame({"time": times}), "time")
    assert [name for name in table if name.endswith("sin")] == ["day_sin", "week_sin", "year_sin"]
    np.testing.assert_allclose(table.day_sin[times.hour == 6], 1)
    days = ct.add_calendar(pd.DataFrame({"day": pd.date_range("2021", periods=14)}), "day")
    assert "day_sin" not in days
    assert len(days[["week_sin", "week_cos"]].round(9).drop_duplicates()) == 7


def test_wind_points_where_the_air_goes():
    wind = pd.DataFrame({"speed": [2, 3, 0, -9999], "from": [0, 270, np.nan, 90]})
    vector = ct.add_wind_vector(wind, "speed", "from")[["wind_x", "wind_y"]]
    np.testing.assert_allclose(vector, [[0, -2], [3, 0], [0, 0], [np.nan] * 2], atol=1e-12)


def test_lags_count_time_within_each_series():
    table = pd.DataFrame({"id": list("aaabb"), "t": [4, 1, 2, 1, 2], "x": [4.0, 1, 2, 10, 20]})
    lagged = ct.add_lags(table, "x", [1, 2], "t", "id")
    np.testing.assert_array_equal(lagged.x_lag1, [np.nan, np.nan, 1, np.nan, 10])
    np.testing.assert_array_equal(lagged.x_lag2, [2] + [np.nan] * 4)


def test_resampling_leaves_an_incomplete_sum_missing():
    weather = make_weather(72, ["a"]).drop(index=30)
    daily = ct.resample_series(weather, "day", "time", "station", statistic={"pressure": "sum"})
    days = weather.groupby(weather.time.dt.day)
    np.testing.assert_allclose(daily.temp, days.temp.mean())
    np.testing.assert_allclose(daily.pressure, days.pressure.sum() * [1, np.nan, 1])
    with pytest.raises(ct.InputError, match="must be coarser"):
        ct.resample_series(weather, "10 minutes", "time")


def test_scaling_is_fitted_on_the_reference_rows():
    table = pd.DataFrame({"x": [0.0, 2, 4, 8]})
    assert ct.scale_columns(table, "x", "minmax", table.head(3)).x.tolist() == [0, 0.5, 1, 2]
    assert ct.scale_columns(table, "x", reference=table.head(2)).x.tolist() == [-1, 1, 3, 7]
    assert table.x.tolist() == [0, 2, 4, 8]


def test_periods_are_found_where_there_are_some():
    weather = make_weather(2000).drop(index=range(300, 340))
    found = ct.find_periods(weather, "temp", "time", "station")
    np.testing.assert_allclose(found.periods, [[24, 1, 3]], rtol=0.05)
    assert [text.get_text() for text in ct.plot(found).axes[0].texts] == ["1"]
    assert ct.find_periods(weather, "pressure", "time", "station").periods.empty
