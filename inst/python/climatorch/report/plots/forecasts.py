"""Plots of forecasts and of spectra."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from climatorch.report.plots.common import (
    BLUE,
    GREY,
    MODEL_COLOURS,
    ORANGE,
    in_panels,
    legend_beside,
)
from climatorch.samples.windows.view import forecast_view


def plot_forecast(
    forecasts: pd.DataFrame, history: Any = None, lead: int | None = None, ax: Axes | None = None
) -> Figure:
    """Draw forecasts with their band, for the first six series and variables of the table.

    Parameters
    ----------
    forecasts : DataFrame
        From `Forecaster.predict` or `Forecaster.hindcast`. Of many origins, the last are drawn.
    history : data frame, optional
        The data, to draw what came before and what happened.
    lead : int, optional
        Draw this lead of each origin, and not whole forecasts end to end.
    ax : matplotlib Axes, optional
    """
    index, level = map(forecasts.attrs.get, ("index", "level"))
    return in_panels(forecast, forecast_view(forecasts, lead, history, index, level), ax)


def forecast(ax: Axes, view: pd.DataFrame, names: tuple[str, str] = ("forecast", "actual")) -> None:
    first = view.iloc[0]
    band = first.get("band", "interval")
    ax.fill_between(view.time, view.lower, view.upper, color=BLUE, alpha=0.2, lw=0, label=band)
    ax.set_ylabel(first.get("variable"))
    if view.prediction.count() == 1:
        ax.vlines(view.time, view.lower, view.upper, color=BLUE, alpha=0.4, lw=4)
    if view.actual.notna().any():
        ax.plot(view.time, view.actual, color="black", lw=0.8, label=names[1])
    ax.plot(
        view.time,
        view.prediction,
        color=BLUE,
        marker=".",
        ms=2 * (len(view) < 400),
        lw=1.2,
        label=names[0],
    )
    if pd.api.types.is_datetime64_any_dtype(view.time):
        ax.xaxis.set_major_locator(AutoDateLocator(view.time.dt.tz, minticks=3, maxticks=8))
        ax.xaxis.set_major_formatter(
            ConciseDateFormatter(ax.xaxis.get_major_locator(), view.time.dt.tz)
        )
    legend_beside(ax)


def error_by_lead(ax: Axes, table: pd.DataFrame) -> None:
    metric = next(name for name in table if name.endswith("_low")).removesuffix("_low")
    own = table[table.model == "model"]
    ax.fill_between(
        own.lead, own[f"{metric}_low"], own[f"{metric}_high"], color=BLUE, alpha=0.2, lw=0
    )
    for colour, (model, rows) in zip(
        MODEL_COLOURS, table.groupby("model", sort=False), strict=False
    ):
        ax.plot(
            rows.lead,
            rows[metric],
            color=colour,
            marker="o",
            ms=3 if len(own) < 50 else 0,
            label=model,
        )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Lead (steps)", ylabel=metric.upper(), ylim=(0, None))
    legend_beside(ax)


def spectrum(ax: Axes, table: pd.DataFrame) -> None:
    unit = "days" if table.days.notna().all() else "period"
    ax.loglog(table[unit], table.amplitude, color=GREY, lw=0.6)
    for _, peak in table[table.is_peak].iterrows():
        ax.plot(peak[unit], peak.amplitude, "o", color=ORANGE)
        ax.annotate(
            f"{peak[unit]:.3g}",
            (peak[unit], peak.amplitude),
            (0, 6),
            textcoords="offset points",
            ha="center",
        )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    ax.set(xlabel=f"Period ({'days' if unit == 'days' else 'steps'})", ylabel="Amplitude")
