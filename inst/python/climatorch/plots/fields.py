"""Maps, and plots of forecasts from fields."""

import calendar
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from climatorch.checks import one_of, quoted
from climatorch.data.fields import assemble, calendars
from climatorch.errors import InputError
from climatorch.evaluation.result import tables_of
from climatorch.models.field_models import FieldModel
from climatorch.plots.common import BLUE, GREY, ORANGE, loss

LAND = "#BBBBBB"
CLASS_COLOURS = (BLUE, "#CCCCCC", ORANGE, "#009E73", "#CC79A7", "#F0E442", "#56B4E9", "#E69F00")


def can_draw(result: Any) -> bool:
    if isinstance(result, pd.DataFrame):
        return {"origin", "lead", "time", "prediction"} <= set(result) and "variable" not in result
    models = (result, getattr(result, "model", None))
    return hasattr(result, "coords") or any(isinstance(model, FieldModel) for model in models)


def plot(result: Any, kind: str | None, ax: Axes | None, **choice: Any) -> Figure:
    if hasattr(result, "coords"):
        tables = {"field": result}
    else:
        tables = {"predictions": result} if isinstance(result, pd.DataFrame) else tables_of(result)
    possible = [name for name, (table, _) in PLOTS.items() if np.size(tables.get(table, ()))]
    if not possible:
        raise InputError('An "auto" model has no loss history. Plot its evaluation or forecasts.')
    name = one_of(kind or possible[0], "type", PLOTS)
    if name not in possible:
        raise InputError(f"This result has no '{name}' plot. It has: {', '.join(possible)}.")
    table, draw = PLOTS[name]
    with plt.rc_context({"text.parse_math": False}):
        ax = ax or plt.subplots(layout="constrained", figsize=(7.5, 4))[1]
        draw(ax, tables[table], **choice)
    return ax.get_figure(root=True)  # type: ignore[return-value]


def field_map(ax: Axes, field: Any, **choice: Any) -> None:
    chosen, title = assemble.one_map(assemble.crop_field(field), **choice)
    scale: dict[str, Any] = {"cmap": "viridis"}
    if "anomaly_base" in chosen.attrs:
        limit = float(abs(chosen).max())
        scale = {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit}
    rows, columns = chosen.dims
    mesh = ax.pcolormesh(chosen[columns], chosen[rows], chosen.values, **scale)
    names = ("Longitude", "Latitude") if rows == "lat" else ("Column", "Row")
    ax.set(xlabel=names[0], ylabel=names[1], title=title, aspect="equal", facecolor=LAND)
    ax.figure.colorbar(mesh, ax=ax, label=chosen.attrs.get("units", ""), shrink=0.8)


def skill_by_lead(ax: Axes, scores: pd.DataFrame) -> None:
    headline = scores[scores.metric == scores.metric.iloc[0]]
    models = headline.groupby("model", sort=False)
    for at, ((model, rows), colour) in enumerate(zip(models, (BLUE, ORANGE, GREY), strict=True)):
        leads = rows.lead + 0.02 * (at - 1) * max(1, np.ptp(rows.lead))
        ax.vlines(leads, rows.low, rows.high, color=colour)
        ax.plot(leads, rows.estimate, "o-", color=colour, label=model)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Lead", ylabel=f"Held-out {scores.metric.iloc[0]}, with its 95% interval")
    ax.legend()


def skill_by_month(ax: Axes, table: pd.DataFrame) -> None:
    grid = table[table.model == "model"].pivot(index="lead", columns="month", values="estimate")
    image = ax.imshow(grid, origin="lower", aspect="auto", cmap="viridis")
    ax.set_xticks(range(grid.shape[1]), [calendar.month_abbr[month] for month in grid.columns])
    ax.set_yticks(range(len(grid)), grid.index)
    ax.set(xlabel="Start month", ylabel="Lead")
    ax.figure.colorbar(image, ax=ax, label=f"Held-out {table.metric.iloc[0]}")


def over_time(ax: Axes, table: pd.DataFrame, lead: int | None = None) -> None:
    lead = table.lead.min() if lead is None else lead
    if not (table.lead == lead).any():
        raise InputError(f"There is no lead {lead}, only {quoted(table.lead.unique(), 24)}.")
    rows, title = table[table.lead == lead], f"Lead {lead}"
    if "member" in rows:
        rows, title = (
            rows[rows.member == rows.member.iloc[0]],
            f"{title}, member {rows.member.iloc[0]}",
        )
    times = calendars.real_dates(calendars.date_parts(rows.time))
    if rows.prediction.dtype == "category":
        _probabilities(ax, rows, times)
    else:
        for column, colour in (("truth", GREY), ("prediction", BLUE)):
            if column in rows:
                ax.plot(times, rows[column], ".-", color=colour, label=column, ms=2)
    ax.set(xlabel="Time of the target", title=title)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _probabilities(ax: Axes, rows: pd.DataFrame, times: pd.DatetimeIndex) -> None:
    levels, bottom = rows.prediction.cat.categories, np.zeros(len(rows))
    width = 1.1 * np.diff(times).min() if len(times) > 1 else np.timedelta64(1, "D")
    for at, level in enumerate(levels):
        colour, chances = CLASS_COLOURS[at % len(CLASS_COLOURS)], rows[f"prob_{level}"].to_numpy()
        ax.bar(times, chances, width, bottom, color=colour, label=str(level))
        bottom = bottom + chances
        if "truth" in rows:
            ax.bar(times[rows.truth == level], 0.06, width, 1.03, color=colour)
    ticks = {0: "0", 0.5: "0.5", 1: "1"} | ({1.06: "observed"} if "truth" in rows else {})
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.set_ylabel("Probability")


PLOTS: dict[str, tuple[str, Any]] = {
    "map": ("field", field_map),
    "lead": ("scores", skill_by_lead),
    "month": ("by_month", skill_by_month),
    "time": ("predictions", over_time),
    "loss": ("history", loss),
}
