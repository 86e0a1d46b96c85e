import numpy as np
import pandas as pd

import climatorch as ct

LONG = {"value": "rain", "key": "station", "index": "month"}


def make_series(n=60, length=48, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.resize(["fast", "middle", "slow"], n)
    cycles = np.resize([3, 6, 12], n)[:, None]
    phases = rng.uniform(0, 2 * np.pi, (n, 1))
    signal = np.sin(2 * np.pi * np.arange(length) / cycles + phases)
    return 5 + signal + 0.2 * rng.normal(size=(n, length)), labels


def as_long(values, labels):
    n, length = values.shape
    return pd.DataFrame(
        {
            "station": np.repeat([f"s{i:03d}" for i in range(n)], length),
            "month": np.tile(pd.date_range("2000-01-01", periods=length, freq="MS"), n),
            "rain": values.ravel(),
            "kind": np.repeat(labels, length),
            "state": np.repeat(np.arange(n) // 6, length),
        }
    )


def quick(model="mlp", epochs=5, **parameters):
    defaults = {"sets": "catch24", "random_state": 0, "training": ct.train_options(epochs=epochs)}
    return ct.SeriesClassifier(model, **defaults | parameters)


def make_weather(n_steps=400, stations=("a", "b"), seed=0):
    """Hourly temperature: a daily cycle, plus what the pressure was an hour earlier."""
    rng = np.random.default_rng(seed)
    pressure = rng.normal(size=(len(stations), n_steps + 1))
    cycle = 3 * np.sin(2 * np.pi * np.arange(n_steps) / 24)
    temp = cycle + 2 * pressure[:, :-1] + 0.3 * rng.normal(size=(len(stations), n_steps))
    return pd.DataFrame(
        {
            "station": np.repeat(stations, n_steps),
            "time": np.tile(pd.date_range("2020-01-01", periods=n_steps, freq="h"), len(stations)),
            "temp": temp.ravel(),
            "pressure": pressure[:, 1:].ravel(),
        }
    )


def forecaster(model="linear", epochs=3, **parameters):
    defaults = {"target": "temp", "index": "time", "key": "station", "window": 12, "horizon": 3}
    training = ct.train_options(epochs=epochs, learn_rate=0.02, batch_size=64)
    defaults |= {"training": training, "random_state": 0}
    return ct.Forecaster(model=model, **defaults | parameters)


def regressor(model="auto", epochs=5, **parameters):
    return ct.SeriesRegressor(**quick(model, epochs, **parameters).get_params())


def make_rivers(n_days=500, n_basins=3, seed=0):
    """Rain fills a store, which heat dries out, and which drains faster in a steeper basin."""
    rng, days = np.random.default_rng(seed), np.arange(n_days)
    slopes = np.linspace(0.1, 0.4, n_basins)
    rain = rng.exponential(8, (n_basins, n_days)) * (rng.random((n_basins, n_days)) < 0.35)
    temp = 10 + 8 * np.sin(2 * np.pi * days / 365) + rng.normal(size=(n_basins, n_days))
    soil, store, flow = np.full(n_basins, 0.5), np.zeros(n_basins), np.empty_like(rain)
    for day in days:
        soil = (soil + rain[:, day] / 100 - soil * temp[:, day] / 250).clip(0, 1)
        store += rain[:, day] * soil**2
        flow[:, day] = slopes * store
        store -= flow[:, day]
    return pd.DataFrame(
        {
            "basin": np.repeat([f"b{i:02d}" for i in range(n_basins)], n_days),
            "date": np.tile(pd.date_range("2000-01-01", periods=n_days), n_basins),
            "rain": rain.ravel(),
            "temp": temp.ravel(),
            "slope": np.repeat(slopes, n_days),
            "flow": (flow * rng.lognormal(0, 0.1, flow.shape)).ravel(),
        }
    )


def simulator(model="linear", epochs=None, **parameters):
    training = None if epochs is None else ct.train_options(epochs=epochs)
    defaults = {"static": "slope", "model": model, "training": training, "random_state": 0}
    return ct.Simulator(
        **{"target": "flow", "index": "date", "key": "basin"} | defaults | parameters
    )
