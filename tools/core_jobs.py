"""What must work after `pip install .` with no extra. `check_install.py` runs it."""

import importlib.util
import re
import warnings
from importlib.resources import files
from unittest import TestCase

import matplotlib
import numpy as np
from sklearn.base import clone

import climatorch as ct

matplotlib.use("agg")
warnings.simplefilter("ignore", ct.DataNote)
assert files("climatorch").joinpath("py.typed").is_file()
assert not any(map(importlib.util.find_spec, ("xarray", "timm", "tsfresh"))), "an extra is present"
assert all(getattr(ct, name) for name in ct.__all__)

rain = ct.example_data("colorado_rain")
classifier = ct.SeriesClassifier(value="rain_mm", key="station", index="month", random_state=0)
result = ct.evaluate(classifier, rain, "terrain")
print(result)
assert (result.summary.accuracy > result.summary.baseline_accuracy).all()
ct.plot(result).savefig("confusion.png")
result.model.save("terrain.model")
assert ct.load("terrain.model").predict(rain).equals(result.model.predict(rain))

weather = ct.example_data("nyc_weather")
brief = ct.train_options(epochs=2)
forecaster = ct.Forecaster("temp_c", "time", "airport", 24, 6, training=brief, random_state=0)
models = {name: clone(forecaster).set_params(model=name) for name in ("auto", "linear")}
comparison = ct.compare(models, weather, folds=2)
ct.plot(comparison).savefig("comparison.png")
ct.plot_forecast(comparison.best.predict(weather), weather).savefig("forecast.png")

for extra, needs_it in {
    "tsfresh": lambda: ct.extract_features(np.ones((2, 30)), sets="tsfresh"),
    "fields": lambda: ct.as_field(np.ones((1, 2, 2)), time=["2000-01-01"], lat=[0, 1], lon=[0, 1]),
    "images": lambda: ct.ImageClassifier().fit(np.arange(6144).reshape(8, 3, 16, 16), [0, 1] * 4),
}.items():
    with TestCase().assertRaisesRegex(ct.SetupError, re.escape(f'pip install ".[{extra}]"')):
        needs_it()
