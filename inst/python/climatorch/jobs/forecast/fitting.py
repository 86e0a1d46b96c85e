"""One fit of a forecaster, from its table to its calibrated model."""

import itertools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from climatorch.core.checks import as_list, flag, is_number, one_of, quoted, shown, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.jobs.base import FitContext
from climatorch.jobs.forecast import recipes
from climatorch.jobs.forecast.chronos import Chronos, Pretrained
from climatorch.jobs.forecast.intervals.calibrating import (
    HeldForecasts,
    calibrated_leads,
    fit_calibration,
)
from climatorch.jobs.forecast.intervals.paths import fit_dependence
from climatorch.jobs.forecast.intervals.staleness import Staleness
from climatorch.jobs.forecast.linear_recipe import fit_linear
from climatorch.jobs.forecast.nets import ForecastNets
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.nets import as_net
from climatorch.nets.base import Net
from climatorch.samples.scaling import SCALINGS
from climatorch.samples.windows.fitting import LayoutRequest, fit_layout
from climatorch.samples.windows.layout import ForecastLayout, Roles
from climatorch.samples.windows.timeline import Timeline, Windows
from climatorch.time.splits import ALWAYS, Period
from climatorch.training.options import as_options

VALIDATION_SHARE = 0.15
ORIGINS_CALIBRATED = 40_000
# With fewer whole horizons held out, errors also come from rolling folds.
HORIZONS_TO_CALIBRATE = 25
# Where those folds start, as shares of the record. A network is trained for fewer.
LINEAR_FOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
NET_FOLDS = (0.55, 0.7)


@dataclass(frozen=True)
class Fitted:
    """`last_tick` is the last that the fit saw, on the layout's axis."""

    layout: ForecastLayout
    predictor: Any
    calibration: Any
    n_train: int
    last_tick: int


