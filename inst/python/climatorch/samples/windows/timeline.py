"""A forecaster's series, scaled and filled from the past."""

import itertools
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.io.panel import Panel, offsets_of
from climatorch.io.tables import column, series_names
from climatorch.samples.scaling import typical_values
from climatorch.samples.windows.fitting import QUARTER_TURN
from climatorch.samples.windows.layout import ForecastLayout, TargetTraits
from climatorch.samples.windows.scales import KnownValues, SeriesScales
from climatorch.samples.windows.screening import repeats_so_far, run_lengths, wild_values
from climatorch.time.cycles import cycle_columns
from climatorch.time.seasons import Seasons
from climatorch.time.splits import ALWAYS, Record

# In deviations. Far beyond this, float32 would overflow in a network.
TARGET_LIMIT = 1e6


@dataclass(frozen=True)
class Windows:
    """A long table as a forecaster's samples. Which windows it offers depends on the fit."""

    table: LongTable
    index: Hashable

    @cached_property
    def splitter(self) -> Record:
        return self.table.record(self.index)


class Timeline:
    """Series end to end, each between the layout's padding and `horizon` spare steps.

    The channels of `panel.values` are the targets, the past and future covariates, the gap flags,
    the calendar, and the sine and cosine of each direction. An origin is the row of a window's last
    step. `actual` has the targets in their own units. A `trusted` one may be learned from.

    A series that the fit never saw is scaled by its rows before the tick `known_until`.
    """

    def __init__(
        self, table: LongTable, layout: ForecastLayout, notes: Notes, known_until: int = ALWAYS
    ) -> None:
        self.table, self.layout, self._known_until = table, layout, known_until
        roles, padding = layout.roles, layout.padding
        placed = table.placement(roles.index, layout.axis)
        self.axis, self.lengths = placed.axis, np.diff(placed.offsets) + padding
        self.n_targets, self.n_variables = len(roles.targets), len(roles.variables)
        n_waves = len(layout.cycles) + len(layout.directions)
        offsets = offsets_of(self.lengths + layout.horizon)
        values = np.zeros(
            (offsets[-1], self.n_variables + len(layout.gap_flags) + 2 * n_waves), "f4"
        )
        starts = placed.starts - padding * max(self.axis.step, 1)
        self.panel = Panel(values, offsets, table.ids, roles.variables, starts, self.axis)
        self.observed = np.zeros((offsets[-1], self.n_variables), dtype=bool)
        self.trusted = np.zeros((offsets[-1], self.n_targets), dtype=bool)
        self.actual = np.empty((offsets[-1], self.n_targets))
        self._is_data = np.ones(offsets[-1], dtype=bool)
        self._is_data[(offsets[1:, None] - 1 - np.arange(layout.horizon)).ravel()] = False
        self._is_data[(offsets[:-1, None] + np.arange(padding)).ravel()] = False
        self.names = series_names(table.ids)
        self.static = np.hstack(
            [np.empty((len(self.names), 0))]
            + [c.encode(table.per_series(column(table.frame, c.name))) for c in layout.statics]
        ).astype(np.float32)
        self.is_known = ~np.isnan(self.static).any(axis=1)
        self.seasons = Seasons(layout.waves, self.axis, self.panel.ticks())
        self.scales: list[SeriesScales] = []
        self._usual: dict[int, np.ndarray] = {}
        self.typical = np.array([self._read_variable(i, notes) for i in range(self.n_variables)])
        self._note_gaps(notes)
        self._add_flags_and_waves()

    def _column(self, position: int, notes: Notes) -> np.ndarray:
        """One variable in its own units, with NaN where it has no value."""
        name, values = self.panel.variables[position], np.full(len(self._is_data), np.nan)
        is_optional = position < self.n_targets and not self.layout.target_history
        if not is_optional or name in self.table.frame.columns:
            roles = self.layout.roles
            given = self.table.panel([name], roles.index, notes, roles.levels)
            values[self._is_data] = given.values[:, 0]
        return values

    def _read_variable(self, position: int, notes: Notes) -> float:
        values, name = self._column(position, notes), self.panel.variables[position]
        typical = typical_values(values[:, None])[0]
        scale = self.layout.scales[position]
        self.scales.append(scales := scale.of_series(self.names, partial(self._history, values)))
        if position < self.n_targets and scales.cycles.size:
            self._usual[position] = np.zeros(len(values), np.float32)
        # Other units draw a warning, and are no slip.
        may_slip, n_wild = not scale.pooled.far_outside(typical)[0], 0
        for series, (start, stop) in enumerate(itertools.pairwise(self.panel.offsets)):
            own, (low, high) = values[start:stop], scales.plausible[series]
            if may_slip and (wild := (own < low) | (own > high)).any():
                own[wild], n_wild = np.nan, n_wild + wild.sum()
            if position in self._usual:
                self._usual[position][start:stop] = self._cycle(
                    slice(start, stop), series, position
                )
            scaled = self.scaled(own, slice(start, stop), series, position)
            self.panel.values[start:stop, position] = self._filled(scaled)
        notes.add(n_wild, "value", "read as missing for lying absurdly far from the others", [name])
        self.observed[:, position] = ~np.isnan(values)
        if position < self.n_targets:
            self.actual[:, position] = values
            self.trusted[:, position] = self.observed[:, position] & ~self._stuck(
                values, position, notes
            )
        return typical

    def _history(self, values: np.ndarray, series: np.ndarray) -> KnownValues:
        """At least one window, which every forecast has seen."""
        n_known = -((self.panel.starts[series] - self._known_until) // self.panel.step)
        n_known = np.minimum(np.maximum(n_known, self.layout.window), self.lengths[series])
        first = self.panel.offsets[series]
        own = [values[at : at + n] for at, n in zip(first, n_known, strict=True)]
        return KnownValues(
            [np.where(wild_values(one), np.nan, one) for one in own], first, self.seasons
        )

    def _stuck(self, values: np.ndarray, target: int, notes: Notes) -> np.ndarray:
        traits = self.layout.traits[target] if self.layout.traits else TargetTraits()
        stuck = repeats_so_far(values, traits.resting) > traits.longest_run
        where = self.panel.named(np.unique(self.panel.series_of(np.flatnonzero(stuck))))
        reason = "taken for a stuck sensor's, and left out of training and calibration"
        notes.add(stuck.sum(), "value", f"of '{self.panel.variables[target]}' {reason}", where)
        return stuck

    def _note_gaps(self, notes: Notes) -> None:
        first = 0 if self.layout.target_history else self.n_targets
        counts = self._is_data.sum() - np.count_nonzero(self.observed[:, first:], axis=0)
        names = [name for name, n in zip(self.panel.variables[first:], counts, strict=True) if n]
        notes.add(counts.sum(), "missing value", "filled from the past, as inputs only", names)

    def _cycle(self, rows: Any, series: int, position: int) -> Any:
        cycles = self.scales[position].cycles
        return self.seasons.cycle(rows, cycles[series]) if cycles.size else 0

    def scaled(self, values: np.ndarray, rows: Any, series: int, position: int) -> np.ndarray:
        """Of some rows of one series."""
        scales = self.scales[position]
        centre = scales.centre[series] + self._cycle(rows, series, position)
        limit = TARGET_LIMIT if position < self.n_targets else self.layout.covariate_limit
        return ((scales.bent(values, series) - centre) / scales.scale[series]).clip(-limit, limit)

    def _filled(self, scaled: np.ndarray) -> np.ndarray:
        """From the past. What has none takes the centre, and padding the first steps' mean."""
        known, layout = ~np.isnan(scaled), self.layout
        early: Any = scaled[: layout.window][known[: layout.window]] if layout.padding else []
        filled = scaled[np.maximum.accumulate(np.where(known, np.arange(len(scaled)), 0))]
        return np.where(np.isnan(filled), np.mean(early) if len(early) else 0, filled)

    def _add_flags_and_waves(self) -> None:
        channels = iter(self.panel.values.T[self.n_variables :])
        for group in self.layout.gap_flags:
            observed = self.observed[:, group.start : group.stop]
            next(channels)[:] = 1 - observed.mean(axis=1, dtype=np.float32)
        if self.layout.cycles:
            codes, ticks = pd.factorize(self.panel.ticks())
            for wave in cycle_columns(self.axis.real_stamps(ticks), self.layout.cycles).values():
                next(channels)[:] = wave.astype(np.float32)[codes]
        for target, turn in itertools.product(self.layout.directions, (np.sin, np.cos)):
            next(channels)[:] = turn(np.deg2rad(QUARTER_TURN * self.panel.values[:, target]))

    def close(self, until: int) -> None:
        """For a fit: trust no target from the tick `until` on, nor a stuck or constant one."""
        self.trusted[is_later := self.panel.ticks() >= until] = False
        for at, traits in enumerate(self.layout.traits):
            lengths = run_lengths(np.where(is_later, np.nan, self.actual[:, at]), traits.resting)
            self.trusted[lengths > traits.longest_run, at] = False
        known, first = np.where(self.trusted, self.actual, np.nan), self.panel.offsets[:-1]
        moves = np.fmax.reduceat(known, first) > np.fmin.reduceat(known, first)
        self.trusted &= np.repeat(moves | ~moves.any(axis=0), self.panel.lengths, axis=0)

    def with_a_trusted_lead(self, origins: np.ndarray) -> np.ndarray:
        running = offsets_of(self.trusted.any(axis=1))
        return origins[running[origins + self.layout.horizon + 1] > running[origins + 1]]

    @cached_property
    def rows_with_values(self) -> dict[int, np.ndarray]:
        """For each variable that has gaps, led by a -1."""
        has_gaps = (self._is_data[:, None] & ~self.observed).any(axis=0)
        return {
            int(at): np.append(-1, np.flatnonzero(self.observed[:, at]))
            for at in np.flatnonzero(has_gaps)
        }

    def ticks_at(self, rows: np.ndarray) -> np.ndarray:
        series = self.panel.series_of(rows)
        return self.panel.starts[series] + (rows - self.panel.offsets[series]) * self.panel.step

    def lead_rows(self, origins: np.ndarray, leads: Any = None) -> np.ndarray:
        return origins[:, None] + (
            np.arange(1, self.layout.horizon + 1) if leads is None else leads
        )

    def target_windows(self, origins: np.ndarray, length: int | None = None) -> np.ndarray:
        """The scaled, filled targets of each window, (origins, targets, window)."""
        length = length or self.layout.window
        targets = self.panel.values[:, : self.n_targets]
        windows = np.lib.stride_tricks.sliding_window_view(targets, length, axis=0)
        return self.as_turns(windows[origins - length + 1].swapaxes(1, 2), origins).swapaxes(1, 2)

    def truth(self, origins: np.ndarray, leads: Any = None) -> np.ndarray:
        """The scaled targets, (origins, leads, targets), with NaN where they are not trusted."""
        rows = self.lead_rows(origins, leads)
        values = self.as_turns(self.panel.values[rows, : self.n_targets], origins)
        return np.where(self.trusted[rows], values, np.float32("nan"))

    def as_turns(self, values: np.ndarray, origins: np.ndarray) -> np.ndarray:
        for at in self.layout.directions:
            values[..., at] = as_turn(values[..., at] - self.panel.values[origins, at, None])
        return values

    def _centres(
        self, origins: np.ndarray, target: int, leads: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each origin's series, and what a scaled zero stands for, bent."""
        series = self.panel.series_of(origins)[:, None, None]
        centres = self.scales[target].centre[series]
        if target in self._usual:
            centres = centres + self._usual[target][self.lead_rows(origins, leads), None]
        if target in self.layout.directions:
            centres = centres + QUARTER_TURN * self.panel.values[origins, target, None, None]
        return series, centres

    def in_own_units(
        self, scaled: np.ndarray, origins: np.ndarray, target: int, leads: Any = None
    ) -> np.ndarray:
        """Of one target's (origins, leads, values)."""
        (series, centres), scales = self._centres(origins, target, leads), self.scales[target]
        return scales.unbent(scaled * scales.scale[series] + centres, series)

    def from_own_units(
        self, values: np.ndarray, origins: np.ndarray, target: int, leads: Any = None
    ) -> np.ndarray:
        (series, centres), scales = self._centres(origins, target, leads), self.scales[target]
        return (scales.bent(values, series) - centres) / scales.scale[series]

    def require_known_series(self) -> None:
        if not self.is_known.all():
            raise InputError(
                f"The model cannot serve {quoted(self.panel.ids[~self.is_known])}: a static "
                "covariate is missing, or has a level that the fit never saw."
            )

    def warn_if_far_outside(self) -> None:
        for position, scale in enumerate(self.layout.scales):
            names = self.panel.variables[position : position + 1]
            scale.pooled.warn_if_far_outside(self.typical[position : position + 1], names)


def as_turn(difference: Any) -> Any:
    """The shorter way round, for a difference of scaled directions."""
    half = 180 / QUARTER_TURN
    return (difference + half) % (2 * half) - half


def nearest_turn(timeline: Timeline, actual: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Directions are given whole turns, so that each lies within half of one of its forecast."""
    if not (at := timeline.layout.directions):
        return actual
    near = actual.copy()
    near[..., at] = point[..., at] + QUARTER_TURN * as_turn(
        (actual - point)[..., at] / QUARTER_TURN
    )
    return near
