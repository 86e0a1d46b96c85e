"""The image classifier for R."""

from typing import Any

import numpy as np

from climatorch.bridge import fits
from climatorch.jobs.images.classifier import ImageClassifier
from climatorch.report.image_grid import image_grid


def fit(
    data: Any, test: Any, label: Any = None, group: Any = None, **parameters: Any
) -> dict[str, Any]:
    return fits.fit_and_describe(ImageClassifier(**parameters), data, label, test, groups=group)


def grid(
    fit: dict[str, Any], data: Any, label: Any = None, rgb: Any = None, **choice: Any
) -> dict[str, Any]:
    table, pictures = image_grid(fits.opened(fit), data, label, rgb=rgb, **choice)
    return {"table": table[["title", "is_wrong"]], "pictures": np.asfortranarray(pictures, float)}
