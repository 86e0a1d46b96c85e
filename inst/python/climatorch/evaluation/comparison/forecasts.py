"""Trials of forecasters, on folds that roll through time."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from climatorch.core.checks import as_list, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.evaluation.comparison.outcome import ROLLING_SHARE, Candidates, Outcome, Trial
from climatorch.evaluation.forecasting import fold_starts, roll, with_rolling_validation
from climatorch.io.long_table import LongTable
from climatorch.jobs.forecast.scoring import ForecastScorer
from climatorch.samples.windows.timeline import ALWAYS
from climatorch.scores import numbers as scoring
from climatorch.scores.score import Score

SHARED_SETTINGS = ("target", "index", "key", "horizon")


def trials(candidates: Candidates) -> dict[str, Trial]:
    first, *others = candidates.models.values()
    if differing := [
        name
        for name in SHARED_SETTINGS
        if any(as_list(getattr(one, name)) != as_list(getattr(first, name)) for one in others)
    ]:
        raise InputError(
            f"The models must make the same forecasts, but {quoted(differing)} differs."
        )
    table = first.read_table(candidates.X)
    (test,) = fold_starts(table, first.index, candidates.test, 1)
    starts = fold_starts(table, first.index, ROLLING_SHARE, candidates.n_rolling_folds, end=test)
    results, scale = {}, None
    fitted = candidates.fit_each(partial(_fit, candidates.models, table, test), [starts, None])
    for name, ((rolling, validated), (model, tested)) in fitted:
        scale = scale or _common_scale(rolling)
        results[name] = Trial(validated.outcome(*scale), tested.outcome(*scale), model)
    return results


def _fit(
    models: dict[str, Any], table: LongTable, test: int, task: Any, notes: Notes
) -> tuple[Any, "_Errors"]:
    """Roll through the validation periods or, given none, score the test."""
    (name, starts), errors = task, _Errors()
    model = clone(models[name])
    if starts is None:
        return roll(model, table, [test], False, notes, ALWAYS, errors.add).model, errors
    rolled = roll(with_rolling_validation(model), table, starts, True, Notes(), test, errors.add)
    return rolled.model, errors


def _common_scale(model: Any) -> tuple[bool, np.ndarray]:
    """Whether errors are squared, and their units. The first model settles both for all."""
    n_targets = len(model.layout_.roles.targets)
    units = [scale.pooled.scale[0] for scale in model.layout_.scales[:n_targets]]
    is_squared = any(kind.is_skewed for kind in model.calibration_.kinds)
    return is_squared, np.array(units if n_targets > 1 else [1.0])


class _Errors:
    """Each origin's count, absolute error and squared error, by model and target."""

    def __init__(self) -> None:
        self.keys: list[np.ndarray] = []
        self.sums: dict[str, list[np.ndarray]] = defaultdict(list)

    def add(
        self, scorer: ForecastScorer, name: str, origins: np.ndarray, terms: np.ndarray
    ) -> None:
        if name == "model":
            self.keys.append(np.column_stack([origins, scorer.blocks_of(origins)]))
        kept = terms[..., [scoring.N, scoring.ABSOLUTE, scoring.SQUARED]]
        self.sums[name].append(kept.sum(axis=1, dtype=np.float32))

    def outcome(self, is_squared: bool, units: np.ndarray) -> Outcome:
        metric, powers = "rmse" if is_squared else "mae", units[:, None] ** np.arange(3)
        scores = {
            name: Score((np.concatenate(sums) / powers).sum(axis=1), *scoring.METRICS[metric])
            for name, sums in self.sums.items()
        }
        origins, blocks = np.concatenate(self.keys).T
        return Outcome("scaled " * (len(units) > 1) + metric, pd.Index(origins), blocks, scores)
