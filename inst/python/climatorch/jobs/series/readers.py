"""Reading series, or a table of their features, in the same way at fitting and at prediction."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from climatorch.core.checks import counted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.features.extraction import FeatureSettings, Functions, compute_features
from climatorch.features.provenance import Provenance
from climatorch.io.feature_table import frame_from_array, read_feature_table
from climatorch.io.missing import Codes
from climatorch.io.panel import Panel
from climatorch.io.tables import as_frame, is_table
from climatorch.samples.cases.cases import Cases
from climatorch.samples.cases.season import Season
from climatorch.samples.cases.series import SeriesLayout, fill_gaps


@storable("series_reader")
@dataclass(frozen=True)
class SeriesReader:
    """`settings` is None where the model sees only the raw series."""

    layout: SeriesLayout
    settings: FeatureSettings | None
    provenance: Provenance | None = None
    season: Season | None = None

    def cases(
        self, panel: Panel, functions: Functions | None, n_jobs: int | None, notes: Notes
    ) -> Cases:
        series = fill_gaps(panel, notes)
        series = series if self.season is None else self.season.aligned(series, notes)
        if self.settings is None:
            return Cases(panel.ids, series)
        # The fit reports the features that it drops or imputes, which is all that matters here.
        features = compute_features(panel, self.settings, functions, n_jobs, Notes())
        if self.provenance is not None:
            self.provenance.require_same(Provenance.of(features))
        return Cases(panel.ids, series, features)

    def facts(self) -> dict[str, Any]:
        sets = self.settings and self.settings.sets
        return {
            "Variables": self.layout.variables,
            "Time step": self.layout.axis,
            "Feature sets": sets,
        }

    def remembering(self, cases: Cases) -> "SeriesReader":
        if cases.features is None:
            return self
        return replace(self, provenance=Provenance.of(cases.features))


@storable("table_reader")
@dataclass(frozen=True)
class TableReader:
    columns: list[Any]
    provenance: Provenance
    levels: Mapping[Any, list[str]] = field(default_factory=dict)

    def cases(self, data: Any, needed: list[Any], key: Any, notes: Notes, codes: Codes) -> Cases:
        frame = as_frame(data) if is_table(data) else self._name_columns(data)
        self.provenance.require_same(Provenance.of(frame))
        table = read_feature_table(frame, needed, key, notes, self.levels, codes)
        return Cases(table.index, features=table)

    def facts(self) -> dict[str, Any]:
        return {"Table": counted(len(self.columns), "feature")}

    def _name_columns(self, data: Any) -> pd.DataFrame:
        try:
            frame = frame_from_array(data)
        except InputError as error:
            raise InputError(f"The model was fitted on a table of features. {error}") from error
        if frame.shape[1] != len(self.columns):
            raise InputError(
                f"X has {frame.shape[1]} features, but it is expecting {len(self.columns)} "
                "features as input: the model was fitted on a table. "
                "Compute the same features first."
            )
        return frame.set_axis(self.columns, axis=1)
