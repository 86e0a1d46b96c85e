"""How a simulator turns drivers into its inputs. Nothing at a step depends on a later one."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import signal

from climatorch.core.checks import counted
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.io.categories import source_columns
from climatorch.samples.driven.attributes import Attributes
from climatorch.samples.driven.gaps import GapFiller
from climatorch.samples.driven.records import Records
from climatorch.samples.scaling import Scaler, typical_values
from climatorch.samples.windows.layout import Roles
from climatorch.time.axis import TimeAxis
from climatorch.time.cycles import cycle_columns


@dataclass(frozen=True)
class Inputs:
    """Series end to end. `channels` is (steps, channels), and `static` (series, columns).

    `steps` numbers each row in time. `age` counts the steps of drivers that precede it, and
    `gap_variance` is the share of the drivers' recent variance that gaps hide.
    """

    channels: np.ndarray
    static: np.ndarray
    names: list[str]
    offsets: np.ndarray
    series: np.ndarray
    steps: np.ndarray
    age: np.ndarray
    gap_variance: np.ndarray

    @property
    def spans(self) -> list[slice]:
        return [slice(*ends) for ends in itertools.pairwise(self.offsets)]

    def take(self, places: np.ndarray) -> tuple["Inputs", np.ndarray]:
        """The series that `places` marks, and their rows."""
        rows = np.flatnonzero(places[self.series])
        return self if places.all() else self.cut(rows, np.diff(self.offsets)[places]), rows

    def cut(self, rows: np.ndarray, lengths: np.ndarray) -> "Inputs":
        """Runs of rows, each as a series of its own."""
        offsets = np.append(0, np.cumsum(lengths))
        places = self.series[rows[offsets[:-1]]]
        return Inputs(
            self.channels[rows],
            self.static[places],
            [self.names[at] for at in places],
            offsets,
            np.repeat(np.arange(len(lengths)), lengths),
            *(part[rows] for part in (self.steps, self.age, self.gap_variance)),
        )


@storable("driver_channel")
@dataclass(frozen=True)
class Channel:
    """A driver's "value", "root" or "gap" flag, or its "lag" or running "mean" over `steps`."""

    driver: int
    kind: str
    steps: float = 0

    def of(self, values: np.ndarray, is_gap: np.ndarray, lowest: float) -> np.ndarray:
        """Of one series' standardised and filled values."""
        if self.kind == "lag":
            return values[(np.arange(len(values)) - int(self.steps)).clip(0)]
        if self.kind == "mean":
            # The first steps lean towards the training mean, as a few values say little.
            seen = 1 - (1 - 1 / self.steps) ** np.arange(1, len(values) + 1)
            return running_mean(values, self.steps) / (0.2 + 0.8 * seen)
        if self.kind == "root":
            return np.sqrt((values - lowest).clip(0))
        return is_gap if self.kind == "gap" else values


def running_mean(values: np.ndarray, steps: float) -> np.ndarray:
    """Exponentially weighted, from zero."""
    return signal.lfilter([1 / steps], [1, 1 / steps - 1], values, axis=0)


