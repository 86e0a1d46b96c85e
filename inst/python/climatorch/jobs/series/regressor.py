"""Predicting a number for each series, from its raw values or its features."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from climatorch.core.checks import flag
from climatorch.features.extraction import Functions
from climatorch.features.kernels import Kernels
from climatorch.features.profiles import Profile
from climatorch.jobs.cases.regressor import HEAD_PENALTIES, CaseRegressor
from climatorch.jobs.cases.task import MAX_CASES_TO_FIT_EXACTLY, CaseTask
from climatorch.jobs.series.ensemble import Design, Ensemble, Stack
from climatorch.jobs.series.estimator import SeriesModel
from climatorch.jobs.series.recipes import fit_net
from climatorch.jobs.series.student import Student, is_short
from climatorch.linear.blending import stacking_weights
from climatorch.linear.feature_maps import Kernel, Ramps
from climatorch.linear.heads import HeadRows
from climatorch.nets import as_net
from climatorch.samples.cases.cases import Cases
from climatorch.targets.base import Target
from climatorch.targets.numbers import Numbers
from climatorch.training.options import TrainOptions

# Intervals need held-out errors. With few cases, a net for each fold gives one for every case.
CALIBRATION_FOLDS = 4
# Equal weights count as much as this many cases. Less lets one view win outright.
PRIOR_CASES = 6
STACKING_FOLDS = 10
KERNEL_GROUPS = 96
# For short series, and for a fit in chunks, which costs the square of its features.
FEW_GROUPS = 24
# A student may add this share to the squared error. An exact relation is left to the ensemble.
MOST_DEPARTURE = 0.1
NOVEL_SHARE = 0.3
BROAD = Kernel(is_squared=True, rate=0.3)


class SeriesRegressor(CaseRegressor, SeriesModel):
    """Predict a number, with an interval, for each time series or row of features.

    `X` is as for `SeriesClassifier`. Give `fit` the `groups` if new series will come from new
    groups, such as other regions: the intervals then hold for those.

    Parameters
    ----------
    model, training, z_score, sets, features, period, engine, n_jobs
        As in `SeriesClassifier`.
    value, key, index, input_type, missing_codes, random_state
        The same.
    non_negative : bool, optional
        Keep predictions and bounds at or above zero. By default where no training value is below.
    threshold : float or sequence of float, optional
        When the fit is scored, also score the chance of exceeding each.

    Attributes
    ----------
    history_ : DataFrame
        The loss in each epoch.
    notes_ : DataFrame
        What was dropped or filled.
    """

    kinds = ("regressor",)
    job_title = "Predict a number from series"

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
        threshold: Any = None,
        n_jobs: int | None = None,
        missing_codes: Any = None,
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
            missing_codes=missing_codes,
            random_state=random_state,
        )
        self.non_negative = non_negative
        self.threshold = threshold

    def _fit_predictor(self, task: CaseTask) -> tuple[Any, Target]:
        net, z_score = as_net(self.model), flag(self.z_score, "z_score")
        if net is not None:
            return fit_net(task, net, z_score, CALIBRATION_FOLDS)
        teacher, target = Ensemble.fit(task, z_score, _designs, HEAD_PENALTIES, _fit_stack)
        if not is_short(task.labelled.cases):
            return teacher, target
        student, departure = Student.fit(task, teacher, NOVEL_SHARE)
        is_close = departure < MOST_DEPARTURE * cast(Numbers, target).usual_error ** 2
        return student if is_close else teacher, target


def _designs(task: CaseTask, cases: Cases) -> Iterator[Design]:
    """The bank finds peaks and rhythms wherever they fall. Most others know when things happen."""
    if (panel := cases.series) is not None:
        n_groups = KERNEL_GROUPS if len(panel) <= MAX_CASES_TO_FIT_EXACTLY else FEW_GROUPS
        n_groups = min(n_groups, FEW_GROUPS) if is_short(cases) else n_groups
        yield Design(Kernels.fit(panel, n_groups, False, True, task.rng))
        for kind in ("quantiles", "distribution", "shape", "outline"):
            yield Design(Profile.fit(panel, kind))
        yield Design(Profile.fit(panel, "outline"), Kernel(True, 1.5))
        for kind, kernel in (("shape", BROAD), ("pattern", BROAD), ("pattern", None)):
            yield Design(Profile.fit(panel, kind, rooted=True), kernel)
    if cases.features is not None:
        yield from (Design(None, kernel) for kernel in (None, BROAD, Ramps()))


def _fit_stack(
    task: CaseTask, both: np.ndarray, rows: HeadRows, priors: np.ndarray
) -> tuple[Stack, np.ndarray]:
    """The weights too are fitted without each fold, or the intervals would be too narrow."""
    truth, clusters = task.encoded[rows.held], rows.clusters[rows.held]
    choosing, scores = both

    def stacked(kept: Any) -> Stack:
        return Stack(
            stacking_weights(choosing[kept, 0], truth[kept], priors, PRIOR_CASES), np.zeros(1), []
        )

    stack = stacked(slice(None))
    usual, outputs = float(stack.disagreement(scores).mean()), np.zeros((len(truth), 1, 2))
    for held in (clusters % STACKING_FOLDS == fold for fold in range(STACKING_FOLDS)):
        outputs[held] = replace(stacked(~held), usual_disagreement=usual)(scores[held])
    return replace(stack, usual_disagreement=usual), outputs
