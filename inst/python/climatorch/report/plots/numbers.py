"""Plots of held-out predictions of numbers."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from pandas.api import types

from climatorch.report.plots.common import BLUE, GREY, MODEL_COLOURS, legend_beside

# With more points than this, their intervals would hide them.
MAX_INTERVALS = 400


def holds_numbers(table: pd.DataFrame) -> bool:
    return {"id", "truth"} <= set(table) and types.is_float_dtype(table.truth)


def predicted_against_actual(ax: Axes, table: pd.DataFrame) -> None:
    if "lower" in table and len(table) <= MAX_INTERVALS:
        ax.vlines(
            table.truth,
            table.lower,
            table.upper,
            color=BLUE,
            alpha=0.25,
            lw=1,
            label="90% interval",
        )
        ax.legend(frameon=False, loc="upper left")
    alpha = min(0.9, 20 / np.sqrt(len(table)))
    ax.plot(table.truth, table.prediction, "o", color=BLUE, ms=3.5, alpha=alpha, mew=0)
    limits = min(ax.get_xlim() + ax.get_ylim()), max(ax.get_xlim() + ax.get_ylim())
    ax.plot(limits, limits, color=GREY, ls="--", lw=1)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    ax.set(xlabel="Actual value", ylabel="Held-out prediction")


def threshold_reliability(ax: Axes, table: pd.DataFrame) -> None:
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--")
    if "tercile" in table:
        table = table[table.lead == table.lead.min()]
    events = table.tercile if "tercile" in table else table.threshold.map("above {:g}".format)
    for (event, rows), colour in zip(table.groupby(events, sort=False), cycle(MODEL_COLOURS)):
        ax.vlines(rows.chance, rows.low, rows.high, color=colour, alpha=0.5)
        ax.plot(rows.chance, rows.frequency, "o-", color=colour, label=event)
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02), aspect="equal")
    ax.set(xlabel="Forecast chance", ylabel="Share of times that it happened")
    legend_beside(ax)
