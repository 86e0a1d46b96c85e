"""Comparing models on the same folds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pandas as pd
from sklearn.base import clone

from climatorch.core.checks import is_number
from climatorch.core.cluster import on_cluster
from climatorch.core.errors import InputError
from climatorch.core.html import as_html
from climatorch.core.notes import reported_notes
from climatorch.core.seeds import resolve_seed
from climatorch.evaluation.result import Evaluation
from climatorch.evaluation.trials import Trial, run_trials
from climatorch.jobs.base import Estimator
from climatorch.scores.sheet import MODEL, ScoreSheet
from climatorch.scores.words import score_name


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`, which `climatorch.plot` draws.

    Attributes
    ----------
    table : DataFrame
        For each `part` (validation, then test) and `model`, baselines included: the score with its
        95% interval, its `difference` from the chosen model with a paired interval, and a
        `verdict`: "chosen", "better", "tie" or "worse".
    choice : str
        The model with the best validation score.
    best : estimator
        That model, fitted on all but the test part.
    """

    table: pd.DataFrame
    choice: str
    best: Any

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {"comparison": self.table}

    def __repr__(self) -> str:
        return self.table.to_string(index=False, float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        table = self.table.assign(metric=self.table.metric.map(score_name))
        return as_html(f"Chosen on the validation part: {self.choice}", {"Scores": table})


def compare(
    models: Mapping[str, Any] | Sequence[Any],
    X: Any,
    y: Any = None,
    *,
    test: Any = None,
    folds: Any = None,
    groups: Any = None,
    random_state: Any = None,
    cluster: Any = None,
) -> Comparison:
    """Choose among models by their validation scores, then test them all on the same rows.

    The test part is set aside first, and plays no part in the choice.

    Parameters
    ----------
    models : dict of name to estimator, or list of estimators
        All for the same job. They may differ in network, training or any other setting.
    X, y, test, groups
        As for `evaluate`.
    folds : int, optional
        The validation folds within the rest: by default 5 stratified or grouped ones for
        cases, which may also be given like `y`, and for a record 3 that roll through time.
    random_state : int, optional
        Governs the split, and each model that has no seed. By default the first model's.
    cluster : str or dask.distributed.Client, optional
        A Dask scheduler's address, or a client. Its workers do the fitting.

    Returns
    -------
    Comparison
    """
    named = _named(models)
    first = next(iter(named.values()))
    if is_number(test) and test == 0:
        raise InputError("A comparison needs a test part: the winner's validation score flatters.")
    seed = resolve_seed(first.random_state if random_state is None else random_state)
    candidates = {
        name: clone(one).set_params(random_state=seed) if one.random_state is None else clone(one)
        for name, one in named.items()
    }
    with reported_notes() as notes, on_cluster(cluster):
        samples = first.read_together(candidates, X, y, notes, groups, folds)
        splitter = next(iter(samples.values())).splitter
        tested = splitter.holdout(test, seed, notes)
        validated = splitter.folds_before(tested, folds, seed, notes)
        trials = [Trial(name, [split], is_noted=False) for name in named for split in validated]
        trials += [Trial(name, [tested], is_kept=True) for name in named]
        results = run_trials(candidates, samples, trials, notes)
        validation = {
            name: ScoreSheet.pooled([next(results)[1][0].ranking for _ in validated])
            for name in named
        }
        fits = dict(zip(named, results, strict=True))
    table, choice = _ranked(validation, {name: held[0].ranking for name, (_, held) in fits.items()})
    model, held = fits[choice]
    return Comparison(
        table, choice, Evaluation.of(model, held, samples[choice], model.notes_).model
    )


def _named(models: Any) -> dict[str, Any]:
    estimators = list(models.values() if isinstance(models, Mapping) else models)
    kinds = sorted({type(one).__name__ for one in estimators})
    if len(kinds) != 1 or not isinstance(estimators[0], Estimator):
        raise InputError(f"`models` must be climatorch estimators of one kind, not {kinds}.")
    names = [
        str(name) for name in (models if isinstance(models, Mapping) else (m.model for m in models))
    ]
    if len(set(names)) < len(names):
        raise InputError(f"Two models have the same name in {names}. Give each a name of its own.")
    return dict(zip(names, estimators, strict=True))


def _ranked(
    validation: dict[str, ScoreSheet], test: dict[str, ScoreSheet]
) -> tuple[pd.DataFrame, str]:
    """The table of both parts, and the name of the model that validates best."""
    validation, test = _on_common_rows(validation), _on_common_rows(test)
    metrics = next(iter(validation.values())).metrics
    signs = {name: -1 if metric.higher_is_better else 1 for name, metric in metrics.items()}

    def badness(name: str) -> list[float]:
        return [sign * validation[name].score(MODEL, m).estimate() for m, sign in signs.items()]

    choice, metric = min(validation, key=badness), next(iter(metrics))
    rows = [
        {"part": part} | row
        for part, sheets in (("validation", validation), ("test", test))
        for row in _verdicts(sheets, choice, metric, signs[metric])
    ]
    return pd.DataFrame(rows), choice


def _on_common_rows(sheets: dict[str, ScoreSheet]) -> dict[str, ScoreSheet]:
    """A longer window skips more rows, so every model is scored on those that all have."""
    keys = {
        name: pd.MultiIndex.from_frame(sheet.keys.filter(["sample", "lead"]))
        for name, sheet in sheets.items()
    }
    if (common := reduce(pd.MultiIndex.intersection, keys.values())).empty:
        raise InputError("The models have no held-out rows in common.")
    return {name: sheet.take(keys[name].get_indexer(common)) for name, sheet in sheets.items()}


def _verdicts(
    sheets: dict[str, ScoreSheet], choice: str, metric: str, sign: int
) -> Iterator[dict[str, Any]]:
    chosen = sheets[choice]
    scores = {name: sheet.score(MODEL, metric) for name, sheet in sheets.items()}
    scores |= {f"{name} (baseline)": chosen.score(name, metric) for name in chosen.baselines}
    for name, score in scores.items():
        difference, low, high = chosen.interval(score.against(scores[choice])).values()
        is_clear = low > 0 or high < 0
        verdict = "tie" if not is_clear else "worse" if sign * difference > 0 else "better"
        yield (
            {"model": name, "metric": metric, **chosen.interval(score)}
            | {"difference": difference, "difference_low": low, "difference_high": high}
            | {"verdict": "chosen" if name == choice else verdict}
        )
