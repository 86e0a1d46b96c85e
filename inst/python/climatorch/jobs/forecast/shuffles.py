"""What importance shuffles in a forecaster: each variable, and each band of its lags."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from climatorch.core.notes import Notes
from climatorch.jobs.forecast.nets import ForecastNets
from climatorch.samples.windows.timeline import Timeline
from climatorch.scores.shuffles import ShuffledInput, Shuffles, chosen_leads, sampled, swapped_block
from climatorch.time.splits import ALWAYS, time_blocks
from climatorch.training.windows import WindowSource

MAX_WINDOWS = 1000
Inputs = tuple[np.ndarray, np.ndarray | None]


def window_shuffles(
    timeline: Timeline, predictor: ForecastNets, unseen: int, lead: Any, notes: Notes
) -> Shuffles:
    """Of the windows whose leads lie at or after the tick `unseen`."""
    horizon = timeline.layout.horizon
    leads = chosen_leads(lead, range(1, horizon + 1))
    origins = timeline.origins(unseen, ALWAYS, 1, notes, "held-out")
    origins = sampled(origins, MAX_WINDOWS, "window", notes)
    batches = WindowSource(timeline, torch.device("cpu")).at(origins)
    rows = torch.arange(len(origins))
    inputs: Any = tuple(x if x is None else x.numpy() for x in batches.inputs(rows, False))
    truth = batches.targets(rows).numpy()[:, leads]
    is_known = np.isfinite(truth).any(axis=(1, 2))
    # Several targets have no unit in common but their own scales.
    is_scaled, power = timeline.n_targets > 1, 1 + (predictor.loss in ("mse", "rmse"))
    unit = 1 if is_scaled else timeline.target_scales(origins)[1]

    def losses(changed: Inputs) -> np.ndarray:
        forecasts = np.median(predictor.from_windows(*changed), axis=-1)
        errors = np.abs((forecasts[:, leads] - truth) * unit)
        return np.nanmean(errors[is_known] ** power, axis=(1, 2))

    name = "scaled " * is_scaled + ("MSE" if power == 2 else "MAE")
    steps = timeline.ticks_at(origins[is_known]) // timeline.panel.step
    blocks = time_blocks(steps, horizon)
    return Shuffles(inputs, len(origins), list(_parts(timeline, inputs)), losses, name, blocks)


def _parts(timeline: Timeline, inputs: Inputs) -> Iterator[ShuffledInput]:
    layout, window = timeline.layout, timeline.layout.window
    names = layout.roles.variables[0 if layout.target_history else timeline.n_targets :]
    future = layout.roles.future
    for channel, name in enumerate(names):
        ahead = (slice(None), future.index(name)) if name in future else None
        yield {"kind": "variable", "input": str(name)}, partial(_swap, inputs, (channel,), ahead)
    first = len(names) + len(layout.gap_flags)
    widths = {f"cycle of the {cycle}": 2 for cycle in layout.cycles}
    for name, width in (widths | {s.name: len(s.levels) or 1 for s in layout.statics}).items():
        block, first = (slice(first, first + width),), first + width
        yield {"kind": "variable", "input": str(name)}, partial(_swap, inputs, block, None)
    bands = np.unique(np.minimum([0, *2 ** np.arange(window.bit_length() + 1)], window))
    for (channel, name), (new, old) in itertools.product(
        enumerate(names), itertools.pairwise(bands)
    ):
        lag = f"{new}" if old == new + 1 else f"{new}-{old - 1}"
        swap = partial(_swap, inputs, (channel, slice(window - old, window - new)), None)
        yield {"kind": "lag", "input": str(name), "lag": lag}, swap


def _swap(inputs: Inputs, past: tuple, ahead: tuple | None, donors: np.ndarray) -> Inputs:
    windows, future = inputs
    if ahead is not None and future is not None:
        future = swapped_block(future, ahead, donors)
    return swapped_block(windows, past, donors), future
