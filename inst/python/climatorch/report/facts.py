"""A fit's data, split and settings in words, for its report."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted
from climatorch.evaluation.result import tables_of
from climatorch.jobs.base import Estimator
from climatorch.scores.verdict import verdict_of
from climatorch.time.calendars import time_label

Facts = dict[str, Any]


def facts_of(model: Any) -> pd.DataFrame:
    """A row of `section`, `fact` and `value` for each fact that applies."""
    tables = tables_of(model)
    summary = tables["summary"].iloc[0]
    sections = {
        "verdict": {"Verdict": verdict_of(tables["summary"])},
        "data": model.facts(),
        "split": _split(model, summary, tables.get("predictions")),
        "model": _model(model, summary),
    }
    rows = [
        (section, fact, text)
        for section, facts in sections.items()
        for fact, value in facts.items()
        if (text := _text(value))
    ]
    return pd.DataFrame(rows, columns=["section", "fact", "value"])


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def _split(model: Estimator, summary: pd.Series, predictions: pd.DataFrame | None) -> Facts:
    facts = {"Trained on": counted(int(summary["n_train"]), model.sample_name)}
    if predictions is None:
        return facts | {"Held out": "nothing"}
    if summary.get("is_refit"):
        facts["Scores"] = "those of the earlier fit, before this one was trained on all of the data"
    facts["Held out"] = counted(int(summary["n_test"]), model.sample_name)
    if "n_folds" in summary:
        facts["Held out"] += f" in all, over {summary['n_folds']} folds"
    if "n_test_groups" in summary:
        n_groups = int(summary["n_test_groups"])
        whole = f"{counted(n_groups, 'whole group')}, each tested by a fit that saw none of it"
        return facts | {"Held out as": whole if n_groups < summary["n_test"] else "single cases"}
    first, last = map(time_label, (predictions.time.min(), predictions.time.max()))
    later = "the last part of the record, with no target in both parts"
    later = (
        "periods, each tested by a fit that saw none of its targets"
        if "n_folds" in summary
        else later
    )
    return facts | {"Held out as": later, "Test period": f"{first} to {last}"}


def _model(model: Any, summary: pd.Series) -> Facts:
    settings = {
        "Model": summary["model"],
        "Training options": model.training if model.training and model.training.given() else None,
        "Weights": f"{summary['n_weights']:,}",
        "Epochs": summary["epochs"] or None,
        "Device": summary["device"],
        "Seed": summary["seed"],
    }
    return settings | model.versions_
