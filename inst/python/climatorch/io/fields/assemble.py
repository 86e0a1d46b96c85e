"""Putting arrays together as one field in the standard layout."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import is_number, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import axes, select
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.fields.fill_values import masked
from climatorch.time import calendars
from climatorch.time.axis import tidy_times

MAX_VALUES = 500_000_000
UNNAMED = "value"
# Others, such as a valid range, stop being true once the values are changed.
KEPT_ATTRIBUTES = ("units", "long_name", "anomaly_base", "detrended")


def as_field(
    values: Any,
    *,
    dims: Sequence[str] | None = None,
    name: str | None = None,
    units: str | None = None,
    **coords: Any,
) -> Field:
    """Make a field from an array, or bring an xarray object to the standard layout.

    Parameters
    ----------
    values : array, xarray.DataArray or xarray.Dataset
    dims : sequence of str, optional
        The axes of an array. By default those that have coordinates, in the order member, time,
        variable, level, lat, lon.
    name, units : str, optional
    **coords
        `lat` and `lon`, and any of `time`, `level`, `member` and `variable`.

    Returns
    -------
    xarray.DataArray
    """
    if not hasattr(values, "coords"):
        values = labelled_array(np.asarray(values), dims, coords)
    with reported_notes() as notes:
        field = standard(values, notes)
    return field.rename(name or field.name).assign_attrs({"units": units} if units else {})


def labelled_array(values: np.ndarray, dims: Any, coords: Mapping[str, Any]) -> Field:
    given = {
        name: np.atleast_1d(pd.Index(c) if np.ndim(c) == 1 else c) for name, c in coords.items()
    }
    if "time" in given and given["time"].dtype.kind not in "iuf":
        given["time"] = tidy_times(given["time"])
    plane = ("y", "x") if np.ndim(given.get("lat", ())) == 2 else ("lat", "lon")
    dims = dims or [*(dim for dim in axes.ORDER[:4] if dim in given), *plane]
    along = {name: (plane if c.ndim == 2 else name, c) for name, c in given.items()}
    try:
        return xarray().DataArray(values, coords=along, dims=dims)
    except ValueError as error:
        sizes = ", ".join(f"{name} {len(coord)}" for name, coord in given.items())
        raise InputError(
            f"An array of shape {values.shape} does not fit the axes {quoted(dims, 8)} with "
            f"these numbers of coordinates: {sizes or 'none'}. Give `dims` in the array's order."
        ) from error


def crop_field(
    field: Field, *, lat: Any = None, lon: Any = None, level: Any = None, time: Any = None
) -> Field:
    """Keep a box, some levels or a period of a field. The arguments are those of `read_field`."""
    with reported_notes() as notes:
        field = select.select_box(standard(field, notes, lazy=True), lat, lon)
    field = select.select_levels(field, level)
    if time is not None:
        inside = select.in_period(select.require_dates(field), time)
        field = axes.take(field, "time", np.flatnonzero(inside))
    return loaded(field)


def standard(data: Any, notes: Notes, lazy: bool = False) -> Field:
    """With `lazy`, a field in Dask chunks stays unread."""
    if not isinstance(data, xarray().DataArray | xarray().Dataset):
        raise InputError(
            f"Expected a field from read_field() or as_field(), not {type(data).__name__}."
        )
    if hasattr(data, "data_vars"):
        arrays = gridded_variables(data)
        return stack_variables([standard(array, notes, lazy) for array in arrays.values()])
    field = axes.orient(axes.name_axes(data.rename(data.name or UNNAMED)), notes)
    if not lazy or field.chunks is None:
        field = loaded(field)
    field = with_time_axis(masked(field, notes))
    field.attrs = {name: data.attrs[name] for name in KEPT_ATTRIBUTES if name in data.attrs}
    if select.has_dates(field):
        field = in_time_order(field.assign_coords(time=tidy_times(field["time"].values)), notes)
    return field


def gridded_variables(dataset: Any) -> dict[str, Field]:
    """The variables that lie on the grid, which a file need not mark as apart from coordinates."""
    places = [
        name
        for name, variable in dataset.variables.items()
        if any(axes.has_role(name, variable, role) for role in ("lat", "lon"))
    ]
    dataset = dataset.set_coords(places)
    plane = {dim for name in places if not _is_bounds(name) for dim in dataset[name].dims}
    found = {
        str(name): array
        for name, array in dataset.data_vars.items()
        if len(plane & set(array.dims)) >= 2 and not _is_bounds(name)
    }
    if not found:
        raise InputError(f"None of {quoted(dataset.variables)} lies on a latitude-longitude grid.")
    return found


def _is_bounds(name: Any) -> bool:
    return any(word in str(name).lower() for word in ("bnds", "bounds", "vertices"))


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
                "Keep one, or put them on a 'member' dimension."
            )
    notes.add(len(times) - len(distinct), "time step", "dropped for repeating another")
    return axes.take(field, "time", first)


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
    grid = first["lat"].values, first["lon"].values, f"'{first.name}'"
    aligned = [axes.on_grid(field, *grid) for field in fields]
    joined = xarray().concat(aligned, "variable", coords="minimal", compat="override", join="outer")
    units = [str(field.attrs.get("units", "")) for field in fields]
    joined = joined.assign_coords(variable=[f.name for f in fields], units=("variable", units))
    joined.attrs = {key: first.attrs[key] for key in KEPT_ATTRIBUTES[2:] if key in first.attrs}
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


def cell_names(lat: Any, lon: Any) -> pd.Index:
    return pd.Index([f"{north:g}N {east:g}E" for north, east in zip(lat, lon, strict=True)])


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
