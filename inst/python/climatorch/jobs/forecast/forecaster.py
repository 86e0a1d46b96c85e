"""Forecasting one series, or many with one shared model."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import as_list, flag, is_number, number, one_of, quoted, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.categories import source_columns
from climatorch.io.long_table import LongTable
from climatorch.jobs.base import Estimator, FitContext
from climatorch.jobs.forecast import recipes
from climatorch.jobs.forecast.calibration import ForecastCalibration
from climatorch.jobs.forecast.nets import ForecastNets
from climatorch.jobs.forecast.results import forecast_tables
from climatorch.jobs.forecast.scoring import ForecastScorer
from climatorch.jobs.forecast.shuffles import window_shuffles
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.nets import as_net
from climatorch.samples.scaling import SCALINGS
from climatorch.samples.windows.future import add_future
from climatorch.samples.windows.layout import ForecastLayout, Roles, fit_cycles, fit_scales
from climatorch.samples.windows.table import forecast_table
from climatorch.samples.windows.timeline import Timeline, Windows, chunks
from climatorch.scores.numbers import NUMBER_METRICS, number_terms
from climatorch.scores.sheet import HeldOut
from climatorch.scores.shuffles import Shuffles
from climatorch.targets.numbers import NumberKind
from climatorch.targets.quantiles import chance_above, interval_levels
from climatorch.time.splits import ALWAYS, Period, require_no_groups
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
            samples = Windows(timeline.table, self.index)
            start = self._validation_start(samples, samples.splitter.everything(), validation)
            task = self._task(timeline, start, ALWAYS, context)
            self._calibrate(task, self.predictor_.continued(task, context.options))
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
            timeline = self._timeline(X, notes)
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
            timeline = self._timeline(X, notes)
            samples = Windows(timeline.table, self.index)
            if start is None:
                first = self.first_unseen(samples)
            else:
                first = samples.splitter.first_from(start, "start")
            origins = timeline.origins(
                first, ALWAYS, whole_number(stride, "stride"), notes, "hindcast", need_target=False
            )
            timeline.require_windows(origins, "from `start` on")
            values = self._values(timeline, origins, level, quantiles, threshold)
            return forecast_table(
                timeline, origins, values | {"actual": timeline.actual_after(origins)}
            )

    def score(self, X: Any, y: None = None) -> float:
        """R2 of the forecasts from every origin in `X`, as the mean over the targets."""
        with reported_notes() as notes:
            timeline = self._timeline(X, notes)
            origins = timeline.origins(-ALWAYS, ALWAYS, 1, notes, "scored")
        timeline.require_windows(origins, "in the data")
        point = self._values(timeline, origins, None, (), ())["prediction"]
        sums = number_terms(timeline.actual_after(origins), point).sum(axis=(0, 1))
        return float(NUMBER_METRICS["r2"].from_sums(sums).mean())

    def predict_table(self, X: Any) -> pd.DataFrame:
        """As `predict`."""
        return self.predict(X)

    def read(self, X: Any, y: Any, notes: Notes, groups: Any = None, folds: Any = None) -> Windows:
        self._training_device()
        require_no_groups(groups)
        table = LongTable(X, self.key, self.missing_codes)
        self._roles(table)
        return Windows(table, self.index)

    @classmethod
    def read_together(cls, models: dict[str, Any], *given: Any) -> dict[str, Any]:
        first, *others = models.values()
        if differing := [
            name
            for name in ("target", "index", "key", "horizon", "missing_codes")
            if any(as_list(getattr(one, name)) != as_list(getattr(first, name)) for one in others)
        ]:
            raise InputError(
                f"The models must make the same forecasts, but {quoted(differing)} differs."
            )
        return dict.fromkeys(models, first.read(*given))

    def held_out(self, samples: Windows, splits: Sequence[Period], notes: Notes) -> list[HeldOut]:
        timeline = Timeline(samples.table, self.layout_, notes)
        context = FitContext(
            TrainOptions(), np.random.default_rng(0), self._prediction_device(), Notes()
        )
        start = self._validation_start(samples, splits[0], self.validation)
        task = self._task(timeline, start, splits[0].start, context)
        model = self.calibration_.applied(timeline, partial(self.predictor_.points, task.source))
        scorer = ForecastScorer(model, self.predictor_.loss, task, splits[0], notes)
        return [scorer.held_out(period) for period in splits]

    def result_tables(self, held: HeldOut, samples: Windows) -> dict[str, pd.DataFrame]:
        return forecast_tables(held, samples, self.layout_.roles.targets)

    def shuffles(self, X: Any, y: Any, lead: Any, notes: Notes) -> Shuffles:
        timeline = self._timeline(X, notes)
        unseen = self.first_unseen(Windows(timeline.table, self.index))
        return window_shuffles(timeline, self.predictor_, unseen, lead, notes)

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
        return {"Job": "Forecast"} | self.layout_.facts()

    def describe(self) -> dict[str, Any]:
        sizes = {"window": self.layout_.window, "horizon": self.layout_.horizon}
        return (
            super().describe()
            | sizes
            | {"step": str(self.layout_.axis), "loss": self.predictor_.loss}
        )

    def _fit(self, samples: Windows, split: Period, context: FitContext) -> None:
        interval_levels(self.level)
        table, start = samples.table, self._validation_start(samples, split, self.validation)
        self.layout_ = self._fit_layout(table, self._roles(table), start, context.notes)
        task = self._task(Timeline(table, self.layout_, context.notes), start, split.start, context)
        net = as_net(self.model)
        self._calibrate(task, recipes.fit(task, net, self.loss, self.anchor, context.options))

    def _roles(self, table: LongTable) -> Roles:
        named = {"key": self.key, "targets": self.target, "future": self.future}
        return Roles.read(table.frame, self.index, self.past, **named, static=self.static)

    def _timeline(self, X: Any, notes: Notes) -> Timeline:
        check_is_fitted(self)
        timeline = Timeline(LongTable(X, self.key, self.missing_codes), self.layout_, notes)
        timeline.require_known_series()
        timeline.warn_if_far_outside()
        return timeline

    def _validation_start(self, samples: Windows, split: Period, validation: Any) -> int:
        if split.rolls and not (is_number(validation) and validation < 1):
            validation = None
        given = (validation, as_options(self.training).validation, VALIDATION_SHARE)
        when = next(value for value in given if value is not None)
        if isinstance(when, int | float) and when == 0:
            raise InputError("`validation` cannot be 0: the intervals are calibrated on it.")
        return samples.splitter.before(split.start).cut(when, "validation")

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
        self, timeline: Timeline, start: int, until: int, context: FitContext
    ) -> ForecastTask:
        stride = whole_number(self.stride, "stride")
        train, validation = timeline.split(start, until, stride, context.rng, context.notes)
        kinds = [NumberKind.of(one, self.non_negative) for one in timeline.targets_before(until)]
        (low, high), source = interval_levels(self.level), WindowSource(timeline, context.device)
        return ForecastTask(source, train, validation, kinds, (low, 0.5, high), context.rng)

    def _calibrate(self, task: ForecastTask, predictor: ForecastNets) -> None:
        timeline, points = task.source.timeline, partial(predictor.points, task.source)
        calibration = ForecastCalibration.fit(timeline, task.validation, points, task.kinds)
        last = timeline.ticks_at(task.validation).max() + self.layout_.horizon * timeline.panel.step
        self.last_tick_ = timeline.axis.tick_on(self.layout_.axis, last)
        self.predictor_, self.calibration_, self.n_train_ = predictor, calibration, len(task.train)

    def _values(
        self, timeline: Timeline, origins: np.ndarray, level: Any, quantiles: Any, threshold: Any
    ) -> dict[str, np.ndarray]:
        grid = self.calibration_.errors[0].levels
        wanted = [number(p, "quantiles", grid[0], grid[-1] + 1e-9) for p in as_list(quantiles)]
        thresholds = [number(value, "threshold", low=-np.inf) for value in as_list(threshold)]
        names = ["lower", "upper", *(f"q_{p:g}" for p in wanted)]
        bounds = interval_levels(self.level if level is None else level)
        levels, pieces = [*bounds, *wanted, *(grid if thresholds else [])], []
        points = partial(self.predictor_.points, WindowSource(timeline, self._prediction_device()))
        forecast = self.calibration_.applied(timeline, points)
        for chunk in chunks(timeline, origins):
            point, found = forecast(chunk, levels)
            piece = {"prediction": point} | {n: found[..., i].copy() for i, n in enumerate(names)}
            for value in thresholds:
                piece[f"prob_above_{value:g}"] = chance_above(found[..., len(names) :], grid, value)
            pieces.append(piece)
        return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
