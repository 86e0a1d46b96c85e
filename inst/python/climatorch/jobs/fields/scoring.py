"""A field model's held-out forecasts, and the tables of their scores."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.samples.maps.labels import DatedLabels, keys_of
from climatorch.samples.maps.maps import LabelledMaps
from climatorch.scores.sheet import HeldOut, ScoreSheet, columns_first
from climatorch.targets.places.columns import column_means
from climatorch.time.splits import Period

MIN_BLOCK_STEPS = 12


def scored_forecasts(
    samples: LabelledMaps,
    origins: np.ndarray,
    is_forecast: np.ndarray,
    vectors_of: Callable[[np.ndarray], np.ndarray],
    first: Period,
    notes: Notes,
) -> tuple[np.ndarray, pd.DataFrame, np.ndarray]:
    """Mark the rows, by origin and lead, that can be scored. Also their keys and labels."""
    axis, members, steps = (
        samples.layout.axis,
        samples.maps.members[origins],
        samples.maps.steps[origins],
    )
    labels = samples.labels.before(axis.first_step_from(first.tested.end))
    truth, leads = labels.ahead(members, steps).ravel(), np.tile(labels.leads, len(steps))
    members, steps = np.repeat([members, steps], len(labels.leads), axis=1)
    kept = ~np.isnan(truth) & is_forecast
    in_record = (steps + leads + labels.span - 1 <= labels.last_step) & is_forecast
    notes.add((~kept & in_record).sum(), "held-out forecast", "not scored for lack of a label")
    if not kept.any():
        raise InputError("No held-out forecast has a label.")
    members, steps, leads = members[kept], steps[kept], leads[kept]
    memory = _memory(labels.before(axis.first_step_from(first.tested.ticks[0])), vectors_of)
    horizon = max(labels.leads) + labels.span - 1
    blocks = first.tested.blocks(axis.step_ticks(steps), horizon, memory, MIN_BLOCK_STEPS)
    keys = {"sample": keys_of(members, steps), "lead": leads, "month": axis.step_parts(steps)[:, 1]}
    return kept, pd.DataFrame(keys | {"block": blocks}), truth[kept]


def field_tables(held: HeldOut) -> dict[str, pd.DataFrame]:
    sheet = held.sheets["scores"]
    by_month = sheet.estimates(["lead", "month"]).rename(columns={sheet.headline: "estimate"})
    by_month = by_month.assign(metric=sheet.headline)
    # A forecast may correlate well and still be far off, so the verdict on numbers goes by errors.
    contest = sheet.contest(held.ranking.headline)
    return {
        "summary": pd.DataFrame([sheet.summary() | contest | sheet.baseline_scores()]),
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


def _memory(training: DatedLabels, vectors_of: Callable[[np.ndarray], np.ndarray]) -> int:
    """A number of steps several times as long as the labels stay alike."""
    record = training.record
    now = vectors_of(record.value.to_numpy())
    before = vectors_of(training.at(record.member.to_numpy(), record.step.to_numpy() - 1))
    now = now + 0 * before
    change = np.nansum((now - before) ** 2)
    # For a first-order autoregression this is 2 / (1 - r).
    return int(4 * np.nansum((now - column_means(now)) ** 2) / change) if change else 0
