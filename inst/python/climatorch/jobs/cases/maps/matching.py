"""Matching a scene's bands, and the size of its numbers, to those of training."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from climatorch.core.checks import as_list, number, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields.assemble import UNNAMED
from climatorch.samples.scaling import Scaler, medians

# Reflectances and indices are often stored as whole numbers, times this.
STORAGE_FACTOR = 10_000
# How many times larger or smaller than in training a scene's values may typically be: a lake is
# far darker than the land, but nothing is far brighter.
MOST_LARGER = 6
MOST_SMALLER = 50


def scene_bands(
    wanted: Sequence[Any], are_named: bool, present: list[str], given: Any
) -> list[str]:
    """The scene's band for each of the model's. `given` lists them, if the user did."""
    if given is not None:
        chosen = [str(name) for name in as_list(given)]
        if len(chosen) == len(wanted) and set(chosen) <= set(present):
            return chosen
    elif not are_named or present == [UNNAMED]:
        if len(present) == len(wanted):
            return present
    else:
        found = [_named_like(str(name), present) for name in wanted]
        if all(len(one) == 1 for one in found) and len({one[0] for one in found}) == len(found):
            return [one[0] for one in found]
    raise InputError(
        f"The model reads {quoted(wanted, 20)}, but the raster has {quoted(present, 20)}. Give "
        f"`bands`: the raster's names for {'it' if len(wanted) == 1 else 'them, in that order'}."
    )


def _named_like(name: str, present: list[str]) -> list[str]:
    """By the whole name or else as a word of it, such as of a file's name, in any case."""
    word = re.compile(rf"(?<![a-z0-9]){re.escape(name.lower())}(?![a-z0-9])")
    whole = [one for one in present if one.lower() == name.lower()]
    return whole or [one for one in present if word.search(one.lower())]


def matched_scales(
    sample: np.ndarray, training: Scaler, names: Sequence[Any], given: Any, notes: Notes
) -> np.ndarray:
    """What to multiply each band by. `sample` is (bands, values)."""
    usual = np.hypot(training.centre, training.scale)
    sizes, middles = medians(np.abs(sample)), medians(sample)
    # Most days are dry, so a median may be zero.
    sizes = np.fmax(sizes, np.nan_to_num(np.abs(sample)).mean(axis=1))
    if given is not None:
        return np.full(len(names), number(given, "scale", low=1e-30), np.float32)
    factors = np.array([1, 1 / STORAGE_FACTOR, STORAGE_FACTOR])[:, None]
    ratios = factors * sizes / usual
    suits = (
        (ratios < MOST_LARGER)
        & (ratios > 1 / MOST_SMALLER)
        & ~training.far_outside(factors * middles)
    )
    # Only a close match is evidence of another scale.
    suits[1:] &= ratios[1:] > 1 / MOST_LARGER
    suits[0] |= ~(sizes > 0)
    if not (is_matched := suits.any(axis=0)).all():
        at = is_matched.argmin()
        raise InputError(
            f"In the raster, '{names[at]}' is typically {middles[at]:.4g}, but in training it ran "
            f"from {training.low[at]:.4g} to {training.high[at]:.4g}. Convert its units, or give "
            "`scale`, which is 1 if the values are right."
        )
    chosen = factors[suits.argmax(axis=0), 0]
    for factor, verb in zip(factors[1:, 0], ("divided", "multiplied"), strict=True):
        changed = [name for name, one in zip(names, chosen, strict=True) if one == factor]
        notes.add(len(changed), "band", f"{verb} by {STORAGE_FACTOR:,} to match training", changed)
    return chosen.astype(np.float32)
