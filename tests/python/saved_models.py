"""The saved models of each format version, which R's tests open too.

Run this file to write those of a new version. A model's name starts with that of its input.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from field_helpers import make_field
from helpers import LONG, forecaster, make_rivers, quick, regressor, simulator
from image_helpers import quick_images

import climatorch as ct
from climatorch.core.storage import FORMAT_VERSION
from climatorch.jobs.forecast import recipes as forecast_recipes
from climatorch.jobs.series import classifier
from climatorch.jobs.series import regressor as series_regressor

FIXTURES = Path(__file__).parents[1] / "testthat" / "fixtures"
INPUTS = (
    "series.csv",
    "table.csv",
    "weather.csv",
    "rain.csv",
    "stations.csv",
    "field.nc",
    "images",
)


def read_input(folder, name):
    kind = name.split("-")[0]
    if kind == "field":
        return ct.read_field(folder / "field.nc")
    return folder / kind if kind == "images" else pd.read_csv(folder / f"{kind}.csv")


def predicted_numbers(path, model=None):
    table = (model or ct.load(path)).predict_table(read_input(path.parent, path.stem))
    return table.select_dtypes("floating")


def write_fixtures(folder):
    folder.mkdir(parents=True)
    for name in INPUTS:
        source = FIXTURES / "format-1" / name
        (shutil.copytree if source.is_dir() else shutil.copy)(source, folder / name)
    make_rivers(120, 2).round(3).to_csv(folder / "rivers.csv", index=False)
    make_rivers(60, 11).round(2).to_csv(folder / "basins.csv", index=False)
    pixels = np.random.default_rng(0).normal(size=(60, 8)) + np.arange(60)[:, None] % 3
    pd.DataFrame(pixels).round(2).to_csv(folder / "pixels.csv", index=False)
    # Smaller than the defaults, to keep the files small.
    classifier.KERNEL_GROUPS = series_regressor.KERNEL_GROUPS = 2
    forecast_recipes.FINAL_NETS = 1
    short = {"training": ct.train_options(epochs=3), "random_state": 0}
    cnn, index, heights = ct.net_cnn(4, hidden_units=()), make_field(96)[1], np.arange(12.0) % 3
    models = {
        "series-auto": (ct.SeriesClassifier(**LONG, random_state=0), "kind"),
        "pixels-auto": (
            ct.SeriesClassifier(input_type="series", random_state=0),
            np.arange(60) % 3,
        ),
        "series-mlp": (quick(ct.net_mlp(4), **LONG), "kind"),
        "series-cnn": (quick(cnn, **LONG), "kind"),
        "series-number": (ct.SeriesRegressor(**LONG, sets="catch22", random_state=0), heights),
        "series-number-gru": (regressor(ct.net_gru(4), **LONG), heights),
        "table-linear": (quick("linear"), "kind"),
        "weather-auto": (forecaster("auto"), None),
        "weather-lstm": (forecaster(ct.net_lstm(4), loss="quantile"), None),
        "rain-auto": (forecaster("auto", target="rain"), None),
        "stations-mlp": (
            forecaster(ct.net_mlp(4), target=["temp", "pressure"], static="height"),
            None,
        ),
        "weather-short": (
            ct.Forecaster("temp", "time", "station", horizon=24, random_state=0),
            None,
        ),
        "field-auto": (ct.FieldClassifier(window=6, **short), ct.enso_phase(index)),
        "field-cnn": (ct.FieldRegressor(model=cnn, **short), index),
        "field-map": (ct.FieldRegressor(1, span=2), make_field(96)[0][:, 1:3, :3]),
        "field-rain": (ct.FieldRegressor(0), pd.DataFrame({"a": index, "b": -index}).clip(0)),
        "field-hint": (ct.FieldClassifier(1), pd.Series(np.arange(96) % 5 < 2, index.index)),
        "rivers-auto": (simulator("auto", 5, members=2), None),
        "rivers-cnn": (simulator(ct.net_cnn(4), 2), None),
        "basins-donors": (simulator(ct.net_mlp(4), 2), None),
        "images-cnn": (quick_images(), None),
    }
    for name, (model, labels) in models.items():
        data = read_input(folder, name)
        # One basin stays ungauged, and so borrows from the others.
        data = data[data.basin != "b05"] if name == "basins-donors" else data
        model.fit(data, labels).save(path := folder / f"{name}.model")
        predicted_numbers(path).to_csv(path.with_suffix(".csv"), index=False, float_format="%.7g")


if __name__ == "__main__":
    write_fixtures(FIXTURES / f"format-{FORMAT_VERSION}")
