"""One small problem for each kind of estimator, for the contract suite."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from field_helpers import make_field
from field_jobs import FIELD_JOBS
from helpers import (
    LONG,
    as_long,
    forecaster,
    make_rivers,
    make_series,
    make_weather,
    quick,
    regressor,
    simulator,
)
from image_jobs import IMAGE_JOBS

import climatorch as ct


@dataclass
class Job:
    """`alter_test_rows` changes only what `evaluate` holds out; `first_case` keeps one case."""

    make: Callable
    data: object
    labels: tuple
    needed_column: str | None
    predict: Callable
    alter_test_rows: Callable
    first_case: Callable

    def fit(self, data=None, seed=0):
        estimator = self.make().set_params(random_state=seed)
        return estimator.fit(self.data if data is None else data, *self.labels)

    def in_other_units(self, factor):
        """The data, and the factor by which the answers should change."""
        if self.needed_column is None:
            return self.data * np.float32(factor), 1
        columns = ["temp", "pressure"] if "temp" in self.data else [self.needed_column]
        columns = ["flow", "rain", "temp"] if "flow" in self.data else columns
        data = self.data.assign(**{name: self.data[name] * factor for name in columns})
        return data, factor if "temp" in columns else 1


def case_numbers(model, data):
    return (
        model.predict_table(data).set_index("id").sort_index().select_dtypes("floating").to_numpy()
    )


def alter_stations(columns):
    def alter(data, evaluation):
        altered = data.copy()
        held = data.station.isin(evaluation.predictions.id)
        altered.loc[held, columns] = data.loc[held, columns].to_numpy()[::-1]
        return altered

    return alter


def series_jobs():
    values, labels = make_series(36, 30)
    long = as_long(values, labels)
    long = long[(long.month.dt.year < 2002) | (long.state % 2 == 0)]
    wide = ct.extract_features(long, "catch24", **LONG).assign(kind=labels).reset_index()
    wide.iloc[::5, 3] = np.nan

    long["height"] = long.kind.map({"fast": 30.0, "middle": 60, "slow": 120}) + long.state
    heights = wide.drop(columns="kind").assign(height=long.groupby("station").height.first().values)

    def job(make, data, columns, label="kind"):
        def first_case(frame):
            return frame[frame.station == "s000"]

        alter = alter_stations(columns)
        return Job(make, data, (label,), columns[0], case_numbers, alter, first_case)

    stopping = ct.train_options(epochs=4, stop_iter=2)
    features = list(wide.columns[1:-1])
    return {
        "series auto": job(lambda: quick("auto", **LONG), long, ["rain"]),
        "series mlp": job(lambda: quick("mlp", training=stopping, **LONG), long, ["rain"]),
        "series cnn": job(lambda: quick("cnn", 2, **LONG), long, ["rain"]),
        "series lstm": job(lambda: quick("lstm", 2, z_score=True, **LONG), long, ["rain"]),
        "feature table": job(lambda: quick("auto", key="station"), wide, features),
        "regress auto": job(
            lambda: ct.SeriesRegressor(**LONG, random_state=0), long, ["rain"], "height"
        ),
        "regress cnn": job(lambda: regressor("cnn", 2, **LONG), long, ["rain"], "height"),
        "regress table": job(lambda: regressor("mlp", key="station"), heights, features, "height"),
    }


def forecaster_jobs():
    weather = make_weather(200).drop(index=[30, 31, 260])

    def predict(model, data):
        table = model.hindcast(data, start="2020-01-07")
        return table[["prediction", "lower", "upper"]].to_numpy()

    def alter(data, evaluation):
        is_tested = data.time >= evaluation.predictions.time.min()
        return data.assign(temp=data.temp - 5 * is_tested, pressure=data.pressure + is_tested)

    def job(make):
        return Job(make, weather, (), "pressure", predict, alter, lambda d: d[d.station == "a"])

    return {
        "forecast auto": job(lambda: forecaster("auto", 2)),
        "forecast gru": job(lambda: forecaster("gru", 1, loss="quantile")),
    }


def simulator_jobs():
    rivers = make_rivers(160, 2).drop(index=[30, 31, 260])

    def predict(model, data):
        return model.predict(data)[["prediction", "lower", "upper"]].to_numpy()

    def alter(data, evaluation):
        is_tested = data.date >= evaluation.predictions.time.min()
        return data.assign(flow=data.flow + 5 * is_tested, rain=data.rain + is_tested)

    def make():
        return simulator("auto", 1, members=2)

    return {
        "simulate auto": Job(
            make, rivers, (), "rain", predict, alter, lambda d: d[d.basin == "b00"]
        )
    }


JOBS = series_jobs() | forecaster_jobs() | simulator_jobs()
JOBS |= {name: Job(predict=case_numbers, **parts) for name, parts in IMAGE_JOBS.items()}
JOBS |= {name: Job(*parts) for name, parts in FIELD_JOBS.items()}


def noise_cases(estimator, labels):
    def make(seed):
        rng = np.random.default_rng(seed)
        return estimator(random_state=seed), rng.normal(size=(60, 20)), rng.permutation(labels)

    return make


def noise_record(kind, is_field):
    def make(seed):
        steps, noise = np.arange(240), np.random.default_rng(seed).normal(size=240)
        values = (
            noise.cumsum() if kind == "walk" else steps / 30 + 3 * np.sin(steps * np.pi / 6) + noise
        )
        field, index = make_field(240, seed)
        if is_field:
            return (
                ct.FieldRegressor(3),
                field + (steps / 100)[:, None, None],
                pd.Series(values, index.index),
            )
        return ct.Forecaster("y", "time", horizon=3), pd.DataFrame(
            {"time": index.index, "y": values}
        )

    return make


def noise_rivers(seed):
    rivers = make_rivers(400, 2, seed)
    unrelated = rivers.assign(flow=make_rivers(400, 2, seed + 5000).flow)
    return simulator("auto", 1, members=2, random_state=seed), unrelated


NO_SKILL = {
    "simulation": noise_rivers,
    "shuffled classes": noise_cases(ct.SeriesClassifier, np.arange(60) % 2),
    "shuffled numbers": noise_cases(ct.SeriesRegressor, np.arange(60.0)),
    **{
        f"{kind} {job}": noise_record(kind, job == "from a field")
        for kind in ("walk", "trend and seasons")
        for job in ("forecast", "from a field")
    },
}
