"""A field's departures from its seasonal cycle."""

from typing import Any

import numpy as np

from climatorch.core.checks import as_list, flag, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble, grids, select, units
from climatorch.io.fields.axes import Field
from climatorch.time import calendars
from climatorch.time.climatology import Climatology, regress_cells
from climatorch.time.cycles import year_fractions
from climatorch.time.detection import axis_of, is_monthly
from climatorch.time.parsing import date_parts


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
        rows = np.tile(inside, len(values) // len(inside))
        cycle = Climatology.of_field(values[rows], parts[rows], axis_of(record["time"].values))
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
    parts = date_parts(select.require_dates(field))
    parts = np.tile(parts, (field.sizes.get("member", 1), 1))
    return field.values.reshape(len(parts), -1), parts


def _base_steps(field: Field, base: Any, notes: Notes) -> np.ndarray:
    times = field["time"].values
    inside = select.in_period(times, (None, None) if base is None else base, "base")
    parts = date_parts(times)
    if (len(parts) == 1 or is_monthly(parts)) and len(np.unique(parts[:, 1])) == len(parts):
        raise InputError(
            "The field has each calendar month once, so every anomaly would be zero. Give a "
            "longer record as `reference`."
        )
    if len(years := as_list(base)) == 2 and all(isinstance(y, int | float) for y in years):
        absent = np.setdiff1d(np.arange(max(years[0], 0), min(years[1], 9999) + 1), parts[:, 0])
        notes.add(len(absent), "year", "of the base period not in the field", absent.astype(int))
    return inside


def _line(parts: np.ndarray) -> np.ndarray:
    centuries = (parts[:, 0] - 2000 + year_fractions(parts)) / 100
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
    converted = [
        units.values_in(units.of(wanted[name]), part, name, "`reference`")
        for name, part in own.items()
    ]
    field = field.copy(data=np.stack(converted, axis=-3).reshape(field.shape))
    field = grids.like(field, record, "`reference`")
    if "units" in record.coords:
        return field.assign_coords(units=record["units"].variable)
    return field.assign_attrs(units=record.attrs["units"]) if "units" in record.attrs else field
