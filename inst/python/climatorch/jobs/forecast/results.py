"""The tables of a forecaster's held-out results."""

from dataclasses import replace
from typing import Any

import pandas as pd

from climatorch.io.panel import key_columns
from climatorch.samples.windows.table import with_keys
from climatorch.samples.windows.timeline import Windows
from climatorch.samples.windows.view import forecast_view
from climatorch.scores.sheet import MODEL, HeldOut, ScoreSheet, columns_first
from climatorch.scores.thresholds import threshold_tables


def forecast_tables(
    held: HeldOut, windows: Windows, targets: list[Any], level: float
) -> dict[str, pd.DataFrame]:
    by_lead, by_series = held.sheets["by_lead"], held.sheets["by_series"]
    series = by_series.estimates(["variable", "series"])
    folds = by_series.estimates(["variable", "fold", "start"])
    folds["start"] = windows.splitter.axis.table_stamps(folds.start.to_numpy())
    tables = {
        "summary": by_lead.table_by("variable", lambda part: pd.DataFrame([part.summary()])),
        "scores": by_lead.table_by("variable", ScoreSheet.intervals),
        "by_lead": columns_first(by_lead.table_by("variable", _by_lead), "lead"),
        "by_series": series,
        "by_fold": columns_first(folds, "fold", "start"),
    }
    if (passing := held.sheets.get("thresholds")) is not None:
        found = {
            at: threshold_tables(part, "climatology") for at, part in passing.parts("variable")
        }
        for name in next(iter(found.values())):
            parts = [own[name].assign(variable=at) for at, own in found.items()]
            tables[name] = columns_first(pd.concat(parts), "variable")
    names = pd.Index(targets)
    tables = {
        name: table.sort_values("variable", kind="stable", ignore_index=True).assign(
            variable=lambda rows: names[rows.variable]
        )
        for name, table in tables.items()
    }
    keys = key_columns(windows.table.ids, tables["by_series"].pop("series").to_numpy())
    return tables | {
        "by_series": with_keys(keys, tables["by_series"]),
        "predictions": held.predictions,
        "recent_forecasts": forecast_view(held.predictions, level=level),
    }


def _by_lead(sheet: ScoreSheet) -> pd.DataFrame:
    """The model's own rows have an interval for the headline score."""
    own, metric = replace(sheet, terms={MODEL: sheet.terms[MODEL]}), sheet.headline
    bounds = pd.DataFrame(part.interval(part.score(MODEL, metric)) for _, part in own.parts("lead"))
    return sheet.estimates(["lead"]).join(bounds[["low", "high"]].add_prefix(f"{metric}_"))
