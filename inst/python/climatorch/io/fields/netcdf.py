"""Reading NetCDF files and Zarr stores, and writing NetCDF."""

import glob
import os
import re
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from climatorch.core.checks import as_list, flag, import_extra, quoted
from climatorch.core.errors import InputError
from climatorch.core.files import write_atomically
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble, axes, select, units
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.fields.fill_values import masked
from climatorch.io.fields.stores import in_chunks, open_store
from climatorch.time.axis import tidy_times

MONTHS_SINCE = re.compile(r"(month|year)s? since (\d+)-(\d+)", re.IGNORECASE)


def read_field(
    path: Any,
    variable: Any = None,
    *,
    lat: Any = None,
    lon: Any = None,
    level: Any = None,
    time: Any = None,
    lazy: bool = False,
) -> Field:
    """Read a gridded field from NetCDF or Zarr. Only what is selected is loaded.

    Parameters
    ----------
    path : path, pattern such as "sst.*.nc", or a list of them
        Files may divide the field by date, by variable or by ensemble member.
    variable : str or list of str, optional
        Needed where the files hold more than one.
    lat : (south, north), optional
    lon : (west, east), optional
        In either convention. The box runs east from the first, so (120, -70) is the Pacific.
    level : number or list, optional
    time : date, or (first, last), optional
        A year or a month, such as 1997 or "1997-12", counts as a whole.
    lazy : bool
        Leave the values in the files, as a Dask array. Field models and `stream_features` then
        take a field of any size. Other functions load it.

    Returns
    -------
    xarray.DataArray
        With those of the axes member, time, variable, level, lat and lon that it needs. Land and
        fill values are NaN, and monthly steps are stamped on the first of the month.
    """
    with reported_notes() as notes, ExitStack() as files:
        lazy = flag(lazy, "lazy")
        opened = {name: files.enter_context(open_store(name)) for name in _paths(path)}
        if lazy:
            opened = {name: in_chunks(dataset, name) for name, dataset in opened.items()}
        groups = _pieces(opened, as_list(variable), notes)
        for group in groups.values():
            for member, pieces in group.items():
                boxed = {name: select.select_box(p, lat, lon) for name, p in pieces.items()}
                group[member] = _dated(boxed, time)
        _select_levels(groups, level)
        if not lazy:
            every = [pieces for group in groups.values() for pieces in group.values()]
            assemble.require_room(sum(piece.size for pieces in every for piece in pieces.values()))
        return assemble.stack_variables([_join_members(group, notes) for group in groups.values()])


# For each variable, and each ensemble member, the array that each file holds.
Groups = dict[str, dict[Any, dict[str, Field]]]


def _paths(path: Any) -> list[str]:
    found = []
    for pattern in as_list(path):
        name = os.path.expanduser(pattern)
        matches = [name] if os.path.isfile(name) else sorted(glob.glob(name))
        if not matches:
            raise InputError(f"No file matches '{pattern}'.")
        found += matches
    if not found:
        raise InputError("`path` names no file.")
    return found


def _pieces(opened: dict[str, Any], wanted: list[str], notes: Notes) -> Groups:
    held = {path: assemble.gridded_variables(dataset) for path, dataset in opened.items()}
    present = list(dict.fromkeys(name for arrays in held.values() for name in arrays))
    if absent := [name for name in wanted if name not in present]:
        raise InputError(f"There is no variable {quoted(absent)}, only {quoted(present, 20)}.")
    if not wanted and len(present) > 1:
        raise InputError(f"Choose one or more of {quoted(present, 20)} as `variable`.")
    groups: Groups = {name: defaultdict(dict) for name in wanted or present}
    for path, arrays in held.items():
        if not (names := [name for name in groups if name in arrays]):
            raise InputError(f"'{path}' has no {quoted(groups)}, only {quoted(arrays, 20)}.")
        for name in names:
            piece = axes.orient(axes.name_axes(arrays[name]), notes)
            is_one_member = "member" in piece.coords and "member" not in piece.dims
            groups[name][piece["member"].item() if is_one_member else None][path] = piece
    return groups


def _select_levels(groups: Groups, level: Any) -> None:
    """A surface variable is left as it is, if another has levels to choose from."""
    every = [pieces for group in groups.values() for pieces in group.values()]
    layered = [pieces for pieces in every if any("level" in p.dims for p in pieces.values())]
    for pieces in layered or every:
        pieces |= {path: select.select_levels(piece, level) for path, piece in pieces.items()}


