import numpy as np
import pytest
import xarray as xr
from field_helpers import make_field

import climatorch as ct

FIELD = make_field(3)[0]


def plane(lat, lon):
    lat, lon = np.asarray(lat, float), np.asarray(lon, float)
    return ct.as_field(2 * lat[:, None] + lon, lat=lat, lon=lon)


def projected():
    y, x = np.arange(4.5e6, 4.8e6, 2e4), np.arange(3e5, 7e5, 2e4)
    array = xr.DataArray(np.zeros((len(y), len(x))), {"y": y, "x": x})
    field = ct.as_field(array, crs="EPSG:32630")
    return field.copy(data=2 * field.lat.values + field.lon.values)


def test_interpolation_matches_xarrays_and_keeps_the_other_axes():
    like = plane(np.arange(-4, 9, 3), np.arange(172, 230, 7) - 360)
    found = ct.regrid(FIELD, like)
    np.testing.assert_allclose(found, FIELD.interp(lat=like.lat, lon=like.lon % 360), rtol=1e-6)
    assert (found.name, found.units, found.time.size) == ("sst", "degC", 3)


def test_a_coarser_cell_gets_the_mean_of_those_within():
    fine = plane(np.arange(-3.5, 4), np.arange(0.5, 16))
    fine = fine.copy(data=np.random.default_rng(0).normal(size=fine.shape))
    expected = fine.coarsen(lat=4, lon=4).mean().isel(lon=slice(1, 3))
    np.testing.assert_allclose(ct.regrid(fine, expected), expected, atol=2e-3)


def test_the_globe_has_no_seam():
    lon = np.arange(5, 360, 10)
    globe = ct.as_field(np.tile(np.cos(np.deg2rad(lon)), (3, 1)), lat=[-10, 0, 10], lon=lon)
    np.testing.assert_allclose(ct.regrid(globe, plane([0, 1], [-1, 0, 1])), 0.9962, atol=1e-4)


def test_to_and_from_a_projected_grid():
    regular, curved = plane(np.arange(39, 45, 0.2), np.arange(-7, 1, 0.2)), projected()
    found = ct.regrid(regular, curved)
    np.testing.assert_allclose(found, curved, atol=1e-3)
    assert found.attrs["crs"] == curved.attrs["crs"]
    inner = regular.sel(lat=slice(41, 42.5), lon=slice(-4.5, -1.5))
    np.testing.assert_allclose(ct.regrid(curved, inner), inner, atol=1e-3)


def test_masks_stay_and_nothing_is_made_up_far_outside():
    with pytest.warns(ct.DataNote, match="4 cells left missing"):
        found = ct.regrid(FIELD, plane([-10, -7, -4, 1], [160, 165, 170, 300]))[0]
    assert (
        np.isnan(found.values).tolist() == [[True, False, False, True]] + [[False] * 3 + [True]] * 3
    )
    with pytest.raises(ct.InputError, match="lie outside"):
        ct.regrid(FIELD, plane([60, 61], [0, 1]))
