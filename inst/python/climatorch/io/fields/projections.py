"""A field's coordinate reference system, and the positions of projected and rotated cells."""

from functools import lru_cache, partial
from typing import Any

import numpy as np

from climatorch.core.checks import import_extra, shown
from climatorch.core.errors import InputError
from climatorch.io.fields import units
from climatorch.io.fields.axes import UNITS, Field, xarray


def parsed(crs: Any) -> Any:
    """From a code, PROJ text, WKT, or the attributes of a CF grid mapping."""
    pyproj = import_extra("pyproj", "fields")
    try:
        return pyproj.CRS.from_cf(crs) if isinstance(crs, dict) else pyproj.CRS(crs)
    except (pyproj.exceptions.CRSError, KeyError, ValueError) as error:
        raise InputError(
            f"{shown(crs)} is no coordinate reference system. Give `crs`, such as 'EPSG:32633'."
        ) from error


def is_plain(crs: str) -> bool:
    """Whether x and y are longitude and latitude themselves."""
    system = parsed(crs)
    return bool(system.is_geographic and not system.is_derived)


def with_crs(array: Field, variables: Any, given: Any = None) -> Field:
    """Record the CRS, as WKT. `variables` holds the grid mapping that the array may name."""
    name = str(array.attrs.get("grid_mapping", array.encoding.get("grid_mapping", "spatial_ref")))
    if given is None and str(array.attrs.get("crs")).endswith("]"):
        return array
    mapping = dict(variables[name].attrs) if name in variables else array.attrs.get("crs")
    array = array.copy(deep=False)
    array.attrs.pop("crs", None)
    try:
        if (crs := mapping if given is None else given) is not None:
            array.attrs["crs"] = parsed(crs).to_wkt()
    except InputError:
        # The file may have latitudes and longitudes too, and then needs no mapping.
        if given is not None:
            raise
    return array


def placed(field: Field) -> Field:
    """Give a field with named axes its latitudes and longitudes, or its `y` and `x`."""
    if field.dims[-1] == "lon":
        return field
    crs, has_axes = field.attrs.get("crs"), {"y", "x"} <= set(field.coords)
    if "lat" in field.coords and (crs is None or is_plain(crs)):
        return field.drop_vars(["y", "x"], errors="ignore")
    if crs is None:
        raise InputError(
            f"'{field.name}' has no latitude and longitude, and its `x` and `y` have no known "
            "coordinate reference system. Give `crs`, such as 'EPSG:4326' for degrees."
        )
    if is_plain(crs):
        return field.rename(y="lat", x="lon")
    if not has_axes or (field["x"].dtype.kind in "iu" and "lat" in field.coords):
        return field.assign_coords(_axes_from_positions(field, crs))
    y, x = (_in_own_units(field[name], crs) for name in ("y", "x"))
    field = field.assign_coords(y=y, x=x)
    if "lat" in field.coords:
        return field
    # Positions take longer than the values to work out, and many uses need few or none.
    lazy = import_extra("climatorch.io.fields.lazy_values", "fields").lazy_values
    return field.assign_coords(
        {
            name: xarray().Variable(
                ("y", "x"),
                lazy(partial(_positions, crs, y, x, at), (len(y), len(x)), float),
                {"units": UNITS[name]},
            )
            for at, name in enumerate(("lon", "lat"))
        }
    )


@lru_cache(maxsize=16)
def _to_degrees(crs: str) -> Any:
    system = parsed(crs)
    base = system.source_crs if system.is_derived else system.geodetic_crs
    return import_extra("pyproj", "fields").Transformer.from_crs(system, base, always_xy=True)


def _positions(
    crs: str, y: np.ndarray, x: np.ndarray, which: int, rows: slice, columns: slice
) -> np.ndarray:
    degrees = _to_degrees(crs).transform(*np.meshgrid(x[columns], y[rows]))[which]
    return np.where(np.isfinite(degrees), degrees, np.nan)


def _axes_from_positions(field: Field, crs: str) -> dict[str, np.ndarray]:
    lon, lat = field["lon"].values, field["lat"].values
    project = partial(_to_degrees(crs).transform, direction="INVERSE")
    return {"y": project(lon[:, 0], lat[:, 0])[1], "x": project(lon[0], lat[0])[0]}


def _in_own_units(axis: Field, crs: str) -> np.ndarray:
    """Files also give kilometres, or a satellite's viewing angle."""
    values, stated = axis.values.astype(float), str(axis.attrs.get("units", ""))
    if not stated or not (system := parsed(crs)).is_projected:
        return values
    if stated.startswith("rad") and (height := system.to_cf().get("perspective_point_height")):
        return values * height
    scale, _ = units.conversion(axis_units(crs), stated, str(axis.name), "its projection")
    return values * scale


def axis_units(crs: str) -> str:
    system = parsed(crs)
    factor = system.axis_info[0].unit_conversion_factor
    return "degrees" if system.is_geographic else "m" if factor == 1 else f"{factor!r} m"


def describe(crs: str) -> str:
    system = parsed(crs)
    if system.name.lower() in ("unknown", "undefined", "unnamed") and system.coordinate_operation:
        return str(system.to_cf().get("grid_mapping_name", system.coordinate_operation.method_name))
    return str(system.name)
