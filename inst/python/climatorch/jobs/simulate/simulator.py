"""Simulating responses from their drivers, at one place or at many with one model."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import as_list
from climatorch.core.cluster import on_cluster
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.long_table import LongTable
from climatorch.jobs.base import Estimator, FitContext, read_once
from climatorch.jobs.simulate.baselines import baselines
from climatorch.jobs.simulate.ensemble import Simulation, SimulationModel
from climatorch.jobs.simulate.filling import added_columns, filled_table
from climatorch.jobs.simulate.fitting import fit_ensemble, learned_values
from climatorch.jobs.simulate.results import simulation_tables
from climatorch.jobs.simulate.scoring import SimulationScorer, simulated_columns
from climatorch.jobs.simulate.seen import Seen
from climatorch.jobs.simulate.shuffles import stretch_shuffles
from climatorch.samples.driven.fitting import fit_layout
from climatorch.samples.driven.layout import Inputs
from climatorch.samples.driven.records import GaugedRecords, Records
from climatorch.samples.driven.splits import Split
from climatorch.samples.plot_labels import with_level
from climatorch.samples.windows.layout import Roles
from climatorch.scores.sheet import HeldOut
from climatorch.scores.shuffles import Shuffles
from climatorch.scores.simulation import median_nse
from climatorch.targets.quantiles import interval_levels
from climatorch.time.splits import ALWAYS
from climatorch.training.options import TrainOptions, as_options


class Simulator(Estimator):
    """Simulate a response, such as river flow, from drivers such as rain, at the same steps.

    It never reads the response's past, or a driver's future. So it also serves places that were
    never gauged, and weather that has not happened.

    Parameters
    ----------
    target : column name or names
        The responses. Their gaps are neither learned nor scored.
    index : column name
        The time.
    key : column name or names, optional
        What tells places apart. They share one model.
    drivers : column names, optional
        Numbers, logicals or categories. By default all other numeric and logical columns.
    static : column names, optional
        Attributes with one value for each place. A new place is known by these alone.
    model : str, network, torch module or callable
        "auto", "linear", "lstm", "gru", "rnn", "cnn" or "mlp"; the same from `net_lstm()` and its
        kin; or your own module, from (cases, channels, steps) to (cases, targets, steps).
    members : int, optional
        How many networks are averaged. By default a few for "auto", and otherwise one.
    warm_up : int, optional
        The steps of drivers that it takes to know a place's state. By default a year's, but no
        more than a tenth of the record.
    calendar : "auto", None, or any of "day", "week", "month" and "year"
        Cycles to add as sine and cosine. "auto" takes the day and the year, where the training
        rows cover them twice.
    level : float
        The share of values that an interval should hold.
    non_negative : bool, optional
        Keep values and bounds at or above zero. By default where training saw no negative value.
    training : TrainOptions, optional
    missing_codes : float or sequence of float, optional
        As for `Forecaster`.
    random_state : int, optional

    Attributes
    ----------
    history_ : DataFrame
        The loss in each epoch.
    notes_ : DataFrame
        What was dropped, filled or skipped.
    """

    kinds = ("simulator",)
    sample_name = "step"
    shares_out_its_fit = True

    seen_: list[Seen]

    def __init__(
        self,
        target: Any = None,
        index: Hashable = None,
        key: Any = None,
        drivers: Any = None,
        static: Any = None,
        model: Any = "auto",
        *,
        members: int | None = None,
        warm_up: int | None = None,
        calendar: Sequence[str] | str | None = "auto",
        level: float = 0.9,
        non_negative: bool | None = None,
        training: TrainOptions | None = None,
        missing_codes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.target = target
        self.index = index
        self.key = key
        self.drivers = drivers
        self.static = static
        self.model = model
        self.members = members
        self.warm_up = warm_up
        self.calendar = calendar
        self.level = level
        self.non_negative = non_negative
        self.training = training
        self.missing_codes = missing_codes
        self.random_state = random_state

    def fit(self, X: Any, y: None = None, *, groups: Any = None, cluster: Any = None) -> Self:
        """Train on the data frame `X`. The workers of a Dask `cluster` train the networks."""
        with on_cluster(cluster):
            return self._fit_all(X, None, groups)

    def continue_training(
        self, X: Any, training: TrainOptions | None = None, validation: float | None = None
    ) -> Self:
        """Adapt the model to the places in `X`, from its present weights. Others stay as they are.

        Parameters
        ----------
        X : data frame
        training : TrainOptions, optional
            By default a short run, at a fifth of the usual learning rate.
        validation : float, optional
            The share of the steps that each network leaves out, to calibrate on.
        """
        with reported_notes() as notes:
            records = self._gauged(X, notes)
            inputs, options = self.layout_.inputs(records, notes), as_options(training)
            options = options if validation is None else replace(options, validation=validation)
            values = learned_values(records.responses, records.present, inputs, self.layout_, notes)
            rng = np.random.default_rng([self.seed_, len(parts := self.predictor_.parts)])
            context = FitContext(options, rng, self._prediction_device(), notes)
            earlier = parts[np.bincount(self.predictor_.owners(records.names)).argmax()]
            further = fit_ensemble(inputs, values, self.layout_, self, context, earlier)
            learned = np.isfinite(values).any(axis=1)
            self.predictor_, self.n_train_ = SimulationModel([*parts, further]), int(learned.sum())
            self.seen_ = [*self.seen_, Seen.of(records, learned, np.zeros_like(learned))]
            self.evaluation_, self.notes_ = {}, notes.table()
        return self

    def predict(self, X: Any, *, level: float | None = None) -> pd.DataFrame:
        """Simulate every step of `X`, which needs no target column.

        Returns
        -------
        DataFrame
            The key, `variable`, `time`, `prediction`, `lower`, `upper` and `is_warm`, which is
            false where too few steps of drivers precede a step.
        """
        with reported_notes() as notes:
            inputs, simulation = self._simulated(records := self._records(X), notes)
            rows = np.flatnonzero(records.present)
            is_warm = inputs.age[rows] >= self.layout_.warm_up
            notes.add(
                (~is_warm).sum(),
                "step",
                "in the warm-up or without any driver, and marked in `is_warm`",
            )
            level = self.level if level is None else level
            values = simulated_columns(simulation, rows, level)
            table = records.long(rows, self.layout_.roles.targets, **values, is_warm=is_warm)
            return with_level(table, level)

    def fill(self, X: Any, *, level: float | None = None) -> pd.DataFrame:
        """Return `X` with the gaps of each target filled. Measured values are never changed.

        A filled value is the simulation, corrected by its errors on either side of the gap. Each
        target gains the columns `<target>_filled`, `<target>_lower` and `<target>_upper`.
        """
        with reported_notes() as notes:
            records, targets = self._records(X), self.layout_.roles.targets
            actual, (inputs, simulation) = (
                records.values(targets, notes),
                self._simulated(records, notes),
            )
            is_gap = np.isnan(actual) & records.present[:, None]
            notes.add(is_gap.sum(), "missing value", "filled", targets)
            notes.add(
                is_gap[inputs.age < self.layout_.warm_up].sum(),
                "filled value",
                "in the warm-up or without any driver",
            )
            notes.add((~records.present).sum(), "step", "not filled, for having no row")
            return filled_table(
                X, records, actual, simulation, targets, self.level if level is None else level
            )

    def score(self, X: Any, y: None = None) -> float:
        """The median over places of the Nash-Sutcliffe efficiency, after the warm-up."""
        with reported_notes() as notes:
            inputs, simulation = self._simulated(records := self._gauged(X, notes), notes)
        is_warm = inputs.age >= self.layout_.warm_up
        return median_nse(
            records.responses[is_warm], simulation.point[is_warm], records.series[is_warm]
        )

    def predict_table(self, X: Any, **options: Any) -> pd.DataFrame:
        """As `predict`."""
        return self.predict(X, **options)

    def read(
        self, X: Any, y: Any, notes: Notes, groups: Any = None, folds: Any = None
    ) -> GaugedRecords:
        self._training_device()
        table = LongTable(X, self.key, self.missing_codes)
        return GaugedRecords(
            table, self.index, self._column_roles(table, groups).targets, notes, groups
        )

    @classmethod
    def read_together(cls, models: dict[str, Any], *given: Any) -> dict[str, Any]:
        return read_once(models, ("target", "index", "key", "missing_codes"), *given)

    def held_out(
        self, samples: GaugedRecords, splits: Sequence[Split], notes: Notes
    ) -> list[HeldOut]:
        inputs = self.layout_.inputs(samples, notes)
        trained = splits[0].training_rows(samples.series, samples.ticks)
        values = learned_values(samples.responses, trained, inputs, self.layout_, Notes())
        context = FitContext(
            TrainOptions(), np.random.default_rng(0), self._prediction_device(), Notes()
        )
        rivals = baselines(samples, inputs, values, self.layout_, self, context)
        simulation = self.predictor_(inputs, context.device)
        scorer = SimulationScorer(
            samples, self.layout_, inputs, simulation, rivals, self.level, notes
        )
        return [scorer.held_out(split) for split in splits]

    def result_tables(self, held: HeldOut, samples: GaugedRecords) -> dict[str, pd.DataFrame]:
        return simulation_tables(held, samples, self.layout_.roles.targets, self.level)

    def shuffles(self, X: Any, y: Any, lead: Any, notes: Notes) -> Shuffles:
        if lead is not None:
            raise InputError("A simulator has no `lead`: it answers for the drivers' own steps.")
        records = self._gauged(X, notes)
        is_seen = np.any([seen.rows(records) for seen in self.seen_], axis=0)
        actual, inputs = (
            np.where(is_seen[:, None], np.nan, records.responses),
            self.layout_.inputs(records, notes),
        )
        return stretch_shuffles(
            inputs, actual, self.layout_, self.predictor_, self._prediction_device(), notes
        )

    def first_unseen(self, samples: GaugedRecords) -> int:
        return max(seen.first_after(samples.axis) for seen in self.seen_)

    def roles(self) -> dict[str, Any]:
        roles = self.layout_.roles
        columns = [*roles.key, roles.index, *self.layout_.drivers, *roles.static]
        return {"columns": columns, "key": self.key, "index": self.index, "label": roles.targets}

    def facts(self) -> dict[str, Any]:
        places = {name for seen in self.seen_ for name in seen.places}
        return {"Job": "Simulate", "Gauged places": len(places)} | self.layout_.facts()

    def describe(self) -> dict[str, Any]:
        layout = self.layout_
        inputs = ", ".join(map(str, [*layout.drivers, *layout.roles.static]))
        return super().describe() | {
            "warm_up": layout.warm_up,
            "step": str(layout.axis),
            "inputs": inputs,
        }

    def _fit(self, samples: GaugedRecords, split: Split, context: FitContext) -> None:
        interval_levels(self.level)
        notes, places = context.notes, (samples.series, samples.ticks)
        trained = split.training_rows(*places) & samples.present
        # A place that is never measured, or the years after the last measurement, teach nothing.
        last = np.maximum.reduceat(
            np.where(trained & samples.measured.any(axis=1), samples.ticks, -ALWAYS),
            samples.offsets[:-1],
        )
        if not (trained := trained & (samples.ticks <= last[samples.series])).any():
            raise InputError("The training part has no measured response.")
        roles = self._column_roles(samples.table, samples.groups)
        self.layout_ = fit_layout(samples, roles, trained, self, notes)
        inputs = self.layout_.inputs(samples, notes)
        values = learned_values(samples.responses, trained, inputs, self.layout_, notes)
        self.predictor_ = SimulationModel(
            [fit_ensemble(inputs, values, self.layout_, self, context)]
        )
        learned = np.isfinite(values).any(axis=1)
        self.seen_, self.n_train_ = (
            [Seen.of(samples, learned, split.test_rows(*places))],
            int(learned.sum()),
        )

    def _column_roles(self, table: LongTable, groups: Any) -> Roles:
        """What `fill` adds, and the groups, are no drivers unless they are named."""
        others = [*added_columns(as_list(self.target)), *[groups] * isinstance(groups, str)]
        frame = (
            table.frame
            if self.drivers is not None
            else table.frame.drop(columns=others, errors="ignore")
        )
        return Roles.read(
            frame,
            self.index,
            self.drivers,
            key=self.key,
            targets=self.target,
            future=None,
            static=self.static,
        )

    def _records(self, X: Any) -> Records:
        check_is_fitted(self)
        return Records(LongTable(X, self.key, self.missing_codes), self.index, self.layout_.axis)

    def _gauged(self, X: Any, notes: Notes) -> GaugedRecords:
        check_is_fitted(self)
        table, layout = LongTable(X, self.key, self.missing_codes), self.layout_
        return GaugedRecords(table, self.index, layout.roles.targets, notes, fitted=layout.axis)

    def _simulated(self, records: Records, notes: Notes) -> tuple[Inputs, Simulation]:
        inputs, is_new = self.layout_.inputs(records, notes), self.predictor_.is_new(records.names)
        notes.add(is_new.sum(), "place", "simulated as never gauged", records.panel.named(is_new))
        return inputs, self.predictor_(inputs, self._prediction_device())
