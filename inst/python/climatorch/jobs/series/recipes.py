"""The defaults of the series classifier: one rule for all data."""

import math
from dataclasses import replace
from typing import Any

from climatorch.core.checks import as_list
from climatorch.features.sets import DEFAULT_SETS
from climatorch.jobs.cases.nets import ClassNets, ClassTask, View
from climatorch.jobs.series.ensemble import SeriesEnsemble
from climatorch.jobs.series.views import FeatureView, SeriesView
from climatorch.nets import MLP, Custom, Linear, Net
from climatorch.training.options import tuned_training

# With fewer cases, a validation part costs more accuracy than early stopping gains.
MIN_CASES_TO_STOP_EARLY = 500
ENSEMBLE_SIZE = 5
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


def fit(task: ClassTask, net: Net | None, z_score: bool) -> Any:
    cases = task.labelled.cases
    if net is None and cases.series is not None:
        return SeriesEnsemble.fit(task, z_score)
    if net is None:
        return _fit_mlp_ensemble(task, FeatureView.fit(cases, task.notes))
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
    options = task.options.completed(**_tuned_training(len(cases), 1000), **stopping)
    held = task.validation_rows(options.setting("validation"))
    # An optimiser that the user named gets the plain loss.
    smoothing = 0.0 if task.options.optimizer else LABEL_SMOOTHING
    return ClassNets.fit(task, view, net, options, [held], smoothing)


def _net_defaults(length: int) -> dict[str, Any]:
    recurrent = {"patch": math.ceil(length / RECURRENT_STEPS), "pooling": "mean"}
    return recurrent | {"filters": (32, 32, 64, 64), "kernel_size": 9, "pool_to": 1}


def _tuned_training(n_cases: int, n_steps: int) -> dict[str, Any]:
    return tuned_training(n_cases, n_steps, steps_per_epoch=10, epochs=(10, 120))


def _fit_mlp_ensemble(task: ClassTask, view: FeatureView) -> ClassNets:
    options = task.options.completed(**_tuned_training(len(task.labelled), 400))
    net = MLP(hidden_units=(256,), dropout=0.3)
    return ClassNets.fit(task, view, net, options, task.folds(ENSEMBLE_SIZE), LABEL_SMOOTHING)
