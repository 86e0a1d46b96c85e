"""Numbers as a target: squared error, and intervals from held-out errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import nn

from climatorch.core.checks import flag
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.io.missing import Codes
from climatorch.io.tables import clean_numbers
from climatorch.samples.scaling import Scaler
from climatorch.scores.numbers import NUMBER_METRICS, PINBALL_LEVELS, number_terms
from climatorch.scores.score import Metric
from climatorch.targets.base import Loss
from climatorch.targets.losses import number_loss
from climatorch.targets.quantiles import PointForecast, QuantileTable, interval_levels

USUAL_LEVEL = 0.9
# A target with this share of zeros, or this skewness, is an amount such as rain.
OFTEN_ZERO = 0.2
SKEWED = 3.0


@storable("number_kind")
@dataclass(frozen=True)
class NumberKind:
    """`non_negative` is None where the data suggests it, and true or false where the user said."""

    non_negative: bool | None
    often_zero: bool
    is_skewed: bool

    @classmethod
    def of(cls, values: np.ndarray, non_negative: bool | None) -> "NumberKind":
        values = values[~np.isnan(values)]
        non_negative = None if non_negative is None else flag(non_negative, "non_negative")
        if non_negative is None and values.min() < 0:
            non_negative = False
        often_zero = bool(non_negative is not False and (values == 0).mean() >= OFTEN_ZERO)
        centred = values - values.mean()
        is_skewed = abs((centred**3).mean()) > SKEWED * centred.std() ** 3
        return cls(non_negative, often_zero, bool(often_zero or is_skewed))


@dataclass(frozen=True)
class NumberPrediction:
    """`quantiles` maps levels to (rows, levels). It is None where nothing was held out."""

    point: np.ndarray
    quantiles: Callable[[Sequence[float]], np.ndarray] | None = None

    @property
    def vectors(self) -> np.ndarray:
        return self.point[:, None]

    def take(self, rows: np.ndarray) -> "NumberPrediction":
        whole = self.quantiles
        return NumberPrediction(
            self.point[rows], None if whole is None else lambda p: whole(p)[rows]
        )

    def table(self, level: float = USUAL_LEVEL) -> pd.DataFrame:
        table = pd.DataFrame({"prediction": self.point})
        if self.quantiles is not None:
            table[["lower", "upper"]] = self.quantiles(interval_levels(level))
        return table

    def terms(self, truth: np.ndarray) -> np.ndarray:
        if self.quantiles is None:
            # Scores of the interval are then NaN.
            return np.pad(number_terms(truth, self.point), ((0, 0), (0, 3)), constant_values=np.nan)
        levels = [*interval_levels(USUAL_LEVEL), *PINBALL_LEVELS]
        return number_terms(truth, self.point, self.quantiles(levels))


@storable("numbers")
@dataclass(frozen=True)
class Numbers:
    """Standardised for the model. With `non_negative`, no prediction or bound is below zero."""

    scaler: Scaler
    non_negative: bool = False
    errors: QuantileTable | None = None
    width: ClassVar[int] = 1
    metrics: ClassVar[dict[str, Metric]] = NUMBER_METRICS
    ranked_by: ClassVar[tuple[str, ...]] = ("rmse",)
    squared_error: ClassVar[str] = "MSE"

    @staticmethod
    def read(values: pd.Series, notes: Notes, codes: Codes = None) -> np.ndarray:
        name = "target" if values.name is None else values.name
        return clean_numbers(values.to_frame(name), name, notes, codes)

    @staticmethod
    def strata(labels: np.ndarray) -> np.ndarray:
        return np.full(len(labels), "")

    @classmethod
    def fit(cls, labels: np.ndarray) -> Self:
        return cls(Scaler.fit([labels]))

    def encode(self, labels: np.ndarray) -> np.ndarray:
        return self.scaler.transform(labels)

    @staticmethod
    def require_suitable(class_weights: Any) -> None:
        if class_weights is not None:
            raise InputError("`class_weights` is for classes, but the target is a number.")

    def least_squares(self, encoded: np.ndarray) -> np.ndarray:
        return encoded[:, None]

    def loss(
        self, encoded: np.ndarray, class_weights: Any, device: torch.device, smoothing: float | None
    ) -> Loss:
        if encoded.ndim == 1:
            return lambda outputs, targets: nn.functional.mse_loss(outputs[:, 0], targets)
        squared = number_loss("mse")
        return lambda outputs, targets: squared(outputs[..., None], targets)

    def calibrated(self, outputs: np.ndarray, encoded: np.ndarray, blocks: np.ndarray) -> Self:
        if not len(encoded):
            return self
        actual = self.scaler.inverse(encoded.reshape(len(encoded), -1))
        errors = QuantileTable.fit(self._forecast(outputs), actual, len(set(blocks)), False)
        return replace(self, errors=errors)

    def predict(self, outputs: np.ndarray) -> NumberPrediction:
        forecast, errors = self._forecast(outputs), self.errors
        if errors is None:
            return NumberPrediction(forecast.value.ravel())
        return NumberPrediction(
            forecast.value.ravel(),
            lambda levels: errors.quantiles(forecast, levels).reshape(-1, len(levels)),
        )

    def _forecast(self, outputs: np.ndarray) -> PointForecast:
        """Outputs are (samples, leads), or (samples, leads, 2) with each one's relative spread."""
        outputs = outputs.reshape(len(outputs), -1, 1) if outputs.ndim < 3 else outputs
        unit, floor = self.scaler.scale, np.array(0 if self.non_negative else -np.inf)
        spread = unit * outputs[..., 1] if outputs.shape[2] > 1 else unit
        value = np.maximum(self.scaler.inverse(outputs[..., 0]), floor)
        return PointForecast(value, unit, spread, spread, floor)

    def as_vectors(self, labels: Any) -> np.ndarray:
        return np.asarray(labels, float)[:, None]

    def from_vectors(self, vectors: np.ndarray) -> NumberPrediction:
        return NumberPrediction(vectors[:, 0])

    def facts(self) -> dict[str, Any]:
        return {"Training range": f"{self.scaler.low[0]:.4g} to {self.scaler.high[0]:.4g}"}
