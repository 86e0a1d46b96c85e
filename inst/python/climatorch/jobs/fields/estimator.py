"""What the jobs on gridded fields share, whatever their target."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import counted, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble, grids
from climatorch.io.fields.axes import Field
from climatorch.jobs.base import Estimator, FitContext
from climatorch.jobs.fields.baselines import FieldBaselines
from climatorch.jobs.fields.nets import FieldNet
from climatorch.jobs.fields.pattern_model import PatternModel
from climatorch.jobs.fields.scoring import field_tables, scored_forecasts
from climatorch.jobs.fields.shuffles import map_shuffles
from climatorch.jobs.fields.task import FieldTask
from climatorch.jobs.fields.usual import Usual
from climatorch.nets import as_net
from climatorch.samples.maps.labels import read_labels
from climatorch.samples.maps.layout import FieldLayout
from climatorch.samples.maps.maps import LabelledMaps, Maps
from climatorch.samples.maps.scaling import MapScaler
from climatorch.scores.sheet import MODEL, HeldOut
from climatorch.scores.shuffles import Shuffles, chosen_leads, sampled
from climatorch.targets.base import Target, score_sheets
from climatorch.time.splits import Period, require_no_groups
from climatorch.training.options import TrainOptions

MAX_SHUFFLED_ORIGINS = 1000


class FieldModel(Estimator):
    kinds = ("field_model",)
    sample_name = "window"
    target_type: ClassVar[type[Target]]
    # The scores to report, and the one that `score` gives.
    metrics: ClassVar[tuple[str, ...]]
    scored_by: ClassVar[str]
    target_: Any
    # Format 1 learned the target as it was, in every season.
    usual_: Usual = Usual()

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
        return self._fit_all(X, y)

    def predict(self, X: Field) -> pd.DataFrame:
        """Forecast from each time step of the field.

        Returns
        -------
        pandas.DataFrame
            [`member`,] `origin`, `lead`, `time`, `prediction` and, for classes, `prob_<class>`.
        """
        maps, origins, outputs = self._new_outputs(X)
        table = self._keys(maps, origins).join(self.target_.predict(outputs).table())
        return table[self._is_seen(maps, origins)].reset_index(drop=True)

    def score(self, X: Field, y: Any) -> float:
        """The accuracy of classes, or R2 of numbers, over all forecasts that have a label."""
        maps, origins, outputs = self._new_outputs(X)
        truth = self._labels_ahead(maps, y, Notes(), origins)
        if not (known := np.asarray(pd.notna(truth)) & self._is_seen(maps, origins)).any():
            raise InputError("No forecast from this field has a label to be scored against.")
        terms = self.target_.predict(outputs).take(known).terms(truth[known])
        return self.target_.metrics[self.scored_by].of(terms).estimate()

    def predict_table(self, X: Field) -> pd.DataFrame:
        """As `predict`."""
        return self.predict(X)

    def read(
        self, X: Field, y: Any, notes: Notes, groups: Any = None, folds: Any = None
    ) -> LabelledMaps:
        self._training_device()
        require_no_groups(groups)
        field = assemble.standard(X, notes, lazy=True)
        layout = FieldLayout.of(field)
        return self._labelled(layout, layout.read(field), y, notes)

    @classmethod
    def read_together(cls, models: dict[str, Any], *given: Any) -> dict[str, Any]:
        """All the models read the same maps, but their leads may differ."""
        first, (y, notes) = next(iter(models.values())).read(*given), given[1:3]
        return {
            name: one._labelled(first.layout, first.maps, y, notes) for name, one in models.items()
        }

    def held_out(
        self, samples: LabelledMaps, splits: Sequence[Period], notes: Notes
    ) -> list[HeldOut]:
        axis, maps = self.layout_.axis, self._standardised(samples.maps, notes)
        has_label, results = replace(samples, maps=maps).has_label, []
        baselines = FieldBaselines(
            replace(samples, maps=maps), self.target_, self._cell_weights(), splits[0]
        )
        for period in splits:
            start, stop = map(axis.first_step_from, (period.start, period.stop))
            origins = self._origins(
                maps, has_label & (start <= maps.steps) & (maps.steps < stop), notes
            )
            is_seen = self._is_seen(maps, origins, notes)
            kept, keys, truth = scored_forecasts(
                samples, maps, origins, is_seen, self.target_, splits[0], notes
            )
            own = self.target_.predict(self._outputs(maps, origins)).take(kept)
            others = {name: one.take(kept) for name, one in baselines(origins).items()}
            usual = others["climatology"].vectors[:, 0]
            ranking, sheet = score_sheets(
                self.target_, keys, {MODEL: own} | others, truth, self.metrics, usual
            )
            table = self._keys(maps, origins)[kept].reset_index(drop=True).assign(truth=truth)
            results.append(HeldOut(ranking, {"scores": sheet}, table.join(own.table())))
        return results

    def result_tables(self, held: HeldOut, samples: LabelledMaps) -> dict[str, pd.DataFrame]:
        return field_tables(held)

    def shuffles(self, X: Any, y: Any, lead: Any, notes: Notes) -> Shuffles:
        leads, maps = chosen_leads(lead, self.leads_), self._new_maps(X, notes)
        maps = maps.take(maps.steps > self.last_step_ - self.predictor_.windows[-1]).in_memory()
        labels = self._held_out_labels(maps) if y is None else self._labels_ahead(maps, y, notes)
        truth = self.target_.as_vectors(labels)
        truth = truth.reshape(len(maps.steps), len(leads), truth.shape[1])[:, leads]
        wanted = (maps.steps > self.last_step_) & np.isfinite(truth).any(axis=(1, 2))
        origins = self._origins(maps, wanted, notes) if wanted.any() else np.flatnonzero(wanted)
        origins = sampled(origins, MAX_SHUFFLED_ORIGINS, "origin", notes)

        def losses(values: np.ndarray) -> np.ndarray:
            found = self.target_.predict(self._outputs(replace(maps, values=values), origins))
            vectors = found.vectors.reshape(len(origins), len(leads), -1)[:, leads]
            return np.nanmean(((vectors - truth[origins]) ** 2).sum(axis=2), axis=1)

        return map_shuffles(
            self.layout_, maps, origins, self.leads_, losses, self.target_.squared_error
        )

    def first_unseen(self, samples: LabelledMaps) -> int:
        axis = self.layout_.axis
        return axis.tick_on(samples.layout.axis, axis.step_ticks(self.last_step_ + 1))

    def roles(self) -> dict[str, Any]:
        return {"columns": list(self.layout_.channels), "label": self.label_name_}

    def facts(self) -> dict[str, Any]:
        labels = {"Leads": self.leads_, "Label": self.label_name_}
        labels |= self.target_.facts() if self.usual_.cycle is None else {}
        return {"Job": "Predict from a field"} | self.layout_.facts() | labels

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "n_leads": len(self.leads_),
            "window": self.predictor_.windows[-1],
        }

    def _labelled(self, layout: FieldLayout, maps: Maps, y: Any, notes: Notes) -> LabelledMaps:
        labels = read_labels(y, self.leads, layout.axis, maps.member_names, self.target_type, notes)
        if not (samples := LabelledMaps(layout, maps, labels)).has_label.any():
            raise InputError(
                f"No label lies a lead after a map: the field runs {_span(layout, maps.steps)}, "
                f"and the labels {_span(layout, labels.record.step.to_numpy())}."
            )
        return samples

    def _fit(self, samples: LabelledMaps, split: Period, context: FitContext) -> None:
        net, layout, notes = as_net(self.model), samples.layout, context.notes
        window = None if self.window is None else whole_number(self.window, "window")
        labels = samples.labels.before(layout.axis.first_step_from(split.start))
        maps = samples.maps.take(samples.maps.steps <= labels.last_step)
        if not LabelledMaps(layout, maps, labels).has_label.any():
            raise InputError("No training origin has a label. Give a longer training period.")
        self.layout_, self.leads_, self.label_name_ = layout, labels.leads, labels.name
        self.last_step_, self.scaler_ = int(labels.last_step), MapScaler.fit(maps, layout, notes)
        maps = self._standardised(maps, notes)
        ahead, now = labels.ahead(maps.members, maps.steps), labels.at(maps.members, maps.steps)
        has_label = ~np.isnan(ahead).all(axis=1)
        unlabelled = ~has_label & (maps.steps + min(self.leads_) <= self.last_step_)
        notes.add(unlabelled.sum(), "origin", "left out of training for having no label")
        self.usual_ = Usual.fit(labels, maps.steps.min(), layout.axis, layout.is_detrended)
        ahead = ahead - self.usual_.at(maps.steps[:, None] + np.array(self.leads_), layout.axis)
        now = now - self.usual_.at(maps.steps, layout.axis)
        target = self.target_type.fit(labels.as_given(ahead[~np.isnan(ahead)]))
        task = FieldTask(
            **vars(context),
            maps=maps,
            axis=layout.axis,
            cell_weights=self._cell_weights(),
            leads=labels.leads,
            ahead=target.encode(labels.as_given(ahead.ravel())).reshape(ahead.shape),
            now=target.encode(labels.as_given(now)),
            target=target,
        )
        self.n_train_ = int(has_label.sum())
        self.predictor_, self.target_ = (
            PatternModel.fit(task, window) if net is None else FieldNet.fit(task, net, window or 1)
        )

    def _standardised(self, maps: Maps, notes: Notes) -> Maps:
        return self.scaler_.transform(maps, self.layout_, notes)

    def _new_maps(self, X: Field, notes: Notes) -> Maps:
        return self._standardised(self.layout_.read(assemble.standard(X, notes, lazy=True)), notes)

    def _new_outputs(self, X: Field) -> tuple[Maps, np.ndarray, np.ndarray]:
        check_is_fitted(self)
        with reported_notes(depth=1) as notes:
            maps = self._new_maps(X, notes)
            origins = self._origins(maps, np.ones(len(maps.steps), dtype=bool), notes)
            self._is_seen(maps, origins, notes)
        return maps, origins, self._outputs(maps, origins)

    def _origins(self, maps: Maps, wanted: np.ndarray, notes: Notes) -> np.ndarray:
        """The positions of those `wanted` maps that have enough history for a forecast."""
        shortest, longest = self.predictor_.windows[0], self.predictor_.windows[-1]
        lengths = (maps.histories(longest) >= 0).cumprod(axis=1).sum(axis=1)
        enough = wanted & (lengths >= shortest)
        if not enough.any():
            raise InputError(
                f"A forecast needs {counted(shortest, 'step')} of {self.layout_.axis} in a row, "
                f"but the field has {lengths[wanted].max(initial=0)}. Give more, or fit with a "
                "shorter `window`."
            )
        notes.add(
            (wanted & ~enough).sum(), "origin", f"skipped for lacking {shortest} steps in a row"
        )
        reason = f"forecast from a shorter history than the {longest} steps that the model can use"
        notes.add((enough & (lengths < longest)).sum(), "origin", reason)
        return np.flatnonzero(enough)

    def _outputs(self, maps: Maps, origins: np.ndarray) -> np.ndarray:
        axis = self.layout_.axis
        outputs = self.predictor_.outputs(maps, origins, axis, self._prediction_device())
        if self.usual_.cycle is None:
            return outputs
        usual = self.usual_.at(maps.steps[origins, None] + np.array(self.leads_), axis)
        return outputs + (usual / self.target_.scaler.scale).reshape(outputs.shape)

    def _is_seen(self, maps: Maps, origins: np.ndarray, notes: Notes | None = None) -> np.ndarray:
        """Mark the forecasts, by origin and lead, that are for a season which training had."""
        steps = (maps.steps[origins, None] + np.array(self.leads_)).ravel()
        is_seen = self.usual_.is_seen(steps, self.layout_.axis)
        if notes is not None:
            notes.add(
                (~is_seen).sum(), "forecast", "left out, being for a season that training lacked"
            )
        return is_seen

    def _cell_weights(self) -> np.ndarray:
        return grids.area_weights(self.layout_.lat, self.layout_.lon) * self.scaler_.has_data

    def _keys(self, maps: Maps, origins: np.ndarray) -> pd.DataFrame:
        """A row for each origin and lead."""
        rows, leads = np.repeat(origins, len(self.leads_)), np.tile(self.leads_, len(origins))
        axis, steps = self.layout_.axis, maps.steps[rows]
        origin, time = (axis.table_stamps(axis.step_ticks(at)) for at in (steps, steps + leads))
        table = pd.DataFrame({"origin": origin, "lead": leads, "time": time})
        if maps.member_names is not None:
            table.insert(0, "member", pd.Index(maps.member_names)[maps.members[rows]])
        return table

    def _labels_ahead(self, maps: Maps, y: Any, notes: Notes, origins: Any = slice(None)) -> Any:
        """One for each origin and lead."""
        axis = self.layout_.axis
        labels = read_labels(y, self.leads_, axis, maps.member_names, self.target_type, notes)
        return labels.as_given(labels.ahead(maps.members[origins], maps.steps[origins]).ravel())

    def _held_out_labels(self, maps: Maps) -> pd.Series:
        if not self.evaluation_:
            raise InputError("This fit held nothing out, so give later maps and their labels.")
        rows = self._keys(maps, np.arange(len(maps.steps))).drop(columns="time").astype(str)
        held = self.evaluation_["predictions"]
        return rows.merge(held[list(rows)].astype(str).assign(truth=held.truth), "left").truth


def _span(layout: FieldLayout, steps: np.ndarray) -> str:
    if not len(steps):
        return "are all missing"
    first, last = (
        layout.axis.show(layout.axis.step_ticks(at)) for at in (steps.min(), steps.max())
    )
    return f"from {first} to {last}"
