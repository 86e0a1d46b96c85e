"""The regression targets at default settings, beside the classifier's time and simple peers.

Name any of `rain`, `shapes` and `scale` to run only those.
"""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import DATA, SEEDS, division_rain, paired_interval, run_named, show, timed
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import climatorch as ct


class Task(NamedTuple):
    name: str
    series: np.ndarray
    truth: np.ndarray
    groups: np.ndarray
    folds: np.ndarray
    target: float = np.nan


def peers() -> dict[str, Callable[[], Any]]:
    found = {
        "ridge": lambda: make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 5, 15))),
        "forest": lambda: RandomForestRegressor(max_features=0.3, n_jobs=2, random_state=0),
    }
    if find_spec("aeon"):
        from aeon.regression.convolution_based import MiniRocketRegressor

        found["MiniRocket"] = lambda: MiniRocketRegressor(random_state=0, n_jobs=2)
    return found


def pooled(task: Task, predict: Callable[[np.ndarray, np.ndarray], Any]) -> np.ndarray:
    """`predict(train, test)` for each fold, in the order of the cases."""
    parts = [task.folds == fold for fold in np.unique(task.folds)]
    found = np.concatenate([np.asarray(predict(~held, held)) for held in parts])
    return found[np.argsort(np.concatenate([np.flatnonzero(held) for held in parts]))]


def ours(task: Task, seed: int, with_groups: bool) -> np.ndarray:
    def predict(train: np.ndarray, test: np.ndarray) -> pd.DataFrame:
        groups = task.groups[train] if with_groups else None
        model = ct.SeriesRegressor(random_state=seed)
        return model.fit(task.series[train], task.truth[train], groups).predict_interval(
            task.series[test]
        )

    return pooled(task, predict)


def other(task: Task, make: Callable[[], Any], labels: np.ndarray) -> np.ndarray:
    return pooled(task, lambda a, b: make().fit(task.series[a], labels[a]).predict(task.series[b]))


def contest(task: Task) -> None:
    rows, squares = [], []
    for name, with_groups in (("auto", True), ("auto, groups not given", False)):
        found, seconds = zip(*(timed(ours, task, seed, with_groups) for seed in SEEDS), strict=True)
        point, lower, upper = np.moveaxis(found, -1, 0)
        squares.append(np.square(point - task.truth))
        rows.append(
            {
                "model": name,
                "rmse": np.sqrt(squares[-1].mean(axis=1)).mean(),
                "seconds": np.mean(seconds),
            }
            | {"coverage": np.mean((lower <= task.truth) & (task.truth <= upper))}
            | {"width": np.mean(upper - lower)}
        )
    for name, make in peers().items():
        point, seconds = timed(other, task, make, task.truth)
        theirs = np.square(point - task.truth)
        gain = paired_interval((theirs - squares[0].mean(axis=0)) / theirs.mean(), task.groups)
        rows.append(
            {
                "model": name,
                "rmse": np.sqrt(theirs.mean()),
                "seconds": seconds,
                "share of MSE removed": gain,
            }
        )
    thirds = pd.qcut(task.truth, 3, labels=False)
    seconds = timed(other, task, lambda: ct.SeriesClassifier(random_state=0), thirds)[1]
    show(
        f"{task.name}, target {task.target:g}", [*rows, {"model": "classifier", "seconds": seconds}]
    )


def rain_tasks() -> Iterator[Task]:
    values, facts = division_rain()
    facts = facts.join(pd.read_csv(DATA / "rainfall/us_division_centres.csv", index_col="division"))
    split = facts.state.to_numpy(str), facts.fold_by_state.to_numpy()
    yield Task("A division's latitude", values, facts.lat.to_numpy(), *split, 1.80)
    yield Task("A division's longitude", values, facts.lon.to_numpy(), *split, 2.80)
    table = ct.example_data("colorado_rain")
    wide = table.pivot(index="station", columns="month", values="rain_mm")
    stations = table.groupby("station")[["lon", "lat", "elevation_m"]].first()
    east, north = np.floor(stations[["lon", "lat"]].to_numpy().T)
    filled = wide.interpolate(axis=1, limit_direction="both").to_numpy()
    heights = stations.elevation_m.to_numpy(float)
    yield Task(
        "A station's elevation", filled, heights, east * 100 + north, (east + 2 * north) % 5, 215
    )


def rain() -> None:
    tasks = list(rain_tasks())
    ours(tasks[-1], 0, True)  # Compiling is not timed.
    for task in tasks:
        contest(task)


def shapes() -> None:
    """Where the answer lies in peaks: each year of 19 French basins, with basins held out."""
    days = pd.read_csv(DATA / "runoff/france_daily.csv.gz", parse_dates=["date"])
    days = days.assign(year=days.date.dt.year, day=days.date.dt.dayofyear).query("day <= 365")
    rain, flow = (
        days.pivot(index=["basin", "year"], columns="day", values=name)
        for name in ("rain_mm", "flow_mm")
    )
    is_whole = flow.notna().all(axis=1).to_numpy()
    basins = pd.factorize(flow.index.get_level_values("basin")[is_whole])[0]
    answers = {"highest flow": flow.max(axis=1), "wettest five days": rain.T.rolling(5).sum().max()}
    for name, answer in answers.items():
        contest(
            Task(
                f"A year's {name}, from its rain",
                rain.to_numpy()[is_whole],
                answer.to_numpy()[is_whole],
                basins,
                basins % 5,
            )
        )


def scale() -> None:
    """Noisy autoregressions of 100 steps, and their memory."""
    rng = np.random.default_rng(0)
    memory, series = rng.uniform(0, 0.9, 22_000), rng.normal(size=(22_000, 100))
    for step in range(1, 100):
        series[:, step] += memory * series[:, step - 1]
    rows = []
    for n in (20, 200, 2000, 20_000):
        model, seconds = timed(ct.SeriesRegressor(random_state=0).fit, series[:n], memory[:n])
        rival = timed(ct.SeriesClassifier(random_state=0).fit, series[:n], memory[:n] > 0.45)[1]
        r2 = model.score(series[-2000:], memory[-2000:])
        rows.append({"series": n, "r2": r2, "seconds": seconds, "the classifier's": rival})
    show("Fitting generated series", rows)


if __name__ == "__main__":
    run_named(rain, shapes, scale)
