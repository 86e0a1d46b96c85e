"""A field as the maps that a model reads, in memory or on disk."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core import memory
from climatorch.io.fields import assemble
from climatorch.samples.maps.disk import BYTES_PER_VALUE, DiskMaps
from climatorch.samples.maps.labels import DatedLabels, keys_of
from climatorch.time.splits import Record


@dataclass(frozen=True)
class Maps:
    """`values` has shape (maps, channels, rows, columns): one map for each member and step.

    It is an array, or `DiskMaps` to which `prepare(values, steps)` is applied on reading.
    """

    values: Any
    members: np.ndarray
    steps: np.ndarray
    member_names: list[Any] | None
    prepare: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None

    @property
    def is_on_disk(self) -> bool:
        return isinstance(self.values, DiskMaps)

    @property
    def map_bytes(self) -> int:
        return BYTES_PER_VALUE * math.prod(self.values.shape[1:])

    def take(self, kept: np.ndarray) -> "Maps":
        return self if kept.all() else self._at(kept)

    def _at(self, chosen: Any) -> "Maps":
        return replace(
            self, values=self.values[chosen], members=self.members[chosen], steps=self.steps[chosen]
        )

    def in_memory(self, chosen: Any = slice(None)) -> "Maps":
        maps = self._at(chosen)
        if not maps.is_on_disk:
            return maps
        assemble.require_room(math.prod(maps.values.shape))
        values = maps.values.load()
        return replace(
            maps, values=self.prepare(values, maps.steps) if self.prepare else values, prepare=None
        )

    def blocks(self) -> Iterator["Maps"]:
        """All the maps in order, in parts that fit in memory."""
        step = memory.per_block(self.map_bytes) if self.is_on_disk else len(self.steps)
        return (self.in_memory(slice(at, at + step)) for at in range(0, len(self.steps), step))

    def cell_blocks(self) -> Iterator[np.ndarray]:
        """All the cells of unprepared maps in order, as (maps, cells) parts that fit in memory."""
        if not self.is_on_disk:
            return iter([self.values.reshape(len(self.steps), -1)])
        step = memory.per_block(BYTES_PER_VALUE * len(self.steps))
        n_cells = math.prod(self.values.shape[1:])
        return (self.values.cells(at, at + step) for at in range(0, n_cells, step))

    def histories(self, window: int) -> np.ndarray:
        """(maps, window): the position of each map, then of those before it; -1 where absent."""
        return self.shifted(-np.arange(window))

    def shifted(self, shifts: np.ndarray) -> np.ndarray:
        """(maps, shifts): the position of the same member's map so many steps later, or -1."""
        keys = keys_of(self.members, self.steps)
        wanted = keys[:, None] + shifts
        return pd.Index(keys).get_indexer(wanted.ravel()).reshape(wanted.shape)


@dataclass(frozen=True)
class LabelledMaps:
    """A field and its labels on one time axis: the samples of a field model."""

    layout: Any
    maps: Maps
    labels: DatedLabels

    @cached_property
    def has_label(self) -> np.ndarray:
        """Mark the maps that have a label at some lead."""
        return ~np.isnan(self.labels.ahead(self.maps.members, self.maps.steps)).all(axis=1)

    @property
    def splitter(self) -> Record:
        steps, axis = np.unique(self.maps.steps[self.has_label]), self.layout.axis
        return Record(axis.step_ticks(steps), axis)
