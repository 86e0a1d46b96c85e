"""The simulator's targets, at default settings.

Name any of `france`, `short`, `others`, `us` and `ungauged` to run only those. The last two need
the folder of the CAMELS-US tables, `daily.parquet` and `basins.parquet`, in `CLIMATORCH_CAMELS`.
"""

import itertools
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from common import DATA, SEEDS, run_named, show, timed

import climatorch as ct

PLACES = {"target": "flow_mm", "index": "date", "key": "basin"}
US_TRAINED, US_TESTED = ("1999-10-01", "2008-09-30"), ("1989-10-01", "1999-09-30")


def scores(model: ct.Simulator, data: pd.DataFrame, start: Any) -> dict[str, float]:
    actual = data[[model.key, model.index, model.target]].set_axis([model.key, "time", "y"], axis=1)
    table = model.predict(data).merge(actual).dropna()
    places = (table := table[table.time >= start]).groupby(model.key)
    nse = 1 - ((table.prediction - table.y) ** 2).groupby(table[model.key]).mean() / places.y.var(0)
    is_covered = table.y.between(table.lower, table.upper)
    return {
        "median NSE": nse.median(),
        "coverage": is_covered.mean(),
        "in the highest fifth": is_covered[places.prediction.rank(pct=True) > 0.8].mean(),
        "lowest bound": table.lower.min(),
    }


def fitted_and_scored(
    trained: pd.DataFrame, tested: pd.DataFrame, start: Any, **settings: Any
) -> dict:
    model, fitting = timed(ct.Simulator(**settings).fit, trained)
    found, predicting = timed(scores, model, tested, start)
    return found | {"seconds": fitting + predicting}


def french_basins() -> tuple[pd.DataFrame, list[str]]:
    basins = pd.read_csv(DATA / "runoff/france_basins.csv").drop(columns="name")
    daily = pd.read_csv(DATA / "runoff/france_daily.csv.gz", parse_dates=["date"])
    return daily.merge(basins), list(basins.columns[1:])


def france() -> None:
    data, static = french_basins()
    runs = [("linear", 0), *(("auto", seed) for seed in SEEDS)]
    rows = [
        {"model": model, "seed": seed}
        | fitted_and_scored(
            data[data.date < "2013"],
            data,
            "2013",
            **PLACES,
            static=static,
            model=model,
            random_state=seed,
        )
        for model, seed in runs
    ]
    show("19 French basins, tested on 2013-2018", rows)


def short() -> None:
    """Each French basin alone, fitted to two years and tested on the next, from 2013 and 2016."""
    rivers, rows = french_basins()[0], []
    for (_, own), year in itertools.product(rivers.groupby("basin"), (2013, 2016)):
        data = own[own.date.dt.year.between(year, year + 2)]
        trained, start = data[data.date.dt.year < year + 2], str(year + 2)
        for model in ("auto", "linear"):
            found = fitted_and_scored(trained, data, start, **PLACES, model=model, random_state=0)
            rows.append({"model": model, "record": len(rows) // 2} | found)
    table = pd.DataFrame(rows).pivot(index="record", columns="model").dropna()
    nse, coverage = table["median NSE"], table["coverage"]
    summary = {
        "median NSE": nse.median(),
        "share of records where it is the better": nse.idxmax(axis=1).value_counts(True),
        "coverage": coverage.mean(),
        "share covered under 80%": (coverage < 0.8).mean(),
    }
    show(f"{len(table)} records of two years", pd.DataFrame(summary).reset_index())


def others() -> None:
    """Other kinds of record, each tested on its last fifth beside the linear baseline."""
    rivers, weather = french_basins()[0], ct.example_data("nyc_weather")
    rain = ct.example_data("colorado_rain").pivot(
        index="month", columns="station", values="rain_mm"
    )
    oil = pd.read_csv(DATA / "ett/ETTh1.csv.gz")
    tasks = {
        f"30 months of basin {name}": (own[:912].drop(columns="basin"), "flow_mm", "date", None)
        for name, own in list(rivers.groupby("basin"))[::4]
    } | {
        "An airport's hourly temperature from two others": (
            weather.pivot(index="time", columns="airport", values="temp_c").reset_index(),
            "JFK",
            "time",
            None,
        ),
        "Hourly humidity at three airports": (weather, "humidity", "time", "airport"),
        "A station's monthly rain from five others": (
            rain.iloc[:, :6].rename(columns=str).reset_index(),
            str(rain.columns[0]),
            "month",
            None,
        ),
        "A transformer's hourly oil temperature from its loads": (oil, "OT", "date", None),
    }
    rows = []
    for name, (data, *columns) in tasks.items():
        result, seconds = timed(ct.evaluate, ct.Simulator(*columns, random_state=0), data)
        found = result.scores.pivot(index="metric", columns="model", values="estimate")
        rows.append(
            {"task": name, **found.loc["nse"], "coverage": found.model.coverage, "seconds": seconds}
        )
    show("NSE", rows)


def us_period(period: tuple[str, str], basins: pd.DataFrame) -> pd.DataFrame:
    """With the year before it, whose drivers are the warm-up."""
    first, last = pd.to_datetime(period)
    dates = [("date", ">=", first - pd.DateOffset(years=1)), ("date", "<=", last)]
    data = pd.read_parquet(Path(os.environ["CLIMATORCH_CAMELS"], "daily.parquet"), filters=dates)
    return data.assign(flow_mm=data.flow_mm.where(data.date >= first)).merge(basins)


def watch_memory(peaks: list[float]) -> None:
    while True:
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        with suppress(psutil.NoSuchProcess):
            peaks.append(sum(one.memory_full_info().pss for one in family) / 1e9)
        time.sleep(1)


def us_run(title: str, unseen_share: float) -> None:
    if "CLIMATORCH_CAMELS" not in os.environ:
        print(f"Skipping {title}: CLIMATORCH_CAMELS is not set.")
        return
    threading.Thread(target=watch_memory, args=(peaks := [0.0],), daemon=True).start()
    basins = pd.read_parquet(Path(os.environ["CLIMATORCH_CAMELS"], "basins.parquet"))
    static = list(basins.columns[1:])
    basins = basins.astype(dict.fromkeys(static, "float32"))
    is_unseen = np.random.default_rng(0).permutation(len(basins)) < unseen_share * len(basins)
    model = ct.Simulator(**PLACES, static=static, random_state=0)
    fitting = timed(model.fit, us_period(US_TRAINED, basins[~is_unseen]))[1]
    tested = us_period(US_TESTED, basins[is_unseen] if unseen_share else basins)
    found, predicting = timed(scores, model, tested, US_TESTED[0])
    show(title, [found | {"fitting": fitting, "predicting": predicting, "peak GB": max(peaks)}])


def us() -> None:
    us_run("CAMELS-US, 531 basins", 0)


def ungauged() -> None:
    us_run("CAMELS-US, a random fifth of the basins never seen", 0.2)


if __name__ == "__main__":
    run_named(france, short, others, us, ungauged)
