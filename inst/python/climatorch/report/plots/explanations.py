"""Plots of comparisons and of input importance."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from climatorch.report.plots.common import GREY, ORANGE, intervals
from climatorch.report.plots.maps import frame_map

MAX_INPUTS = 15


def comparison(ax: Axes, table: pd.DataFrame) -> None:
    intervals(ax, table, table.model + ": " + table.verdict)
    ax.axvline(table.estimate[table.verdict == "chosen"].item(), color=ORANGE, ls="--", lw=0.8)
    ax.set_xlabel(f"{table.metric.iloc[0]}, with its 95% interval")


def importance_plots(table: pd.DataFrame) -> dict[str, tuple[Any, pd.DataFrame]]:
    """The plot of each kind of input, and its rows."""
    special = {"lag": lags, "map": importance_map}
    return {
        kind: (special.get(kind, ranking), rows) for kind, rows in table.groupby("kind", sort=False)
    }


def _rise(table: pd.DataFrame) -> str:
    return f"Rise in held-out {table.loss.iloc[0]} when shuffled"


def ranking(ax: Axes, table: pd.DataFrame) -> None:
    top = table.head(MAX_INPUTS)
    ax.axvline(0, color=GREY, lw=0.8)
    intervals(ax, top.assign(estimate=top.importance), top.input)
    ax.set_xlabel(_rise(table))


def lags(ax: Axes, table: pd.DataFrame) -> None:
    grid = table.pivot(index="input", columns="lag", values="importance")
    order = sorted(grid.columns, key=lambda lag: int(lag.partition("-")[0]))
    grid = grid.loc[table.input.unique()[:MAX_INPUTS], order]
    image = ax.imshow(grid.clip(lower=0), aspect="auto", cmap="Blues")
    ax.set_xticks(range(len(order)), order, rotation=40, ha="right", rotation_mode="anchor")
    ax.set_yticks(range(len(grid)), grid.index, parse_math=False)
    ax.set_xlabel("Steps before the origin")
    ax.figure.colorbar(image, ax=ax, label=_rise(table))


def importance_map(ax: Axes, table: pd.DataFrame) -> None:
    corners = table[["x_min", "y_min", "x_max", "y_min", "x_max", "y_max", "x_min", "y_max"]]
    patches = PolyCollection(corners.to_numpy(float).reshape(-1, 4, 2), cmap="Blues")
    patches.set_array(table.importance.clip(lower=0).to_numpy())
    ax.add_collection(patches)
    ax.margins(0)
    ax.autoscale_view()
    legend = _rise(table).replace(" when", "\nwhen")
    if table.y_axis.iloc[0] == "Latitude":
        frame_map(ax, patches, "", legend)
        return
    ax.set(aspect="equal", xlabel=table.x_axis.iloc[0], ylabel=table.y_axis.iloc[0])
    if table.y_axis.iloc[0] == "Pixel row":
        ax.invert_yaxis()
    bar = ax.inset_axes((1.03, 0, 0.03, 1))
    ax.figure.colorbar(patches, cax=bar, label=legend)
