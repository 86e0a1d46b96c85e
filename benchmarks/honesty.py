"""How often a score's 95% interval holds the truth, and how often skill is claimed without any.

Each of `N_SEEDS` seeds draws new data. The truth is the same fit's score on a large new sample.
Name any of `coverage` and `claims` to run only those.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd
from common import run_named, show
from scipy import signal
from sklearn.base import clone

import climatorch as ct

N_SEEDS = 200
QUICK = ct.train_options(epochs=8, learn_rate=0.05, batch_size=64)


def cases(rng: np.random.Generator, n: int, rare: float, group_size: int, strength: float) -> tuple:
    """Features, a number, a class and a group. Each group has a bias of its own."""
    groups = np.arange(n) // group_size
    is_rare = np.arange(n) % round(1 / rare) == 0
    bias = rng.normal(0, 0.7 * (group_size > 1), n)[groups]
    features = rng.normal(size=(n, 4)) + (strength * is_rare + bias)[:, None] * [1, 1, 0, 0]
    return features, strength * features[:, 0] + bias + rng.normal(size=n), is_rare, groups


def case_job(
    job: str, rare: float, group_size: int, rng: np.random.Generator, n: int, strength: float
) -> tuple:
    features, numbers, labels, groups = cases(rng, n, rare, group_size, strength)
    if job == "images":
        images = np.repeat(features[:, None, :, None], 4, axis=3)
        return ct.ImageClassifier("linear", augment="none", training=QUICK), images, labels, groups
    if job == "regressor":
        return ct.SeriesRegressor(input_type="features"), features, numbers, groups
    return (
        ct.SeriesClassifier("linear", input_type="features", training=QUICK),
        features,
        labels,
        groups,
    )


def record_job(job: str, rng: np.random.Generator, n: int, strength: float) -> tuple:
    """Without `strength`, a trend and seasons with noise that nothing foretells."""
    steps, dates = np.arange(n), pd.date_range("1900", periods=n, freq="MS", unit="s")
    state = signal.lfilter([1], [1, -0.7], rng.normal(size=n))
    y = (
        2 * np.sin(steps * np.pi / 6)
        + strength * state
        + rng.normal(size=n)
        + steps / 100 * (not strength)
    )
    if job == "forecaster":
        return (
            ct.Forecaster("y", "time", horizon=3),
            pd.DataFrame({"time": dates, "y": y}),
            None,
            None,
        )
    maps = (
        state[:, None, None]
        + rng.normal(size=(n, 2, 3))
        + steps[:, None, None] / 100 * (not strength)
    )
    field = ct.as_field(maps, time=dates, lat=[0, 5], lon=[0, 5, 10])
    if job == "field classifier":
        return (
            ct.FieldClassifier(1, window=1),
            field,
            pd.Series(y > np.median(y[:240]), dates),
            None,
        )
    return ct.FieldRegressor(1, window=1), field, pd.Series(y, dates), None


# Each makes an estimator, its data, labels and groups. The size is what `evaluate` gets.
SETTINGS: dict[str, tuple[Callable[..., tuple], int]] = {
    "classifier": (partial(case_job, "classifier", 0.5, 1), 200),
    "classifier, 185 + 15 tested": (partial(case_job, "classifier", 0.075, 1), 1000),
    "classifier, 3 groups tested": (partial(case_job, "classifier", 0.5, 20), 300),
    "regressor": (partial(case_job, "regressor", 0.5, 1), 200),
    "regressor, 4 groups tested": (partial(case_job, "regressor", 0.5, 10), 200),
    "images": (partial(case_job, "images", 0.25, 1), 120),
    "forecaster": (partial(record_job, "forecaster"), 240),
    "field regressor": (partial(record_job, "field regressor"), 360),
    "field classifier": (partial(record_job, "field classifier"), 360),
}


def true_scores(model: Any, data: Any, labels: Any, n_given: int) -> dict[str, float]:
    """On all but the first `n_given` of a large sample."""
    if isinstance(model, ct.Forecaster | ct.FieldRegressor | ct.FieldClassifier):
        return own_scores(ct.backtest(model, data, labels, folds=1, refit=False)).estimate.to_dict()
    found, truth = model.predict(data[n_given:]), labels[n_given:]
    if truth.dtype != bool:
        return {"rmse": np.sqrt(np.mean((found - truth) ** 2)), "mae": np.abs(found - truth).mean()}
    recalls = [np.mean(found[truth == level] == level) for level in (False, True)]
    chances = np.where(truth, *model.predict_proba(data[n_given:]).T[::-1])
    return {
        "accuracy": np.mean(found == truth),
        "balanced_accuracy": np.mean(recalls),
        "log_loss": -np.log(chances).mean(),
    }


def own_scores(result: ct.Evaluation) -> pd.DataFrame:
    return result.scores.query("model == 'model'").set_index("metric")


def is_covered(name: str, seed: int) -> dict[str, bool]:
    make, n = SETTINGS[name]
    estimator, *sample = make(np.random.default_rng(seed), n + 3000, 1.5)
    data, labels, groups = (None if part is None else part[:n] for part in sample)
    result = ct.evaluate(estimator.set_params(random_state=seed), data, labels, groups=groups)
    found = own_scores(result)
    truth = true_scores(result.model, *sample[:2], n)
    return {
        k: found.low[k] <= value <= found.high[k]
        for k, value in truth.items()
        if k not in ("width", "mase")
    }


def claims_skill(name: str, seed: int) -> dict[str, bool]:
    make, n = SETTINGS[name]
    estimator, data, labels, groups = make(np.random.default_rng(seed), n, 0)
    estimator.set_params(random_state=seed)
    if name == "regressor, 4 groups tested":
        labels = labels.reshape(-1, 10)[::-1].ravel()
    found = {"evaluate": ct.evaluate(estimator, data, labels, groups=groups).verdict}
    if groups is None:
        found["backtest"] = ct.backtest(estimator, data, labels, folds=2).verdict
    else:
        found["with folds"] = ct.evaluate(estimator, data, labels, groups=groups, folds=3).verdict
    models = {str(at): clone(estimator).set_params(random_state=seed + at) for at in (0, 1)}
    table = ct.compare(models, data, labels, groups=groups, folds=2).table
    verdicts = table.verdict[(table.part == "test") & table.model.str.contains("baseline")]
    return {way: " beats " in words for way, words in found.items()} | {
        "compare": (verdicts == "worse").all()
    }


def quietly(trial: Callable[[str, int], dict], name: str, seed: int) -> dict:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ct.ClimatorchWarning)
        return trial(name, seed)


def rates(title: str, trial: Callable[[str, int], dict]) -> None:
    with joblib.Parallel(-1) as workers:
        for name in SETTINGS:
            found = pd.DataFrame(
                workers(joblib.delayed(quietly)(trial, name, s) for s in range(N_SEEDS))
            )
            show(f"{title}: {name}", [found.mean()])


def coverage() -> None:
    rates("Intervals that hold the truth", is_covered)


def claims() -> None:
    rates("Skill claimed where there is none", claims_skill)


if __name__ == "__main__":
    run_named(coverage, claims)
