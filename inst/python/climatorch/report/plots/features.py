"""Plots of a table of features."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from climatorch.report.feature_views import components_view, separation_view
from climatorch.report.plots.common import BLUE, MODEL_COLOURS, legend_beside


def components(ax: Axes, features: pd.DataFrame, labels: Any = None) -> None:
    view = components_view(features, labels)
    x, y = view.columns[:2]
    groups = [("", view)] if labels is None else view.groupby("label", observed=True)
    for (name, rows), colour, marker in zip(groups, cycle(MODEL_COLOURS), cycle("o^sD")):
        ax.scatter(rows[x], rows[y], 18, colour, marker=marker, alpha=0.8, label=str(name))
    ax.set(xlabel=x, ylabel=y)
    if labels is not None:
        legend_beside(ax)


def separation(ax: Axes, features: pd.DataFrame, labels: Any = None) -> None:
    parts = separation_view(features, labels).groupby("feature", sort=False)
    ax.set_axis_off()
    for at, (name, rows) in enumerate(parts):
        panel = ax.inset_axes((at % 2 * 0.53, 0.74 - at // 2 * 0.37, 0.47, 0.24))
        classes = rows.groupby("label", observed=False).value
        panel.boxplot(
            [values for _, values in classes],
            orientation="horizontal",
            widths=0.6,
            medianprops={"color": BLUE},
            flierprops={"markersize": 2},
        )
        names = [str(label) * (at % 2 == 0) for label, _ in classes]
        panel.set_yticks(range(1, len(names) + 1), names)
        panel.set_title(str(name), loc="left", fontsize=8)
        panel.tick_params(labelsize=8)
