import numpy as np
import pandas as pd
import pytest
import xarray as xr
from field_helpers import LAT, LON, make_field, written

import climatorch as ct
from climatorch.io.fields import assemble

FIELD = make_field(24)[0]


def assert_same(found, expected=FIELD, atol=1e-5):
    xr.testing.assert_allclose(found.reset_coords(drop=True), expected, atol=atol)


def renamed_by_attributes(field):
    field = field.rename(lat="a", lon="b", time="c")
    field.a.attrs, field.b.attrs = {"standard_name": "latitude"}, {"units": "degrees_east"}
    return field


LAYOUTS = {
    "north to south": lambda f: f.isel(lat=slice(None, None, -1)),
    "-180 to 180": lambda f: f.assign_coords(lon=(f.lon + 180) % 360 - 180).sortby("lon"),
    "ERA5 names": lambda f: f.rename(lat="latitude", lon="longitude", time="valid_time"),
    "CF attributes": renamed_by_attributes,
    "transposed": lambda f: f.transpose("lon", "time", "lat"),
    "one level": lambda f: f.expand_dims(lev=[0.0], axis=1),
    "mid-month": lambda f: f.assign_coords(time=f.time + np.timedelta64(14, "D")),
    "dates reversed": lambda f: f.isel(time=slice(None, None, -1)),
    "a repeated map": lambda f: f.isel(time=[0, *range(24)]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_field_and_box(layout, tmp_path):
    path = written(LAYOUTS[layout](FIELD.copy(deep=True)), tmp_path / "sst.nc")
    assert_same(ct.read_field(path))
    box = ct.read_field(path, "sst", lat=(-5, 5), lon=(170, -160), time=("1980-06", 1980))
    assert_same(box, FIELD.sel(lat=slice(-5, 5), lon=slice(170, 200))[5:12])


@pytest.mark.parametrize(
    ("units", "calendar", "counts"),
    [
        ("days since 1980-01-01", "360_day", 15 + 30 * np.arange(24)),
        ("days since 1980-01-01", "noleap", np.floor(15 + 365 / 12 * np.arange(24))),
        ("months since 1960-01-01", "standard", 240.5 + np.arange(24)),
        ("months since 1960-01-01", "360", 240 + np.arange(24)),
    ],
)
def test_monthly_steps_are_read_in_any_calendar(units, calendar, counts, tmp_path):
    time = ("time", counts, {"units": units, "calendar": calendar})
    assert_same(ct.read_field(written(FIELD.assign_coords(time=time), tmp_path / "sst.nc")))


def test_a_box_may_cross_the_edge_of_a_global_grid():
    lon = np.arange(0, 360, 30)
    field = ct.as_field(np.tile(lon, (2, 1)), lat=[0, 10], lon=lon)
    box = ct.crop_field(field, lon=(300, 30))
    assert box.lon.values.tolist() == [-60, -30, 0, 30]
    assert box.values[0].tolist() == [300, 330, 0, 30]


def test_files_are_joined_by_date_variable_and_member(tmp_path):
    for month in range(3):
        written(FIELD.isel(time=month), tmp_path / f"month{9 - month}.nc")
    assert_same(ct.read_field(tmp_path / "month*.nc"), FIELD[:3])
    wind = (FIELD * 2).rename("wind").assign_attrs(units="m/s")
    paths = [written(part, tmp_path / f"{part.name}.nc") for part in (FIELD, wind)]
    both = ct.read_field(paths, ["wind", "sst"])
    assert both.units.values.tolist() == ["m/s", "degC"]
    np.testing.assert_allclose(both[:, 0], 2 * both[:, 1])
    for run in (1, 2):
        written((FIELD + run).assign_coords(realization=run), tmp_path / f"run{run}.nc")
    assert_same(ct.read_field(tmp_path / "run*.nc").sel(member=2), FIELD + 2)


def test_files_in_kelvin_and_celsius_are_joined_in_the_units_of_the_first(tmp_path):
    written(FIELD[:12], tmp_path / "a.nc")
    written((FIELD[12:] + 273.15).assign_attrs(units="K"), tmp_path / "b.nc")
    assert_same(ct.read_field(tmp_path / "*.nc"), atol=1e-3)


def test_levels_are_kept_or_selected(tmp_path):
    layered = xr.concat([FIELD, FIELD - 30], pd.Index([850, 500], name="pressure_level"))
    path = written(layered, tmp_path / "t.nc")
    assert ct.read_field(path).dims == ("time", "level", "lat", "lon")
    assert_same(ct.read_field(path, level=500), FIELD - 30)
    with pytest.raises(ct.InputError, match=r"no level 700.*'850', '500'"):
        ct.read_field(path, level=700)


def test_packed_values_and_declared_fill_values_are_decoded(tmp_path):
    packing = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 20, "_FillValue": -32767}
    path = written(FIELD, tmp_path / "sst.nc", encoding={"sst": packing})
    assert_same(ct.read_field(path), atol=0.006)


@pytest.mark.parametrize("code", [-9999, -999.9, 9.97e36, 1e20, "packed"])
def test_undeclared_fill_values_are_masked_and_reported(code, tmp_path):
    stored = FIELD.fillna(0 if code == "packed" else code)
    if code == "packed":
        stored = (
            (FIELD * 100).round().fillna(-32768).astype("int16").assign_attrs(scale_factor=0.01)
        )
    path = written(stored, tmp_path / "sst.nc", encoding={"sst": {"_FillValue": None}})
    with pytest.warns(ct.DataNote, match="24 undeclared fill values masked"):
        assert_same(ct.read_field(path), atol=0.006)


def test_a_curvilinear_grid_serves_and_takes_a_box(tmp_path):
    field, index = make_field(96)
    lon, lat = np.meshgrid(LON, LAT)
    places = {"nav_lat": (("j", "i"), lat + lon / 100), "nav_lon": (("j", "i"), lon)}
    tilted = xr.DataArray(field.values, {"time": field.time} | places, ("time", "j", "i"), "sst")
    path = written(tilted, tmp_path / "sst.nc")
    read = ct.read_field(path)
    forecasts = ct.FieldRegressor(1).fit(read, index).predict(read)
    assert np.corrcoef(forecasts.prediction[:-1], index[1:])[0, 1] > 0.9
    box = ct.read_field(path, lat=(0, 5))
    assert box[0].notnull().sum() == ((read.lat >= 0) & (read.lat <= 5)).sum()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lat": (50, 60)}, r"is empty: the field has 5 x 9 cells"),
        ({"lon": (0, 20)}, "is empty"),
        ({"lat": 5}, "`lat` must be two numbers"),
        ({"variable": "tos"}, "no variable 'tos', only 'sst'"),
        ({"time": 1950}, "runs from 1980-01-01 to 1981-12-01"),
        ({"time": "soon"}, "'soon' is not a date"),
    ],
)
def test_a_wrong_selection_is_explained(arguments, message, tmp_path):
    with pytest.raises(ct.InputError, match=message):
        ct.read_field(written(FIELD, tmp_path / "sst.nc"), **arguments)


