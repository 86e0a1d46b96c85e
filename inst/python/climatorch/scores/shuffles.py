"""What a job hands to permutation importance: its inputs, and ways to shuffle parts of them."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from climatorch.core.checks import as_list, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes

MIN_ROWS = 2
# An input's description, and a function from each row's donor to the inputs with that one swapped.
ShuffledInput = tuple[dict[str, Any], Callable[[np.ndarray], Any]]


def other_rows(n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """A shuffle that leaves no row in its place."""
    order = rng.permutation(n_rows)
    return np.roll(order, 1)[np.argsort(order)]


@dataclass(frozen=True)
class Shuffles:
    """`losses` maps inputs to one loss for each entry of `blocks`, the independent units."""

    inputs: Any
    n_rows: int
    parts: list[ShuffledInput]
    losses: Callable[[Any], np.ndarray]
    loss_name: str
    blocks: np.ndarray
    donors: Callable[[int, np.random.Generator], np.ndarray] = other_rows


def sampled(rows: np.ndarray, limit: int, what: str, notes: Notes) -> np.ndarray:
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"Importance is measured on {what}s that the model was not trained on, but the data "
            f"has {len(rows)} with a known outcome. Fit with a test part, or give new data."
        )
    notes.add(max(0, len(rows) - limit), f"held-out {what}", f"passed over, for a random {limit:,}")
    return np.sort(np.random.default_rng(0).permutation(rows)[:limit])


def chosen_leads(lead: Any, leads: Sequence[int]) -> np.ndarray:
    if unknown := [one for one in as_list(lead) if one not in leads]:
        raise InputError(f"`lead` must be among {quoted(leads)}, not {quoted(unknown)}.")
    return np.isin(leads, as_list(lead) or leads)


def swapped_block(values: np.ndarray, block: tuple[Any, ...], donors: np.ndarray) -> np.ndarray:
    changed = values.copy()
    changed[:, *block] = values[:, *block][donors]
    return changed


def grid_parts(
    values: np.ndarray, axes: dict[str, np.ndarray], names: Sequence[Any], n_patches: int
) -> Iterator[ShuffledInput]:
    """Nearly square patches of (rows, channels, height, width), then each of several channels.

    `axes` names the vertical and the horizontal axis, and gives the edges of their cells.
    """
    edges, titles = list(axes.values()), dict(zip(("y_axis", "x_axis"), axes, strict=True))
    side = max(1, np.sqrt(values[0, 0].size / n_patches))
    cuts = [np.linspace(0, n, max(1, round(n / side)) + 1).astype(int) for n in values.shape[2:]]
    for rows, columns in itertools.product(*map(itertools.pairwise, cuts)):
        (y_min, y_max), (x_min, x_max) = (
            sorted(edges[0][list(rows)]),
            sorted(edges[1][list(columns)]),
        )
        place = {"x_min": x_min, "x_max": x_max, "y_min": y_min, "y_max": y_max}
        name = f"x {x_min:g} to {x_max:g}, y {y_min:g} to {y_max:g}"
        block = (slice(None), slice(*rows), slice(*columns))
        yield {"kind": "map", "input": name} | place | titles, partial(swapped_block, values, block)
    for position, name in enumerate(names if len(names) > 1 else ()):
        yield {"kind": "variable", "input": str(name)}, partial(swapped_block, values, (position,))
