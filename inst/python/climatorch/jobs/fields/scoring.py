"""A field model's held-out forecasts, beside persistence and climatology."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import ClimatorchWarning, InputError
from climatorch.core.notes import Notes
from climatorch.samples.maps.labels import DatedLabels, keys_of
from climatorch.samples.maps.layout import FieldLayout
from climatorch.samples.maps.maps import LabelledMaps
from climatorch.scores.sheet import HeldOut, ScoreSheet, columns_first
from climatorch.targets.base import Prediction, Target
from climatorch.time.axis import TimeAxis
from climatorch.time.climatology import ClimateForecast
from climatorch.time.parsing import date_parts
from climatorch.time.splits import Period

MIN_BLOCK_STEPS = 12


def scored_forecasts(
    samples: LabelledMaps,
    members: np.ndarray,
    steps: np.ndarray,
    target: Target,
    first: Period,
    notes: Notes,
) -> tuple[np.ndarray, pd.DataFrame, Any, dict[str, Prediction]]:
    """Mark the rows, one for each origin and lead, that can be scored.

    Also returns their keys, their truth, and the baselines' predictions, learned before `first`.
    """
    axis, labels = samples.layout.axis, samples.labels
    labels = labels.before(axis.first_step_from(first.tested.end))
    truth, leads = labels.ahead(members, steps).ravel(), np.tile(labels.leads, len(steps))
    members, steps = np.repeat([members, steps], len(labels.leads), axis=1)
    # At lead 0 the origin's own label is the answer, so persistence takes the one before.
    latest = labels.latest(members, steps - (leads == 0))
    kept = ~np.isnan(truth) & ~np.isnan(latest)
    in_record = steps + leads <= labels.last_step
    notes.add((~kept & in_record).sum(), "held-out forecast", "not scored for lack of a label")
    if not kept.any():
        raise InputError("No held-out forecast has both a label and an earlier one to persist.")
    members, steps, leads = members[kept], steps[kept], leads[kept]
    training = labels.before(axis.first_step_from(first.start))
    baselines = {
        "persistence": target.as_vectors(labels.as_given(latest[kept])),
        "climatology": _climatology(training, target, axis, steps, leads),
    }
    memory = _memory(labels.before(axis.first_step_from(first.tested.ticks[0])), target)
    blocks = first.tested.blocks(axis.step_ticks(steps), max(labels.leads), memory, MIN_BLOCK_STEPS)
    keys = {"sample": keys_of(members, steps), "lead": leads, "month": axis.step_parts(steps)[:, 1]}
    predictions = {name: target.from_vectors(vectors) for name, vectors in baselines.items()}
    return kept, pd.DataFrame(keys | {"block": blocks}), labels.as_given(truth[kept]), predictions


def field_tables(held: HeldOut) -> dict[str, pd.DataFrame]:
    sheet = held.sheets["scores"]
    by_month = sheet.estimates(["lead", "month"]).rename(columns={sheet.headline: "estimate"})
    by_month = by_month.assign(metric=sheet.headline)
    return {
        "summary": pd.DataFrame([sheet.summary() | sheet.baseline_scores()]),
        "scores": _by_lead(sheet, ScoreSheet.intervals),
        "gains": _by_lead(sheet, ScoreSheet.gains),
        "by_month": by_month[["model", "metric", "lead", "month", "n", "estimate"]],
        "predictions": held.predictions,
    }


def _by_lead(sheet: ScoreSheet, make: Callable[[ScoreSheet], pd.DataFrame]) -> pd.DataFrame:
    """The leads of each model and metric follow each other."""
    table = sheet.table_by("lead", make)
    order = np.argsort(table.groupby("lead").cumcount(), kind="stable")
    return columns_first(table, *table.columns[1:3]).iloc[order].reset_index(drop=True)


def point_out_leak(layout: FieldLayout, start: int, notes: Notes) -> None:
    """`start` is the first test tick."""
    ends, axis = [dates[-1] for dates in layout.anomaly_periods if len(dates) == 2], layout.axis
    if any(axis.steps_at(date_parts([end]))[0] >= axis.first_step_from(start) for end in ends):
        notes.add(1, "base period", "reached into the test period", [layout.made_as])
        warnings.warn(
            f"The field holds {layout.made_as}. That base period reaches into the test period, "
            f"which starts on {axis.show(start)}, so the scores may flatter. End it earlier, or "
            "give the raw field, whose anomalies the model takes from the training years.",
            ClimatorchWarning,
            stacklevel=2,
        )


def _climatology(
    training: DatedLabels, target: Target, axis: TimeAxis, steps: np.ndarray, leads: np.ndarray
) -> np.ndarray:
    """The training mean, or class shares, of the target's calendar month."""
    parts, found = axis.step_parts(steps + leads), {}
    for lead, table in training.by_lead.items():
        seen = target.as_vectors(training.as_given(table.value.to_numpy()))
        usual = ClimateForecast(seen, axis.step_parts(table.step.to_numpy()), ("month",))
        found[lead] = usual(parts)[..., 0]
    return np.select([(leads == lead)[:, None] for lead in found], list(found.values()))


def _memory(training: DatedLabels, target: Target) -> int:
    """A number of steps several times as long as the labels stay alike."""
    record = training.record
    before = training.at(record.member.to_numpy(), record.step.to_numpy() - 1)
    known = ~np.isnan(before)
    now, before = (
        target.as_vectors(training.as_given(one[known]))
        for one in (record.value.to_numpy(), before)
    )
    change = ((now - before) ** 2).sum()
    # For a first-order autoregression this is 2 / (1 - r).
    return int(4 * ((now - now.mean(axis=0)) ** 2).sum() / change) if change else 0
