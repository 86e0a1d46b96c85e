"""ENSO by lead: "auto" beside the hand-written recipe, the baselines and the targets.

Origins from 1998-01 are tested, and no target from then on is seen in fitting.
"""

from typing import Any

import pandas as pd
from common import DATA, SEEDS, show, timed

import climatorch as ct
from climatorch.scores.score import mean_of
from climatorch.time.splits import time_blocks

FIRST_TEST_MONTH = "1998-01-01"
PHASE_TARGETS = {1: 0.86, 2: 0.75, 3: 0.69}
INDEX_TARGETS = {3: 0.88, 6: 0.70, 9: 0.52, 12: 0.40}
RECIPE = {
    "model": ct.net_cnn(
        filters=(6, 16),
        kernel_size=3,
        padding="valid",
        batch_norm=False,
        max_pool=2,
        pool_to=0,
        hidden_units=(120, 84),
        dropout=0,
    ),
    "training": ct.train_options(
        optimizer="sgd", learn_rate=1e-3, momentum=0.9, batch_size=32, epochs=60, validation=0
    ),
}

Runs = list[tuple[ct.Evaluation, float]]


def run(estimator: Any, field: Any, labels: pd.Series) -> Runs:
    return [
        timed(
            ct.evaluate,
            estimator.set_params(random_state=seed),
            field,
            labels,
            test=FIRST_TEST_MONTH,
        )
        for seed in SEEDS
    ]


def by_lead(runs: Runs, metric: str) -> pd.DataFrame:
    """The mean over seeds, with a row for the model and for each baseline."""
    scores = pd.concat(result.scores for result, _ in runs)
    scores = scores[scores.metric == metric]
    return scores.pivot_table("estimate", "model", "lead", sort=False)


def report(title: str, metric: str, models: dict[str, Runs], targets: dict[int, float]) -> None:
    rows = {
        name: dict(by_lead(runs, metric).loc["model"])
        | {"seconds": sum(seconds for _, seconds in runs) / len(runs)}
        for name, runs in models.items()
    }
    rows |= by_lead(models["auto"], metric).drop("model").to_dict("index") | {"target": targets}
    show(title, [{"model": name} | row for name, row in rows.items()])
    gains = models["auto"][0][0].gains
    show("Gain of auto, with paired 95% intervals", gains[gains.metric == metric])


def gain_over_recipe(auto: Runs, recipe: Runs) -> list[dict[str, float]]:
    def hits(runs: Runs) -> pd.Series:
        tables = [result.predictions for result, _ in runs]
        return sum(table.prediction == table.truth for table in tables) / len(tables)

    rows = auto[0][0].predictions.assign(auto=hits(auto), recipe=hits(recipe))
    return [
        {"lead": lead}
        | mean_of(part.auto)
        .against(mean_of(part.recipe))
        .with_interval(time_blocks(part.origin.rank().to_numpy(), 1, shortest=24))
        for lead, part in rows.groupby("lead")
    ]


def main() -> None:
    field = ct.anomalies(ct.read_field(DATA / "enso/ersst_pacific.nc", "sst"), base=(1961, 1990))
    nino = pd.read_csv(DATA / "enso/nino34.csv", index_col="date", parse_dates=True)
    index = {"auto": run(ct.FieldRegressor(tuple(INDEX_TARGETS)), field, nino.nino34)}
    report("Index correlation by lead", "correlation", index, INDEX_TARGETS)
    phase = {
        name: run(ct.FieldClassifier(tuple(PHASE_TARGETS), **settings), field, nino.phase)
        for name, settings in {"auto": {}, "recipe": RECIPE}.items()
    }
    report("Phase accuracy by lead", "accuracy", phase, PHASE_TARGETS)
    show("Gain of auto over the recipe", gain_over_recipe(phase["auto"], phase["recipe"]))


if __name__ == "__main__":
    main()
