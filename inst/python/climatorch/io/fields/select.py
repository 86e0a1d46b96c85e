"""Choosing a box, levels and dates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from climatorch.core.checks import as_list, is_number, quoted, shown
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import grids
from climatorch.io.fields.axes import Field
from climatorch.io.fields.dating import decoded
from climatorch.time import calendars
from climatorch.time.parsing import date_parts, text_parts

N_PROBES = 41


def _bounds(values: Any, name: str) -> list[float]:
    bounds = as_list(values)
    if len(bounds) != 2 or not all(map(is_number, bounds)):
        raise InputError(f"`{name}` must be two numbers of degrees, not {shown(values)}.")
    return bounds


def box_edges(lat: Any, lon: Any) -> tuple[float, float, float, float]:
    """South, north, west and width. A box runs east from its first longitude."""
    south, north = sorted(_bounds((-90, 90) if lat is None else lat, "lat"))
    west, east = _bounds((0, 360) if lon is None else lon, "lon")
    return south, north, west, 360 if east - west >= 360 else (east - west) % 360


def _in_box(field: Field, lat: Any, lon: Any) -> tuple[np.ndarray, np.ndarray]:
    """Mark the field's latitudes and its longitudes."""
    south, north, west, width = box_edges(lat, lon)
    own_lat, own_lon = field["lat"].values, field["lon"].values
    slack = grids.tolerance(own_lat, own_lon) / 10
    rows = (own_lat >= south - slack) & (own_lat <= north + slack)
    columns = (own_lon - west + slack) % 360 <= width + 2 * slack
    if own_lat.ndim == 2:
        rows = columns = rows & columns
    if not rows.any() or not columns.any():
        raise InputError(
            f"The box (latitude {south:g} to {north:g}, longitude {west:g} east to "
            f"{west + width:g}) is empty: the field has {grids.describe_grid(own_lat, own_lon)}."
        )
    return rows, columns


def select_box(field: Field, lat: Any, lon: Any) -> Field:
    """Keep the cells whose centres are in the box, or the rows and columns that hold them."""
    if lat is None and lon is None:
        return field
    rows, columns = _in_box(field, lat, lon)
    if rows.ndim == 1:
        field = grids.take(field, "lat", np.flatnonzero(rows))
        return grids.orient(grids.take(field, "lon", np.flatnonzero(columns)), Notes())
    y, x = np.nonzero(rows)
    return field.isel(y=slice(y.min(), y.max() + 1), x=slice(x.min(), x.max() + 1))


def blank_outside(field: Field, lat: Any, lon: Any) -> Field:
    """Mask the corners that `select_box` leaves on a grid that is turned against the box."""
    if not grids.is_curvilinear(field) or (lat is None and lon is None):
        return field
    return field.copy(data=np.where(_in_box(field, lat, lon)[0], field.data, np.float32("nan")))


def share_covered(field: Field, lat: Any, lon: Any) -> float:
    """How much of a box lies within a step of the field's cells. An open side is not judged."""
    south, north, west, width = box_edges(lat, lon)
    down, across = np.linspace(south, north, N_PROBES), west + np.linspace(0, width, N_PROBES)
    own_lat, own_lon = field["lat"].values, field["lon"].values
    if own_lat.ndim == 2 and lat is not None and lon is not None and own_lat.size > 1:
        points = grids.on_sphere(own_lat, own_lon).reshape(-1, 3)
        tree = KDTree(points := points[np.isfinite(points).all(axis=1)], balanced_tree=False)
        away, nearest = tree.query(grids.on_sphere(*grids.centres(down, across)).reshape(-1, 3))
        step = tree.query(points[nearest], min(5, len(points)))[0][:, -1]
        return float(np.mean(away <= step))
    share = 1.0
    for side, probes, own in ((lat, down, own_lat), (lon, across, grids.unwrapped(own_lon))):
        step = np.nanmedian(np.abs(np.diff(own))) if own.shape[-1] > 1 else 0
        start, end = (
            np.nanmin(own) - step - grids.TOLERANCE,
            np.nanmax(own) + step + grids.TOLERANCE,
        )
        share *= 1.0 if side is None else float(np.mean((probes - start) % 360 <= end - start))
    return share


def select_along(dataset: Any, choices: Any) -> Any:
    """Choose along any dimensions of a data set, by value or else by position from 1."""
    if not isinstance(choices, Mapping):
        raise InputError(
            f"`select` must give a value for each named dimension, not {shown(choices)}."
        )
    for dim, wanted in choices.items():
        if dim not in dataset.dims:
            continue
        coord = dataset[dim] if dim in dataset.variables else dataset[dim] + 1
        if " since " in str(coord.attrs.get("units")) and not is_number(wanted):
            at = np.flatnonzero(in_period(decoded(coord.values, coord.attrs), wanted, dim)).tolist()
        else:
            at = _positions(coord.values, wanted, f"There is no {dim}", "Its values")
        dataset = dataset.isel({dim: at if len(at) > 1 else at[0]})
    return dataset


def _positions(present: np.ndarray, wanted: Any, absent: str, these: str) -> list[int]:
    positions = []
    for value in as_list(wanted):
        are_numbers = is_number(value) and present.dtype.kind in "iuf"
        matches = (
            np.isclose(present, value, 1e-6) if are_numbers else present.astype(str) == str(value)
        )
        if not matches.any():
            raise InputError(
                f"{absent} {shown(value)}. {these} are {quoted(present, 40) or 'none'}."
            )
        positions.append(int(matches.argmax()))
    return positions


def select_levels(field: Field, levels: Any) -> Field:
    if levels is None:
        return field
    present = np.atleast_1d(field["level"].values) if "level" in field.coords else np.empty(0)
    positions = _positions(present, levels, f"'{field.name}' has no level", "Its levels")
    if "level" not in field.dims:
        return field
    return field.isel(level=positions if len(positions) > 1 else positions[0])


def has_dates(field: Field, even_one: bool = False) -> bool:
    """With `even_one`, a single date that is no axis counts too."""
    return "time" in (field.coords if even_one else field.dims) and field["time"].dtype.kind in "MO"


def require_dates(field: Field) -> Any:
    if not has_dates(field):
        raise InputError(
            f"This needs dates, but '{field.name}' has no real dates, as in a climatology or a "
            "single map. Give it a time coordinate."
        )
    return field["time"].values


def in_period(times: Any, period: Any, name: str = "time") -> np.ndarray:
    """Mark the times from the first bound to the last. A year or a month counts as a whole."""
    bounds = as_list(period)
    if len(bounds) not in (1, 2):
        raise InputError(f"`{name}` must be one date or year, or the first and the last.")
    parts = date_parts(times)
    inside = np.ones(len(parts), dtype=bool)
    place_values = np.array([10**9, 10**7, 10**5, 1])
    for bound, side in ((bounds[0], 1), (bounds[-1], -1)):
        if bound is not None:
            limit, n_given = text_parts(_bound_text(bound))
            inside &= side * ((parts - limit)[:, :n_given] @ place_values[:n_given]) >= 0
    if not inside.any():
        first, last = map(calendars.time_label, np.sort(np.asarray(times))[[0, -1]])
        raise InputError(
            f"No date lies in `{name}` = {' to '.join(map(_bound_text, bounds))}: the field runs "
            f"from {first} to {last}."
        )
    return inside


def _bound_text(bound: Any) -> str:
    return f"{bound:04g}" if is_number(bound) else calendars.time_label(bound)
