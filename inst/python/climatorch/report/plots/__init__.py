"""matplotlib views of results."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from climatorch.core.checks import one_of
from climatorch.core.errors import InputError
from climatorch.evaluation.result import tables_of
from climatorch.report.plots import classes, common, explanations, fields, forecasts

Draw = Callable[[Axes, Any], None]
# Each kind of plot: the table that it draws, and how.
PLOTS: dict[str, tuple[str, Draw]] = {
    "comparison": ("comparison", explanations.comparison),
    "periods": ("spectrum", forecasts.spectrum),
    "forecast": ("recent_forecasts", forecasts.forecast),
    "lead": ("by_lead", forecasts.error_by_lead),
    "confusion": ("confusion", classes.confusion),
    "reliability": ("reliability", classes.reliability),
    "scores": ("scores", common.scores),
    "loss": ("history", common.loss),
}


def _drawable(result: Any) -> tuple[dict[str, tuple[str, Draw]], dict[str, Any]]:
    if fields.can_draw(result):
        return fields.PLOTS, fields.tables(result)
    if "importance" in getattr(result, "columns", ()):
        return explanations.importance_plots(result)
    return PLOTS, tables_of(result)


def plot(result: Any, type: str | None = None, ax: Axes | None = None, **choice: Any) -> Figure:
    """Draw a fitted model or an evaluation.

    Parameters
    ----------
    result : fitted estimator, field, or the result of an evaluation, comparison or importance
    type : str, optional
        "loss"; or, with held-out results, "scores", "confusion" or "reliability". By default the
        most telling one that `result` allows.
        A field model has "lead", "month", "time" and "loss". A field is drawn as a map, and a
        field model's forecasts over time. For `input_importance`, it is the `kind` to draw.
    ax : matplotlib Axes, optional
    **choice
        The `lead` to draw over time, or the `time`, `variable`, `level` and `member` of a map.

    Returns
    -------
    matplotlib.figure.Figure
    """
    kinds, tables = _drawable(result)
    possible = [name for name, (table, _) in kinds.items() if table in tables]
    name = one_of(type or possible[0], "type", kinds)
    if name not in possible:
        raise InputError(f"This result has no '{name}' plot. It has: {', '.join(possible)}.")
    table, draw = kinds[name]
    if unknown := sorted(set(choice) - set(inspect.signature(draw).parameters)):
        raise InputError(f"The '{name}' plot has no `{unknown[0]}` to choose.")
    return common.in_panels(partial(draw, **choice), tables[table], ax)
