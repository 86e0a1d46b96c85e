"""Putting arrays together as one field in the standard layout."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import is_number, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import axes, grids, select
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.fields.fill_values import DECLARED, masked
from climatorch.io.fields.variables import arranged, gridded_variables
from climatorch.io.missing import Codes
from climatorch.time import calendars
from climatorch.time.detection import tidy_times

MAX_VALUES = 500_000_000
UNNAMED = "value"
# Others, such as a valid range, stop being true once the values are changed.
KEPT_ATTRIBUTES = ("units", "long_name", "anomaly_base", "detrended", "crs", DECLARED)


def crop_field(
    field: Field, *, lat: Any = None, lon: Any = None, level: Any = None, time: Any = None
) -> Field:
    """Keep a box, some levels or a period of a field. The arguments are those of `read_field`."""
    with reported_notes() as notes:
        field = select.select_box(standard(field, notes, lazy=True), lat, lon)
    field = select.select_levels(field, level)
    if time is not None:
        inside = select.in_period(select.require_dates(field), time)
        field = grids.take(field, "time", np.flatnonzero(inside))
    return select.blank_outside(loaded(field), lat, lon)


def standard(
    data: Any, notes: Notes, lazy: bool = False, crs: Any = None, codes: Codes = None
) -> Field:
    """With `lazy`, a field in Dask chunks stays unread."""
    if not isinstance(data, xarray().DataArray | xarray().Dataset):
        raise InputError(
            f"Expected a field from read_field() or as_field(), not {type(data).__name__}."
        )
    dataset = data if hasattr(data, "data_vars") else None
    arrays = {data.name or UNNAMED: data} if dataset is None else gridded_variables(dataset)
    fields = []
    for name, array in arrays.items():
        field = arranged(array.rename(name), dataset, notes, crs)
        field = field if lazy and field.chunks is not None else loaded(field)
        fields.append(finished(masked(field, notes, codes), notes))
    return stack_variables(fields)


def finished(field: Field, notes: Notes) -> Field:
    field = with_time_axis(field)
    field.attrs = {name: field.attrs[name] for name in KEPT_ATTRIBUTES if name in field.attrs}
    if select.has_dates(field):
        field = in_time_order(field.assign_coords(time=tidy_times(field["time"].values)), notes)
    return field


def loaded(field: Field) -> Field:
    require_room(field.size)
    # Not on the user's default Dask client, whose workers may not see the file.
    return field if field.chunks is None else field.compute(scheduler="synchronous")


def require_room(n_values: int) -> None:
    if n_values > MAX_VALUES:
        raise InputError(
            f"The field has {n_values:,} values ({n_values * 4 / 1e9:.1f} GB), and the limit is "
            f"{MAX_VALUES:,}. Select a box, levels or dates when reading it. Models and "
            "stream_features() take any size from read_field() with `lazy`."
        )


def with_time_axis(field: Field) -> Field:
    if "time" in field.coords and "time" not in field.dims:
        field = field.expand_dims("time")
    return field.transpose(*axes.ORDER, missing_dims="ignore")


def in_time_order(field: Field, notes: Notes) -> Field:
    times = field["time"].values
    distinct, first, groups = np.unique(times, return_index=True, return_inverse=True)
    for position in np.setdiff1d(np.arange(len(times)), first):
        twin = first[groups[position]]
        if not field.isel(time=position).equals(field.isel(time=twin)):
            raise InputError(
                f"'{field.name}' has two different maps for {calendars.time_label(times[twin])}. "
                "Leave one file out or, for an ensemble, give files that have the same dates."
            )
    notes.add(len(times) - len(distinct), "time step", "dropped for repeating another")
    return grids.take(field, "time", first)


def stack_variables(fields: list[Field]) -> Field:
    """Join variables along a 'variable' axis. Unlike levels become variables of their own."""
    if len(fields) == 1:
        return fields[0]
    if len({tuple(f["level"].values) if "level" in f.dims else () for f in fields}) > 1:
        fields = [one for field in fields for one in _by_level(field)]
    first = fields[0]
    for field in fields:
        if field.dims != first.dims or made_as(field) != made_as(first):
            raise InputError(
                f"'{first.name}' ({made_as(first)}) has the axes {first.dims}, but '{field.name}' "
                f"({made_as(field)}) has {field.dims}. Choose variables that are alike."
            )
    aligned = [grids.like(field, first, f"'{first.name}'") for field in fields]
    joined = xarray().concat(aligned, "variable", coords="minimal", compat="override", join="outer")
    units = [str(field.attrs.get("units", "")) for field in fields]
    joined = joined.assign_coords(variable=[f.name for f in fields], units=("variable", units))
    joined.attrs = {key: first.attrs[key] for key in KEPT_ATTRIBUTES[2:] if key in first.attrs}
    if not all(DECLARED in field.attrs for field in fields):
        joined.attrs.pop(DECLARED, None)
    return with_time_axis(joined.rename(UNNAMED))


def _by_level(field: Field) -> list[Field]:
    if "level" not in field.dims:
        return [field.drop_vars("level", errors="ignore")]
    return [
        field.sel(level=level, drop=True).rename(f"{field.name}_{_coordinate_text(level)}")
        for level in field["level"].values
    ]


def _coordinate_text(value: Any) -> str:
    """850 and 850.0 are one level."""
    return f"{value:g}" if is_number(value) else str(value)


def split_variables(field: Field) -> dict[str, Field]:
    """Each variable by name, with its own units."""
    if "variable" not in field.coords:
        return {str(field.name): field}
    field = field if "variable" in field.dims else field.expand_dims("variable")
    parts = {}
    for position, name in enumerate(field["variable"].values):
        part = field.isel(variable=position)
        units = {"units": str(part["units"].values)} if "units" in part.coords else {}
        part = part.drop_vars(["variable", "units"], errors="ignore")
        parts[str(name)] = part.rename(str(name)).assign_attrs(units)
    return parts


def split_channels(field: Field) -> dict[str, Field]:
    """Each variable at each level, by name."""
    return {
        str(one.name): one for part in split_variables(field).values() for one in _by_level(part)
    }


def cell_names(lat: Any, lon: Any, digits: int) -> pd.Index:
    names = (
        f"{north:.{digits}g}N {east:.{digits}g}E" for north, east in zip(lat, lon, strict=True)
    )
    return pd.Index(list(names))


def name_digits(field: Field) -> int:
    """Enough digits to give each of a field's cells a name of its own."""
    row = field.isel(y=[field.sizes["y"] // 2]) if grids.is_curvilinear(field) else field
    near = grids.tolerance(row["lat"].values, row["lon"].values)
    return max(6, 3 + int(np.ceil(-np.log10(near))))


def anomaly_periods(field: Field) -> tuple[tuple[str, ...], ...]:
    """The first and last date of the base period and of the trend, as far as it has them."""
    names = itertools.takewhile(field.attrs.__contains__, ("anomaly_base", "detrended"))
    return tuple(tuple(str(field.attrs[name]).split(" to ")) for name in names)


def describe_values(periods: tuple[tuple[str, ...], ...]) -> str:
    leads_in = ("anomalies against ", ", less the trend of ")
    words = [start + " to ".join(dates) for start, dates in zip(leads_in, periods, strict=False)]
    return "".join(words) or "raw values"


def made_as(field: Field) -> str:
    """What the values are, in words that tell two kinds apart."""
    return describe_values(anomaly_periods(field))


def one_map(
    field: Field, time: Any = None, variable: Any = None, level: Any = None, member: Any = None
) -> tuple[Field, str]:
    """One map and its title: by default the last time, and the first of each other axis."""
    field = crop_field(field, level=level, time=time if select.has_dates(field) else None)
    undated = None if select.has_dates(field) else time
    for dim, wanted in (("variable", variable), ("member", member), ("time", undated)):
        if wanted is not None:
            present = field[dim].values.tolist() if dim in field.dims else []
            if wanted not in present:
                raise InputError(f"There is no {dim} '{wanted}', only {quoted(present) or 'one'}.")
            field = field.sel({dim: [wanted]})
    field = next(iter(split_variables(field).values()))
    others = field.dims[:-2]
    chosen = field.isel({dim: -1 if dim == "time" else 0 for dim in others})
    places = [
        calendars.time_label(field["time"].values[-1])
        if dim == "time" and select.has_dates(field)
        else f"{dim} {_coordinate_text(chosen[dim].item())}"
        for dim in others
    ]
    name = f"{field.name} anomaly" if "anomaly_base" in field.attrs else str(field.name)
    return chosen, ", ".join([name, *places])
