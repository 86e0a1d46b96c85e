"""The series classifier for R."""

from typing import Any

import pandas as pd

from climatorch.bridge import fits
from climatorch.jobs.series.classifier import SeriesClassifier


def fit(data: Any, label: Any, test: Any, group: Any = None, **parameters: Any) -> dict[str, Any]:
    return fits.fit_and_describe(SeriesClassifier(**parameters), data, label, test, groups=group)


def predict(fit: dict[str, Any], data: Any) -> pd.DataFrame:
    return fits.opened(fit).predict_table(data)
