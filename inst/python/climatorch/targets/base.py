"""What every kind of target does, and the prediction that it gives."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from climatorch.core.notes import Notes
from climatorch.io.missing import Codes
from climatorch.scores.score import Metric
from climatorch.scores.sheet import ScoreSheet

Loss = Callable[[Tensor, Tensor], Tensor]


class Prediction(Protocol):
    """A point and a distribution for each row."""

    @property
    def vectors(self) -> np.ndarray:
        """(rows, k), on the same scale as the target's `as_vectors`."""

    def take(self, rows: np.ndarray) -> "Prediction": ...

    def table(self) -> pd.DataFrame:
        """`prediction`, then the columns that describe the distribution."""

    def terms(self, truth: Any) -> np.ndarray:
        """What the target's `metrics` are sums of."""


class Target(Protocol):
    """Labels are what the user gave. Their encoding is one float for each, NaN where missing.

    A model gives `width` outputs for each sample and lead, and the target makes them a prediction.
    """

    metrics: ClassVar[dict[str, Metric]]
    # The metrics that choose among models, and the name of the squared error of `vectors`.
    ranked_by: ClassVar[tuple[str, ...]]
    squared_error: ClassVar[str]

    @staticmethod
    def read(values: pd.Series, notes: Notes, codes: Codes = None) -> Any:
        """Labels, as an array, from the user's column."""

    @staticmethod
    def strata(labels: Any) -> np.ndarray:
        """The names of the sets of cases that a split keeps in proportion."""

    @classmethod
    def fit(cls, labels: Any) -> Self: ...

    @property
    def width(self) -> int: ...

    def encode(self, labels: Any) -> np.ndarray: ...

    def least_squares(self, encoded: np.ndarray) -> np.ndarray:
        """(rows, width): what a linear model should be fitted to."""

    def loss(
        self, encoded: np.ndarray, class_weights: Any, device: torch.device, smoothing: float | None
    ) -> Loss:
        """For a network that trains on `encoded`."""

    def calibrated(self, outputs: np.ndarray, encoded: np.ndarray, blocks: np.ndarray) -> Self:
        """From the outputs for rows that the model did not train on, of which there may be none."""

    def predict(self, outputs: np.ndarray) -> Any:
        """A `Prediction` with a row for each sample and lead. NaN outputs give NaN."""

    def as_vectors(self, labels: Any) -> np.ndarray:
        """The `vectors` of a perfect prediction, NaN where a label is missing or unknown."""

    def from_vectors(self, vectors: np.ndarray) -> Any:
        """A `Prediction` from a baseline that works on such vectors."""

    def facts(self) -> dict[str, Any]: ...


def score_sheets(
    target: Target,
    keys: pd.DataFrame,
    predictions: Mapping[str, Prediction],
    truth: Any,
    metrics: Sequence[str],
) -> tuple[ScoreSheet, ScoreSheet]:
    """The sheet that ranks models, and the same rows with the `metrics` to report."""
    terms = {name: prediction.terms(truth) for name, prediction in predictions.items()}
    ranking, reported = (
        ScoreSheet(keys, terms, {name: target.metrics[name] for name in names})
        for names in (target.ranked_by, metrics)
    )
    return ranking, reported
