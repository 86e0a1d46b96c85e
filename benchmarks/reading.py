"""Reading large files, beside plain xarray and rasterio."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
import xarray as xr
from common import show, timed

import climatorch as ct

REPEATS = 5


def netcdf(folder: Path, n_steps: int, encoding: dict) -> list[Path]:
    values = np.random.default_rng(0).normal(280, 10, (n_steps, 181, 360)).astype(np.float32)
    time = pd.date_range("2000-01-01", periods=n_steps)
    coords = {"time": time, "lat": np.arange(90.0, -91, -1), "lon": np.arange(360.0)}
    array = xr.DataArray(values, coords, list(coords), "t2m", {"units": "K"})
    array.to_netcdf(path := folder / "t2m.nc", encoding={"t2m": encoding})
    return [path]


def geotiffs(folder: Path, n_dates: int, side: int) -> list[Path]:
    profile = {"count": 1, "height": side, "width": side, "dtype": "int16", "nodata": -3000}
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(30, 0, 5e5, 0, -30, 4e6)}
    days = pd.date_range("2020-01-01", periods=n_dates, freq="16D")
    paths = [folder / f"ndvi_{day:%F}.tif" for day in days]
    for seed, path in enumerate(paths):
        with rasterio.open(path, "w", **profile, **grid, compress="lzw", tiled=True) as raster:
            raster.write(np.random.default_rng(seed).integers(0, 9000, (1, side, side), np.int16))
    return paths


def plain(paths: list[Path]) -> np.ndarray:
    if paths[0].suffix == ".nc":
        return xr.load_dataarray(paths[0]).values
    layers = []
    for path in paths:
        with rasterio.open(path) as raster:
            stored = raster.read(1)
            layers.append(np.where(stored == raster.nodata, np.float32("nan"), stored))
    return np.stack(layers)


PACKED = {"dtype": "int16", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -32767}
FILES = {
    "NetCDF, float32": lambda folder, size: netcdf(folder, 300 * size, {}),
    "NetCDF, packed": lambda folder, size: netcdf(folder, 300 * size, PACKED),
    "NetCDF, compressed": lambda folder, size: netcdf(folder, 60 * size, {"zlib": True}),
    "GeoTIFF, a file for each date": lambda folder, size: geotiffs(folder, 2 * size, 2000),
}

if __name__ == "__main__":
    rows = []
    for name, write in FILES.items():
        for size in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                paths = write(Path(folder), size)
                own, peer = (
                    min(timed(read, paths)[1] for _ in range(REPEATS))
                    for read in (ct.read_field, plain)
                )
                row = {"file": name, "million values": plain(paths).size / 1e6}
            rows.append(row | {"seconds": own, "plain": peer, "ratio": own / peer})
    show("read_field()", rows)
