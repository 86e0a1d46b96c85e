"""A field as the maps that a model reads, and all that is learned to standardise them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.checks import quoted
from climatorch.data.fields import assemble, axes, calendars, select, units
from climatorch.data.fields.axes import Field
from climatorch.data.fields.calendars import Clock
from climatorch.data.fields.climatology import Climatology
from climatorch.data.fields.targets import keys_of
from climatorch.data.notes import Notes
from climatorch.errors import InputError
from climatorch.storage import storable

# No real map lies this many standard deviations from the mean in most of its cells.
IMPLAUSIBLE_DEVIATIONS = 10
OWNER = "the model's training field"
ANOMALY_CURE = (
    "Take anomalies() in the same way, with the training field as `reference`, or fit on the raw "
    "field."
)


@dataclass(frozen=True)
class Maps:
    """`values` has shape (maps, channels, rows, columns): one map for each member and tick."""

    values: np.ndarray
    members: np.ndarray
    ticks: np.ndarray
    member_names: list[Any] | None

    def take(self, kept: np.ndarray) -> "Maps":
        if kept.all():
            return self
        return Maps(self.values[kept], self.members[kept], self.ticks[kept], self.member_names)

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
        return Maps(
            values.reshape(-1, *values.shape[-3:]), members, np.tile(ticks, n_members), names
        )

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
            values.append(parts[name].values + np.float32(offset * self.is_raw))
        return values


@storable
@dataclass(frozen=True)
class MapScaler:
    """Takes anomalies, scales each channel as a whole, and sets land and gaps to zero."""

    climatology: Climatology | None
    has_data: np.ndarray
    scales: np.ndarray

    @classmethod
    def fit(cls, maps: Maps, layout: FieldLayout, notes: Notes) -> "MapScaler":
        counts = (~np.isnan(maps.values)).sum(axis=0)
        has_data = counts > counts.max(axis=(1, 2), keepdims=True) / 2
        notes.add((~has_data & (counts > 0)).sum(), "cell", "masked for being mostly missing")
        cycle = None
        if layout.is_raw:
            rows, parts = maps.values.reshape(len(maps.ticks), -1), layout.clock.parts(maps.ticks)
            cycle = Climatology.fit(rows, parts, layout.clock.in_months)
        values = cls(cycle, has_data, np.ones(0))._anomalies(maps, layout.clock)
        scales = []
        for at, name in enumerate(layout.channels):
            cells, raw = values[:, at, has_data[at]], maps.values[:, at, has_data[at]]
            scale = np.sqrt(np.nanmean(cells**2, dtype=float)) if cells.size else 0.0
            # A channel that only repeats its seasonal cycle leaves float32's rounding.
            varies = cells.size and scale > 1e-6 * np.nanmax(np.abs(raw))
            notes.add(not varies, "channel", "ignored for being empty or without anomalies", [name])
            scales.append(scale if varies else np.inf)
        if np.isinf(scales).all():
            raise InputError(
                "The training field is empty, or never varies from its seasonal cycle."
            )
        return cls(
            cycle, has_data & np.isfinite(scales)[:, None, None], np.array(scales, np.float32)
        )

    def _anomalies(self, maps: Maps, clock: Clock) -> np.ndarray:
        if self.climatology is None:
            return maps.values
        rows = maps.values.reshape(len(maps.ticks), -1)
        return self.climatology.subtract(rows, clock.parts(maps.ticks)).reshape(maps.values.shape)

    def transform(self, maps: Maps, layout: FieldLayout, notes: Notes) -> Maps:
        """Standardise the maps, and drop those in which a channel is mostly missing."""
        values = self._anomalies(maps, layout.clock) / self.scales[:, None, None]
        gaps = (np.isnan(values) & self.has_data).sum(axis=(2, 3))
        usable = (gaps <= self.has_data.sum(axis=(1, 2)) / 2).all(axis=1)
        if not usable.any():
            raise InputError(
                "Every map of the field is mostly missing where the model needs values."
            )
        dropped = [calendars.time_label(t) for t in layout.clock.times(maps.ticks[~usable])]
        notes.add(len(dropped), "map", "skipped for being mostly missing", dropped)
        notes.add(gaps[usable].sum(), "missing cell value", "taken as no anomaly")
        values[np.isnan(values) | ~self.has_data] = 0
        scaled = replace(maps, values=values).take(usable)
        self._require_plausible(scaled.values, layout)
        return scaled

    def _require_plausible(self, values: np.ndarray, layout: FieldLayout) -> None:
        sample = values[:: max(1, len(values) // 50)]
        for at, name in enumerate(layout.channels):
            cells = sample[:, at, self.has_data[at]]
            if cells.size and (typical := np.median(np.abs(cells))) > IMPLAUSIBLE_DEVIATIONS:
                raise InputError(
                    f"'{name}' typically lies {typical * self.scales[at]:.3g} from the training "
                    f"mean, but in training it lay about {self.scales[at]:.3g} from it. Check the "
                    "units, and whether both fields are raw or both are anomalies."
                )
