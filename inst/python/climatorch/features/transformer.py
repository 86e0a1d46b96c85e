"""Feature extraction as a scikit-learn transformer."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from climatorch.core.notes import Notes, reported_notes
from climatorch.features.extraction import FeatureSettings, Functions, compute_features
from climatorch.features.provenance import Provenance
from climatorch.features.sets import DEFAULT_SETS
from climatorch.io.series import read_series
from climatorch.samples.cases.series import SeriesLayout


class FeatureExtractor(TransformerMixin, BaseEstimator):
    """Turn series into a table of features, inside a scikit-learn pipeline.

    Fitting learns nothing from the values: it fixes the period, the columns and the libraries'
    versions.

    Parameters
    ----------
    sets, z_score, period, features, engine, value, key, index, n_jobs, missing_codes
        As in `extract_features`.

    Attributes
    ----------
    settings_ : FeatureSettings
        The sets, period and scaling in use.
    columns_ : list of str
        The names of the features.
    """

    def __init__(
        self,
        sets: Sequence[str] | str | None = DEFAULT_SETS,
        *,
        z_score: bool = False,
        period: int | None = None,
        features: Functions | None = None,
        engine: str = "python",
        value: Any = None,
        key: Hashable = None,
        index: Hashable = None,
        n_jobs: int | None = None,
        missing_codes: Any = None,
    ) -> None:
        self.sets = sets
        self.z_score = z_score
        self.period = period
        self.features = features
        self.engine = engine
        self.value = value
        self.key = key
        self.index = index
        self.n_jobs = n_jobs
        self.missing_codes = missing_codes

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fix the columns. `X` is as in `extract_features`, and `y` is ignored."""
        panel, _ = read_series(X, self.value, self.key, self.index, Notes())
        self.layout_ = SeriesLayout.of(panel)
        self.n_features_in_ = int(panel.lengths.max())
        self.settings_ = FeatureSettings.resolve(
            panel.axis, self.sets, self.z_score, self.period, self.engine
        )
        first = compute_features(
            panel.take(np.array([0])), self.settings_, self.features, 1, Notes()
        )
        self.columns_ = list(first.columns)
        self.provenance_ = Provenance.of(first)
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        """Return a data frame of shape (cases, features)."""
        check_is_fitted(self)
        with reported_notes() as notes:
            panel = self.layout_.read(X, self.key, self.index, notes, self.missing_codes)
            table = compute_features(panel, self.settings_, self.features, self.n_jobs, notes)
        self.provenance_.require_same(Provenance.of(table))
        return table

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names `<set>_<name>` of the columns that `transform` gives."""
        check_is_fitted(self)
        return np.array(self.columns_, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = []
        return tags
