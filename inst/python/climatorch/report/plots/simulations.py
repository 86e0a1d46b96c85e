"""Plots of simulations."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from climatorch.report.plots.common import BLUE, MODEL_COLOURS, in_panels, legend_beside
from climatorch.report.plots.forecasts import forecast
from climatorch.samples.driven.view import hydrograph_view


def plot_simulation(
    simulation: pd.DataFrame, measured: Any = None, ax: Axes | None = None
) -> Figure:
    """Draw a hydrograph with its band: the last 730 steps of the first four places and variables.

    Parameters
    ----------
    simulation : DataFrame
        From `Simulator.predict`.
    measured : data frame, optional
        The data, to draw what was measured.
    ax : matplotlib Axes, optional
    """
    index, level = map(simulation.attrs.get, ("index", "level"))
    return in_panels(hydrograph, hydrograph_view(simulation, measured, index, level), ax)


def hydrograph(ax: Axes, view: pd.DataFrame) -> None:
    forecast(ax, view, names=("simulated", "measured"))


def duration_curve(ax: Axes, table: pd.DataFrame) -> None:
    ax.plot(100 * table.exceedance, table.actual, color="black", lw=1, label="measured")
    ax.plot(100 * table.exceedance, table.prediction, color=BLUE, label="simulated")
    if table.actual.min() > 0 and table.actual.max() > 10 * table.actual.min():
        ax.set_yscale("log", nonpositive="mask")
        ax.yaxis.set_major_formatter("{x:g}")
    ax.set(xlabel="Share of the time that it is exceeded (%)", ylabel=table.iloc[0].get("variable"))
    legend_beside(ax)


def nse_by_place(ax: Axes, table: pd.DataFrame) -> None:
    for (model, rows), colour in zip(table.groupby("model", sort=False), cycle(MODEL_COLOURS)):
        ax.step(
            rows.nse,
            rows.share,
            where="post",
            color=colour,
            label=model,
            marker="." * (len(rows) < 50),
        )
    ax.set(xlim=(max(-1, min(0, table.nse.min()) - 0.05), 1), ylim=(0, 1.02))
    ax.set(xlabel="Nash-Sutcliffe efficiency", ylabel="Share of the places at or below it")
    legend_beside(ax)
