"""matplotlib views of results."""

from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from climatorch.checks import one_of
from climatorch.errors import InputError
from climatorch.evaluation.result import tables_of
from climatorch.plots import classes, common, forecasts

Draw = Callable[[Axes, Any], None]
# Each kind of plot: the table that it draws, and how.
PLOTS: dict[str, tuple[str, Draw]] = {
    "periods": ("spectrum", forecasts.spectrum),
    "forecast": ("recent_forecasts", forecasts.forecast),
    "lead": ("by_lead", forecasts.error_by_lead),
    "confusion": ("confusion", classes.confusion),
    "reliability": ("reliability", classes.reliability),
    "scores": ("scores", common.scores),
    "loss": ("history", common.loss),
}


def plot(result: Any, type: str | None = None, ax: Axes | None = None) -> Figure:
    """Draw a fitted model or an evaluation.

    Parameters
    ----------
    result : fitted estimator or Evaluation
    type : str, optional
        "loss"; or, with held-out results, "scores", "confusion" or "reliability". By default the
        most telling one that `result` allows.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    tables = tables_of(result)
    possible = [name for name, (table, _) in PLOTS.items() if table in tables]
    name = one_of(type or possible[0], "type", PLOTS)
    if name not in possible:
        raise InputError(f"This result has no '{name}' plot. It has: {', '.join(possible)}.")
    table, draw = PLOTS[name]
    return common.in_panels(draw, tables[table], ax)
