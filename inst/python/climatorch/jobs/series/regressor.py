"""Predicting a number for each series, from its raw values or its features."""

import itertools
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from climatorch.core.checks import flag
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.features.extraction import Functions
from climatorch.features.profiles import Profile
from climatorch.jobs.cases.task import CaseTask
from climatorch.jobs.series.ensemble import Design, Ensemble, Stack
from climatorch.jobs.series.estimator import SeriesModel
from climatorch.jobs.series.recipes import fit_net, kernel_banks
from climatorch.linear.blending import stacking_weights
from climatorch.linear.heads import HeadRows, Kernel, RidgeHead
from climatorch.linear.ridge import penalties_between
from climatorch.nets import as_net
from climatorch.samples.cases.cases import Cases
from climatorch.targets.base import Target
from climatorch.targets.numbers import USUAL_LEVEL, NumberKind, Numbers
from climatorch.training.options import TrainOptions

# Intervals need held-out errors. With few cases, a net for each fold gives one for every case.
CALIBRATION_FOLDS = 4
HEAD_PENALTIES = penalties_between(1e-5, 100)
# Equal weights count as much as this many independent cases. More is steadier with few groups, and
# less lets one view win outright.
PRIOR_CASES = 6
STACKING_FOLDS = 10


class SeriesRegressor(RegressorMixin, SeriesModel):
    """Predict a number, with an interval, for each time series or row of features.

    `X` is as for `SeriesClassifier`. Give `fit` the `groups` if new series will come from new
    groups, such as other regions: the intervals then hold for those.

    Parameters
    ----------
    model, training, z_score, sets, features, period, engine, n_jobs
        As in `SeriesClassifier`.
    value, key, index, input_type, random_state
        The same.
    non_negative : bool, optional
        Keep predictions and bounds at or above zero. By default where no training value is below.

    Attributes
    ----------
    history_ : DataFrame
        The loss in each epoch.
    notes_ : DataFrame
        What was dropped or filled.
    """

    kinds = ("regressor",)
    job_title = "Predict a number from series"
    target_type = Numbers
    metrics = ("rmse", "mae", "r2", "coverage", "width")

    def __init__(
        self,
        model: Any = "auto",
        *,
        training: TrainOptions | None = None,
        z_score: bool = False,
        sets: Sequence[str] | str | None = "auto",
        features: Functions | None = None,
        period: int | None = None,
        engine: str = "python",
        value: Any = None,
        key: Hashable = None,
        index: Hashable = None,
        input_type: str = "auto",
        non_negative: bool | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            model=model,
            training=training,
            z_score=z_score,
            sets=sets,
            features=features,
            period=period,
            engine=engine,
            value=value,
            key=key,
            index=index,
            input_type=input_type,
            n_jobs=n_jobs,
            random_state=random_state,
        )
        self.non_negative = non_negative

    def predict(self, X: Any) -> Any:
        """Return a number for each case, or NaN where it has no usable values."""
        ids, outputs = self._new_outputs(X)
        return self._keyed(X, ids, self.target_.predict(outputs).point)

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
        truth = Numbers.read(self.per_case(X, y, "y"), Notes())
        known = ~np.isnan(truth + (predicted := np.asarray(self.predict(X))))
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(truth[known], predicted[known], sample_weight=weights))

    def _fit_target(self, labels: np.ndarray) -> Numbers:
        if len(labels) < 2:
            raise InputError("A regressor needs two cases or more, but has only 1 sample.")
        kind = NumberKind.of(labels, self.non_negative)
        return replace(Numbers.fit(labels), non_negative=kind.non_negative is not False)

    def _fit_predictor(self, task: CaseTask) -> tuple[Any, Target]:
        net, z_score = as_net(self.model), flag(self.z_score, "z_score")
        if net is not None:
            return fit_net(task, net, z_score, CALIBRATION_FOLDS)
        return Ensemble.fit(task, z_score, _designs, HEAD_PENALTIES, _fit_stack)

    def _baselines(self, task: CaseTask, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
        rows, centre = task.head_rows(HEAD_PENALTIES), task.encoded.mean()
        ridge, held_out = RidgeHead.fit(train.__getitem__, None, rows)
        mean = task.calibrated(rows.held, np.full_like(held_out, centre))
        return {
            "mean": mean.predict(np.full(len(test), centre)),
            "ridge": task.calibrated(rows.held, held_out).predict(ridge(test)),
        }


def _designs(task: CaseTask, cases: Cases) -> Iterator[Design]:
    """The banks find peaks and rhythms wherever they fall. The others know when things happen."""
    if (panel := cases.series) is not None:
        yield from map(Design, itertools.islice(kernel_banks(task, panel), 2))
        for kind in ("quantiles", "shape", "pattern", "outline", "distribution"):
            yield Design(Profile.fit(panel, kind))
        yield Design(Profile.fit(panel, "shape"), Kernel(True, 0.3))
        yield Design(Profile.fit(panel, "outline"), Kernel(True, 1.5))
    if cases.features is not None:
        yield from (
            Design(None, kernel) for kernel in (None, Kernel(True, 0.4), Kernel(False, 0.4))
        )


def _fit_stack(
    task: CaseTask, scores: np.ndarray, rows: HeadRows, priors: np.ndarray
) -> tuple[Stack, np.ndarray]:
    """The weights too are fitted without each fold, or the intervals would be too narrow."""
    scores, truth, clusters = scores[:, 0], task.encoded[rows.held], rows.clusters[rows.held]
    pull, outputs = PRIOR_CASES * len(truth) / len(set(clusters)), scores @ priors
    for held in (clusters % STACKING_FOLDS == fold for fold in range(STACKING_FOLDS)):
        if not held.all():
            outputs[held] = scores[held] @ stacking_weights(
                scores[~held], truth[~held], priors, pull
            )
    return Stack(stacking_weights(scores, truth, priors, pull), np.zeros(1), []), outputs
