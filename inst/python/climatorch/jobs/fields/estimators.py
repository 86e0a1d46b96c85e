"""The estimators that predict a class or a value, for each lead, from a gridded field."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import counted, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble, axes
from climatorch.io.fields.axes import Field
from climatorch.jobs.base import Estimator
from climatorch.jobs.cases.nets import ClassTask
from climatorch.jobs.fields.nets import FieldNet
from climatorch.jobs.fields.pattern_model import PatternModel
from climatorch.jobs.fields.task import FieldPredictor, FieldTask
from climatorch.nets import as_net
from climatorch.samples.cases.cases import LabelledCases
from climatorch.samples.maps.labels import Targets, read_targets
from climatorch.samples.maps.maps import FieldLayout, Maps, MapScaler
from climatorch.samples.scaling import Scaler
from climatorch.targets.classes import Classes, prediction_table
from climatorch.time import calendars
from climatorch.training.options import TrainOptions, as_options


class FieldModel(Estimator):
    """Reading, fitting and forecasting are separate steps, so that an evaluation reads once."""

    gives_classes: ClassVar[bool]
    predictor_: FieldPredictor

    def __init__(
        self,
        leads: Any = None,
        *,
        window: int | None = None,
        model: Any = "auto",
        training: TrainOptions | None = None,
        random_state: Any = None,
    ) -> None:
        self.leads = leads
        self.window = window
        self.model = model
        self.training = training
        self.random_state = random_state

    def fit(self, X: Field, y: Any) -> Self:
        """Train on every origin that has a label.

        Parameters
        ----------
        X : xarray.DataArray or Dataset
            Raw values or anomalies. Maps after the last label are not used.
        y : Series indexed by date, or DataFrame of `date, lead_1, lead_2, ...`
            With a `member` level or column where ensemble members have labels of their own.
        """
        with reported_notes() as notes:
            return self.fit_maps(*self.read_labelled(X, y, notes), notes)

    def predict(self, X: Field) -> pd.DataFrame:
        """Forecast from each time step of the field.

        Returns
        -------
        pandas.DataFrame
            [`member`,] `origin`, `lead`, `time`, `prediction` and, for classes, `prob_<class>`.
        """
        check_is_fitted(self)
        with reported_notes() as notes:
            maps = self.standardise(
                self.layout_.read(assemble.standard(X, notes, lazy=True)), notes
            )
            origins = self.origins(maps, np.ones(len(maps.ticks), dtype=bool), notes)
            return self.forecast_table(maps, origins, self.outputs(maps, origins))

    def read_labelled(self, X: Field, y: Any, notes: Notes) -> tuple[FieldLayout, Maps, Targets]:
        """Place the field and its labels on one clock. Nothing here is learned from values."""
        self._training_device()
        field = assemble.standard(X, notes, lazy=True)
        layout = FieldLayout.of(field)
        maps = layout.read(field)
        return layout, maps, self.read_labels(layout, maps, y, notes)

    def read_labels(self, layout: FieldLayout, maps: Maps, y: Any, notes: Notes) -> Targets:
        targets = read_targets(
            y, self.leads, layout.clock, maps.member_names, self.gives_classes, notes
        )
        if np.isnan(targets.ahead(maps.members, maps.ticks)).all():
            raise InputError(
                f"No label lies a lead after a map: the field runs {_span(layout, maps.ticks)}, "
                f"and the labels {_span(layout, targets.record.tick.to_numpy())}."
            )
        return targets

    def fit_maps(self, layout: FieldLayout, maps: Maps, targets: Targets, notes: Notes) -> Self:
        rng, device = self._start_fit()
        net, options = as_net(self.model), as_options(self.training)
        window = None if self.window is None else whole_number(self.window, "window")
        last_label = targets.last_tick
        maps = maps.take(maps.ticks <= last_label)
        if np.isnan(targets.ahead(maps.members, maps.ticks)).all():
            raise InputError("No training origin has a label. Give a longer training period.")
        self.layout_, self.leads_, self.label_name_ = layout, targets.leads, targets.name
        self.last_tick_, self.scaler_ = int(last_label), MapScaler.fit(maps, layout, notes)
        maps = self.standardise(maps, notes)
        ahead = targets.ahead(maps.members, maps.ticks)
        self.n_train_ = int((~np.isnan(ahead)).any(axis=1).sum())
        unlabelled = np.isnan(ahead).all(axis=1) & (maps.ticks + min(self.leads_) <= last_label)
        notes.add(unlabelled.sum(), "origin", "left out of training for having no label")
        known = targets.as_given(ahead[~np.isnan(ahead)])
        class_task = self._learn_target(known, options, rng, device, notes)
        task = FieldTask(
            maps,
            layout.clock,
            axes.area_weights(layout.lat, layout.lon) * self.scaler_.has_data,
            targets.leads,
            self._encode(ahead),
            self._encode(targets.at(maps.members, maps.ticks)),
            class_task,
            options,
            rng,
            device,
            notes,
        )
        self.predictor_ = (
            PatternModel.fit(task, window) if net is None else FieldNet.fit(task, net, window or 1)
        )
        self.notes_ = notes.table()
        return self

    def standardise(self, maps: Maps, notes: Notes) -> Maps:
        return self.scaler_.transform(maps, self.layout_, notes)

    def origins(self, maps: Maps, wanted: np.ndarray, notes: Notes) -> np.ndarray:
        """The positions of those `wanted` maps that have enough history for a forecast."""
        shortest, longest = self.predictor_.windows[0], self.predictor_.windows[-1]
        lengths = (maps.histories(longest) >= 0).cumprod(axis=1).sum(axis=1)
        enough = wanted & (lengths >= shortest)
        if not enough.any():
            raise InputError(
                f"A forecast needs {counted(shortest, 'step')} of {self.layout_.clock} in a row, "
                f"but the field has {lengths[wanted].max(initial=0)}. Give more, or fit with a "
                "shorter `window`."
            )
        notes.add(
            (wanted & ~enough).sum(), "origin", f"skipped for lacking {shortest} steps in a row"
        )
        reason = f"forecast from a shorter history than the {longest} steps that the model can use"
        notes.add((enough & (lengths < longest)).sum(), "origin", reason)
        return np.flatnonzero(enough)

    def outputs(self, maps: Maps, origins: np.ndarray) -> np.ndarray:
        """From standardised maps: (origins, leads, levels) probabilities, or one value each."""
        found = self.predictor_.outputs(
            maps, origins, self.layout_.clock, self._prediction_device()
        )
        return self._decode(found.reshape(-1, found.shape[2])).reshape(*found.shape[:2], -1)

    def forecast_table(self, maps: Maps, origins: np.ndarray, outputs: np.ndarray) -> pd.DataFrame:
        keys = self.forecast_keys(maps, origins)
        return keys.join(self._prediction_columns(outputs.reshape(len(keys), -1)))

    def forecast_keys(self, maps: Maps, origins: np.ndarray) -> pd.DataFrame:
        rows, leads = np.repeat(origins, len(self.leads_)), np.tile(self.leads_, len(origins))
        clock, ticks = self.layout_.clock, maps.ticks[rows]
        origin, time = (calendars.table_times(clock.times(t)) for t in (ticks, ticks + leads))
        table = pd.DataFrame({"origin": origin, "lead": leads, "time": time})
        if maps.member_names is not None:
            table.insert(0, "member", pd.Index(maps.member_names)[maps.members[rows]])
        return table

    @property
    def history_(self) -> pd.DataFrame:
        """The loss in each epoch. It has no rows for "auto", which is solved without epochs."""
        if self._trained_nets():
            return super().history_
        types = {
            "net": int,
            "epoch": int,
            "train_loss": float,
            "validation_loss": float,
            "kept": bool,
        }
        return pd.DataFrame(columns=list(types)).astype(types)

    def describe(self) -> dict[str, Any]:
        if isinstance(self.predictor_, PatternModel):
            size = {"n_weights": self.predictor_.n_weights, "epochs": 0}
            facts = {"model": "auto", **size, "device": "cpu", "seed": self.seed_}
        else:
            facts = super().describe()
        sizes = {"n_leads": len(self.leads_), "window": self.predictor_.windows[-1]}
        return facts | sizes | {"n_train": self.n_train_}

    def input_columns(self) -> list[Any]:
        """The variables, by level where there are several, that prediction reads."""
        return list(self.layout_.channels)

    def _trained_nets(self) -> list[Any]:
        return [self.predictor_.trained] if isinstance(self.predictor_, FieldNet) else []

    def _learn_target(self, known: Any, options: TrainOptions, *context: Any) -> ClassTask | None:
        raise NotImplementedError

    def _encode(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _decode(self, outputs: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _prediction_columns(self, outputs: np.ndarray) -> pd.DataFrame:
        raise NotImplementedError


def _span(layout: FieldLayout, ticks: np.ndarray) -> str:
    if not len(ticks):
        return "are all missing"
    first, last = map(
        calendars.time_label, layout.clock.times(np.array([ticks.min(), ticks.max()]))
    )
    return f"from {first} to {last}"


class FieldClassifier(FieldModel):
    """Predicts a class, with probabilities, for each lead from a gridded field.

    Parameters
    ----------
    leads : int or sequence of int, optional
        Counted in the field's time steps. By default those that the labels' columns name, or 1-3.
    window : int, optional
        How many steps, up to the origin, a forecast needs. By default a network takes one, and
        "auto" uses up to 24 where it has them, and can forecast from one.
    model : "auto", a network or its name, or a torch module, default "auto"
    training : TrainOptions, optional
    random_state : int, optional

    Attributes
    ----------
    classes_ : ndarray
    leads_ : tuple of int
    notes_, history_ : DataFrame
    """

    gives_classes = True

    @property
    def classes_(self) -> np.ndarray:
        return self.labels_.seen

    def _learn_target(self, known: Any, options: TrainOptions, *context: Any) -> ClassTask:
        self.labels_ = Classes.of(known)
        each = np.arange(len(known))
        labelled = LabelledCases(None, known, each, each, self.label_name_)
        return ClassTask(labelled, self.labels_, options, *context)

    def _encode(self, values: np.ndarray) -> np.ndarray:
        outputs = pd.Index(self.labels_.seen).get_indexer(self.labels_.levels)
        codes = np.append(outputs, -1)[np.nan_to_num(values, nan=-1).astype(int)]
        return np.where(codes < 0, np.nan, codes)

    def _decode(self, outputs: np.ndarray) -> np.ndarray:
        return self.labels_.by_level(outputs)

    def _prediction_columns(self, outputs: np.ndarray) -> pd.DataFrame:
        return prediction_table(outputs, self.labels_.levels)


class FieldRegressor(FieldModel):
    """Predicts a number, such as an index, for each lead from a gridded field.

    Parameters
    ----------
    leads, window, model, training, random_state
        As in `FieldClassifier`.

    Attributes
    ----------
    leads_ : tuple of int
    notes_, history_ : DataFrame
    """

    gives_classes = False

    def _learn_target(self, known: Any, options: TrainOptions, *context: Any) -> None:
        if options.class_weights is not None:
            raise InputError("`class_weights` is for classes, but the target is a number.")
        self.target_scaler_ = Scaler.fit([known])

    def _encode(self, values: np.ndarray) -> np.ndarray:
        return self.target_scaler_.transform(values)

    def _decode(self, outputs: np.ndarray) -> np.ndarray:
        return outputs * self.target_scaler_.scale + self.target_scaler_.centre

    def _prediction_columns(self, outputs: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame({"prediction": outputs[:, 0]})
