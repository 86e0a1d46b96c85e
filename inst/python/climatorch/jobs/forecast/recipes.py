"""The defaults of the forecaster: one rule for all data."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from climatorch.core.checks import one_of
from climatorch.core.errors import InputError
from climatorch.jobs.forecast.history_ridge import fit_history_ridge
from climatorch.jobs.forecast.nets import ForecastNets
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.nets.base import Net
from climatorch.nets.forecasting import ANCHORS, Forecasting
from climatorch.nets.window_summary import WindowSummary
from climatorch.targets.losses import LOSSES
from climatorch.training.options import TrainOptions, tuned_training
from climatorch.training.trained import TrainedNet

N_NETS = 3
# Validation losses closer than this differ by chance.
CLEAR_GAIN = 0.02
MIN_STEPS = 600
STEPS_FOR_AUTO = 2400
STEPS_FOR_ONE_NET = 2000
WINDOWS_TO_CHOOSE_ANCHOR = 2000


def fit(
    task: ForecastTask, net: Net | None, loss: str, anchor: str, options: TrainOptions
) -> ForecastNets:
    loss = one_of(loss, "loss", ("auto", *LOSSES))
    if loss == "auto":
        loss = "mse" if any(kind.is_skewed for kind in task.kinds) else "mae"
    anchor = _resolve_anchor(task, one_of(anchor, "anchor", ("auto", *ANCHORS)))
    if net is None:
        return _fit_auto(task, loss, anchor, options)
    # A forecast depends on where in the window things happen, so a CNN keeps every position.
    net = net.with_defaults(batch_norm=False, filters=(32, 32), kernel_size=5, pool_to=0)
    tuned = _tuned(task, STEPS_FOR_ONE_NET)
    # The whole schedule runs, and the best epoch is kept.
    options = options.completed(**tuned, stop_iter=tuned["epochs"])
    return ForecastNets([task.fit_net(_wrapped(task, net, anchor), loss, options)], loss)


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
    timeline = task.source.timeline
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
    targets = task.source.at(origins).targets(torch.arange(len(origins))).cpu().numpy()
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
    )
    return _wrapped(task, net, anchor)


def _fit_auto(task: ForecastTask, loss: str, anchor: str, given: TrainOptions) -> ForecastNets:
    """Try a plain net and a rich one, then average several of the kind that validates better."""
    trials = [
        _trial(task, _summary_net(task, anchor, joint), loss, given)
        for joint in ([False, True] if task.source.timeline.layout.target_history else [True])
    ]
    plain, rich = trials[0], trials[-1]
    needed = max(CLEAR_GAIN, task.validation_noise)
    best = rich if rich.validation_loss < (1 - needed) * plain.validation_loss else plain
    options = replace(best.options, checkpoint=given.checkpoint)
    nets = [best, *(task.fit_net(best.net, loss, options) for _ in range(N_NETS - 1))]
    ridge = None if anchor == "none" else fit_history_ridge(task)
    return ForecastNets(nets, loss).blended(task, ridge)


def _trial(task: ForecastTask, net: Forecasting, loss: str, given: TrainOptions) -> TrainedNet:
    """A net that overfits is trained anew for fewer epochs, which beats keeping its best epoch."""
    tuned = _tuned(task, STEPS_FOR_AUTO)
    trained = task.fit_net(net, loss, given.completed(**tuned))
    losses = trained.history.validation_loss
    if given.epochs or losses.min() > (1 - CLEAR_GAIN) * trained.validation_loss:
        return trained
    shorter = task.fit_net(
        net, loss, given.completed(**tuned | {"epochs": max(2, int(losses.idxmin()) + 1)})
    )
    return min(trained, shorter, key=lambda one: one.validation_loss)
