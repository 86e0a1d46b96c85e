"""Finding a field's axes, and giving them one name and order."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np

from climatorch.core.checks import import_extra, quoted
from climatorch.core.errors import InputError

# An xarray.DataArray, which cannot be named where the extra is absent.
Field: TypeAlias = Any

# ERA5 keeps final and preliminary data along this dimension, until the values are read.
VERSION = "expver"
ORDER = ("member", "time", "variable", "level", "lat", "lon", "y", "x")
# For files without CF attributes. The most telling come first.
NAMES = {
    "lat": ("lat", "latitude", "nav_lat", "xlat", "lat2d", "lats"),
    "lon": ("lon", "longitude", "nav_lon", "xlong", "lon2d", "lons", "long"),
    "time": ("valid_time", "time", "date", "t", "timestep", "frtime"),
    "level": ("level", "lev", "plev", "pressure_level", "depth", "zlev", "height", "z"),
    "member": ("member", "realization", "number", "member_id", "ensemble", "ens"),
    "y": ("y", "rlat", "northing"),
    "x": ("x", "rlon", "easting"),
}
CF_KEYS = {
    "lat": ("latitude",),
    "lon": ("longitude",),
    "time": ("time", "T"),
    "level": ("vertical", "Z"),
    "y": ("Y",),
    "x": ("X",),
}
UNITS = {"lat": "degrees_north", "lon": "degrees_east"}
NOT_GEOGRAPHIC = ("grid_l", "projection_")

Roles = dict[str, list[Hashable]]


def xarray() -> Any:
    import_extra("cf_xarray", "fields")
    return import_extra("xarray", "fields")


def cf_names(data: Any) -> dict[str, Any]:
    """The coordinates of each CF role, and under "bounds" all their bounds."""
    described = tuple(
        (name, coord.dims, tuple(_cf_attributes(coord.attrs)))
        for name, coord in data.coords.variables.items()
    )
    return _cf_names(described)


def _cf_attributes(attrs: dict[str, Any]) -> list[tuple[str, str]]:
    """Without the start of a time's units, which may differ from file to file."""
    return [(k, v.partition(" since ")[0]) for k, v in attrs.items() if isinstance(v, str)]


@lru_cache(maxsize=64)
def _cf_names(described: tuple[Any, ...]) -> dict[str, Any]:
    """cf_xarray takes longer than reading a small file, and the files of a field are alike."""
    coords = {
        name: (dims, np.zeros([1] * len(dims)), dict(attrs)) for name, dims, attrs in described
    }
    found = xarray().Dataset(coords=coords).cf
    bounds = [name for names in found.bounds.values() for name in names]
    return found.coordinates | found.axes | {"bounds": bounds}


def roles_in(data: Any) -> Roles:
    """The coordinates and dimensions that may play each role."""
    by_cf = cf_names(data)
    coords = {name: coord.variable for name, coord in data.coords.items()}
    roles: Roles = {role: [] for role in NAMES}
    for name in dict.fromkeys([*data.dims, *coords]):
        attrs = coords[name].attrs if name in coords else {}
        words = {str(word).lower() for word in (name, attrs.get("standard_name"))}
        words |= {str(attrs.get("long_name")).lower()} & {"latitude", "longitude"}
        if name in data.dims and name in coords and _holds_times(coords[name]):
            words.add("time")
        for role, names in NAMES.items():
            if words & set(names) or any(name in by_cf.get(k, ()) for k in CF_KEYS.get(role, ())):
                roles[role].append(name)
        if str(attrs.get("standard_name")).startswith(NOT_GEOGRAPHIC):
            roles |= {role: [other for other in roles[role] if other != name] for role in UNITS}
    return roles


def _holds_times(variable: Any) -> bool:
    return variable.dtype.kind == "M" or " since " in str(variable.attrs.get("units", ""))


def _best(array: Field, role: str, names: list[Hashable]) -> Hashable | None:
    """Prefer a coordinate that varies to one value, and one with values to a bare dimension."""
    stated = str(array.encoding.get("coordinates", array.attrs.get("coordinates"))).split()
    rank = {name: position for position, name in enumerate(NAMES[role])}
    return min(
        (name for name in names if array[name].ndim <= (2 if role in UNITS else 1)),
        key=lambda name: (
            not array[name].ndim,
            name not in array.coords,
            name not in (*array.dims, *stated),
            rank.get(str(name), 99),
        ),
        default=None,
    )


