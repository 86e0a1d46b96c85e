"""A fit's data, split and settings in words, for its report and for notebooks."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted
from climatorch.core.html import as_html
from climatorch.scores.verdict import verdict_of
from climatorch.scores.words import SCORE_WORDS, score_name
from climatorch.time.calendars import time_label

Facts = dict[str, Any]


SECTIONS = {
    "scores": "What the scores mean",
    "data": "The data",
    "split": "The split",
    "model": "Model, seed and versions",
}


def fit_tables(model: Any) -> dict[str, pd.DataFrame]:
    described = {"summary": pd.DataFrame([model.describe()]), "notes": model.notes_}
    return described | model.evaluation_ | {"history": model.history_}


def facts_of(model: Any) -> pd.DataFrame:
    """A row of `section`, `fact` and `value` for each fact that applies."""
    tables = fit_tables(model)
    summary = tables["summary"].iloc[0]
    sections = {
        "verdict": {"Verdict": verdict_of(tables["summary"])},
        "data": model.facts(),
        "split": _split(model, summary, tables.get("predictions")),
        "model": _model(model, summary),
        "scores": {
            metric: SCORE_WORDS.get(metric)
            for name in ("scores", "thresholds")
            if name in tables
            for metric in tables[name].metric.unique()
        },
    }
    rows = [
        (section, fact, text)
        for section, facts in sections.items()
        for fact, value in facts.items()
        if (text := _text(value))
    ]
    return pd.DataFrame(rows, columns=["section", "fact", "value"])


def fit_html(model: Any) -> str:
    facts, shown = facts_of(model).set_index("section"), {}
    if (scores := model.evaluation_.get("scores")) is not None:
        shown["Held-out scores, with 95% intervals"] = _score_grid(scores)
    shown |= {title: facts[facts.index == section] for section, title in SECTIONS.items()}
    lead = "".join(facts.value[facts.index == "verdict"]) or f"A fitted {type(model).__name__}"
    return as_html(lead, shown | {"What was dropped or filled": model.notes_})


def _score_grid(scores: pd.DataFrame) -> pd.DataFrame:
    """A column for the model and for each baseline."""
    scores, keys = (
        scores.dropna(subset="estimate"),
        scores.columns.intersection(["variable", "lead"]),
    )
    cells = scores.assign(
        score=scores.metric.map(score_name),
        text=[
            f"{row.estimate:.3g}" + f" [{row.low:.3g}, {row.high:.3g}]" * pd.notna(row.low)
            for row in scores.itertuples()
        ],
    )
    grid = cells.pivot_table("text", [*keys, "score"], "model", "first", observed=True, sort=False)
    return grid.rename_axis(columns=None).reset_index()


def _text(value: Any) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def _split(model: Any, summary: pd.Series, predictions: pd.DataFrame | None) -> Facts:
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
