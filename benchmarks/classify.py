"""The classification targets at default settings, with aeon where it is installed.

Name any of `auto`, `tables`, `nets` and `scale` to run only those.
"""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from common import SEEDS, division_rain, paired_interval, run_named, show, timed
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from ucr import AWKWARD, PUBLISHED, read_ucr

import climatorch as ct

# Training inputs and labels, then test inputs and labels.
Split = tuple[Any, np.ndarray, Any, np.ndarray]
Make = Callable[[int], Any]


def rain_splits(column: str, transform: Callable = np.asarray) -> list[Split]:
    values, facts = division_rain()
    inputs, labels = transform(stats.zscore(values, axis=1, ddof=1)), facts.region.to_numpy(str)
    folds = [(facts[column] == fold).to_numpy() for fold in np.unique(facts[column])]
    return [(inputs[~held], labels[~held], inputs[held], labels[held]) for held in folds]


def ucr_splits(names: Any = PUBLISHED.index, transform: Callable = lambda x: x) -> Iterator[Split]:
    for name in names:
        (train, labels), (test, truth) = read_ucr(name, "TRAIN"), read_ucr(name, "TEST")
        yield transform(train), labels, transform(test), truth


def hits(make: Make, seed: int, splits: list[Split]) -> list[np.ndarray]:
    return [make(seed).fit(x, y).predict(new) == truth for x, y, new, truth in splits]


def contest(
    title: str, models: dict[str, tuple[Make, Any]], splits: list[Split], clusters: Any = None
) -> None:
    """With `clusters`, accuracy is pooled over rows. Without, it is the mean over the splits."""
    rows, first = [], None
    for name, (make, seeds) in models.items():
        runs = [timed(hits, make, seed, splits) for seed in seeds]
        pool = np.concatenate if clusters is not None else lambda parts: list(map(np.mean, parts))
        right = np.mean([pool(parts) for parts, _ in runs], axis=0)
        first = right if first is None else first
        gain = paired_interval(first - right, range(len(right)) if clusters is None else clusters)
        seconds = np.mean([seconds for _, seconds in runs])
        rows.append({"model": name, "accuracy": right.mean(), "seconds": seconds, "our gain": gain})
    show(title, rows)


def rain_contest(column: str, models: dict[str, Any], transform: Callable = np.asarray) -> None:
    states = division_rain()[1].sort_values(column, kind="stable").state
    contest(f"Rain, {column}", models, rain_splits(column, transform), states)


def ours(model: str = "auto", **settings: Any) -> Make:
    return lambda seed: ct.SeriesClassifier(model, random_state=seed, **settings)


def auto() -> None:
    models: dict[str, Any] = {"auto": (ours(), SEEDS)}
    if find_spec("aeon"):
        from aeon.classification import convolution_based as aeon

        models["MiniRocket"] = lambda s: aeon.MiniRocketClassifier(random_state=s, n_jobs=2), SEEDS
    splits = list(ucr_splits())
    for make, _ in models.values():
        hits(make, 0, splits[:1])  # Compiling is not timed.
    contest("UCR, 16 sets", models, splits)
    for column in ("fold_random", "fold_by_state"):
        rain_contest(column, models)
    awkward = hits(ours(), 0, list(ucr_splits(AWKWARD)))
    show("Channels, unequal lengths and gaps", {"set": AWKWARD, "auto": map(np.mean, awkward)})


def tables() -> None:
    def logistic(seed: int) -> Any:
        return make_pipeline(
            SimpleImputer(keep_empty_features=True),
            StandardScaler(),
            LogisticRegression(max_iter=1000),
        )

    models = {
        "auto": (ours(), SEEDS),
        "random forest": (lambda seed: RandomForestClassifier(500, random_state=seed), SEEDS),
        "logistic": (logistic, SEEDS[:1]),
    }

    def features(values: np.ndarray, period: int | None = None) -> pd.DataFrame:
        return ct.extract_features(values, period=period).clip(-1e30, 1e30)

    contest("UCR features", models, list(ucr_splits(transform=features)))
    for column in ("fold_random", "fold_by_state"):
        rain_contest(column, models, lambda values: features(values, 12))


def nets() -> None:
    recurrent = {name: (ours(name), SEEDS[:1]) for name in ("gru", "lstm", "rnn")}
    contest("UCR, 16 sets", {"cnn": (ours("cnn"), SEEDS)} | recurrent, list(ucr_splits()))
    rain_contest("fold_random", recurrent)


def scale() -> None:
    """Noisy autoregressions of 100 steps, in three classes by their memory."""
    rng, labels = np.random.default_rng(0), np.resize([0, 1, 2], 102_000)
    series = rng.normal(size=(len(labels), 100))
    for step in range(1, 100):
        series[:, step] += 0.3 * labels * series[:, step - 1]
    for n in (200, 2000, 3300, 3400, 20_000, 100_000):
        split = series[:n], labels[:n], series[-2000:], labels[-2000:]
        contest(f"{n:,} series", {"auto": (ours(), SEEDS[:1])}, [split])


if __name__ == "__main__":
    run_named(auto, tables, nets, scale)
