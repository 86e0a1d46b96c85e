"""A field as the maps that a model reads, and all that is learned to standardise them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core import memory
from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.storage import storable
from climatorch.io.fields import assemble, axes, select, units
from climatorch.io.fields.axes import Field
from climatorch.samples.maps.disk import BYTES_PER_VALUE, DiskMaps
from climatorch.samples.maps.labels import keys_of
from climatorch.time import calendars
from climatorch.time.calendars import Clock
from climatorch.time.climatology import Climatology

# No real map lies this many standard deviations from the mean in most of its cells.
IMPLAUSIBLE_DEVIATIONS = 10
SAMPLED_MAPS = 50
OWNER = "the model's training field"
ANOMALY_CURE = (
    "Take anomalies() in the same way, with the training field as `reference`, or fit on the raw "
    "field."
)


@dataclass(frozen=True)
class Maps:
    """`values` has shape (maps, channels, rows, columns): one map for each member and tick.

    It is an array, or `DiskMaps` to which `prepare(values, ticks)` is applied on reading.
    """

    values: Any
    members: np.ndarray
    ticks: np.ndarray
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
            self, values=self.values[chosen], members=self.members[chosen], ticks=self.ticks[chosen]
        )

    def in_memory(self, chosen: Any = slice(None)) -> "Maps":
        maps = self._at(chosen)
        if not maps.is_on_disk:
            return maps
        assemble.require_room(math.prod(maps.values.shape))
        values = maps.values.load()
        return replace(
            maps, values=self.prepare(values, maps.ticks) if self.prepare else values, prepare=None
        )

    def blocks(self) -> Iterator["Maps"]:
        """All the maps in order, in parts that fit in memory."""
        step = memory.per_block(self.map_bytes) if self.is_on_disk else len(self.ticks)
        return (self.in_memory(slice(at, at + step)) for at in range(0, len(self.ticks), step))

    def cell_blocks(self) -> Iterator[np.ndarray]:
        """All the cells of unprepared maps in order, as (maps, cells) parts that fit in memory."""
        if not self.is_on_disk:
            return iter([self.values.reshape(len(self.ticks), -1)])
        step = memory.per_block(BYTES_PER_VALUE * len(self.ticks))
        n_cells = math.prod(self.values.shape[1:])
        return (self.values.cells(at, at + step) for at in range(0, n_cells, step))

    def histories(self, window: int) -> np.ndarray:
        """(maps, window): the position of each map, then of those before it; -1 where absent."""
        return self.shifted(-np.arange(window))

    def shifted(self, steps: np.ndarray) -> np.ndarray:
        """(maps, steps): the position of the same member's map so many steps later, or -1."""
        keys = keys_of(self.members, self.ticks)
        wanted = keys[:, None] + steps
        return pd.Index(keys).get_indexer(wanted.ravel()).reshape(wanted.shape)


@storable
@dataclass(frozen=True)
class FieldLayout:
    """What a new field must match. Nothing here is learned from values."""

    channels: dict[str, str]
    lat: np.ndarray
    lon: np.ndarray
    clock: Clock
    made_as: str

    @classmethod
    def of(cls, field: Field) -> "FieldLayout":
        parts = assemble.split_channels(field)
        channels = {name: str(parts[name].attrs.get("units", "")) for name in sorted(parts)}
        clock = Clock.of(select.require_dates(field))
        return cls(
            channels, field["lat"].values, field["lon"].values, clock, assemble.made_as(field)
        )

    @property
    def is_raw(self) -> bool:
        return self.made_as == "raw values"

    def read(self, field: Field) -> Maps:
        ticks = self._ticks(select.require_dates(field))
        if assemble.made_as(field) != self.made_as:
            cure = "Give it the raw field." if self.is_raw else ANOMALY_CURE
            raise InputError(
                f"The field holds {assemble.made_as(field)}, but the model was fitted on "
                f"{self.made_as}. {cure}"
            )
        values = np.stack(self._channels(axes.on_grid(field, self.lat, self.lon, OWNER)), axis=-3)
        names = field["member"].values.tolist() if "member" in field.dims else None
        n_members = len(names or [0])
        members = np.repeat(np.arange(n_members), len(ticks))
        return Maps(_one_map_each(values), members, np.tile(ticks, n_members), names)

    def _ticks(self, times: Any) -> np.ndarray:
        parts = calendars.date_parts(times)
        ticks = self.clock.ticks(parts)
        calendar = "standard" if self.clock.in_months else calendars.calendar_of(times)
        # Two or three scattered dates do not show a step.
        is_coarser = len(ticks) > 3 and np.diff(ticks).min() > 1
        if is_coarser or (np.diff(ticks) == 0).any() or calendar != self.clock.calendar:
            own = Clock.of(times) if len(times) > 1 else f"the {calendar} calendar"
            raise InputError(
                f"The field has a time step of {own}, but the model was fitted on a step of "
                f"{self.clock}. Bring the field to that step."
            )
        return ticks

    def _channels(self, field: Field) -> list[np.ndarray]:
        parts = assemble.split_channels(field)
        if len(parts) == len(self.channels) == 1 and assemble.UNNAMED in (*parts, *self.channels):
            parts = dict(zip(self.channels, parts.values(), strict=True))
        if absent := [name for name in self.channels if name not in parts]:
            raise InputError(f"The field has no {quoted(absent)}, only {quoted(parts)}.")
        values = []
        for name, wanted in self.channels.items():
            offset = units.offset_to(wanted, str(parts[name].attrs.get("units", "")), name, OWNER)
            values.append(parts[name].data + np.float32(offset * self.is_raw))
        return values


