"""The saved models of each format version, which R's tests open too.

Run this file to write those of a new version. A model's name starts with that of its input.
"""

from pathlib import Path

import pandas as pd
from field_helpers import make_field
from helpers import LONG, as_long, forecaster, make_series, make_weather, quick
from image_helpers import make_images, quick_images, write_folder

import climatorch as ct
from climatorch.core.storage import FORMAT_VERSION
from climatorch.jobs.forecast import recipes as forecast_recipes
from climatorch.jobs.series import ensemble as series_ensemble

FIXTURES = Path(__file__).parents[1] / "testthat" / "fixtures"


def read_input(folder, name):
    kind = name.split("-")[0]
    if kind == "field":
        return ct.read_field(folder / "field.nc")
    return folder / kind if kind == "images" else pd.read_csv(folder / f"{kind}.csv")


def predicted_numbers(path):
    model = ct.load(path)
    table = getattr(model, "predict_table", model.predict)(read_input(path.parent, path.stem))
    return table.select_dtypes("floating")


def write_fixtures(folder):
    folder.mkdir(parents=True)
    field, index = make_field(96)
    as_long(*make_series(12, 30)).round({"rain": 2}).to_csv(folder / "series.csv", index=False)
    make_weather(120).round({"temp": 2, "pressure": 2}).to_csv(folder / "weather.csv", index=False)
    ct.write_field(field, folder / "field.nc")
    write_folder(folder / "images", *make_images(6))
    # Smaller than the defaults, to keep the files small.
    series_ensemble.KERNEL_GROUPS, forecast_recipes.N_NETS = 2, 1
    short = {"training": ct.train_options(epochs=3), "random_state": 0}
    cnn = ct.net_cnn(4, hidden_units=())
    models = {
        "series-auto": (ct.SeriesClassifier(**LONG, random_state=0), "kind"),
        "series-mlp": (quick(ct.net_mlp(4), **LONG), "kind"),
        "series-cnn": (quick(cnn, **LONG), "kind"),
        "weather-auto": (forecaster("auto"), None),
        "weather-lstm": (forecaster(ct.net_lstm(4), loss="quantile"), None),
        "field-auto": (ct.FieldClassifier(**short), ct.enso_phase(index)),
        "field-cnn": (ct.FieldRegressor(model=cnn, **short), index),
        "images-cnn": (quick_images(), None),
    }
    for name, (model, labels) in models.items():
        model.fit(read_input(folder, name), labels).save(path := folder / f"{name}.model")
        predicted_numbers(path).to_csv(path.with_suffix(".csv"), index=False, float_format="%.7g")


if __name__ == "__main__":
    write_fixtures(FIXTURES / f"format-{FORMAT_VERSION}")
