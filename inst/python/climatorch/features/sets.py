"""The table of feature sets. A set is a module with `MEANINGS` and `compute(series, period)`.

It may add `compute_many`, for a list of series.
"""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from types import ModuleType

import numpy as np

from climatorch.core.checks import import_extra
from climatorch.features.provenance import Source, probe_series

TOO_SHORT = "the series is too short or too uniform"
# Raise this when our own Kats code changes what a feature means.
KATS_DEFINITION = "climatorch's Kats 1"


@dataclass(frozen=True)
class LibrarySet:
    """A set that is computed in Python. `library` is None where the code is ours."""

    name: str
    library: str | None
    extra: str | None = None
    undefined_when: str = TOO_SHORT
    runs_in_workers = True

    @property
    def module(self) -> ModuleType:
        path = f"climatorch.features.{self.name}"
        return import_extra(path, self.extra) if self.extra else importlib.import_module(path)

    @property
    def columns(self) -> list[str]:
        return list(self.module.MEANINGS)

    def compute(self, series: Sequence[np.ndarray], period: int) -> np.ndarray:
        if compute_many := getattr(self.module, "compute_many", None):
            return compute_many(series, period)
        compute_one = self.module.compute
        return np.array([compute_one(one, period) for one in series])

    def source(self) -> Source:
        if self.library is None:
            return Source(KATS_DEFINITION, [])
        return Source(f"{self.library} {version(self.library)}", _probe_values(self))


@cache
def _probe_values(feature_set: LibrarySet) -> list[float]:
    return feature_set.compute([probe_series()], 12)[0].tolist()


LIBRARY_SETS = {
    feature_set.name: feature_set
    for feature_set in (
        LibrarySet("catch22", "pycatch22"),
        LibrarySet("catch24", "pycatch22"),
        LibrarySet(
            "kats", None, undefined_when=f"Holt-Winters needs positive values, or {TOO_SHORT}"
        ),
        LibrarySet("tsfel", "tsfel"),
        LibrarySet("tsfresh", "tsfresh", extra="tsfresh"),
    )
}
THEFT_ONLY_SETS = ("feasts", "tsfeatures", "quantiles", "moments", "hctsa")
DEFAULT_SETS = ("catch22", "kats", "tsfel")
