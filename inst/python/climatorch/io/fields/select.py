"""Choosing a box, levels and dates."""

from typing import Any

import numpy as np

from climatorch.core.checks import as_list, is_number, quoted, shown
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields.axes import TOLERANCE, Field, describe_grid, is_curvilinear, orient, take
from climatorch.time import calendars
from climatorch.time.parsing import date_parts, text_parts


def _bounds(values: Any, name: str) -> list[float]:
    bounds = as_list(values)
    if len(bounds) != 2 or not all(map(is_number, bounds)):
        raise InputError(f"`{name}` must be two numbers of degrees, not {shown(values)}.")
    return bounds


def select_box(field: Field, lat: Any, lon: Any) -> Field:
    """Keep the cells whose centres are in the box, which runs east from its first longitude."""
    if lat is None and lon is None:
        return field
    if is_curvilinear(field):
        raise InputError(
            "A box needs a regular latitude-longitude grid, but this one is rotated or "
            "curvilinear. Leave out `lat` and `lon`, or regrid the field first."
        )
    south, north = sorted(_bounds((-90, 90) if lat is None else lat, "lat"))
    west, east = _bounds((0, 360) if lon is None else lon, "lon")
    own_lat, own_lon = field["lat"].values, field["lon"].values
    width = 360 if east - west >= 360 else (east - west) % 360
    rows = np.flatnonzero((own_lat >= south - TOLERANCE) & (own_lat <= north + TOLERANCE))
    columns = np.flatnonzero((own_lon - west + TOLERANCE) % 360 <= width + 2 * TOLERANCE)
    if not len(rows) or not len(columns):
        raise InputError(
            f"The box (latitude {south:g} to {north:g}, longitude {west:g} east to {east:g}) is "
            f"empty: the field has {describe_grid(own_lat, own_lon)}."
        )
    return orient(take(take(field, "lat", rows), "lon", columns), Notes())


def select_levels(field: Field, levels: Any) -> Field:
    if levels is None:
        return field
    present = np.atleast_1d(field["level"].values) if "level" in field.coords else np.empty(0)
    positions = []
    for level in as_list(levels):
        matches = np.isclose(present, level) if is_number(level) else present == level
        if not matches.any():
            raise InputError(
                f"'{field.name}' has no level {shown(level)}. "
                f"Its levels are {quoted(present, 40) or 'none'}."
            )
        positions.append(int(matches.argmax()))
    if "level" not in field.dims:
        return field
    return field.isel(level=positions if len(positions) > 1 else positions[0])


def has_dates(field: Field) -> bool:
    return "time" in field.dims and field["time"].dtype.kind in "MO"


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
