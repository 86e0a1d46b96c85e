"""What the jobs on series share: reading raw series or their features, whatever the target."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from climatorch.core.checks import as_list, one_of
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.features.extraction import FeatureSettings, Functions
from climatorch.features.provenance import Provenance
from climatorch.io.categories import category_levels, expanded, source_columns
from climatorch.io.feature_table import frame_from_array, row_ids
from climatorch.io.fields import assemble, select
from climatorch.io.fields.axes import Field
from climatorch.io.long_table import LongTable
from climatorch.io.panel import Panel, array_ids
from climatorch.io.series import read_series, value_columns
from climatorch.io.tables import as_frame, is_table
from climatorch.jobs.base import FitContext
from climatorch.jobs.cases.estimator import CaseModel
from climatorch.jobs.cases.maps.matching import scene_bands
from climatorch.jobs.cases.maps.scene import Painter, Scene
from climatorch.jobs.series.pixels import PixelPainter
from climatorch.jobs.series.readers import SeriesReader, TableReader
from climatorch.jobs.series.recipes import feature_sets
from climatorch.jobs.series.shuffles import feature_parts, series_parts
from climatorch.jobs.series.views import SeriesView
from climatorch.nets import as_net
from climatorch.samples.cases.cases import Cases
from climatorch.samples.cases.labelled import CaseSplit, LabelledCases
from climatorch.samples.cases.roles import per_case
from climatorch.samples.cases.season import Season
from climatorch.samples.cases.series import SeriesLayout, fill_gaps
from climatorch.samples.scaling import Scaler
from climatorch.scores.shuffles import ShuffledInput
from climatorch.time import calendars
from climatorch.training.options import TrainOptions


class SeriesModel(CaseModel):
    def __init__(
        self,
        model: Any = "auto",
        *,
        training: TrainOptions | None = None,
        z_score: bool = False,
        sets: Sequence[str] | str | None = "auto",
        features: Functions | None = None,
        period: int | None = None,
        engine: str = "python",
        value: Any = None,
        key: Hashable = None,
        index: Hashable = None,
        input_type: str = "auto",
        n_jobs: int | None = None,
        missing_codes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.model = model
        self.training = training
        self.z_score = z_score
        self.sets = sets
        self.features = features
        self.period = period
        self.engine = engine
        self.value = value
        self.key = key
        self.index = index
        self.input_type = input_type
        self.n_jobs = n_jobs
        self.missing_codes = missing_codes
        self.random_state = random_state

    @property
    def n_features_in_(self) -> int:
        if isinstance(self.reader_, TableReader):
            return len(self.reader_.columns)
        return self.reader_.layout.matrix_width or len(self.reader_.layout.variables)

    def per_case(self, X: Any, values: Any, name: str) -> pd.Series:
        if self._is_long(X):
            table = LongTable(X, self.key)
            return per_case(values, name, X, table.ids, table)
        ids = row_ids(as_frame(X), self.key) if is_table(X) else array_ids(X)
        return per_case(values, name, X, ids, None)

    def feature_columns(self) -> list[Any]:
        """The features that the fit kept, where it has any."""
        return self.predictor_.views[-1].scaler.columns

    def roles(self) -> dict[str, Any]:
        is_wide = isinstance(self.reader_, TableReader)
        inputs = (
            source_columns(self.feature_columns(), self.reader_.levels)
            if is_wide
            else self.reader_.layout.variables
        )
        columns = [*as_list(self.key), *([] if is_wide else as_list(self.index)), *inputs]
        return {"columns": columns, "key": self.key, "index": self.index, "label": self.label_name_}

    def facts(self) -> dict[str, Any]:
        label = {"Label": self.label_name_}
        return {"Job": self.job_title} | self.reader_.facts() | label | self.target_.facts()

    def _read_training(
        self, X: Any, y: Any, groups: Any, reserved: list[Hashable], notes: Notes
    ) -> tuple[Any, Any, Any, Any]:
        if y is None:
            raise InputError("This job requires y to be passed, but the target y is None.")
        if len(as_list(self.key)) > 1:
            raise InputError("`key` must name one column. Join several into one id first.")
        if leaked := [name for name in as_list(self.value) if name in reserved]:
            raise InputError(f"'{leaked[0]}' cannot be both an input and the label or group.")
        reader: SeriesReader | TableReader
        if self._holds_features(X):
            reader, table = self._table_reader(X, reserved, notes), None
            cases = reader.cases(
                X, expanded(reader.columns, reader.levels), self.key, notes, self._codes()
            )
        else:
            layout, panel, table = self._read_series(X, reserved, notes)
            season = Season.of(fill_gaps(panel, Notes()), layout.interpolates)
            reader = SeriesReader(layout, self._feature_settings(panel), season=season)
            cases = reader.cases(panel, self.features, self.n_jobs, notes)
            reader = reader.remembering(cases)
        groups = None if groups is None else per_case(groups, "groups", X, cases.ids, table)
        return reader, cases, per_case(y, "y", X, cases.ids, table), groups

    def _fit(self, samples: LabelledCases, split: CaseSplit, context: FitContext) -> None:
        super()._fit(samples, split, context)
        if isinstance(self.reader_, SeriesReader):
            layout = self.reader_.layout.describing(samples.cases.series.take(split.train))
            self.reader_ = replace(self.reader_, layout=layout)

    def _read_series(
        self, X: Any, reserved: list[Hashable], notes: Notes
    ) -> tuple[SeriesLayout, Panel, LongTable | None]:
        if self.index is None:
            wide = as_frame(X).drop(columns=reserved) if reserved else X
            panel, _ = read_series(wide, self.value, self.key, None, notes, (), self.missing_codes)
            return SeriesLayout.of(panel), panel, None
        table = LongTable(X, self.key, self.missing_codes)
        names = value_columns(table, self.value, [*as_list(self.key), self.index, *reserved])
        # In name order, so that the order of the columns does not change the fit.
        return *SeriesLayout.of_table(table, sorted(names, key=str), self.index, notes), table

    def _holds_features(self, X: Any) -> bool:
        input_type = one_of(self.input_type, "input_type", ("auto", "series", "features"))
        if input_type != "auto":
            return input_type == "features"
        return is_table(X) and self.index is None and all(isinstance(c, str) for c in as_frame(X))

    def _table_reader(self, X: Any, reserved: list[Hashable], notes: Notes) -> TableReader:
        frame = as_frame(X) if is_table(X) else frame_from_array(X)
        names = as_list(self.value) or [c for c in frame if c not in (self.key, *reserved)]
        levels = category_levels(frame, names)
        notes.add(len(levels), "feature", "encoded with an indicator for each level", levels)
        return TableReader(names, Provenance.of(frame), levels)

    def _feature_settings(self, panel: Any) -> FeatureSettings | None:
        sets = self._feature_sets()
        settings = FeatureSettings.resolve(panel.axis, sets, self.z_score, self.period, self.engine)
        return None if sets is None else settings

    def _read_cases(self, X: Any, notes: Notes) -> Cases:
        if isinstance(self.reader_, TableReader):
            return self.reader_.cases(X, self.feature_columns(), self.key, notes, self._codes())
        panel = self.reader_.layout.read(X, self.key, self.index, notes, self.missing_codes)
        return self.reader_.cases(panel, self.features, self.n_jobs, notes)

    def _painter(
        self, field: Field, bands: Any, tile: Any, notes: Notes
    ) -> tuple[Scene, Painter, Scaler | None]:
        if isinstance(self.reader_, TableReader):
            raise InputError(
                "A map needs a model of series, but this was fitted on their features."
            )
        if tile is not None:
            raise InputError("`tile` is for a model of images.")
        layout, times = self.reader_.layout, select.require_dates(field)
        present = list(assemble.split_channels(field))
        chosen = scene_bands(layout.variables, self.index is not None, present, bands)
        notes.add(
            len(chosen) * (self.index is None and bands is None and len(chosen) > 1),
            "band",
            "taken as the model's channels, in order",
            chosen,
        )
        is_dated, (length, training) = (
            layout.axis is not None and layout.axis.has_dates,
            self._training_series(),
        )
        painter = PixelPainter(
            self, pd.Index(calendars.table_times(times)) if is_dated else None, len(times), length
        )
        painter.require_suitable(notes)
        return Scene(field, chosen), painter, None if self.z_score else training

    def _training_series(self) -> tuple[int | None, Scaler | None]:
        """Their usual length and their statistics. In format 1, only a view of them knows those."""
        layout, view = self.reader_.layout, self.predictor_.views[0]
        if layout.length is None and isinstance(view, SeriesView):
            return view.length, view.scaler
        return layout.length, layout.statistics

    def _feature_sets(self) -> Any:
        return feature_sets(as_net(self.model), self.sets, bool(self.features))

    def _true_labels(self, X: Any, y: Any, ids: pd.Index, notes: Notes) -> Any:
        if y is None and not self.evaluation_:
            raise InputError("This fit held nothing out, so give new data and its labels.")
        return super()._true_labels(X, y, ids, notes)

    def _reading_needs(self) -> dict[str, Any]:
        return super()._reading_needs() | {"sets": self._feature_sets()}

    def _fingerprints(self, cases: Cases) -> np.ndarray:
        if cases.series is None and cases.features is not None:
            cases = Cases(cases.ids, features=cases.features[self.feature_columns()])
        return cases.fingerprints()

    def _shuffled_inputs(self, cases: Cases) -> tuple[Any, list[ShuffledInput], Callable]:
        sees_series = isinstance(self.predictor_.views[0], SeriesView)
        parts = list(series_parts(cases)) if sees_series else []
        if cases.features is not None:
            parts += feature_parts(cases, cases.features[self.feature_columns()])
        return cases, parts, partial(self.outputs, notes=Notes())

    def _keyed(self, X: Any, ids: pd.Index, values: np.ndarray | pd.DataFrame) -> Any:
        if not self._is_long(X):
            return np.asarray(values)
        if isinstance(values, pd.DataFrame):
            return values.set_axis(ids)
        return pd.Series(values, index=ids, name="prediction")

    def _is_long(self, X: Any) -> bool:
        return self.index is not None and is_table(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = self.input_type != "features"
        return tags
