"""The result of an evaluation."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from climatorch.core.errors import InputError
from climatorch.jobs.base import Estimator
from climatorch.jobs.facts import fit_html, fit_tables
from climatorch.scores.sheet import HeldOut
from climatorch.scores.verdict import verdict_of


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Held-out results, as data frames that are also attributes.

    Every job has `summary` (one row), `scores` (the model beside its baselines, with 95%
    intervals), `predictions` and `notes`. Classifiers add `per_class` and `confusion`.

    Attributes
    ----------
    model : estimator
        Fitted on the training part or, after cross-validation, on all of the data.
    tables : dict of str to DataFrame
    """

    model: Any
    tables: dict[str, pd.DataFrame]

    @classmethod
    def of(
        cls, model: Estimator, folds: list[HeldOut], samples: Any, notes: pd.DataFrame
    ) -> "Evaluation":
        """Pool the folds. The model keeps the tables, so that they are saved with it."""
        held = HeldOut.pooled(folds)
        tables = model.result_tables(held, samples) | {"notes": notes}
        sizes = {"n_test": held.ranking.keys["sample"].nunique()}
        sizes |= {"n_folds": len(folds)} if len(folds) > 1 else {}
        tables["summary"] = tables["summary"].assign(**sizes, **model.describe())
        model.notes_, model.evaluation_ = notes, tables
        return cls(model, tables)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name in vars(self).get("tables", {}):
            return self.tables[name]
        raise AttributeError(f"An evaluation has no '{name}'.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        scores = self.tables["scores"].to_string(index=False, float_format="{:.3f}".format)
        lines = [self.verdict, "Held-out scores, with 95% intervals", scores]
        return "\n".join([*lines, f"Tables: {', '.join(self.tables)}"]).lstrip()

    def _repr_html_(self) -> str:
        return fit_html(self.model)

    @property
    def verdict(self) -> str:
        """Whether the model beats, ties with or loses to its best baseline, and by how much."""
        return verdict_of(self.tables["summary"])


def tables_of(result: Any) -> dict[str, pd.DataFrame]:
    """All the tables of a result or of a fitted estimator."""
    if isinstance(result, Evaluation):
        return tables_of(result.model)
    if hasattr(result, "tables"):
        return result.tables
    if not hasattr(result, "notes_"):
        raise InputError(f"Expected a fitted climatorch model or a result, not {result!r}.")
    return fit_tables(result)
