"""What the jobs on gridded fields share, whatever their target."""

from collections.abc import Callable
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
from climatorch.jobs.fields.drift import N_EOFS, Link, has_room_for_trend
from climatorch.jobs.fields.patterns import eof_scores, field_eofs
from climatorch.jobs.fields.shuffles import map_shuffles
from climatorch.jobs.fields.task import FieldTask
from climatorch.samples.maps.layout import FieldLayout
from climatorch.samples.maps.maps import LabelledMaps, Maps
from climatorch.samples.maps.scaling import MapScaler
from climatorch.scores.shuffles import Shuffles, chosen_leads, sampled
from climatorch.targets.places.columns import column_means
from climatorch.time.axis import TimeAxis
from climatorch.time.splits import Period, require_no_groups
from climatorch.training.options import TrainOptions

MAX_SHUFFLED_ORIGINS = 1000


class FieldModel(Estimator):
    kinds = ("field_model",)
    sample_name = "window"
    # The name of the loss that importance measures.
    shuffle_loss: ClassVar[str]
    target_: Any
    # The months that training had labels for. Empty if it spanned under a year, and in format 1.
    months_: tuple[int, ...] = ()
    # For a label of several steps.
    span_ = 1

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

    def first_unseen(self, samples: LabelledMaps) -> int:
        axis = self.layout_.axis
        return axis.tick_on(samples.layout.axis, axis.step_ticks(self.last_step_ + 1))

    def roles(self) -> dict[str, Any]:
        return {"columns": list(self.layout_.channels), "label": self.label_name_}

    def facts(self) -> dict[str, Any]:
        labels = {"Leads": self.leads_, "Label": self.label_name_}
        return {"Job": "Predict from a field"} | self.layout_.facts() | labels

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "n_leads": len(self.leads_),
            "window": self.predictor_.windows[-1],
        }

    def _labelled(self, layout: FieldLayout, maps: Maps, y: Any, notes: Notes) -> LabelledMaps:
        labels = self._read_labels(y, self.leads, layout.axis, maps.member_names, notes)
        if not (samples := LabelledMaps(layout, maps, labels)).has_label.any():
            raise InputError(
                f"No label lies a lead after a map: the field runs {_span(layout, maps.steps)}, "
                f"and the labels {_span(layout, labels.record.step.to_numpy())}."
            )
        return samples

    def _read_labels(
        self, y: Any, leads: Any, axis: TimeAxis, members: list[Any] | None, notes: Notes
    ) -> Any:
        raise NotImplementedError

    def _window(self) -> int | None:
        return None if self.window is None else whole_number(self.window, "window")

    def _training_part(self, samples: LabelledMaps, split: Period, notes: Notes) -> LabelledMaps:
        layout, axis = samples.layout, samples.layout.axis
        labels = samples.labels.before(axis.first_step_from(split.start))
        part = LabelledMaps(
            layout, samples.maps.take(samples.maps.steps <= labels.last_step), labels
        )
        if not part.has_label.any():
            raise InputError("No training origin has a label. Give a longer training period.")
        self.layout_, self.leads_, self.label_name_ = layout, labels.leads, labels.name
        self.last_step_, self.span_ = int(labels.last_step), labels.span
        steps = labels.targets_from(part.maps.steps.min()).step.to_numpy()
        has_years = np.ptp(steps) * axis.step_in_days() > 365
        self.months_ = tuple(np.unique(axis.step_parts(steps)[:, 1]).tolist()) if has_years else ()
        return part

    def _fit_scaler(
        self, part: LabelledMaps, vectors_of: Callable[[np.ndarray], np.ndarray], notes: Notes
    ) -> tuple[Maps, np.ndarray, Link]:
        """The standardised maps, their leading scores, and how closely they go with the target."""
        layout, labels = part.layout, part.labels
        self.scaler_ = MapScaler.fit(part.maps, layout, notes)
        maps = self._standardised(part.maps, notes)
        scores = eof_scores(field_eofs(maps, self._cell_weights(), N_EOFS), maps)
        for lag in sorted({0, min(labels.leads)}):
            later = vectors_of(labels.at(maps.members, maps.steps + lag))
            if (link := Link.of(scores, later, maps.steps, lag)).carries_drift:
                break
        if not link.carries_drift and has_room_for_trend(maps.steps, layout.axis):
            self.scaler_ = MapScaler.fit(part.maps, layout, notes, detrend=True)
            maps = self._standardised(part.maps, notes)
        has_label = replace(part, maps=maps).has_label
        is_due = maps.steps + min(self.leads_) + self.span_ - 1 <= self.last_step_
        notes.add((~has_label & is_due).sum(), "origin", "left out of training for having no label")
        self.n_train_ = int(has_label.sum())
        return maps, scores, link

    def _task(
        self, context: FitContext, maps: Maps, ahead: np.ndarray, now: np.ndarray, target: Any
    ) -> FieldTask:
        return FieldTask(
            **vars(context),
            maps=maps,
            axis=self.layout_.axis,
            cell_weights=self._cell_weights(),
            leads=self.leads_,
            ahead=ahead,
            now=now,
            target=target,
            span=self.span_,
        )

    def _held_origins(self, samples: LabelledMaps, period: Period, notes: Notes) -> np.ndarray:
        """`samples` has standardised maps."""
        start, stop = map(self.layout_.axis.first_step_from, (period.start, period.stop))
        steps = samples.maps.steps
        return self._origins(
            samples.maps, samples.has_label & (start <= steps) & (steps < stop), notes
        )

    def _outputs(self, maps: Maps, origins: np.ndarray) -> np.ndarray:
        """(origins, leads, ...)"""
        outputs = self.predictor_.outputs(
            maps, origins, self.layout_.axis, self._prediction_device()
        )
        return outputs.reshape(len(origins), len(self.leads_), -1)

    def shuffles(self, X: Any, y: Any, lead: Any, notes: Notes) -> Shuffles:
        leads, maps = chosen_leads(lead, self.leads_), self._new_maps(X, notes)
        maps = maps.take(maps.steps > self.last_step_ - self.predictor_.windows[-1]).in_memory()
        if y is None and not self.evaluation_:
            raise InputError("This fit held nothing out, so give later maps and their labels.")
        truth, vectors_of = self._explained(maps, y, notes)
        truth = truth[:, leads]
        wanted = (maps.steps > self.last_step_) & np.isfinite(truth).any(axis=(1, 2))
        origins = self._origins(maps, wanted, notes) if wanted.any() else np.flatnonzero(wanted)
        origins = sampled(origins, MAX_SHUFFLED_ORIGINS, "origin", notes)

        def losses(values: np.ndarray) -> np.ndarray:
            found = vectors_of(self._outputs(replace(maps, values=values), origins), origins)
            squares = (found[:, leads] - truth[origins]) ** 2
            return np.nan_to_num(self._shuffle_loss(squares))

        return map_shuffles(self.layout_, maps, origins, self.leads_, losses, self.shuffle_loss)

    def _explained(self, maps: Maps, y: Any, notes: Notes) -> tuple[np.ndarray, Any]:
        """The truth as (maps, leads, columns), and what gives the same of outputs and origins."""
        raise NotImplementedError

    def _shuffle_loss(self, squares: np.ndarray) -> np.ndarray:
        return column_means(squares.reshape(len(squares), -1).T)

    def _held_rows(self, maps: Maps, held: pd.DataFrame) -> np.ndarray:
        """The position of each held-out prediction among all maps and leads, or -1."""
        keys = self._keys(maps, np.arange(len(maps.steps))).drop(columns="time").astype(str)
        return pd.MultiIndex.from_frame(keys).get_indexer(
            pd.MultiIndex.from_frame(held[list(keys)].astype(str))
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

    def _is_seen(self, maps: Maps, origins: np.ndarray, notes: Notes | None = None) -> np.ndarray:
        """Mark the forecasts, by origin and lead, that are for a season which training had."""
        steps = (maps.steps[origins, None] + np.array(self.leads_)).ravel()
        is_seen = np.isin(self.layout_.axis.step_parts(steps)[:, 1], self.months_ or range(1, 13))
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


def _span(layout: FieldLayout, steps: np.ndarray) -> str:
    if not len(steps):
        return "are all missing"
    first, last = (
        layout.axis.show(layout.axis.step_ticks(at)) for at in (steps.min(), steps.max())
    )
    return f"from {first} to {last}"