def _one_map_each(values: Any) -> Any:
    """Join the member and time axes. A Dask array is read now only if it fits in memory."""
    if isinstance(values, np.ndarray):
        return values.reshape(-1, *values.shape[-3:])
    values = np.concatenate(list(values)) if values.ndim == 5 else values
    fits = values.nbytes <= memory.budget()
    return values.compute(scheduler="synchronous") if fits else DiskMaps.of(values)


@storable
@dataclass(frozen=True)
class MapScaler:
    """Takes anomalies, scales each channel as a whole, and sets land and gaps to zero."""

    climatology: Climatology | None
    has_data: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, maps: Maps, layout: FieldLayout, notes: Notes) -> "MapScaler":
        counts: Any = sum((~np.isnan(block.values)).sum(axis=0) for block in maps.blocks())
        has_data = counts > counts.max(axis=(1, 2), keepdims=True) / 2
        notes.add((~has_data & (counts > 0)).sum(), "cell", "masked for being mostly missing")
        cycle = _climatology(maps, layout.clock) if layout.is_raw else None
        squares, n_known, largest = np.zeros((3, len(has_data)))
        for block in maps.blocks():
            values = _anomalies(cycle, layout.clock, block.values, block.ticks)
            for at, kept in enumerate(has_data):
                cells, raw = values[:, at, kept], block.values[:, at, kept]
                squares[at] += np.nansum(cells**2, dtype=float)
                n_known[at] += np.count_nonzero(~np.isnan(cells))
                largest[at] = np.fmax.reduce(np.abs(raw), axis=None, initial=largest[at])
        scales = []
        for at, name in enumerate(layout.channels):
            scale = np.sqrt(squares[at] / max(1, n_known[at]))
            # A channel that only repeats its seasonal cycle leaves float32's rounding.
            varies = scale > 1e-6 * largest[at]
            notes.add(not varies, "channel", "ignored for being empty or without anomalies", [name])
            scales.append(scale if varies else np.inf)
        if np.isinf(scales).all():
            raise InputError(
                "The training field is empty, or never varies from its seasonal cycle."
            )
        return cls(
            cycle, has_data & np.isfinite(scales)[:, None, None], np.array(scales, np.float32)
        )

    def _scaled(
        self, clock: Clock, values: np.ndarray, ticks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The standardised values, and the number of gaps in each map and channel."""
        values = _anomalies(self.climatology, clock, values, ticks) / self.scales[:, None, None]
        missing = np.isnan(values)
        values[missing | ~self.has_data] = 0
        return values, (missing & self.has_data).sum(axis=(2, 3))

    def _prepared(self, clock: Clock, values: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        return self._scaled(clock, values, ticks)[0]

    def transform(self, maps: Maps, layout: FieldLayout, notes: Notes) -> Maps:
        """Standardise the maps, and drop those in which a channel is mostly missing."""
        if maps.is_on_disk:
            gaps = np.vstack(
                [self._scaled(layout.clock, b.values, b.ticks)[1] for b in maps.blocks()]
            )
            scaled = replace(maps, prepare=partial(self._prepared, layout.clock))
        else:
            values, gaps = self._scaled(layout.clock, maps.values, maps.ticks)
            scaled = replace(maps, values=values)
        usable = (gaps <= self.has_data.sum(axis=(1, 2)) / 2).all(axis=1)
        if not usable.any():
            raise InputError(
                "Every map of the field is mostly missing where the model needs values."
            )
        dropped = [calendars.time_label(t) for t in layout.clock.times(maps.ticks[~usable])]
        notes.add(len(dropped), "map", "skipped for being mostly missing", dropped)
        notes.add(gaps[usable].sum(), "missing cell value", "taken as no anomaly")
        scaled = scaled.take(usable)
        self._require_plausible(scaled, layout)
        return scaled

    def _require_plausible(self, maps: Maps, layout: FieldLayout) -> None:
        step = max(1, len(maps.ticks) // min(SAMPLED_MAPS, memory.per_block(maps.map_bytes)))
        sample = maps.in_memory(slice(None, None, step)).values
        for at, name in enumerate(layout.channels):
            cells = sample[:, at, self.has_data[at]]
            if cells.size and (typical := np.median(np.abs(cells))) > IMPLAUSIBLE_DEVIATIONS:
                raise InputError(
                    f"'{name}' typically lies {typical * self.scales[at]:.3g} from the training "
                    f"mean, but in training it lay about {self.scales[at]:.3g} from it. Check the "
                    "units, and whether both fields are raw or both are anomalies."
                )


def _climatology(maps: Maps, clock: Clock) -> Climatology:
    parts = clock.parts(maps.ticks)
    fits = [Climatology.fit(cells, parts, clock.in_months) for cells in maps.cell_blocks()]
    return replace(fits[0], coefficients=np.hstack([one.coefficients for one in fits]))


def _anomalies(
    cycle: Climatology | None, clock: Clock, values: np.ndarray, ticks: np.ndarray
) -> np.ndarray:
    if cycle is None:
        return values
    return cycle.subtract(values.reshape(len(ticks), -1), clock.parts(ticks)).reshape(values.shape)
