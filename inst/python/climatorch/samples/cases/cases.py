"""The cases of a classification: their inputs, labels and groups."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.io.panel import Panel
from climatorch.io.tables import as_frame, column
from climatorch.samples.cases.partition import clusters_of
from climatorch.targets.classes import as_labels, one_for_each


@dataclass(frozen=True)
class Cases:
    """Cases with series (free of gaps), features, or both. Nothing in them depends on a fit."""

    ids: pd.Index
    series: Panel | None = None
    features: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: np.ndarray) -> "Cases":
        return Cases(
            self.ids[rows],
            None if self.series is None else self.series.take(rows),
            None if self.features is None else self.features.iloc[rows],
        )

    def usable(self) -> np.ndarray:
        """Mark the cases that have something to classify."""
        usable = np.ones(len(self), dtype=bool)
        if self.series is not None:
            usable &= self.series.lengths > 0
        if self.features is not None:
            usable &= self.features.notna().to_numpy().any(axis=1)
        return usable

    def fingerprints(self) -> np.ndarray:
        """A number for each case, equal for identical cases whatever the order of columns."""
        if self.series is not None:
            return np.array([fingerprint(values) for values in self.series])
        assert self.features is not None
        values = self.features[sorted(self.features.columns, key=str)].to_numpy()
        return np.array([fingerprint(row) for row in np.where(np.isnan(values), np.inf, values)])


def fingerprint(values: np.ndarray) -> np.uint64:
    digest = hashlib.blake2b(np.ascontiguousarray(values).data, digest_size=8).digest()
    return np.uint64(int.from_bytes(digest))


@dataclass(frozen=True)
class LabelledCases:
    """`clusters` joins the cases that share a group or are identical: a split never parts them."""

    cases: Any
    labels: pd.Categorical
    clusters: np.ndarray
    fingerprints: np.ndarray
    label_name: str

    @classmethod
    def of(
        cls, cases: Any, labels: pd.Series, groups: pd.Series | None, notes: Notes
    ) -> "LabelledCases":
        """Keep the cases that have a label and something to classify."""
        unlabelled, usable = labels.isna().to_numpy(), cases.usable()
        notes.add(unlabelled.sum(), "case", "left out for having no label", cases.ids[unlabelled])
        reason = "left out for having nothing to classify"
        notes.add((~usable).sum(), "case", reason, cases.ids[~usable])
        if not len(kept := np.flatnonzero(usable & ~unlabelled)):
            raise InputError("No case has both a label and usable values.")
        if groups is not None and (ungrouped := groups.iloc[kept].isna()).any():
            raise InputError(
                f"These cases have no group: {quoted(cases.ids[kept][ungrouped.to_numpy()])}. "
                "Give each a group, or remove them."
            )
        cases = cases if len(kept) == len(cases) else cases.take(kept)
        fingerprints = cases.fingerprints()
        clusters = clusters_of(fingerprints, None if groups is None else groups.iloc[kept])
        return cls(
            cases, as_labels(labels.iloc[kept]), clusters, fingerprints, str(labels.name or "label")
        )

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "LabelledCases":
        parts = (self.labels[rows], self.clusters[rows], self.fingerprints[rows])
        return LabelledCases(self.cases.take(rows), *parts, self.label_name)

    def in_canonical_order(self) -> "LabelledCases":
        """Order by content, so that a fit depends neither on the rows' order nor on other rows."""
        ordered = self.take(np.lexsort((self.labels.astype(str), self.fingerprints)))
        return replace(ordered, clusters=pd.factorize(ordered.clusters)[0])


def per_case(
    values: Any, name: str, data: Any, ids: pd.Index, table: LongTable | None
) -> pd.Series:
    """Read labels or groups given as a column's name, by id, for each row, or for each case."""
    if is_column_name(values):
        values = column(as_frame(data), values)
        return table.per_series(values) if table else values.set_axis(ids)
    values = pd.Series(values) if isinstance(values, Mapping) else values
    if _is_by_id(values, ids, table):
        return values.reindex(ids)
    if table is None:
        return one_for_each(values, ids, name)
    if np.ndim(values) == 1 and len(values) == len(table.frame):
        return table.per_series(one_for_each(values, table.frame.index, name).rename(name))
    if (np.diff(pd.unique(table.codes)) < 0).any():
        raise InputError(
            f"The series are not in the order of their keys, so it is unclear which value of "
            f"`{name}` belongs to which. Give a column's name, or a Series indexed by key."
        )
    return one_for_each(values, ids, name)


def is_column_name(values: Any) -> bool:
    return isinstance(values, str)


def _is_by_id(values: Any, ids: pd.Index, table: LongTable | None) -> bool:
    if not isinstance(values, pd.Series) or ids.names == [None] or not values.index.is_unique:
        return False
    if table is not None and values.index.equals(table.frame.index):
        return False
    is_positional = values.index.name is None and pd.api.types.is_integer_dtype(values.index)
    return not is_positional and bool(ids.isin(values.index).any())
