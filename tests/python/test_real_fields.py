"""Dates, units and dimensions as gridded files really have them."""

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from field_helpers import make_field, written

import climatorch as ct

FIELD = make_field(24)[0]
MONTHS = pd.DatetimeIndex(FIELD.time.values)


def with_times(counts, **attrs):
    return FIELD[: len(counts)].assign_coords(time=("time", counts, attrs))


def dates_of(field):
    return pd.Index(field.time.values).astype(str).tolist()


@pytest.mark.parametrize("lazy", [False, True])
def test_a_month_stamped_at_its_end_is_dated_by_its_bounds(tmp_path, lazy):
    edges = np.cumsum([0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
    field = with_times(edges[1:], units="days since 1980-01-01", calendar="noleap", bounds="tb")
    dataset = field.to_dataset().assign(tb=(("time", "nb"), np.c_[edges[:-1], edges[1:]]))
    xr.testing.assert_equal(
        ct.read_field(written(dataset, tmp_path / "a.nc"), lazy=lazy), FIELD[:12]
    )
    january = ct.read_field(written(dataset.isel(time=[0]), tmp_path / "b.nc"))
    assert dates_of(january) == ["1980-01-01"]


@pytest.mark.parametrize(
    ("counts", "units", "expected"),
    [
        (730120 + np.arange(3) / 24, "days since 0001-01-01", "1999-12-31 01:00:00"),
        (np.array([15, 45, 74]), "days since 0000-01-01", "0000-02-01"),
        (np.arange(3) * 365.0, "days since 1999-07-01", "2000-"),
        (np.arange(3.0), "years since 1999-01-01", "2000-01-01"),
        (np.array([19991201, 20000101, 20000201]), "", "2000-01-01"),
    ],
)
def test_odd_time_units_are_read(tmp_path, counts, units, expected):
    field = ct.read_field(written(with_times(counts, units=units), tmp_path / "a.nc"))
    assert str(field.time.values[1]).replace("T", " ").startswith(expected)
    assert len(ct.box_mean(field)) == 3


@pytest.mark.parametrize(("days", "first"), [(365, 182), (365, 0), (365.25, 0), (360, 180)])
def test_years_without_a_calendar_are_even(tmp_path, days, first):
    field = with_times(np.arange(24) * days + first, units="days since 1950-01-01")
    field = ct.read_field(written(field, tmp_path / "a.nc"))
    model = ct.FieldRegressor(1).fit(field, ct.box_mean(field))
    assert model.predict(field).time.dt.year.tolist() == list(range(1951, 1975))


def test_files_of_different_levels_are_not_joined(tmp_path):
    paths = [
        written(part.expand_dims(level=[level]), tmp_path / f"{level}.nc")
        for level, part in ((500, FIELD[:12]), (850, FIELD[12:]))
    ]
    with pytest.raises(ct.InputError, match=r"850.nc' is at level '850', but .* at '500'"):
        ct.read_field(paths)


@pytest.mark.parametrize("hours", [[24], [6, 12, 18]])
def test_a_forecast_is_dated_by_its_valid_time(tmp_path, hours):
    start, steps = pd.Timestamp("2020-01-01"), pd.to_timedelta(hours, "h")
    run = (
        FIELD[: len(hours)].rename(time="step").assign_coords(step=steps).expand_dims(time=[start])
    )
    run = run.assign_coords(valid_time=run.time + run.step)
    field = ct.read_field(written(run, tmp_path / "run.nc"))
    assert pd.DatetimeIndex(field.time.values).tolist() == (start + steps).tolist()
    np.testing.assert_array_equal(field, FIELD[: len(hours)])


@pytest.mark.parametrize(
    ("first", "second", "factor", "offset"),
    [
        ("degC", "K", 1, 273.15),
        ("kg/m2/s", "kg m-2 s-1", 1, 0),
        ("kg m**-2 s**-1", "kg m-2 s-1", 1, 0),
        ("mm/day", "mm d-1", 1, 0),
        ("hPa", "Pa", 100, 0),
    ],
)
def test_files_are_brought_to_the_units_of_the_first(tmp_path, first, second, factor, offset):
    parts = FIELD[:12].assign_attrs(units=first), FIELD[12:] * factor + offset
    written(parts[0], tmp_path / "a.nc")
    written(parts[1].assign_attrs(units=second), tmp_path / "b.nc")
    np.testing.assert_allclose(ct.read_field(tmp_path / "*.nc"), FIELD, atol=1e-4)


@pytest.mark.parametrize("units", [("K", "degC"), ("degC", "K")])
def test_anomalies_take_no_offset(tmp_path, units):
    anomalies = FIELD - 25
    for at, unit in enumerate(units):
        written(anomalies[12 * at :][:12].assign_attrs(units=unit), tmp_path / f"{at}.nc")
    np.testing.assert_allclose(ct.read_field(tmp_path / "*.nc"), anomalies, atol=1e-6)


@pytest.mark.parametrize("lazy", [False, True])
def test_old_and_new_era5_files_join(tmp_path, lazy):
    is_final = FIELD.time[:8] < MONTHS[5]
    versions = [FIELD[:8].where(is_final), FIELD[:8].where(~is_final)]
    old = xr.concat(versions, pd.Index([1, 5], name="expver")).rename(
        lat="latitude", lon="longitude"
    )
    dated = (
        FIELD[8:16]
        .rename(time="date")
        .assign_coords(date=MONTHS[8:16].strftime("%Y%m%d").astype(int))
    )
    new = (
        FIELD[16:]
        .rename(time="valid_time")
        .assign_coords(number=0, expver=("valid_time", ["0001"] * 8))
    )
    paths = [written(one, tmp_path / f"{at}.nc") for at, one in enumerate((old, dated, new))]
    field = ct.read_field(paths, lazy=lazy)
    np.testing.assert_array_equal(field, FIELD)
    assert dates_of(field) == dates_of(FIELD)


@pytest.mark.parametrize("is_stated", [False, True])
def test_a_file_for_each_member_is_an_ensemble(tmp_path, is_stated):
    for number in (1, 2):
        for year, part in ((1980, FIELD[:12]), (1981, FIELD[12:])):
            attrs = {"variant_label": f"r{number}"} if is_stated else {}
            dataset = (part + number).to_dataset().assign_attrs(attrs)
            written(dataset, tmp_path / f"sst_r{number}_{year}.nc")
    field = ct.read_field(tmp_path / "*.nc")
    assert field.member.values.tolist() == ["r1", "r2"]
    np.testing.assert_array_equal(field, [FIELD + 1, FIELD + 2])


def test_a_spare_dimension_is_selected_by_the_argument_that_the_error_names(tmp_path):
    path = written(xr.concat([FIELD, FIELD + 1], pd.Index([1, 7], name="month")), tmp_path / "a.nc")
    with pytest.raises(ct.InputError, match=r"a.nc.*'month'.*`select`"):
        ct.read_field(path)
    np.testing.assert_array_equal(ct.read_field(path, select={"month": 7}), FIELD + 1)


def test_a_table_and_a_matrix_become_a_field():
    table = FIELD.to_dataframe().dropna().reset_index()
    xr.testing.assert_equal(ct.as_field(table.sample(frac=1, random_state=0)), FIELD)
    wide = table.pivot(index="time", columns=["lat", "lon"], values="sst")
    places = {name: wide.columns.get_level_values(name) for name in ("lat", "lon")}
    xr.testing.assert_equal(ct.as_field(wide.to_numpy(), time=wide.index, **places), FIELD)


def test_a_box_that_is_mostly_outside_is_refused():
    with pytest.raises(ct.InputError, match="box"):
        ct.box_mean(FIELD, lat=(5, 60), lon=(170, 200))
    assert ct.box_mean(FIELD, lat=(-12, 12), lon=(170, 200)).notna().all()


def test_a_written_file_is_valid_cf(tmp_path):
    field = FIELD.assign_coords(lat=FIELD.lat.assign_attrs(bounds="lat_bnds"))
    ct.write_field(field, tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        for name in ("time", "lat", "lon"):
            assert not {"_FillValue", "bounds"} & set(file[name].ncattrs())
            assert file[name].units
            assert file[name].dtype != np.int64


def test_a_lazy_file_that_is_rewritten_gives_an_error(tmp_path):
    field = ct.read_field(written(FIELD, tmp_path / "a.nc"), lazy=True)
    written(FIELD[:2], tmp_path / "a.nc")
    with pytest.raises(ct.InputError, match="has changed since it was read"):
        field.compute()
