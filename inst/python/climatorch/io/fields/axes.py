"""Finding a field's axes, and giving them one name, order and direction."""

from collections.abc import Hashable
from typing import Any, TypeAlias

import numpy as np

from climatorch.core.checks import import_extra, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes

# An xarray.DataArray, which cannot be named where the extra is absent.
Field: TypeAlias = Any

ORDER = ("member", "time", "variable", "level", "lat", "lon", "y", "x")
# Names and CF standard names, the most telling first.
NAMES = {
    "lat": ("lat", "latitude", "nav_lat"),
    "lon": ("lon", "longitude", "nav_lon"),
    "time": ("valid_time", "time", "date", "t"),
    "level": ("level", "lev", "plev", "pressure_level", "depth", "zlev", "height", "z"),
    "member": ("member", "realization", "number", "member_id", "ensemble", "ens"),
}
UNITS = {
    "lat": ("degrees_north", "degree_north", "degrees_n", "degree_n"),
    "lon": ("degrees_east", "degree_east", "degrees_e", "degree_e"),
}
CF_AXES = {"time": "T", "level": "Z"}
# Degrees. Coordinates stored as float32 differ from their float64 twins by less.
TOLERANCE = 1e-4


def xarray() -> Any:
    return import_extra("xarray", "fields")


def has_role(name: Hashable, variable: Any, role: str) -> bool:
    attrs = variable.attrs
    return (
        str(name).lower() in NAMES[role]
        or str(attrs.get("standard_name", "")).lower() in NAMES[role]
        or str(attrs.get("units", "")).lower() in UNITS.get(role, ())
        or ("axis" in attrs and attrs["axis"] == CF_AXES.get(role))
        or (role == "level" and "positive" in attrs)
        or (role == "time" and variable.dims == (name,) and _holds_times(variable))
    )


def _holds_times(variable: Any) -> bool:
    return variable.dtype.kind == "M" or " since " in str(variable.attrs.get("units", ""))


def _find(array: Field, role: str) -> Hashable | None:
    names = dict.fromkeys([*array.dims, *array.coords])
    found = [name for name in names if has_role(name, array[name], role)]
    found = [name for name in found if array[name].ndim <= (2 if role in UNITS else 1)]
    # Prefer a coordinate that varies to a single value, and one with values to a bare dimension.
    rank = {name: position for position, name in enumerate(NAMES[role])}
    return min(
        found,
        key=lambda name: (not array[name].ndim, name not in array.coords, rank.get(str(name), 99)),
        default=None,
    )


def name_axes(array: Field) -> Field:
    """Rename and order the axes. No values are read."""
    found = {role: name for role in NAMES if (name := _find(array, role)) is not None}
    if not all(found.get(role) in array.coords for role in UNITS):
        raise InputError(
            f"'{array.name}' has no latitude and longitude: its dimensions are "
            f"{quoted(array.dims)}. Give it coordinates named 'lat' and 'lon'."
        )
    coords = {role: array[name].variable for role, name in found.items()}
    dims = {coord.dims[0]: role for role, coord in coords.items() if coord.ndim == 1}
    if coords["lat"].ndim == 2:
        dims |= dict(zip(coords["lat"].dims, ("y", "x"), strict=True))
    elif coords["lat"].dims == coords["lon"].dims or not coords["lat"].ndim * coords["lon"].ndim:
        raise InputError(f"'{array.name}' holds points or a section, not a grid.")
    kept = [name for name in array.coords if name in ("variable", "units")]
    array = array.drop_vars([name for name in array.coords if name not in kept]).rename(dims)
    for role, coord in coords.items():
        along = [dims[dim] for dim in coord.dims]
        array = array.assign_coords({role: (along, coord.values, coord.attrs)})
    return _drop_spare_axes(array).transpose(*ORDER, missing_dims="ignore")