def _decode_times(path: str, piece: Field) -> np.ndarray | None:
    """xarray refuses "months since" in most calendars, and years that are not whole."""
    coordinate = piece.coords.get("time")
    unit = "" if coordinate is None else str(coordinate.attrs.get("units", ""))
    if " since " not in unit:
        return None
    cftime, counts = import_extra("cftime", "fields"), np.atleast_1d(coordinate.values)
    calendar = str(coordinate.attrs.get("calendar", "standard")).lower()
    calendar = "360_day" if calendar == "360" else calendar
    if match := MONTHS_SINCE.match(unit):
        elapsed = np.floor(counts * (12 if match[1].lower() == "year" else 1) + 1e-3)
        counts = (elapsed + (int(match[2]) - 1970) * 12 + int(match[3]) - 1) * 30
        unit, calendar = "days since 1970-01-01", "360_day"
    try:
        if not np.isfinite(counts).all():
            raise ValueError("some are missing")
        return cftime.num2date(counts, unit, calendar)
    except (ValueError, OverflowError) as error:
        raise InputError(f"The times of '{path}', in '{unit}', cannot be read: {error}.") from error


def _dated(pieces: dict[str, Field], period: Any) -> dict[str, Field]:
    """Decode the times of all files together: one alone may not show that they are monthly."""
    decoded = {path: _decode_times(path, piece) for path, piece in pieces.items()}
    if undated := [path for path, times in decoded.items() if times is None]:
        if len(pieces) > 1 or period is not None:
            raise InputError(f"'{undated[0]}' has no real dates to select or join by.")
        return pieces
    every = [times for times in decoded.values() if times is not None]
    times = np.asarray(tidy_times(np.concatenate(every)))
    inside = select.in_period(times, (None, None) if period is None else period)
    dated: dict[str, Field] = {}
    start = 0
    for (path, piece), own in zip(pieces.items(), every, strict=True):
        rows, start = slice(start, start + len(own)), start + len(own)
        if "time" not in piece.dims:
            dated |= {path: piece.assign_coords(time=times[rows][0])} if inside[rows][0] else {}
        elif inside[rows].any():
            piece = piece.assign_coords(time=times[rows])
            dated[path] = axes.take(piece, "time", np.flatnonzero(inside[rows]))
    return dated


def _join_members(group: dict[Any, dict[str, Field]], notes: Notes) -> Field:
    members = [_join_dates(pieces, notes) for pieces in group.values()]
    if len(members) > 1:
        members = [
            xarray().concat(members, "member", coords="minimal", compat="override", join="outer")
        ]
    return assemble.standard(members[0], notes, lazy=True)


def _join_dates(pieces: dict[str, Field], notes: Notes) -> Field:
    first_path, first = next(iter(pieces.items()))
    loaded = []
    for path, piece in pieces.items():
        if _layout(piece) != _layout(first):
            raise InputError(f"'{path}' has {_layout(piece)}, but '{first_path}' {_layout(first)}.")
        owner, (wanted, own) = f"'{first_path}'", (p.attrs.get("units", "") for p in (first, piece))
        piece = axes.on_grid(masked(piece, notes), first["lat"].values, first["lon"].values, owner)
        if offset := units.offset_to(str(wanted), str(own), path, owner):
            piece = piece.copy(data=piece.data + np.float32(offset))
        loaded.append(assemble.with_time_axis(piece))
    if len(loaded) == 1:
        return loaded[0]
    joined = xarray().concat(loaded, "time", coords="minimal", compat="override", join="outer")
    return assemble.in_time_order(joined, notes)


def _layout(piece: Field) -> str:
    return ", ".join(f"{size} {dim}" for dim, size in piece.sizes.items() if dim != "time")


def write_field(field: Field, path: str | os.PathLike[str]) -> None:
    """Write a field or a map as CF NetCDF. An older file is replaced only by a whole one."""
    import_extra("netCDF4", "fields")
    with reported_notes() as notes:
        variables = assemble.split_variables(assemble.standard(field, notes))
    dataset = xarray().Dataset(variables, attrs={"Conventions": "CF-1.8"})
    for name, standard_name in (("lat", "latitude"), ("lon", "longitude")):
        dataset[name].attrs = {"units": axes.UNITS[name][0], "standard_name": standard_name}
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "field.nc")
        dataset.to_netcdf(draft, engine="netcdf4", encoding={n: {"zlib": True} for n in variables})
        write_atomically(path, draft.read_bytes())
