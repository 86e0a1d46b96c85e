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
