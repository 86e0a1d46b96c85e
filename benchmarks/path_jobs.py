"""The Python half of paths.py. path_jobs.R has the same jobs under the same names."""

import importlib
import io
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

SECONDS_OF_REPEATS = 0.15
MOST_REPEATS = 5
Timer = Callable[[str, Callable[[], Any]], Any]


def measure(size: str, name: str, job: Callable[[], Any]) -> Any:
    """Print the median of as many calls as fit in a moment. A first call cannot be repeated."""
    start, seconds = time.time(), []
    cpu = time.process_time()
    while not seconds or (
        size != "start" and len(seconds) < MOST_REPEATS and sum(seconds) < SECONDS_OF_REPEATS
    ):
        before = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - before)
    cpu = (time.process_time() - cpu) / len(seconds)
    print(size, name, start, time.time(), statistics.median(seconds), cpu, sep="\t")
    return result


ct = measure("start", "import", lambda: importlib.import_module("climatorch"))


def drawn(figure: Any) -> None:
    figure.savefig(io.BytesIO(), format="png")
    importlib.import_module("matplotlib.pyplot").close(figure)


def read_table(path: Path, time_column: str) -> Any:
    return importlib.import_module("pandas").read_csv(path, parse_dates=[time_column])


def series_jobs(folder: Path, timed: Timer) -> None:
    rain, roles = (
        read_table(folder / "rain.csv", "month"),
        {"value": "rain", "key": "station", "index": "month"},
    )
    one = rain[rain.station == 0]

    def classifier(model: str = "auto") -> Any:
        return ct.SeriesClassifier(model, **roles, random_state=0)

    def stream() -> None:
        with tempfile.TemporaryDirectory() as output:
            ct.stream_features(folder / "rain.parquet", output, "catch22", n_jobs=1, **roles)

    features = timed("extract_features", lambda: ct.extract_features(rain, **roles))
    timed("plot features", lambda: drawn(ct.plot(features)))
    timed("stream_features", stream)
    result = timed("fit and score a classifier", lambda: ct.evaluate(classifier(), rain, "kind"))
    timed("classify all series", lambda: result.model.predict(rain))
    timed("classify one series", lambda: result.model.predict(one))
    timed(
        "compare",
        lambda: ct.compare([classifier("linear"), classifier()], rain, "kind", folds=2),
    )
    timed("refit", lambda: ct.refit(result, rain, "kind"))
    regressor = ct.SeriesRegressor(**roles, random_state=0)
    heights = timed("fit and score a regressor", lambda: ct.evaluate(regressor, rain, "height"))
    timed("predict numbers", lambda: heights.model.predict_interval(rain))
    timed("plot a classifier", lambda: drawn(ct.plot(result, "confusion")))


def forecast_jobs(folder: Path, timed: Timer) -> None:
    weather, roles = read_table(folder / "weather.csv", "time"), {"index": "time", "key": "station"}
    one, saved = weather[weather.station == "a"], folder / "python.model"
    estimator = ct.Forecaster(target="temp", horizon=6, **roles, random_state=0)
    model = timed("fit and score a forecaster", lambda: ct.evaluate(estimator, weather)).model
    forecasts = timed("forecast one series", lambda: model.predict(one))
    timed("sample_paths", lambda: model.sample_paths(weather))
    timed("hindcast", lambda: model.hindcast(weather))
    timed("backtest", lambda: ct.backtest(model, weather, folds=2))
    importance = timed("input_importance", lambda: ct.input_importance(model, weather, repeats=1))
    timed("save", lambda: model.save(saved))
    loaded = timed("load", lambda: ct.load(saved))
    timed("continue_training", lambda: loaded.continue_training(weather))
    timed("plot a forecast", lambda: drawn(ct.plot_forecast(forecasts, one)))
    timed("plot importance", lambda: drawn(ct.plot(importance)))


