"""Cases with a number each: the methods and the baselines of a regressor."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields.map_files import NUMBER_BANDS
from climatorch.jobs.cases.estimator import CaseModel
from climatorch.jobs.cases.task import CaseTask
from climatorch.linear.heads import RidgeHead
from climatorch.linear.ridge import penalties_between
from climatorch.scores.score import MAX_CLUSTERS
from climatorch.scores.sheet import MODEL, HeldOut, ScoreSheet
from climatorch.scores.thresholds import THRESHOLD_METRICS, threshold_tables, threshold_terms
from climatorch.targets.numbers import USUAL_LEVEL, NumberKind, Numbers
from climatorch.targets.quantiles import LEVELS, chance_above, read_thresholds
from climatorch.training.options import as_options

HEAD_PENALTIES = penalties_between(1e-5, 100)


class CaseRegressor(RegressorMixin, CaseModel):
    target_type = Numbers
    metrics = ("rmse", "mae", "r2", "coverage", "width", "crps")
    non_negative: bool | None = None
    threshold: Any = None

    def predict(self, X: Any) -> Any:
        """Return a number for each case, or NaN where it has no usable values."""
        ids, outputs = self._new_outputs(X)
        return self._keyed(X, ids, self.target_.predict(outputs).point)

    def map_bands(self, outputs: np.ndarray) -> np.ndarray:
        table = self.target_.predict(outputs).table().reindex(columns=list(NUMBER_BANDS))
        return table.to_numpy(np.float32).T

    def predict_interval(self, X: Any, level: float = USUAL_LEVEL) -> pd.DataFrame:
        """Return `prediction`, `lower` and `upper`, indexed by the cases' ids."""
        ids, outputs = self._new_outputs(X)
        if self.target_.errors is None:
            raise InputError(
                "This fit has no intervals, as it held no case out to calibrate them on. Fit it "
                "with a `validation` share above 0, or with more cases."
            )
        return self.target_.predict(outputs).table(level).set_axis(ids)

    def predict_table(self, X: Any, level: float | None = None) -> pd.DataFrame:
        """Return `id`, `prediction` and, where the fit has them, `lower` and `upper`."""
        if level is None:
            return super().predict_table(X)
        table = self.predict_interval(X, level)
        return table.set_axis(table.index.to_flat_index()).rename_axis("id").reset_index()

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R2 on the cases that have a true value and a prediction."""
        truth = Numbers.read(self.per_case(X, y, "y"), Notes(), self._codes())
        known = ~np.isnan(truth + (predicted := np.asarray(self.predict(X))))
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(truth[known], predicted[known], sample_weight=weights))

    def result_tables(self, held: HeldOut, samples: Any) -> dict[str, pd.DataFrame]:
        passing = held.sheets.get("thresholds")
        return super().result_tables(held, samples) | (
            threshold_tables(passing, "mean") if passing else {}
        )

    def _more_sheets(
        self, predictions: dict[str, Any], truth: Any, blocks: np.ndarray
    ) -> dict[str, ScoreSheet]:
        if not (thresholds := read_thresholds(self.threshold)):
            return {}
        if predictions[MODEL].quantiles is None:
            raise InputError("`threshold` needs intervals. Fit with a `validation` share above 0.")
        codes, names = pd.factorize(blocks % MAX_CLUSTERS)
        terms = {
            name: np.vstack(
                [
                    threshold_terms(
                        chance_above(one.quantiles(LEVELS), LEVELS, value),
                        truth,
                        value,
                        codes,
                        len(names),
                    )
                    for value in thresholds
                ]
            )
            for name, one in predictions.items()
        }
        keys = pd.MultiIndex.from_product([thresholds, names], names=["threshold", "block"])
        return {"thresholds": ScoreSheet(keys.to_frame(index=False), terms, THRESHOLD_METRICS)}

    def _fit_target(self, labels: np.ndarray) -> Numbers:
        Numbers.require_suitable(as_options(self.training).class_weights)
        if len(labels) < 2:
            raise InputError("A regressor needs two cases or more, but has only 1 sample.")
        kind = NumberKind.of(labels, self.non_negative)
        return replace(Numbers.fit(labels), non_negative=kind.non_negative is not False)

    def _baselines(self, task: CaseTask, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
        rows, centre = task.head_rows(HEAD_PENALTIES), task.encoded.mean()
        ridge, (_, held_out) = RidgeHead.fit(train.__getitem__, None, rows, task.rng)
        mean = task.calibrated(rows.held, np.full_like(held_out, centre))
        return {
            "mean": mean.predict(np.full(len(test), centre)),
            "ridge": task.calibrated(rows.held, held_out).predict(ridge(test)),
        }
