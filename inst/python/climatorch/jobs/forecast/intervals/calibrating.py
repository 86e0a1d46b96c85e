"""Fitting a forecaster's calibration, from its errors in training and on rows that it never saw.

The training errors are many, and span every season, so they give the errors' pattern and shape.
The held-out ones say how much larger real errors are.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.jobs.forecast.intervals.calibration import ForecastCalibration, Points, by_target
from climatorch.jobs.forecast.intervals.outputs import Forecasts
from climatorch.jobs.forecast.intervals.spread import Spread
from climatorch.jobs.forecast.intervals.staleness import Staleness
from climatorch.jobs.forecast.intervals.tracking import Tracker
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.samples.windows.origins import chunks, spread_leads
from climatorch.samples.windows.timeline import Timeline
from climatorch.targets.numbers import NumberKind
from climatorch.targets.quantiles import QuantileTable, interpolation

LEADS_CALIBRATED = 7
MAX_FORECAST_VALUES = 6_000_000
FEWEST_ORIGINS = 1500
# The spread was fitted on these same errors, and later ones fit it less well.
MARGIN = 1.04


@dataclass(frozen=True)
class HeldForecasts:
    """Middle forecasts at `calibrated_leads`, in own units, by fits that never saw the truth."""

    origins: np.ndarray
    values: np.ndarray

    @classmethod
    def of(
        cls, timeline: Timeline, points: Points, origins: np.ndarray, most: int = 10_000
    ) -> "HeldForecasts":
        origins = _sampled(timeline, origins, most)
        return cls(origins, np.dstack([at.values for at in _forecasts(timeline, points, origins)]))

    @classmethod
    def joined(cls, parts: list["HeldForecasts"]) -> "HeldForecasts":
        origins, first = np.unique(
            np.concatenate([one.origins for one in parts]), return_index=True
        )
        return cls(origins, np.concatenate([one.values for one in parts])[first])


def calibrated_leads(timeline: Timeline) -> np.ndarray:
    return spread_leads(timeline.layout.horizon, LEADS_CALIBRATED)


def fit_calibration(
    task: ForecastTask,
    points: Points,
    held: HeldForecasts | None,
    seen_until: int,
    most: int,
    staleness: Staleness | None = None,
    averaged: Any = False,
) -> ForecastCalibration:
    """`points` learned from the targets up to the tick `seen_until`. `most` origins are used.

    The `averaged` targets are forecast by their distribution's mean.
    """
    timeline, every = task.source.timeline, task.origins
    leads, origins = calibrated_leads(timeline), _sampled(timeline, every, most)
    origins = origins if held is None else np.union1d(origins, held.origins)
    forecasts = _forecasts(timeline, points, origins)
    is_seen = timeline.ticks_at(origins)[:, None] + leads * timeline.panel.step <= seen_until
    spreads = [
        None if kind.often_zero else _fit_spread(at, kind, staleness)
        for at, kind in zip(forecasts, task.kinds, strict=True)
    ]
    model = ForecastCalibration(task.kinds, [], spreads, leads, staleness=staleness)
    values = np.full((len(origins), len(leads), timeline.n_targets), np.nan)
    if held is not None:
        values[np.searchsorted(origins, held.origins)] = held.values
    errors, optimism = map(
        np.dstack,
        zip(
            *(_honest_errors(model, at, values[..., at.target], is_seen) for at in forecasts),
            strict=True,
        ),
    )
    tracker, factors = _fit_tracker(timeline, origins, leads, errors)
    weights = interpolation(np.arange(1, timeline.layout.horizon + 1), leads)
    tables = [
        _fit_table(at, (errors / factors)[..., at.target], values[..., at.target], kind).with_leads(
            weights
        )
        for at, kind in zip(forecasts, task.kinds, strict=True)
    ]
    seen_until = timeline.axis.tick_on(timeline.layout.axis, seen_until)
    model = replace(
        model, errors=tables, tracker=tracker, optimism=optimism[0], seen_until=seen_until
    )
    averaged = np.broadcast_to(averaged, timeline.n_targets)
    shares = [
        _mean_factor(model, at, factors[..., at.target]) if wanted and spread else np.nan
        for at, wanted, spread in zip(forecasts, averaged, spreads, strict=True)
    ]
    return replace(model, mean_factors=np.array(shares))


def _sampled(timeline: Timeline, origins: np.ndarray, most: int) -> np.ndarray:
    affordable = MAX_FORECAST_VALUES // (timeline.layout.horizon * timeline.n_targets)
    most = min(most, max(FEWEST_ORIGINS, affordable))
    return np.sort(np.random.default_rng(0).permutation(origins)[:most])


def _forecasts(timeline: Timeline, points: Points, origins: np.ndarray) -> list[Forecasts]:
    leads = calibrated_leads(timeline)
    outputs = np.concatenate([points(chunk)[:, leads - 1] for chunk in chunks(timeline, origins)])
    return by_target(timeline, origins, leads, outputs)


def _n_independent(at: Forecasts, errors: np.ndarray) -> np.ndarray:
    """For each lead, as for a variance of values that are correlated with the one before."""
    counts, pairs = np.isfinite(errors).sum(axis=0), np.flatnonzero(np.diff(at.origins) == 1)
    now, before = (np.nan_to_num(errors[rows]).clip(-4, 4) for rows in (pairs + 1, pairs))
    memory = (now * before).sum(axis=0) / (np.square(before).sum(axis=0) + 1e-9)
    # Origins that were sampled lie further apart.
    memory = memory.clip(0, 0.98) ** (2 * np.median(np.diff(at.origins, prepend=at.origins[0] - 1)))
    return counts * (1 - memory) / (1 + memory)


def _fit_spread(at: Forecasts, kind: NumberKind, staleness: Staleness | None) -> Spread:
    errors = at.errors()
    n_independent = _n_independent(at, errors / (np.nanmean(np.abs(errors)) + 1e-9)).mean()
    if staleness is not None:
        # The spread is that of forecasts whose inputs are all there.
        is_stale = staleness.variances(at, at.leads) > 0.1 * np.nanmean(errors**2)
        errors = np.where(is_stale & (np.mean(is_stale) < 0.5), np.nan, errors)
    return Spread(at.leads, kind.is_skewed).fitted(at, errors, n_independent)


def _honest_errors(
    model: ForecastCalibration, at: Forecasts, held_values: np.ndarray, is_seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Standardised: held out where there are such, and else raised by the optimism, also given."""
    middle = at.timeline.from_own_units(held_values[..., None], at.origins, at.target, at.leads)
    own, held = (model.standardised(at, at.errors(one)) for one in (None, middle[..., 0]))
    is_held, is_trained = ~np.isnan(held), is_seen & ~np.isnan(own)
    # Errors on the very same rows differ only by the optimism.
    paired = is_held & is_trained
    compared = paired if 2 * paired.sum() >= is_held.sum() else is_trained
    optimism = np.ones(len(at.leads))
    if is_held.any() and compared.any():
        sizes = [
            np.where(rows, np.abs(one).clip(max=10), 0)
            for one, rows in ((held, is_held), (own, compared))
        ]
        near = np.exp(-np.square(np.log(at.leads[:, None] / at.leads)) / 2)
        larger, smaller = (
            near @ one.sum(axis=0) / (near @ rows.sum(axis=0) + 1e-9)
            for one, rows in zip(sizes, (is_held, compared), strict=True)
        )
        optimism = np.maximum(1, larger / np.maximum(smaller, 1e-3))
    return np.where(is_held, held, np.where(is_seen, own * optimism, own)), optimism[None]


