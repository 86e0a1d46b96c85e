"""The series of a raster at points, or within polygons."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.io.fields import assemble, select
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.fields.scene_grid import SceneGrid, require_one_member
from climatorch.io.fields.sites import POSITION_NAMES, Sites, find_pair
from climatorch.io.tables import with_columns
from climatorch.prepare.indices import MAX_PANEL_ROWS
from climatorch.time import calendars
from climatorch.time.parsing import as_stamps, date_parts

PERIOD_NAMES = (("from", "to"), ("start_date", "end_date"), ("start", "end"))


def sample_field(field: Field, points: Any, *, crs: Any = None) -> pd.DataFrame:
    """Take the series of a field at points, or of each cell within polygons.

    Parameters
    ----------
    field : xarray.DataArray
        A lazy one is read only where the points are.
    points : DataFrame or GeoDataFrame
        With `lon` and `lat`, `x` and `y`, or a `geometry` of shapes or WKT. The columns `from` and
        `to`, or `start_date` and `end_date`, give each row its own dates, both included.
    crs : str or int, optional
        That of the points. By default a GeoDataFrame's own, and otherwise degrees.

    Returns
    -------
    pandas.DataFrame
        A long table: `sample`, which numbers the series from 1, the points' own columns, `time`,
        and a column for each variable. Polygons add `polygon`, to be given as the groups.
    """
    with reported_notes() as notes:
        grid, field = SceneGrid.of(assemble.standard(field, notes, lazy=True))
        require_one_member(field)
        sites, times = Sites.on(grid, points, crs, notes), select.require_dates(field)
        table = sites.table.iloc[sites.owners].reset_index(drop=True)
        in_period = _in_own_periods(sites.table, times)[sites.owners]
        if (n_rows := in_period.sum()) > MAX_PANEL_ROWS:
            raise InputError(f"That is {n_rows:,} rows, and the limit is {MAX_PANEL_ROWS:,}.")
        if not n_rows:
            first, last = map(calendars.time_label, times[[0, -1]])
            raise InputError(f"No point's dates lie within the raster's, {first} to {last}.")
        notes.add((~in_period.any(axis=1)).sum(), "point", "left out for lying outside the dates")
        cells = (xarray().DataArray(one, dims="cell") for one in (sites.rows, sites.columns))
        found = assemble.loaded(field.isel(dict(zip(field.dims[-2:], cells, strict=True))))
    new = {} if "sample" in table and table["sample"].is_unique else {"sample": table.index + 1}
    if sites.has_polygons:
        new["polygon"] = sites.owners + 1
    if find_pair(table, POSITION_NAMES[:-1]) is None:
        new |= dict(zip(("lon", "lat"), grid.degrees(sites.rows, sites.columns), strict=True))
    series, steps = np.nonzero(in_period)
    values = {
        name: one.transpose("cell", "time").values[series, steps]
        for name, one in assemble.split_channels(found).items()
    }
    table = with_columns(table, new)
    table = table[["sample", *table.columns.drop("sample")]].iloc[series].reset_index(drop=True)
    return with_columns(table, {"time": calendars.table_times(times)[steps]} | values)


def _in_own_periods(table: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """(rows, times). A missing end leaves that side open."""
    inside = np.ones((len(table), len(times)), dtype=bool)
    days = date_parts(times)[:, :3] @ [10_000, 100, 1]
    for name, is_within in zip(
        find_pair(table, PERIOD_NAMES) or (), (np.less_equal, np.greater_equal), strict=False
    ):
        if (known := table[name].notna().to_numpy()).any():
            ends = date_parts(as_stamps(table[name][known], name))[:, :3] @ [10_000, 100, 1]
            inside[known] &= is_within(ends[:, None], days)
    return inside
