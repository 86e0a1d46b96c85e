"""Points and polygons in a table, and the cells of a grid that they cover."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from climatorch.core.checks import import_extra, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields.scene_grid import DEGREES, SceneGrid
from climatorch.io.tables import as_frame, numbers

POSITION_NAMES = (("lon", "lat"), ("longitude", "latitude"), ("long", "lat"), ("x", "y"))
MAX_CELLS = 5_000_000


@dataclass(frozen=True)
class Sites:
    """Cell `i` lies at `rows[i]`, `columns[i]`, and belongs to row `owners[i]` of `table`."""

    table: pd.DataFrame
    owners: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    has_polygons: bool

    @classmethod
    def on(cls, grid: SceneGrid, points: Any, crs: Any, notes: Notes) -> "Sites":
        frame = as_frame(points)
        if "geometry" in frame:
            stated = getattr(points, "crs", None) if crs is None else crs
            found, has_polygons = _covered(grid, frame["geometry"], stated)
            frame = pd.DataFrame(frame.drop(columns="geometry"))
        else:
            x, y = find_pair(frame, POSITION_NAMES) or _no_positions(frame)
            if crs is None and str(x).lower() == "x" and not grid.is_in_degrees:
                raise InputError(f"Give `crs`, such as 'EPSG:32633', for '{x}' and '{y}'.")
            own = grid.to_own(numbers(frame[x]), numbers(frame[y]), DEGREES if crs is None else crs)
            found, has_polygons = np.stack([np.arange(len(frame)), *grid.cells_at(*own)]), False
        owners, rows, columns = found[:, found[1] >= 0]
        if not len(owners):
            lon, lat = grid.degrees(np.array([0, -1]), np.array([0, -1]))
            raise InputError(
                f"None of the {len(frame):,} points lies on the raster, which runs from latitude "
                f"{lat[0]:.4f}, longitude {lon[0]:.4f} to {lat[1]:.4f}, {lon[1]:.4f}. Check `crs`, "
                "and the order of the coordinates."
            )
        outside = np.setdiff1d(np.arange(len(frame)), owners) + 1
        reason = "left out for lying outside the raster, by row"
        notes.add(len(outside), "polygon" if has_polygons else "point", reason, outside)
        return cls(frame.reset_index(drop=True), owners, rows, columns, has_polygons)


def find_pair(frame: pd.DataFrame, pairs: Any) -> tuple[Any, Any] | None:
    """The first pair of columns that the table has, in any case."""
    names = {str(name).lower(): name for name in frame}
    return next(((names[a], names[b]) for a, b in pairs if a in names and b in names), None)


def _no_positions(frame: pd.DataFrame) -> NoReturn:
    raise InputError(
        "The points need the columns `lon` and `lat`, or `x` and `y`, or `geometry`, but have "
        f"{quoted(frame.columns)}."
    )


def _covered(grid: SceneGrid, given: pd.Series, crs: Any) -> tuple[np.ndarray, bool]:
    """The cells' owners, rows and columns. A polygon without a centre gets the cell it is in."""
    shapely = import_extra("shapely", "fields")
    try:
        shapes = [
            shapely.from_wkt(one) if isinstance(one, str) else one
            for one in given.where(given.notna(), None)
        ]
        shapes = shapely.transform(
            np.array(shapes, object),
            lambda points: np.column_stack(grid.to_own(points[:, 0], points[:, 1], crs or DEGREES)),
        )
    except (shapely.errors.ShapelyError, TypeError) as error:
        raise InputError(f"Column 'geometry' must hold shapes, or their WKT: {error}") from error
    is_area, inner = shapely.get_dimensions(shapes) == 2, shapely.point_on_surface(shapes)
    found = np.stack([np.arange(len(shapes)), *grid.cells_at(*shapely.bounds(inner).T[:2])])
    parts, n_cells = list(found.T[:, :, None]), 0
    for at in np.flatnonzero(is_area):
        rows, columns = grid.cells_near(*shapes[at].bounds)
        x, y = grid.centres(rows, columns)
        x = (x + 180) % 360 - 180 if grid.positions else x
        if (inside := shapely.contains_xy(shapes[at], x, y)).any():
            parts[at] = np.stack([np.full(inside.sum(), at), rows[inside], columns[inside]])
        if (n_cells := n_cells + inside.sum()) > MAX_CELLS:
            raise InputError(f"The polygons cover over {MAX_CELLS:,} cells. Give points in them.")
    return np.hstack(parts), bool(is_area.any())
