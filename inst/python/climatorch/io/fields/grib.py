"""Opening a GRIB file through cfgrib."""

import itertools
import tempfile
import warnings
from pathlib import Path
from typing import Any

from climatorch.core.checks import import_extra
from climatorch.io.fields import projections
from climatorch.io.fields.fill_values import DECLARED

SUFFIXES = (".grib", ".grb", ".grib1", ".grb1", ".grib2", ".grb2")
PROJECTED = ("lambert", "polar_stereographic", "mercator", "lambert_azimuthal_equal_area")


def is_grib(path: str) -> bool:
    """Weather centres often give their files no suffix."""
    if Path(path).is_dir():
        return False
    with open(path, "rb") as file:
        return Path(path).suffix.lower() in SUFFIXES or file.read(4) == b"GRIB"


def open_grib(path: str, options: dict[str, Any]) -> list[Any]:
    """A data set for each kind of level. A name that recurs is followed by its kind."""
    cfgrib = import_extra("cfgrib", "grib")
    # The index is kept out of the user's folder.
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        settings = {"indexpath": f"{folder}/{{short_hash}}.idx", "read_keys": ["projString"]}
        try:
            datasets = cfgrib.open_datasets(path, backend_kwargs=settings, **options)
        except KeyError as error:
            raise ValueError(f"ecCodes finds no {error} in it, so its grid is unknown") from error
    taken: set[str] = set()
    opened = []
    for dataset in sorted(datasets, key=lambda one: -one.sizes.get("isobaricInhPa", 0)):
        for name, array in list(dataset.data_vars.items()):
            dataset[name].attrs |= _crs_of(array.attrs) | {DECLARED: "declared"}
            kind = f"{name}_{array.attrs.get('GRIB_typeOfLevel')}"
            choices = itertools.chain([name, kind], (f"{kind}_{n}" for n in itertools.count(2)))
            taken.add(free := next(choice for choice in choices if choice not in taken))
            dataset = dataset.rename({name: free})
        opened.append(dataset)
    if not opened:
        raise ValueError("it holds no message")
    return opened


def _crs_of(attrs: dict[str, Any]) -> dict[str, Any]:
    if "GRIB_latitudeOfSouthernPoleInDegrees" in attrs and "rotated" in attrs["GRIB_gridType"]:
        mapping = {
            "grid_mapping_name": "rotated_latitude_longitude",
            "grid_north_pole_latitude": -attrs["GRIB_latitudeOfSouthernPoleInDegrees"],
            "grid_north_pole_longitude": attrs["GRIB_longitudeOfSouthernPoleInDegrees"] - 180,
        }
        return {"crs": projections.parsed(mapping).to_wkt()}
    return {"crs": attrs.get("GRIB_projString")} if attrs.get("GRIB_gridType") in PROJECTED else {}
