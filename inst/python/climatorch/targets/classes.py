"""Class labels as codes, with their levels kept as given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from climatorch.core.checks import counted, quoted
from climatorch.core.errors import InputError
from climatorch.core.storage import storable


@storable
@dataclass(frozen=True)
class Classes:
    """`seen` are the training classes, sorted as scikit-learn expects: one for each net output.

    `levels` are all that the labels declared, in their own order, as result tables show them.
    """

    seen: np.ndarray
    levels: list[Any]

    @classmethod
    def of(cls, labels: pd.Categorical) -> "Classes":
        seen = labels.categories[np.unique(labels.codes)].sort_values()
        if len(seen) < 2:
            raise InputError(
                f"A classifier needs two classes or more, but the training rows have one class "
                f"only: {quoted(seen)}."
            )
        return cls(np.array(seen.tolist()), labels.categories.tolist())

    def codes(self, labels: pd.Categorical) -> np.ndarray:
        return pd.Index(self.seen).get_indexer(labels.categories)[labels.codes]

    def by_level(self, probabilities: np.ndarray) -> np.ndarray:
        """Spread the probabilities over all levels. One that was never seen gets zero."""
        spread = np.zeros((len(probabilities), len(self.levels)))
        spread[:, pd.Index(self.levels).get_indexer(self.seen)] = probabilities
        spread[np.isnan(probabilities).any(axis=1)] = np.nan
        return spread


def prediction_table(probabilities: np.ndarray, levels: list[Any]) -> pd.DataFrame:
    """The most probable level of each row, then a column `prob_<level>` for each level."""
    codes = np.where(np.isnan(probabilities).any(axis=1), -1, probabilities.argmax(axis=1))
    table = pd.DataFrame(probabilities, columns=[f"prob_{level}" for level in levels])
    table.insert(0, "prediction", pd.Categorical.from_codes(codes, levels))
    return table


def as_labels(values: pd.Series) -> pd.Categorical:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return pd.Categorical(values)
    distinct = pd.Index(values.dropna().unique().tolist())
    if types.is_float_dtype(distinct):
        if not np.isfinite(distinct).all() or (distinct != np.rint(distinct)).any():
            raise InputError(
                f"The labels look continuous, not like classes: {quoted(distinct)}. "
                "Cut them into classes first."
            )
        distinct = distinct.astype(int)
    elif distinct.inferred_type.startswith("mixed"):
        raise InputError(
            f"Unknown label type: the labels mix text and numbers: {quoted(distinct)}."
        )
    distinct = distinct.sort_values()
    return pd.Categorical.from_codes(distinct.get_indexer(values.astype(object)), distinct)


def one_for_each(values: Any, ids: pd.Index, name: str) -> pd.Series:
    """Read one label or group for each case, in order."""
    if not isinstance(values, pd.Series | pd.Categorical | list):
        values = np.asarray(values)
    if np.ndim(values) != 1:
        raise InputError(f"`{name}` should be a 1d array, not one of shape {np.shape(values)}.")
    if len(values) != len(ids):
        raise InputError(
            f"`{name}` has {counted(len(values), 'value')}, but the data has "
            f"{counted(len(ids), 'case')}. Give one for each."
        )
    return pd.Series(values).set_axis(ids)
