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
from climatorch.samples.scaling import Scaler, is_often_zero
from climatorch.scores.numbers import NUMBER_METRICS, SCORED_LEVELS, number_terms
from climatorch.scores.score import Metric
from climatorch.targets.base import Loss
from climatorch.targets.losses import number_loss
from climatorch.targets.quantiles import QuantileTable, interval_levels

USUAL_LEVEL = 0.9
# Beyond this skewness the median is a poor guide to totals. An amount, such as rain, needs less.
SKEWED = 3.0
SKEWED_AMOUNT = 0.75


@storable("number_kind")
@dataclass(frozen=True)
class NumberKind:
    """`non_negative` is None where the data suggests it, and true or false where the user said."""

    non_negative: bool | None
    often_zero: bool
    is_skewed: bool

    @classmethod
    def of(cls, values: np.ndarray, non_negative: bool | None, scaled: Any = None) -> "NumberKind":
        """Skewness is judged on the `scaled` values, where series differ in their size."""
        scaled, values = (
            one[~np.isnan(one)] for one in (values if scaled is None else scaled, values)
        )
        non_negative = None if non_negative is None else flag(non_negative, "non_negative")
        if non_negative is None and values.min() < 0:
            non_negative = False
        often_zero = non_negative is not False and is_often_zero(np.maximum(values, 0))
        centred = scaled - scaled.mean()
        skewness = (centred**3).mean() / (centred.std() ** 3 or 1)
        # Chance alone gives a short sample some skewness.
        needed = max(SKEWED_AMOUNT, 2 * np.sqrt(6 / len(centred))) if values.min() >= 0 else SKEWED
        return cls(
            non_negative, often_zero, bool(often_zero or skewness > needed or -skewness > SKEWED)
        )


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
            terms = number_terms(truth, self.point)
            return np.pad(terms, ((0, 0), (0, 4)), constant_values=np.nan)
        levels = [*interval_levels(USUAL_LEVEL), *SCORED_LEVELS]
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
        value, spread = self._forecast(outputs)
        errors = QuantileTable.of_errors((actual - value) / spread, len(set(blocks)))
        return replace(self, errors=errors)

    def predict(self, outputs: np.ndarray) -> NumberPrediction:
        (value, spread), errors = self._forecast(outputs), self.errors
        if errors is None:
            return NumberPrediction(value.ravel())

        def quantiles(levels: Sequence[float]) -> np.ndarray:
            found = value[..., None] + spread[..., None] * errors.errors_at(levels)
            return np.maximum(found, self._floor).reshape(-1, len(levels))

        return NumberPrediction(value.ravel(), quantiles)

    @property
    def _floor(self) -> float:
        return 0 if self.non_negative else -np.inf

    @property
    def usual_error(self) -> float:
        """About the standard deviation of the held-out errors, in units of the encoded target."""
        return (
            np.inf
            if self.errors is None
            else float(np.ptp(self.errors.errors_at([0.16, 0.84]))) / 2
        )

    def _forecast(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values and their spreads. Outputs are (samples, leads), or have a spread too."""
        outputs = outputs.reshape(len(outputs), -1, 1) if outputs.ndim < 3 else outputs
        spread = self.scaler.scale * (outputs[..., 1] if outputs.shape[2] > 1 else 1)
        return np.maximum(self.scaler.inverse(outputs[..., 0]), self._floor), spread

    def as_vectors(self, labels: Any) -> np.ndarray:
        return np.asarray(labels, float)[:, None]

    def from_vectors(self, vectors: np.ndarray) -> NumberPrediction:
        return NumberPrediction(vectors[:, 0])

    def facts(self) -> dict[str, Any]:
        return {"Training range": f"{self.scaler.low[0]:.4g} to {self.scaler.high[0]:.4g}"}