def test_wrong_files_are_explained(tmp_path, monkeypatch):
    (tmp_path / "text.nc").write_text("date,sst")
    first = written(FIELD, tmp_path / "a.nc")
    for paths, message in [
        (tmp_path / "absent.nc", "No file matches"),
        (tmp_path / "text.nc", "text.nc' cannot be read as NetCDF"),
        ([first, written(FIELD[1:] + 1, tmp_path / "b.nc")], "two different maps for 1980-02-01"),
        ([first, written(FIELD[:, 1:], tmp_path / "c.nc")], "c.nc' has 4 lat, 9 lon"),
        (written(FIELD.to_dataset().assign(ice=FIELD), tmp_path / "d.nc"), "of 'sst', 'ice'"),
    ]:
        with pytest.raises(ct.InputError, match=message):
            ct.read_field(paths)
    monkeypatch.setattr(assemble, "MAX_VALUES", 1000)
    with pytest.raises(ct.InputError, match=r"1,080 values .* the limit is 1,000"):
        ct.read_field(first)
    assert ct.read_field(first, time=1980).size == 540


@pytest.mark.parametrize("lazy", [False, True])
def test_a_file_that_the_user_holds_open_can_be_read_repeatedly(tmp_path, lazy):
    path = written(FIELD.assign_coords(expver=("time", ["0001"] * 24)), tmp_path / "era5.nc")
    with xr.open_dataset(path):
        for _ in range(3):
            assert_same(ct.read_field(path, lazy=lazy).compute())


def test_classic_netcdf_is_read(tmp_path):
    assert_same(ct.read_field(written(FIELD, tmp_path / "sst.nc", format="NETCDF3_CLASSIC")))


def test_a_written_field_keeps_its_values_and_its_base_period(tmp_path):
    field = ct.anomalies(FIELD)
    ct.write_field(field, tmp_path / "out.nc")
    xr.testing.assert_identical(ct.read_field(tmp_path / "out.nc"), field)
    with xr.open_dataset(tmp_path / "out.nc") as plain:
        assert plain.lat.units == "degrees_north"


def test_real_files_give_the_values_that_xarray_finds_at_the_same_place(shared):
    paths = sorted((shared / "data/netcdf").glob("*.nc"))
    assert len(paths) >= 8
    for path in paths:
        with xr.open_dataset(path, decode_times=False) as dataset:
            for name, array in assemble.gridded_variables(dataset).items():
                field = ct.read_field(path, name)
                assert (np.diff(field.lat) > 0).all()
                assert (np.diff(field.lon) > 0).all()
                lat, lon = (
                    array[next(c for c in array.coords if c[:3] == n)] for n in ("lat", "lon")
                )
                row, column = len(lat) // 3, len(lon) // 2
                own = field.isel(
                    lon=np.abs((field.lon.values - lon.item(column) + 180) % 360 - 180).argmin()
                )
                np.testing.assert_allclose(
                    own.sel(lat=lat.item(row), method="nearest").values.ravel(),
                    array.isel({lat.dims[0]: row, lon.dims[0]: column}).values.ravel(),
                    rtol=1e-6,
                )


def test_real_files_with_awkward_times(shared):
    months = ct.read_field(shared / "data/netcdf/ersst.v5.*.nc", "sst")
    assert list(months.time.values) == list(pd.date_range("2017-11", periods=4, freq="MS"))
    with pytest.raises(ct.InputError, match="no real dates"):
        ct.anomalies(ct.read_field(shared / "data/netcdf/sst30e_netcdf.nc", "sst"))
