"""Opening a NetCDF file or a Zarr store as a data set, without reading its values."""

import math
import mmap
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from climatorch.core.checks import import_extra
from climatorch.core.errors import InputError
from climatorch.io.fields import axes

VALUES_PER_CHUNK = 2**19
UNDECODED = {"decode_times": False, "decode_timedelta": False, "cache": False}


def is_zarr(path: Any) -> bool:
    return any(Path(path, name).is_file() for name in ("zarr.json", ".zgroup"))


def open_store(path: str) -> Any:
    xarray, whole_path = axes.xarray(), os.path.abspath(path)
    try:
        if is_zarr(path):
            import_extra("zarr", "dask")
            return xarray.open_dataset(whole_path, engine="zarr", consolidated=False, **UNDECODED)
        store = xarray.backends.NetCDF4DataStore(_MappedFile(whole_path))
        return xarray.open_dataset(store, **UNDECODED)
    except (OSError, ValueError) as error:
        kind = "Zarr" if is_zarr(path) else "NetCDF"
        raise InputError(f"'{path}' cannot be read as {kind}: {error}.") from error


def in_chunks(dataset: Any, path: str) -> Any:
    """As Dask arrays. Stored chunks are joined along time only, so that tiles read quickly."""
    import_extra("dask", "dask")
    times = [dim for dim in dataset.dims if axes.has_role(dim, dataset[dim], "time")]
    # The arrays' names tell a resumed run whether the file has changed.
    token = repr((os.path.abspath(path), os.path.getsize(path), os.path.getmtime(path)))
    chunked = {}
    for name, array in dataset.data_vars.items():
        if array.ndim < 2 or array.dtype.kind not in "biuf":
            continue
        stored = array.encoding.get("preferred_chunks", {})
        sizes = {dim: stored.get(dim, 1 if dim in times else n) for dim, n in array.sizes.items()}
        if time := next((dim for dim in sizes if dim in times), None):
            sizes[time] *= max(1, VALUES_PER_CHUNK // max(1, math.prod(sizes.values())))
        chunked[name] = array.variable.chunk(sizes, name=f"{name}-{token}")
    return dataset.assign(chunked)


class _MappedFile:
    """An xarray file manager, which opens its file again in any process that reads it.

    HDF5 can crash on reopening a file that is held open, but not on a mapping of it.
    """

    def __init__(self, path: str) -> None:
        self.path = path
        self.dataset: Any = None
        self.image: mmap.mmap | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _MappedFile, (self.path,)

    def acquire(self, needs_lock: bool = True) -> Any:
        if self.dataset is None:
            with open(self.path, "rb") as file:
                if file.read(4) == b"\x89HDF":
                    self.image = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self.dataset = import_extra("netCDF4", "fields").Dataset(self.path, memory=self.image)
        elif self.image is not None and hasattr(mmap, "MADV_DONTNEED"):
            # The pages of earlier reads would count as this process's memory.
            self.image.madvise(mmap.MADV_DONTNEED)
        return self.dataset

    def acquire_context(self, needs_lock: bool = True) -> AbstractContextManager[Any]:
        return nullcontext(self.acquire())

    def close(self, needs_lock: bool = True) -> None:
        if self.dataset is not None:
            self.dataset.close()
        self.dataset = self.image = None

    def __del__(self) -> None:
        self.close()
