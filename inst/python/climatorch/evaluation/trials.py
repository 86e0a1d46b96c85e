"""Fits that are tested on held-out samples. None depends on another, so a cluster can run them."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sklearn.base import clone

from climatorch.core.cluster import run_each
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.seeds import resolve_seed
from climatorch.evaluation.result import Evaluation
from climatorch.jobs.base import Estimator
from climatorch.scores.sheet import MODEL, HeldOut


@dataclass(frozen=True)
class Trial:
    """Fit the model `name` on the training side of the first split, and test it on each.

    Without `is_tested` it is only fitted. Only a trial that `is_kept` returns its fit, and only
    one that `is_noted` reports what it dropped or filled.
    """

    name: str
    splits: Sequence[Any]
    is_kept: bool = False
    is_tested: bool = True
    is_noted: bool = True


def run_trials(
    models: Mapping[str, Estimator], samples: Mapping[str, Any], trials: list[Trial], notes: Notes
) -> Iterator[tuple[Any, list[HeldOut]]]:
    """Yield each trial's fit and results, in order. No fit sees another's notes."""
    run = partial(_run, models, samples, copy.deepcopy(notes))
    stays_here = len(trials) == 1 and models[trials[0].name].shares_out_its_fit
    results = map(run, trials) if stays_here else run_each(run, trials)
    for trial, (model, held, own) in zip(trials, results, strict=True):
        if not trial.is_tested:
            notes.supersede(own)
        elif trial.is_noted:
            notes.extend(own.rows())
        yield model, held


def _run(
    models: Mapping[str, Estimator], samples: Mapping[str, Any], earlier: Notes, trial: Trial
) -> tuple[Any, list[HeldOut], Notes]:
    notes, given = copy.deepcopy(earlier), samples[trial.name]
    model = clone(models[trial.name]).fit_on(given, trial.splits[0], notes)
    held = model.held_out(given, trial.splits, notes) if trial.is_tested else []
    model.notes_ = notes.table()
    return model if trial.is_kept else None, held, notes


def evaluated(estimator: Estimator, samples: Any, trials: list[Trial], notes: Notes) -> Evaluation:
    """Pool the trials of one estimator. The last one's fit is the result's model."""
    n_kept = 1 if trials[-1].is_tested else 2
    trials = [*trials[:-n_kept], *(replace(one, is_kept=True) for one in trials[-n_kept:])]
    results = list(run_trials({MODEL: estimator}, {MODEL: samples}, trials, notes))
    folds = [fold for _, held in results for fold in held]
    model = results[-1][0]
    if n_kept > 1:
        model.keep_fold_fit(results[-2][0])
    return Evaluation.of(model, folds, samples, notes.table())


def seeded(estimator: Any) -> Estimator:
    """An unfitted copy with a fixed seed, which governs its split and all its fits."""
    if not isinstance(estimator, Estimator):
        raise InputError(
            f"Expected one of climatorch's estimators, not {type(estimator).__name__}."
        )
    return clone(estimator).set_params(random_state=resolve_seed(estimator.random_state))
