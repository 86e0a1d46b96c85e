"""The forecaster for R."""

import copy
from typing import Any

import pandas as pd

from climatorch.bridge import fits
from climatorch.evaluation import forecasting
from climatorch.evaluation.forecast_view import forecast_view
from climatorch.models.forecaster import Forecaster


def fit(data: Any, test: Any, **parameters: Any) -> dict[str, Any]:
    return fits.fit_and_describe(Forecaster(**parameters), data, None, test)


def predict(fit: dict[str, Any], data: Any, **options: Any) -> pd.DataFrame:
    return fits.opened(fit).predict(data, **options)


def hindcast(fit: dict[str, Any], data: Any, **options: Any) -> pd.DataFrame:
    return fits.opened(fit).hindcast(data, **options)


def continue_training(fit: dict[str, Any], data: Any, **options: Any) -> dict[str, Any]:
    # The open model also stands for the fit that the user keeps.
    return fits.describe(copy.copy(fits.opened(fit)).continue_training(data, **options))


def backtest(fit: dict[str, Any], data: Any, **options: Any) -> dict[str, Any]:
    return fits.describe(forecasting.backtest(fits.opened(fit), data, **options).model)


view = forecast_view
