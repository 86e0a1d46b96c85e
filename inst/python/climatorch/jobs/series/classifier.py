"""Classifying series, from their raw values or their features."""

import itertools
from collections.abc import Iterator
from typing import Any

from climatorch.core.checks import flag
from climatorch.features.kernels import Joined, Kernels
from climatorch.features.profiles import Profile
from climatorch.io.panel import Panel
from climatorch.jobs.cases.classifier import CaseClassifier
from climatorch.jobs.cases.nets import CaseNets
from climatorch.jobs.cases.task import MAX_CASES_TO_FIT_EXACTLY, CaseTask
from climatorch.jobs.series.class_stack import fit_class_stack
from climatorch.jobs.series.ensemble import Design, Ensemble
from climatorch.jobs.series.estimator import SeriesModel
from climatorch.jobs.series.recipes import LABEL_SMOOTHING, fit_net, series_training
from climatorch.jobs.series.student import Student, is_short
from climatorch.jobs.series.views import FeatureView
from climatorch.linear.feature_maps import Ramps
from climatorch.linear.ridge import penalties_between
from climatorch.nets import as_net
from climatorch.nets.mlp import MLP
from climatorch.samples.cases.cases import Cases
from climatorch.targets.base import Target

N_MLPS = 5
KERNEL_GROUPS = 32
BANK_PRIORS = (0.6, 0.4, 0.4, 0.4)
# An exact head costs the cube of the cases, so from here on the banks share one.
MANY_CASES = 700
# Squared error is a poor guide to accuracy, so it chooses only among moderate penalties.
HEAD_PENALTIES = penalties_between(1e-3, 10)


class SeriesClassifier(CaseClassifier, SeriesModel):
    """Classify time series, or rows of their features.

    `X` is an array of shape (cases, time) or (cases, channels, time), a list of arrays of any
    lengths, a long data frame (name its `key` and `index`), or a wide data frame of features.
    For a long data frame, predictions are indexed by key.

    Parameters
    ----------
    model : str, network, torch module or callable
        "auto"; "linear" or "mlp", which see features; "cnn", "rnn", "lstm" or "gru", which see
        the raw series; the same from `net_mlp()` and its kin; or your own module, or a function
        of `(n_inputs, n_outputs)` that makes one.
    training : TrainOptions, optional
        From `train_options()`.
    z_score : bool
        Standardise each series first, so that only its shape counts.
    sets, features, period, engine, n_jobs
        The features to compute from raw series, as in `extract_features`. By default "linear" and
        "mlp" see catch22, Kats and TSFEL. "auto" has its own views, and adds any that you name.
    value, key, index : column names, optional
        The measured columns, the series' id and the time. In a table of features, `value` may
        choose the features; by default all columns without another role are.
    input_type : {"auto", "series", "features"}
        "auto" reads a data frame with text column names and no `index` as features.
    missing_codes : float or sequence of float, optional
        The values that mean "missing"; `[]` for none. By default customary codes, such as -9999
        and 999.9, are found where they stand far outside the other values.
    random_state : int, optional

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    history_ : DataFrame
        The loss in each epoch.
    notes_ : DataFrame
        What was dropped or filled.
    """

    kinds = ("classifier",)
    job_title = "Classify series"

    def _fit_predictor(self, task: CaseTask) -> tuple[Any, Target]:
        net, z_score = as_net(self.model), flag(self.z_score, "z_score")
        if net is not None:
            return fit_net(task, net, z_score, n_folds=1)
        if is_short(task.labelled.cases):
            teacher, target = Ensemble.fit(
                task, z_score, _short_designs, HEAD_PENALTIES, fit_class_stack
            )
            return Student.fit(task, teacher)[0], target
        if task.labelled.cases.series is not None:
            return Ensemble.fit(task, z_score, _designs, HEAD_PENALTIES, fit_class_stack)
        view = FeatureView.fit(task.labelled.cases, task.notes)
        options = task.options.completed(**series_training(len(task.labelled), 400))
        mlp = MLP(hidden_units=(256,), dropout=0.3)
        return CaseNets.fit(task, view, mlp, options, task.folds(N_MLPS), LABEL_SMOOTHING)


def _designs(task: CaseTask, cases: Cases) -> Iterator[Design]:
    panel = cases.series
    assert panel is not None
    banks = _banks(task, panel, KERNEL_GROUPS)
    if MANY_CASES < len(panel) <= MAX_CASES_TO_FIT_EXACTLY:
        yield Design(Joined(banks), None, sum(BANK_PRIORS))
    else:
        yield from map(Design, banks, itertools.repeat(None), BANK_PRIORS)
    yield Design(Profile.fit(panel, "quantiles"), Ramps(), 0.4)
    yield Design(Profile.fit(panel, "shape"), Ramps(), 0.3)
    yield Design(Profile.fit(panel, "shape"), None, 0.4)
    if cases.features is not None:
        yield Design(None, Ramps(), 0.5)


def _short_designs(task: CaseTask, cases: Cases) -> Iterator[Design]:
    """A short series allows few dilations, so the number of its variables sets the size."""
    panel = cases.series
    assert panel is not None
    size = min(len(panel.variables), 6)
    yield Design(Joined(_banks(task, panel, 2 + size)), None, 1.0)
    for kind in ("quantiles", "shape"):
        yield Design(Profile.fit(panel, kind), Ramps(count=400 * (1 + size)), 0.4)


def _banks(task: CaseTask, panel: Panel, n_groups: int) -> list[Kernels]:
    """Of the series and of its changes, each plain and smoothed."""
    kinds = itertools.product((False, True), repeat=2)
    return [Kernels.fit(panel, n_groups, changes, smooth, task.rng) for changes, smooth in kinds]
