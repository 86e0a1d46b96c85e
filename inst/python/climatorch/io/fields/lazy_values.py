"""Arrays whose values are made when they are indexed, by xarray's protocol for back ends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from xarray.backends import BackendArray
from xarray.core import indexing


@dataclass
class _Source(BackendArray):
    read: Callable[..., np.ndarray]
    shape: tuple[int, ...]
    dtype: np.dtype

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read_region)

    def _read_region(self, region: tuple[Any, ...]) -> np.ndarray:
        slices = [at if isinstance(at, slice) else slice(at, at + 1) for at in region]
        return self.read(*slices)[
            tuple(slice(None) if isinstance(at, slice) else 0 for at in region)
        ]


def lazy_values(read: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: Any) -> Any:
    """`read` takes a slice for each axis."""
    return indexing.LazilyIndexedArray(_Source(read, shape, np.dtype(dtype)))
