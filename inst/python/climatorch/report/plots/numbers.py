"""Plots of held-out predictions of numbers."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from pandas.api import types

from climatorch.report.plots.common import BLUE, GREY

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
