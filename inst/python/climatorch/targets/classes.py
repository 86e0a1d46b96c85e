"""Classes as a target: cross-entropy, and probabilities calibrated by temperature scaling."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from pandas.api import types
from scipy import optimize, special
from torch import Tensor, nn

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.io.missing import Codes
from climatorch.scores.classes import CLASS_METRICS, class_terms
from climatorch.scores.score import Metric
from climatorch.targets.base import Loss

# Fewer held-out cases than this say too little about confidence.
MIN_CASES_TO_CALIBRATE = 20
LOG_TEMPERATURE_RANGE = (-6.0, 4.0)
# More whole numbers than this, each given only a time or two, are measurements.
MANY_CLASSES = 20
REGRESS = "To predict a number, use a regressor: fit_regressor() in R, SeriesRegressor in Python."


@dataclass(frozen=True)
class ClassPrediction:
    """`vectors` has the probability of each of `levels`."""

    vectors: np.ndarray
    levels: list[Any]

    def take(self, rows: np.ndarray) -> "ClassPrediction":
        return replace(self, vectors=self.vectors[rows])

    def table(self) -> pd.DataFrame:
        codes = np.where(np.isnan(self.vectors).any(axis=1), -1, self.vectors.argmax(axis=1))
        table = pd.DataFrame(self.vectors, columns=[f"prob_{level}" for level in self.levels])
        table.insert(0, "prediction", pd.Categorical.from_codes(codes, self.levels))
        return table

    def terms(self, truth: pd.Categorical) -> np.ndarray:
        return class_terms(
            pd.Index(self.levels).get_indexer(truth.categories)[truth.codes], self.vectors
        )


@storable("classes")
@dataclass(frozen=True)
class Classes:
    """`seen` are the training classes, sorted as scikit-learn expects: one for each output.

    `levels` are all that the labels declared, in their own order, as result tables show them.
    Logits are divided by `temperatures`: one for all leads, or one for each.
    """

    seen: np.ndarray
    levels: list[Any]
    temperatures: tuple[float, ...] = (1.0,)
    metrics: ClassVar[dict[str, Metric]] = CLASS_METRICS
    ranked_by: ClassVar[tuple[str, ...]] = ("accuracy", "log_loss")
    squared_error: ClassVar[str] = "Brier score"

    @staticmethod
    def read(values: pd.Series, notes: Notes, codes: Codes = None) -> pd.Categorical:
        if isinstance(values.dtype, pd.CategoricalDtype):
            return pd.Categorical(values)
        distinct = pd.Index(values.dropna().unique().tolist())
        if types.is_float_dtype(distinct):
            if not np.isfinite(distinct).all() or (distinct != np.rint(distinct)).any():
                raise InputError(
                    f"The labels look continuous, not like classes: {quoted(distinct)}. {REGRESS}"
                )
            distinct = distinct.astype(int)
        elif distinct.inferred_type.startswith("mixed"):
            raise InputError(
                f"Unknown label type: the labels mix text and numbers: {quoted(distinct)}."
            )
        if types.is_integer_dtype(distinct) and len(distinct) > max(
            MANY_CLASSES, values.count() / 3
        ):
            raise InputError(
                f"The labels look continuous, not like classes: {values.count():,} of them have "
                f"{len(distinct):,} different values. {REGRESS} If they are classes, give them "
                "as text or as a factor."
            )
        distinct = distinct.sort_values()
        return pd.Categorical.from_codes(distinct.get_indexer(values.astype(object)), distinct)

    @staticmethod
    def strata(labels: pd.Categorical) -> np.ndarray:
        """As text, so that the order of the levels does not change a split."""
        return np.asarray(labels.astype(str), dtype=str)

    @classmethod
    def fit(cls, labels: pd.Categorical) -> Self:
        seen = labels.categories[np.unique(labels.codes)].sort_values()
        if len(seen) < 2:
            raise InputError(
                f"A classifier needs two classes or more, but the training rows have one class "
                f"only: {quoted(seen)}."
            )
        return cls(np.array(seen.tolist()), labels.categories.tolist())

    @property
    def width(self) -> int:
        return len(self.seen)

    def encode(self, labels: pd.Categorical) -> np.ndarray:
        """The position among `seen`."""
        positions = np.append(pd.Index(self.seen).get_indexer(labels.categories), -1)[labels.codes]
        return np.where(positions < 0, np.nan, positions)

    def least_squares(self, encoded: np.ndarray) -> np.ndarray:
        return np.eye(self.width)[encoded.astype(int)]

    def weights(self, encoded: np.ndarray, wanted: Any) -> np.ndarray:
        """Each class's weight, such that the mean over the training rows is one."""
        counts = np.bincount(encoded[~np.isnan(encoded)].astype(int), minlength=self.width)
        if isinstance(wanted, Mapping):
            # R can name classes only as text, and writes True as TRUE.
            by_text = {_as_text(label): weight for label, weight in wanted.items()}
            if unknown := set(by_text) - set(map(_as_text, self.levels)):
                raise InputError(
                    f"`class_weights` names {quoted(sorted(unknown))}, but the classes are "
                    f"{quoted(self.levels)}."
                )
            weights = np.array([by_text.get(_as_text(label), 1.0) for label in self.seen])
        else:
            weights = np.ones(self.width) if wanted is None else 1 / counts
        return weights * counts.sum() / (weights @ counts)

    def loss(
        self, encoded: np.ndarray, class_weights: Any, device: torch.device, smoothing: float | None
    ) -> Loss:
        """Without `smoothing`, labels are smoothed only as much as their number calls for."""
        if smoothing is None:
            smoothing = _chance_of_error(len(encoded)) * self.width / (self.width - 1)
        entropy = partial(nn.functional.cross_entropy, label_smoothing=smoothing)
        if class_weights is None and encoded.ndim == 1:
            return lambda logits, codes: entropy(logits, codes.long())
        # torch's own weighting divides by each batch's total, which under-weights rare classes.
        weights = torch.tensor(self.weights(encoded, class_weights)).float().to(device)

        def weighted(logits: Tensor, targets: Tensor) -> Tensor:
            # Masking, unlike picking out the known targets, does not wait for the device.
            known, codes = ~targets.isnan().flatten(), targets.nan_to_num().flatten().long()
            each = entropy(logits.reshape(len(codes), -1), codes, reduction="none")
            each = each if class_weights is None else each * weights[codes]
            return each.where(known, 0).sum() / known.sum()

        return weighted

    def calibrated(self, outputs: np.ndarray, encoded: np.ndarray, blocks: np.ndarray) -> Self:
        if not len(encoded):
            return self
        by_lead = outputs.reshape(len(encoded), -1, self.width).swapaxes(0, 1)
        temperatures = map(_temperature, by_lead, encoded.reshape(len(encoded), -1).T)
        return replace(self, temperatures=tuple(temperatures))

    def probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """Of the classes `seen`."""
        # With the classes first, each pass runs along many rows and not across a few columns.
        logits = outputs.reshape(len(outputs), -1, self.width).T.astype(float, order="C")
        logits /= np.array(self.temperatures)[:, None]
        return special.softmax(logits, axis=0).T.reshape(-1, self.width)

    def predict(self, outputs: np.ndarray) -> ClassPrediction:
        return self.from_probabilities(self.probabilities(outputs))

    def from_probabilities(self, probabilities: np.ndarray) -> ClassPrediction:
        """A level that was never seen gets zero."""
        by_level = np.zeros((len(probabilities), len(self.levels)))
        by_level[:, pd.Index(self.levels).get_indexer(self.seen)] = probabilities
        by_level[np.isnan(probabilities).any(axis=1)] = np.nan
        return self.from_vectors(by_level)

    def as_vectors(self, labels: Any) -> np.ndarray:
        codes = pd.Index(self.levels).get_indexer(pd.Index(labels).astype(object))[:, None]
        return np.where(codes < 0, np.nan, codes == np.arange(len(self.levels)))

    def from_vectors(self, vectors: np.ndarray) -> ClassPrediction:
        return ClassPrediction(vectors, self.levels)

    def facts(self) -> dict[str, Any]:
        return {"Classes": self.seen}


def _as_text(label: Any) -> str:
    return str(label).upper() if isinstance(label, bool | np.bool_) else str(label)


def _chance_of_error(n_cases: int) -> float:
    """What remains after `n_cases` without an error: Laplace's rule, as in Platt's scaling."""
    return 1 / (n_cases + 2)


def _temperature(logits: np.ndarray, codes: np.ndarray) -> float:
    """The divisor of the logits that gives the least log loss."""
    known = ~np.isnan(codes)
    if known.sum() < MIN_CASES_TO_CALIBRATE:
        return 1.0
    logits, n_classes, wrong = logits[known], logits.shape[1], _chance_of_error(known.sum())
    is_true = codes[known, None] == np.arange(n_classes)
    targets = np.where(is_true, 1 - wrong, wrong / (n_classes - 1))

    def loss(log_temperature: float) -> float:
        return -(targets * special.log_softmax(logits / np.exp(log_temperature), axis=1)).sum()

    found = optimize.minimize_scalar(loss, bounds=LOG_TEMPERATURE_RANGE, method="bounded")
    return float(np.exp(found.x))
