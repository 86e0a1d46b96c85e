"""Forecasting one series, or many with one shared model."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import as_list, number, whole_number
from climatorch.core.notes import Notes, reported_notes
from climatorch.core.seeds import resolve_seed
from climatorch.io.categories import source_columns
from climatorch.io.long_table import LongTable
from climatorch.jobs.base import Estimator, FitContext, read_once
from climatorch.jobs.forecast.baselines import Baselines
from climatorch.jobs.forecast.chronos import ChronosForecasts, Pretrained
from climatorch.jobs.forecast.fitting import Fitted, Fitter
from climatorch.jobs.forecast.intervals.paths import paths_table
from climatorch.jobs.forecast.results import forecast_tables
from climatorch.jobs.forecast.scoring import ForecastScorer
from climatorch.jobs.forecast.shuffles import window_shuffles
from climatorch.samples.plot_labels import with_level
from climatorch.samples.windows.future import add_future
from climatorch.samples.windows.layout import Roles
from climatorch.samples.windows.origins import (
    chunks,
    last_origins,
    origins_in,
    require_windows,
    sample_origins,
)
from climatorch.samples.windows.recent import first_steps_read
from climatorch.samples.windows.table import forecast_table
from climatorch.samples.windows.timeline import Timeline, Windows, nearest_turn
from climatorch.scores.numbers import NUMBER_METRICS, number_terms
from climatorch.scores.sheet import HeldOut
from climatorch.scores.shuffles import Shuffles
from climatorch.targets.quantiles import chance_above, interval_levels, read_thresholds
from climatorch.time.splits import ALWAYS, Period, require_no_groups
from climatorch.training.options import TrainOptions, as_options
from climatorch.training.windows import WindowSource


class Forecaster(Estimator):
    """Forecast the next `horizon` steps of a long data frame from its last `window` steps.

    Missing inputs are filled from the past only. Missing targets are left out of the loss.

    Parameters
    ----------
    target : column name or names
    index : column name
        The time.
    key : column name or names, optional
        What tells series apart. They share one model.
    window : int, optional
        The steps that the model sees. By default it is chosen from the record and the horizon.
    horizon : int
        The steps to forecast.
    model : str, network, torch module or callable
        "auto", "linear", "mlp", "cnn", "rnn", "lstm" or "gru"; the same from `net_mlp()` and its
        kin; "chronos", which is pretrained; or your own module, from (cases, channels, window) to
        (cases, horizon * targets).
    past : column names, optional
        Covariates known up to the origin: numbers, logicals or categories. By default all other
        numeric and logical columns; `[]` for none.
    future : column names, optional
        Covariates known in advance. `predict` then needs them for the horizon.
    static : column names, optional
        Numbers or categories with one value for each series.
    target_history : bool
        Whether the targets' own past is an input.
    calendar : "auto", None, or any of "day", "week", "month" and "year"
        Cycles to add as sine and cosine. "auto" takes those of day, week and year that the time
        step can show and that the training rows cover twice.
    stride : int
        Train on every `stride`-th window.
    validation : float or time, optional
        The last share of the time span (0.15 by default), or its first time, that chooses the
        weights and calibrates the intervals.
    loss : {"auto", "mae", "mse", "rmse", "quantile"}
        "auto" is MSE, and so forecasts the mean, for a skewed target such as rain, and
        otherwise MAE. "quantile" also learns how wide each interval should be.
    level : float
        The share of values that an interval should hold.
    non_negative : bool, optional
        Keep forecasts and bounds at or above zero. By default where neither the data of the fit
        nor the window has a negative value.
    limits : (lowest, highest), or a dict of them by target, optional
        Keep forecasts and bounds within these. By default a plain ceiling, such as a humidity's,
        is found in the data.
    circular : bool, or a dict of them by target, optional
        Whether a target is a direction in degrees. By default this is found from the data.
    threshold : float or sequence of float, optional
        When the fit is scored, also score the chance of exceeding each.
    anchor : {"auto", "last", "mean", "none"}
        What the network predicts departures from: the window's last value, its mean or nothing.
    scaling : {"standard", "minmax"}
    training : TrainOptions, optional
    missing_codes : float or sequence of float, optional
        The values that mean "missing"; `[]` for none. By default customary codes, such as -9999
        and 999.9, are found where they stand far outside the other values.
    random_state : int, optional

    Attributes
    ----------
    history_ : DataFrame
        The loss in each epoch.
    notes_ : DataFrame
        What was dropped, filled or skipped.
    """

    kinds = ("forecaster",)
    sample_name = "window"

    def __init__(
        self,
        target: Any = None,
        index: Hashable = None,
        key: Any = None,
        window: int | None = None,
        horizon: int = 1,
        model: Any = "auto",
        *,
        past: Any = None,
        future: Any = None,
        static: Any = None,
        target_history: bool = True,
        calendar: Sequence[str] | str | None = "auto",
        stride: int = 1,
        validation: Any = None,
        loss: str = "auto",
        level: float = 0.9,
        non_negative: bool | None = None,
        anchor: str = "auto",
        scaling: str = "standard",
        training: TrainOptions | None = None,
        limits: Any = None,
        circular: Any = None,
        threshold: Any = None,
        missing_codes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.target = target
        self.index = index
        self.key = key
        self.window = window
        self.horizon = horizon
        self.model = model
        self.past = past
        self.future = future
        self.static = static
        self.target_history = target_history
        self.calendar = calendar
        self.stride = stride
        self.validation = validation
        self.loss = loss
        self.level = level
        self.non_negative = non_negative
        self.anchor = anchor
        self.scaling = scaling
        self.training = training
        self.limits = limits
        self.circular = circular
        self.threshold = threshold
        self.missing_codes = missing_codes
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        """Train on the data frame `X`, keeping its end for validation."""
        return self._fit_all(X, None)

    def continue_training(
        self, X: Any, training: TrainOptions | None = None, validation: Any = None
    ) -> Self:
        """Train further on new data, from the present weights and scaling, and calibrate anew.

        Parameters
        ----------
        X : data frame
        training : TrainOptions, optional
            By default the options of the fit, at a third of its learning rate.
        validation : float or time, optional
            As in the constructor, for `X`.
        """
        check_is_fitted(self)
        with reported_notes() as notes:
            timeline = self._timeline(X, notes)
            rng = np.random.default_rng([self.seed_, self.n_train_])
            context = FitContext(as_options(training), rng, self._prediction_device(), notes)
            fitter = Fitter(self, Windows(timeline.table, self.index), context)
            fitted = fitter.continued(timeline, self.predictor_, validation)
            # What the first fit saw stays seen.
            self._keep(replace(fitted, last_tick=max(fitted.last_tick, self.last_tick_)))
            self.evaluation_, self.notes_ = {}, notes.table()
        return self

    def predict(
        self,
        X: Any,
        future: Any = None,
        *,
        level: float | None = None,
        quantiles: Sequence[float] = (),
        threshold: Any = (),
    ) -> pd.DataFrame:
        """Forecast the horizon after the end of each series in `X`.

        Parameters
        ----------
        X : data frame
        future : data frame, optional
            The index, the key (if they differ by series) and the covariates known in advance.
        level : float, optional
            Another coverage for the interval.
        quantiles : sequence of float
            Add a column `q_<p>` for each.
        threshold : float or sequence of float
            Add a column `prob_above_<threshold>` for each.

        Returns
        -------
        DataFrame
            The key, `variable`, `origin`, `lead`, `time`, `prediction`, `lower` and `upper`.
        """
        with reported_notes() as notes:
            timeline, origins = self._last_origins(X, future, notes)
            values = self._values(timeline, origins, level, quantiles, threshold)
            return with_level(forecast_table(timeline, origins, values), level or self.level)

    def hindcast(
        self,
        X: Any,
        start: Any = None,
        *,
        stride: int = 1,
        level: float | None = None,
        quantiles: Sequence[float] = (),
        threshold: Any = (),
    ) -> pd.DataFrame:
        """Forecast from every origin whose leads lie in `X`, the first at or after `start`.

        Each forecast sees only its own past. By default `start` is the first time that the fit
        did not see. The other arguments and the result are those of `predict`, plus `actual`.
        """
        with reported_notes() as notes:
            timeline, origins = self._past_origins(X, start, stride, notes)
            values = self._values(timeline, origins, level, quantiles, threshold)
            actual = timeline.actual[timeline.lead_rows(origins)]
            table = forecast_table(timeline, origins, values | {"actual": actual})
            return with_level(table, level or self.level)

    def sample_paths(
        self,
        X: Any,
        future: Any = None,
        *,
        n: int = 1000,
        start: Any = None,
        stride: int = 1,
        random_state: Any = None,
    ) -> pd.DataFrame:
        """Draw whole futures, from which any total or run of days has a distribution.

        The leads and targets of a path depend on each other as their errors did. Series do not.

        Parameters
        ----------
        X, future
            As for `predict`.
        n : int
            The paths for each series.
        start, stride : optional
            Draw from every origin from `start` on, as `hindcast` does.
        random_state : int, optional

        Returns
        -------
        DataFrame
            The key, `variable`, `origin`, `lead`, `time`, `path` and `value`.
        """
        with reported_notes() as notes:
            if start is None:
                timeline, origins = self._last_origins(X, future, notes)
            else:
                timeline, origins = self._past_origins(X, start, stride, notes)
            rng = np.random.default_rng(resolve_seed(random_state))
            forecast, dependence = self._forecast(timeline), self.calibration_.dependence
            return paths_table(timeline, forecast, origins, dependence, whole_number(n, "n"), rng)

    def score(self, X: Any, y: None = None) -> float:
        """R2 of the forecasts from every origin in `X`, as the mean over the targets."""
        with reported_notes() as notes:
            timeline = self._timeline(X, notes, -ALWAYS)
            origins = origins_in(timeline, -ALWAYS, ALWAYS, notes, "scored")
            require_windows(timeline, origins, "in the data")
            rng = np.random.default_rng(0)
            origins = sample_origins(origins, self.predictor_.most_windows, rng, notes, "scored")
        point = self._values(timeline, origins, None, (), ())["prediction"]
        actual = nearest_turn(timeline, timeline.actual[timeline.lead_rows(origins)], point)
        sums = number_terms(actual, point).sum(axis=(0, 1))
        return float(NUMBER_METRICS["r2"].from_sums(sums).mean())

    def predict_table(self, X: Any) -> pd.DataFrame:
        """As `predict`."""
        return self.predict(X)

    def read(self, X: Any, y: Any, notes: Notes, groups: Any = None, folds: Any = None) -> Windows:
        self._training_device()
        require_no_groups(groups)
        table = LongTable(X, self.key, self.missing_codes)
        self.column_roles(table)
        return Windows(table, self.index)

    @classmethod
    def read_together(cls, models: dict[str, Any], *given: Any) -> dict[str, Any]:
        return read_once(models, ("target", "index", "key", "horizon", "missing_codes"), *given)

    def held_out(self, samples: Windows, splits: Sequence[Period], notes: Notes) -> list[HeldOut]:
        timeline = Timeline(samples.table, self.layout_, notes, splits[0].start)
        context = FitContext(TrainOptions(), np.random.default_rng(0), torch.device("cpu"), Notes())
        baselines = Baselines(Fitter(self, samples, context), self.layout_, splits[0])
        thresholds = read_thresholds(self.threshold)
        scorer = ForecastScorer(
            timeline,
            self._forecast(timeline),
            self.predictor_,
            self.level,
            baselines,
            thresholds,
            splits[0],
            notes,
        )
        return [scorer.held_out(period) for period in splits]

    def result_tables(self, held: HeldOut, samples: Windows) -> dict[str, pd.DataFrame]:
        return forecast_tables(held, samples, self.layout_.roles.targets, self.level)

    def shuffles(self, X: Any, y: Any, lead: Any, notes: Notes) -> Shuffles:
        samples = Windows(LongTable(X, self.key, self.missing_codes), self.index)
        timeline = self._timeline(samples.table, notes, unseen := self.first_unseen(samples))
        is_pretrained = isinstance(self.predictor_, Pretrained)
        predictor = self._forecast(timeline) if is_pretrained else self.predictor_
        return window_shuffles(timeline, predictor, unseen, lead, notes)

    def first_unseen(self, samples: Windows) -> int:
        axis = samples.table.placement(self.index, self.layout_.axis).axis
        return self.layout_.axis.tick_on(axis, self.last_tick_) + axis.step

    def roles(self) -> dict[str, Any]:
        roles = self.layout_.roles
        columns = [
            *roles.key,
            roles.index,
            *source_columns(roles.variables, roles.levels),
            *roles.static,
        ]
        return {"columns": columns, "key": self.key, "index": self.index}

    def facts(self) -> dict[str, Any]:
        weights = self.predictor_ if isinstance(self.predictor_, Pretrained) else None
        return {"Job": "Forecast"} | self.layout_.facts() | {"Pretrained weights": weights}

    def describe(self) -> dict[str, Any]:
        sizes = {"window": self.layout_.window, "horizon": self.layout_.horizon}
        return (
            super().describe()
            | sizes
            | {"step": str(self.layout_.axis), "loss": self.predictor_.loss}
            | {"inputs": ", ".join(map(str, self.layout_.inputs))}
        )

    def _fit(self, samples: Windows, split: Period, context: FitContext) -> None:
        interval_levels(self.level)
        read_thresholds(self.threshold)
        self._keep(Fitter(self, samples, context).fit(split))

    def _keep(self, fitted: Fitted) -> None:
        self.layout_, self.predictor_, self.calibration_ = (
            fitted.layout,
            fitted.predictor,
            fitted.calibration,
        )
        self.n_train_, self.last_tick_ = fitted.n_train, fitted.last_tick

    def column_roles(self, table: LongTable) -> Roles:
        named = {"key": self.key, "targets": self.target, "future": self.future}
        return Roles.read(table.frame, self.index, self.past, **named, static=self.static)

    def _timeline(self, X: Any, notes: Notes, known_until: int = ALWAYS) -> Timeline:
        check_is_fitted(self)
        table = X if isinstance(X, LongTable) else LongTable(X, self.key, self.missing_codes)
        timeline = Timeline(table, self.layout_, notes, known_until)
        timeline.require_known_series()
        timeline.warn_if_far_outside()
        return timeline

    def _last_origins(self, X: Any, future: Any, notes: Notes) -> tuple[Timeline, np.ndarray]:
        check_is_fitted(self)
        table = LongTable(X, self.key, self.missing_codes)
        timeline = self._timeline(table.from_steps(self.index, self.first_steps_read(table)), notes)
        add_future(timeline, origins := last_origins(timeline, notes), future, notes)
        return timeline, origins

    def _past_origins(
        self, X: Any, start: Any, stride: Any, notes: Notes
    ) -> tuple[Timeline, np.ndarray]:
        check_is_fitted(self)
        samples = Windows(LongTable(X, self.key, self.missing_codes), self.index)
        first = self.first_unseen(samples)
        first = first if start is None else samples.splitter.first_from(start, "start")
        stride, table = whole_number(stride, "stride"), samples.table
        recent = table.from_steps(self.index, self.first_steps_read(table, first))
        timeline = self._timeline(recent, notes, first)
        origins = origins_in(timeline, first, ALWAYS, notes, "hindcast", stride, need_target=False)
        require_windows(timeline, origins, "from `start` on")
        return timeline, origins

    def _forecast(self, timeline: Timeline) -> Any:
        device = self._prediction_device()
        if isinstance(self.predictor_, Pretrained):
            pipeline = self.predictor_.opened(self.model, device)
            return ChronosForecasts(pipeline, timeline, self.calibration_.kinds)
        points = partial(self.predictor_.points, WindowSource(timeline, device))
        return self.calibration_.applied(timeline, points)

    def first_steps_read(self, table: LongTable, before: int = ALWAYS) -> np.ndarray:
        """In each series, by forecasts and intervals from the tick `before`, or from its end."""
        tracker, layout = self.calibration_.tracker, self.layout_
        tracked = tracker.stride * (tracker.memory + 1) + layout.horizon if tracker else 0
        return first_steps_read(table, layout, layout.window + tracked, before)

    def _values(
        self, timeline: Timeline, origins: np.ndarray, level: Any, quantiles: Any, threshold: Any
    ) -> dict[str, np.ndarray]:
        grid = self.calibration_.errors[0].levels
        wanted = [number(p, "quantiles", grid[0], grid[-1] + 1e-9) for p in as_list(quantiles)]
        thresholds = read_thresholds(threshold)
        names = ["lower", "upper", *(f"q_{p:g}" for p in wanted)]
        bounds = interval_levels(self.level if level is None else level)
        levels, pieces = [*bounds, *wanted, *(grid if thresholds else [])], []
        forecast = self._forecast(timeline)
        for chunk in chunks(timeline, origins):
            point, found = forecast(chunk, levels)
            piece = {"prediction": point} | {n: found[..., i].copy() for i, n in enumerate(names)}
            for value in thresholds:
                piece[f"prob_above_{value:g}"] = chance_above(found[..., len(names) :], grid, value)
            pieces.append(piece)
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
