"""The order, extent and areas of a grid's cells, and matching one grid to another."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields.axes import UNITS, Field

# Degrees. Coordinates stored as float32 differ from their float64 twins by less.
TOLERANCE = 1e-4
FINE_STEP = 0.01


def is_curvilinear(field: Field) -> bool:
    return bool(field["lat"].ndim == 2)


def orient(field: Field, notes: Notes) -> Field:
    """South to north, and west to east without a jump, whatever the file's convention."""
    if is_curvilinear(field):
        return field
    lat, lon = field["lat"].values, field["lon"].values
    if not np.isfinite(lon).all() or not (np.abs(lat) <= 90 + TOLERANCE).all():
        raise InputError(
            "Latitudes must lie from -90 to 90, and longitudes must be finite. If they are "
            "projected, name them 'y' and 'x', and give `crs`."
        )
    digits = 9 if lat.dtype == np.float64 and _smallest_step(lat, lon) < FINE_STEP else 5
    lat, lon = lat.astype(float).round(digits), (lon.astype(float) % 360).round(digits) % 360
    lon, columns = np.unique(unwrapped(lon).round(digits), return_index=True)
    notes.add(field.sizes["lon"] - len(lon), "longitude", "dropped for repeating another")
    rows = np.argsort(lat)
    return take(take(field, "lat", rows), "lon", columns).assign_coords(
        lat=("lat", lat[rows], {"units": UNITS["lat"]}), lon=("lon", lon, {"units": UNITS["lon"]})
    )


def unwrapped(lon: np.ndarray) -> np.ndarray:
    """Longitudes that jump only in the widest gap between them."""
    lon = lon % 360
    ordered = np.unique(lon[np.isfinite(lon)])
    gaps = np.diff(ordered, prepend=ordered[-1] - 360)
    start = int(np.argmax(gaps > gaps.max() - 10 * TOLERANCE))
    if not start:
        return lon
    spans_both = ordered[start - 1] > 180 and ordered[start] < 180
    return np.where(lon >= ordered[start], lon - 360, lon) + 360 * spans_both


def take(field: Field, dim: str, positions: np.ndarray) -> Field:
    """A run is taken as a slice, which copies nothing and reads quickly from a file."""
    for step in (1, -1):
        if len(positions) and (np.diff(positions) == step).all():
            run = field.isel({dim: slice(positions.min(), positions.max() + 1)})
            return run if step == 1 else run.isel({dim: slice(None, None, -1)})
    return field.isel({dim: positions})


def describe_grid(lat: np.ndarray, lon: np.ndarray) -> str:
    rows, columns = lat.shape if lat.ndim == 2 else (len(lat), len(lon))
    return (
        f"{rows} x {columns} cells (latitude {np.nanmin(lat):.7g} to {np.nanmax(lat):.7g}, "
        f"longitude {np.nanmin(lon):.7g} to {np.nanmax(lon):.7g})"
    )


def centres(lat: np.ndarray, lon: np.ndarray) -> list[np.ndarray]:
    """The latitude and the longitude of every cell, each of shape (rows, columns)."""
    return [lat, lon] if lat.ndim == 2 else list(np.broadcast_arrays(lat[:, None], lon))


def cell_edges(axis: np.ndarray) -> np.ndarray:
    """Half-way between the centres, and half a step beyond the outer ones."""
    halves = np.gradient(axis.astype(float))[[0, -1]] / 2 if len(axis) > 1 else np.full(2, 0.5)
    return np.r_[axis[0] - halves[0], (axis[1:] + axis[:-1]) / 2, axis[-1] + halves[1]]


def tolerance(lat: np.ndarray, lon: np.ndarray) -> float:
    """How many degrees apart two positions may be, and still be one cell's."""
    return min(10 * TOLERANCE, _smallest_step(lat, lon) / 4)


def _smallest_step(lat: np.ndarray, lon: np.ndarray) -> float:
    if lat.ndim == 2:
        middle = len(lat) // 2
        steps = np.hypot(np.diff(lat[middle]), np.diff(lon[middle]))
    else:
        steps = np.abs(np.concatenate([np.diff(lat), np.diff(lon)]))
    return float(steps[steps > 0].min(initial=np.inf))


