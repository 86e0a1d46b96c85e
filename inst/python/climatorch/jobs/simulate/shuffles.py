"""What importance shuffles in a simulator: each driver with all its past, and each attribute."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from climatorch.core.notes import Notes
from climatorch.jobs.simulate.ensemble import SimulationModel
from climatorch.samples.driven.layout import DriverLayout, Inputs
from climatorch.scores.shuffles import ShuffledInput, Shuffles, sampled, swapped_block
from climatorch.time.splits import time_blocks

MAX_STRETCHES = 300
FEWEST_STRETCHES = 12
LONGEST_STRETCH = 64


def stretch_shuffles(
    inputs: Inputs,
    actual: np.ndarray,
    layout: DriverLayout,
    model: SimulationModel,
    device: torch.device,
    notes: Notes,
) -> Shuffles:
    """`actual` has NaN for all but the held-out values."""
    is_scored = np.isfinite(actual).any(axis=1) & (inputs.age >= layout.warm_up)
    scored = np.flatnonzero(is_scored)
    length = int(
        np.clip(len(scored) // FEWEST_STRETCHES, 1, min(LONGEST_STRETCH, layout.warm_up + 1))
    )
    # Each stretch ends at the last scored step of its piece of time.
    pieces = np.column_stack([inputs.series[scored], inputs.steps[scored] // length])
    ends = sampled(
        scored[np.diff(pieces, axis=0, append=[[-1, 0]]).any(axis=1)], MAX_STRETCHES, "run", notes
    )
    members = model.parts[0].members
    rows = ends[:, None] + np.arange(1 - length - (members.lead_in if members else 0), 1)
    rows = np.maximum(rows, inputs.offsets[inputs.series[ends], None])
    cut = inputs.cut(rows.ravel(), np.full(len(rows), rows.shape[1]))
    cut = replace(cut, steps=(inputs.steps[ends, None] + np.arange(1 - rows.shape[1], 1)).ravel())
    truth = np.where(is_scored[rows[:, -length:], None], actual[rows[:, -length:]], np.nan)
    is_scaled = actual.shape[1] > 1
    units = np.nan_to_num(np.nanstd(truth, axis=(0, 1))) + 1e-300 if is_scaled else 1

    def losses(changed: Inputs) -> np.ndarray:
        found = model(changed, device).point.reshape(*rows.shape, -1)[:, -length:]
        return np.nanmean(((found - truth) / units) ** 2, axis=(1, 2))

    blocks = time_blocks(inputs.steps[ends], length, layout.warm_up // 2)
    return Shuffles(
        cut, len(rows), list(_parts(cut, layout)), losses, "scaled " * is_scaled + "MSE", blocks
    )


def _parts(inputs: Inputs, layout: DriverLayout) -> Iterator[ShuffledInput]:
    waves = [f"cycle of the {cycle}" for cycle in layout.cycles for _ in range(2)]
    channels = [str(layout.roles.past[one.driver]) for one in layout.channels] + waves
    for part, owners in (
        ("channels", channels),
        ("static", list(map(str, layout.attributes.owners))),
    ):
        for name in dict.fromkeys(owners):
            yield (
                {"kind": "variable", "input": name},
                partial(_swap, inputs, part, np.array(owners) == name),
            )


def _swap(inputs: Inputs, part: str, columns: np.ndarray, donors: np.ndarray) -> Inputs:
    values = getattr(inputs, part)
    by_stretch = values.reshape(len(donors), -1, len(columns))
    changed: Any = swapped_block(by_stretch, (slice(None), columns), donors).reshape(values.shape)
    return replace(inputs, **{part: changed})
