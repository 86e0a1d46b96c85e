"""Rotated and projected grids, and GRIB."""

import numpy as np
import pandas as pd
import pyproj
import pytest
import xarray as xr
from field_helpers import make_field, written

import climatorch as ct

FIELD, INDEX = make_field(60)
POLE = {
    "grid_mapping_name": "rotated_latitude_longitude",
    "grid_north_pole_latitude": 39.25,
    "grid_north_pole_longitude": -162.0,
}
UTM = pyproj.CRS("EPSG:32633")
ROWS, COLUMNS = np.arange(-2.0, 3), np.arange(-4.0, 5)
# Each grid's axes and mapping, and the latitude and longitude of its middle cell.
GRIDS = {
    "rotated": ({"rlat": ROWS, "rlon": COLUMNS}, POLE, (50.75, 18)),
    "utm": ({"y": 1e5 * ROWS, "x": 5e5 + 5e4 * COLUMNS}, UTM.to_cf(), (0, 15)),
}


@pytest.fixture(params=GRIDS)
def grid(request, tmp_path):
    axes, mapping, middle = GRIDS[request.param]
    coords = {"time": FIELD.time} | axes
    array = xr.DataArray(FIELD.values, coords, list(coords), attrs={"grid_mapping": "mapping"})
    dataset = xr.Dataset({"sst": array, "mapping": ((), 0, mapping)})
    return written(dataset, tmp_path / "grid.nc"), pyproj.CRS.from_cf(mapping), middle


def test_cells_have_their_true_positions_and_take_a_box(grid):
    path, _, (lat, lon) = grid
    field = ct.read_field(path)
    assert (float(field.lat[2, 4]), float(field.lon[2, 4])) == pytest.approx((lat, lon))
    mean = ct.box_mean(field, lat=(lat - 0.2, lat + 0.2), lon=(lon - 0.2, lon + 0.2))
    np.testing.assert_allclose(mean, FIELD[:, 2, 4], rtol=1e-6)
    axis = ct.plot(field).axes[0]
    assert axis.get_xlim()[0] < lon < axis.get_xlim()[1] < lon + 12
    assert axis.get_ylim()[0] < lat < axis.get_ylim()[1] < lat + 5


def test_the_crs_survives_anomalies_a_model_file_and_writing(grid, tmp_path):
    path, crs, _ = grid
    field = ct.read_field(path)
    ct.write_field(ct.anomalies(field), tmp_path / "out.nc")
    again = ct.read_field(tmp_path / "out.nc")
    assert pyproj.CRS(again.attrs["crs"]).coordinate_operation == crs.coordinate_operation
    np.testing.assert_allclose(again.lat, field.lat)
    ct.FieldRegressor(1).fit(field, INDEX).save(tmp_path / "model")
    model = ct.load(tmp_path / "model")
    assert model.layout_.crs == field.attrs["crs"]
    pd.testing.assert_frame_equal(
        model.predict(ct.read_field(path, lazy=True)), model.predict(field)
    )


def test_a_grid_without_a_mapping_asks_for_the_crs(tmp_path):
    coords = {"time": FIELD.time} | GRIDS["utm"][0]
    path = written(xr.DataArray(FIELD.values, coords, list(coords), "sst"), tmp_path / "a.nc")
    with pytest.raises(ct.InputError, match=r"a.nc.*Give `crs`"):
        ct.read_field(path)
    assert float(ct.read_field(path, crs="EPSG:32633").lon[2, 4]) == pytest.approx(15)


def write_grib(path, sample, steps):
    eccodes = pytest.importorskip("eccodes")
    with path.open("wb") as file:
        for step in steps:
            message = eccodes.codes_grib_new_from_samples(sample)
            eccodes.codes_set_key_vals(message, {"dataDate": 20200101, "dataTime": 0, "step": step})
            values = 250.0 + step + np.arange(eccodes.codes_get(message, "numberOfPoints")) % 7
            eccodes.codes_set_values(message, values)
            eccodes.codes_write(message, file)
            points = pd.DataFrame(eccodes.codes_grib_get_data(message))
            eccodes.codes_release(message)
    return points


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "sample", ["regular_ll_sfc_grib1", "regular_ll_sfc_grib2", "rotated_ll_sfc_grib2"]
)
def test_grib_is_read_where_eccodes_places_it(tmp_path, sample, lazy):
    points = write_grib(tmp_path / "forecast", sample, (6, 12))
    field = ct.read_field(tmp_path / "forecast", lazy=lazy)
    assert pd.DatetimeIndex(field.time.values).hour.tolist() == [6, 12]
    cells = field[-1].to_dataframe("value").reset_index()[["lat", "lon", "value"]]
    found, expected = (
        sorted(map(tuple, one.round(3).mod(360).to_numpy())) for one in (cells, points)
    )
    np.testing.assert_allclose(found, expected, atol=0.01)
    assert [path.name for path in tmp_path.iterdir()] == ["forecast"]
