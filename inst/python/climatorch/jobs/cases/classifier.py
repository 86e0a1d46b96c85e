"""Cases with a class each: the methods and the baselines of a classifier."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from climatorch.io.fields.map_files import class_bands
from climatorch.jobs.cases.estimator import CaseModel
from climatorch.jobs.cases.task import CaseTask
from climatorch.scores.classes import CLASS_METRICS, class_tables
from climatorch.scores.sheet import HeldOut, ScoreSheet
from climatorch.targets.classes import Classes

# Each tree of the baseline forest learns from at most this many.
FOREST_CASES = 5000


class CaseClassifier(ClassifierMixin, CaseModel):
    target_type = Classes
    metrics = tuple(CLASS_METRICS)

    @property
    def classes_(self) -> np.ndarray:
        return self.target_.seen

    def predict_proba(self, X: Any) -> Any:
        """Return shape (cases, classes), in the order of `classes_`; NaN for unusable cases."""
        ids, outputs = self._new_outputs(X)
        table = pd.DataFrame(self.target_.probabilities(outputs), columns=self.classes_)
        return self._keyed(X, ids, table)

    def predict(self, X: Any) -> Any:
        """Return each case's most probable class, or None where it has nothing to classify."""
        ids, outputs = self._new_outputs(X)
        predicted = self.classes_[outputs.argmax(axis=1)]
        if (unusable := np.isnan(outputs[:, 0])).any():
            predicted = np.where(unusable, np.array(None), predicted)
        return self._keyed(X, ids, predicted)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled cases. One that gets no class counts as wrong."""
        predicted = np.asarray(self.predict(X), dtype=object)
        truth = self.per_case(X, y, "y")
        known = truth.notna().to_numpy()
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(predicted[known] == truth[known].to_numpy(object), weights=weights))

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"n_classes": len(self.classes_)}

    def map_bands(self, outputs: np.ndarray) -> np.ndarray:
        return class_bands(self.target_.probabilities(outputs).T)

    def result_tables(self, held: HeldOut, samples: Any) -> dict[str, pd.DataFrame]:
        return super().result_tables(held, samples) | class_tables(held.predictions)

    def _baselines(self, task: CaseTask, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
        codes = task.encoded.astype(int)
        with warnings.catch_warnings():
            # The last digits of a baseline are not worth a warning.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            logistic = LogisticRegression(max_iter=300).fit(train, codes).predict_proba(test)
        majority = np.tile(np.bincount(codes) / len(codes), (len(test), 1))
        forest = RandomForestClassifier(random_state=0, n_jobs=torch.get_num_threads())
        if len(train) > FOREST_CASES:
            forest.set_params(max_samples=FOREST_CASES)
        # A share of no trees at all would give an infinite log loss.
        votes = (
            forest.fit(train, codes).set_params(n_jobs=1).predict_proba(test)
            + 0.5 / forest.n_estimators
        )
        found = {
            "majority": majority,
            "logistic": logistic,
            "random forest": votes / votes.sum(axis=1, keepdims=True),
        }
        return {name: self.target_.from_probabilities(one) for name, one in found.items()}

    def _summary(self, sheet: ScoreSheet) -> dict[str, Any]:
        """Here `baseline_accuracy` is the majority class's. `gain` is over the best baseline."""
        summary = super()._summary(sheet)
        del summary["baseline"]
        summary["baseline_accuracy"] = summary.pop("majority_accuracy")
        return summary
