"""The image classifier for R."""

from typing import Any

import numpy as np

from climatorch.bridge import fits
from climatorch.checks import is_number
from climatorch.evaluation.evaluate import evaluate
from climatorch.evaluation.image_grid import image_grid
from climatorch.models.image_classifier import ImageClassifier


def fit(
    data: Any, test: Any, label: Any = None, group: Any = None, **parameters: Any
) -> dict[str, Any]:
    estimator = ImageClassifier(**parameters)
    if is_number(test) and test == 0:
        return fits.describe(estimator.fit(data, label, group))
    return fits.describe(evaluate(estimator, data, label, test=test, groups=group).model)


def grid(
    fit: dict[str, Any], data: Any, label: Any = None, rgb: Any = None, **choice: Any
) -> dict[str, Any]:
    table, pictures = image_grid(fits.opened(fit), data, label, rgb=rgb, **choice)
    return {"table": table[["title", "is_wrong"]], "pictures": np.asfortranarray(pictures, float)}
