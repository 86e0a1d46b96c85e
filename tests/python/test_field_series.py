import numpy as np
import pandas as pd
import pytest
import xarray as xr
from field_helpers import make_field

import climatorch as ct

FIELD, INDEX = make_field()


def test_anomalies_subtract_each_months_mean_over_the_base_period():
    gappy = FIELD.copy(deep=True)
    gappy[3:9, 2, 2] = np.nan
    means = gappy.sel(time=slice("1980", "1989")).groupby("time.month").mean()
    expected = gappy.groupby("time.month") - means
    np.testing.assert_allclose(ct.anomalies(gappy, base=(1980, 1989)), expected, atol=1e-4)


def test_detrending_removes_a_linear_trend():
    warming = FIELD + xr.DataArray(np.linspace(0, 5, 240), dims="time")
    assert abs(ct.anomalies(warming) - ct.anomalies(FIELD)).max() > 2
    flat = [ct.anomalies(field, detrend=True) for field in (warming, FIELD)]
    np.testing.assert_allclose(*flat, atol=0.13)


def test_daily_anomalies_remove_a_smooth_cycle_and_keep_the_weather():
    dates = pd.date_range("2001", "2004-12-31")
    weather = np.random.default_rng(0).normal(size=(len(dates), 2, 2))
    cycle = 10 * np.cos(2 * np.pi * dates.dayofyear.to_numpy() / 365.25)[:, None, None]
    field = ct.as_field(cycle + weather, time=dates, lat=[0, 1], lon=[0, 1])
    assert np.std(ct.anomalies(field).values - weather) < 0.15


def test_one_new_month_takes_its_anomaly_from_a_reference():
    kelvin = (FIELD[-1:] + 273.15).assign_attrs(units="K")
    found = ct.anomalies(kelvin, base=(1980, 1989), reference=FIELD)
    np.testing.assert_allclose(found, ct.anomalies(FIELD, base=(1980, 1989))[-1:], atol=1e-3)
    assert found.units == "degC"
    with pytest.raises(ct.InputError, match="`reference`"):
        ct.anomalies(FIELD[-1:])


def test_a_base_period_beyond_the_record_is_pointed_out():
    with pytest.warns(ct.DataNote, match="19 years of the base period not in the field"):
        ct.anomalies(FIELD, base=(1961, 1990))
    with pytest.raises(ct.InputError, match="No date lies in `base`"):
        ct.anomalies(FIELD, base=(1931, 1960))


def test_a_box_mean_is_weighted_by_area_and_skips_land():
    field = ct.as_field([[1, 1], [4, np.nan]], lat=[0, 60], lon=[0, 10])
    assert ct.box_mean(field).item() == pytest.approx((1 + 1 + 4 * 0.5) / 2.5)
    with pytest.raises(ct.InputError, match="all its cells are masked"):
        ct.box_mean(field, lat=(50, 70), lon=(5, 15))


def test_a_named_region_must_be_covered():
    by_name, by_box = (
        ct.box_mean(FIELD, "Niño 3.4"),
        ct.box_mean(FIELD, lat=(-5, 5), lon=(190, 240)),
    )
    pd.testing.assert_series_equal(by_name, by_box.rename("nino34"))
    with pytest.raises(ct.InputError, match="'nino3' spans"):
        ct.box_mean(FIELD, "nino3")


def test_phases_begin_at_the_threshold_and_means_never_bridge_a_gap():
    assert list(ct.enso_phase([-0.5, 0.49, 0.5])) == ["La Nina", "Neutral", "El Nino"]
    months = pd.date_range("2000", periods=6, freq="MS").delete(4)
    index = pd.Series([0.4, 0.5, 0.6, -3, -3], months)
    assert list(ct.enso_phase(index, months=3).cat.codes) == [-1, -1, 2, 0, -1]
    assert list(ct.enso_phase(index, months=3, centred=True).cat.codes) == [-1, 2, 0, -1, -1]
    with pytest.raises(ct.InputError, match="not an anomaly"):
        ct.enso_phase(ct.box_mean(FIELD))


def test_cells_and_boxes_become_panels_for_the_other_jobs():
    cells = ct.field_panel(FIELD)
    assert cells.cell.nunique() == 44
    np.testing.assert_array_equal(
        cells.query("lat == 5 and lon == 200").sst, FIELD.sel(lat=5, lon=200)
    )
    features = ct.extract_features(cells, "catch22", value="sst", key="cell", index="time")
    assert features.shape == (44, 22)
    tile = ct.field_panel(FIELD, 20).query("lat == 10 and lon == 210")
    np.testing.assert_allclose(tile.sst, ct.box_mean(FIELD, lat=(0, 19), lon=(200, 219)), rtol=1e-6)
    boxes = ct.field_panel(FIELD, {"west": {"lon": (160, 190)}, "centre": "nino3.4"})
    quick = {"model": "linear", "training": ct.train_options(epochs=1)}
    forecaster = ct.Forecaster(target="sst", index="time", key="box", window=6, horizon=2, **quick)
    assert set(forecaster.fit(boxes).predict(boxes).box) == {"west", "centre"}


def test_the_published_field_gives_the_reference_index_and_phases(shared):
    field = ct.read_field(shared / "data/enso/ersst_pacific.nc", lat=(-6, 6))
    index = ct.box_mean(ct.anomalies(field, base=(1961, 1990)), "nino3.4")
    expected = pd.read_csv(shared / "data/enso/nino34.csv")
    np.testing.assert_allclose(index, expected.nino34, atol=0.002)
    assert (ct.enso_phase(index).to_numpy() == expected.phase).mean() > 0.998
