"""The tables of a simulator's held-out results."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.io.panel import key_columns
from climatorch.jobs.simulate.scoring import STEP_VALUES
from climatorch.samples.driven.records import Records
from climatorch.samples.driven.view import duration_view, hydrograph_view
from climatorch.samples.windows.table import with_keys
from climatorch.scores.numbers import NUMBER_METRICS
from climatorch.scores.score import Metric, ratio, share
from climatorch.scores.sheet import MODEL, HeldOut, ScoreSheet, columns_first
from climatorch.scores.simulation import block_sums, median_scores, scores_by_place

ERRORS = {name: NUMBER_METRICS[name] for name in ("rmse", "mae")}
INTERVALS = {
    "coverage": Metric(ratio(1), (0, 1), share(1)),
    "width": Metric(ratio(2)),
    "crps": Metric(ratio(3)),
}


def simulation_tables(
    held: HeldOut, records: Records, targets: list[Any], level: float
) -> dict[str, pd.DataFrame]:
    steps, contest = held.sheets["steps"], held.ranking.contest(held.ranking.headline)
    scores, by_series = (
        pd.concat(parts, ignore_index=True)
        for parts in zip(
            *(_of_target(part, targets[at]) for at, part in steps.parts("variable")), strict=True
        )
    )
    by_series = with_keys(
        key_columns(records.table.ids, by_series.pop("series").to_numpy()), by_series
    )
    extra = {"n_test_groups": steps.keys.block.nunique()} if steps.keys.by_place.iloc[0] else {}
    predictions = held.predictions
    in_order = predictions.sort_values(
        [*predictions.columns[: 1 + predictions.columns.get_loc("time")]], kind="stable"
    )
    return {
        "summary": pd.DataFrame(
            _summary(own, name) | contest | extra
            for name, own in scores.groupby("variable", sort=False)
        ),
        "scores": scores,
        "by_series": by_series,
        "predictions": predictions,
        "hydrograph": hydrograph_view(in_order, level=level),
        "duration_curve": duration_view(in_order),
        "nse_by_place": _nse_by_place(by_series),
    }


def _of_target(steps: ScoreSheet, name: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scores over all places, and at each."""
    by_place, places = bool(steps.keys.by_place.iloc[0]), steps.keys.groupby("series").indices
    blocks = np.zeros(len(steps.keys), int) if by_place else pd.factorize(steps.keys.block)[0]
    # Very many blocks are joined, which bounds the work.
    blocks %= 100
    scores, by_series = [], []
    for model, values in steps.terms.items():
        own = dict(zip(STEP_VALUES, values.T, strict=False))
        sums = block_sums(own["actual"], own["prediction"], list(places.values()), blocks)
        error, ones = np.abs(own["prediction"] - own["actual"]), np.ones(len(values))
        sheets = [ScoreSheet(steps.keys, {model: np.column_stack([ones, error, error**2])}, ERRORS)]
        if model == MODEL:
            sheets.append(
                ScoreSheet(
                    steps.keys,
                    {model: np.column_stack([ones, *(own[n] for n in INTERVALS)])},
                    INTERVALS,
                )
            )
        scores.append(pd.DataFrame(list(median_scores(sums, by_place))).assign(model=model))
        scores += [sheet.intervals() for sheet in sheets]
        first, *others = (sheet.estimates(["series"]) for sheet in sheets)
        table = first.assign(
            **scores_by_place(sums), **{n: one[n] for one in others for n in INTERVALS}
        )
        by_series.append(columns_first(table, "series", "model", "n", "nse", "kge"))
    return (
        columns_first(pd.concat(scores).assign(variable=name), "variable", "model", "metric"),
        columns_first(pd.concat(by_series).assign(variable=name), "variable"),
    )


def _summary(scores: pd.DataFrame, name: Any) -> dict[str, Any]:
    own = scores[scores.model == MODEL].set_index("metric")
    bounds = own.reindex(["nse"]).iloc[0]
    found = {
        "variable": name,
        "nse": bounds.estimate,
        "nse_low": bounds.low,
        "nse_high": bounds.high,
    }
    return found | own.estimate.to_dict()


def _nse_by_place(by_series: pd.DataFrame) -> pd.DataFrame:
    """Each model's scores in rising order, with the `share` of the places at or below each."""
    table = by_series[["variable", "model", "nse"]].dropna()
    groups = table.groupby(["variable", "model"], sort=False)
    table = table.assign(share=groups.nse.rank(method="first", pct=True), order=groups.ngroup())
    table = table[groups.nse.transform("size") > 1].sort_values(
        ["order", "share"], ignore_index=True
    )
    return table.drop(columns="order")
