"""A small stack of satellite passes, with known classes."""

import numpy as np
import pandas as pd
import pyproj
import rasterio

CRS, CORNER, PIXEL = "EPSG:32721", (600_000, 8_700_000), 100
DATES = pd.date_range("2020-01-01", periods=12, freq="MS")
NAMES = np.array(["Forêt", "rice & <maize>", "water"])
# Not symmetric, so that a flipped or turned map is wrong.
CLASSES = np.select([np.arange(30)[:, None] < 8, np.arange(40) < 12], [0, 1], 2)


def curves(classes, seed=0):
    """(bands, dates, ...)"""
    months = np.arange(12).reshape(-1, *[1] * classes.ndim)
    ndvi = np.choose(classes, [0.8 + 0 * months, 0.5 + 0.3 * np.sin(months / 2), 0.15 + 0 * months])
    return np.stack([ndvi, 0.6 - ndvi / 2]) + np.random.default_rng(seed).normal(
        0, 0.03, (2, *ndvi.shape)
    )


def write_raster(path, values, crs=CRS, transform=None, **profile):
    transform = transform or rasterio.Affine(PIXEL, 0, CORNER[0], 0, -PIXEL, CORNER[1])
    count, height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, values.dtype, **profile
    ) as file:
        file.write(values)
    return path


def write_stack(folder, values, names=("ndvi", "mir"), dates=DATES, **profile):
    folder.mkdir(exist_ok=True)
    for name, band in zip(names, values, strict=True):
        for date, layer in zip(dates, band, strict=True):
            write_raster(folder / f"{name}_{date.date()}.tif", layer[None], **profile)
    return str(folder / "*.tif")


def labelled_points(n=90, seed=0):
    cells = np.random.default_rng(seed).permutation(CLASSES.size)[:n]
    rows, columns = np.divmod(cells, CLASSES.shape[1])
    x, y = CORNER[0] + PIXEL * (columns + 0.9), CORNER[1] - PIXEL * (rows + 0.1)
    lon, lat = pyproj.Transformer.from_crs(CRS, 4326, always_xy=True).transform(x, y)
    return pd.DataFrame(
        {
            "lon": lon,
            "lat": lat,
            "label": NAMES[CLASSES.ravel()[cells]],
            "row": rows,
            "column": columns,
        }
    )
