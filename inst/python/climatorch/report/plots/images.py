"""A grid of images with their true and predicted classes."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

from climatorch.evaluation.result import Evaluation
from climatorch.jobs.images.grid import image_grid
from climatorch.report.plots.common import ORANGE

INCHES_PER_IMAGE = 1.9


def plot_images(
    result: Any,
    X: Any,
    y: Any = None,
    *,
    n: int = 16,
    held_out: bool = False,
    mistakes: bool = False,
    rgb: Sequence[str | int] | None = None,
) -> Figure:
    """Draw images under their true class, and the predicted one with its probability.

    Parameters
    ----------
    result : fitted ImageClassifier, or its Evaluation
    X, y
        As for `fit`. Without labels, only the predictions are shown.
    n : int
        The most images to draw, taken from each class in turn.
    held_out : bool
        Draw only those of `X` that the evaluation held out.
    mistakes : bool
        Draw only those that are classed wrongly.
    rgb : sequence of three names or numbers, optional
        The bands to show as red, green and blue, counted from 1.

    Returns
    -------
    matplotlib.figure.Figure
    """
    model = result.model if isinstance(result, Evaluation) else result
    table, pictures = image_grid(model, X, y, n, held_out, mistakes, rgb)
    n_columns = math.ceil(math.sqrt(len(table)))
    n_rows = math.ceil(len(table) / n_columns)
    size = (INCHES_PER_IMAGE * n_columns, INCHES_PER_IMAGE * n_rows + 0.4)
    figure = plt.figure(figsize=size, layout="constrained")
    for place, (title, is_wrong) in enumerate(zip(table.title, table.is_wrong, strict=True)):
        ax = figure.add_subplot(n_rows, n_columns, place + 1, xticks=[], yticks=[])
        ax.imshow(pictures[place])
        ax.set_title(title, size=8, color=ORANGE if is_wrong else "black", parse_math=False)
        ax.spines[:].set(visible=is_wrong, color=ORANGE, linewidth=3)
    figure.supxlabel("Predicted classes, with their probability.\nMistakes are framed.", size=8)
    return figure
