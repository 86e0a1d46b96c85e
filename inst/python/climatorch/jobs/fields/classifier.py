"""Predicting a class, for each lead, from a gridded field."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields.axes import Field
from climatorch.jobs.base import FitContext
from climatorch.jobs.fields.baselines import FieldBaselines, regression_inputs
from climatorch.jobs.fields.class_chances import ClassChances
from climatorch.jobs.fields.estimator import FieldModel
from climatorch.jobs.fields.nets import FieldNet
from climatorch.jobs.fields.pattern_model import PatternModel
from climatorch.jobs.fields.scoring import field_tables, scored_forecasts
from climatorch.nets import as_net
from climatorch.samples.maps.labels import DatedLabels, read_labels
from climatorch.samples.maps.maps import LabelledMaps, Maps
from climatorch.scores.sheet import MODEL, HeldOut
from climatorch.targets.base import Prediction, score_sheets
from climatorch.targets.classes import Classes
from climatorch.time.axis import TimeAxis
from climatorch.time.splits import Period

METRICS = ("accuracy", "brier_score")
# No class is ever ruled out by a baseline.
LEAST_CHANCE = 1e-3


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

    shuffle_loss = Classes.squared_error

    @property
    def classes_(self) -> np.ndarray:
        return self.target_.seen

    def predict_proba(self, X: Field) -> pd.DataFrame:
        """Return a column for each of `classes_`, indexed by [member,] origin and lead."""
        maps, origins, outputs = self._new_outputs(X)
        index = pd.MultiIndex.from_frame(self._keys(maps, origins).drop(columns="time"))
        table = pd.DataFrame(self.target_.probabilities(outputs), index, self.classes_)
        return table[self._is_seen(maps, origins)]

    def predict(self, X: Field) -> pd.DataFrame:
        """Forecast from each time step of the field.

        Returns
        -------
        pandas.DataFrame
            [`member`,] `origin`, `lead`, `time`, `prediction` and `prob_<class>`.
        """
        maps, origins, outputs = self._new_outputs(X)
        table = self._keys(maps, origins).join(self.target_.predict(outputs).table())
        return table[self._is_seen(maps, origins)].reset_index(drop=True)

    def predict_table(self, X: Field) -> pd.DataFrame:
        """As `predict`."""
        return self.predict(X)

    def score(self, X: Field, y: Any) -> float:
        """The accuracy over all forecasts that have a label."""
        maps, origins, outputs = self._new_outputs(X)
        truth = self._labels_ahead(maps, y, Notes(), origins)
        if not (known := np.asarray(pd.notna(truth)) & self._is_seen(maps, origins)).any():
            raise InputError("No forecast from this field has a label to be scored against.")
        terms = self.target_.predict(outputs).take(known).terms(truth[known])
        return self.target_.metrics["accuracy"].of(terms).estimate()

    def held_out(
        self, samples: LabelledMaps, splits: Sequence[Period], notes: Notes
    ) -> list[HeldOut]:
        maps, labels, results = self._standardised(samples.maps, notes), samples.labels, []
        samples = replace(samples, maps=maps)
        inputs = regression_inputs(samples, self._cell_weights(), splits[0])
        baselines = FieldBaselines(
            samples, partial(_indicators, labels, self.target_), inputs, splits[0]
        )
        for period in splits:
            origins = self._held_origins(samples, period, notes)
            is_seen = self._is_seen(maps, origins, notes)
            kept, keys, truth = scored_forecasts(
                samples, origins, is_seen, baselines.vectors_of, splits[0], notes
            )
            own, truth = (
                self.target_.predict(self._outputs(maps, origins)).take(kept),
                labels.as_given(truth),
            )
            by_lead = [baselines(origins, lead) for lead in self.leads_]
            found = {
                name: self._baseline([one[name] for one in by_lead]).take(kept)
                for name in by_lead[0]
            }
            ranking, sheet = score_sheets(self.target_, keys, {MODEL: own} | found, truth, METRICS)
            table = self._keys(maps, origins)[kept].reset_index(drop=True).assign(truth=truth)
            results.append(HeldOut(ranking, {"scores": sheet}, table.join(own.table())))
        return results

    def result_tables(self, held: HeldOut, samples: LabelledMaps) -> dict[str, pd.DataFrame]:
        return field_tables(held)

    def facts(self) -> dict[str, Any]:
        return super().facts() | self.target_.facts()

    def _read_labels(
        self, y: Any, leads: Any, axis: TimeAxis, members: list[Any] | None, notes: Notes
    ) -> DatedLabels:
        return read_labels(y, leads, axis, members, Classes.read, notes)

    def _fit(self, samples: LabelledMaps, split: Period, context: FitContext) -> None:
        net, window = as_net(self.model), self._window()
        part = self._training_part(samples, split, context.notes)
        labels, codes = part.labels, part.labels.ahead(part.maps.members, part.maps.steps)
        target = Classes.fit(labels.as_given(codes[~np.isnan(codes)]))
        maps, _, link = self._fit_scaler(part, partial(_indicators, labels, target), context.notes)
        ahead, now = (
            target.encode(labels.as_given(one.ravel())).reshape(one.shape)
            for one in (labels.ahead(maps.members, maps.steps), labels.at(maps.members, maps.steps))
        )
        task, self.target_ = self._task(context, maps, ahead, now, target), target
        if net is None and not link.carries_drift and context.options.class_weights is None:
            self.predictor_ = ClassChances.fit(task, window)
            return
        if net is None:
            self.predictor_, _ = PatternModel.fit(task, window)
            return
        self.predictor_, outputs = FieldNet.fit(task, net, window or 1)
        if (held := ~np.isnan(outputs[:, 0])).any():
            self.target_ = target.calibrated(outputs[held], ahead[held], maps.steps[held])

    def _baseline(self, by_lead: list[np.ndarray]) -> Prediction:
        chances = np.maximum(np.stack(by_lead, axis=1), LEAST_CHANCE)
        chances = chances.reshape(-1, chances.shape[2])
        return self.target_.from_vectors(chances / chances.sum(axis=1, keepdims=True))

    def _labels_ahead(self, maps: Maps, y: Any, notes: Notes, origins: Any = slice(None)) -> Any:
        """One for each origin and lead."""
        labels = self._read_labels(y, self.leads_, self.layout_.axis, maps.member_names, notes)
        return labels.as_given(labels.ahead(maps.members[origins], maps.steps[origins]).ravel())

    def _explained(self, maps: Maps, y: Any, notes: Notes) -> tuple[np.ndarray, Any]:
        shape = len(maps.steps), len(self.leads_)
        if y is None:
            held = self.evaluation_["predictions"]
            rows = self._held_rows(maps, held)
            labels = (
                held.truth[rows >= 0].set_axis(rows[rows >= 0]).reindex(range(math.prod(shape)))
            )
        else:
            labels = self._labels_ahead(maps, y, notes)

        def vectors_of(outputs: np.ndarray, origins: np.ndarray) -> np.ndarray:
            return self.target_.predict(outputs).vectors.reshape(len(origins), shape[1], -1)

        truth = self.target_.as_vectors(labels)
        return truth.reshape(*shape, truth.shape[1]), vectors_of

    def _shuffle_loss(self, squares: np.ndarray) -> np.ndarray:
        return super()._shuffle_loss(squares.sum(axis=2))


def _indicators(labels: DatedLabels, target: Classes, codes: np.ndarray) -> np.ndarray:
    return target.as_vectors(labels.as_given(codes))
