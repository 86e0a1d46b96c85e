"""From fields to series: box means, ENSO phases and panels."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from climatorch.core.checks import as_list, flag, number, one_of, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble, grids, select
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.tables import numbers
from climatorch.time import calendars
from climatorch.time.parsing import date_parts

REGIONS = {
    "nino12": ((-10, 0), (-90, -80)),
    "nino3": ((-5, 5), (-150, -90)),
    "nino34": ((-5, 5), (-170, -120)),
    "nino4": ((-5, 5), (160, -150)),
}
PHASES = ["La Nina", "Neutral", "El Nino"]
MAX_PANEL_ROWS = 50_000_000


def box_mean(field: Field, region: str | None = None, *, lat: Any = None, lon: Any = None) -> Any:
    """The area-weighted mean of a box at each time, over the cells that have a value.

    Parameters
    ----------
    field : xarray.DataArray
    region : {"nino3.4", "nino3", "nino4", "nino1+2"}, optional
    lat, lon : pairs of degrees, optional
        As in `read_field`. Without a box, the whole field is averaged.

    Returns
    -------
    pandas.Series by date, or a DataFrame with a column for each variable and level.
    """
    if region is not None and (lat is not None or lon is not None):
        raise InputError("Give either `region`, or `lat` and `lon`.")
    with reported_notes() as notes:
        field = assemble.standard(field, notes)
        table = _box_table(field, {"lat": lat, "lon": lon} if region is None else region, notes)
    table = table.rename_axis(index={"time": "date"})
    if table.shape[1] > 1:
        return table
    return table.iloc[:, 0].rename(table.columns[0] if region is None else _region_name(region))


def _region_name(region: Any) -> str:
    plain = re.sub(r"[\s._+]", "", str(region).lower().replace("ñ", "n"))
    return one_of(plain, "region", REGIONS)


def _box_table(field: Field, box: Any, notes: Notes) -> pd.DataFrame:
    if isinstance(box, Mapping):
        if set(box) - {"lat", "lon"}:
            raise InputError(f"A box has `lat` and `lon` only, not {sorted(box)}.")
        name, lat, lon, needed = "The box", box.get("lat"), box.get("lon"), 0.5
    else:
        # A part of a named region would give another index under its name.
        name, (lat, lon), needed = f"'{_region_name(box)}'", REGIONS[_region_name(box)], 1
    cells = select.blank_outside(select.select_box(field, lat, lon), lat, lon)
    if select.share_covered(field, lat, lon) < needed:
        grid = grids.describe_grid(field["lat"].values, field["lon"].values)
        raise InputError(
            f"{name} spans latitude {lat}, longitude {lon}, "
            f"{'mostly ' * (needed < 1)}beyond the field's {grid}."
        )
    weights = grids.area_weights(cells["lat"].values, cells["lon"].values)
    plane = cells.dims[-2:]
    means = cells.astype(float).weighted(xarray().DataArray(weights, dims=plane)).mean(plane)
    if means.isnull().all():
        raise InputError("The box is empty: all its cells are masked.")
    notes.add(int(means.isnull().sum()), "box mean", "missing, as no cell had a value")
    return _table(means.rename(field.name))


def _table(field: Field) -> pd.DataFrame:
    if select.has_dates(field):
        field = field.assign_coords(time=calendars.table_times(field["time"].values))
    elif "time" not in field.dims:
        field = field.expand_dims(time=[1])
    return pd.DataFrame({n: part.to_series() for n, part in assemble.split_channels(field).items()})


def field_panel(field: Field, boxes: Any = None) -> pd.DataFrame:
    """A long table with a series for each cell or box, for the classifier and the forecaster.

    Parameters
    ----------
    field : xarray.DataArray
    boxes : number, list of region names, or dict, optional
        Average over tiles of this many degrees, over named regions, or over
        `{name: {"lat": (south, north), "lon": (west, east)}}`. By default each cell is a series.

    Returns
    -------
    pandas.DataFrame
        `cell`, `lat` and `lon` (or `box`), `time`, and a column for each variable and level.
        Cells that never have a value, such as land, are left out.
    """
    with reported_notes() as notes:
        field = assemble.standard(field, notes)
        if boxes is None or isinstance(boxes, int | float):
            return _cell_table(field if boxes is None else _tiles(field, boxes), notes)
        named = boxes if isinstance(boxes, Mapping) else {name: name for name in as_list(boxes)}
        tables = {name: _box_table(field, box, notes) for name, box in named.items()}
        return pd.concat(tables, names=["box"]).reset_index()


def _tiles(field: Field, size: Any) -> Field:
    size = number(size, "boxes", low=grids.TOLERANCE)
    lat, lon = field["lat"].values, field["lon"].values
    weights = grids.area_weights(lat, lon).ravel()
    lat, lon = grids.centres(lat, lon if lon.ndim == 1 else grids.unwrapped(lon))
    cells = np.flatnonzero(np.isfinite(lat + lon))
    (down, rows), (across, columns) = (
        np.unique(degrees.ravel()[cells] // size, return_inverse=True) for degrees in (lat, lon)
    )
    shape = weights.size, len(down) * len(across)
    tiling = csr_array((weights[cells], (cells, rows * len(across) + columns)), shape)
    values = field.values.reshape(-1, weights.size)
    with np.errstate(invalid="ignore"):
        means = (np.nan_to_num(values) @ tiling) / (~np.isnan(values) @ tiling)
    others = field.isel(dict.fromkeys(field.dims[-2:], 0), drop=True)
    tiles = others.expand_dims({"lat": (down + 0.5) * size, "lon": (across + 0.5) * size}, (-2, -1))
    return tiles.copy(data=means.reshape(tiles.shape))


def _cell_table(field: Field, notes: Notes) -> pd.DataFrame:
    has_values = field.notnull().any(field.dims[:-2]).values
    notes.add((~has_values).sum(), "cell", "left out for never having a value")
    rows, columns = (xarray().DataArray(at, dims="cell") for at in np.nonzero(has_values))
    n_rows = len(rows) * field.sizes.get("time", 1) * field.sizes.get("member", 1)
    if n_rows > MAX_PANEL_ROWS:
        raise InputError(
            f"The panel would have {n_rows:,} rows, and the limit is {MAX_PANEL_ROWS:,}. "
            "Average over `boxes`, or crop the field."
        )
    cells = field.isel(dict(zip(field.dims[-2:], (rows, columns), strict=True)))
    lat, lon = cells["lat"].values, cells["lon"].values
    table = _table(cells.transpose("cell", ...))
    # The index already holds each row's codes, so no column needs a search or a copy of text.
    at, names = table.index.codes[0], assemble.cell_names(lat, lon, assemble.name_digits(field))
    places = {"cell": pd.array(names, "str").take(at), "lat": lat[at], "lon": lon[at]}
    others = {name: table.index.get_level_values(name) for name in table.index.names[1:]}
    values = {name: column.to_numpy() for name, column in table.items()}
    return pd.DataFrame(places | others | values, copy=False)


def enso_phase(
    index: Any, threshold: float = 0.5, months: int = 1, centred: bool = False
) -> pd.Series:
    """Class a monthly anomaly index as "La Nina", "Neutral" or "El Nino".

    Parameters
    ----------
    index : pandas.Series by date, or the values of consecutive months
    threshold : float, default 0.5
        A phase begins at this distance from zero.
    months : int, default 1
        Class the mean of this many months, ending in each month. Missing if any is absent.
    centred : bool, default False
        Centre that mean, as NOAA's ONI does. A label then holds later months, which flatters
        persistence and lets the last training labels see into a test period.

    Returns
    -------
    pandas.Series of categories, with the same index.
    """
    series = pd.Series(index)
    threshold, months = number(threshold, "threshold", low=1e-9), whole_number(months, "months")
    values = numbers(series.rename("index"))
    if len(values) and (np.nanmin(values) > 10 * threshold):
        raise InputError(
            f"The index never falls below {np.nanmin(values):.3g}, so it is not an anomaly. "
            "Take anomalies() of the field first."
        )
    if months > 1:
        shifts = np.arange(months) - (months // 2 if flag(centred, "centred") else 0)
        keys = _month_keys(series.index)
        by_month = pd.Series(values, index=keys)
        values = np.mean([by_month.reindex(keys - shift) for shift in shifts], axis=0)
    # Rounding keeps a mean such as that of 0.4, 0.5 and 0.6 on the threshold.
    codes = 1 + (values.round(9) >= threshold).astype(int) - (values.round(9) <= -threshold)
    phases = pd.Categorical.from_codes(np.where(np.isnan(values), -1, codes), PHASES)
    return pd.Series(phases, index=series.index, name="phase")


def _month_keys(index: pd.Index) -> np.ndarray:
    """Numbers that differ by one for consecutive months of one member."""
    if isinstance(index, pd.RangeIndex):
        return index.to_numpy()
    keys = calendars.month_numbers(date_parts(index.get_level_values(-1)))
    if index.nlevels > 1:
        keys = keys + pd.factorize(index.droplevel(-1))[0] * 10**7
    if len(np.unique(keys)) < len(keys):
        raise InputError("A mean over `months` needs one value for each month, but some have more.")
    return keys
