"""The layout that a fit expects of its series, and how they are cleaned."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climatorch.core.checks import counted, quoted
from climatorch.core.errors import InputError, IrregularTimes
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.io.irregular import IRREGULAR_SHARE, interpolated_panel
from climatorch.io.long_table import LongTable
from climatorch.io.panel import Panel
from climatorch.io.series import read_series
from climatorch.io.tables import is_table
from climatorch.samples.cases.gaps import fill_in_place
from climatorch.samples.scaling import Scaler
from climatorch.time.axis import TimeAxis

MOSTLY_MISSING = 0.5


@storable("series_layout")
@dataclass(frozen=True)
class SeriesLayout:
    """The variables and time step that a fit saw, and that new series must have too.

    A layout that `interpolates` brings series on any dates to its axis.
    """

    variables: list[Any]
    axis: TimeAxis | None
    matrix_width: int | None
    interpolates: bool = False
    length: int | None = None
    statistics: Scaler | None = None

    def describing(self, training: Panel) -> "SeriesLayout":
        """With the usual `length` and the `statistics` that a raster is checked against."""
        length = int(np.median(training.lengths))
        return replace(self, length=length, statistics=Scaler.fit(training.values.T))

    @classmethod
    def of(cls, panel: Panel) -> "SeriesLayout":
        is_matrix = panel.axis is None and len(panel.variables) == 1 and not np.ptp(panel.lengths)
        return cls(list(panel.variables), panel.axis, len(panel[0]) if is_matrix else None)

    @classmethod
    def of_table(
        cls, table: LongTable, variables: list[Any], index: Hashable, notes: Notes
    ) -> tuple["SeriesLayout", Panel]:
        """Times are irregular if they lie on no step, or if most series lack most of its steps."""
        try:
            panel = table.panel(variables, index, regular := Notes())
            present = np.add.reduceat(
                ~np.isnan(panel.values).all(axis=1), panel.offsets[:-1], dtype=int
            )
            if np.median(present / panel.lengths) >= 1 - MOSTLY_MISSING or np.median(present) < 2:
                notes.extend(regular.rows())
                return cls.of(panel), panel
        except IrregularTimes as error:
            if error.share < IRREGULAR_SHARE:
                raise
        panel = interpolated_panel(table, variables, index, None, notes)
        return replace(cls.of(panel), interpolates=True), panel

    def read(
        self, data: Any, key: Any, index: Hashable, notes: Notes, missing_codes: Any = None
    ) -> Panel:
        # A matrix of another width is more often a mistake, such as a transpose, than meant.
        shape: Any = getattr(data, "shape", ())
        if self.matrix_width and len(shape) == 2 and shape[1] != self.matrix_width:
            raise InputError(
                f"X has {data.shape[1]} features, but it is expecting {self.matrix_width} features "
                "as input: one column for each time step. Pass series of other lengths as a list."
            )
        if index is not None and is_table(data):
            table = LongTable(data, key, missing_codes)
            if self.interpolates:
                return interpolated_panel(table, self.variables, index, self.axis, notes)
            table.placement(index, self.axis)
            panel = table.panel(self.variables, index, notes)
        else:
            panel, _ = read_series(data, None, None, None, notes, (), missing_codes)
        if len(panel.variables) != len(self.variables):
            raise InputError(
                f"The new series have {counted(len(panel.variables), 'channel')}, but the fit saw "
                f"{len(self.variables)}: {quoted(self.variables)}."
            )
        return replace(panel, variables=self.variables)


def fill_gaps(panel: Panel, notes: Notes) -> Panel:
    """Trim missing ends and interpolate inner gaps. A mostly missing series becomes empty."""
    if not np.isnan(panel.values).any():
        return panel
    values = np.array(panel.values, order="C")
    first, lengths, filled = fill_in_place(values, panel.offsets, np.empty(0), MOSTLY_MISSING)
    result = panel.cut(values, first, lengths)
    trimmed, empty = np.where(lengths > 0, panel.lengths - lengths, 0), lengths == 0
    of = f"of {quoted(panel.variables)}"
    notes.add(filled.sum(), "missing value", f"{of} interpolated", panel.named(filled > 0))
    notes.add(trimmed.sum(), "missing step", f"{of} cut from the ends", panel.named(trimmed > 0))
    notes.add(
        empty.sum(), "series", f"{of} left as NA for being mostly missing", panel.named(empty)
    )
    return result


def z_scored(values: np.ndarray) -> np.ndarray:
    """Standardise along time with the sample deviation, as R's scale(). A constant becomes NaN."""
    if len(values) < 2:
        return np.full_like(values, np.nan)
    is_constant = np.ptp(values, axis=0) == 0
    spread = np.where(is_constant, np.nan, values.std(axis=0, ddof=1))
    return (values - values.mean(axis=0)) / spread


def resampled(panel: Panel, length: int) -> np.ndarray:
    """Stretch or shrink every series to one length, as float32 (cases, channels, length)."""
    result = np.empty((len(panel), len(panel.variables), length), dtype=np.float32)
    for target, values in zip(result, panel, strict=True):
        if len(values) == length:
            target[:] = values.T
            continue
        steps = np.linspace(0, len(values) - 1, length)
        target[:] = [np.interp(steps, np.arange(len(values)), channel) for channel in values.T]
    return result
