"""What the estimators that give one class to each case share."""

import warnings
from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.jobs.base import Estimator
from climatorch.jobs.cases.nets import ClassTask
from climatorch.samples.cases.cases import LabelledCases, is_column_name
from climatorch.targets.classes import Classes, prediction_table
from climatorch.training.options import as_options


class CaseClassifier(ClassifierMixin, Estimator):
    """Reading is apart from fitting, so that an evaluation reads and computes features once."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on all labelled cases.

        Parameters
        ----------
        X : array, list, data frame or folder
            The cases, in any form that the class describes.
        y : array-like of shape (cases,), Series indexed by id, or column name
        groups : like `y`, optional
            Cases of one group stay on one side of any validation split.
        """
        with reported_notes() as notes:
            return self.fit_cases(*self.read_labelled(X, y, groups, notes), notes)

    def predict_proba(self, X: Any) -> Any:
        """Return shape (cases, classes), in the order of `classes_`; NaN for unusable cases."""
        with reported_notes() as notes:
            cases = self.read_new(X, notes)
            return self._keyed(X, cases, self.case_probabilities(cases, notes), self.classes_)

    def predict(self, X: Any) -> Any:
        """Return each case's most probable class, or None where it has nothing to classify."""
        with reported_notes() as notes:
            cases = self.read_new(X, notes)
            probabilities = self.case_probabilities(cases, notes)
        predicted = self.classes_[probabilities.argmax(axis=1)]
        if (unusable := np.isnan(probabilities[:, 0])).any():
            predicted = np.where(unusable, np.array(None), predicted)
        return self._keyed(X, cases, predicted)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Return a data frame of `id`, `prediction` and `prob_<class>`, a row for each case."""
        with reported_notes() as notes:
            cases = self.read_new(X, notes)
            probabilities = self.labels_.by_level(self.case_probabilities(cases, notes))
        table = prediction_table(probabilities, self.labels_.levels)
        table.insert(0, "id", cases.ids.to_flat_index())
        return table

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled cases. One that gets no class counts as wrong."""
        predicted = np.asarray(self.predict(X), dtype=object)
        truth = self.per_case(X, y, "y")
        known = truth.notna().to_numpy()
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(predicted[known] == truth[known].to_numpy(object), weights=weights))

    @property
    def classes_(self) -> np.ndarray:
        return self.labels_.seen

    def read_labelled(
        self, X: Any, y: Any, groups: Any, notes: Notes, folds: Any = None
    ) -> tuple[Any, LabelledCases]:
        """Return a reader for new data, and the cases. Nothing here is learned from values."""
        self._training_device()
        reserved: list[Hashable] = [role for role in (y, groups, folds) if is_column_name(role)]
        reader, cases, labels, groups = self._read_training(
            X, _as_column(y), groups, reserved, notes
        )
        return reader, LabelledCases.of(cases, labels, groups, notes)

    def fit_cases(self, reader: Any, labelled: LabelledCases, notes: Notes) -> Self:
        rng, device = self._start_fit()
        labelled = labelled.in_canonical_order()
        self.reader_, self.labels_ = reader, Classes.of(labelled.labels)
        self.n_train_, self.label_name_ = len(labelled), labelled.label_name
        task = ClassTask(labelled, self.labels_, as_options(self.training), rng, device, notes)
        self.predictor_ = self._fit_predictor(task)
        self.fingerprints_ = self.fingerprints(labelled.cases)
        self.notes_ = notes.table()
        return self

    def fingerprints(self, cases: Any) -> np.ndarray:
        """What tells a training case from a new one."""
        return cases.fingerprints()

    def reading_needs(self) -> str:
        """Equal for two estimators whose `read_labelled` gives the same cases."""
        return repr({**self.get_params(), "model": None, "training": None, "random_state": None})

    def case_probabilities(self, cases: Any, notes: Notes) -> np.ndarray:
        usable = cases.usable()
        reason = "left without a class for having nothing to classify"
        notes.add((~usable).sum(), "case", reason, cases.ids[~usable])
        probabilities = np.full((len(cases), len(self.classes_)), np.nan)
        if usable.any():
            chosen = cases if usable.all() else cases.take(np.flatnonzero(usable))
            probabilities[usable] = self._probabilities(chosen, self._prediction_device(), notes)
        return probabilities

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"n_classes": len(self.classes_), "n_train": self.n_train_}

    def baseline_inputs(self, cases: Any) -> np.ndarray:
        """The cases as a standardised matrix, for the logistic baseline."""
        return self.predictor_.view.matrix(cases)

    def _probabilities(self, cases: Any, device: torch.device, notes: Notes) -> np.ndarray:
        self.predictor_.review(cases, notes)
        return self.predictor_.probabilities(cases, device)

    def read_new(self, X: Any, notes: Notes) -> Any:
        check_is_fitted(self)
        return self._read_cases(X, notes)

    def _trained_nets(self) -> list[Any]:
        return self.predictor_.nets

    def _keyed(self, X: Any, cases: Any, values: np.ndarray, columns: Any = None) -> Any:
        return values

    def _read_training(
        self, X: Any, y: Any, groups: Any, reserved: list[Hashable], notes: Notes
    ) -> tuple[Any, Any, Any, Any]:
        """Return the reader, the cases, and a label and group (or None) for each."""
        raise NotImplementedError

    def _read_cases(self, X: Any, notes: Notes) -> Any:
        raise NotImplementedError

    def per_case(self, X: Any, values: Any, name: str) -> pd.Series:
        """Read `values`, given like `y`, as a Series indexed by the ids of the cases."""
        raise NotImplementedError

    def _fit_predictor(self, task: ClassTask) -> Any:
        raise NotImplementedError


def _as_column(y: Any) -> Any:
    if getattr(y, "ndim", 1) != 2 or y.shape[1] != 1:
        return y
    warnings.warn(
        "A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 4
    )
    return y.iloc[:, 0] if isinstance(y, pd.DataFrame) else np.ravel(y)


def require_labels(y: Any) -> None:
    if y is None:
        raise InputError(
            "A classifier requires y to be passed, but the target y is None. Give the labels."
        )
