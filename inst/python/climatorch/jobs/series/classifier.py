"""Classifying series, from their raw values or their features."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from climatorch.core.checks import as_list, flag, one_of
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.features.extraction import FeatureSettings, Functions
from climatorch.features.provenance import Provenance
from climatorch.io.feature_table import frame_from_array, row_ids
from climatorch.io.long_table import LongTable
from climatorch.io.panel import array_ids
from climatorch.io.tables import as_frame, is_table
from climatorch.jobs.cases.estimator import CaseClassifier, require_labels
from climatorch.jobs.cases.nets import ClassTask
from climatorch.jobs.series import recipes as series_recipes
from climatorch.jobs.series.readers import SeriesReader, TableReader
from climatorch.nets import as_net
from climatorch.samples.cases.cases import Cases, per_case
from climatorch.samples.cases.series import SeriesLayout, read_series
from climatorch.training.options import TrainOptions


class SeriesClassifier(CaseClassifier):
    """Classify time series, or rows of their features.

    `X` is an array of shape (cases, time) or (cases, channels, time), a list of arrays of any
    lengths, a long data frame (name its `key` and `index`), or a wide data frame of features.
    For a long data frame, predictions are indexed by key.

    Parameters
    ----------
    model : str, network, torch module or callable
        "auto"; "linear" or "mlp", which see features; "cnn", "rnn", "lstm" or "gru", which see
        the raw series; the same from `net_mlp()` and its kin; or your own module, or a function
        of `(n_inputs, n_outputs)` that makes one.
    training : TrainOptions, optional
        From `train_options()`.
    z_score : bool
        Standardise each series first, so that only its shape counts.
    sets, features, period, engine, n_jobs
        The features to compute from raw series, as in `extract_features`. By default "linear" and
        "mlp" see catch22, Kats and TSFEL. "auto" has its own views, and adds any that you name.
    value, key, index : column names, optional
        The measured columns, the series' id and the time. In a table of features, `value` may
        choose the features; by default all columns without another role are.
    input_type : {"auto", "series", "features"}
        "auto" reads a data frame with text column names and no `index` as features.
    random_state : int, optional

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    history_ : DataFrame
        The loss in each epoch.
    notes_ : DataFrame
        What was dropped or filled.
    """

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
        self.random_state = random_state

    @property
    def n_features_in_(self) -> int:
        if isinstance(self.reader_, TableReader):
            return len(self.reader_.columns)
        return self.reader_.layout.matrix_width or len(self.reader_.layout.variables)

    def _read_training(
        self, X: Any, y: Any, groups: Any, reserved: list[Hashable], notes: Notes
    ) -> tuple[Any, Any, Any, Any]:
        require_labels(y)
        if len(as_list(self.key)) > 1:
            raise InputError("`key` must name one column. Join several into one id first.")
        if leaked := [name for name in as_list(self.value) if name in reserved]:
            raise InputError(f"'{leaked[0]}' cannot be both an input and the label or group.")
        reader: SeriesReader | TableReader
        if self._holds_features(X):
            reader, table = self._table_reader(X, reserved), None
            cases = reader.cases(X, reader.columns, self.key, notes)
        else:
            # In name order, so that the order of the columns does not change the fit.
            value = self.value and sorted(as_list(self.value), key=str)
            wide = (
                X if self.index is not None or not reserved else as_frame(X).drop(columns=reserved)
            )
            panel, table = read_series(wide, value, self.key, self.index, notes, reserved)
            reader = SeriesReader(SeriesLayout.of(panel), self._feature_settings(panel))
            cases = reader.cases(panel, self.features, self.n_jobs, notes)
            reader = reader.remembering(cases)
        groups = None if groups is None else per_case(groups, "groups", X, cases.ids, table)
        return reader, cases, per_case(y, "y", X, cases.ids, table), groups

    def _holds_features(self, X: Any) -> bool:
        input_type = one_of(self.input_type, "input_type", ("auto", "series", "features"))
        if input_type != "auto":
            return input_type == "features"
        return is_table(X) and self.index is None and all(isinstance(c, str) for c in as_frame(X))

    def _table_reader(self, X: Any, reserved: list[Hashable]) -> TableReader:
        frame = as_frame(X) if is_table(X) else frame_from_array(X)
        names = as_list(self.value) or [c for c in frame if c not in (self.key, *reserved)]
        return TableReader(names, Provenance.of(frame))

    def _feature_settings(self, panel: Any) -> FeatureSettings | None:
        sets = self._feature_sets()
        settings = FeatureSettings.resolve(panel.axis, sets, self.z_score, self.period, self.engine)
        return None if sets is None else settings

    def _read_cases(self, X: Any, notes: Notes) -> Cases:
        if isinstance(self.reader_, TableReader):
            return self.reader_.cases(X, self.feature_columns(), self.key, notes)
        panel = self.reader_.layout.read(X, self.key, self.index, notes)
        return self.reader_.cases(panel, self.features, self.n_jobs, notes)

    def per_case(self, X: Any, values: Any, name: str) -> pd.Series:
        if self._is_long(X):
            table = LongTable(X, self.key)
            return per_case(values, name, X, table.ids, table)
        ids = row_ids(as_frame(X), self.key) if is_table(X) else array_ids(X)
        return per_case(values, name, X, ids, None)

    def input_columns(self) -> list[Any]:
        """The columns of a data frame that prediction reads."""
        if isinstance(self.reader_, TableReader):
            return [*as_list(self.key), *self.feature_columns()]
        return [*as_list(self.key), *as_list(self.index), *self.reader_.layout.variables]

    def _fit_predictor(self, task: ClassTask) -> Any:
        return series_recipes.fit(task, as_net(self.model), flag(self.z_score, "z_score"))

    def feature_columns(self) -> list[Any]:
        """The features that the fit kept, where it has any."""
        return getattr(self.predictor_, "features", self.predictor_.view).scaler.columns

    def fingerprints(self, cases: Cases) -> np.ndarray:
        if cases.series is None and cases.features is not None:
            cases = Cases(cases.ids, features=cases.features[self.feature_columns()])
        return cases.fingerprints()

    def reading_needs(self) -> str:
        return f"{super().reading_needs()} {self._feature_sets()}"

    def _feature_sets(self) -> Any:
        return series_recipes.feature_sets(as_net(self.model), self.sets, bool(self.features))

    def _n_weights(self) -> int:
        members = getattr(self.predictor_, "members", [])
        return super()._n_weights() + sum(member.weights.size for member in members)

    def _is_long(self, X: Any) -> bool:
        return self.index is not None and is_table(X)

    def _keyed(self, X: Any, cases: Any, values: np.ndarray, columns: Any = None) -> Any:
        if not self._is_long(X):
            return values
        if columns is None:
            return pd.Series(values, index=cases.ids, name="prediction")
        return pd.DataFrame(values, index=cases.ids, columns=columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = self.input_type != "features"
        return tags
