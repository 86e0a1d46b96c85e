"""What only a forecaster does for R."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from climatorch.bridge import fits
from climatorch.core.checks import as_list, flag
from climatorch.io.long_table import LongTable
from climatorch.jobs.forecast.intervals.paths import path_ranks
from climatorch.samples.windows.view import forecast_view
from climatorch.targets.quantiles import LEVELS

N_PATHS = 401


def predict(fit: dict[str, Any], data: Any, **options: Any) -> dict[str, Any]:
    return _with_distribution(model := fits.opened(fit), model.predict, data, **options)


def hindcast(fit: dict[str, Any], data: Any, **options: Any) -> dict[str, Any]:
    return _with_distribution(model := fits.opened(fit), model.hindcast, data, **options)


def sample_paths(fit: dict[str, Any], data: Any, **options: Any) -> dict[str, Any]:
    return {"table": fits.opened(fit).sample_paths(data, **options)}


def recent_rows(fit: dict[str, Any], data: Any) -> np.ndarray:
    """The rows, from 1, that a forecast from the end reads."""
    model = fits.opened(fit)
    table = LongTable(data, model.key)
    is_recent = model.first_steps_read(table)[table.codes] <= table.steps(model.index)
    return np.flatnonzero(table.with_empty_rows(is_recent.astype(float)) == 1) + 1.0


def _with_distribution(
    model: Any,
    forecast: Callable[..., pd.DataFrame],
    data: Any,
    distribution: Any,
    quantiles: Any = (),
    **options: Any,
) -> dict[str, Any]:
    """Add a column `.quantile_<p>` for each calibrated level, apart from the user's `q_<p>`.

    `ranks` (paths, leads, targets) says which of its quantiles each sample path takes.
    """
    if not flag(distribution, "distribution"):
        return {"table": forecast(data, quantiles=quantiles, **options)}
    table = forecast(data, quantiles=[*as_list(quantiles), *LEVELS], **options)
    names = {f"q_{p:g}": f".quantile_{p:g}" for p in LEVELS}
    unasked = set(names) - {f"q_{p:g}" for p in as_list(quantiles)}
    grid = table[list(names)].rename(columns=names)
    result = {"table": pd.concat([table.drop(columns=list(unasked)), grid], axis=1)}
    if (dependence := model.calibration_.dependence) is None:
        return result
    ranks = path_ranks(dependence, (model.layout_.horizon, -1), N_PATHS, np.random.default_rng(0))
    return result | {"ranks": ranks.astype(np.int32) + 1}


view = forecast_view
