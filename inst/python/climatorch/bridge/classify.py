"""The series classifier for R."""

from typing import Any

import pandas as pd

from climatorch.bridge import fits
from climatorch.checks import is_number
from climatorch.evaluation.evaluate import evaluate
from climatorch.models.series_classifier import SeriesClassifier


def fit(data: Any, label: Any, test: Any, group: Any = None, **parameters: Any) -> dict[str, Any]:
    estimator = SeriesClassifier(**parameters)
    if is_number(test) and test == 0:
        return fits.describe(estimator.fit(data, label, group))
    return fits.describe(evaluate(estimator, data, label, test=test, groups=group).model)


def predict(fit: dict[str, Any], data: Any) -> pd.DataFrame:
    return fits.opened(fit).predict_table(data)
