"""A fit's data, split and settings in words, for its report."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted
from climatorch.evaluation.result import tables_of
from climatorch.jobs.cases.estimator import CaseClassifier
from climatorch.jobs.forecast.forecaster import Forecaster
from climatorch.jobs.images.classifier import ImageClassifier
from climatorch.jobs.series.classifier import SeriesClassifier
from climatorch.jobs.series.readers import TableReader

Facts = dict[str, Any]


def facts_of(model: Any) -> pd.DataFrame:
    """A row of `section`, `fact` and `value` for each fact that applies."""
    tables = tables_of(model)
    summary = tables["summary"].iloc[0]
    sections = {
        "data": _data(model),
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


def _data(model: Any) -> Facts:
    if isinstance(model, Forecaster):
        return {"Job": "Forecast"} | _forecast_data(model.layout_)
    labels = {"Label": model.label_name_, "Classes": getattr(model, "classes_", None)}
    if isinstance(model, SeriesClassifier):
        return {"Job": "Classify series"} | _series_data(model.reader_) | labels
    if isinstance(model, ImageClassifier):
        return {"Job": "Classify images"} | _image_data(model) | labels
    return {"Job": "Predict from a field"} | _field_data(model) | labels


def _series_data(reader: Any) -> Facts:
    if isinstance(reader, TableReader):
        return {"Table": counted(len(reader.columns), "feature")}
    axis = reader.layout.axis
    return {
        "Variables": reader.layout.variables,
        "Time step": axis and axis.describe_step(),
        "Feature sets": reader.settings and reader.settings.sets,
    }


def _forecast_data(layout: Any) -> Facts:
    return {
        "Targets": layout.roles.targets,
        "Key": layout.roles.key,
        "Past covariates": layout.roles.past,
        "Covariates known in advance": layout.roles.future,
        "Static covariates": layout.roles.static,
        "Calendar cycles": layout.cycles,
        "Time step": layout.axis.describe_step(),
        "Window": counted(layout.window, "step"),
        "Horizon": counted(layout.horizon, "step"),
    }


def _image_data(model: Any) -> Facts:
    n_bands, height, width = model.predictor_.view.layout.shape
    return {"Images": f"{counted(n_bands, 'band')} of {height} by {width} pixels"}


def _field_data(model: Any) -> Facts:
    layout = model.layout_
    return {
        "Variables": model.input_columns(),
        "Values": layout.made_as,
        "Grid": f"{len(layout.lat)} latitudes by {len(layout.lon)} longitudes",
        "Time step": layout.clock,
        "Leads": model.leads_,
    }


def _split(model: Any, summary: pd.Series, predictions: pd.DataFrame | None) -> Facts:
    unit = "window" if "window" in summary else "case"
    trained = {"Trained on": counted(int(summary["n_train"]), unit)}
    if "n_test" not in summary:
        return trained | {"Held out": "nothing"}
    facts = trained | {"Held out": counted(int(summary["n_test"]), unit)}
    if isinstance(model, CaseClassifier):
        n_groups = summary.get("n_test_groups", summary["n_test"])
        is_grouped = n_groups < summary["n_test"]
        whole = f"{counted(int(n_groups), 'whole group')}, with no case among those trained on"
        return facts | {"Held out as": whole if is_grouped else "single cases"}
    facts["Held out as"] = "the last part of the record, with no target in both parts"
    if predictions is not None:
        facts["Test period"] = (
            f"{_moment(predictions.time.min())} to {_moment(predictions.time.max())}"
        )
    return facts


def _moment(time: Any) -> str:
    return str(time).removesuffix(" 00:00:00")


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
