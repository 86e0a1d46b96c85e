"""The grid of a scene: where its cells lie, how large they are, and which of them hold a point."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import spatial

from climatorch.core.checks import import_extra
from climatorch.core.errors import InputError
from climatorch.io.fields import grids, projections
from climatorch.io.fields.axes import Field

EARTH_KM = 6371.007
DEGREES = "EPSG:4326"


@dataclass(frozen=True)
class SceneGrid:
    """`y` and `x` are the axes in `crs`. A curvilinear grid has only each cell's `positions`."""

    y: np.ndarray
    x: np.ndarray
    crs: str
    positions: tuple[np.ndarray, np.ndarray] | None = None

    @classmethod
    def of(cls, field: Field) -> tuple["SceneGrid", Field]:
        """Also the field with north at the top, and without positions that its axes give."""
        down, across = field.dims[-2:]
        if across not in field.coords:
            rows, columns = map(np.arange, field.shape[-2:])
            return cls(rows, columns, DEGREES, (field["lat"].values, field["lon"].values)), field
        field = field.drop_vars(["lat", "lon"]) if across == "x" else field
        if field[down].values[0] < field[down].values[-1]:
            field = field.isel({down: slice(None, None, -1)})
        x = field[across].values
        x = x - 360 * (across == "lon" and x[0] >= 180)
        return cls(field[down].values, x, field.attrs.get("crs", DEGREES)), field

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.y), len(self.x)

    @property
    def is_in_degrees(self) -> bool:
        return bool(projections.parsed(self.crs).is_geographic)

    def transform(self) -> Any:
        """For a GeoTIFF."""
        steps = [np.diff(axis) for axis in (self.y, self.x)]
        if self.positions or any(not len(one) or np.ptp(one) > 0.01 * abs(one[0]) for one in steps):
            raise InputError("A GeoTIFF needs an evenly spaced grid. Write NetCDF, as 'map.nc'.")
        down, across = (one.mean() for one in steps)
        affine = import_extra("rasterio", "fields").Affine
        return affine(across, 0, self.x[0] - across / 2, 0, down, self.y[0] - down / 2)

    def to_own(self, x: Any, y: Any, crs: Any) -> Any:
        """From any `crs` to that of the grid."""
        system, pyproj = projections.parsed(crs), import_extra("pyproj", "fields")
        x, y = pyproj.Transformer.from_crs(system, self.crs, always_xy=True).transform(x, y)
        if self.is_in_degrees and not self.positions:
            x = (x - (west := grids.cell_edges(self.x).min())) % 360 + west
        return x, y

    def centres(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x and y."""
        if self.positions:
            return self.positions[1][rows, columns], self.positions[0][rows, columns]
        return self.x[columns], self.y[rows]

    def degrees(self, rows: np.ndarray, columns: np.ndarray) -> Any:
        """Longitudes and latitudes."""
        pyproj = import_extra("pyproj", "fields")
        to_degrees = pyproj.Transformer.from_crs(self.crs, DEGREES, always_xy=True)
        return to_degrees.transform(*self.centres(rows, columns))

    def cells_at(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each point, both -1 outside the grid."""
        if self.positions:
            points = np.nan_to_num(grids.on_sphere(*self.positions)).reshape(-1, 3)
            apart, cells = spatial.KDTree(points).query(np.nan_to_num(grids.on_sphere(y, x), nan=9))
            is_inside = apart**2 <= grids.area_weights(*self.positions).ravel()[cells]
            rows, columns = np.divmod(cells, len(self.x))
        else:
            rows, columns = _cells_along(self.y, y), _cells_along(self.x, x)
            is_inside = (rows >= 0) & (columns >= 0)
        return np.where(is_inside, rows, -1), np.where(is_inside, columns, -1)

    def cells_near(self, west: float, south: float, east: float, north: float) -> Any:
        """The rows and columns of the cells whose centres lie in a box."""
        if self.positions:
            lat, lon = self.positions
            return np.nonzero((south <= lat) & (lat <= north) & ((lon - west) % 360 <= east - west))
        inside = (south <= self.y) & (self.y <= north), (west <= self.x) & (self.x <= east)
        return [one.ravel() for one in np.meshgrid(*map(np.flatnonzero, inside), indexing="ij")]

    def areas(self, rows: slice, columns: slice) -> np.ndarray:
        """The square kilometres of a part's cells. A projection's distortion is taken by row."""
        if self.positions:
            return grids.area_weights(*self.positions)[rows, columns] * EARTH_KM**2
        heights, widths = (np.abs(np.diff(grids.cell_edges(axis))) for axis in (self.y, self.x))
        plain = np.outer(heights[rows], widths[columns])
        if self.is_in_degrees:
            return plain * np.cos(np.deg2rad(self.y[rows, None])) * np.deg2rad(EARTH_KM) ** 2
        system = projections.parsed(self.crs)
        projection, y = import_extra("pyproj", "fields").Proj(system), self.y[rows]
        degrees = projection(np.full(len(y), self.x[columns].mean()), y, inverse=True)
        distortion = np.nan_to_num(projection.get_factors(*degrees).areal_scale, nan=1, posinf=1)
        kilometres = system.axis_info[0].unit_conversion_factor / 1000
        return plain * (kilometres**2 / np.reshape(distortion, (-1, 1)))


def _cells_along(axis: np.ndarray, values: np.ndarray) -> np.ndarray:
    cells = np.digitize(np.nan_to_num(values, nan=np.inf), grids.cell_edges(axis)) - 1
    return np.where(cells < len(axis), cells, -1)


def require_one_member(field: Field) -> None:
    if "member" in field.dims:
        raise InputError(f"The field has {field.sizes['member']} ensemble members. Choose one.")
