"""Trials of field models, on folds that roll through time."""

import itertools

import numpy as np
import pandas as pd

from climatorch.data.notes import Notes
from climatorch.evaluation.comparison.outcome import (
    ROLLING_SHARE,
    Candidates,
    Outcome,
    Trial,
    class_outcome,
)
from climatorch.evaluation.field_scores import Scored, rmse
from climatorch.evaluation.fields import evaluate_from, first_test_tick, point_out_leak


def trials(candidates: Candidates) -> dict[str, Trial]:
    results, notes, starts = {}, candidates.notes, None
    for name, estimator in candidates.models.items():
        layout, maps, targets = estimator.read_labelled(candidates.X, candidates.y, notes)
        if starts is None:
            test = first_test_tick(layout.clock, maps, targets, candidates.test)
            first = first_test_tick(layout.clock, maps, targets.before(test), ROLLING_SHARE)
            starts = np.linspace(first, test, candidates.n_rolling_folds + 1).astype(int)
            point_out_leak(layout, test, notes)
        validated = [
            evaluate_from(start, estimator, layout, maps, targets.before(end), Notes())[1]
            for start, end in itertools.pairwise(starts)
        ]
        evaluation, tested = evaluate_from(test, estimator, layout, maps, targets, notes)
        results[name] = Trial(_outcome(validated), _outcome([tested]), evaluation.model)
    return results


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