@storable("driver_layout")
@dataclass(frozen=True)
class DriverLayout:
    """The inputs are the `channels`, standardised by `channel_scaler`, and then the calendar.

    A driver's value outside its `plausible` range is a slip.
    """

    roles: Roles
    axis: TimeAxis
    warm_up: int
    cycles: list[str]
    scaler: Scaler
    plausible: np.ndarray
    filler: GapFiller
    channels: list[Channel]
    channel_scaler: Scaler
    attributes: Attributes
    # In training ranges: how far beyond it a value must lie to be reported.
    far: float = 0.5

    @property
    def drivers(self) -> list[Any]:
        return source_columns(self.roles.past, self.roles.levels)

    def facts(self) -> dict[str, Any]:
        return {
            "Targets": self.roles.targets,
            "Key": self.roles.key,
            "Drivers": self.drivers,
            "Static attributes": self.roles.static,
            "Calendar cycles": self.cycles,
            "Time step": self.axis,
            "Warm-up": counted(self.warm_up, "step"),
        }

    def inputs(self, records: Records, notes: Notes) -> Inputs:
        values = records.values(self.roles.past, notes, self.roles.levels)
        self._screen(values, records.present, notes)
        inputs = self.unscaled(records, values)
        own = inputs.channels[:, : len(self.channels)]
        own -= self.channel_scaler.centre.astype(np.float32)
        own /= self.channel_scaler.scale.astype(np.float32)
        return replace(inputs, static=self.attributes.encode(records, notes))

    def unscaled(self, records: Records, values: np.ndarray) -> Inputs:
        columns, n_drivers = (
            with_calendar(self.scaler.transform(values), records, self.cycles),
            values.shape[1],
        )
        is_gap, first_rows = np.isnan(values), records.offsets[records.series]
        gap_variance = self.filler.fill(columns, first_rows) / n_drivers
        lowest, highest = self.scaler.transform(np.array([self.scaler.low, self.scaler.high]))
        drivers, waves = columns[:, :n_drivers], columns[:, n_drivers:]
        np.clip(drivers, lowest, highest, out=drivers, where=is_gap)
        channels = np.empty((len(values), len(self.channels) + waves.shape[1]), np.float32)
        channels[:, len(self.channels) :] = waves
        for rows in map(slice, records.offsets[:-1], records.offsets[1:]):
            channels[rows, : len(self.channels)] = np.transpose(
                [
                    c.of(drivers[rows, c.driver], is_gap[rows, c.driver], lowest[c.driver])
                    for c in self.channels
                ]
            )
            gap_variance[rows] = np.maximum(
                gap_variance[rows], running_mean(gap_variance[rows], 2 + self.warm_up / 30)
            )
        age, steps = self._ages(is_gap.all(axis=1), first_rows), records.ticks // records.panel.step
        static = np.empty((len(records.names), 0), np.float32)
        return Inputs(
            channels,
            static,
            records.names,
            records.offsets,
            records.series,
            steps,
            age,
            gap_variance,
        )

    def _ages(self, is_blank: np.ndarray, first_rows: np.ndarray) -> np.ndarray:
        """A long break in all the drivers starts the count anew. A blank step has -1."""
        rows = np.arange(len(is_blank))
        before = np.append(-1, np.maximum.accumulate(np.where(is_blank, -1, rows))[:-1])
        starts = ~is_blank & ((before < first_rows) | (rows - before > 2 + self.warm_up // 4))
        return np.where(is_blank, -1, rows - np.maximum.accumulate(rows * starts))

    def _screen(self, values: np.ndarray, present: np.ndarray, notes: Notes) -> None:
        scaler, names = self.scaler, np.array(self.roles.past, dtype=object)
        typical = typical_values(values)
        scaler.warn_if_far_outside(typical, list(names))
        # Other units draw that warning, and are no slips.
        is_wild = (values < self.plausible[:, 0]) | (values > self.plausible[:, 1])
        is_wild &= ~scaler.far_outside(typical)
        values[is_wild] = np.nan
        margin = self.far * (scaler.high - scaler.low)
        is_far = (values < scaler.low - margin) | (values > scaler.high + margin)
        for found, reason in (
            (is_wild, "read as missing for lying absurdly far from the others"),
            (is_far, "far outside the training range, where the model can only guess"),
            (np.isnan(values) & present[:, None], "missing, and estimated from the other drivers"),
        ):
            notes.add(found.sum(), "driver value", reason, names[found.any(axis=0)])


def with_calendar(columns: np.ndarray, records: Records, cycles: list[str]) -> np.ndarray:
    ticks, codes = np.unique(records.ticks, return_inverse=True)
    waves = cycle_columns(records.axis.real_stamps(ticks), cycles).values() if cycles else ()
    return np.column_stack([columns, *(wave[codes] for wave in waves)])
