"""Reading a field from files."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from climatorch.core.checks import as_list, flag, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble, joining, raster_stacks
from climatorch.io.fields.axes import Field
from climatorch.io.fields.joining import Pieces
from climatorch.io.fields.select import blank_outside, select_along, select_box, select_levels
from climatorch.io.fields.stores import in_chunks, open_store
from climatorch.io.fields.variables import arranged, gridded_variables
from climatorch.io.missing import stated_codes
from climatorch.io.rasters import is_raster

# CMIP's files name their member in these global attributes.
MEMBER_ATTRIBUTES = ("variant_label", "realization")


def read_field(
    path: Any,
    variable: Any = None,
    *,
    lat: Any = None,
    lon: Any = None,
    level: Any = None,
    time: Any = None,
    lazy: bool = False,
    select: Mapping[str, Any] | None = None,
    dates: Any = None,
    crs: Any = None,
    missing_codes: Any = None,
) -> Field:
    """Read a gridded field from NetCDF, Zarr, GRIB, GeoTIFF or JPEG 2000.

    Only what is selected is loaded.

    Parameters
    ----------
    path : path, pattern such as "sst.*.nc", or a list of them
        Files may divide the field by date, by variable or by ensemble member.
    variable : str or list of str, optional
        Needed where the files hold more than one. Of rasters, all are read by default.
    lat : (south, north), optional
    lon : (west, east), optional
        In either convention. The box runs east from the first, so (120, -70) is the Pacific.
    level : number or list, optional
    time : date, or (first, last), optional
        A year or a month, such as 1997 or "1997-12", counts as a whole.
    lazy : bool
        Leave the values in the files, as a Dask array. Field models and `stream_features` then
        take a field of any size. Other functions load it.
    select : dict, optional
        A value along any other dimension, such as `{"month": 7}` or `{"step": 24}`. A dimension
        without values is counted from 1.
    dates : sequence of dates, or the path of a file with one on each line, optional
        For rasters, the date of each file or of each band. By default they are read from the
        bands' names or the files' names.
    crs : str or int, optional
        The coordinate reference system, such as "EPSG:32633", where the files state none.
    missing_codes : number or list, optional
        Values that stand for missing, besides those that the files declare. Nothing is then
        guessed, and an empty list turns guessing off.

    Returns
    -------
    xarray.DataArray
        With those of the axes member, time, variable, level, lat and lon that it needs. Land and
        fill values are NaN, and monthly steps are stamped on the first of the month. A projected or
        rotated grid has the axes y and x, a `lat` and `lon` for each cell, and WKT in
        `attrs["crs"]`.
    """
    with reported_notes() as notes, ExitStack() as files:
        lazy, codes, paths = flag(lazy, "lazy"), stated_codes(missing_codes), _paths(path)
        if are_rasters := all(map(is_raster, paths)):
            opened = raster_stacks.open_stack(paths, dates, notes)
        elif dates is not None:
            raise InputError("`dates` is for rasters. Choose a period of other files with `time`.")
        else:
            opened = [
                (name, files.enter_context(part)) for name in paths for part in open_store(name)
            ]
        if lazy:
            opened = [(name, in_chunks(dataset, name)) for name, dataset in opened]
        opened = opened if select is None else _selected(opened, select)
        groups = _pieces(opened, as_list(variable), are_rasters, crs, notes)
        for name, pieces in groups.items():
            boxed = {file: select_box(piece, lat, lon) for file, piece in pieces.items()}
            groups[name] = joining.in_period(boxed, time)
        _select_levels(groups, level)
        if not lazy:
            assemble.require_room(
                sum(p.size for pieces in groups.values() for p in pieces.values())
            )
        members = _stated_members(opened)
        fields = [joining.joined(pieces, members, codes, notes) for pieces in groups.values()]
        return blank_outside(assemble.stack_variables(fields), lat, lon)


# Each file with a data set of its own. A GRIB file may have several.
Opened = list[tuple[str, Any]]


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
    return list(dict.fromkeys(found))


@contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read '{path}'. {error}") from error


def _selected(opened: Opened, choices: Any) -> Opened:
    chosen = []
    for path, dataset in opened:
        with _naming(path):
            chosen.append((path, select_along(dataset, choices)))
    known = dict.fromkeys(name for _, dataset in opened for name in (*dataset.dims,))
    if absent := [dim for dim in choices if dim not in known]:
        raise InputError(
            f"`select` names {quoted(absent)}, but the dimensions are {quoted(known, 12)}."
        )
    return chosen


def _pieces(
    opened: Opened, wanted: list[str], takes_all: bool, crs: Any, notes: Notes
) -> dict[str, Pieces]:
    held: dict[str, dict[str, tuple[Field, Any]]] = {path: {} for path, _ in opened}
    for path, dataset in opened:
        with _naming(path):
            held[path] |= {name: (a, dataset) for name, a in gridded_variables(dataset).items()}
    present = list(dict.fromkeys(name for arrays in held.values() for name in arrays))
    if absent := [name for name in wanted if name not in present]:
        raise InputError(f"There is no variable {quoted(absent)}, only {quoted(present, 20)}.")
    if not wanted and len(present) > 1 and not takes_all:
        raise InputError(f"Choose one or more of {quoted(present, 20)} as `variable`.")
    groups: dict[str, Pieces] = {name: {} for name in wanted or present}
    for path, arrays in held.items():
        if not (names := [name for name in groups if name in arrays]) and not takes_all:
            raise InputError(f"'{path}' has no {quoted(groups)}, only {quoted(arrays, 20)}.")
        with _naming(path):
            for name in names:
                groups[name][path] = arranged(*arrays[name], notes, crs)
    return groups


def _stated_members(opened: Opened) -> dict[str, Any]:
    return {
        path: stated[0]
        for path, dataset in opened
        if (stated := [dataset.attrs[name] for name in MEMBER_ATTRIBUTES if name in dataset.attrs])
    }


def _select_levels(groups: dict[str, Pieces], level: Any) -> None:
    """A surface variable is left as it is, if another has levels to choose from."""
    every = list(groups.values())
    layered = [pieces for pieces in every if any("level" in p.dims for p in pieces.values())]
    for pieces in layered or every:
        for path, piece in pieces.items():
            with _naming(path):
                pieces[path] = select_levels(piece, level)
