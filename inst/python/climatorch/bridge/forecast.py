"""What only a forecaster does for R."""

import copy
from collections.abc import Callable
from typing import Any

import pandas as pd

from climatorch.bridge import fits
from climatorch.core.checks import as_list, flag
from climatorch.samples.windows.view import forecast_view
from climatorch.targets.quantiles import LEVELS


def predict(fit: dict[str, Any], data: Any, **options: Any) -> pd.DataFrame:
    return _with_distribution(fits.opened(fit).predict, data, **options)


def hindcast(fit: dict[str, Any], data: Any, **options: Any) -> pd.DataFrame:
    return _with_distribution(fits.opened(fit).hindcast, data, **options)


def _with_distribution(
    forecast: Callable[..., pd.DataFrame],
    data: Any,
    distribution: Any,
    quantiles: Any = (),
    **options: Any,
) -> pd.DataFrame:
    """Add a column `.quantile_<p>` for each calibrated level, apart from the user's `q_<p>`."""
    if not flag(distribution, "distribution"):
        return forecast(data, quantiles=quantiles, **options)
    table = forecast(data, quantiles=[*as_list(quantiles), *LEVELS], **options)
    names = {f"q_{p:g}": f".quantile_{p:g}" for p in LEVELS}
    unasked = set(names) - {f"q_{p:g}" for p in as_list(quantiles)}
    grid = table[list(names)].rename(columns=names)
    return pd.concat([table.drop(columns=list(unasked)), grid], axis=1)


def continue_training(fit: dict[str, Any], data: Any, **options: Any) -> dict[str, Any]:
    # The open model also stands for the fit that the user keeps.
    return fits.describe(copy.copy(fits.opened(fit)).continue_training(data, **options))


view = forecast_view
