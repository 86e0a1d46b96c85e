import numpy as np
import pandas as pd

import climatorch as ct

LAT, LON = np.arange(-10.0, 11, 5), np.arange(160.0, 250, 10)


def make_field(n=240, seed=0, start="1980-01-01", freq="MS"):
    """A raw field with seasons, one land cell and a travelling wave, and the wave's index."""
    rng, steps = np.random.default_rng(seed), np.arange(n)
    dates = pd.date_range(start, periods=n, freq=freq)
    phase = np.cumsum(rng.normal(2 * np.pi / 17, 0.1, n))
    wave = np.sin(phase[:, None, None] + np.deg2rad(3 * (LON - 200))) * np.ones((len(LAT), 1))
    season = 2 * np.cos(2 * np.pi * steps / 12)[:, None, None]
    values = 25 + season + wave + 0.1 * rng.normal(size=wave.shape)
    values[:, 0, 0] = np.nan
    field = ct.as_field(values, time=dates, lat=LAT, lon=LON, name="sst", units="degC")
    return field, pd.Series(np.sin(phase), dates, name="index")


def written(data, path, **options):
    data.to_netcdf(path, **options)
    return path


def headline(evaluation, model="model"):
    scores = evaluation.scores
    rows = scores[(scores.model == model) & (scores.metric == scores.metric[0])]
    return rows.set_index("lead").estimate


def make_weather_field(n_days=1500, seed=0, start="1980-01-01"):
    """Daily maps, and a long table of the weather that they drive at eight stations."""
    rng, dates = np.random.default_rng(seed), pd.date_range(start, periods=n_days)
    causes = rng.normal(size=(n_days, 4))
    values = (causes @ np.random.default_rng(0).normal(size=(4, 12))).reshape(-1, 3, 4)
    field = ct.as_field(values + 280, time=dates, lat=[40, 42, 44], lon=[-8, -6, -4, -2], name="t")
    shared, season = rng.normal(size=(n_days, 1)), 6 * np.cos(dates.dayofyear.to_numpy() / 58.13)
    drive = causes @ np.random.default_rng(1).normal(size=(4, 8)) + 2 * causes[:, :1]
    noise = shared + 0.6 * rng.normal(size=(2, n_days, 8))
    temp = 10 - season[:, None] + drive + np.abs(causes[:, 1:2]) * 2 + 0.5 * noise[0]
    rain = np.maximum(drive + noise[1] - np.arange(8) / 3, 0) ** 1.5
    stations = pd.DataFrame({"station": list("abcdefgh"), "lat": 40 + np.arange(8) % 4})
    table = pd.DataFrame({"date": dates}).merge(stations.assign(lon=np.arange(8.0) - 8), "cross")
    return field, table.assign(temp=temp.ravel(), rain=rain.ravel())


def wide(table, value, place="station", time="date"):
    return table.pivot(index=time, columns=place, values=value)
