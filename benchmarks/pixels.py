"""Short series and maps, at default settings, beside a random forest of 100 trees.

Name any of `accuracy`, `speed` and `scene` to run only those. `scene` needs 7 GB of disk.
"""

import resource
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rasterio
from common import DATA, SEEDS, paired_interval, run_named, show, timed
from sklearn.ensemble import RandomForestClassifier

import climatorch as ct

BANDS = ["blue", "red", "nir", "mir", "ndvi", "evi"]
SCENE_SIDE = 10_000


class Forest(RandomForestClassifier):
    def fit(self, X: Any, y: Any) -> Any:
        return super().fit(X.reshape(len(X), -1), y)

    def predict(self, X: Any) -> Any:
        return super().predict(X.reshape(len(X), -1))


MODELS = {
    "auto": lambda seed: ct.SeriesClassifier(random_state=seed),
    "forest": lambda seed: Forest(n_jobs=2, random_state=seed),
}


def pixel_series(name: str, folds: str, bands: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    rows = pd.read_csv(DATA / "landcover" / name).sort_values(["sample", "date"])
    facts = (
        rows.groupby("sample").first().join(pd.read_csv(DATA / "landcover" / folds, index_col=0))
    )
    return rows[bands].to_numpy().reshape(len(facts), -1, len(bands)).transpose(0, 2, 1), facts


def mato_grosso(bands: list[str]) -> tuple[np.ndarray, pd.DataFrame]:
    return pixel_series("mato_grosso.csv.gz", "mato_grosso_folds.csv", bands)


def accuracy() -> None:
    sinop, rows = pixel_series("sinop/samples.csv.gz", "sinop/folds.csv", ["ndvi"]), []
    for name, (values, facts), column in (
        ("Mato Grosso", mato_grosso(BANDS), "fold_random"),
        ("Mato Grosso", mato_grosso(BANDS), "fold_by_block"),
        ("Sinop", sinop, "fold_by_block"),
    ):
        labels, right = facts.label.to_numpy(str), np.zeros((len(MODELS), len(facts)))
        for own, make in zip(right, MODELS.values(), strict=True):
            for seed in SEEDS:
                for held in (facts[column].to_numpy() == fold for fold in set(facts[column])):
                    found = make(seed).fit(values[~held], labels[~held]).predict(values[held])
                    own[held] += (found == labels[held]) / len(SEEDS)
        gain = paired_interval(right[0] - right[1], facts.block)
        rows.append(
            {
                "data": name,
                "folds": column,
                **dict(zip(MODELS, right.mean(axis=1), strict=True)),
                "gain": gain,
            }
        )
    show("Accuracy, pooled over five folds", rows)


def speed() -> None:
    (values, facts), rng, rows = mato_grosso(BANDS[-2:]), np.random.default_rng(0), []
    new = values[rng.integers(len(values), size=50_000)] + rng.normal(0, 0.02, (50_000, 2, 23))
    for name, make in MODELS.items():
        fits = [timed(make(seed).fit, values, facts.label.to_numpy(str)) for seed in SEEDS]
        predicting = np.median([timed(fits[0][0].predict, new)[1] for _ in range(9)])
        fitting = np.median([seconds for _, seconds in fits])
        rows.append(
            {
                "model": name,
                "seconds to fit": fitting,
                "series a second": round(len(new) / predicting),
            }
        )
    show("Fitting 1,892 series of 2 x 23, and predicting 50,000", rows)


def write_scene(folder: str, series: np.ndarray) -> None:
    """A file for each date, in fields of 50 x 50 pixels, with 2% of clouds."""
    rng, dates = np.random.default_rng(0), pd.date_range("2013-09-14", periods=23, freq="16D")
    fields = rng.integers(len(series), size=(SCENE_SIDE // 50,) * 2)
    profile = {
        "width": SCENE_SIDE,
        "height": SCENE_SIDE,
        "count": 1,
        "dtype": "int16",
        "nodata": -3000,
    }
    profile |= {
        "crs": "EPSG:32721",
        "transform": rasterio.Affine(10, 0, 5e5, 0, -10, 87e5),
        "tiled": True,
    }
    for values, date in zip(series.T, dates, strict=True):
        stored = np.where(rng.random(fields.shape) < 0.02, -3000, 1e4 * values[fields]).astype("i2")
        with (
            rasterio.Env(GDAL_CACHEMAX=2**26),
            rasterio.open(Path(folder, f"ndvi_{date.date()}.tif"), "w", **profile) as file,
        ):
            file.write(stored.repeat(50, 0).repeat(50, 1), 1)


def scene() -> None:
    values, facts = mato_grosso(["ndvi"])
    model = ct.SeriesClassifier(random_state=0).fit(values, facts.label.to_numpy(str))
    new = np.resize(values, (200_000, 1, 23))
    bare = len(new) / min(timed(model.predict, new)[1] for _ in range(3))
    with tempfile.TemporaryDirectory() as folder:
        write_scene(folder, values[:, 0])
        cube = ct.read_field(f"{folder}/*.tif", lazy=True)
        seconds = timed(model.predict_map, cube, Path(folder, "map.tif"))[1]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    row = {
        "seconds": seconds,
        "pixels a second": round(SCENE_SIDE**2 / seconds),
        "bare prediction": round(bare),
        "peak GB": peak,
    }
    show(f"A map of {SCENE_SIDE:,} x {SCENE_SIDE:,} pixels and 23 dates", [row])


if __name__ == "__main__":
    run_named(accuracy, speed, scene)
