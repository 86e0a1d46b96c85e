"""Reading GeoTIFF and JPEG 2000 through rasterio, for images and for fields."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from climatorch.core.checks import import_extra

# Only these formats are opened: others, such as VRT, may point to any file or address.
DRIVERS = {".tif": "GTiff", ".tiff": "GTiff", ".jp2": "JP2OpenJPEG"}


def is_raster(path: Any) -> bool:
    return Path(path).suffix.lower() in DRIVERS


@contextmanager
def open_raster(path: Any, extra: str, driver: str | None = None) -> Iterator[Any]:
    rasterio = import_extra("rasterio", extra)
    # GDAL would list the whole folder for each file in it.
    settings = {"GDAL_DISABLE_READDIR_ON_OPEN": "TRUE"}
    # A scene has many tiles to decode at once. An image is too small to gain.
    settings |= {"GDAL_NUM_THREADS": "ALL_CPUS"} if extra == "fields" else {}
    with rasterio.Env(**settings), warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        with rasterio.open(path, driver=driver or DRIVERS[Path(path).suffix.lower()]) as raster:
            yield raster


def declares_missing(raster: Any, with_alpha: bool = True) -> bool:
    flags = {flag.name for flag in raster.mask_flag_enums[0]}
    return "all_valid" not in flags and (with_alpha or "alpha" not in flags)


def read_masked(raster: Any, bands: list[int], window: Any = None) -> np.ndarray:
    """As float32, with NaN where the no-data value or a mask says so. Bands count from 1."""
    stored = raster.read(bands, window=window)
    with np.errstate(over="ignore"):
        values = stored.astype(np.float32, copy=False)
    if any(flag.name == "per_dataset" for flag in raster.mask_flag_enums[0]):
        np.copyto(values, np.nan, where=raster.read_masks(1, window=window) == 0)
    if raster.nodata is not None:
        # Asking GDAL for this mask would decode the file a second time.
        np.copyto(values, np.nan, where=stored == stored.dtype.type(raster.nodata))
    return values


def named_bands(raster: Any) -> tuple[str, ...]:
    """Empty unless every band has a name of its own."""
    names = raster.descriptions
    return tuple(names) if all(names) and len(set(names)) == len(names) else ()
