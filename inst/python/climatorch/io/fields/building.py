"""Fields from arrays and tables."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import counted, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.io.fields import axes, grids
from climatorch.io.fields.assemble import UNNAMED, require_room, standard
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.missing import stated_codes
from climatorch.io.tables import as_frame, is_table, numbers
from climatorch.time.detection import tidy_times
from climatorch.time.parsing import as_stamps, has_dates

# More distinct rows and columns than this, each with hardly a cell, are stations.
FEW_LINES = 3


def as_field(
    values: Any,
    *,
    dims: Sequence[str] | None = None,
    name: str | None = None,
    units: str | None = None,
    crs: Any = None,
    missing_codes: Any = None,
    **coords: Any,
) -> Field:
    """Make a field from an array or a table, or bring an xarray object to the standard layout.

    Parameters
    ----------
    values : array, data frame, xarray.DataArray or xarray.Dataset
        A table has a row for each cell and time, with columns named as the coordinates below.
        Its other numeric columns are the variables. A matrix may have a row for each `time` and a
        column for each cell, with a `lat` and a `lon` for each column.
    dims : sequence of str, optional
        The axes of an array. By default those that have coordinates, in the order member, time,
        variable, level, lat, lon.
    name, units : str, optional
    crs, missing_codes : optional
        As in `read_field`.
    **coords
        `lat` and `lon` (or `y` and `x`, with `crs`), and any of
        `time`, `level`, `member` and `variable`.

    Returns
    -------
    xarray.DataArray
    """
    if is_table(values) and not coords:
        values = _from_table(as_frame(values))
    elif not hasattr(values, "coords"):
        values = labelled_array(np.asarray(values), dims, coords)
    with reported_notes() as notes:
        field = standard(values, notes, crs=crs, codes=stated_codes(missing_codes))
    return field.rename(name or field.name).assign_attrs({"units": units} if units else {})


def labelled_array(values: np.ndarray, dims: Any, coords: Mapping[str, Any]) -> Field:
    given = {
        name: np.atleast_1d(pd.Index(c) if np.ndim(c) == 1 else c) for name, c in coords.items()
    }
    if "time" in given and given["time"].dtype.kind not in "iuf":
        given["time"] = tidy_times(given["time"])
    is_regular = np.ndim(given.get("lat", ())) == 1 and "y" not in given
    plane = ("lat", "lon") if is_regular else ("y", "x")
    if values.ndim == 2 and "time" in given and all(name in given for name in plane):
        return _from_matrix(values, given, plane)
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


def _from_matrix(values: np.ndarray, given: dict[str, Any], plane: tuple[str, str]) -> Field:
    sizes = [len(given[name]) for name in ("time", *plane)]
    values = values if list(values.shape) == sizes[:2] else values.T
    if [*values.shape, values.shape[1]] != sizes:
        raise InputError(
            f"A matrix needs a `time` for each row, and a `{plane[0]}` and a `{plane[1]}` for each "
            f"column. It has shape {values.shape[::-1]}, and they have {sizes} values."
        )
    labels = {
        "time": np.asarray(given["time"])[:, None],
        **{name: given[name][None] for name in plane},
    }
    return _scattered(values, labels).rename(UNNAMED)


def _from_table(table: pd.DataFrame) -> Any:
    by_name = {str(name).lower(): name for name in table.columns}
    roles = {
        role: by_name[found[0]]
        for role, names in axes.NAMES.items()
        if (found := [name for name in names if name in by_name and name not in ("t", "z")])
    }
    planes = [pair for pair in (("lat", "lon"), ("y", "x")) if set(pair) <= set(roles)]
    if not planes:
        raise InputError(
            f"The table needs the columns 'lat' and 'lon', but has {quoted(table, 12)}."
        )
    is_value = [n for n in table.select_dtypes("number") if n not in (*roles.values(), "cell")]
    if not is_value:
        raise InputError("The table has no numeric column besides its coordinates.")
    if gaps := [name for name in roles.values() if table[name].isna().any()]:
        raise InputError(f"Column {quoted(gaps)} has missing values. Remove those rows.")
    labels = {r: table[roles[r]].to_numpy() for r in (*axes.ORDER[:4], *planes[0]) if r in roles}
    if "time" in labels:
        codes, distinct = pd.factorize(table[roles["time"]])
        stamps = as_stamps(distinct, roles["time"])
        labels["time"] = np.asarray(tidy_times(stamps) if has_dates(stamps) else stamps)[codes]
    return xarray().Dataset({name: _scattered(numbers(table[name]), labels) for name in is_value})


def _scattered(values: np.ndarray, labels: dict[str, np.ndarray]) -> Field:
    """Put each value where its labels say. The last two are its place on the map."""
    coords, places = {}, []
    for name, label in labels.items():
        distinct, at = np.unique(
            grids.unwrapped(label) if name == "lon" else label, return_inverse=True
        )
        coords[name] = distinct
        places.append(at.reshape(label.shape))
    *_, n_rows, n_columns = map(len, coords.values())
    n_cells = len(np.unique(places[-2] * n_columns + places[-1]))
    if min(n_rows, n_columns) > FEW_LINES and n_cells < 1.5 * max(n_rows, n_columns):
        raise InputError(
            f"The {n_cells} places are scattered points, not a grid. The series models take "
            "stations as a long table."
        )
    for axis, name in enumerate(list(coords)[-2:], len(coords) - 2):
        coords[name], at = _with_gaps_filled(coords[name])
        places[axis] = at[places[axis]]
    require_room(math.prod(shape := tuple(map(len, coords.values()))))
    grid, is_set = np.full(shape, np.nan, np.float32), np.zeros(shape, bool)
    grid[tuple(places)], is_set[tuple(places)] = values, True
    if (repeats := values.size - int(np.count_nonzero(is_set))) > 0:
        raise InputError(f"{counted(repeats, 'value')} repeat the {quoted(labels, 6)} of another.")
    return xarray().DataArray(grid, coords, list(coords))


def _with_gaps_filled(axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A table of the sea has no rows where a whole line is land. Also returns the new positions."""
    steps = (axis - axis[0]) / np.diff(axis).min() if len(axis) > 1 else np.zeros(1)
    at = np.rint(steps).astype(int)
    if at[-1] >= 2 * len(axis) or np.abs(steps - at).max() > 0.05:
        return axis, np.arange(len(axis))
    return np.interp(np.arange(at[-1] + 1), at, axis), at
