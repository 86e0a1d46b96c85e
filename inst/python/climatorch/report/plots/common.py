"""Plots that every job has."""

from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

MAX_PANELS = 8
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#666666"
MODEL_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", GREY)


def in_panels(draw: Callable[[Axes, Any], None], table: Any, ax: Axes | None) -> Figure:
    """Draw each panel or variable of the table, or on a given `ax` only the first."""
    by = next(
        (name for name in ("panel", "variable", "part") if name in getattr(table, "columns", ())),
        None,
    )
    parts = list(table.groupby(by, observed=True, sort=False))[:MAX_PANELS] if by else [("", table)]
    # Users' labels are text, even between dollar signs.
    with plt.rc_context({"text.parse_math": False}):
        size = (7, max(4.5, 2 * len(parts)))
        axes = (
            [ax]
            if ax
            else plt.subplots(len(parts), squeeze=False, figsize=size, layout="constrained")[1][
                :, 0
            ]
        )
        for position, (panel, (title, rows)) in enumerate(zip(axes, parts, strict=False)):
            draw(panel, rows)
            if by:
                panel.set_title(str(title), loc="left")
            if position and (legend := panel.get_legend()):
                legend.remove()
    return axes[0].get_figure(root=True)  # type: ignore[return-value]


def legend_beside(ax: Axes) -> None:
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def loss(ax: Axes, history: pd.DataFrame) -> None:
    for position, (_, net) in enumerate(history.groupby("net")):
        for part, colour in (("train", BLUE), ("validation", ORANGE)):
            if net[f"{part}_loss"].notna().any():
                label = None if position else part
                ax.plot(net.epoch, net[f"{part}_loss"], color=colour, label=label, marker=".", ms=3)
        if not net.kept.iloc[-1]:
            ax.axvline(
                net.epoch[net.kept].item(), color=GREY, ls="--", label=None if position else "kept"
            )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="Epoch", ylabel="Loss")
    legend_beside(ax)


def intervals(ax: Axes, table: pd.DataFrame, labels: pd.Series) -> None:
    """One labelled row for each estimate and its interval, the first at the top."""
    positions = range(len(table), 0, -1)
    ax.hlines(positions, table.low, table.high, color=BLUE)
    ax.plot(table.estimate, positions, "o", color=BLUE)
    ax.set_yticks(positions, labels.astype(str), parse_math=False)
    ax.set_ylim(0.4, len(table) + 0.6)


def scores(ax: Axes, table: pd.DataFrame) -> None:
    headline = table[table.metric == table.metric.iloc[0]]
    intervals(ax, headline, headline.model)
    ax.set_xlabel(f"Held-out {table.metric.iloc[0]}, with its 95% interval")
