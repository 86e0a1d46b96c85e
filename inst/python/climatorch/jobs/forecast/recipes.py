"""The defaults of the forecaster: one rule for all data."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from climatorch.core.checks import one_of
from climatorch.core.errors import InputError
from climatorch.jobs.forecast.chronos import Chronos
from climatorch.jobs.forecast.linear_recipe import fit_linear
from climatorch.jobs.forecast.nets import ForecastNets
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.nets.base import Net
from climatorch.nets.forecasting import ANCHORS, Forecasting
from climatorch.nets.window_summary import WindowSummary
from climatorch.targets.losses import LOSSES
from climatorch.time.axis import TimeAxis
from climatorch.training.options import TrainOptions, tuned_training
from climatorch.training.trained import TrainedNet

# The most networks that learn from every row. Fewer do where the linear forecast counts for most.
FINAL_NETS = 2
# Validation losses closer than this differ by chance.
CLEAR_GAIN = 0.02
MIN_STEPS = 500
STEPS_FOR_TRIALS = 1400
STEPS_FOR_AUTO = 2400
SHORTEST_REACH = 40
STEPS_FOR_ONE_NET = 2000
WINDOWS_TO_CHOOSE_ANCHOR = 2000
SHORTEST_HISTORY = 8
CHRONOS_WINDOW = 1024
# With fewer whole horizons to validate on, a network could not be told from luck.
HORIZONS_FOR_A_NET = 10
NET_LEVELS = (0.1, 0.5, 0.9)


def window_for(net: Net | None, horizon: int, axis: TimeAxis, n_steps: int) -> tuple[int, int]:
    """A window for a record of `n_steps`, and how many of its steps may lie before a series."""
    steps_in_day = round(1 / axis.step_in_days()) if axis.step_in_days() < 1 else 1
    if isinstance(net, Chronos):
        return CHRONOS_WINDOW, CHRONOS_WINDOW - max(2, min(SHORTEST_HISTORY, n_steps // 5))
    if net is not None:
        return max(2, min(max(24, 2 * horizon, 2 * steps_in_day), 192, n_steps // 5)), 0
    wanted = min(max(128, 4 * horizon, 14 * steps_in_day), 512)
    window = max(2, min(wanted, n_steps * 3 // 5))
    return window, window - max(2, min(SHORTEST_HISTORY, n_steps // 5))


def resolve_loss(task: ForecastTask, loss: str) -> str:
    loss = one_of(loss, "loss", ("auto", *LOSSES))
    return loss if loss != "auto" else "mse" if any(k.is_skewed for k in task.kinds) else "mae"


def fit_named(
    task: ForecastTask, net: Net, loss: str, anchor: str, options: TrainOptions
) -> ForecastNets:
    # A forecast depends on where in the window things happen, so a CNN keeps every position.
    net = net.with_defaults(batch_norm=False, filters=(32, 32), kernel_size=5, pool_to=0)
    tuned = _tuned(task, STEPS_FOR_ONE_NET)
    # The whole schedule runs, and the best epoch is kept.
    options = options.completed(**tuned, stop_iter=tuned["epochs"])
    wrapped = _wrapped(task, net, _resolve_anchor(task, anchor))
    return ForecastNets([task.fit_net(wrapped, loss, options)], loss)


def _tuned(task: ForecastTask, n_steps: int) -> dict[str, Any]:
    """Windows whose targets overlap repeat each other, so a long horizon needs fewer epochs."""
    most = 15 if task.source.timeline.layout.horizon <= 48 else 5
    tuned = tuned_training(len(task.train), n_steps, steps_per_epoch=128, epochs=(2, most))
    enough = min(100, MIN_STEPS * tuned["batch_size"] // len(task.train))
    return tuned | {"penalty": 0.3, "epochs": max(tuned["epochs"], enough)}


def _wrapped(task: ForecastTask, net: Net, anchor: str) -> Forecasting:
    timeline = task.source.timeline
    return Forecasting(
        net, timeline.layout.horizon, timeline.n_targets, len(timeline.layout.roles.future), anchor
    )


def _resolve_anchor(task: ForecastTask, anchor: str) -> str:
    """For "auto", the anchor that is itself the best forecast of the training windows."""
    timeline, anchor = task.source.timeline, one_of(anchor, "anchor", ("auto", *ANCHORS))
    if not timeline.layout.target_history:
        if anchor not in ("auto", "none"):
            raise InputError(f"The anchor '{anchor}' needs `target_history`.")
        return "none"
    if anchor != "auto":
        return anchor
    if any(kind.often_zero for kind in task.kinds):
        return "none"
    origins = task.train[:: 1 + len(task.train) // WINDOWS_TO_CHOOSE_ANCHOR]
    windows = timeline.target_windows(origins)
    targets = timeline.truth(origins)
    anchors = {"last": windows[..., -1], "mean": windows.mean(axis=-1)}
    return min(anchors, key=lambda name: np.nanmean(np.abs(targets - anchors[name][:, None])))


def _summary_net(task: ForecastTask, anchor: str, joint: bool) -> Forecasting:
    timeline = task.source.timeline
    layout = timeline.layout
    n_history = timeline.n_targets * layout.target_history
    n_covariates = timeline.n_variables - timeline.n_targets
    first_calendar = n_history + n_covariates + len(layout.gap_flags)
    net = WindowSummary(
        n_history,
        n_covariates,
        (first_calendar, first_calendar + 2 * len(layout.cycles)),
        layout.horizon,
        anchor,
        joint,
        skewed=any(kind.often_zero for kind in task.kinds),
        hidden_units=(192, 128) if joint else (96,),
        # The further ahead, the more of the target is noise.
        dropout=min(0.15, 0.03 * math.log(layout.horizon)) if joint else 0.3,
        flag_limit=2,
    )
    return _wrapped(task, net, anchor)


def wants_nets(task: ForecastTask, given: TrainOptions) -> bool:
    is_asked = bool(set(given.given()) - {"device", "validation"})
    return bool(
        len(task.train) > 1 and task.n_validated >= (1e-9 if is_asked else HORIZONS_FOR_A_NET)
    )


def fit_auto(
    task: ForecastTask, loss: str, anchor: str, given: TrainOptions
) -> tuple[ForecastNets, ForecastNets | None]:
    """The model of all the rows and, if it has networks, the one that left the validation part out.

    A plain and a rich network are tried. Those that validate well are kept, and trained once more.
    """
    anchor, linear = _resolve_anchor(task, anchor), fit_linear(task.source, task.origins)
    if not wants_nets(task, given):
        return ForecastNets([], loss, linear), None
    timeline, layout = task.source.timeline, task.source.timeline.layout
    # Older steps would only let a network tell the date. The linear forecast reads them.
    reach = min(layout.window, max(SHORTEST_REACH, 3 * layout.horizon))
    task = replace(task, levels=NET_LEVELS, reach=reach)
    is_bent = any(scales.shift for scales in timeline.scales[: timeline.n_targets])
    # Quantiles also teach the spread, but a mean on a straight scale needs squared errors.
    needs_mean = any(kind.often_zero for kind in task.kinds) or (
        loss in ("mse", "rmse") and not is_bent
    )
    net_loss = "mse" if needs_mean else "quantile"
    tuned = _tuned(task, STEPS_FOR_TRIALS)
    trials = [
        task.fit_net(
            _summary_net(task, anchor, joint),
            net_loss,
            given.completed(**tuned, stop_iter=tuned["epochs"]),
        )
        for joint in ([False, True] if layout.target_history else [True])
    ]
    least = min(one.validation_loss for one in trials)
    kept = [one for one in trials if one.validation_loss <= (1 + CLEAR_GAIN) * least]
    validated = ForecastNets(kept, loss, fit_linear(task.source, task.train), net_loss=net_loss)
    validated = validated.blended(task)
    whole = replace(task, train=task.origins[:: task.stride], validation=task.validation[:0])
    # More networks are worth their time only where they clearly lead.
    n_more = min(FINAL_NETS, 1 + (validated.linear_share < 0.5)) * (validated.linear_share < 0.8)
    best = min(kept, key=lambda one: one.validation_loss)
    more = [
        whole.fit_net(best.net, net_loss, _final_options(best, whole, given)) for _ in range(n_more)
    ]
    return replace(validated, nets=kept + more, linear=linear), validated


def _final_options(trial: TrainedNet, task: ForecastTask, given: TrainOptions) -> TrainOptions:
    """A network that overfitted in its trial gets only as many epochs as were of use."""
    losses, tuned = trial.history.validation_loss, _tuned(task, STEPS_FOR_AUTO)
    if losses.min() < (1 - CLEAR_GAIN / 2) * losses.iloc[-1]:
        tuned["epochs"] = max(2, int(losses.idxmin()) + 1)
    return replace(given, stop_iter=None, validation=0.0).completed(**tuned)
