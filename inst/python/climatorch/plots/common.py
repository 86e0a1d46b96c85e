"""Plots that every job has."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#666666"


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
    ax.legend()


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
