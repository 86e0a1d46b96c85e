"""The field regressor's targets for many places, at default settings, beside ridge and a CNN.

Name any of `iberia`, `projection`, `outlook` and `size` to run only those.
"""

import itertools
import tracemalloc
from typing import Any

import numpy as np
import pandas as pd
import torch
import xarray as xr
from common import DATA, SEEDS, run_named, show, timed
from sklearn.linear_model import RidgeCV
from torch import nn

import climatorch as ct

PREDICTORS = ["psl", "ta850", "hus850"]
FIRST_TEST_DAY = "1997-06-01"
WET_MM = 1.0


def iberian(name: str) -> Any:
    return ct.read_field(DATA / f"iberia/{name}.nc", PREDICTORS)


def iberian_targets() -> dict[str, pd.DataFrame]:
    """Each has a column for each place."""
    stations = pd.read_csv(DATA / "iberia/stations.csv.gz", parse_dates=["date"])
    targets = {}
    for name in ("tas", "pr"):
        grid = ct.read_field(DATA / "iberia/eobs.nc", name)
        cells = pd.DataFrame(grid.values.reshape(len(grid), -1), grid.time.values)
        targets[f"grid {name}"] = cells.dropna(axis=1, how="all")
        targets[f"stations {name}"] = stations.pivot(index="date", columns="station", values=name)
    return targets


def ours(field: Any, known: pd.DataFrame, seed: int) -> pd.DataFrame:
    model = ct.FieldRegressor(0, random_state=seed).fit(field, known)
    return model.predict(field.sel(time=slice(FIRST_TEST_DAY, None)))


def standardised(field: Any, n_known: int) -> np.ndarray:
    values = field.values
    return (values - values[:n_known].mean(axis=0)) / values[:n_known].std(axis=0)


def ridge(field: Any, known: pd.DataFrame) -> np.ndarray:
    inputs = standardised(field, len(known)).reshape(len(field), -1)
    model = RidgeCV(np.logspace(-2, 4, 13)).fit(inputs[: len(known)], known.fillna(known.mean()))
    return model.predict(inputs[len(known) :])


