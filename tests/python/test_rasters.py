"""GeoTIFF and JPEG 2000, as images and as stacks."""

import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
import rioxarray
import xarray as xr
from image_helpers import make_images, quick_images
from PIL import Image

import climatorch as ct
from climatorch.io.images.files import from_pillow, read_picture

PIXELS = np.random.default_rng(0).integers(1, 9000, (3, 20, 24)).astype(np.uint16)
DATES = pd.to_datetime(["2020-01-01", "2020-01-17", "2020-02-02"])


def write_raster(path, pixels=PIXELS, mask=None, facts=None, **options):
    count, height, width = pixels.shape
    grid = rasterio.Affine(30, 0, 500_000, 0, -30, 4_000_000)
    profile = {"count": count, "height": height, "width": width, "dtype": pixels.dtype}
    with rasterio.open(path, "w", **profile, crs="EPSG:32633", transform=grid, **options) as raster:
        raster.write(pixels)
        if mask is not None:
            raster.write_mask(mask)
        for name, value in (facts or {}).items():
            setattr(raster, name, value)
    return path


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("uint16", {"compress": "lzw"}),
        ("int16", {"driver": "COG"}),
        ("uint16", {"compress": "lzw", "interleave": "band"}),
        ("uint16", {"compress": "zstd"}),
        ("float64", {"compress": "deflate", "predictor": 3}),
    ],
)
def test_every_geotiff_is_read_with_its_no_data(tmp_path, dtype, options):
    pixels = PIXELS.astype(dtype)
    pixels[:, :3] = 0
    path = write_raster(tmp_path / "scene.tif", pixels, nodata=0, **options)
    expected = np.where(pixels, pixels, np.nan)
    np.testing.assert_array_equal(read_picture(path).pixels, expected)
    np.testing.assert_array_equal(ct.read_field(path, dates=DATES), expected)


def test_an_internal_mask_is_no_band(tmp_path):
    path = write_raster(tmp_path / "scene.tif", mask=PIXELS[0] > 2000)
    expected = np.where(PIXELS[0] > 2000, PIXELS, np.nan)
    np.testing.assert_array_equal(read_picture(path).pixels, expected)


def test_a_16_bit_colour_png_is_whole(tmp_path):
    np.testing.assert_array_equal(read_picture(write_raster(tmp_path / "a.png")).pixels, PIXELS)


def test_a_turned_photo_is_the_same_by_path_and_from_pillow(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray((PIXELS // 40).astype(np.uint8).transpose(1, 2, 0)).save(
        tmp_path / "a.jpg", exif=exif
    )
    with Image.open(tmp_path / "a.jpg") as image:
        pixels = from_pillow(image).pixels
    assert pixels.shape == (3, 24, 20)
    np.testing.assert_array_equal(pixels, read_picture(tmp_path / "a.jpg").pixels)


def test_named_bands_are_matched_in_any_order(tmp_path):
    images, labels = make_images(12)
    images[:, 0] //= 3
    names = ["B04", "B03", "B08"]
    stack = xr.DataArray(images, {"band": names}, ("case", "band", "y", "x"))
    model = quick_images().fit(stack, labels)
    expected = model.predict_proba(stack)
    np.testing.assert_array_equal(model.predict_proba(stack.isel(band=[2, 0, 1])), expected)
    path = write_raster(tmp_path / "a.tif", images[0, ::-1], facts={"descriptions": names[::-1]})
    np.testing.assert_allclose(model.predict_proba([path]), expected[:1], atol=1e-6)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("suffix", ["tif", "jp2"])
def test_a_file_for_each_date_is_a_stack(tmp_path, suffix, lazy):
    lossless = (
        {"driver": "JP2OpenJPEG", "reversible": "yes", "quality": 100} if suffix == "jp2" else {}
    )
    for date, band in zip(DATES, PIXELS, strict=True):
        write_raster(tmp_path / f"ndvi_{date:%Y-%m-%d}.{suffix}", band[None], **lossless)
    field = ct.read_field(tmp_path / f"*.{suffix}", lazy=lazy)
    assert (field.name, pd.DatetimeIndex(field.time.values).tolist()) == ("ndvi", DATES.tolist())
    np.testing.assert_array_equal(field, PIXELS)
    assert pyproj.CRS(field.attrs["crs"]).to_epsg() == 32633
    assert (float(field.x[0]), float(field.y[0])) == (500_015, 3_999_985)


def test_a_stack_has_its_files_scale_and_band_names(tmp_path):
    facts = {"descriptions": ("red", "nir", "swir"), "scales": [1e-4] * 3, "offsets": [-0.1] * 3}
    field = ct.read_field(write_raster(tmp_path / "scene.tif", facts=facts))
    assert field["variable"].values.tolist() == ["red", "nir", "swir"]
    np.testing.assert_allclose(field, PIXELS * 1e-4 - 0.1, atol=1e-6)


def test_a_raster_that_cannot_be_read_is_named(tmp_path):
    path = write_raster(tmp_path / "scene.tif")
    with pytest.raises(ct.InputError, match=r"2 dates, .* 3 bands of .*scene.tif"):
        ct.read_field(path, dates=DATES[:2])
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(ct.InputError, match=r"scene.tif' is damaged"):
        ct.read_field(path)


def test_real_stacks_equal_rioxarrays(shared):
    folder = shared / "data/landcover"
    field = ct.read_field(folder / "cropland/*.tif", dates=folder / "cropland/dates.txt")
    with rioxarray.open_rasterio(folder / "cropland/ndvi.tif", masked=True) as expected:
        np.testing.assert_allclose(field.sel(variable="ndvi"), expected, rtol=1e-6)
        np.testing.assert_allclose(field.x, expected.x)
    assert float(field.lat.mean()) == pytest.approx(-12, abs=0.1)
    field = ct.read_field(folder / "sinop/*.jp2")
    with rioxarray.open_rasterio(max((folder / "sinop").glob("*.jp2")), masked=True) as expected:
        np.testing.assert_array_equal(field[-1], expected[0])
