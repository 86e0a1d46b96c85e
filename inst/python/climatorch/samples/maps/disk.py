"""Maps that do not fit in memory, in a temporary file from which any of them is quick to read.

Training takes maps in random order, and the climatology takes cells over all time. No chunking of
a compressed file serves both, so the source is read once, in its own order.
"""

import math
import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from climatorch.core import memory
from climatorch.core.errors import SetupError

BYTES_PER_VALUE = 4
BYTES_PER_WRITE = 2**25


class Spool:
    """A Dask array of (maps, channels, rows, columns), copied to disk when first read."""

    def __init__(self, source: Any) -> None:
        self.source, self.shape = source, source.shape
        self.map_bytes = BYTES_PER_VALUE * math.prod(source.shape[1:])

    def __reduce__(self) -> tuple[Any, ...]:
        # Another process makes its own copy from the source.
        return Spool, (self.source,)

    @cached_property
    def file(self) -> Any:
        folder, size = tempfile.gettempdir(), self.map_bytes * self.shape[0]
        if size > (free := shutil.disk_usage(folder).free):
            raise SetupError(
                f"The field needs {size / 1e9:.1f} GB of temporary space, but '{folder}' has "
                f"{free / 1e9:.1f} GB. Set TMPDIR to a larger disk, or select less."
            )
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.truncate(size)
        # Narrow chunks would touch each page of the file many times.
        wide = self.source.rechunk({3: "auto"}, block_size_limit=BYTES_PER_WRITE)
        wide.store(_Writer(file, self), lock=False, scheduler="synchronous")
        return file

    def __del__(self) -> None:
        if "file" in vars(self):
            self.file.close()


@dataclass(frozen=True)
class _Writer:
    file: Any
    spool: Spool

    def __dask_tokenize__(self) -> int:
        return id(self)

    def __setitem__(self, region: tuple[slice, ...], block: np.ndarray) -> None:
        # A mapped page counts as memory, so only a few maps are mapped at a time.
        step = memory.per_block(self.spool.map_bytes)
        for start in range(0, len(block), step):
            part = block[start : start + step]
            offset = (region[0].start + start) * self.spool.map_bytes
            window = np.memmap(
                self.file, np.float32, "r+", offset, (len(part), *self.spool.shape[1:])
            )
            window[:, *region[1:]] = part


@dataclass(frozen=True)
class DiskMaps:
    """Some of a spool's maps. Indexing chooses among them, and reads nothing."""

    spool: Spool
    rows: np.ndarray

    @classmethod
    def of(cls, source: Any) -> "DiskMaps":
        return cls(Spool(source), np.arange(len(source)))

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), *self.spool.shape[1:]

    def __getitem__(self, chosen: Any) -> "DiskMaps":
        return replace(self, rows=self.rows[chosen])

    def load(self) -> np.ndarray:
        return self.cells(0, math.prod(self.shape[1:])).reshape(self.shape)

    def cells(self, start: int, stop: int) -> np.ndarray:
        """(maps, cells): a run of the cells of each flattened map."""
        width = min(stop, math.prod(self.shape[1:])) - start
        values, file = np.empty((len(self.rows), width), np.float32), self.spool.file
        for row, target in zip(self.rows.tolist(), values, strict=True):
            file.seek(row * self.spool.map_bytes + start * BYTES_PER_VALUE)
            file.readinto(target)
        return values
