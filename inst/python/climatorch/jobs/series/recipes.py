"""The defaults that the jobs on series share: one rule for all data."""

import math
from dataclasses import replace
from typing import Any

from climatorch.core.checks import as_list
from climatorch.features.sets import DEFAULT_SETS
from climatorch.jobs.cases.nets import CaseNets
from climatorch.jobs.cases.task import CaseTask, View
from climatorch.jobs.series.views import FeatureView, SeriesView
from climatorch.nets.base import Net
from climatorch.nets.custom import Custom
from climatorch.nets.mlp import MLP, Linear
from climatorch.targets.base import Target
from climatorch.training.options import tuned_training

# With fewer cases, a validation part costs more accuracy than early stopping gains.
MIN_CASES_TO_STOP_EARLY = 500
LABEL_SMOOTHING = 0.05
RECURRENT_STEPS = 32
CROP = 0.1


def feature_sets(net: Net | None, sets: Any, has_functions: bool) -> Any:
    """The sets to compute, or None where the model sees only the raw series."""
    is_default = isinstance(sets, str) and sets == "auto"
    if isinstance(net, MLP | Linear):
        return DEFAULT_SETS if is_default else as_list(sets)
    named = [] if is_default else as_list(sets)
    return named if net is None and (named or has_functions) else None


def fit_net(task: CaseTask, net: Net, z_score: bool, n_folds: int) -> tuple[CaseNets, Target]:
    """A net that the user chose. With few cases, `n_folds` of them can stand in for validation."""
    cases, given = task.labelled.cases, task.options
    view: View
    if cases.features is not None:
        view = FeatureView.fit(cases, task.notes)
    else:
        view = SeriesView.fit(cases, z_score)
        net = net.with_defaults(**_net_defaults(view.length))
        if not isinstance(net, Custom):
            # Cropping would move what a net without pooling knows by its position.
            is_positional = getattr(net, "pool_to", None) == 0
            view = replace(view.with_departures(cases), crop=0 if is_positional else CROP)
    stopping = {"stop_iter": 20} if len(cases) >= MIN_CASES_TO_STOP_EARLY else {}
    options = given.completed(**series_training(len(cases), 1000), **stopping)
    if n_folds > 1 and not options.validation and given.validation is None:
        held_out = task.folds(n_folds)
    else:
        held_out = [task.validation_rows(options.setting("validation"))]
    # An optimiser that the user named gets the plain loss.
    smoothing = 0.0 if given.optimizer else LABEL_SMOOTHING
    return CaseNets.fit(task, view, net, options, held_out, smoothing)


def _net_defaults(length: int) -> dict[str, Any]:
    recurrent = {"patch": math.ceil(length / RECURRENT_STEPS), "pooling": "mean"}
    return recurrent | {"filters": (32, 32, 64, 64), "kernel_size": 9, "pool_to": 1}


def series_training(n_cases: int, n_steps: int) -> dict[str, Any]:
    return tuned_training(n_cases, n_steps, steps_per_epoch=10, epochs=(10, 120))
