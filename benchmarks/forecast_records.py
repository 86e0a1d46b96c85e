"""The default forecaster on ten kinds of record, beside Chronos-2 in the same run.

Name any of `suite`, `stations` and `faults` to run only those. The tasks, their origins and their
score are those of `tools/forecast_suite.py` in the reference folder.
"""

import sys
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from common import DATA, SEEDS, paired_interval, run_named, show, timed

import climatorch as ct

sys.path.append(str(DATA.parent / "tools"))
from forecast_suite import LEVELS, tasks

QUANTILES = [f"q_{level:g}" for level in LEVELS]


def losses(actual: pd.Series, quantiles: np.ndarray) -> np.ndarray:
    errors = actual.to_numpy()[:, None] - quantiles
    return np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean(axis=1)


def covered(table: pd.DataFrame) -> pd.Series:
    return table.actual.between(table.lower, table.upper)[table.actual.notna()]


def fit(task: Any, seed: int) -> ct.Forecaster:
    estimator = ct.Forecaster("y", "time", "key", horizon=task.horizon, random_state=seed)
    return estimator.fit(task.table[task.table.time < task.start])


def chronos(task: Any, cases: pd.DataFrame) -> tuple[np.ndarray, float]:
    """Its quantiles, and its seconds for each forecast."""
    from chronos import Chronos2Pipeline

    pipeline, series = Chronos2Pipeline.from_pretrained("amazon/chronos-2"), task.series()
    origins = cases[cases.lead == 1]
    windows = [
        series[k][:at].to_numpy("f4")[-1024:]
        for k, at in zip(origins.key, origins.origin, strict=True)
    ]
    (found, _), seconds = timed(
        pipeline.predict_quantiles, windows, task.horizon, LEVELS.tolist(), batch_size=32
    )
    return np.concatenate([one[0].numpy() for one in found]), seconds / len(windows)


def suite() -> None:
    rows = []
    for task in tasks():
        cases, runs, own = task.cases(), [], []
        for seed in SEEDS:
            model, seconds = timed(fit, task, seed)
            past, forecasting = timed(model.hindcast, task.table, task.start, quantiles=LEVELS)
            table = cases.merge(
                past.drop(columns="actual").astype({"key": cases.key.dtype}), "left"
            )
            own.append(losses(table.actual, table[QUANTILES].to_numpy()))
            each = 1000 * forecasting * task.horizon / len(past)
            runs.append(
                {
                    "loss": own[-1].mean(),
                    "coverage": covered(table).mean(),
                    "fit s": seconds,
                    "ms each": each,
                }
            )
        row = {"task": task.name, "origins": len(cases) // task.horizon} | dict(
            pd.DataFrame(runs).mean()
        )
        if find_spec("chronos"):
            quantiles, seconds = chronos(task, cases)
            peer, blocks = losses(cases.actual, quantiles), pd.qcut(cases.origin.rank(), 8, False)
            row |= {
                "Chronos-2": peer.mean(),
                "share": row["loss"] / peer.mean(),
                "speed-up": 1000 * seconds / row["ms each"],
            }
            row["share, paired"] = paired_interval(
                1 + (np.mean(own, axis=0) - peer) / peer.mean(), blocks
            )
        rows.append(row)
    show("Pinball loss", rows)
    print(
        "Geometric mean of the shares:",
        np.exp(np.log([row.get("share", np.nan) for row in rows]).mean()),
    )


def stations() -> None:
    """Coverage by station and season, and of the week's totals, in Europe."""
    (task,) = (task for task in tasks() if task.name == "europe_tmax")
    past = fit(task, 0).hindcast(task.table, task.start)
    shares = covered(past).groupby([past.key, past.time.dt.month % 12 // 3]).mean()
    print(f"\nStation-seasons covered 85-95%: {shares.between(0.85, 0.95).sum()} of {len(shares)}")
    for name in ("y", "precipitation"):
        table = task.table.dropna(subset=name)
        model = ct.Forecaster(name, "time", "key", horizon=7, random_state=0).fit(
            table[table.time < task.start]
        )
        paths = model.sample_paths(table, n=200, start=task.start, stride=7, random_state=0)
        totals = paths.groupby(["key", "origin", "path"]).value.sum().groupby(["key", "origin"])
        actual = model.hindcast(table, task.start, stride=7).groupby(["key", "origin"]).actual.sum()
        share = actual.between(totals.quantile(0.05), totals.quantile(0.95)).mean()
        print(f"Coverage of a week's total of '{name}': {share:.3f}")


def faults() -> None:
    """Coverage where intervals are hard to get right."""
    weather = ct.example_data("nyc_weather")
    flow = next(task for task in tasks() if task.name == "france_flow")
    past = fit(flow, 0).hindcast(flow.table, flow.start)
    is_high = past.prediction > past.groupby("key").prediction.transform("quantile", 0.8)
    shares = {"flow, the highest fifth": covered(past[is_high]).mean()}
    shares["nyc_weather"] = np.mean(
        [
            ct.evaluate(
                ct.Forecaster("temp_c", "time", "airport", horizon=24, random_state=seed), weather
            ).summary.coverage
            for seed in SEEDS
        ]
    )
    noise = [
        pd.DataFrame({"time": range(90), "y": np.random.default_rng(seed).normal(size=90)})
        for seed in range(200)
    ]
    estimator = ct.Forecaster("y", "time", window=10, horizon=10)
    shares["90 points of white noise"] = np.mean(
        [ct.evaluate(estimator, one).summary.coverage for one in noise]
    )
    show("Coverage of the 90% interval", [shares])


if __name__ == "__main__":
    run_named(suite, stations, faults)
