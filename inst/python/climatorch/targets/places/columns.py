"""Arrays with a column for each place, which are worked on a block of places at a time."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from climatorch.io.tables import blocks

VALUES_PER_BLOCK = 500_000


class ByPlace:
    """For a dataclass whose arrays all have the places along their last axis."""

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: one for name, one in vars(self).items() if isinstance(one, np.ndarray)}

    def take(self, places: Any) -> Self:
        whole: Any = self
        return replace(whole, **{name: one[..., places] for name, one in self._arrays().items()})

    @classmethod
    def joined(cls, parts: Sequence[Any]) -> Self:
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts], axis=-1)
            for name in parts[0]._arrays()
        }
        return replace(parts[0], **arrays)


def place_blocks(n_places: int, n_rows: int) -> list[slice]:
    return list(blocks(n_places, max(1, VALUES_PER_BLOCK // max(1, n_rows))))


def spread_over(n_places: int, most: int) -> np.ndarray:
    """All the places or, of more than `most`, that many at random."""
    return np.sort(np.random.default_rng(0).permutation(n_places)[:most])


def column_quantiles(values: np.ndarray, levels: Any) -> np.ndarray:
    """(levels, columns). As `np.nanquantile`, which loops over the columns."""
    if not len(values):
        return np.full((len(levels), values.shape[1]), np.nan, values.dtype)
    ordered, last = np.sort(values, axis=0), ((~np.isnan(values)).sum(axis=0) - 1).clip(0)
    return rows_at(ordered, np.asarray(levels)[:, None] * last, last).astype(values.dtype)


def rows_at(table: np.ndarray, rows: np.ndarray, last: Any) -> np.ndarray:
    """Each column of `table` at fractional rows (..., columns), from 0 to `last`."""
    lower, columns = np.nan_to_num(rows).astype(int), np.arange(table.shape[1])
    low, high = table[lower, columns], table[np.minimum(lower + 1, last), columns]
    return low + (rows - lower) * (high - low)


def rows_of(table: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The inverse of `rows_at`, for ascending columns. A tie counts as passed."""
    rows = np.zeros(np.broadcast_shapes(values.shape, table.shape[1:]), np.float32)
    for low, high in itertools.pairwise(table):
        rows += np.where(
            values >= high, 1, ((values - low) / np.maximum(high - low, 1e-30)).clip(0, 1)
        )
    return rows


def column_means(values: np.ndarray, weight: float = 0, prior: Any = 0) -> np.ndarray:
    """Of the known values, joined by `weight` values equal to `prior`. NaN without any."""
    with np.errstate(divide="ignore", invalid="ignore"):
        total = np.nansum(values, axis=0, dtype=float) + weight * prior
        return total / ((~np.isnan(values)).sum(axis=0) + weight)
