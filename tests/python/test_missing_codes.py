import numpy as np
import pandas as pd
import pytest
import xarray as xr
from field_helpers import make_field, written
from helpers import forecaster
from hypothesis import given
from hypothesis import strategies as st
from image_helpers import make_images, quick_images

import climatorch as ct
from climatorch.io.missing import code_marks

CODES = [-99, 999.9, -32768, -999999]
FIELD = make_field(24)[0]


def daily(values):
    days = pd.date_range("2000-01-01", periods=len(values))
    return pd.DataFrame({"station": "a", "time": days, "temp": values})


@pytest.mark.parametrize("code", CODES)
def test_a_code_in_a_table_is_a_gap(code):
    values = 12 + np.random.default_rng(0).normal(0, 4, 300)
    coded, gappy = values.copy(), values.copy()
    coded[[20, 150, 298]], gappy[[20, 150, 298]] = code, np.nan
    with pytest.warns(ct.DataNote, match="3 values of 'temp' read as missing"):
        found = forecaster().fit(daily(coded)).predict(daily(coded))
    pd.testing.assert_frame_equal(found, forecaster().fit(daily(gappy)).predict(daily(gappy)))


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("code", CODES)
def test_a_code_in_a_field_is_a_gap(code, lazy, tmp_path):
    path = written(FIELD.fillna(code), tmp_path / "sst.nc")
    np.testing.assert_array_equal(ct.read_field(path, lazy=lazy), FIELD)


@pytest.mark.parametrize("code", CODES)
def test_a_code_in_an_image_is_a_gap(code):
    images, labels = make_images(12)
    model, coded = quick_images().fit(images / 10, labels), images / 10
    coded[:, :, :2] = code
    gappy = np.where(coded == code, np.nan, coded)
    np.testing.assert_array_equal(model.predict_proba(coded), model.predict_proba(gappy))


@given(st.integers(0, 10**6))
def test_real_values_are_never_taken_for_codes(seed):
    rng = np.random.default_rng(seed)
    rain = rng.gamma(0.5, 8, 2000) * (rng.random(2000) < 0.4)
    for values, real in [
        (rng.normal(1015, 4, 500), 999.9),
        (rng.normal(1015, 4, 500), 999),
        (rng.normal(20, 70, 500), -99),
        (rain, 99.9),
        (rain * 10, 999),
        (rng.uniform(20, 95, 500), 99),
    ]:
        assert not code_marks(np.append(values, real)).any()


def test_stated_codes_are_the_only_ones():
    table = daily(np.r_[np.linspace(10, 14, 27), 12.5, -99, 12.5])

    def n_missing(codes):
        return ct.add_lags(table, "temp", 1, "time", missing_codes=codes).iloc[1:, -1].isna().sum()

    assert [n_missing(codes) for codes in (None, [], 12.5, [12.5, -99])] == [1, 0, 1, 2]


def packed(values, tmp_path, **attrs):
    coords = {name: FIELD[name][:size] for name, size in zip(FIELD.dims, values.shape, strict=True)}
    return written(xr.DataArray(values, coords, FIELD.dims, "v", attrs), tmp_path / "packed.nc")


@pytest.mark.parametrize("lazy", [False, True])
def test_a_storm_that_packs_to_the_largest_integer_stays(tmp_path, lazy):
    values = np.full((2, 5, 9), -32766, np.int16)
    values[0, 1, 1], values[0, 0, 0] = 32767, -32767
    attrs = {"scale_factor": 1e-6, "add_offset": 0.032766, "_FillValue": np.int16(-32767)}
    field = ct.read_field(packed(values, tmp_path, **attrs), lazy=lazy)
    assert float(field[0, 1, 1]) == pytest.approx(0.065533)
    assert field.isnull().sum() == 1


@pytest.mark.parametrize("lazy", [False, True])
def test_a_valid_range_is_compared_in_packed_units(tmp_path, lazy):
    values = np.full((2, 5, 9), 50, np.uint8)
    values[:, :2], values[:, 2, :2] = 254, (0, 100)
    attrs = {"scale_factor": 0.01, "valid_range": np.uint8([0, 100])}
    field = ct.read_field(packed(values, tmp_path, **attrs), lazy=lazy)
    assert (float(field.mean()), float(field.max())) == pytest.approx((0.5, 1))


@pytest.mark.parametrize("lazy", [False, True])
def test_a_map_of_nothing_but_a_code_is_masked(tmp_path, lazy):
    values = np.full((3, 5, 9), 20, np.int16)
    values[1] = -32768
    field = ct.read_field(packed(values, tmp_path), lazy=lazy)
    assert field.isnull().sum(["lat", "lon"]).values.tolist() == [0, 45, 0]