def like(field: Field, other: Field, owner: str) -> Field:
    """As `on_grid`, but two fields with the same axes need no positions."""
    is_same = field.attrs.get("crs") == other.attrs.get("crs") and all(
        name in field.indexes
        and name in other.indexes
        and field.indexes[name].equals(other.indexes[name])
        for name in field.dims[-2:]
    )
    if is_same:
        return field
    cells = on_grid(field, other["lat"].values, other["lon"].values, owner)
    shared = {name: other[name].variable for name in ("y", "x") if name in other.coords}
    return cells.drop_vars(["y", "x"], errors="ignore").assign_coords(shared)


def on_grid(field: Field, lat: np.ndarray, lon: np.ndarray, owner: str) -> Field:
    """Cut out the cells at `lat` and `lon`, which the field must all have."""
    own_lat, own_lon = field["lat"].values, field["lon"].values
    if lat.ndim == own_lat.ndim:
        if lat.ndim == 1:
            rows, columns = _nearest(own_lat, lat), _nearest(own_lon, lon)
        else:
            rows, columns = _window(own_lat, own_lon, lat, lon)
        cells = take(take(field, field.dims[-2], rows), field.dims[-1], columns)
        pairs, near = ((cells["lat"].values, lat), (cells["lon"].values, lon)), tolerance(lat, lon)
        if all(a.shape == b.shape and np.nanmax(_degrees_apart(a, b)) < near for a, b in pairs):
            return cells.assign_coords(
                lat=cells["lat"].variable.copy(data=lat), lon=cells["lon"].variable.copy(data=lon)
            )
    raise InputError(
        f"The field has {describe_grid(own_lat, own_lon)}, but {owner} has "
        f"{describe_grid(lat, lon)}. Bring it to that grid first, with regrid()."
    )


def _nearest(own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    distinct, first = np.unique(own, return_index=True)
    start = distinct[0] - 10 * TOLERANCE
    return first[pd.Index(distinct).get_indexer((wanted - start) % 360 + start, "nearest")]


def _window(
    own_lat: np.ndarray, own_lon: np.ndarray, lat: np.ndarray, lon: np.ndarray
) -> list[np.ndarray]:
    """The rows and columns between the cells nearest to two corners, in either direction."""
    if own_lat.shape == lat.shape and not (np.abs(own_lat - lat) > tolerance(lat, lon)).any():
        return [np.arange(size) for size in lat.shape]
    gaps = (np.abs(own_lat - lat[at, at]) + _degrees_apart(own_lon, lon[at, at]) for at in (0, -1))
    ends = (np.unravel_index(np.nan_to_num(gap, nan=np.inf).argmin(), gap.shape) for gap in gaps)
    return [
        np.linspace(a, b, abs(b - a) + 1).round().astype(int) for a, b in zip(*ends, strict=True)
    ]


def _degrees_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.abs((first - second + 180) % 360 - 180)


def on_sphere(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    north, east = np.deg2rad(lat), np.deg2rad(lon)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], -1)


def area_weights(lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """(rows, columns): each cell's share of the area, up to a factor."""
    if lat.ndim == 1:
        widths = [np.gradient(axis) if len(axis) > 1 else np.ones(1) for axis in (lat, lon)]
        return np.outer(np.cos(np.deg2rad(lat)) * widths[0], widths[1])
    if min(lat.shape) == 1:
        return np.ones(lat.shape)
    sides = np.gradient(on_sphere(lat, lon), axis=(0, 1))
    return np.nan_to_num(np.linalg.norm(np.cross(*sides), axis=2))


def outlines(field: Field, most: int) -> tuple[np.ndarray, np.ndarray]:
    """A curvilinear map's cells as (cells, 4 corners, lon and lat), and their values.

    A map of over `most` cells is thinned.
    """
    step = int(np.ceil(np.sqrt(field.size / most)))
    field = field[::step, ::step]
    lat, lon = (field[name].values.astype(float) for name in ("lat", "lon"))
    points = np.pad(on_sphere(lat, lon), ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    x, y, z = np.moveaxis(np.stack(_four_around(sum(_four_around(points))), axis=2), -1, 0)
    # Corners stay beside their centre, so that no cell is smeared across the map's seam.
    middle = unwrapped(lon)[..., None]
    east = middle + (np.rad2deg(np.arctan2(y, x)) - middle + 180) % 360 - 180
    corners = np.stack([east, np.rad2deg(np.arctan2(z, np.hypot(x, y)))], axis=-1)
    placed = np.isfinite(corners).all(axis=(2, 3))
    return corners[placed], field.values[placed]


def _four_around(points: Any) -> list[np.ndarray]:
    return [points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]]
