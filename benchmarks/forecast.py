"""The forecasting targets at default settings, over three seeds, with NHITS where it is installed.

Name any of `jena`, `ett` and `fort` to run only those.
"""

from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from common import DATA, SEEDS, paired_interval, run_named, show, timed

import climatorch as ct

JENA_TARGET = "T (degC)"
ETT_ROWS = (8640, 11520, 14400)


def fit_and_hindcast(data: pd.DataFrame, test: Any, **settings: Any) -> pd.DataFrame:
    time = data[settings["index"]]
    return ct.Forecaster(**settings).fit(data[time < test]).hindcast(data, start=test)


def coverage(table: pd.DataFrame) -> dict[str, float]:
    by_lead = table.actual.between(table.lower, table.upper).groupby(table.lead).mean()
    return {
        "coverage": by_lead.mean(),
        "lowest": by_lead.min(),
        "highest": by_lead.max(),
        "width": (table.upper - table.lower).mean(),
    }


def complete_windows(table: pd.DataFrame, times: pd.Series, window: int) -> pd.DataFrame:
    horizon = table.lead.max()
    present = pd.Series(1, times).asfreq("h", fill_value=0)
    is_whole = present.rolling(window + horizon).sum().shift(-horizon) == window + horizon
    return table[is_whole[table.origin].to_numpy()]


def jena() -> None:
    data = pd.read_csv(DATA / "jena/jena_hourly.csv.gz", parse_dates=[0])
    index = data.columns[0]
    data = data[data[index] < "2017"]
    settings = {"target": JENA_TARGET, "index": index, "validation": "2015-01-01"}
    for window, horizon in ((24, 1), (72, 24)):
        rows, errors = [], []
        for seed in SEEDS:
            sizes = {"window": window, "horizon": horizon, "random_state": seed}
            table, seconds = timed(fit_and_hindcast, data, "2016-01-01", **settings, **sizes)
            table = complete_windows(table, data[index], window)
            errors.append((table.prediction - table.actual).abs().to_numpy())
            rows.append({"mae": errors[-1].mean(), "seconds": seconds} | coverage(table))
        results = [{"model": "auto"} | dict(pd.DataFrame(rows).mean())]
        if find_spec("neuralforecast"):
            from forecast_peers import nhits

            peer, seconds = timed(nhits, data, JENA_TARGET, window, horizon)
            peer_errors = (
                table.merge(peer, "left", ["origin", "time"]).NHITS.to_numpy() - table.actual
            ).abs()
            gain = paired_interval(
                peer_errors - np.mean(errors, axis=0), table.origin.dt.dayofyear // 7
            )
            results.append(
                {"model": "NHITS", "mae": peer_errors.mean(), "seconds": seconds, "our gain": gain}
            )
        show(f"Jena, window {window}, horizon {horizon}", results)


def ett() -> None:
    data = pd.read_csv(DATA / "ett/ETTh1.csv.gz", parse_dates=["date"], nrows=ETT_ROWS[2])
    targets = list(data.columns[1:])
    train = data[targets].head(ETT_ROWS[0])
    data[targets] = (data[targets] - train.mean()) / train.std(ddof=0)
    validation, test = data.date[list(ETT_ROWS[:2])]
    settings = {"target": targets, "index": "date", "window": 512, "validation": validation}
    rows = []
    for horizon in (96, 192, 336, 720):
        for seed in SEEDS:
            table, seconds = timed(
                fit_and_hindcast, data, test, **settings, horizon=horizon, random_state=seed
            )
            error = table.prediction - table.actual
            scores = {"mse": (error**2).mean(), "mae": error.abs().mean(), "seconds": seconds}
            rows.append({"horizon": horizon} | scores | coverage(table))
    by_horizon = pd.DataFrame(rows).groupby("horizon").mean()
    by_horizon.loc["mean"] = by_horizon.mean()
    show("ETTh1, window 512", by_horizon.reset_index())


def fort() -> None:
    data = pd.read_csv(DATA / "rainfall/fort_collins_daily.csv.gz")
    index, target = data.columns
    results = [
        ct.evaluate(
            ct.Forecaster(target, index, window=100, validation="1950-01-01", random_state=seed),
            data,
            test="1975-01-01",
        )
        for seed in SEEDS
    ]
    scores = pd.concat(result.scores for result in results).pivot_table(
        "estimate", "model", "metric"
    )
    show("Fort Collins", scores[["rmse", "pinball", "coverage", "width"]].reset_index())
    lowest = min(result.predictions[["prediction", "lower"]].min().min() for result in results)
    print(f"The lowest forecast or bound is {lowest:g} mm.")


if __name__ == "__main__":
    run_named(jena, ett, fort)
