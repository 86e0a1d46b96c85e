"""What importance shuffles in a forecaster: each variable, and each band of its lags."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from climatorch.core.notes import Notes
from climatorch.samples.windows.origins import origins_in
from climatorch.samples.windows.timeline import Timeline
from climatorch.scores.shuffles import ShuffledInput, Shuffles, chosen_leads, sampled, swapped_block
from climatorch.time.splits import ALWAYS, time_blocks
from climatorch.training.windows import WindowSource

MAX_WINDOWS = 1000
Inputs = tuple[np.ndarray, np.ndarray | None]


def window_shuffles(
    timeline: Timeline, predictor: Any, unseen: int, lead: Any, notes: Notes
) -> Shuffles:
    """Of the windows whose leads lie at or after the tick `unseen`."""
    horizon = timeline.layout.horizon
    leads = chosen_leads(lead, range(1, horizon + 1))
    origins = origins_in(timeline, unseen, ALWAYS, notes, "held-out")
    origins = sampled(
        timeline.with_a_trusted_lead(origins),
        min(MAX_WINDOWS, predictor.most_windows),
        "window",
        notes,
    )
    inputs = WindowSource(timeline, torch.device("cpu")).arrays(origins)

    def in_units(scaled: np.ndarray) -> np.ndarray:
        """Several targets have no unit in common but their own scales."""
        return (scaled if is_scaled else timeline.in_own_units(scaled, origins, 0))[:, leads]

    is_scaled, power = timeline.n_targets > 1, 1 + (predictor.loss in ("mse", "rmse"))
    truth = in_units(timeline.truth(origins))
    is_known = np.isfinite(truth).any(axis=(1, 2))

    def losses(changed: Inputs) -> np.ndarray:
        forecasts = np.median(predictor.from_windows(*changed), axis=-1)
        errors = np.abs(in_units(forecasts) - truth)
        return np.nanmean(errors[is_known] ** power, axis=(1, 2))

    name = "scaled " * is_scaled + ("MSE" if power == 2 else "MAE")
    steps = timeline.ticks_at(origins[is_known]) // timeline.panel.step
    blocks = time_blocks(steps, horizon)
    return Shuffles(inputs, len(origins), list(_parts(timeline, inputs)), losses, name, blocks)


def _parts(timeline: Timeline, inputs: Inputs) -> Iterator[ShuffledInput]:
    layout, window = timeline.layout, timeline.layout.window
    names = layout.roles.variables[0 if layout.target_history else timeline.n_targets :]
    for name, swap in zip(names, variable_swaps(timeline, inputs).values(), strict=True):
        yield {"kind": "variable", "input": str(name)}, swap
    first = len(names) + len(layout.gap_flags)
    widths = {f"cycle of the {cycle}": 2 for cycle in layout.cycles}
    widths |= {f"bearing of {layout.roles.targets[at]}": 2 for at in layout.directions}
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


def variable_swaps(timeline: Timeline, inputs: Inputs) -> dict[int, Callable[[np.ndarray], Inputs]]:
    """For each variable that is an input, by its position: the inputs with it taken from donors."""
    first = 0 if timeline.layout.target_history else timeline.n_targets
    first_future = timeline.n_variables - len(timeline.layout.roles.future)
    return {
        at: partial(
            _swap,
            inputs,
            (at - first,),
            (slice(None), at - first_future) if at >= first_future else None,
        )
        for at in range(first, timeline.n_variables)
    }


def _swap(inputs: Inputs, past: tuple, ahead: tuple | None, donors: np.ndarray) -> Inputs:
    windows, future = inputs
    if ahead is not None and future is not None:
        future = swapped_block(future, ahead, donors)
    return swapped_block(windows, past, donors), future
