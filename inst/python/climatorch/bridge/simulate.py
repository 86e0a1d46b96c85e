"""What only a simulator does for R."""

from typing import Any

import pandas as pd

from climatorch.bridge import fits
from climatorch.jobs.simulate.filling import added_columns
from climatorch.samples.driven.view import hydrograph_view, with_actual


def fill(fit: dict[str, Any], data: Any, **options: Any) -> pd.DataFrame:
    """Only the columns that change, so that R keeps the others as they are."""
    targets = (model := fits.opened(fit)).layout_.roles.targets
    return model.fill(data, **options)[[*targets, *added_columns(targets)]]


def augment(fit: dict[str, Any], data: Any) -> pd.DataFrame:
    return with_actual((model := fits.opened(fit)).predict(data), data, model.index)


view = hydrograph_view