def _fit_tracker(
    timeline: Timeline, origins: np.ndarray, leads: np.ndarray, errors: np.ndarray
) -> tuple[Tracker | None, np.ndarray]:
    if np.isnan(errors).all():
        return None, np.ones(errors.shape)

    def errors_at(wanted: np.ndarray) -> np.ndarray:
        rows = pd.Index(origins).get_indexer(wanted)
        return np.where(rows[:, None, None] < 0, np.nan, errors[rows])

    tracker = Tracker.for_horizon(timeline.layout.horizon)
    tracker = replace(tracker, usual=max(1e-3, float(np.nanmean(tracker.sizes(errors)))))
    return tracker, tracker.factors(timeline, origins, leads, errors_at)


def _fit_table(
    at: Forecasts, errors: np.ndarray, held_values: np.ndarray, kind: NumberKind
) -> QuantileTable:
    if not kind.often_zero:
        return QuantileTable.of_pooled_errors(MARGIN * errors, _n_independent(at, errors))
    rows = at.timeline.lead_rows(at.origins, at.leads)
    actual = np.where(
        at.timeline.trusted[rows, at.target], at.timeline.actual[rows, at.target], np.nan
    )
    sizes = np.maximum(np.where(np.isnan(held_values), at.values, held_values), 0)
    return QuantileTable.of_amounts(sizes / at.units, actual / at.units)


def _mean_factor(model: ForecastCalibration, at: Forecasts, factors: np.ndarray) -> float:
    """The share of the way from the middle to the mean at which the totals come out right."""
    averaging = replace(model, mean_factors=np.ones(at.timeline.n_targets))
    middle, mean = (one.distribution(at, factors, [])[0] for one in (model, averaging))
    rows = at.timeline.lead_rows(at.origins, at.leads)
    known = at.timeline.trusted[rows, at.target]
    needed, offered = (
        (one - middle)[known].sum() for one in (at.timeline.actual[rows, at.target], mean)
    )
    return float(np.clip(needed / offered, 0, 1.5)) if offered else 1.0
