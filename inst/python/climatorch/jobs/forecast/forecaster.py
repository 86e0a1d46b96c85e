"""Forecasting one series, or many with one shared model."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import as_list, flag, number, one_of, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.long_table import LongTable
from climatorch.jobs.base import Estimator
from climatorch.jobs.forecast import recipes as forecast_recipes
from climatorch.jobs.forecast.calibration import Calibration, Points, TargetKind, chunks
from climatorch.jobs.forecast.nets import ForecastTask
from climatorch.nets import as_net
from climatorch.samples.scaling import SCALINGS
from climatorch.samples.windows.future import add_future
from climatorch.samples.windows.layout import ForecastLayout, Roles, fit_cycles, fit_scales
from climatorch.samples.windows.table import forecast_table
from climatorch.samples.windows.timeline import ALWAYS, Timeline
from climatorch.targets.quantiles import LEVELS, chance_above
from climatorch.time.splits import first_tick, split_tick
from climatorch.training.options import TrainOptions, as_options
from climatorch.training.windows import WindowSource

VALIDATION_SHARE = 0.15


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
    window, horizon : int
        The steps that the model sees, and that it forecasts.
    model : str, network, torch module or callable
        "auto", "linear", "mlp", "cnn", "rnn", "lstm" or "gru"; the same from `net_mlp()` and its
        kin; or your own module, from (cases, channels, window) to (cases, horizon * targets).
    past : column names, optional
        Covariates known up to the origin. By default all other numeric columns; `[]` for none.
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
    anchor : {"auto", "last", "mean", "none"}
        What the network predicts departures from: the window's last value, its mean or nothing.
    scaling : {"standard", "minmax"}
    training : TrainOptions, optional
    random_state : int, optional

    Attributes
    ----------
    history_ : DataFrame
        The loss in each epoch.
    notes_ : DataFrame
        What was dropped, filled or skipped.
    """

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
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        """Train on the data frame `X`, keeping its end for validation."""
        with reported_notes() as notes:
            self.fit_until(self.read_table(X), ALWAYS, notes)
        return self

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
            timeline = self.timeline(X, notes)
            rng = np.random.default_rng([self.seed_, self.n_train_])
            start = self._validation_start(timeline.table, ALWAYS, validation)
            task = self._task(timeline, start, ALWAYS, rng, self._prediction_device(), notes)
            self._finish_fit(task, self.predictor_.continued(task, as_options(training)), notes)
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
            timeline = self.timeline(X, notes)
            origins = timeline.last_origins(notes)
            add_future(timeline, origins, future, notes)
            return forecast_table(
                timeline, origins, self._values(timeline, origins, level, quantiles, threshold)
            )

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
            timeline = self.timeline(X, notes)
            first = (
                self.first_unseen(timeline.table)
                if start is None
                else first_tick(timeline.table, self.index, start, "start")
            )
            origins = timeline.origins(
                first, ALWAYS, whole_number(stride, "stride"), notes, "hindcast", need_target=False
            )
            timeline.require_windows(origins, "from `start` on")
            values = self._values(timeline, origins, level, quantiles, threshold)
            return forecast_table(
                timeline, origins, values | {"actual": timeline.actual_after(origins)}
            )

    def read_table(self, X: Any) -> LongTable:
        self._training_device()
        return LongTable(X, self.key)

    def fit_until(self, table: LongTable, until: int, notes: Notes) -> None:
        """Fit on the rows before tick `until`."""
        rng, device = self._start_fit()
        self.bounds(None)
        roles = Roles.read(
            table.frame,
            self.index,
            self.past,
            key=self.key,
            targets=self.target,
            future=self.future,
            static=self.static,
        )
        start = self._validation_start(table, until, self.validation)
        self.layout_ = self._fit_layout(table, roles, start, notes)
        timeline = Timeline(table, self.layout_, notes)
        task = self._task(timeline, start, until, rng, device, notes)
        predictor = forecast_recipes.fit(
            task, as_net(self.model), self.loss, self.anchor, as_options(self.training)
        )
        self._finish_fit(task, predictor, notes)

    def task_before(
        self, timeline: Timeline, until: int, rng: np.random.Generator, notes: Notes
    ) -> ForecastTask:
        """The training and validation windows that a fit on the rows before `until` would use."""
        start = self._validation_start(timeline.table, until, self.validation)
        return self._task(timeline, start, until, rng, self._prediction_device(), notes)

    def timeline(self, X: Any, notes: Notes) -> Timeline:
        check_is_fitted(self)
        timeline = Timeline(LongTable(X, self.key), self.layout_, notes)
        timeline.require_known_series()
        timeline.warn_if_far_outside()
        return timeline

    def points(self, timeline: Timeline) -> Points:
        return partial(self.predictor_.points, WindowSource(timeline, self._prediction_device()))

    def first_unseen(self, table: LongTable) -> int:
        """The tick, on the table's axis, of the step after the last one that the fit saw."""
        axis = table.placement(self.index, self.layout_.axis).axis
        return (
            int(axis.ticks_of(self.layout_.axis.stamps(np.array([self.last_tick_])))[0]) + axis.step
        )

    def bounds(self, level: float | None) -> tuple[float, float]:
        level = number(self.level if level is None else level, "level", low=0.01, below=0.9981)
        return (1 - level) / 2, (1 + level) / 2

    def input_columns(self) -> list[Any]:
        roles = self.layout_.roles
        return [*roles.key, roles.index, *roles.variables, *roles.static]

    def describe(self) -> dict[str, Any]:
        layout = self.layout_
        sizes = {"window": layout.window, "horizon": layout.horizon, "n_train": self.n_train_}
        return (
            super().describe()
            | sizes
            | {"step": layout.axis.describe_step(), "loss": self.predictor_.loss}
        )

    def _trained_nets(self) -> list[Any]:
        return self.predictor_.nets

    def _validation_start(self, table: LongTable, until: int, validation: Any) -> int:
        given = (validation, as_options(self.training).validation, VALIDATION_SHARE)
        when = next(value for value in given if value is not None)
        if isinstance(when, int | float) and when == 0:
            raise InputError("`validation` cannot be 0: the intervals are calibrated on it.")
        return split_tick(table, self.index, when, "validation", until)

    def _fit_layout(
        self, table: LongTable, roles: Roles, start: int, notes: Notes
    ) -> ForecastLayout:
        window, horizon = whole_number(self.window, "window"), whole_number(self.horizon, "horizon")
        placed = table.placement(self.index)
        if (longest := int(np.diff(placed.offsets).max())) < window + 2 * horizon:
            raise InputError(
                f"A window of {window:,} and a horizon of {horizon:,} need at least "
                f"{window + 2 * horizon:,} steps, but the longest series has {longest:,}."
            )
        scaling = one_of(self.scaling, "scaling", SCALINGS)
        unasked = roles.past if self.past is None else []
        roles, scales, statics = fit_scales(table, roles, start, scaling, unasked, notes)
        cycles = fit_cycles(self.calendar, placed.axis, start - int(placed.starts.min()))
        history = flag(self.target_history, "target_history")
        if not (history or roles.past or roles.future or cycles):
            raise InputError("Without `target_history`, the model needs a covariate or a calendar.")
        return ForecastLayout(roles, placed.axis, window, horizon, history, scales, statics, cycles)

    def _task(
        self, timeline: Timeline, start: int, until: int, rng: Any, device: Any, notes: Notes
    ) -> ForecastTask:
        stride = whole_number(self.stride, "stride")
        train, validation = timeline.split(start, until, stride, rng, notes)
        stated = None if self.non_negative is None else flag(self.non_negative, "non_negative")
        kinds = [TargetKind.of(values, stated) for values in timeline.targets_before(until)]
        low, high = self.bounds(None)
        source = WindowSource(timeline, device)
        return ForecastTask(source, train, validation, kinds, (low, 0.5, high), rng)

    def _finish_fit(self, task: ForecastTask, predictor: Any, notes: Notes) -> None:
        timeline = task.source.timeline
        points = partial(predictor.points, task.source)
        calibration = Calibration.fit(timeline, task.validation, points, task.kinds)
        last = timeline.ticks_at(task.validation).max() + self.layout_.horizon * timeline.panel.step
        self.last_tick_ = int(self.layout_.axis.ticks_of(timeline.axis.stamps(np.array([last])))[0])
        self.predictor_, self.calibration_, self.n_train_ = predictor, calibration, len(task.train)
        self.evaluation_, self.notes_ = {}, notes.table()

    def _values(
        self, timeline: Timeline, origins: np.ndarray, level: Any, quantiles: Any, threshold: Any
    ) -> dict[str, np.ndarray]:
        wanted = [
            number(p, "quantiles", low=LEVELS[0], below=LEVELS[-1] + 1e-9)
            for p in as_list(quantiles)
        ]
        thresholds = [number(value, "threshold", low=-np.inf) for value in as_list(threshold)]
        names = ["lower", "upper", *(f"q_{p:g}" for p in wanted)]
        levels = [*self.bounds(level), *wanted, *(LEVELS if thresholds else [])]
        points, pieces = self.points(timeline), []
        for chunk in chunks(timeline, origins):
            point, found = self.calibration_.forecast(timeline, chunk, points, levels)
            piece = {"prediction": point} | {
                name: found[..., i].copy() for i, name in enumerate(names)
            }
            grid = found[..., len(names) :]
            pieces.append(piece | {f"prob_above_{t:g}": chance_above(grid, t) for t in thresholds})
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
