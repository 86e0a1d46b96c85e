"""Plots of forecasts from fields."""

import calendar
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.report.place_views import of_lead
from climatorch.report.plots.common import BLUE, GREY, MODEL_COLOURS, ORANGE, legend_beside
from climatorch.time import calendars
from climatorch.time.parsing import date_parts

FEW_TIMES = 6
MAX_LEAD_LABELS = 25
CLASS_COLOURS = (BLUE, "#CCCCCC", ORANGE, "#009E73", "#CC79A7", "#F0E442", "#56B4E9", "#E69F00")


def holds_forecasts(table: pd.DataFrame) -> bool:
    """A forecaster's table also has `variable`, and is drawn with its band instead."""
    return {"origin", "lead", "time", "prediction"} <= set(table) and "variable" not in table


def skill_by_lead(ax: Axes, scores: pd.DataFrame) -> None:
    headline = scores[scores.metric == scores.metric.iloc[0]]
    models = headline.groupby("model", sort=False)
    for at, ((model, rows), colour) in enumerate(zip(models, MODEL_COLOURS, strict=False)):
        leads = rows.lead + 0.02 * (at - len(models) // 2) * max(1, np.ptp(rows.lead))
        ax.vlines(leads, rows.low, rows.high, color=colour)
        ax.plot(leads, rows.estimate, "o-", color=colour, label=model)
    ax.set_xticks(np.unique(scores.lead)[:: 1 + scores.lead.nunique() // MAX_LEAD_LABELS])
    ax.set(xlabel="Lead (steps)", ylabel=f"Held-out {scores.metric.iloc[0]}, with its 95% interval")
    legend_beside(ax)


def skill_by_month(ax: Axes, table: pd.DataFrame) -> None:
    grid = table[table.model == "model"].pivot(index="lead", columns="month", values="estimate")
    image = ax.imshow(grid, origin="lower", aspect="auto", cmap="viridis")
    ax.set_xticks(range(grid.shape[1]), [calendar.month_abbr[month] for month in grid.columns])
    ax.set_yticks(range(len(grid)), grid.index)
    ax.set(xlabel="Start month", ylabel="Lead (steps)")
    ax.figure.colorbar(image, ax=ax, label=f"Held-out {table.metric.iloc[0]}")


def over_time(ax: Axes, table: pd.DataFrame, lead: int | None = None, place: Any = None) -> None:
    rows, titles = table, []
    if "place" in table:
        names = table.place.astype(str)
        titles.append(str(names.iloc[0] if place is None else place))
        if (rows := (table := table[names == titles[0]])).empty:
            raise InputError(f"There is no place '{place}', only {quoted(names.unique())}.")
    if lead is None and table.origin.nunique() == 1:
        titles.append(f"Forecast from {calendars.time_label(table.origin.iloc[0])}")
    else:
        rows, lead = of_lead(table, lead)
        titles.append(f"Lead {lead}")
    if "member" in rows:
        rows = rows[rows.member == rows.member.iloc[0]]
        titles.append(f"member {rows.member.iloc[0]}")
    times = calendars.dates_in(date_parts(rows.time), "standard")
    if rows.prediction.dtype == "category":
        _probabilities(ax, rows, times)
    else:
        if "lower" in rows:
            ax.vlines(times, rows.lower, rows.upper, color=BLUE, alpha=0.2, label="interval")
        for column, colour in (("truth", GREY), ("prediction", BLUE)):
            if column in rows:
                ax.plot(times, rows[column], ".-", color=colour, label=column, ms=2)
        ax.set_ylabel("Value")
    if len(times) <= FEW_TIMES:
        ax.set_xticks(times, [calendars.time_label(time) for time in rows.time])
    ax.set(xlabel="Time of the target", title=", ".join(titles))
    legend_beside(ax)


def _probabilities(ax: Axes, rows: pd.DataFrame, times: pd.DatetimeIndex) -> None:
    levels, bottom = rows.prediction.cat.categories, np.zeros(len(rows))
    width = times.diff().min() if len(times) > 1 else pd.Timedelta(days=1)
    # Many bars overlap a little, as months differ in length.
    width *= 0.8 if len(times) <= FEW_TIMES else 1.2
    for at, level in enumerate(levels):
        colour, chances = CLASS_COLOURS[at % len(CLASS_COLOURS)], rows[f"prob_{level}"].to_numpy()
        ax.bar(times, chances, width, bottom, color=colour, label=str(level))
        bottom = bottom + chances
        if "truth" in rows:
            ax.bar(times[rows.truth == level], 0.06, width, 1.03, color=colour)
    ticks = {0: "0", 0.5: "0.5", 1: "1"} | ({1.06: "observed"} if "truth" in rows else {})
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set_ylabel("Probability")
