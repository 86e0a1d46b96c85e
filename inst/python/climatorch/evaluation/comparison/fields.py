"""Trials of field models, on folds that roll through time."""

import itertools
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.notes import Notes
from climatorch.evaluation.comparison.outcome import (
    ROLLING_SHARE,
    Candidates,
    Outcome,
    Trial,
    class_outcome,
)
from climatorch.evaluation.field_scores import Scored, rmse
from climatorch.jobs.fields.scoring import evaluate_from, first_test_tick, point_out_leak
from climatorch.samples.maps.labels import Targets
from climatorch.samples.maps.maps import FieldLayout, Maps


def trials(candidates: Candidates) -> dict[str, Trial]:
    notes, models = candidates.notes, candidates.models
    # All the models read the same maps, but their leads may differ.
    layout, maps, targets = next(iter(models.values())).read_labelled(
        candidates.X, candidates.y, notes
    )
    test = first_test_tick(layout.clock, maps, targets, candidates.test)
    first = first_test_tick(layout.clock, maps, targets.before(test), ROLLING_SHARE)
    starts = np.linspace(first, test, candidates.n_rolling_folds + 1).astype(int)
    point_out_leak(layout, test, notes)
    labelled = {
        name: (model, model.read_labels(layout, maps, candidates.y, notes))
        for name, model in models.items()
    }
    periods = list(itertools.pairwise([*starts, None]))
    fitted = candidates.fit_each(partial(_fit, labelled, layout, maps), periods)
    return {
        name: Trial(_outcome([scored for _, scored in validated]), _outcome([tested]), model)
        for name, (*validated, (model, tested)) in fitted
    }


def _fit(
    labelled: dict[str, tuple[Any, Targets]],
    layout: FieldLayout,
    maps: Maps,
    task: Any,
    notes: Notes,
) -> tuple[Any, Scored]:
    """The period without an end is the test, and only its fit is kept."""
    name, (start, end) = task
    estimator, targets = labelled[name]
    if end is not None:
        return None, evaluate_from(start, estimator, layout, maps, targets.before(end), Notes())[1]
    evaluation, scored = evaluate_from(start, estimator, layout, maps, targets, notes)
    return evaluation.model, scored


def _outcome(folds: list[Scored]) -> Outcome:
    keys = pd.MultiIndex.from_arrays(np.hstack([[fold.origins, fold.leads] for fold in folds]))
    blocks = np.concatenate([fold.blocks * len(folds) + at for at, fold in enumerate(folds)])
    truth = np.concatenate([fold.truth for fold in folds])
    outputs = {name: np.vstack([fold.outputs[name] for fold in folds]) for name in folds[0].outputs}
    if folds[0].headline == "accuracy":
        return class_outcome(keys, blocks, truth, outputs)
    return Outcome(
        "rmse", keys, blocks, {name: rmse(truth, found) for name, found in outputs.items()}
    )
