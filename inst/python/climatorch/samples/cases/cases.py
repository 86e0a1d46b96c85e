"""Series or rows of features, as cases."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from climatorch.io.panel import Panel
from climatorch.samples.cases.twins import sketches, twin_sets


@dataclass(frozen=True)
class Cases:
    """Cases with series (free of gaps), features, or both. Nothing in them depends on a fit."""

    ids: pd.Index
    series: Panel | None = None
    features: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray) -> "Cases":
        return Cases(
            self.ids[rows],
            None if self.series is None else self.series.take(rows),
            None if self.features is None else self.features.iloc[rows],
        )

    def usable(self) -> np.ndarray:
        """Mark the cases that have something to predict from."""
        usable = np.ones(len(self), dtype=bool)
        if self.series is not None:
            usable &= self.series.lengths > 0
        if self.features is not None:
            usable &= self.features.notna().to_numpy().any(axis=1)
        return usable

    def fingerprints(self) -> np.ndarray:
        """A number for each case, equal for identical cases whatever the order of columns."""
        if self.series is not None:
            return np.array([fingerprint(values) for values in self.series])
        assert self.features is not None
        values = self.features[sorted(self.features.columns, key=str)].to_numpy()
        return np.array([fingerprint(row) for row in np.where(np.isnan(values), np.inf, values)])

    def twins(self) -> np.ndarray:
        """A code for each case, equal for those that differ only by rounding."""
        values, offsets = self._values()
        return twin_sets(sketches(values, offsets), values.size / len(self))

    def sort_keys(self) -> np.ndarray:
        """A number for each case, from its content, whatever the units."""
        return sketches(*self._values())[:, 0]

    def _values(self) -> tuple[np.ndarray, np.ndarray]:
        if self.series is not None:
            return self.series.values, self.series.offsets
        assert self.features is not None
        values = self.features[sorted(self.features.columns, key=str)].to_numpy(float)
        return values[:, ~np.isnan(values).all(axis=0)], np.arange(len(self) + 1)


def fingerprint(values: np.ndarray) -> np.uint64:
    digest = hashlib.blake2b(np.ascontiguousarray(values).data, digest_size=8).digest()
    return np.uint64(int.from_bytes(digest))