def _drop_spare_axes(array: Field) -> Field:
    unknown = [dim for dim in array.dims if dim not in ORDER]
    if wide := [dim for dim in unknown if array.sizes[dim] > 1]:
        raise InputError(
            f"'{array.name}' has the dimension {quoted(wide)}, which is no time, level, member, "
            "latitude or longitude. Select one of its values, or rename it 'level' or 'member'."
        )
    single = [dim for dim in ("level", "member") if array.sizes.get(dim) == 1]
    return array.squeeze(unknown + single)


def is_curvilinear(field: Field) -> bool:
    return bool(field["lat"].ndim == 2)


def orient(field: Field, notes: Notes) -> Field:
    """South to north, and west to east without a jump, whatever the file's convention."""
    if is_curvilinear(field):
        return field
    lat = field["lat"].values.astype(float).round(5)
    lon, columns = np.unique((field["lon"].values.astype(float) % 360).round(5), return_index=True)
    if not np.isfinite(lon).all() or not (np.abs(lat) <= 90 + TOLERANCE).all():
        raise InputError("Latitudes must lie from -90 to 90, and longitudes must be finite.")
    notes.add(field.sizes["lon"] - len(lon), "longitude", "dropped for repeating another")
    gaps = np.diff(lon, prepend=lon[-1] - 360)
    start = int(np.argmax(gaps > gaps.max() - 10 * TOLERANCE))
    lon = np.concatenate([lon[start:] - 360 * (start > 0), lon[:start]])
    if start and lon[-1] > 180 and lon[0] < -180:
        lon += 360
    rows = np.argsort(lat)
    field = take(take(field, "lat", rows), "lon", np.roll(columns, -start))
    return field.assign_coords(
        lat=("lat", lat[rows], {"units": UNITS["lat"][0]}),
        lon=("lon", lon.round(5), {"units": UNITS["lon"][0]}),
    )


def take(field: Field, dim: str, positions: np.ndarray) -> Field:
    """A run is taken as a slice, which copies nothing and reads quickly from a file."""
    is_run = len(positions) and (np.diff(positions) == 1).all()
    return field.isel({dim: slice(positions[0], positions[-1] + 1) if is_run else positions})


def describe_grid(lat: np.ndarray, lon: np.ndarray) -> str:
    rows, columns = lat.shape if lat.ndim == 2 else (len(lat), len(lon))
    return (
        f"{rows} x {columns} cells (latitude {lat.min():g} to {lat.max():g}, "
        f"longitude {lon.min():g} to {lon.max():g})"
    )


def on_grid(field: Field, lat: np.ndarray, lon: np.ndarray, owner: str) -> Field:
    """Cut out the cells at `lat` and `lon`, which the field must all have."""
    own_lat, own_lon = field["lat"].values, field["lon"].values
    if lat.ndim == own_lat.ndim == 1:
        near = [_degrees_apart(a[:, None], b) for a, b in ((lat, own_lat), (lon, own_lon))]
        if all((distance.min(axis=1) < 10 * TOLERANCE).all() for distance in near):
            field = take(take(field, "lat", near[0].argmin(axis=1)), "lon", near[1].argmin(axis=1))
            return field.assign_coords(
                lat=field["lat"].copy(data=lat), lon=field["lon"].copy(data=lon)
            )
    elif lat.shape == own_lat.shape:
        apart = _degrees_apart(np.stack([lat, lon]), np.stack([own_lat, own_lon]))
        if np.nanmax(apart) < 10 * TOLERANCE:
            return field
    raise InputError(
        f"The field has {describe_grid(own_lat, own_lon)}, but {owner} has "
        f"{describe_grid(lat, lon)}. Bring it to that grid first."
    )


def _degrees_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs((first - second + 180) % 360 - 180)


def area_weights(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """(rows, columns): each cell's share of the area, up to a factor."""
    if lat.ndim == 1:
        widths = [np.gradient(axis) if len(axis) > 1 else np.ones(1) for axis in (lat, lon)]
        return np.outer(np.cos(np.deg2rad(lat)) * widths[0], widths[1])
    north, east = np.deg2rad(lat), np.deg2rad(lon)
    points = np.stack(
        [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], 2
    )
    return np.nan_to_num(np.linalg.norm(np.cross(*np.gradient(points, axis=(0, 1))), axis=2))
