"""A forecaster's series, scaled and filled from the past, and the windows that they offer."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.io.panel import Panel, offsets_of
from climatorch.io.tables import column, series_names
from climatorch.samples.cases.series import MOSTLY_MISSING
from climatorch.samples.scaling import medians
from climatorch.samples.windows.layout import ForecastLayout
from climatorch.time.cycles import cycle_columns
from climatorch.time.splits import ALWAYS, Record

MAX_TRAINING_WINDOWS = 1_000_000
MAX_VALIDATION_VALUES = 4_000_000
MIN_VALIDATION_WINDOWS = 1000
ROWS_FOR_RANGE_CHECK = 10_000
VALUES_PER_CHUNK = 400_000


@dataclass(frozen=True)
class Windows:
    """A long table as a forecaster's samples. Which windows it offers depends on the fit."""

    table: LongTable
    index: Hashable

    @cached_property
    def splitter(self) -> Record:
        return self.table.record(self.index)


class Timeline:
    """Series end to end, each followed by `horizon` spare steps for the future.

    The channels of `panel.values` are the targets, the past and future covariates, the gap flags
    and the calendar. An origin is the row of a window's last step.
    """

    def __init__(self, table: LongTable, layout: ForecastLayout, notes: Notes) -> None:
        self.table, self.layout = table, layout
        roles = layout.roles
        placed = table.placement(roles.index, layout.axis)
        self.axis, self.lengths = placed.axis, np.diff(placed.offsets)
        self.n_targets, self.n_variables = len(roles.targets), len(roles.variables)
        width = self.n_variables + len(layout.gap_flags) + 2 * len(layout.cycles)
        offsets = offsets_of(self.lengths + layout.horizon)
        values = np.zeros((offsets[-1], width), dtype=np.float32)
        self.panel = Panel(values, offsets, table.ids, roles.variables, placed.starts, self.axis)
        self.observed = np.zeros((offsets[-1], self.n_variables), dtype=bool)
        self._is_data = np.ones(offsets[-1], dtype=bool)
        self._is_data[(offsets[1:, None] - 1 - np.arange(layout.horizon)).ravel()] = False
        names = series_names(table.ids)
        self.centres, self.scales = np.stack([s.of_series(names) for s in layout.scales], axis=-1)
        self.static = np.hstack(
            [np.empty((len(names), 0))]
            + [
                code.encode(table.per_series(column(table.frame, code.name)))
                for code in layout.statics
            ]
        ).astype(np.float32)
        self.is_known = ~np.isnan(np.hstack([self.scales[:, : self.n_targets], self.static])).any(
            axis=1
        )
        self.typical = np.array([self._read_variable(i, notes) for i in range(self.n_variables)])
        self._note_gaps(notes)
        self._add_flags_and_calendar()

    def _column(self, position: int, notes: Notes) -> np.ndarray:
        """One variable in its own units, with NaN where it has no value."""
        name, values = self.panel.variables[position], np.full(len(self._is_data), np.nan)
        is_optional = position < self.n_targets and not self.layout.target_history
        if not is_optional or name in self.table.frame.columns:
            roles = self.layout.roles
            values[self._is_data] = self.table.panel(
                [name], roles.index, notes, roles.levels
            ).values[:, 0]
        return values

    def _read_variable(self, position: int, notes: Notes) -> float:
        values = self._column(position, notes)
        typical = medians([values[:: max(1, len(values) // ROWS_FOR_RANGE_CHECK) | 1]])[0]
        self.observed[:, position] = ~np.isnan(values)
        for series, (start, stop) in enumerate(
            zip(self.panel.offsets, self.panel.offsets[1:], strict=False)
        ):
            filled = _filled_from_the_past(values[start:stop])
            self.panel.values[start:stop, position] = self.scaled(filled, series, position)
        return typical

    def _note_gaps(self, notes: Notes) -> None:
        first = 0 if self.layout.target_history else self.n_targets
        counts = self.lengths.sum() - np.count_nonzero(self.observed[:, first:], axis=0)
        names = [name for name, n in zip(self.panel.variables[first:], counts, strict=True) if n]
        notes.add(counts.sum(), "missing value", "filled from the past, as inputs only", names)

    def scaled(self, values: np.ndarray, series: Any, position: int) -> np.ndarray:
        """What has no past to be filled from takes the training centre."""
        scaled = np.nan_to_num(
            (values - self.centres[series, position]) / self.scales[series, position]
        )
        limit = self.layout.covariate_limit
        return scaled if position < self.n_targets else scaled.clip(-limit, limit)

    def _add_flags_and_calendar(self) -> None:
        channels = iter(self.panel.values.T[self.n_variables :])
        for group in self.layout.gap_flags:
            next(channels)[:] = 1 - self.observed[:, group.start : group.stop].mean(
                axis=1, dtype=np.float32
            )
        if self.layout.cycles:
            codes, ticks = pd.factorize(self.panel.ticks())
            for wave in cycle_columns(self.axis.real_stamps(ticks), self.layout.cycles).values():
                next(channels)[:] = wave.astype(np.float32)[codes]

    def ticks_at(self, rows: np.ndarray) -> np.ndarray:
        series = self.panel.series_of(rows)
        return self.panel.starts[series] + (rows - self.panel.offsets[series]) * self.panel.step

    def lead_rows(self, origins: np.ndarray) -> np.ndarray:
        return origins[:, None] + np.arange(1, self.layout.horizon + 1)

    def actual(self) -> np.ndarray:
        """The targets in their own units, (steps, targets)."""
        return np.column_stack([self._column(i, Notes()) for i in range(self.n_targets)])

    def actual_after(self, origins: np.ndarray) -> np.ndarray:
        """(origins, leads, targets), without holding all the targets at once."""
        rows = self.lead_rows(origins)
        return np.stack([self._column(i, Notes())[rows] for i in range(self.n_targets)], axis=-1)

    def target_scales(self, origins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre and scale of each origin's targets, (origins, 1, targets)."""
        series = self.panel.series_of(origins)
        return self.centres[series, None, : self.n_targets], self.scales[
            series, None, : self.n_targets
        ]

    def in_own_units(self, scaled: np.ndarray, origins: np.ndarray) -> np.ndarray:
        centre, scale = self.target_scales(origins)
        return scaled * scale + centre

    def target_windows(self, origins: np.ndarray) -> np.ndarray:
        """The scaled, filled targets of each window, (origins, targets, window)."""
        targets = self.panel.values[:, : self.n_targets]
        windows = np.lib.stride_tricks.sliding_window_view(targets, self.layout.window, axis=0)
        return windows[origins - self.layout.window + 1]

    def origins(
        self, first: int, until: int, stride: int, notes: Notes, part: str, need_target: bool = True
    ) -> np.ndarray:
        """The origins whose leads all lie in the data, from tick `first` and before `until`."""
        window, horizon, step = self.layout.window, self.layout.horizon, self.panel.step
        lowest = np.maximum(window - 1, -((self.panel.starts - first) // step) - 1)
        highest = np.minimum(self.lengths, -((self.panel.starts - until) // step)) - horizon - 1
        too_short = self.lengths < window + horizon
        reason = f"left out for having fewer than window + horizon = {window + horizon} steps"
        notes.add(too_short.sum(), "series", reason, self.panel.named(too_short))
        unknown = ~self.is_known & (lowest <= highest)
        reason = "left out for lacking training rows or a known static covariate"
        notes.add(unknown.sum(), "series", reason, self.panel.ids[unknown])
        chosen, skipped = [np.array([], dtype=np.int32)], np.zeros(len(self.lengths), dtype=int)
        for series in np.flatnonzero(self.is_known & (lowest <= highest)):
            steps = np.arange(lowest[series], highest[series] + 1, stride)
            usable = self._has_inputs(series, steps)
            if need_target:
                usable &= self._count(series, slice(self.n_targets), steps + horizon, horizon) > 0
            chosen.append((steps[usable] + self.panel.offsets[series]).astype(np.int32))
            skipped[series] = np.count_nonzero(~usable)
        reason = "skipped for being mostly missing" + ", or having no target" * need_target
        notes.add(skipped.sum(), f"{part} window", reason, self.panel.named(skipped > 0))
        return np.concatenate(chosen)

    def split(
        self, start: int, until: int, stride: int, rng: np.random.Generator, notes: Notes
    ) -> tuple[np.ndarray, np.ndarray]:
        """Training and validation origins. No target lies in both, nor at or after `until`."""
        train = self.origins(-ALWAYS, start, stride, notes, "training")
        self.require_windows(
            train, f"before the validation part, which starts {self.axis.show(start)}"
        )
        validation = self.origins(start, until, 1, notes, "validation")
        self.require_windows(validation, f"in the validation part, from {self.axis.show(start)}")
        values_each = self.layout.horizon * self.n_targets
        return (
            sample_origins(train, MAX_TRAINING_WINDOWS, rng, notes, "training"),
            sample_origins(
                validation,
                max(MIN_VALIDATION_WINDOWS, MAX_VALIDATION_VALUES // max(values_each, 50)),
                rng,
                notes,
                "validation",
            ),
        )

    def require_windows(self, origins: np.ndarray, where: str) -> None:
        if not len(origins):
            raise InputError(
                f"There is no usable window of {self.layout.window:,} + {self.layout.horizon:,} "
                f"steps {where}. The longest series has {self.lengths.max():,} steps in all. Use a "
                "shorter window or horizon, another split, or more data."
            )

    def targets_before(self, until: int) -> Iterator[np.ndarray]:
        earlier = self.panel.ticks() < until
        return (self._column(i, Notes())[earlier] for i in range(self.n_targets))

    def last_origins(self, notes: Notes) -> np.ndarray:
        if (short := self.lengths < self.layout.window).any():
            where = f" in {quoted(self.panel.ids[short])}" if self.layout.roles.key else ""
            raise InputError(
                f"A forecast needs a window of {counted(self.layout.window, 'step')}, but the data "
                f"has only {self.lengths[short].min()}{where}."
            )
        ends = self.lengths - 1
        usable = np.array([self._has_inputs(i, ends[i : i + 1])[0] for i in range(len(ends))])
        if not usable.any():
            raise InputError(f"The last {self.layout.window} steps of the data are mostly missing.")
        reason = "left without a forecast, its last window being mostly missing"
        notes.add((~usable).sum(), "series", reason, self.panel.ids[~usable])
        return (self.panel.offsets[:-1] + ends)[usable]

    def _has_inputs(self, series: Any, steps: np.ndarray) -> np.ndarray:
        """Judged by the targets or, where their history is not an input, by the covariates."""
        judged = (
            range(self.n_targets)
            if self.layout.target_history
            else range(self.n_targets, self.n_variables)
        )
        present = self._count(series, slice(judged.start, judged.stop), steps, self.layout.window)
        return present >= (1 - MOSTLY_MISSING) * self.layout.window * len(judged)

    def _count(
        self, series: Any, variables: slice, last_steps: np.ndarray, width: int
    ) -> np.ndarray:
        """The values observed in the `width` steps that end at each of `last_steps`."""
        observed = self.observed[slice(*self.panel.offsets[series : series + 2]), variables]
        running = offsets_of(observed.sum(axis=1))
        return running[last_steps + 1] - running[last_steps + 1 - width]

    def require_known_series(self) -> None:
        if not self.is_known.all():
            raise InputError(
                f"The model cannot serve {quoted(self.panel.ids[~self.is_known])}: it scales each "
                "series by its own training rows, or needs a static covariate that it knows. "
                "Give the static covariates, or fit again with these series."
            )

    def warn_if_far_outside(self) -> None:
        for position, scale in enumerate(self.layout.scales):
            names = self.panel.variables[position : position + 1]
            scale.pooled.warn_if_far_outside(self.typical[position : position + 1], names)


def sample_origins(
    origins: np.ndarray, limit: int, rng: np.random.Generator, notes: Notes, part: str
) -> np.ndarray:
    """Neighbouring windows are nearly the same, so a large sample says as much as all of them."""
    if len(origins) <= limit:
        return origins
    notes.add(len(origins) - limit, f"{part} window", f"passed over, for a random {limit:,} of all")
    return np.sort(rng.choice(origins, limit, replace=False))


def _filled_from_the_past(values: np.ndarray) -> np.ndarray:
    return values[np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))]


def chunks(timeline: Timeline, origins: np.ndarray) -> Iterator[np.ndarray]:
    """Pieces of `origins` whose windows and forecasts are small."""
    size = (timeline.layout.horizon + timeline.layout.window // 8) * timeline.n_targets
    return iter(
        np.array_split(origins, min(len(origins), 1 + len(origins) * size // VALUES_PER_CHUNK))
    )
