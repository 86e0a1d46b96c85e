"""What is installed, and what to do about anything that is not."""

import importlib
import platform
import sys
from importlib import metadata

import pandas as pd

from climatorch.core.checks import extra_advice

# Each library's import name, and the extra that brings it where it is optional.
LIBRARIES = {
    "numpy": ("numpy", None),
    "pandas": ("pandas", None),
    "scikit-learn": ("sklearn", None),
    "torch": ("torch", None),
    "safetensors": ("safetensors", None),
    "numba": ("numba", None),
    "pycatch22": ("pycatch22", None),
    "tsfel": ("tsfel", None),
    "xarray": ("xarray", "fields"),
    "netCDF4": ("netCDF4", "fields"),
    "cf_xarray": ("cf_xarray", "fields"),
    "cf-units": ("cf_units", "fields"),
    "pyproj": ("pyproj", "fields"),
    "rasterio": ("rasterio", "fields"),
    "cfgrib": ("cfgrib", "grib"),
    "timm": ("timm", "images"),
    "distributed": ("distributed", "dask"),
    "tsfresh": ("tsfresh", "tsfresh"),
}


def check_setup() -> pd.DataFrame:
    """Report the interpreter, the libraries and the devices.

    Returns
    -------
    DataFrame
        `component`, `found` (its version), `ok`, `required`, and `advice` for what is missing.
    """
    rows = [("Python", f"{platform.python_version()} at {sys.executable}", True, True, "")]
    rows += [_check_library(name, *details) for name, details in LIBRARIES.items()]
    table = pd.DataFrame(rows, columns=["component", "found", "ok", "required", "advice"])
    if table.set_index("component").ok["torch"]:
        devices = importlib.import_module("climatorch.core.devices").available_devices()
        table.loc[len(table)] = ["devices", ", ".join(devices), True, True, ""]
    return table


def _check_library(name: str, module: str, extra: str | None) -> tuple[str, str, bool, bool, str]:
    try:
        importlib.import_module(module)
        return name, metadata.version(name), True, extra is None, ""
    except Exception as error:  # A broken binary library can raise anything on import.
        advice = extra_advice(extra) if extra else f"Run `{sys.executable} -m pip install {name}`."
        return name, f"{type(error).__name__}: {error}", False, extra is None, advice
