"""The linear part of the default forecaster, which is all of it on a short record.

Exponential smoothing gives a first forecast, and ridge regressions correct it.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from climatorch.jobs.forecast.linear_forecast import LinearForecast
from climatorch.linear.affine import Affine
from climatorch.linear.blending import blend_shares
from climatorch.linear.ridge import Moments, Ridge, ridge_by_folds
from climatorch.linear.smoothing import filters_of, smoothing_filters, smoothing_grid
from climatorch.nets.window_summary import COVARIATE_DETAIL, pooling_matrix
from climatorch.samples.windows.origins import chunks, spread_leads
from climatorch.samples.windows.timeline import Timeline
from climatorch.time.cycles import CYCLE_DAYS
from climatorch.time.splits import blocked_folds
from climatorch.training.windows import WindowSource

MAX_DESIGN_VALUES = 6_000_000
MAX_ROWS = 40_000
ROWS_TO_CHOOSE_SMOOTHING = 3000
MAX_PERIOD = 48
# How many recent steps stay apart, and how wide an older mean is relative to its age.
LAG_DETAIL = (4, 0.4)
# With more series than this, a covariate enters by its last value and its mean alone.
MANY_SERIES = 16
# The last shares of the rows, each forecast from all that precede it.
FOLD_EDGES = (0.35, 0.5, 0.65, 0.8, 1.0)
CORRECTIONS = np.append(10.0 ** np.arange(-4, 1.6, 0.75), 1e6)
# How quickly a model's weight falls with its error. Akaike's weights have 0.5.
SHARPNESS = 0.5
# In parameters: how much a correction must gain over none.
CORRECTION_COST = 3.0
ROWS_PER_LAG = 10

# A forecast, and its errors on the held-out rows.
Member = tuple[Affine, np.ndarray]


@dataclass(frozen=True)
class _Rows:
    """One target's rows in time order. `truth` has NaN, and `steps` are those of the origins."""

    lags: np.ndarray
    extras: np.ndarray
    truth: np.ndarray
    steps: np.ndarray
    n_independent: float

    @cached_property
    def judged(self) -> np.ndarray:
        """The leads, from 0, by which models are compared."""
        return spread_leads(self.truth.shape[1], 6) - 1

    @cached_property
    def folds(self) -> list[tuple[int, slice]]:
        """The number of rows to train on, and the rows held out."""
        edges = np.searchsorted(
            self.steps, np.quantile(self.steps, FOLD_EDGES[:-1], method="inverted_cdf")
        )
        gap = min(self.truth.shape[1] - 1, int(np.ptp(self.steps)) // 6)
        return [
            (int(np.searchsorted(self.steps, self.steps[start] - gap)), slice(start, stop))
            for start, stop in itertools.pairwise([*edges, len(self.steps)])
        ]

    def weights(self, errors: np.ndarray, n_parameters: Any = 0) -> np.ndarray:
        """Akaike's, from (models, rows, leads). Each lead counts by its relative error."""
        losses = np.log(np.nansum(np.abs(errors), axis=1) + 1e-6).mean(axis=1)
        n_rows = self.n_independent * errors.shape[1] / len(self.steps)
        return special.softmax(-SHARPNESS * 2 * (n_rows * losses + n_parameters))


def fit_linear(source: WindowSource, origins: np.ndarray) -> LinearForecast:
    """Leads that are not trusted, such as those beyond the training rows, add nothing."""
    timeline, layout = source.timeline, source.timeline.layout
    n_lags = layout.window * layout.target_history
    n_series = timeline.n_variables - timeline.n_targets * (not layout.target_history)
    detail = COVARIATE_DETAIL if n_series <= MANY_SERIES else (1, layout.window)
    others = _pooled(layout.window, detail)
    bare = LinearForecast([], n_lags, n_series, others, _guidance(timeline))
    calendar = len(layout.gap_flags), len(layout.gap_flags) + 2 * len(layout.cycles)
    bare = replace(
        bare, maps=[Affine(np.zeros(0), np.zeros(0))] * timeline.n_targets, calendar=calendar
    )
    width = n_lags + layout.horizon + n_series * others.shape[1] * (n_series > 1)
    n_origins, most = len(origins), max(2000, min(MAX_ROWS, MAX_DESIGN_VALUES // width))
    origins = np.random.default_rng(0).permutation(origins)[:most]
    origins = origins[np.lexsort((origins, timeline.ticks_at(origins)))]
    parts = []
    for chunk in chunks(timeline, origins):
        windows, ahead = source.arrays(chunk)
        lags = np.stack([bare.lags(windows, at) for at in range(timeline.n_targets)])
        truth = (timeline.truth(chunk) - bare.guided(ahead)).transpose(2, 0, 1)
        parts.append((lags, bare.extras(windows, ahead)[None], truth))
    lags, (extras,), truth = (np.concatenate(one, axis=1) for one in zip(*parts, strict=True))
    steps = timeline.ticks_at(origins) // timeline.panel.step
    n_independent = min(len(origins), n_origins / np.sqrt(layout.horizon))
    rows = [
        _Rows(*own, steps, n_independent)
        for own in zip(lags, [extras] * len(lags), truth, strict=True)
    ]
    period, shared = _period(timeline), _shared_members(rows)
    maps = [_fit_target(one, period, own) for one, own in zip(rows, shared, strict=True)]
    return replace(bare, maps=maps)


def _period(timeline: Timeline) -> int:
    """The steps of the shortest cycle, whose shape may change with time."""
    layout = timeline.layout
    steps = [round(CYCLE_DAYS[cycle] / timeline.axis.step_in_days()) for cycle in layout.cycles]
    return min((n for n in steps if n <= min(MAX_PERIOD, layout.window)), default=1)


def _pooled(window: int, detail: tuple[int, float]) -> np.ndarray:
    """(window, columns): the window's mean, then ever wider means as departures from the next."""
    means = pooling_matrix(window, detail).numpy()
    return np.column_stack([np.full(window, 1 / window), -np.diff(means, axis=1)]).astype("f4")


def _guidance(timeline: Timeline) -> np.ndarray | None:
    if not (n_future := len(timeline.layout.roles.future)):
        return None
    future, slopes = slice(timeline.n_variables - n_future, timeline.n_variables), []
    for target, trusted in enumerate(timeline.trusted.T):
        rows = np.flatnonzero(trusted & timeline.observed[:, future].all(axis=1))
        if len(rows) <= n_future or target in timeline.layout.directions:
            slopes.append(np.zeros(n_future))
            continue
        values = timeline.panel.values[rows[:: 1 + len(rows) // MAX_ROWS]].astype(float)
        folds = blocked_folds(np.arange(len(values)), 0)
        ((fit, _),) = ridge_by_folds(values[:, future], [values[:, [target]]], folds)
        slopes.append(fit.weights[:, 0])
    return np.column_stack(slopes).astype(np.float32)


def _shared_members(targets: list[_Rows]) -> list[list[Member]]:
    """For each target: one regression on every lag, which takes the rows of all the targets."""
    first, n_targets = targets[0], len(targets)
    (n_rows, window), horizon = first.lags.shape, first.truth.shape[1]
    if not window or n_rows * n_targets < ROWS_PER_LAG * window:
        return [[] for _ in targets]
    joined = _Rows(
        np.stack([one.lags for one in targets], axis=1).reshape(-1, window),
        np.broadcast_to(first.extras[0], (n_rows * n_targets, first.extras.shape[1])),
        np.stack([one.truth for one in targets], axis=1).reshape(-1, horizon),
        first.steps.repeat(n_targets),
        first.n_independent * n_targets,
    )
    mean = Affine(np.full((window, horizon), 1 / window, np.float32), np.zeros(horizon, np.float32))
    fit, errors = _corrected(joined, mean, np.eye(window, dtype=np.float32) - 1 / window, False)
    return [[(fit, errors[at::n_targets])] for at in range(n_targets)]


def _fit_target(rows: _Rows, period: int, shared: list[Member]) -> Affine:
    window, horizon = rows.lags.shape[1], rows.truth.shape[1]
    if not window:
        nothing = Affine(np.zeros((0, horizon), np.float32), np.zeros(horizon, np.float32))
        return _corrected(rows, nothing, np.zeros((0, 0), np.float32), True)[0]
    smoothed, pooled = _smoothed(rows, period), _pooled(window, LAG_DETAIL)
    members = [
        _corrected(rows, smoothed, pooled, True),
        _corrected(rows, smoothed, pooled[:, 1:], False),
        *shared,
    ]
    shares = blend_shares(
        [errors for _, errors in members],
        lambda errors: float(np.nansum(np.abs(errors))),
        np.full(len(members), 1 / len(members)),
        # Few long horizons fit into a record, so they say little about which member is best.
        horizon**0.25 / np.sqrt(rows.n_independent),
    )
    weights = np.tensordot(shares, [fit.weights for fit, _ in members], 1)
    return Affine(weights, shares @ [fit.bias for fit, _ in members]).astype(np.float32)


def _smoothed(rows: _Rows, period: int) -> Affine:
    """The models of a grid, each with and without a drift, averaged by how well they fit."""
    window, horizon = rows.lags.shape[1], rows.truth.shape[1]
    filters, counts = smoothing_filters(window, period, tuple(rows.judged + 1))
    sample = slice(None, None, 1 + len(rows.lags) // ROWS_TO_CHOOSE_SMOOTHING)
    forecasts = np.tensordot(rows.lags[sample], filters, (1, 1)).swapaxes(0, 1)
    errors, leads = rows.truth[sample][:, rows.judged] - forecasts, rows.judged + 1
    known = ~np.isnan(errors[0])
    drifts = np.nansum(errors, axis=1) @ leads / max(1, known.sum(axis=0) @ leads**2)
    drifting = errors - (drifts[:, None, None] * leads).astype(np.float32)
    weights = rows.weights(np.concatenate([errors, drifting]), np.append(counts, counts + 1))
    plain, with_drift = np.split(weights, 2)
    kept = np.argsort(-(weights := plain + with_drift), kind="stable")[:24]
    every = np.arange(1, horizon + 1)
    whole = filters_of(smoothing_grid(period)[kept], window, period, every)
    share = weights[kept].sum()
    averaged = Affine(
        np.tensordot(weights[kept] / share, whole, 1),
        with_drift[kept] @ drifts[kept] / share * every,
    )
    return averaged.astype(np.float32)


def _corrected(rows: _Rows, base: Affine, basis: np.ndarray, sees_level: bool) -> Member:
    """`base` plus a ridge regression of its errors, and the errors that this made when held out.

    Only one that `sees_level` has the extras and an intercept. The others stay right when the level
    drifts away from the training years.
    """
    design = np.hstack([rows.lags @ basis, rows.extras[:, : None if sees_level else 0]])
    spread = design.std(axis=0)
    spread = np.where(spread > 1e-4, spread, np.inf)
    design /= spread
    errors = rows.truth - base(rows.lags)
    # Counting a missing lead as no error shrinks the correction, which this undoes.
    filled = np.nan_to_num(errors) / np.maximum(np.isfinite(errors).mean(axis=0), 0.5).astype("f4")
    if sees_level:
        design = np.column_stack([design, np.ones(len(design), np.float32)])
    held_out, done, moments = [], 0, Moments.of(design[:0], filled[:0, rows.judged])
    for n_train, held in rows.folds:
        moments += Moments.of(design[done:n_train], filled[done:n_train, rows.judged])
        done, fits = n_train, Ridge(moments, False).fits(CORRECTIONS * len(design))
        weights = np.array([fit.weights for fit in fits], np.float32)
        held_out.append(errors[held][:, rows.judged] - design[held] @ weights)
    by_penalty = np.concatenate(held_out, axis=1)
    shares = rows.weights(by_penalty, CORRECTION_COST * (CORRECTIONS[-1] > CORRECTIONS))
    fits = Ridge(Moments.of(design, filled), False).fits(CORRECTIONS[shares > 1e-3] * len(design))
    weights = np.tensordot(shares[shares > 1e-3], [fit.weights for fit in fits], 1)
    bias = base.bias + (weights[-1] if sees_level else 0)
    own, extras = np.split(weights[: len(spread)] / spread[:, None], [basis.shape[1]])
    extras = extras if sees_level else np.zeros((rows.extras.shape[1], len(bias)))
    fit = Affine(np.vstack([base.weights + basis @ own, extras]), bias)
    return fit.astype(np.float32), np.tensordot(shares, by_penalty, 1)