def cnn(field: Any, known: pd.DataFrame) -> np.ndarray:
    """After DeepESD: 50, 25 and 10 filters, squared error, Adam at 1e-4, a patience of 30."""
    torch.manual_seed(0)
    inputs, wanted = (
        torch.tensor(standardised(field, len(known))),
        torch.tensor(known.to_numpy("f4")),
    )
    widths = [inputs.shape[1], 50, 25, 10]
    layers = [
        one
        for a, b in itertools.pairwise(widths)
        for one in (nn.Conv2d(a, b, 3, padding=1), nn.ReLU())
    ]
    net = nn.Sequential(*layers, nn.Flatten(), nn.Linear(10 * inputs[0, 0].numel(), known.shape[1]))
    optimizer, order = torch.optim.Adam(net.parameters(), 1e-4), torch.randperm(len(known))
    validation, training = order[: len(order) // 10], order[len(order) // 10 :]

    def loss(rows: torch.Tensor) -> torch.Tensor:
        return (net(inputs[rows]) - wanted[rows])[wanted[rows].isfinite()].square().mean()

    best, waited, found = np.inf, 0, np.empty(0)
    while waited < 30:
        for rows in training[torch.randperm(len(training))].split(100):
            optimizer.zero_grad()
            loss(rows).backward()
            optimizer.step()
        with torch.no_grad():
            waited += 1
            if (error := loss(validation).item()) < best:
                best, waited, found = error, 0, net(inputs[len(known) :]).numpy()
    return found


def by_place(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.pivot(index="time", columns="place", values=column)


def likeness(values: pd.DataFrame) -> dict[str, float]:
    pairs = values.corr().to_numpy()[np.triu_indices(values.shape[1], 1)]
    return {
        "deviation": values.std().mean(),
        "wet days": (values >= WET_MM).where(values.notna()).astype(float).mean().mean(),
        "correlation between places": np.nanmean(pairs),
    }


def iberia() -> None:
    field, rows, samples = iberian("ncep"), [], []
    for name, target in iberian_targets().items():
        known, truth = target[:FIRST_TEST_DAY], target[FIRST_TEST_DAY:]

        def rmse(found: Any, truth: pd.DataFrame = truth) -> float:
            return ((truth - found) ** 2).mean().pow(0.5).mean()

        runs = [timed(ours, field, known, seed) for seed in SEEDS]
        row = {"target": name, "auto": np.mean([rmse(by_place(t, "prediction")) for t, _ in runs])}
        lower, upper = (by_place(runs[0][0], bound) for bound in ("lower", "upper"))
        row["coverage"] = (
            (lower <= truth.values) & (truth.values <= upper)
        ).sum().sum() / truth.count().sum()
        row["seconds"] = np.median([seconds for _, seconds in runs])
        for peer in (ridge, cnn):
            found, seconds = timed(peer, field, known)
            row |= {peer.__name__: rmse(found), f"{peer.__name__} seconds": seconds}
        rows.append(row)
        model = ct.FieldRegressor(0, random_state=0).fit(field, known)
        drawn = model.sample(field.sel(time=slice(FIRST_TEST_DAY, None)), 5, random_state=0)
        drawn = drawn.pivot(index=["sample", "time"], columns="place", values="value")
        samples += [
            {"target": name, "of": of} | likeness(one)
            for of, one in (("truth", truth), ("samples", drawn))
        ]
    show("Iberia, the last five winters: RMSE averaged over places", rows)
    show("Samples beside the truth of those winters", samples)


def projection() -> None:
    field, rows = iberian("ncep"), []
    past, future = (
        ct.regrid(iberian(f"cmip5_{run}"), like=field) for run in ("historical", "rcp85")
    )
    driving = float((future.mean("time") - past.mean("time")).sel(variable="ta850").mean())
    for name, target in iberian_targets().items():
        model = ct.FieldRegressor(0, random_state=0).fit(field, target)
        then, later = (
            model.predict(run, reference=past).prediction.mean() for run in (past, future)
        )
        rows.append(
            {
                "target": name,
                "observed mean": target.mean().mean(),
                "historical run": then,
                "without reference": model.predict(past).prediction.mean(),
                "change by 2080-2100": later - then,
            }
        )
    show(f"A climate model, which warms by {driving:.2f} degrees at 850 hPa", rows)


def outlook() -> None:
    field = ct.read_field(DATA / "enso/ersst_pacific.nc", "sst")
    rain = pd.read_csv(DATA / "rainfall/us_divisions.csv.gz", parse_dates=["month"])
    rain = rain.pivot(index="month", columns="division", values="rain_mm")
    model, seconds = timed(ct.FieldRegressor(1, span=3).fit, field, rain[:"1969"])
    table = model.predict(field, terciles=True).query("'1970' <= origin <= '1999-09'")
    seasons = rain.rolling(3).mean().shift(-2)
    known, truth = seasons["1900-02":"1969-10"], seasons["1970-02":"1999-10"]
    low, high = (
        known.groupby(known.index.month).quantile(q).loc[truth.index.month] for q in (1 / 3, 2 / 3)
    )
    below, above = truth.to_numpy() <= low.to_numpy(), truth.to_numpy() > high.to_numpy()
    own, thirds = (
        ((first - below) ** 2 + (last - above) ** 2).sum(axis=1)
        for first, last in (
            [by_place(table, f"prob_{name}").to_numpy() for name in ("below", "above")],
            (1 / 3, 1 / 3),
        )
    )
    december = truth.index.month == 1
    row = {
        "all origins": 1 - own.sum() / thirds.sum(),
        "December origins": 1 - own[december].sum() / thirds[december].sum(),
        "seconds": seconds,
    }
    show("RPSS of the next three months' rain in 343 US divisions, from 1970", [row])


def size() -> None:
    rng, days, rows = np.random.default_rng(0), pd.date_range("1990", periods=5000), []
    field = ct.as_field(rng.normal(size=(5000, 6, 8)), time=days, lat=range(6), lon=range(8))
    for n_rows in (40, 400):
        values = field.values.reshape(5000, -1) @ rng.standard_normal((48, n_rows * 250), "f4")
        coords = {"time": days, "lat": np.arange(n_rows) / 50, "lon": np.arange(250) / 50}
        target = xr.DataArray(values.reshape(5000, n_rows, 250), coords, name="y")
        tracemalloc.start()
        seconds = timed(ct.FieldRegressor(0, random_state=0).fit, field, target)[1]
        peak = 1 + tracemalloc.get_traced_memory()[1] / target.nbytes
        tracemalloc.stop()
        rows.append({"cells": n_rows * 250, "seconds": seconds, "peak, in targets": peak})
    show("A target of 5,000 steps; the peak includes the target itself", rows)


if __name__ == "__main__":
    run_named(iberia, projection, outlook, size)
