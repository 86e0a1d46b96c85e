"""Plots of held-out class predictions."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from climatorch.report.plots.common import BLUE, GREY


def confusion(ax: Axes, table: pd.DataFrame) -> None:
    levels = [str(level) for level in table.truth.cat.categories]
    counts = table.n.to_numpy().reshape(len(levels), -1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        ax.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
    ax.set_xticks(range(len(levels)), levels, rotation=40, ha="right", parse_math=False)
    ax.set_yticks(range(len(levels)), levels, parse_math=False)
    ax.set(xlabel="Predicted class", ylabel="True class")
    ax.figure.colorbar(image, ax=ax, label="Share of the true class")


def reliability(ax: Axes, table: pd.DataFrame) -> None:
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--")
    ax.vlines(table.confidence, table.low, table.high, color=BLUE)
    ax.plot(table.confidence, table.accuracy, "o-", color=BLUE)
    ax.set(xlim=(0, 1.02), ylim=(0, 1.02), aspect="equal")
    ax.set(xlabel="Probability of the predicted class", ylabel="Share that was right")
