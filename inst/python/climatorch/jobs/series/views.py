"""The fitted steps from cases to the inputs of a network."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.io.panel import Panel
from climatorch.samples.cases.cases import Cases
from climatorch.samples.cases.series import resampled, z_scored
from climatorch.samples.scaling import FeatureScaler, Scaler, typical_values
from climatorch.training.batches import ArrayBatches, Batches, SeriesBatches

MAX_BASELINE_VALUES = 4000


@storable("feature_view")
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

    def batches(self, cases: Cases, targets: np.ndarray | None, device: torch.device) -> Batches:
        return ArrayBatches(self.matrix(cases), targets, device)

    def review(self, cases: Cases, notes: Notes) -> None:
        self.scaler.note_imputed(_features(cases), notes)
        self.scaler.warn_if_far_outside(_features(cases))


@storable("series_view")
@dataclass(frozen=True)
class SeriesView:
    """Scales each variable and, if asked, first each series. `length` is the usual length.

    With `usual`, the mean training series, a network also sees each series' departure from it.
    """

    variables: list[Any]
    z_score: bool
    scaler: Scaler
    length: int
    usual: np.ndarray | None = None
    departure_scale: np.ndarray | None = None
    crop: float = 0

    @classmethod
    def fit(cls, cases: Cases, z_score: bool) -> "SeriesView":
        panel = _series(cases, z_score)
        length = int(np.median(panel.lengths))
        return cls(list(panel.variables), z_score, Scaler.fit(panel.values.T), length)

    def scaled(self, cases: Cases) -> Panel:
        panel = _series(cases, self.z_score)
        return replace(panel, values=self.scaler.transform(panel.values))

    def matrix(self, cases: Cases) -> np.ndarray:
        length = min(self.length, max(1, MAX_BASELINE_VALUES // len(self.variables)))
        return resampled(self.scaled(cases), length).reshape(len(cases), -1)

    def batches(self, cases: Cases, targets: np.ndarray | None, device: torch.device) -> Batches:
        panel = self.scaled(cases)
        if self.usual is not None:
            departures = _departures(panel, self.usual) / self.departure_scale
            values = np.hstack([panel.values, departures])
            panel = replace(panel, values=values, variables=[*panel.variables] * 2)
        return SeriesBatches(panel, targets, device, self.crop)

    def with_departures(self, cases: Cases) -> "SeriesView":
        """A net is slow to learn small differences on top of a large shared cycle, so show them."""
        panel = self.scaled(cases)
        usual = resampled(panel, self.length).mean(axis=0)
        scale = Scaler.fit(_departures(panel, usual).T).scale
        return replace(self, usual=usual, departure_scale=scale)

    def review(self, cases: Cases, notes: Notes) -> None:
        if not self.z_score:
            typical = typical_values(_series(cases, False).values)
            self.scaler.warn_if_far_outside(typical, self.variables)


def _departures(panel: Panel, usual: np.ndarray) -> np.ndarray:
    steps = np.arange(len(panel.values)) - np.repeat(panel.offsets[:-1], panel.lengths)
    return panel.values - usual.T[steps * usual.shape[1] // np.repeat(panel.lengths, panel.lengths)]


def _features(cases: Cases) -> pd.DataFrame:
    assert cases.features is not None
    return cases.features


def _series(cases: Cases, z_score: bool) -> Panel:
    assert cases.series is not None
    if not z_score:
        return cases.series
    return cases.series.with_series([np.nan_to_num(z_scored(one)) for one in cases.series])
