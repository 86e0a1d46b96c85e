"""The mean seasonal cycle of each cell, and anomalies against it."""

import calendar
from dataclasses import dataclass
from typing import Any

import numpy as np

from climatorch.core.checks import as_list, flag, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.core.storage import storable
from climatorch.io.fields import assemble, axes, select, units
from climatorch.io.fields.axes import Field
from climatorch.time import calendars

HARMONICS = 3
CELLS_PER_BLOCK = 4096


def regress_cells(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Least squares for each column of `values`, on the rows that it has. NaN without any."""
    coefficients = np.full((design.shape[1], values.shape[1]), np.nan, dtype=np.float32)
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
    inverse = np.linalg.pinv(design)
    for start in range(0, values.shape[1], CELLS_PER_BLOCK):
        block, found = (
            table[:, start : start + CELLS_PER_BLOCK] for table in (values, coefficients)
        )
        known = ~np.isnan(block)
        found[:] = inverse @ block
        if (partial := known.any(axis=0) & ~known.all(axis=0)).any():
            grams = (known[:, partial].T @ products).reshape(-1, *[design.shape[1]] * 2)
            sums = np.nan_to_num(block[:, partial]).T @ design
            solved = (np.linalg.pinv(grams, hermitian=True) @ sums[..., None])[..., 0]
            found[:, partial] = np.where(np.einsum("cii->ci", grams) > 0, solved, np.nan).T
    return coefficients


@storable
@dataclass(frozen=True)
class Climatology:
    """A mean for each calendar month or, for finer steps, each hour plus a smooth annual cycle.

    A mean for each of 365 days would be mostly noise.
    """

    by_month: bool
    slots: np.ndarray
    n_harmonics: int
    coefficients: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, parts: np.ndarray, by_month: bool) -> "Climatology":
        """`values` has shape (steps, cells), and `parts` the date of each step."""
        n_harmonics = 0 if by_month or len(np.unique(parts[:, 1])) < 12 else HARMONICS
        slots = np.unique(_slots(parts, by_month))
        design = _design(parts, by_month, slots, n_harmonics)
        return cls(by_month, slots, n_harmonics, regress_cells(design, values))

    def subtract(self, values: np.ndarray, parts: np.ndarray) -> np.ndarray:
        own = _slots(parts, self.by_month)
        if len(unseen := np.setdiff1d(own, self.slots)):
            names = [calendar.month_name[s] if self.by_month else f"{s}:00" for s in unseen]
            raise InputError(f"The base period has no {quoted(names)}, so no anomaly is defined.")
        anomalies = values - self.coefficients[np.searchsorted(self.slots, own)]
        if self.n_harmonics:
            waves = calendars.harmonics(parts, self.n_harmonics).astype(np.float32)
            anomalies -= waves @ self.coefficients[len(self.slots) :]
        return anomalies


def _slots(parts: np.ndarray, by_month: bool) -> np.ndarray:
    return parts[:, 1] if by_month else parts[:, 3] // 3600


def _design(parts: np.ndarray, by_month: bool, slots: np.ndarray, n_harmonics: int) -> np.ndarray:
    in_slot = _slots(parts, by_month)[:, None] == slots
    return np.hstack([in_slot, calendars.harmonics(parts, n_harmonics)])


def anomalies(
    field: Field, base: Any = None, detrend: bool = False, *, reference: Field | None = None
) -> Field:
    """Subtract each cell's mean seasonal cycle.

    Parameters
    ----------
    field : xarray.DataArray
    base : (first year, last year), optional
        The period of the mean. By default the whole record.
    detrend : bool, default False
        Also remove each cell's linear trend over the whole record.
    reference : xarray.DataArray, optional
        The record that gives the mean and the trend, for a `field` too short to give its own,
        such as one new month. The result is on its grid.

    Returns
    -------
    xarray.DataArray
        Its attributes record the periods, so that an evaluation can point out a leak.
    """
    with reported_notes() as notes:
        field = assemble.standard(field, notes)
        record = field if reference is None else assemble.standard(reference, notes)
        field = field if reference is None else _like(field, record)
        values, parts = _as_rows(record)
        inside = _base_steps(record, base, notes)
        clock = calendars.Clock.of(record["time"].values)
        rows = np.tile(inside, len(values) // len(inside))
        cycle = Climatology.fit(values[rows], parts[rows], clock.in_months)
    new_values, new_parts = _as_rows(field)
    result = cycle.subtract(new_values, new_parts)
    attrs = {"anomaly_base": _span(record["time"].values[inside])}
    if flag(detrend, "detrend"):
        trend = regress_cells(_line(parts), cycle.subtract(values, parts))
        result -= (_line(new_parts) @ trend).astype(np.float32)
        attrs["detrended"] = _span(record["time"].values)
    return field.copy(data=result.reshape(field.shape)).assign_attrs(attrs)


def _as_rows(field: Field) -> tuple[np.ndarray, np.ndarray]:
    """(members x steps, cells), and the date of each row."""
    parts = calendars.date_parts(select.require_dates(field))
    parts = np.tile(parts, (field.sizes.get("member", 1), 1))
    return field.values.reshape(len(parts), -1), parts


def _base_steps(field: Field, base: Any, notes: Notes) -> np.ndarray:
    times = field["time"].values
    inside = select.in_period(times, (None, None) if base is None else base, "base")
    parts = calendars.date_parts(times)
    if (len(parts) == 1 or calendars.is_monthly(parts)) and len(np.unique(parts[:, 1])) == len(
        parts
    ):
        raise InputError(
            "The field has each calendar month once, so every anomaly would be zero. Give a "
            "longer record as `reference`."
        )
    if len(years := as_list(base)) == 2 and all(isinstance(y, int | float) for y in years):
        absent = np.setdiff1d(np.arange(max(years[0], 0), min(years[1], 9999) + 1), parts[:, 0])
        notes.add(len(absent), "year", "of the base period not in the field", absent.astype(int))
    return inside


def _line(parts: np.ndarray) -> np.ndarray:
    centuries = (parts[:, 0] - 2000 + calendars.year_fractions(parts)) / 100
    return np.column_stack([np.ones(len(parts)), centuries])


def _span(times: np.ndarray) -> str:
    return f"{calendars.time_label(times[0])} to {calendars.time_label(times[-1])}"


def _like(field: Field, record: Field) -> Field:
    own, wanted = assemble.split_channels(field), assemble.split_channels(record)
    if list(own) != list(wanted) or assemble.made_as(field) != assemble.made_as(record):
        raise InputError(
            f"The field has {quoted(own)} as {assemble.made_as(field)}, but `reference` has "
            f"{quoted(wanted)} as {assemble.made_as(record)}."
        )
    offsets = [
        units.offset_to(
            wanted[name].attrs.get("units", ""), part.attrs.get("units", ""), name, "`reference`"
        )
        for name, part in own.items()
    ]
    field = axes.on_grid(field, record["lat"].values, record["lon"].values, "`reference`")
    layers = [size for dim, size in field.sizes.items() if dim in ("variable", "level")]
    field = field.copy(data=field.values + np.array(offsets, np.float32).reshape(*layers, 1, 1))
    if "units" in record.coords:
        return field.assign_coords(units=record["units"].variable)
    return field.assign_attrs(units=record.attrs["units"]) if "units" in record.attrs else field
