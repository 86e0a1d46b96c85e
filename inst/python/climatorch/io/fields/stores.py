"""Opening a NetCDF file or a Zarr store as a data set, without reading its values."""

import math
import mmap
import os
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from climatorch.core.checks import import_extra
from climatorch.core.errors import InputError
from climatorch.io.fields import axes

VALUES_PER_CHUNK = 2**19
UNDECODED = {"decode_times": False, "decode_timedelta": False, "cache": False}

_one_read_at_a_time = threading.Lock()


def is_zarr(path: Any) -> bool:
    return any(Path(path, name).is_file() for name in ("zarr.json", ".zgroup"))


def open_store(path: str) -> Any:
    xarray, whole_path = axes.xarray(), os.path.abspath(path)
    try:
        if is_zarr(path):
            import_extra("zarr", "dask")
            return xarray.open_dataset(whole_path, engine="zarr", consolidated=False, **UNDECODED)
        return _open_netcdf(whole_path)
    except (OSError, ValueError) as error:
        kind = "Zarr" if is_zarr(path) else "NetCDF"
        raise InputError(f"'{path}' cannot be read as {kind}: {error}.") from error


def in_chunks(dataset: Any, path: str) -> Any:
    """As Dask arrays. Stored chunks are joined along time only, so that tiles read quickly."""
    dask_array, names = import_extra("dask.array", "dask"), list(dataset.variables)
    times = [dim for dim in dataset.dims if axes.has_role(dim, dataset[dim], "time")]
    # The arrays' names tell a resumed run whether the file has changed.
    token = repr((os.path.abspath(path), stamp := _stamp(path)))
    chunked = {}
    for name, array in dataset.data_vars.items():
        if array.ndim < 2 or array.dtype.kind not in "biuf":
            continue
        stored = array.encoding.get("preferred_chunks", {})
        sizes = {dim: stored.get(dim, 1 if dim in times else n) for dim, n in array.sizes.items()}
        if time := next((dim for dim in sizes if dim in times), None):
            sizes[time] *= max(1, VALUES_PER_CHUNK // max(1, math.prod(sizes.values())))
        if is_zarr(path):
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


def _stamp(path: str) -> tuple[int, float]:
    return os.path.getsize(path), os.path.getmtime(path)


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
    stamp: tuple[int, float]
    name: str
    others: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, region: Any) -> np.ndarray:
        if not os.path.exists(self.path) or _stamp(self.path) != self.stamp:
            raise InputError(f"'{self.path}' has changed since it was read. Read it again.")
        options = {"engine": "netcdf4", "drop_variables": self.others, **UNDECODED}
        # The NetCDF library cannot open files in two threads at once.
        with _one_read_at_a_time, axes.xarray().open_dataset(self.path, **options) as dataset:
            return dataset[self.name].variable[region].values
