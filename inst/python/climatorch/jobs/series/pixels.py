"""A series model on every pixel of a stack."""

import multiprocessing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.panel import Panel, panel_of_block
from climatorch.io.tables import blocks
from climatorch.jobs.cases.maps.scene import SceneChunk
from climatorch.samples.cases.gaps import fill_in_place
from climatorch.samples.cases.season import Season
from climatorch.samples.cases.series import MOSTLY_MISSING, fill_gaps
from climatorch.time import calendars

# Few enough for their inputs to stay in the processor's cache.
VALUES_PER_BLOCK = 400_000
# A stack may be this many times longer or shorter than training series that share no season.
LENGTH_TOLERANCE = 1.5


@dataclass(frozen=True)
class PixelPainter:
    """`times` is None for a fit without dates. `length` is that of the training series, if known.

    Bringing a series to the model's dates is linear once its gaps are filled. So the model's own
    reader is run on unit vectors, once for each first and last date that some pixel has.
    """

    model: Any
    times: pd.Index | None
    n_times: int
    length: int | None
    margin: int = 0
    _operators: dict[tuple[int, int], Any] = field(default_factory=dict)

    def require_suitable(self, notes: Notes) -> None:
        reader, length = self.model.reader_, self.length or self.n_times
        season: Season | None = reader.season
        dates = counted(self.n_times, "date")
        trained = f"series of {counted(length, 'step')}"
        if self.times is not None:
            dates += " from " + " to ".join(map(calendars.time_label, self.times[[0, -1]]))
            trained += f" of {reader.layout.axis}" + (f", {season}" if season else "")
        problem = f"The raster has {dates}, but the model was fitted on {trained}."
        try:
            placed, aligned = self._read_units(0, self.n_times)
        except InputError as error:
            raise InputError(f"{problem} {error}") from error
        ratio = placed.lengths[0] / length
        suits = 1 / LENGTH_TOLERANCE < ratio < LENGTH_TOLERANCE and aligned.lengths[0] > 0
        if (
            not suits
            or (season and not season.holds(aligned))
            or (self.times is None and ratio != 1)
        ):
            raise InputError(f"{problem} Choose the dates with `time`.")
        is_moved = aligned.starts[0] != placed.starts[0] or aligned.lengths[0] != self.n_times
        notes.add(is_moved * self.n_times, "date", f"brought to the model's {trained}")

    def __call__(self, values: np.ndarray, chunk: SceneChunk, notes: Notes) -> np.ndarray:
        pixels, n_filled = values.reshape(*values.shape[:2], -1), 0
        parts = []
        for block in blocks(pixels.shape[2], max(1, VALUES_PER_BLOCK // pixels[..., 0].size)):
            panel, filled = self._panel(np.ascontiguousarray(pixels[..., block].T))
            cases = self.model.reader_.cases(panel, self.model.features, self._n_jobs, Notes())
            parts.append(self.model.map_bands(self.model.usable_outputs(cases)))
            n_filled += filled
        notes.add(n_filled, "missing value", "interpolated")
        return np.hstack(parts).reshape(-1, *values.shape[2:])

    @property
    def _n_jobs(self) -> int | None:
        # A cluster's worker may not start processes.
        return 1 if multiprocessing.current_process().daemon else self.model.n_jobs

    def _panel(self, series: np.ndarray) -> tuple[Panel, int]:
        """From (pixels, times, bands). Also the number of values that were filled."""
        layout = self.model.reader_.layout
        panel = panel_of_block(series, layout.variables)
        is_irregular = self.times is not None and layout.interpolates
        times = (
            pd.DatetimeIndex(calendars.real_dates(self.times)).asi8.astype(float)
            if is_irregular
            else np.empty(0)
        )
        first, lengths, filled = fill_in_place(
            panel.values, panel.offsets, times, 1.0 if is_irregular else MOSTLY_MISSING
        )
        if self.times is None:
            # A few dates at one end of the season say too little.
            lengths[2 * lengths < self.n_times] = 0
            return panel.cut(panel.values, first, lengths), int(filled.sum())
        whole = self._operator(0, self.n_times)
        is_same = whole.shape[0] == self.n_times and np.array_equal(whole, np.eye(self.n_times))
        moved = series if is_same else whole @ series
        spans, kept = first * (self.n_times + 1) + lengths, np.full(len(series), len(whole))
        for span in np.unique(spans[lengths != self.n_times]):
            (start, length), rows = (
                divmod(int(span), self.n_times + 1),
                np.flatnonzero(spans == span),
            )
            if length > 1 and len(operator := self._operator(start, length)) == len(whole):
                moved[rows] = operator @ series[rows, start : start + length]
            elif 2 * length >= self.n_times:
                held = np.arange(self.n_times).clip(start, start + length - 1)
                moved[rows] = whole @ series[rows][:, held]
            else:
                kept[rows] = 0
        panel = panel_of_block(moved, layout.variables)
        return panel.cut(panel.values, 0 * kept, kept), int(filled.sum())

    def _operator(self, first: int, length: int) -> np.ndarray:
        """(the model's steps, `length`)"""
        if (first, length) not in self._operators:
            aligned = self._read_units(first, length)[1]
            self._operators[first, length] = aligned.values[:, 0].reshape(length, -1).T.astype("f4")
        return self._operators[first, length]

    def _read_units(self, first: int, length: int) -> tuple[Panel, Panel]:
        """On the model's axis, and then filled and lined up with its season."""
        reader, units = self.model.reader_, np.eye(length)
        if self.times is None:
            return (panel := panel_of_block(units[..., None], ["unit"])), panel
        times = self.times[first : first + length]
        table = pd.DataFrame(
            {
                "key": np.arange(length).repeat(length),
                "time": times[np.tile(np.arange(length), length)],
                "unit": units.ravel(),
            }
        )
        layout = replace(reader.layout, variables=["unit"], matrix_width=None)
        placed = layout.read(table, "key", "time", Notes(), ())
        filled = fill_gaps(placed, Notes())
        return placed, filled if reader.season is None else reader.season.aligned(filled, Notes())