def simulation_jobs(folder: Path, timed: Timer) -> None:
    weather = read_table(folder / "weather.csv", "time")
    estimator = ct.Simulator("flow", "time", "station", random_state=0)
    model = timed("fit and score a simulator", lambda: ct.evaluate(estimator, weather)).model
    timed("simulate", lambda: model.predict(weather))
    timed("fill a record", lambda: model.fill(weather))


def table_jobs(folder: Path, timed: Timer) -> None:
    weather = read_table(folder / "weather.csv", "time")
    timed("add_calendar", lambda: ct.add_calendar(weather, "time"))
    timed("add_lags", lambda: ct.add_lags(weather, "temp", [1, 2], "time", "station"))
    timed("add_wind_vector", lambda: ct.add_wind_vector(weather, "speed", "direction"))
    timed("scale_columns", lambda: ct.scale_columns(weather, "temp"))
    timed(
        "resample_series", lambda: ct.resample_series(weather, "1 day", "time", "station", "temp")
    )
    timed("find_periods", lambda: ct.find_periods(weather, "temp", "time", "station"))
    timed("spatial_blocks", lambda: ct.spatial_blocks(weather.direction, weather.speed))
    timed("read_bom", lambda: ct.read_bom(folder / "bom.csv"))
    timed("list_features", lambda: ct.list_features("catch22"))
    timed("check_setup", ct.check_setup)


def field_jobs(folder: Path, timed: Timer) -> None:
    sst = timed("read_field", lambda: ct.read_field(folder / "sst.nc"))
    timed(
        "as_field",
        lambda: ct.as_field(
            sst.values, time=sst.time.values, lat=sst.lat.values, lon=sst.lon.values
        ),
    )
    timed("write_field", lambda: ct.write_field(sst, folder / "python.nc"))
    timed("crop_field", lambda: ct.crop_field(sst, lat=(-5, 5)))
    timed("anomalies", lambda: ct.anomalies(sst))
    timed("field_panel", lambda: ct.field_panel(sst))
    index = timed("box_mean", lambda: ct.box_mean(sst, "nino3.4"))
    timed("enso_phase", lambda: ct.enso_phase(index))
    result = timed(
        "fit and score a field model", lambda: ct.evaluate(ct.FieldRegressor(1), sst, index)
    )
    timed("predict from a field", lambda: result.model.predict(sst))
    timed("plot a field", lambda: drawn(ct.plot(sst)))
    timed("regrid", lambda: ct.regrid(sst, ct.crop_field(sst, lat=(-5, 5))))
    places = timed("fit a field to a field", lambda: ct.FieldRegressor(1).fit(sst, sst))
    timed("predict_field", lambda: places.predict_field(sst))
    timed("sample weather", lambda: places.sample(sst))
    points = importlib.import_module("pandas").read_csv(folder / "points.csv")
    series = timed("sample_field", lambda: ct.sample_field(sst, points))
    pixels = ct.SeriesClassifier(value="sst", key="sample", index="time").fit(series, "east")
    timed("predict_map", lambda: pixels.predict_map(sst, folder / "python.tif"))


def image_jobs(folder: Path, timed: Timer) -> None:
    images, estimator = folder / "images", ct.ImageClassifier(random_state=0)
    result = timed("fit and score an image model", lambda: ct.evaluate(estimator, images))
    timed("classify images", lambda: result.model.predict(images))
    timed("plot_images", lambda: drawn(ct.plot_images(result, images)))


def first_calls(name: str, job: Callable[[], Any]) -> Any:
    is_reported = name in ("extract_features", "fit and score a classifier")
    return measure("start", f"first call: {name}", job) if is_reported else job()


if __name__ == "__main__":
    warnings.simplefilter("ignore", ct.ClimatorchWarning)
    folders = list(map(Path, sys.argv[1:]))
    # A first round pays for the imports, so that the others time warm calls.
    rounds = [(folders[0], first_calls), *((f, partial(measure, f.name)) for f in folders)]
    for folder, timer in rounds:
        for jobs in (
            series_jobs,
            forecast_jobs,
            simulation_jobs,
            table_jobs,
            field_jobs,
            image_jobs,
        ):
            jobs(folder, timer)
