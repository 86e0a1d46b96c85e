"""All that is learned to standardise maps."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from climatorch.core import memory
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.samples.maps.layout import FieldLayout
from climatorch.samples.maps.maps import Maps
from climatorch.samples.scaling import Scaler
from climatorch.time.axis import TimeAxis
from climatorch.time.climatology import Climatology, seasonal_slope

# No real map lies this many standard deviations from the mean in most of its cells.
IMPLAUSIBLE_DEVIATIONS = 10
SAMPLED_MAPS = 50


@storable("map_scaler")
@dataclass(frozen=True)
class MapScaler:
    """Takes anomalies, scales each channel as a whole, and sets land and gaps to zero.

    Given anomalies are centred anew where their base period or trend reaches into later years, so
    that it drops out. `trend`, where one is removed, is each cell's change in a step.
    """

    climatology: Climatology | None
    has_data: np.ndarray
    channels: Scaler
    trend: np.ndarray | None = None

    @classmethod
    def fit(
        cls, maps: Maps, layout: FieldLayout, notes: Notes, detrend: bool = False
    ) -> "MapScaler":
        counts: Any = sum((~np.isnan(block.values)).sum(axis=0) for block in maps.blocks())
        has_data = counts > counts.max(axis=(1, 2), keepdims=True) / 2
        notes.add((~has_data & (counts > 0)).sum(), "cell", "masked for being mostly missing")
        trend = None
        if detrend or layout.is_detrended:
            trend = np.hstack(
                [seasonal_slope(c, maps.steps, layout.axis) for c in maps.cell_blocks()]
            )
        cycle = _climatology(maps, layout.axis, trend)
        if trend is None and _has_base_within(layout, maps):
            cycle = replace(cycle, coefficients=np.zeros_like(cycle.coefficients))
        squares, n_known, largest = np.zeros((3, len(has_data)))
        for block in maps.blocks():
            values = _anomalies(cycle, trend, layout.axis, block.values, block.steps)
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
        spreads = np.array(scales, np.float32)[:, None, None]
        return cls(
            cycle, has_data & np.isfinite(spreads), Scaler(np.zeros_like(spreads), spreads), trend
        )

    def centred_on(self, maps: Maps, axis: TimeAxis) -> "MapScaler":
        """With the seasonal cycle of other maps, such as a climate model's, and no trend."""
        return replace(self, climatology=_climatology(maps, axis), trend=None)

    def _scaled(
        self, axis: TimeAxis, values: np.ndarray, steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The standardised values, and the number of gaps in each map and channel."""
        values = self.channels.transform(
            _anomalies(self.climatology, self.trend, axis, values, steps)
        )
        missing = np.isnan(values)
        values[missing | ~self.has_data] = 0
        return values, (missing & self.has_data).sum(axis=(2, 3))

    def _prepared(self, axis: TimeAxis, values: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return self._scaled(axis, values, steps)[0]

    def transform(self, maps: Maps, layout: FieldLayout, notes: Notes) -> Maps:
        """Standardise the maps, and drop those in which a channel is mostly missing."""
        if self.climatology is not None:
            is_seen = self.climatology.rows_at(layout.axis.step_parts(maps.steps)) >= 0
            if not is_seen.any():
                raise InputError("The field has only seasons that the model never saw in training.")
            notes.add((~is_seen).sum(), "map", "skipped, being of a season that training lacked")
            maps = maps.take(is_seen)
        if maps.is_on_disk:
            gaps = np.vstack(
                [self._scaled(layout.axis, b.values, b.steps)[1] for b in maps.blocks()]
            )
            scaled = replace(maps, prepare=partial(self._prepared, layout.axis))
        else:
            values, gaps = self._scaled(layout.axis, maps.values, maps.steps)
            scaled = replace(maps, values=values)
        usable = (gaps <= self.has_data.sum(axis=(1, 2)) / 2).all(axis=1)
        if not usable.any():
            raise InputError(
                "Every map of the field is mostly missing where the model needs values."
            )
        dropped = [layout.axis.show(tick) for tick in layout.axis.step_ticks(maps.steps[~usable])]
        notes.add(len(dropped), "map", "skipped for being mostly missing", dropped)
        notes.add(gaps[usable].sum(), "missing cell value", "taken as no anomaly")
        scaled = scaled.take(usable)
        self._require_plausible(scaled, layout)
        return scaled

    def _require_plausible(self, maps: Maps, layout: FieldLayout) -> None:
        step = max(1, len(maps.steps) // min(SAMPLED_MAPS, memory.per_block(maps.map_bytes)))
        sample = maps.in_memory(slice(None, None, step)).values
        for at, name in enumerate(layout.channels):
            cells, spread = sample[:, at, self.has_data[at]], self.channels.scale[at].item()
            if cells.size and (typical := np.median(np.abs(cells))) > IMPLAUSIBLE_DEVIATIONS:
                raise InputError(
                    f"'{name}' typically lies {typical * spread:.3g} from the training "
                    f"mean, but in training it lay about {spread:.3g} from it. Check the "
                    "units, and whether both fields are raw or both are anomalies."
                )


def _climatology(maps: Maps, axis: TimeAxis, trend: np.ndarray | None = None) -> Climatology:
    parts, fits, done = axis.step_parts(maps.steps), [], 0
    for cells in maps.cell_blocks():
        own = slice(done, done := done + cells.shape[1])
        cells = cells if trend is None else cells - np.outer(maps.steps, trend[own]).astype("f4")
        fits.append(Climatology.of_field(cells, parts, axis))
    return replace(fits[0], coefficients=np.hstack([one.coefficients for one in fits]))


def _anomalies(
    cycle: Climatology | None, trend: Any, axis: TimeAxis, values: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    if cycle is None:
        return values
    cells = values.reshape(len(steps), -1)
    cells = cells if trend is None else cells - np.outer(steps, trend).astype(np.float32)
    return cycle.subtract(cells, axis.step_parts(steps)).reshape(values.shape)


def _has_base_within(layout: FieldLayout, maps: Maps) -> bool:
    """Whether the field holds anomalies against years that ended before the last training year."""
    if layout.is_raw or layout.is_detrended:
        return False
    last_year = layout.axis.step_parts(maps.steps)[:, 0].max()
    return bool(int(layout.anomaly_periods[0][-1].split("-")[0]) < last_year)
