"""Bringing a field to another grid."""

from collections.abc import Callable

import numpy as np
from scipy import interpolate, sparse, spatial

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble, grids
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.tables import blocks

# A new cell that holds this many old ones gets their mean, as interpolation would skip most.
CELLS_FOR_A_MEAN = 4
VALUES_PER_BLOCK = 4_000_000
# From (old cells, maps) to (new cells, maps).
Operator = Callable[[np.ndarray], np.ndarray]


def regrid(field: Field, like: Field) -> Field:
    """Bring a field to the grid of another.

    To a grid with cells of at least four times the area, each gets the area-weighted mean of those
    within it. Otherwise values are interpolated linearly. A cell is missing where over half of what
    it rests on is, or where it lies more than one cell beyond the edge of the field.

    Parameters
    ----------
    field, like : xarray.DataArray or Dataset
        On geographic, rotated, projected or curvilinear grids. Of `like`, only the grid is used.

    Returns
    -------
    xarray.DataArray
    """
    with reported_notes() as notes:
        field, like = assemble.standard(field, notes), assemble.standard(like, Notes(), lazy=True)
        old, new = _Grid(field), _Grid(like)
        nearest, is_inside = old.nearest(new)
        if not is_inside.any():
            raise InputError(f"The field has {old}, which lie outside the {new} of `like`.")
        notes.add((~is_inside).sum(), "cell", "left missing for lying outside the field")
    is_coarser = new.cell_size**2 >= 0.99 * CELLS_FOR_A_MEAN * old.cell_size**2
    operator = _means(old, new, nearest) if is_coarser else _linear(old, new, nearest)
    maps = field.values.reshape(-1, old.lat.size)
    assemble.require_room(len(maps) * new.lat.size)
    values = np.empty((len(maps), new.lat.size), np.float32)
    for block in blocks(len(maps), max(1, VALUES_PER_BLOCK // max(old.lat.size, new.lat.size))):
        is_known = ~np.isnan(cells := maps[block].T)
        sums, weights = operator(np.where(is_known, cells, 0)), operator(is_known.astype("f4"))
        values[block] = (sums / np.where((weights >= 0.5) & is_inside[:, None], weights, np.nan)).T
    coords = {
        name: coord.variable
        for source, is_of_grid in ((field, False), (like, True))
        for name, coord in source.coords.items()
        if (name in ("lat", "lon", "y", "x")) == is_of_grid
    }
    attrs = {name: value for name, value in field.attrs.items() if name != "crs"}
    attrs |= {"crs": like.attrs["crs"]} if "crs" in like.attrs else {}
    values = values.reshape(*field.shape[:-2], *like.shape[-2:])
    return xarray().DataArray(
        values, coords, (*field.dims[:-2], *like.dims[-2:]), field.name, attrs
    )


class _Grid:
    def __init__(self, field: Field) -> None:
        self.axes = field["lat"].values, field["lon"].values
        self.lat, self.lon = grids.centres(*self.axes)
        points = grids.on_sphere(self.lat, self.lon)
        sides = [
            np.linalg.norm(np.gradient(points, axis=axis), axis=2)
            for axis in (0, 1)
            if points.shape[axis] > 1
        ] or [np.full(self.lat.shape, 1e-6)]
        self.points, self.reach = points.reshape(-1, 3), np.hypot(sides[0], sides[-1]).ravel()
        self.cell_size = np.sqrt(np.nanmedian(sides[0] * sides[-1]))
        self.placed = np.flatnonzero(np.isfinite(self.points).all(axis=1))

    def __str__(self) -> str:
        return grids.describe_grid(*self.axes)

    def nearest(self, other: "_Grid", reach: float = 0.8) -> tuple[np.ndarray, np.ndarray]:
        """For each of the other's cells the nearest own one, and whether it is within `reach`."""
        apart, found = spatial.KDTree(self.points[self.placed]).query(np.nan_to_num(other.points))
        return self.placed[found], apart <= reach * self.reach[self.placed[found]]

    def degrees(self, beside: "_Grid") -> np.ndarray:
        """(cells, 2), with longitudes in the range of those of `beside`."""
        middle = (
            np.nanmean(grids.unwrapped(beside.lon))
            if beside.axes[1].ndim == 2
            else beside.lon.mean()
        )
        return np.column_stack(
            [self.lat.ravel(), (self.lon.ravel() - middle + 180) % 360 + middle - 180]
        )


def _means(old: _Grid, new: _Grid, nearest: np.ndarray) -> Operator:
    owners, is_within = new.nearest(old, reach=0.5)
    # The outer cells would otherwise take in a strip that lies beyond them.
    if new.axes[0].ndim == 1 and min(new.lat.shape) > 1:
        for centres, own in zip(new.axes, old.degrees(new).T, strict=True):
            ends = centres[[0, -1]] + np.gradient(centres)[[0, -1]] * [-0.5, 0.5]
            is_within &= (ends[0] <= own) & (own <= ends[1])
    areas = grids.area_weights(*old.axes).ravel().clip(1e-12) * is_within
    totals = np.bincount(owners, areas, len(nearest))
    empty = np.flatnonzero(totals == 0)
    shares = np.append(areas / totals[owners].clip(1e-300), np.ones(len(empty)))
    places = np.append(owners, empty), np.append(np.arange(len(owners)), nearest[empty])
    return sparse.csr_array((shares, places), (len(nearest), len(owners))).__matmul__


def _linear(old: _Grid, new: _Grid, nearest: np.ndarray) -> Operator:
    wanted = np.nan_to_num(new.degrees(old))
    if min(old.lat.shape) == 1:
        return lambda cells: cells[nearest]
    if old.axes[0].ndim == 2:
        mesh = spatial.Delaunay(old.degrees(old)[old.placed])
        is_outside = (mesh.find_simplex(wanted) < 0)[:, None]
        return lambda cells: np.where(
            is_outside,
            cells[nearest],
            interpolate.LinearNDInterpolator(mesh, cells[old.placed])(wanted),
        )
    (lat, lon), columns = old.axes, np.arange(old.lat.shape[1])
    if 360 - np.ptp(lon) < 1.5 * np.diff(lon).max():
        # Around the globe, each end also lies beside the other.
        lon, columns = np.r_[lon[-1] - 360, lon, lon[0] + 360], np.r_[-1, columns, 0]
    wanted = wanted.clip([lat[0], lon[0]], [lat[-1], lon[-1]])
    return lambda cells: interpolate.interpn(
        (lat, lon), cells.reshape(*old.lat.shape, -1)[:, columns], wanted
    )
