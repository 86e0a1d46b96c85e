"""matplotlib views of results."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from climatorch.core.errors import InputError
from climatorch.evaluation.result import tables_of
from climatorch.features.provenance import ATTRIBUTE
from climatorch.jobs.cases.maps.result import Map
from climatorch.report.plots import (
    classes,
    common,
    explanations,
    features,
    fields,
    forecasts,
    maps,
    numbers,
    simulations,
)
from climatorch.samples.driven.view import hydrograph_view

Draw = Callable[[Axes, Any], None]


def _has_rows(table: pd.DataFrame) -> bool:
    return len(table) > 0


# Each kind of plot: its name, the table that it draws, how, and what else the table must show.
# The first that a result has the table for is its default.
PLOTS: list[tuple[str, str, Draw, Callable[[Any], bool]]] = [
    ("comparison", "comparison", explanations.comparison, _has_rows),
    ("periods", "spectrum", forecasts.spectrum, _has_rows),
    ("forecast", "recent_forecasts", forecasts.forecast, _has_rows),
    ("hydrograph", "hydrograph", simulations.hydrograph, _has_rows),
    ("duration", "duration_curve", simulations.duration_curve, _has_rows),
    ("nse", "nse_by_place", simulations.nse_by_place, _has_rows),
    ("lead", "by_lead", forecasts.error_by_lead, _has_rows),
    ("skill", "by_place", maps.skill_map, lambda table: "lat" in table),
    ("outlook", "predictions", maps.outlook_map, lambda table: {"lat", "prob_below"} <= set(table)),
    ("lead", "scores", fields.skill_by_lead, lambda table: "lead" in table),
    ("month", "by_month", fields.skill_by_month, _has_rows),
    ("time", "predictions", fields.over_time, fields.holds_forecasts),
    ("confusion", "confusion", classes.confusion, _has_rows),
    ("reliability", "reliability", classes.reliability, _has_rows),
    ("predicted", "predictions", numbers.predicted_against_actual, numbers.holds_numbers),
    ("thresholds", "threshold_reliability", numbers.threshold_reliability, _has_rows),
    ("reliability", "tercile_reliability", numbers.threshold_reliability, _has_rows),
    ("scores", "scores", common.scores, lambda table: "lead" not in table),
    ("loss", "history", common.loss, _has_rows),
]


def _plots_of(result: Any) -> dict[str, tuple[Draw, Any]]:
    """The plots that `result` has, each with what it draws."""
    if isinstance(result, Map):
        return {"map": (maps.predicted_map, result)}
    if hasattr(result, "coords"):
        return {"map": (maps.field_map, result)}
    if not isinstance(result, pd.DataFrame):
        tables = tables_of(result)
    elif ATTRIBUTE in result.attrs:
        return {
            draw.__name__: (draw, result) for draw in (features.components, features.separation)
        }
    elif "importance" in result:
        return explanations.importance_plots(result)
    elif "is_warm" in result:
        tables = {"hydrograph": hydrograph_view(result, level=result.attrs.get("level"))}
    else:
        tables = {"predictions": result}
    found = {
        name: (draw, tables[table])
        for name, table, draw, suits in PLOTS
        if table in tables and suits(tables[table])
    }
    if not found:
        raise InputError(
            "There is nothing to plot here: no held-out results, and no loss history. Plot an "
            "evaluation, or draw a forecaster's forecasts with plot_forecast()."
        )
    return found


def plot(result: Any, type: str | None = None, ax: Axes | None = None, **choice: Any) -> Figure:
    """Draw a fitted model or an evaluation.

    Parameters
    ----------
    result : fitted estimator, features, field, map, evaluation, comparison or importance
    type : str, optional
        "loss"; or, with held-out results, "scores", for classes "confusion" or "reliability",
        for numbers "predicted", and given a `threshold` "thresholds". By default the most telling
        one that `result` allows.
        Features have "components" and, given `labels`, "separation".
        A simulator has "hydrograph", "duration" and "nse".
        A field model has "lead", "month", "time" and "loss", and for numbers "reliability" and
        the maps "skill" and "outlook". A field is drawn as a map, and a field model's forecasts
        as an outlook or over time. For `input_importance`, it is the `kind` to draw.
    ax : matplotlib Axes, optional
    **choice
        The `lead` and `place` to draw over time; the `time`, `variable`, `level` and `member` of a
        field; the `metric` and `lead` of skill; or the `time`, `lead` and `colours` ("rain" or
        "temperature") of an outlook; the `labels` of features.

    Returns
    -------
    matplotlib.figure.Figure
    """
    plots = _plots_of(result)
    name = str(type or next(iter(plots))).lower()
    if name not in plots:
        raise InputError(f"This result has no '{name}' plot. It has: {', '.join(plots)}.")
    draw, table = plots[name]
    if unknown := sorted(set(choice) - set(inspect.signature(draw).parameters)):
        raise InputError(f"The '{name}' plot has no `{unknown[0]}` to choose.")
    return common.in_panels(partial(draw, **choice), table, ax)
