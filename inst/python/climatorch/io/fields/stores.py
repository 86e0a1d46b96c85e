"""Opening a NetCDF file, a GRIB file or a Zarr store as data sets, without reading values."""

import math
import mmap
import os
import threading
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from climatorch.core.checks import import_extra
from climatorch.core.errors import ClimatorchError, InputError
from climatorch.core.files import file_stamp, require_unchanged
from climatorch.io.fields import axes
from climatorch.io.fields.grib import is_grib, open_grib
from climatorch.io.rasters import is_raster

VALUES_PER_CHUNK = 2**19
UNDECODED = {"decode_times": False, "decode_timedelta": False, "cache": False}

_one_read_at_a_time = threading.Lock()


def is_zarr(path: Any) -> bool:
    return any(Path(path, name).is_file() for name in ("zarr.json", ".zgroup"))


def open_store(path: str) -> list[Any]:
    xarray, whole_path = axes.xarray(), os.path.abspath(path)
    kind = "Zarr" if is_zarr(path) else "GRIB" if is_grib(path) else "NetCDF"
    try:
        if kind == "Zarr":
            import_extra("zarr", "dask")
            return [xarray.open_dataset(whole_path, engine="zarr", consolidated=False, **UNDECODED)]
        with warnings.catch_warnings():
            # Several fill values are all masked, as they should be.
            warnings.filterwarnings("ignore", "variable .* has multiple fill values")
            return (
                open_grib(whole_path, UNDECODED) if kind == "GRIB" else [_open_netcdf(whole_path)]
            )
    except ClimatorchError:
        raise
    except Exception as error:  # Decoders raise many kinds of error on a damaged file.
        raise InputError(
            f"'{path}' cannot be read as {kind}: {error}. If it is whole, open it with another "
            "tool, and give the values to as_field()."
        ) from error


def in_chunks(dataset: Any, path: str) -> Any:
    """As Dask arrays. Stored chunks are joined along time only, so that tiles read quickly."""
    dask_array, names = import_extra("dask.array", "dask"), list(dataset.variables)
    times = axes.roles_in(dataset)["time"]
    # The arrays' names tell a resumed run whether the file has changed.
    token = repr((os.path.abspath(path), stamp := file_stamp(path)))
    is_netcdf = not (is_zarr(path) or is_raster(path) or is_grib(path))
    chunked = {}
    for name, array in dataset.data_vars.items():
        if array.ndim < 2 or array.dtype.kind not in "biuf":
            continue
        stored = array.encoding.get("preferred_chunks") or array.encoding.get("tile", {})
        sizes = {dim: stored.get(dim, 1 if dim in times else n) for dim, n in array.sizes.items()}
        if time := next((dim for dim in sizes if dim in times), None):
            sizes[time] *= max(1, VALUES_PER_CHUNK // max(1, math.prod(sizes.values())))
        if not is_netcdf:
            chunked[name] = array.variable.chunk(sizes, name=f"{name}-{token}")
            continue
        others = tuple(other for other in names if other != name)
        source = _StoredVariable(
            os.path.abspath(path), stamp, name, others, array.shape, array.dtype
        )
        meta = np.empty((0,) * array.ndim, array.dtype)
        values = dask_array.from_array(source, tuple(sizes.values()), f"{name}-{token}", meta=meta)
        chunked[name] = array.variable.copy(data=values)
    return dataset.assign(chunked)


def _open_netcdf(path: str) -> Any:
    """HDF5 can crash on reading text from a file that another handle holds, but not from memory."""
    netcdf = import_extra("netCDF4", "fields")
    with netcdf.Dataset(path) as file:
        names = [name for name, variable in file.variables.items() if variable.dtype is str]
    dataset = axes.xarray().open_dataset(path, engine="netcdf4", drop_variables=names, **UNDECODED)
    if not names:
        return dataset
    with (
        open(path, "rb") as raw,
        mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as image,
        netcdf.Dataset(path, memory=image) as file,
    ):
        texts = {name: (file[name].dimensions, np.array(file[name][...], str)) for name in names}
    whole = dataset.assign_coords(texts)
    whole.set_close(dataset.close)
    return whole


@dataclass(frozen=True)
class _StoredVariable:
    """What Dask reads chunks from. The file is open only during a read, in whichever process."""

    path: str
    stamp: Any
    name: str
    others: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, region: Any) -> np.ndarray:
        require_unchanged(self.path, self.stamp)
        options = {"engine": "netcdf4", "drop_variables": self.others, **UNDECODED}
        # The NetCDF library cannot open files in two threads at once.
        with _one_read_at_a_time, axes.xarray().open_dataset(self.path, **options) as dataset:
            return dataset[self.name].variable[region].values
