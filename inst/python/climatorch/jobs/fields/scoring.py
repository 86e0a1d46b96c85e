"""Evaluating a field model on the last part of its record."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from climatorch.core.checks import is_number
from climatorch.core.errors import ClimatorchWarning, InputError
from climatorch.core.notes import Notes
from climatorch.evaluation.field_scores import CLASS_METRICS, VALUE_METRICS, Scored
from climatorch.evaluation.result import Evaluation
from climatorch.jobs.fields.estimators import FieldModel
from climatorch.samples.maps.labels import Targets, keys_of
from climatorch.samples.maps.maps import FieldLayout, Maps
from climatorch.time import calendars
from climatorch.time.calendars import Clock
from climatorch.time.splits import split_position, time_blocks

MIN_BLOCK_STEPS = 12
# Labels with a trend never stop being alike, and still need an interval.
FEWEST_BLOCKS = 4


def evaluate_fields(
    estimator: FieldModel, X: Any, y: Any, notes: Notes, test: Any = 0.2, **others: Any
) -> Evaluation:
    if others:
        raise InputError(
            f"A field is split in time order, by `test` alone, not by `{next(iter(others))}`."
        )
    layout, maps, targets = estimator.read_labelled(X, y, notes)
    start = first_test_tick(layout.clock, maps, targets, test)
    point_out_leak(layout, start, notes)
    return evaluate_from(start, estimator, layout, maps, targets, notes)[0]


def evaluate_from(
    start: int,
    estimator: FieldModel,
    layout: FieldLayout,
    maps: Maps,
    targets: Targets,
    notes: Notes,
) -> tuple[Evaluation, Scored]:
    """Fit on what precedes the tick `start`, and score the origins from it on."""
    model = clone(estimator).fit_maps(
        layout, maps.take(maps.ticks < start), targets.before(start), notes
    )
    maps = model.standardise(maps, notes)
    origins = held_out_origins(model, maps, targets, start, notes)
    outputs = model.outputs(maps, origins)
    scored, kept = score_outputs(
        {"model": outputs}, layout.clock, maps, origins, targets, start, notes
    )
    predictions = model.forecast_table(maps, origins, outputs)[kept].reset_index(drop=True)
    predictions.insert(
        predictions.columns.get_loc("prediction"), "truth", targets.as_given(scored.truth)
    )
    n_test = int(kept.reshape(len(origins), -1).any(axis=1).sum())
    tables = {
        "summary": pd.DataFrame([scored.summary() | {"n_test": n_test} | model.describe()]),
        "scores": scored.by_lead(),
        "gains": scored.gains(),
        "by_month": scored.by_month(),
        "predictions": predictions,
        "notes": notes.table(),
    }
    return Evaluation(model, tables), scored


def first_test_tick(clock: Clock, maps: Maps, targets: Targets, test: Any) -> int:
    """`test` is a share of the dates with a map and a label ahead, or the first date or year."""
    test = f"{test:g}-01-01" if is_number(test) and test in range(1000, 10_000) else test
    labelled = ~np.isnan(targets.ahead(maps.members, maps.ticks)).all(axis=1)
    ticks = np.unique(maps.ticks[labelled])
    return int(ticks[split_position(calendars.real_dates(clock.parts(ticks)), test, "test")])


def point_out_leak(layout: FieldLayout, start: int, notes: Notes) -> None:
    ends = re.findall(r" to (\d+-\d+-\d+)", layout.made_as)
    if ends and layout.clock.ticks(calendars.date_parts(ends)).max() >= start:
        first = calendars.time_label(layout.clock.times(np.array([start]))[0])
        notes.add(1, "base period", "reached into the test period", [layout.made_as])
        warnings.warn(
            f"The field holds {layout.made_as}. That base period reaches into the test period, "
            f"which starts on {first}, so the scores may flatter. End it earlier, or give the raw "
            "field, whose anomalies the model takes from the training years.",
            ClimatorchWarning,
            stacklevel=5,
        )


def held_out_origins(
    model: FieldModel, maps: Maps, targets: Targets, start: int, notes: Notes
) -> np.ndarray:
    labelled = ~np.isnan(targets.ahead(maps.members, maps.ticks)).all(axis=1)
    return model.origins(maps, labelled & (maps.ticks >= start), notes)


def score_outputs(
    outputs: dict[str, np.ndarray],
    clock: Clock,
    maps: Maps,
    origins: np.ndarray,
    targets: Targets,
    start: int,
    notes: Notes,
) -> tuple[Scored, np.ndarray]:
    """Put (origins, leads, width) outputs beside the baselines, and mark the scored rows."""
    rows, leads = np.repeat(origins, len(targets.leads)), np.tile(targets.leads, len(origins))
    members, ticks = maps.members[rows], maps.ticks[rows]
    truth = targets.ahead(maps.members[origins], maps.ticks[origins]).ravel()
    # At lead 0 the origin's own label is the answer, so persistence takes the one before.
    latest = targets.latest(members, ticks - (leads == 0))
    kept = ~np.isnan(truth) & ~np.isnan(latest)
    in_record = ticks + leads <= targets.last_tick
    notes.add((~kept & in_record).sum(), "held-out forecast", "not scored for lack of a label")
    if not kept.any():
        raise InputError("No held-out forecast has both a label and an earlier one to persist.")
    found = {name: values.reshape(len(rows), -1)[kept] for name, values in outputs.items()}
    ticks, leads = ticks[kept], leads[kept]
    found["persistence"] = _as_outputs(latest[kept], targets)
    found["climatology"] = _climatology(targets.before(start), clock, ticks, leads)
    memory = min(_memory(targets, start), np.ptp(ticks) // FEWEST_BLOCKS)
    blocks = time_blocks(ticks, max(MIN_BLOCK_STEPS, 2 * max(targets.leads), memory))
    months = clock.parts(ticks)[:, 1]
    places = keys_of(members[kept], ticks), leads, months, blocks
    if targets.levels is None:
        return Scored(truth[kept], found, *places, VALUE_METRICS), kept
    return Scored(truth[kept].astype(int), found, *places, CLASS_METRICS), kept


def _as_outputs(values: np.ndarray, targets: Targets) -> np.ndarray:
    if targets.levels is None:
        return values[:, None]
    return np.eye(len(targets.levels))[values.astype(int)]


def _climatology(
    training: Targets, clock: Clock, ticks: np.ndarray, leads: np.ndarray
) -> np.ndarray:
    """The training mean, or class shares, of the target's calendar month."""
    months = clock.parts(ticks + leads)[:, 1]
    outputs = np.empty((len(ticks), len(training.levels or [0])))
    for lead, table in training.by_lead.items():
        seen = pd.DataFrame(_as_outputs(table.value.to_numpy(), training))
        means = seen.groupby(clock.parts(table.tick.to_numpy())[:, 1]).mean()
        outputs[leads == lead] = means.reindex(months[leads == lead]).fillna(seen.mean())
    return outputs


def _memory(targets: Targets, start: int) -> int:
    """A block length, in steps, several times as long as the training labels stay alike."""
    record = targets.before(start).record
    before = targets.at(record.member.to_numpy(), record.tick.to_numpy() - 1)
    known = ~np.isnan(before)
    pairs = [_as_outputs(values[known], targets) for values in (record.value.to_numpy(), before)]
    change = ((pairs[0] - pairs[1]) ** 2).sum()
    if not change:
        return 0
    # For a first-order autoregression this ratio is 2 / (1 - r).
    return int(4 * ((pairs[0] - pairs[0].mean(axis=0)) ** 2).sum() / change)
