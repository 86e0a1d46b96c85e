"""Predicting a number, at one place or at many, from a gridded field."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import counted, flag, number, one_of, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.core.seeds import resolve_seed
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.tables import series_names
from climatorch.jobs.base import FitContext
from climatorch.jobs.fields.baselines import FieldBaselines, regression_inputs
from climatorch.jobs.fields.climate_shift import UsualYears, read_reference
from climatorch.jobs.fields.eof_model import EofModel
from climatorch.jobs.fields.estimator import FieldModel
from climatorch.jobs.fields.modes import Modes
from climatorch.jobs.fields.nets import FieldNet
from climatorch.jobs.fields.pattern_model import PatternModel
from climatorch.jobs.fields.place_errors import Calibration
from climatorch.jobs.fields.place_fit import TrainingTargets, learned_scores
from climatorch.jobs.fields.place_forecasts import Describe, PlaceForecasts
from climatorch.jobs.fields.place_scoring import PlaceSums, Scored, place_tables, scored_baselines
from climatorch.jobs.fields.scoring import scored_forecasts
from climatorch.nets import as_net
from climatorch.samples.maps.maps import LabelledMaps, Maps
from climatorch.samples.maps.place_labels import PlaceLabels, TargetReader
from climatorch.samples.maps.places import Places
from climatorch.scores.sheet import MODEL, HeldOut
from climatorch.scores.shuffles import chosen_leads
from climatorch.scores.terciles import PLACE_METRICS
from climatorch.targets.numbers import USUAL_LEVEL, Numbers
from climatorch.targets.places.columns import column_means, place_blocks, spread_over
from climatorch.targets.places.target import described
from climatorch.targets.places.wetness import Wetness
from climatorch.targets.quantiles import interval_levels
from climatorch.time.axis import TimeAxis
from climatorch.time.splits import Period
from climatorch.training.options import TrainOptions

# Held-out predictions beyond this many rows are kept for only some places. All are scored.
KEPT_ROWS = 500_000
EXPLAINED_PLACES = 200
# Scoring holds some tens of numbers for each value.
SCORING_OVERHEAD = 4


class FieldRegressor(FieldModel):
    """Predicts a number for each lead from a gridded field: an index, stations or a map.

    Parameters
    ----------
    leads, window, model, training, random_state
        As in `FieldClassifier`. Lead 0 is downscaling.
    span : int, default 1
        The target is the mean of so many steps, and a lead counts to the first of them.
    key : str, optional
        For targets in a long table, the column of places. Any `lat` and `lon` are their positions.
    target : str, optional
        The column or variable to predict, where the targets hold several.
    non_negative : bool, optional
        By default, a target that was never negative in training is never predicted to be.

    Attributes
    ----------
    leads_ : tuple of int
    notes_, history_ : DataFrame
    """

    shuffle_loss = "MSE"
    places_ = Places.one()
    # A model of format 1 has neither.
    modes_: Modes | None = None
    usual_years_: UsualYears | None = None

    def __init__(
        self,
        leads: Any = None,
        *,
        span: int = 1,
        key: str | None = None,
        target: str | None = None,
        non_negative: bool | None = None,
        window: int | None = None,
        model: Any = "auto",
        training: TrainOptions | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            leads, window=window, model=model, training=training, random_state=random_state
        )
        self.span = span
        self.key = key
        self.target = target
        self.non_negative = non_negative

    def fit(self, X: Field, y: Any, *, key: str | None = None) -> Self:
        """Train on every origin that has a target.

        Parameters
        ----------
        X : xarray.DataArray or Dataset
            Raw values or anomalies. Maps after the last target are not used.
        y : Series, DataFrame or field
            A Series by date; a DataFrame by date with a column for each place, or with `lead_1`,
            `lead_2`, ...; a long table, with `key`; or a field on any grid. Gaps are allowed.
        key : str, optional
            Sets the parameter of that name.
        """
        return (self if key is None else self.set_params(key=key))._fit_all(X, y)

    def predict(
        self,
        X: Field,
        *,
        level: float = USUAL_LEVEL,
        terciles: bool = False,
        wet: float = 0.0,
        reference: Field | None = None,
    ) -> pd.DataFrame:
        """Predict from each time step of the field.

        Parameters
        ----------
        X : xarray.DataArray or Dataset
        level : float, default 0.9
            The share of values that the interval should cover.
        terciles : bool, default False
            Add the chances of each place's and season's lower, middle and upper third.
        wet : float, default 0
            For a target that is often zero, `prob_wet` is the chance of more than this.
        reference : xarray.DataArray or Dataset, optional
            Where `X` is from a climate model: that model's historical run, on the fit's grid. Its
            bias is removed, and its change from that run is kept.

        Returns
        -------
        pandas.DataFrame
            [`place`, `lat`, `lon`,] [`member`,] `origin`, `lead`, `time`, `prediction`, `lower`,
            `upper`, and any of `prob_wet`, `prob_below`, `prob_normal` and `prob_above`.
        """
        describe = self._describer(level, terciles, wet)
        (forecasts := self._new_forecasts(X, reference)).require_rows()
        everywhere = np.arange(len(self.places_))
        return forecasts.table(forecasts.arrays(describe, everywhere), everywhere)

    def predict_table(self, X: Field, **options: Any) -> pd.DataFrame:
        """As `predict`."""
        return self.predict(X, **options)

    def predict_field(
        self,
        X: Field,
        *,
        level: float = USUAL_LEVEL,
        terciles: bool = False,
        wet: float = 0.0,
        reference: Field | None = None,
    ) -> Any:
        """As `predict`, but as an `xarray.Dataset` on the target's grid or stations.

        Its `time` is the time that is predicted, and several leads are an axis. `write_field`
        writes it.
        """
        describe = self._describer(level, terciles, wet)
        return self._new_forecasts(X, reference).dataset(describe)

    def sample(
        self, X: Field, n: int = 1, *, reference: Field | None = None, random_state: Any = None
    ) -> pd.DataFrame:
        """Draw possible weather, with its variance, dry steps and correlation between places.

        Returns
        -------
        pandas.DataFrame
            The keys of `predict`, then `sample`, from 1 to `n`, and `value`.
        """
        self._require_errors("samples")
        (forecasts := self._new_forecasts(X, reference)).require_rows(count := whole_number(n, "n"))
        rng, everywhere = (
            np.random.default_rng(resolve_seed(random_state)),
            np.arange(len(self.places_)),
        )
        tables = [
            forecasts.table({"value": forecasts.sample(rng)}, everywhere) for _ in range(count)
        ]
        for drawn, table in enumerate(tables, 1):
            table.insert(table.shape[1] - 1, "sample", drawn)
        return pd.concat(tables, ignore_index=True)

    def score(self, X: Field, y: Any) -> float:
        """R2 over all predictions that have a target, averaged over the places."""
        forecasts = self._new_forecasts(X, None)
        everywhere = np.arange(len(self.places_))
        truth = self._truth(forecasts.maps, forecasts.origins, y, Notes(), everywhere)
        errors = (forecasts.points(everywhere) - truth).reshape(-1, len(everywhere))
        if np.isnan(errors).all():
            raise InputError("No forecast from this field has a label to be scored against.")
        truth = truth.reshape(errors.shape) + 0 * errors
        variances = column_means((truth - column_means(truth)) ** 2)
        return (
            1
            - column_means(
                column_means(errors**2) / np.where(variances > 0, variances, np.nan)
            ).item()
        )

    def skill_field(self, lead: int | None = None) -> Any:
        """The held-out scores of a lead, by default the first, in the form of `predict_field`."""
        check_is_fitted(self)
        if "by_place" not in self.evaluation_:
            raise InputError("Skill by place needs a target of several places, and a test part.")
        table = self.evaluation_["by_place"]
        table = table[(table.model == MODEL) & (table.lead == self.leads_[self._lead_at(lead)])]
        table = table.set_axis(series_names(pd.Index(table.place))).reindex(self.places_.names)
        return xarray().Dataset(
            {
                name: self.places_.as_array(table[name].to_numpy(), {}).assign_attrs(
                    units=self.places_.units if name in ("rmse", "crps") else "1"
                )
                for name in (*PLACE_METRICS, "roc_area")
            }
        )

    def pattern(self, number: int = 1, lead: int | None = None, of: str = "field") -> Any:
        """One of the patterns that the fit has learned, as a map of anomalies.

        Parameters
        ----------
        number : int, default 1
            Up to 3. The first is the pattern of the target that the model predicts most of.
        lead : int, optional
            By default the first.
        of : {"field", "target"}
            The field at the origin when the model predicts one standard deviation of that pattern,
            or the prediction itself. Each is in its own units.
        """
        self._require_errors("patterns")
        assert self.modes_ is not None
        at, n_modes = self._lead_at(lead), self.modes_.maps.shape[1]
        if (mode := whole_number(number, "number") - 1) >= n_modes:
            raise InputError(
                f"`number` is {mode + 1}, but the fit has {counted(n_modes, 'pattern')}."
            )
        if one_of(of, "of", ("field", "target")) == "field":
            scales = np.where(self.scaler_.has_data, self.scaler_.channels.scale, np.nan)
            found = self.layout_.as_field(self.modes_.maps[at, mode] * scales)
        else:
            values = self.target_.departures(self.modes_.outputs[at, [mode]], slice(None))[0]
            found = self.places_.as_array(values * column_means(self.target_.climate.scales), {})
            found = found.rename(self.label_name_).assign_attrs(units=self.places_.units)
        return found.assign_attrs(anomaly_base="the training years")

    def held_out(
        self, samples: LabelledMaps, splits: Sequence[Period], notes: Notes
    ) -> list[HeldOut]:
        labels = cast(PlaceLabels, samples.labels).at_places(self.places_)
        samples = LabelledMaps(samples.layout, self._standardised(samples.maps, notes), labels)
        inputs = regression_inputs(samples, self._cell_weights(), splits[0])
        return [self._held_out(samples, inputs, period, splits[0], notes) for period in splits]

    def result_tables(self, held: HeldOut, samples: LabelledMaps) -> dict[str, pd.DataFrame]:
        return place_tables(held)

    def roles(self) -> dict[str, Any]:
        return super().roles() | {"key": self.key}

    def facts(self) -> dict[str, Any]:
        span = {"Mean of": counted(self.span_, "step")} if self.span_ > 1 else {}
        return super().facts() | self.places_.facts() | span

    def _read_labels(
        self, y: Any, leads: Any, axis: TimeAxis, members: list[Any] | None, notes: Notes
    ) -> PlaceLabels:
        return TargetReader(self.key, self.target, self.span)(y, leads, axis, members, notes)

    def _fit(self, samples: LabelledMaps, split: Period, context: FitContext) -> None:
        Numbers.require_suitable(context.options.class_weights)
        net, window, notes = as_net(self.model), self._window(), context.notes
        part = self._training_part(samples, split, notes)
        self.first_step_ = int(part.maps.steps.min())
        training = TrainingTargets.of(
            cast(PlaceLabels, part.labels), self.first_step_, part.layout.axis, notes
        )
        labels, self.places_ = training.labels, training.labels.places
        some = spread_over(len(self.places_), EXPLAINED_PLACES)
        anomalies = training.standardised(training.climate(blocks=[some]), some)
        maps, scores, link = self._fit_scaler(part, partial(training.for_maps, anomalies), notes)
        # An index that the field shows is best forecast from how the field evolves.
        evolves = net is None and self.places_.is_one and link.shows_target and max(self.leads_) > 0
        target, learned = learned_scores(
            training, maps, scores, link, part.layout.is_detrended, evolves
        )
        ahead = np.hstack(
            [training.for_maps(learned, one) for one in labels.ahead(maps.members, maps.steps).T]
        )
        now = training.for_maps(learned, labels.at(maps.members, maps.steps))[:, 0]
        task = self._task(context, maps, ahead, now, Numbers.fit(learned.ravel()))
        if net is None:
            self.predictor_, held = (PatternModel if evolves else EofModel).fit(task, window)
        else:
            self.predictor_, held = FieldNet.fit(task, net, window or 1)
        held = held.reshape(len(held), len(self.leads_), -1)
        self.target_ = Calibration(target, training, maps, held).calibrated(self.non_negative)
        origins = np.flatnonzero(task.usable(self.predictor_.windows[0]).any(axis=1))
        signs = np.ones(1) if target.loadings is None else target.loadings.mean(axis=1)
        self.modes_ = Modes.of(maps, origins, self._outputs(maps, origins), signs)
        self.usual_years_ = UsualYears.of(maps, self.layout_)

    def _held_out(
        self, samples: LabelledMaps, inputs: np.ndarray, period: Period, first: Period, notes: Notes
    ) -> HeldOut:
        maps, labels, n_places = samples.maps, cast(PlaceLabels, samples.labels), len(self.places_)
        origins = self._held_origins(samples, period, notes)
        some = partial(labels.numbers, places=spread_over(n_places, EXPLAINED_PLACES))
        is_seen = self._is_seen(maps, origins, notes)
        kept, keys, known = scored_forecasts(samples, origins, is_seen, some, first, notes)
        rows = np.full(kept.shape, np.nan)
        rows[kept] = known
        forecasts, sums = self._forecasts(maps, origins), PlaceSums(keys, self.leads_, n_places)
        for block in place_blocks(n_places, max(len(maps.steps), SCORING_OVERHEAD * len(origins))):
            baselines = FieldBaselines(
                samples, partial(labels.numbers, places=block), inputs, first
            )
            for at, own in enumerate(rows.reshape(len(origins), -1).T):
                if (has_label := ~np.isnan(own)).any():
                    forecast, season = forecasts.at(at, block, has_label)
                    others = scored_baselines(
                        baselines, origins[has_label], self.leads_[at], season
                    )
                    scored = {MODEL: Scored.of(forecast, season)} | others
                    sums.add(at, block, labels.numbers(own[has_label], block), season, scored)
        shown = spread_over(n_places, max(1, KEPT_ROWS // len(rows)))
        notes.add(
            n_places - len(shown), "place", "scored, but left out of the table of predictions"
        )
        has_terciles = self.target_.errors is not None and (
            self.span_ > 1 or not self.places_.is_one
        )
        arrays = forecasts.arrays(self._describer(USUAL_LEVEL, has_terciles, 0), shown)
        truth = labels.numbers(rows, shown).reshape(arrays["prediction"].shape)
        table = forecasts.table({"truth": truth + 0 * arrays["prediction"]} | arrays, shown)
        return sums.held_out(table, self.places_)

    def _forecasts(self, maps: Maps, origins: np.ndarray, outputs: Any = None) -> PlaceForecasts:
        outputs = self._outputs(maps, origins) if outputs is None else outputs
        axis, keys = self.layout_.axis, self._keys(maps, origins)
        return PlaceForecasts(
            self.target_, self.places_, axis, self.leads_, maps, origins, keys, outputs
        )

    def _new_forecasts(self, X: Field, reference: Field | None) -> PlaceForecasts:
        check_is_fitted(self)
        with reported_notes(depth=1) as notes:
            model = self if reference is None else self._for_model(reference, notes)
            maps = model._new_maps(X, notes)
            if reference is None and self.usual_years_ is not None:
                self.usual_years_.note_shift(maps, self.layout_, notes)
            origins = model._origins(maps, np.ones(len(maps.steps), dtype=bool), notes)
            model._is_seen(maps, origins, notes)
        return model._forecasts(maps, origins)

    def _for_model(self, reference: Field, notes: Notes) -> Self:
        """This fit as it reads a climate model: against that model's climate, in its calendar."""
        self._require_errors("a `reference`")
        model, trained = copy.copy(self), np.array([self.first_step_, self.last_step_])
        model.layout_, maps = read_reference(reference, self.layout_, trained, notes)
        model.scaler_ = self.scaler_.centred_on(maps, model.layout_.axis)
        # What the stations did by themselves says nothing of a model's years.
        model.target_ = self.target_.without_trend()
        maps = model._standardised(maps, Notes())
        origins = model._origins(maps, np.ones(len(maps.steps), dtype=bool), Notes())
        model.target_ = model._forecasts(maps, origins).without_bias()
        return model

    def _describer(self, level: float, terciles: bool, wet: float) -> Describe:
        check_is_fitted(self)
        interval_levels(level)
        if flag(terciles, "terciles"):
            self._require_errors("terciles")
        if self.target_.errors is None:
            return lambda forecast, _: {"prediction": forecast.point}
        threshold = number(wet, "wet") if isinstance(self.target_.errors, Wetness) else None
        return partial(described, level=level, terciles=terciles, wet=threshold)

    def _require_errors(self, wanted: str) -> None:
        check_is_fitted(self)
        if self.target_.errors is None:
            raise InputError(f"This model was saved by version 0.1. Fit it again for {wanted}.")

    def _lead_at(self, lead: int | None) -> int:
        return int(chosen_leads(lead, self.leads_).argmax())

    def _truth(
        self, maps: Maps, origins: Any, y: Any, notes: Notes, places: np.ndarray
    ) -> np.ndarray:
        """(origins, leads, places)"""
        labels = self._read_labels(y, self.leads_, self.layout_.axis, maps.member_names, notes)
        rows = labels.ahead(maps.members[origins], maps.steps[origins])
        return (
            labels.at_places(self.places_)
            .numbers(rows.ravel(), places)
            .reshape(*rows.shape, len(places))
        )

    def _explained(self, maps: Maps, y: Any, notes: Notes) -> tuple[np.ndarray, Any]:
        if y is None:
            held = self.evaluation_["predictions"]
            codes, names = pd.factorize(held.get("place", pd.Series("", held.index)))
            places = self.places_.names.get_indexer(series_names(names))[:EXPLAINED_PLACES]
            rows, truth = (
                self._held_rows(maps, held),
                np.full((len(maps.steps), len(self.leads_), len(places)), np.nan),
            )
            used = (rows >= 0) & (codes < len(places))
            truth.reshape(-1, len(places))[rows[used], codes[used]] = held.truth[used]
            truth, places = truth[..., places >= 0], places[places >= 0]
        else:
            places = spread_over(len(self.places_), EXPLAINED_PLACES)
            truth = self._truth(maps, slice(None), y, notes, places)
        return truth, lambda outputs, origins: self._forecasts(maps, origins, outputs).points(
            places
        )
