"""Many series of any lengths in one array."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from climatorch.core.errors import InputError, InputTypeError
from climatorch.core.notes import Notes
from climatorch.io.missing import (
    READ_AS_MISSING,
    Codes,
    blank_codes,
    is_free_of_codes,
    may_hold_codes,
)
from climatorch.io.tables import numbers
from climatorch.time.axis import TimeAxis


@dataclass(frozen=True)
class Panel:
    """Series laid end to end on a regular step, with NaN at every step that has no value.

    `values` is (steps, variables), and series `i` is its rows `offsets[i]:offsets[i + 1]`, of
    which the first is at tick `starts[i]`. `axis` is None where the data came without times.
    """

    values: np.ndarray
    offsets: np.ndarray
    ids: pd.Index
    variables: Sequence[Any]
    starts: np.ndarray
    axis: TimeAxis | None = field(default=None)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, position: int) -> np.ndarray:
        return self.values[self.offsets[position] : self.offsets[position + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[position] for position in range(len(self)))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def step(self) -> int:
        return max(self.axis.step, 1) if self.axis else 1

    def series_of(self, rows: np.ndarray) -> np.ndarray:
        """The series that each row of `values` belongs to."""
        return np.searchsorted(self.offsets, rows, side="right") - 1

    def ticks(self) -> np.ndarray:
        """The tick of each row of `values`."""
        shifts = self.starts - self.offsets[:-1] * self.step
        return np.arange(self.offsets[-1]) * self.step + np.repeat(shifts, self.lengths)

    def take(self, positions: np.ndarray) -> "Panel":
        lengths = self.lengths[positions]
        values = self.values.take(_runs(self.offsets[positions], lengths), axis=0)
        return Panel(
            values,
            offsets_of(lengths),
            self.ids[positions],
            self.variables,
            self.starts[positions],
            self.axis,
        )

    def cut(self, values: np.ndarray, first: np.ndarray, lengths: np.ndarray) -> "Panel":
        """Of each series in `values`, so many steps from its step `first`."""
        if (lengths != self.lengths).any():
            values = values.take(_runs(self.offsets[:-1] + first, lengths), axis=0)
        starts = self.starts + first * self.step
        return replace(self, values=values, offsets=offsets_of(lengths), starts=starts)

    def with_series(self, series: Sequence[np.ndarray]) -> "Panel":
        values = np.concatenate([self.values[:0], *series])
        return replace(self, values=values, offsets=offsets_of([len(one) for one in series]))

    def variable(self, position: int) -> "Panel":
        values = self.values[:, position : position + 1]
        return replace(self, values=values, variables=[self.variables[position]])

    def blank_codes(self, notes: Notes, codes: Codes) -> None:
        """Turn -9999 and its kin, and infinities, into NaN, in place."""
        if is_free_of_codes(self.values, codes):
            return
        filled = np.flatnonzero(self.lengths)
        for name, values in zip(self.variables, self.values.T, strict=True):
            low, high = (one.reduceat(values, self.offsets[filled]) for one in (np.fmin, np.fmax))
            suspects = filled[may_hold_codes(low, high, codes)]
            spans = (slice(*self.offsets[i : i + 2]) for i in suspects)
            counts = np.array([blank_codes(values[span], codes) for span in spans])
            reason = f"of '{name}' {READ_AS_MISSING}"
            notes.add(counts.sum(), "value", reason, self.named(suspects[counts > 0]))

    def named(self, positions: np.ndarray) -> pd.Index:
        """The ids to mention in a message: none, where a lone series has no name of its own."""
        is_anonymous = len(self) == 1 and isinstance(self.ids, pd.RangeIndex) and not self.ids.name
        return self.ids[:0] if is_anonymous else self.ids[positions]


def key_columns(ids: pd.Index, positions: np.ndarray) -> pd.DataFrame:
    """The key of the series at each position. A lone series without a key has no column."""
    keys = ids[positions].to_frame(index=False)
    return keys.iloc[:, :0] if ids.names == [None] else keys


def offsets_of(lengths: Any) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def _runs(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    rows = np.repeat(starts - offsets_of(lengths)[:-1], lengths)
    rows += np.arange(len(rows))
    return rows


def panel_of_block(
    values: np.ndarray, variables: Sequence[Any], ids: pd.Index | None = None
) -> Panel:
    """From (series, steps, variables)."""
    n_series, n_steps, width = values.shape
    offsets, ids = (
        np.arange(n_series + 1) * n_steps,
        pd.RangeIndex(n_series) if ids is None else ids,
    )
    return Panel(values.reshape(-1, width), offsets, ids, variables, np.zeros(n_series, np.int64))


def panel_from_arrays(data: Any, notes: Notes, codes: Codes = None) -> Panel:
    """Read (cases, time), (cases, channels, time), or a list or dict of single series."""
    if type(data) is np.ndarray and data.dtype.kind in "fiu" and data.ndim in (2, 3) and data.size:
        # Without a loop over the cases, of which a scene has millions.
        block = (
            data.reshape(len(data), -1, data.shape[-1]).transpose(0, 2, 1).astype(float, order="C")
        )
        panel = panel_of_block(block, _channel_names(block.shape[2]))
        panel.blank_codes(notes, codes)
        return panel
    series = [_time_by_channel(case, position) for position, case in enumerate(_cases(data))]
    if len(widths := {one.shape[1] for one in series}) > 1:
        raise InputError(
            f"All series must have the same number of channels, but found {sorted(widths)}."
        )
    panel = Panel(
        values=np.concatenate(series, dtype=float),
        offsets=offsets_of([len(one) for one in series]),
        ids=array_ids(data),
        variables=_channel_names(widths.pop()),
        starts=np.zeros(len(series), dtype=np.int64),
    )
    panel.blank_codes(notes, codes)
    return panel


def _channel_names(count: int) -> list[str]:
    return [f"channel{number + 1}" for number in range(count)]


def _is_named(data: Any) -> bool:
    return isinstance(data, Mapping) or (isinstance(data, pd.Series) and data.dtype == object)


def array_ids(data: Any) -> pd.Index:
    if isinstance(data, pd.DataFrame):
        return data.index
    return pd.Index(data.keys()) if _is_named(data) else pd.RangeIndex(len(_cases(data)))


def _cases(data: Any) -> Any:
    # First, because a sparse matrix may also be a mapping.
    if sparse.issparse(data):
        raise InputError("Sparse input is not supported. Convert it with `.toarray()`.")
    if isinstance(data, pd.DataFrame):
        return np.column_stack([numbers(values) for _, values in data.items()])
    if _is_named(data):
        data = [values for _, values in data.items()]
    cases = data if isinstance(data, list | tuple) else np.asanyarray(data)
    if isinstance(cases, np.ndarray) and cases.ndim == 0:
        raise InputError(
            f"The series must be an array, a list of arrays or a data frame, not {data!r}."
        )
    if not len(cases):
        raise InputError("The data has no series.")
    if isinstance(cases, np.ndarray) and cases.ndim > 1 and not cases.size:
        raise InputError(
            f"The series have 0 feature(s) (shape={cases.shape}) while a minimum of 1 is required."
        )
    return cases


def _time_by_channel(case: Any, position: int) -> np.ndarray:
    values = np.asanyarray(case)
    if values.ndim not in (1, 2):
        raise InputError(
            f"Each series must have shape (time,) or (channels, time), but series {position} has "
            f"shape {values.shape}. Reshape your data to (cases, time) or (cases, channels, "
            "time); a single series goes in a list."
        )
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported: series must hold real numbers.")
    if values.dtype.kind not in "biuf":
        cells = pd.Series(values.ravel(), name=f"series {position}")
        if not (is_scalar := cells.map(pd.api.types.is_scalar)).all():
            raise InputTypeError(
                f"Series {position} holds a {type(cells[~is_scalar].iloc[0]).__name__}, but each "
                "value of the argument must be a string or a real number."
            )
        values = numbers(cells).reshape(values.shape)
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    return np.atleast_2d(values).T
