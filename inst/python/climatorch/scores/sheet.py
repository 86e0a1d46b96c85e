"""The held-out errors of a model and of its baselines, from which every table of scores comes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.scores.score import Metric, Score, summed_by

MODEL = "model"


@dataclass(frozen=True)
class ScoreSheet:
    """`terms` has, for the model and then each baseline, a row for each row of `keys`.

    `keys` has `block`, which joins the rows that are not independent, and whatever else the scores
    may be divided by. The first of `metrics` is the headline.
    """

    keys: pd.DataFrame
    terms: dict[str, np.ndarray]
    metrics: dict[str, Metric]

    @classmethod
    def pooled(cls, folds: Sequence["ScoreSheet"]) -> "ScoreSheet":
        """With the key `fold`."""
        keys = [sheet.keys.assign(fold=number) for number, sheet in enumerate(folds, 1)]
        terms = {
            name: np.concatenate([one.terms[name] for one in folds]) for name in folds[0].terms
        }
        return cls(pd.concat(keys, ignore_index=True), terms, folds[-1].metrics)

    @property
    def headline(self) -> str:
        return next(iter(self.metrics))

    @property
    def baselines(self) -> list[str]:
        return [name for name in self.terms if name != MODEL]

    def take(self, rows: np.ndarray) -> "ScoreSheet":
        terms = {name: values[rows] for name, values in self.terms.items()}
        return ScoreSheet(self.keys.iloc[rows], terms, self.metrics)

    def parts(self, key: str) -> Iterator[tuple[Any, "ScoreSheet"]]:
        """Each value of a key, in order, with its rows."""
        for value, rows in self.keys.groupby(key, observed=True).indices.items():
            yield value, self.take(rows)

    def score(self, name: str, metric: str) -> Score:
        return self.metrics[metric].of(self.terms[name])

    def interval(self, score: Score) -> dict[str, float]:
        return score.with_interval(self.keys["block"].to_numpy())

    def intervals(self) -> pd.DataFrame:
        """A row for each model and metric."""
        return pd.DataFrame(
            {"model": name, "metric": metric} | self.interval(self.score(name, metric))
            for name in self.terms
            for metric in self.metrics
        )

    def gains(self) -> pd.DataFrame:
        """The model's score less each baseline's, with a paired interval."""
        return pd.DataFrame(
            {"baseline": name, "metric": metric}
            | self.interval(self.score(MODEL, metric).against(self.score(name, metric)))
            for name in self.baselines
            for metric in self.metrics
        )

    def estimates(self, by: list[str]) -> pd.DataFrame:
        """A row for each model and value of the keys `by`, and a column for each metric."""
        grouped = self.keys.groupby(by, observed=True)
        codes, labels = grouped.ngroup().to_numpy(), grouped.size().index.to_frame(index=False)
        tables = []
        for name, terms in self.terms.items():
            sums = summed_by(codes, terms, len(labels))
            with np.errstate(divide="ignore", invalid="ignore"):
                values = {metric: one.from_sums(sums) for metric, one in self.metrics.items()}
            tables.append(labels.assign(model=name, n=sums[:, 0].astype(int), **values))
        return pd.concat(tables, ignore_index=True)

    def baseline_scores(self) -> dict[str, float]:
        """Each baseline's headline score, as `<baseline>_<metric>`."""
        metric = self.headline
        return {f"{name}_{metric}": self.score(name, metric).estimate() for name in self.baselines}

    def summary(self) -> dict[str, Any]:
        """The model's scores, and how its headline compares with the best baseline's."""
        metric, contest = self.headline, self.contest(self.headline)
        return {
            **self._with_bounds(metric, self.score(MODEL, metric)),
            "baseline": contest["best_baseline"],
            f"baseline_{metric}": self.score(contest["best_baseline"], metric).estimate(),
            **contest,
            **{name: self.score(MODEL, name).estimate() for name in list(self.metrics)[1:]},
        }

    def contest(self, metric: str) -> dict[str, Any]:
        """A `gain` over the best baseline's score, or `skill`: the share of its error removed."""
        rivals = pd.Series({name: self.score(name, metric).estimate() for name in self.baselines})
        contrast: Callable[[np.ndarray, np.ndarray], np.ndarray]
        if self.metrics[metric].higher_is_better:
            best, edge, contrast = rivals.fillna(-np.inf).idxmax(), "gain", np.subtract
        else:
            best, edge, contrast = rivals.fillna(np.inf).idxmin(), "skill", share_removed
        paired = self.score(MODEL, metric).against(self.score(best, metric), contrast)
        paired = replace(paired, bounds=(-np.inf, 1)) if edge == "skill" else paired
        return self._with_bounds(edge, paired) | {"best_baseline": best, "compared_by": metric}

    def _with_bounds(self, name: str, score: Score) -> dict[str, float]:
        estimate, low, high = self.interval(score).values()
        return {name: estimate, f"{name}_low": low, f"{name}_high": high}

    def table_by(self, key: str, make: Callable[["ScoreSheet"], pd.DataFrame]) -> pd.DataFrame:
        """The tables of each value of a key, one below the other, with that key first."""
        tables = [make(part).assign(**{key: value}) for value, part in self.parts(key)]
        return columns_first(pd.concat(tables, ignore_index=True), key)


def share_removed(own: np.ndarray, rival: np.ndarray) -> np.ndarray:
    return 1 - own / rival


@dataclass(frozen=True)
class HeldOut:
    """What a fitted job says of samples that it never saw.

    `ranking` has a row for each `sample` and, where models may differ in them, each `lead`. Its
    metrics decide among models, the later ones breaking ties. `sheets` are the job's own.
    """

    ranking: ScoreSheet
    sheets: dict[str, ScoreSheet]
    predictions: pd.DataFrame

    @classmethod
    def pooled(cls, folds: Sequence["HeldOut"]) -> "HeldOut":
        """The predictions of several folds get the column `fold`."""
        tables = [one.predictions for one in folds]
        if len(folds) > 1:
            tables = [table.assign(fold=number) for number, table in enumerate(tables, 1)]
        return cls(
            ScoreSheet.pooled([one.ranking for one in folds]),
            {name: ScoreSheet.pooled([f.sheets[name] for f in folds]) for name in folds[0].sheets},
            pd.concat(tables, ignore_index=True),
        )


def columns_first(table: pd.DataFrame, *names: str) -> pd.DataFrame:
    """Those of `names` that the table has."""
    first = [name for name in names if name in table]
    return table[[*first, *table.columns.drop(first)]]
