"""The fitted steps from cases to the inputs of a network."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from climatorch.data.cases import Cases
from climatorch.data.notes import Notes
from climatorch.data.panel import Panel
from climatorch.data.scaling import FeatureScaler, Scaler, medians
from climatorch.data.series import resampled, z_scored
from climatorch.storage import storable
from climatorch.training.batches import ArrayBatches, Batches, SeriesBatches

MAX_BASELINE_STEPS = 2000


@storable
@dataclass(frozen=True)
class FeatureView:
    scaler: FeatureScaler

    @classmethod
    def fit(cls, cases: Cases, notes: Notes) -> "FeatureView":
        view = cls(FeatureScaler.fit(_features(cases), notes))
        view.scaler.note_imputed(_features(cases), notes)
        return view

    def matrix(self, cases: Cases) -> np.ndarray:
        return self.scaler.transform(_features(cases))

    def batches(self, cases: Cases, codes: np.ndarray | None, device: torch.device) -> Batches:
        return ArrayBatches(self.matrix(cases), codes, device)

    def review(self, cases: Cases, notes: Notes) -> None:
        self.scaler.note_imputed(_features(cases), notes)
        self.scaler.warn_if_far_outside(_features(cases))


@storable
@dataclass(frozen=True)
class SeriesView:
    """Scales each variable and, if asked, first each series. `length` is the usual length."""

    variables: list[Any]
    z_score: bool
    scaler: Scaler
    length: int

    @classmethod
    def fit(cls, cases: Cases, z_score: bool) -> "SeriesView":
        panel = _series(cases, z_score)
        length = int(np.median(panel.lengths))
        return cls(list(panel.variables), z_score, Scaler.fit(panel.values.T), length)

    def scaled(self, cases: Cases) -> Panel:
        panel = _series(cases, self.z_score)
        return replace(panel, values=self.scaler.transform(panel.values))

    def matrix(self, cases: Cases) -> np.ndarray:
        length = min(self.length, MAX_BASELINE_STEPS)
        return resampled(self.scaled(cases), length).reshape(len(cases), -1)

    def batches(self, cases: Cases, codes: np.ndarray | None, device: torch.device) -> Batches:
        return SeriesBatches(self.scaled(cases), codes, device)

    def review(self, cases: Cases, notes: Notes) -> None:
        if not self.z_score:
            self.scaler.warn_if_far_outside(medians(_series(cases, False).values.T), self.variables)


def _features(cases: Cases) -> pd.DataFrame:
    assert cases.features is not None
    return cases.features


def _series(cases: Cases, z_score: bool) -> Panel:
    assert cases.series is not None
    if not z_score:
        return cases.series
    return cases.series.with_series([np.nan_to_num(z_scored(one)) for one in cases.series])
