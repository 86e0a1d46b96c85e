"""Process inputs four times the size of a memory cap, each in a process that is killed above it.

python benchmarks/memory_cap.py [names of JOBS]

The inputs are generated, one at a time, in the temporary folder, which needs 8 GB.
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from watch import show_markdown, watched

import climatorch as ct

CAP_MB = 1000
INPUT_BYTES = 4 * CAP_MB * 10**6
# What is left of the cap once torch and the other libraries are loaded, less working copies.
BUDGET_MB = 128
SIDE = 256
DAYS = pd.date_range("1980", periods=-(-INPUT_BYTES // (4 * SIDE**2)))
SIGNAL = pd.Series(np.sin(np.arange(len(DAYS)) / 9), DAYS)
# Cheap features, so that the time is that of reading and writing.
FEATURES = {"features": {"mean": np.mean, "deviation": np.std}, "sets": None, "n_jobs": 1}


def write_field(path: Path) -> None:
    import netCDF4

    rng = np.random.default_rng(0)
    with netCDF4.Dataset(path, "w") as file:
        degrees = np.arange(SIDE) / 4
        for name, values in {"time": np.arange(len(DAYS)), "lat": degrees, "lon": degrees}.items():
            file.createDimension(name, len(values))
            file.createVariable(name, "f8", name)[:] = values
        file["time"].units = "days since 1980-01-01"
        sst = file.createVariable("sst", "f4", ("time", "lat", "lon"), chunksizes=(200, 16, 16))
        for start in range(0, len(DAYS), 200):
            signal = SIGNAL.to_numpy(np.float32)[start : start + 200, None, None]
            sst[start : start + 200] = signal + rng.random((len(signal), SIDE, SIDE), np.float32)


def write_parquet(folder: Path) -> None:
    rng, per_file = np.random.default_rng(0), 100
    folder.mkdir()
    days = np.tile(DAYS, per_file)
    # Only the values count towards the size: keys and times compress to almost nothing.
    for number in range(-(-INPUT_BYTES // (8 * len(days)))):
        cells = np.repeat(number * per_file + np.arange(per_file), len(DAYS))
        table = pd.DataFrame({"cell": cells, "day": days, "rain": rng.random(len(days))})
        table.to_parquet(folder / f"{number}.parquet", use_dictionary=["cell", "day"])


def write_images(folder: Path) -> None:
    import tifffile

    rng, shape = np.random.default_rng(0), (4, SIDE, SIDE)
    for number in range(-(-INPUT_BYTES // (4 * np.prod(shape)))):
        path = folder / "ab"[number % 2] / f"{number}.tif"
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = rng.random(shape, np.float32) + number % 2
        tifffile.imwrite(path, pixels, photometric="minisblack", planarconfig="separate")


def field_features(source: Path) -> str:
    parts = ct.stream_features(source, source.with_name("field_features"), **FEATURES)
    return f"{parts.n_series.sum():,} cells"


def parquet_features(source: Path) -> str:
    roles = {"value": "rain", "key": "cell", "index": "day"}
    parts = ct.stream_features(source, source.with_name("parquet_features"), **FEATURES, **roles)
    return f"{parts.n_series.sum():,} series"


def field_model(source: Path, model: object) -> str:
    estimator = ct.FieldRegressor(
        1, model=model, training=ct.train_options(epochs=1), random_state=0
    )
    result = ct.evaluate(estimator, ct.read_field(source, lazy=True), SIGNAL)
    return (
        f"held-out correlation {result.predictions.prediction.corr(result.predictions.truth):.2f}"
    )


def images(source: Path) -> str:
    estimator = ct.ImageClassifier(
        ct.net_cnn(8), size=32, training=ct.train_options(epochs=1), random_state=0
    )
    predictions = ct.evaluate(estimator, source).predictions
    return f"held-out accuracy {(predictions.prediction == predictions.truth).mean():.2f}"


JOBS = {
    "field_features": (write_field, "sst.nc", field_features),
    "field_mlp": (write_field, "sst.nc", lambda source: field_model(source, ct.net_mlp(8))),
    "field_auto": (write_field, "sst.nc", lambda source: field_model(source, "auto")),
    "parquet_features": (write_parquet, "rain", parquet_features),
    "images": (write_images, "images", images),
}


def measure(names: list[str]) -> pd.DataFrame:
    rows, environment = [], os.environ | {"CLIMATORCH_MEMORY_MB": str(BUDGET_MB)}
    for write, file in dict.fromkeys(JOBS[name][:2] for name in names):
        with tempfile.TemporaryDirectory() as folder:
            write(source := Path(folder, file))
            size = sum(path.stat().st_size for path in Path(folder).rglob("*")) / 1e6
            for name in [name for name in names if JOBS[name][1] == file]:
                run = watched(
                    [sys.executable, __file__, "--run", name, source], CAP_MB, env=environment
                )
                figures = size, run.megabytes.max(), np.ptp(run.megabytes.index)
                rows.append([name, *(f"{figure:,.0f}" for figure in figures), run.output.strip()])
    return pd.DataFrame(rows, columns=["Job", "Input MB", "Peak MB", "Seconds", "Result"])


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        warnings.simplefilter("ignore", ct.DataNote)
        print(JOBS[sys.argv[2]][2](Path(sys.argv[3])))
    else:
        show_markdown(f"Under a cap of {CAP_MB} MB", measure(sys.argv[1:] or list(JOBS)))
