"""The driver's peak memory while two local Dask workers stream ever more cells of a Zarr store."""

import sys
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import xarray as xr
from distributed import LocalCluster
from watch import show_markdown, watched

SIDES = (100, 300, 1000)
MONTHS = pd.date_range("2000", periods=120, freq="MS")
DRIVER = """
import sys, climatorch
source, path, address = sys.argv[1:]
climatorch.stream_features(source, path, None, features={"top": lambda x: x.max()}, cluster=address)
"""


def measure(side: int, address: str) -> dict[str, str]:
    degrees = np.linspace(0, 50, side)
    values = da.random.default_rng(0).random(
        (len(MONTHS), side, side), np.float32, chunks=(-1, 50, 100)
    )
    field = xr.DataArray(values, {"time": MONTHS, "lat": degrees, "lon": degrees}, name="rain")
    with tempfile.TemporaryDirectory() as folder:
        field.to_zarr(source := Path(folder, "rain.zarr"), consolidated=False)
        used = watched(
            [sys.executable, "-c", DRIVER, source, Path(folder, "out"), address]
        ).megabytes
    figures = {"Cells": side**2, "Driver's peak MB": used.max(), "Seconds": np.ptp(used.index)}
    return {name: f"{figure:,.0f}" for name, figure in figures.items()}


if __name__ == "__main__":
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        rows = [measure(side, cluster.scheduler_address) for side in SIDES]
    show_markdown("Streaming on two workers", pd.DataFrame(rows))
