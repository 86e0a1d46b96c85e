"""Writing a field as CF NetCDF."""

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from climatorch.core.checks import import_extra
from climatorch.core.files import write_atomically
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble, axes, projections, select
from climatorch.io.fields.axes import Field, xarray

LEVEL_ATTRIBUTES = ("units", "standard_name", "long_name", "positive")


def write_field(field: Field, path: str | os.PathLike[str]) -> None:
    """Write a field, a map, or a model's values at stations as CF NetCDF.

    An older file is replaced only by a whole one.
    """
    import_extra("netCDF4", "fields")
    with reported_notes() as notes:
        if "lead" in getattr(field, "dims", ()):
            leads = [
                _as_cf(field.sel(lead=lead, drop=True), notes) for lead in field["lead"].values
            ]
            gridded = [name for name, one in leads[0].data_vars.items() if one.ndim]
            dataset = xarray().concat(
                leads, field["lead"], gridded, "minimal", "override", join="exact"
            )
            dataset["lead"].attrs = {"long_name": "steps from the origin", "units": "1"}
        else:
            dataset = _as_cf(field, notes)
    encoding: dict[str, Any] = {name: {"zlib": True} for name, one in dataset.items() if one.ndim}
    for name, coord in dataset.coords.items():
        # CF 1.8 has no 64-bit integers.
        is_whole = name == "time" or coord.dtype.kind == "i"
        encoding[name] = {"_FillValue": None} | ({"dtype": "float64"} if is_whole else {})
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "field.nc")
        dataset.to_netcdf(draft, engine="netcdf4", encoding=encoding)
        write_atomically(path, draft.read_bytes())


def _as_cf(field: Field, notes: Notes) -> Any:
    if "place" in getattr(field, "dims", ()):
        dataset, crs = field if hasattr(field, "data_vars") else field.to_dataset(), None
        dataset = dataset.assign_attrs(
            {"featureType": "timeSeries"} if "time" in field.dims else {}
        )
    else:
        field = assemble.standard(field, notes)
        crs = field.attrs.pop("crs", None)
        dataset = xarray().Dataset(assemble.split_variables(field))
    dataset = dataset.assign_attrs(Conventions="CF-1.8").copy()
    for name, attrs in _coordinate_attributes(field, crs).items():
        if name in dataset.coords:
            dataset[name].attrs = attrs
    for name in dataset:
        attrs = {key: value for key, value in dataset[name].attrs.items() if value != ""}
        dataset[name].attrs = attrs | ({"grid_mapping": "crs"} if crs else {})
    if crs:
        dataset["crs"] = (), np.int32(0), projections.parsed(crs).to_cf()
    return dataset


def _coordinate_attributes(field: Field, crs: str | None) -> dict[str, dict[str, Any]]:
    level = field["level"].attrs if "level" in field.coords else {}
    return grid_attributes(crs if "x" in field.coords else None) | {
        "time": {"standard_name": "time", "axis": "T"}
        if select.has_dates(field)
        else {"long_name": "step"},
        "level": {"long_name": "level"} | {k: level[k] for k in LEVEL_ATTRIBUTES if k in level},
        "member": {"long_name": "ensemble member"},
        "place": {"long_name": "station", "cf_role": "timeseries_id"},
    }


def grid_attributes(crs: str | None) -> dict[str, dict[str, Any]]:
    """Of `lat` and `lon` and, given their `crs`, of `y` and `x`."""
    attributes = {
        "lat": {"units": axes.UNITS["lat"], "standard_name": "latitude"},
        "lon": {"units": axes.UNITS["lon"], "standard_name": "longitude"},
    }
    if crs:
        units = projections.axis_units(crs)
        for name, rotated in (("y", "grid_latitude"), ("x", "grid_longitude")):
            standard = rotated if units == "degrees" else f"projection_{name}_coordinate"
            attributes[name] = {"standard_name": standard, "units": units, "axis": name.upper()}
    return attributes
