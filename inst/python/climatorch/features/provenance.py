"""What made a feature table, so that a fit never meets features of another kind."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.core.parts import storable

ATTRIBUTE = "climatorch"
OLD_CATCH22 = "catch22 0.x (as in theft's Rcatch22)"
OLD_CATCH22_MARK = "catch22_CO_f1ecac"
NEW_CATCH22_MARK = "catch22_CO_FirstCrossing_acf_1e_pointOfCrossing"


def probe_series(length: int = 240) -> np.ndarray:
    """A fixed, positive, noisy seasonal series on which every feature is defined."""
    steps = np.arange(length)
    noise = (steps**3 * 7919 + steps * 104_729) % 1009 / 1009
    return np.round(5 + steps / length + np.sin(steps * np.pi / 6) + 2 * noise, 6)


@storable("feature_source")
@dataclass(frozen=True)
class Source:
    """A library's name and version, and its features of the probe series, where known."""

    library: str
    probe: list[float]

    def agrees_with(self, other: "Source") -> bool:
        """Another version will do only where it gives the same values."""
        if self.library == other.library:
            return True
        if not self.probe or len(self.probe) != len(other.probe):
            return False
        return np.allclose(self.probe, other.probe, rtol=1e-6, atol=1e-9, equal_nan=True)


@storable("provenance")
@dataclass(frozen=True)
class Provenance:
    sources: dict[str, Source] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Provenance":
        """Read the table's own record or, where it has none, what its column names give away."""
        if record := table.attrs.get(ATTRIBUTE):
            fields = json.loads(record)
            sources = {name: Source(**source) for name, source in fields["sources"].items()}
            return cls(sources, fields["settings"])
        marks = {OLD_CATCH22_MARK: OLD_CATCH22, NEW_CATCH22_MARK: "catch22 1.x"}
        found = [library for mark, library in marks.items() if mark in table.columns]
        if len(found) > 1:
            raise InputError(
                f"The table mixes features of {found[0]} and {found[1]}, which share names but "
                "not definitions. Compute all of them with one engine."
            )
        return cls(settings={"catch22 definition": found[0]} if found else {})

    def attach(self, table: pd.DataFrame) -> pd.DataFrame:
        marked = Provenance.of(table).settings | self.settings
        table.attrs[ATTRIBUTE] = json.dumps(asdict(Provenance(self.sources, marked)))
        return table

    def require_same(self, new: "Provenance") -> None:
        """Compare all that both know."""
        for name in _shared(self.sources, new.sources):
            if not self.sources[name].agrees_with(new.sources[name]):
                raise InputError(
                    f"The model was fitted on '{name}' features from {self.sources[name].library}, "
                    f"but these come from {new.sources[name].library}, which defines them "
                    "differently. Compute them with the first, or fit the model again."
                )
        for name in _shared(self.settings, new.settings):
            if self.settings[name] != new.settings[name]:
                raise InputError(
                    f"The model was fitted on features whose {name} was {self.settings[name]}, but "
                    f"for these it is {new.settings[name]}. Compute them in the same way."
                )


def _shared(first: Iterable[str], second: Iterable[str]) -> list[str]:
    return sorted(set(first) & set(second))