@dataclass(frozen=True)
class Fitter:
    """`estimator` is the forecaster whose settings apply."""

    estimator: Any
    samples: Windows
    context: FitContext

    def fit(self, split: Period) -> Fitted:
        estimator, options = self.estimator, self.context.options
        net, start = (
            as_forecast_net(estimator.model),
            self.validation_start(split, estimator.validation),
        )
        request = self.request(net, split.start)
        task = self._task(request, start, split.start)
        if isinstance(net, Chronos):
            # It is too slow to make hundreds of forecasts, so a linear one lends it its paths.
            linear = ForecastNets([], "mae", fit_linear(task.source, task.origins))
            return replace(
                self.calibrated(task, linear, [], split.start), predictor=Pretrained.of(net)
            )
        loss = recipes.resolve_loss(task, estimator.loss)
        if net is None:
            predictor, validated = recipes.fit_auto(task, loss, estimator.anchor, options)
            seen_until = split.start
        else:
            task.require_both_parts(start)
            predictor = validated = recipes.fit_named(task, net, loss, estimator.anchor, options)
            seen_until = start
        held = [] if validated is None else [self._held(task, validated, task.validation)]
        if validated is None or task.n_validated < HORIZONS_TO_CALIBRATE:
            held += self._rolling(request, task, net, loss, ALWAYS if validated is None else start)
        return self.calibrated(task, predictor, held, seen_until)

    def continued(self, timeline: Timeline, predictor: Any, validation: Any) -> Fitted:
        start = self.validation_start(self.samples.splitter.everything(), validation)
        task = ForecastTask.of(timeline, start, ALWAYS, self.estimator, self.context)
        task.require_both_parts(start)
        task = task if predictor.net_loss is None else replace(task, levels=recipes.NET_LEVELS)
        predictor = predictor.continued(task, self.context.options)
        return self.calibrated(
            task, predictor, [self._held(task, predictor, task.validation)], start
        )

    def validation_start(self, split: Period, validation: Any) -> int:
        if split.rolls and not (is_number(validation) and validation < 1):
            validation = None
        given = (validation, as_options(self.estimator.training).validation, VALIDATION_SHARE)
        when = next(value for value in given if value is not None)
        if isinstance(when, int | float) and when == 0:
            raise InputError("`validation` cannot be 0: the intervals are calibrated on it.")
        return self.samples.splitter.before(split.start).cut(when, "validation")

    def request(self, net: Net | None, until: int) -> LayoutRequest:
        estimator, table = self.estimator, self.samples.table
        roles, placed = estimator.column_roles(table), table.placement(self.samples.index)
        horizon, longest = (
            whole_number(estimator.horizon, "horizon"),
            int(np.diff(placed.offsets).max()),
        )
        if estimator.window is None:
            n_steps = min(longest, len(self.samples.splitter.before(until).ticks))
            window, padding = recipes.window_for(net, horizon, placed.axis, n_steps)
        else:
            window, padding = whole_number(estimator.window, "window"), 0
        if longest < (needed := window - padding + horizon + 2):
            raise InputError(
                f"A window of {window - padding:,} and a horizon of {horizon:,} need at least "
                f"{needed:,} steps, but the longest series has {longest:,}."
            )
        history = flag(estimator.target_history, "target_history")
        return LayoutRequest(
            roles,
            window,
            padding,
            horizon,
            history,
            estimator.calendar,
            one_of(estimator.scaling, "scaling", SCALINGS),
            anomalies=net is None and history,
            unasked=roles.past if estimator.past is None else [],
            limits={
                k: _limits(v) for k, v in _by_target(estimator.limits, "limits", roles).items()
            },
            circular={
                k: flag(v, "circular")
                for k, v in _by_target(estimator.circular, "circular", roles).items()
            },
        )

    def _task(self, request: LayoutRequest, start: int, until: int) -> ForecastTask:
        """The default learns from the validation rows too, so its scales come from them as well."""
        table, notes = self.samples.table, self.context.notes
        scaled_until = until if request.anomalies else start
        layout = fit_layout(table, request, scaled_until, notes)
        timeline = Timeline(table, layout, notes, scaled_until)
        return ForecastTask.of(timeline, start, until, self.estimator, self.context)

    def _held(self, task: ForecastTask, predictor: Any, origins: np.ndarray) -> HeldForecasts:
        return HeldForecasts.of(
            task.source.timeline, partial(predictor.points, task.source), origins
        )

    def _rolling(
        self, request: LayoutRequest, task: ForecastTask, net: Net | None, loss: str, stop: int
    ) -> list[HeldForecasts]:
        """Each fold, up to the tick `stop`, is forecast by a new fit on all that precedes it."""
        timeline, record = task.source.timeline, self.samples.splitter
        firsts = timeline.ticks_at(task.origins + 1)
        shares = LINEAR_FOLDS if net is None else NET_FOLDS
        starts = np.unique(np.quantile(firsts, shares, method="lower")).tolist()
        quiet, held = replace(self, context=replace(self.context, notes=Notes())), []
        for first, end in itertools.pairwise([*starts, stop]):
            if not len(origins := task.origins[(firsts >= first) & (firsts < end)]):
                continue
            # A fold whose past is too short to fit on is passed over.
            with suppress(InputError):
                start = record.before(first).cut(VALIDATION_SHARE, "validation")
                fold = quiet._task(request, start, first)
                if net is None:
                    predictor = ForecastNets([], loss, fit_linear(fold.source, fold.origins))
                else:
                    fold.require_both_parts(start)
                    options = replace(self.context.options, checkpoint=None)
                    predictor = recipes.fit_named(fold, net, loss, self.estimator.anchor, options)
                held.append(self._held(fold, predictor, origins))
        return held

    def calibrated(
        self,
        task: ForecastTask,
        predictor: ForecastNets,
        held: list[HeldForecasts],
        seen_until: int,
    ) -> Fitted:
        timeline, points = task.source.timeline, partial(predictor.points, task.source)
        staleness = Staleness.fit(task.source, predictor, task.origins, calibrated_leads(timeline))
        # On a bent scale, the middle forecast is the median.
        is_bent = np.array([bool(scales.shift) for scales in timeline.scales[: timeline.n_targets]])
        is_median = is_bent | (predictor.net_loss == "quantile")
        wants_mean = np.array(
            [kind.is_skewed or self.estimator.loss != "auto" for kind in task.kinds]
        )
        calibration = fit_calibration(
            task,
            points,
            HeldForecasts.joined(held) if held else None,
            min(seen_until - timeline.panel.step, task.last_tick),
            ORIGINS_CALIBRATED,
            staleness,
            is_median & wants_mean & (predictor.loss in ("mse", "rmse")),
        )
        untracked = replace(calibration, tracker=None).applied(timeline, points)
        calibration = replace(
            calibration, dependence=fit_dependence(timeline, untracked, task.origins)
        )
        n_train = len(task.train if predictor.linear is None else task.origins)
        last = timeline.axis.tick_on(timeline.layout.axis, task.last_tick)
        return Fitted(timeline.layout, predictor, calibration, n_train, last)


def as_forecast_net(model: Any) -> Net | None:
    return Chronos() if isinstance(model, str) and model.lower() == "chronos" else as_net(model)


def _by_target(value: Any, name: str, roles: Roles) -> dict[Any, Any]:
    """One setting serves every target."""
    if not isinstance(value, Mapping):
        return {} if value is None else dict.fromkeys(roles.targets, value)
    if unknown := [one for one in value if one not in roles.targets]:
        raise InputError(
            f"`{name}` names {quoted(unknown)}, but the targets are {quoted(roles.targets)}."
        )
    return dict(value)


def _limits(value: Any) -> tuple[float, float]:
    pair = [
        -np.inf if one is None and not at else np.inf if one is None else one
        for at, one in enumerate(as_list(value))
    ]
    if (
        len(pair) != 2
        or not all(isinstance(one, int | float | np.number) for one in pair)
        or not pair[0] < pair[1]
    ):
        raise InputError(f"`limits` must be a lowest and a highest value, not {shown(value)}.")
    return float(pair[0]), float(pair[1])
