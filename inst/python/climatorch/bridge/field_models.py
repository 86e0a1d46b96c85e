"""The field models for R."""

import warnings
from typing import Any

import pandas as pd
from pandas.api import types

from climatorch.bridge import fits
from climatorch.bridge.fields import from_plain
from climatorch.core.checks import one_of
from climatorch.core.errors import DataNote
from climatorch.jobs.fields.estimators import FieldClassifier, FieldRegressor

MODES = {"classification": FieldClassifier, "regression": FieldRegressor}
FEW_VALUES = 10


def fit(
    field: dict[str, Any], labels: pd.DataFrame, test: Any, mode: Any = None, **parameters: Any
) -> dict[str, Any]:
    estimator = MODES[one_of(mode or _mode_of(labels), "mode", MODES)](**parameters)
    return fits.fit_and_describe(estimator, from_plain(field), labels, test)


def importance(fit: dict[str, Any], X: dict[str, Any], **options: Any) -> pd.DataFrame:
    return fits.importance(fit, X=from_plain(X), **options)


def _mode_of(labels: pd.DataFrame) -> str:
    targets = labels.drop(columns=["date", "member"], errors="ignore")
    if not all(types.is_numeric_dtype(t) and not types.is_bool_dtype(t) for t in targets.dtypes):
        return "classification"
    distinct = targets.stack().dropna().unique()
    if len(distinct) <= FEW_VALUES and (distinct % 1 == 0).all():
        warnings.warn(
            f"The target is numeric, so this is a regression. If its {len(distinct)} values are "
            'classes, give `mode = "classification"`.',
            DataNote,
            stacklevel=2,
        )
    return "regression"


def predict(fit: dict[str, Any], field: dict[str, Any]) -> pd.DataFrame:
    return fits.opened(fit).predict(from_plain(field))