def is_named(array: Field) -> bool:
    """Whether `name_axes` would change nothing."""
    in_order = tuple(dim for dim in ORDER if dim in array.dims)
    return (
        array.dims == in_order
        and array.dims[-2:] in (("lat", "lon"), ("y", "x"))
        and {"lat", "lon"} <= set(array.coords) <= {*ORDER, "units"}
        and all(dim in array.coords for dim in array.dims[:-2])
        and array["lat"].dims in (("lat",), ("y", "x"))
        and 1 not in (array.sizes.get("level"), array.sizes.get("member"))
    )


def name_axes(array: Field) -> Field:
    """Rename and order the axes. A projected grid may be left with `y` and `x` alone."""
    if is_named(array):
        return array
    array = _by_valid_time(array)
    roles = roles_in(array)
    found = {role: name for role in NAMES if (name := _best(array, role, roles[role])) is not None}
    plane = _plane(array, found)
    others = {role: name for role, name in found.items() if role in ORDER[:4]}
    others = {role: name for role, name in others.items() if not set(array[name].dims) & set(plane)}
    dims = {array[name].dims[0]: role for role, name in others.items() if array[name].ndim} | plane
    places = {role: name for role in ORDER[4:] if (name := found.get(role)) in array.coords}
    coords = {}
    for role, name in (others | places).items():
        coord = array[name].variable.to_base_variable()
        along = tuple(dims.get(dim) for dim in coord.dims)
        if along in ((), (role,)) if role in others else along in ((role,), ("y", "x")):
            coord.dims = along
            coords[role] = coord
    kept = [name for name in array.coords if name in ("variable", "units")]
    array = array.drop_vars([name for name in array.coords if name not in kept])
    array = _drop_spare_axes(array, dims).rename(
        {old: new for old, new in dims.items() if old != new}
    )
    array = array.assign_coords(coords)
    array = array.squeeze([dim for dim in ("level", "member") if array.sizes.get(dim) == 1])
    return array.transpose(VERSION, *ORDER, missing_dims="ignore")


def _plane(array: Field, found: dict[str, Hashable]) -> dict[Hashable, str]:
    """The new names of the two dimensions that a map has."""
    for pair in (("lat", "lon"), ("y", "x")):
        if all(found.get(role) in array.coords for role in pair):
            down, across = (array[found[role]].dims for role in pair)
            if len(down) == 2 and down == across:
                return dict(zip(down, ("y", "x"), strict=True))
            if len(down) == len(across) == 1 and down != across:
                return dict(zip(down + across, pair, strict=True))
            if pair == ("lat", "lon") and not all(found.get(r) in array.indexes for r in "yx"):
                raise InputError(f"'{array.name}' holds points or a section, not a grid.")
    raise InputError(
        f"'{array.name}' has no latitude and longitude: its dimensions are {quoted(array.dims)}. "
        "Give its values to as_field() with `lat` and `lon`."
    )


def _by_valid_time(array: Field) -> Field:
    """A forecast is dated by the time that it is for, not by its start."""
    if "valid_time" not in array.coords:
        return array
    starts = [name for name in roles_in(array)["time"] if name != "valid_time"]
    single = [dim for dim in (*array["valid_time"].dims, *starts) if array.sizes.get(dim) == 1]
    array = array.squeeze(set(single) - {"valid_time"})
    valid = array["valid_time"].variable
    if len(np.unique(valid)) < valid.size and valid.ndim > 1:
        raise InputError(
            f"'{array.name}' has several forecasts for one time. Choose one value of "
            f"{' or '.join(map(repr, valid.dims))} with `select` in read_field()."
        )
    if valid.ndim > 1:
        array = array.stack(forecast=valid.dims, create_index=False)
    return array.drop_vars(starts, errors="ignore")


def _drop_spare_axes(array: Field, known: dict[Hashable, str]) -> Field:
    spare = [dim for dim in array.dims if dim not in (*known, "variable", VERSION)]
    if wide := [dim for dim in spare if array.sizes[dim] > 1]:
        raise InputError(
            f"'{array.name}' has the dimension {quoted(wide)}, which is no time, level, member, "
            "latitude or longitude. Choose one of its values with `select` in read_field()."
        )
    return array.squeeze(spare)
