"""From each model's held-out rows to one table of paired scores."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.evaluation.tasks import Fit, run_fits
from climatorch.scores import score as metrics
from climatorch.scores.score import Score

HIGHER_IS_BETTER = ("accuracy",)
ROLLING_FOLDS = 3
# The share of the time before the test that the rolling folds cover.
ROLLING_SHARE = 0.3


@dataclass(frozen=True)
class Candidates:
    """The models by name, and all that they have in common."""

    models: dict[str, Any]
    X: Any
    y: Any
    test: Any
    folds: Any
    groups: Any
    seed: int
    notes: Notes

    @property
    def n_rolling_folds(self) -> int:
        return ROLLING_FOLDS if self.folds is None else whole_number(self.folds, "folds")

    def fit_each(self, fit: Fit, parts: Sequence[Any]) -> Iterator[tuple[str, list[Any]]]:
        """Yield each model's name, with `fit((name, part), notes)` for all the parts."""
        results = run_fits(fit, itertools.product(self.models, parts), self.notes)
        for name in self.models:
            yield name, list(itertools.islice(results, len(parts)))


@dataclass(frozen=True)
class Outcome:
    """The scores of "model" and of its baselines. `keys` names each row of their terms."""

    metric: str
    keys: pd.Index
    clusters: np.ndarray
    scores: dict[str, Score]
    tie_break: float = 0

    def on(self, keys: pd.Index, name: str) -> Score:
        return replace(
            self.scores[name], terms=self.scores[name].terms[self.keys.get_indexer(keys)]
        )


def class_outcome(
    keys: pd.Index, clusters: np.ndarray, truth: np.ndarray, probabilities: dict[str, np.ndarray]
) -> Outcome:
    scores = {name: metrics.accuracy(truth, found) for name, found in probabilities.items()}
    loss = metrics.log_loss(truth, probabilities["model"]).estimate()
    return Outcome("accuracy", keys, clusters, scores, tie_break=loss)


@dataclass(frozen=True)
class Trial:
    validation: Outcome
    test: Outcome
    model: Any


def comparison_table(trials: dict[str, Trial]) -> tuple[pd.DataFrame, str]:
    validation = {name: trial.validation for name, trial in trials.items()}
    keys, metric = _common_keys(validation), next(iter(validation.values())).metric
    sign = -1 if metric in HIGHER_IS_BETTER else 1

    def badness(name: str) -> tuple[float, float]:
        return sign * validation[name].on(keys, "model").estimate(), validation[name].tie_break

    choice = min(validation, key=badness)
    parts = {"validation": validation, "test": {name: trial.test for name, trial in trials.items()}}
    rows = [{"part": part} | row for part in parts for row in _rows(parts[part], choice, sign)]
    return pd.DataFrame(rows), choice


def _common_keys(outcomes: dict[str, Outcome]) -> pd.Index:
    """A longer window skips more rows, so every model is scored on those that all have."""
    keys = reduce(pd.Index.intersection, (outcome.keys for outcome in outcomes.values()))
    if keys.empty:
        raise InputError("The models have no held-out rows in common.")
    return keys


def _rows(outcomes: dict[str, Outcome], choice: str, sign: int) -> list[dict[str, Any]]:
    keys, chosen = _common_keys(outcomes), outcomes[choice]
    clusters = chosen.clusters[chosen.keys.get_indexer(keys)]
    scores = {name: outcome.on(keys, "model") for name, outcome in outcomes.items()}
    scores |= {
        f"{name} (baseline)": chosen.on(keys, name) for name in chosen.scores if name != "model"
    }
    rows = []
    for name, score in scores.items():
        difference, low, high = score.against(scores[choice]).with_interval(clusters).values()
        is_clear = low > 0 or high < 0
        verdict = "tie" if not is_clear else "worse" if sign * difference > 0 else "better"
        rows.append(
            {"model": name, "metric": chosen.metric, **score.with_interval(clusters)}
            | {"difference": difference, "difference_low": low, "difference_high": high}
            | {"verdict": "chosen" if name == choice else verdict}
        )
    return rows
