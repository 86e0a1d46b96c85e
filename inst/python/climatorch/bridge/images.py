"""Grids of images for R."""

from typing import Any

import numpy as np

from climatorch.bridge import fits
from climatorch.jobs.images.grid import image_grid


def grid(
    fit: dict[str, Any], data: Any, label: Any = None, rgb: Any = None, **choice: Any
) -> dict[str, Any]:
    table, pictures = image_grid(fits.opened(fit), data, label, rgb=rgb, **choice)
    return {"table": table[["title", "is_wrong"]], "pictures": np.asfortranarray(pictures, float)}
