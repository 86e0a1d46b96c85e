"""Small stand-ins for the files that the docs' examples name. R's tests run this as a script."""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio.shutil
import timm
import torch
import xarray as xr
from PIL import Image
from scene_helpers import CLASSES, DATES, curves, labelled_points, write_raster, write_stack

RNG = np.random.default_rng(0)


def swing(n_steps, period):
    return np.sin(2 * np.pi * np.arange(n_steps) / period)


def field(name, signal, time, lat, lon):
    values = signal[:, None, None] + RNG.normal(0, 0.3, (len(time), len(lat), len(lon)))
    return xr.DataArray(values.astype("f4"), {"time": time, "lat": lat, "lon": lon}, name=name)


def write_fields(folder):
    months, pacific = pd.date_range("1960", "2018-02", freq="MS"), np.arange(120.0, 291, 10)
    sst = field("sst", 26 + swing(len(months), 45), months, np.arange(-40.0, 41, 5), pacific)
    sst[:-1].to_netcdf(folder / "ersst.v5.1960.nc")
    sst[-1:].to_netcdf(folder / "ersst.v5.201802.nc")
    rain = pd.MultiIndex.from_product([range(4), months[-240:]], names=["station", "month"])
    rain = rain.to_frame(index=False).eval("lat = 35 + station // 2\nlon = -100 + station % 2")
    amounts = RNG.gamma(4 + np.tile(swing(len(months), 45)[-240:], 4), 10)
    rain.assign(rain_mm=amounts).to_csv(folder / "rain.csv", index=False)
    days, box = pd.date_range("2000", periods=400), np.arange(-5.0, 6, 5)
    field("sst", swing(400, 90), days, box, pacific[7:13]).to_netcdf(folder / "sst.day.2000.nc")
    europe = field("t2m", swing(60, 9), days[:60], [40.0, 50], [0.0, 10])
    europe.to_zarr(folder / "era5.zarr", consolidated=False)
    europe.rename("rain").to_netcdf(folder / "rain.2000.nc")
    europe[:12].rename(time="month").assign_coords(month=range(1, 13)).rename("tas").to_netcdf(
        folder / "normals.nc"
    )
    gauges = pd.DataFrame({"station": np.repeat([1, 2], 60), "day": np.tile(days[:60], 2)})
    (folder / "gauges").mkdir()
    gauges.assign(rain=RNG.gamma(1, size=120)).to_parquet(folder / "gauges/all.parquet")


def write_rasters(folder):
    ndvi = curves(CLASSES)[:1].astype("f4")
    write_stack(folder, ndvi, ["ndvi"])
    labelled_points(45).to_csv(folder / "points.csv", index=False)
    labelled_points(60, 1).to_csv(folder / "checks.csv", index=False)
    for name in ("ndvi", "evi"):
        write_raster(folder / f"{name}.tif", ndvi[0])
    (folder / "dates.txt").write_text("\n".join(DATES.strftime("%F")))
    for date in DATES[:2]:
        whole = write_raster(folder / "whole.tif", (1e4 * ndvi[0, :1]).astype("i2"))
        rasterio.shutil.copy(whole, folder / f"MOD13Q1_NDVI_{date.date()}.jp2", "JP2OpenJPEG")


def write_images(folder):
    for at in range(12):
        kind, pixels = "ab"[at % 2], RNG.integers(100 + 150 * (at % 2), size=(16, 16, 13))
        for part in ("EuroSAT/train", "EuroSAT/test", "EuroSAT_MS"):
            (folder / part / kind).mkdir(parents=True, exist_ok=True)
        # These are noise, so that there are mistakes to draw.
        for part in ("train", "test"):
            image = Image.fromarray(RNG.integers(256, size=(16, 16, 3), dtype="u1"))
            image.save(folder / "EuroSAT" / part / kind / f"{at}.png")
        write_raster(folder / "EuroSAT_MS" / kind / f"{at}.tif", pixels.T.astype("u2"))


def write_weights(folder):
    weights = timm.create_model("resnet18", in_chans=13, num_classes=0).state_dict()
    torch.save(weights, folder / "resnet18_sentinel2_all_moco.pth")


def write_rivers(folder):
    days = pd.date_range("2012-09", periods=200)
    rivers = pd.MultiIndex.from_product([[1, 2], days], names=["basin", "date"]).to_frame(False)
    rivers = rivers.assign(rain=RNG.gamma(1, size=400), area=rivers.basin * 50, slope=rivers.basin)
    rivers.assign(flow=rivers.rain.ewm(span=5).mean()).to_csv(folder / "rivers.csv", index=False)


def write_all(folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for write in (write_fields, write_rasters, write_images, write_weights, write_rivers):
            write(folder)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
