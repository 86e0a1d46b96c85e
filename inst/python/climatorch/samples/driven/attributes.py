"""The static attributes of places."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.samples.driven.records import Records
from climatorch.samples.windows.layout import StaticCode

# A positive attribute that is more skewed than this, such as an area, is read as its logarithm.
SKEWED = 0.75
WIDE_RANGE = 10


@storable("attributes")
@dataclass(frozen=True)
class Attributes:
    """`limit` is in deviations: one odd attribute of a new place must not outvote the others."""

    codes: list[StaticCode]
    logged: list[Any]
    limit: float = 6

    @classmethod
    def fit(cls, records: Records, names: list[Any], trained: np.ndarray) -> "Attributes":
        values = {name: records.static(name)[trained] for name in names}
        logged = [name for name, own in values.items() if _spans_magnitudes(own.dropna())]
        return cls([StaticCode.fit(_read(own, logged)) for own in values.values()], logged)

    @property
    def owners(self) -> list[Any]:
        """The attribute of each column."""
        return [code.name for code in self.codes for _ in range(len(code.levels) or 1)]

    def encode(self, records: Records, notes: Notes) -> np.ndarray:
        """(places, columns)"""
        columns = [np.empty((len(records.names), 0))]
        for code in self.codes:
            columns.append(own := code.encode(_read(records.static(code.name), self.logged)))
            if code.scaler is not None and code.scaler.high == code.scaler.low:
                own *= 0
            for odd, reason in (
                (np.isnan(own[:, 0]), "taken for average, as it is missing or a new level"),
                (np.abs(own[:, 0]) > self.limit, "far outside the training range"),
            ):
                notes.add(
                    odd.sum(), "value", f"of '{code.name}' {reason}", records.panel.named(odd)
                )
        return np.nan_to_num(np.hstack(columns)).clip(-self.limit, self.limit).astype(np.float32)


def _spans_magnitudes(values: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(values) or values.empty:
        return False
    own = values.to_numpy(float)
    is_wide = own.min() > 0 and own.max() > WIDE_RANGE * own.min()
    return bool(is_wide and (stats.skew(own) > SKEWED or len(own) < WIDE_RANGE))


def _read(values: pd.Series, logged: list[Any]) -> pd.Series:
    return np.log(values.astype(float).clip(lower=1e-300)) if values.name in logged else values
