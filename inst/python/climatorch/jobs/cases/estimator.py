"""What the jobs that give one answer for each case share, whatever their inputs and target."""

import os
import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, ClassVar, Self

import joblib
import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import is_number
from climatorch.core.cluster import on_cluster
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble, grids, select
from climatorch.io.fields.axes import Field
from climatorch.io.fields.map_files import MapFile
from climatorch.io.fields.scene_grid import SceneGrid, require_one_member
from climatorch.io.missing import Codes, stated_codes
from climatorch.io.tables import series_names
from climatorch.jobs.base import Estimator, FitContext
from climatorch.jobs.cases.maps.mapping import Reference, write_map
from climatorch.jobs.cases.maps.result import Map
from climatorch.jobs.cases.maps.scene import Painter, Scene
from climatorch.jobs.cases.task import CaseTask
from climatorch.samples.cases.labelled import CaseSplit, LabelledCases
from climatorch.samples.cases.roles import is_column_name
from climatorch.samples.scaling import Scaler
from climatorch.scores.sheet import MODEL, HeldOut, ScoreSheet, columns_first
from climatorch.scores.shuffles import ShuffledInput, Shuffles, sampled
from climatorch.targets.base import Target, score_sheets
from climatorch.training.options import TrainOptions

MAX_SHUFFLED_CASES = 1000


class CaseModel(Estimator):
    """A job adds its way to read cases, and its `target_type` with that target's baselines."""

    job_title: ClassVar[str]
    target_type: ClassVar[type[Target]]
    metrics: ClassVar[tuple[str, ...]]
    max_shuffled: ClassVar[int] = MAX_SHUFFLED_CASES
    missing_codes: Any
    target_: Any

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on all labelled cases.

        Parameters
        ----------
        X : array, list, data frame or folder
            The cases, in any form that the class describes.
        y : array-like of shape (cases,), Series indexed by id, or column name
        groups : like `y`, optional
            Cases of one group stay on one side of any validation split.
        """
        return self._fit_all(X, y, groups)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Return `id`, `prediction`, and `prob_<class>` or `lower` and `upper`, for each case."""
        ids, outputs = self._new_outputs(X)
        table = self.target_.predict(outputs).table()
        table.insert(0, "id", ids.to_flat_index())
        return table

    def predict_map(
        self,
        field: Field,
        path: str | os.PathLike[str],
        *,
        time: Any = None,
        bands: Sequence[str] | str | None = None,
        scale: float | None = None,
        tile: int | None = None,
        reference: Any = None,
        crs: Any = None,
        cluster: Any = None,
    ) -> Map:
        """Predict every pixel of a raster, or every cell of a field, and write the map.

        Call it again after a run has stopped, and it goes on from there.

        Parameters
        ----------
        field : xarray.DataArray
            From `read_field`. With `lazy` it may have any size.
        path : path
            "map.tif" gives a Cloud Optimized GeoTIFF, with the probabilities in
            "map_probabilities.tif". "map.nc" gives one NetCDF file.
        time : date, or (first, last), optional
            The dates to use, where the field has more than the model reads.
        bands : list of str, optional
            The field's names for the model's variables, in the model's order. By default they are
            matched by name.
        scale : float, optional
            What to multiply the values by. By default a factor of 10,000 either way is found.
        tile : int, optional
            For an image model, the side of a tile in pixels. By default that of training.
        reference : DataFrame, optional
            A random sample of points, as for `sample_field`, with their true class in `label` or in
            the column that the fit had. It gives the map's accuracy and corrected areas.
        crs : str or int, optional
            That of `reference`.
        cluster : str or dask.distributed.Client, optional
            Its workers read and predict the chunks.

        Returns
        -------
        Map
        """
        check_is_fitted(self)
        with reported_notes() as notes, on_cluster(cluster):
            field = assemble.standard(field, notes, lazy=True)
            require_one_member(field)
            if time is not None:
                inside = select.in_period(select.require_dates(field), time)
                field = grids.take(field, "time", np.flatnonzero(inside))
            grid, field = SceneGrid.of(field)
            classes = series_names(pd.Index(getattr(self, "classes_", [])))
            file = MapFile(Path(path).expanduser().resolve(), grid, classes)
            if reference is not None:
                reference = Reference.of(reference, grid, crs, self.label_name_, classes, notes)
            scene, painter, training = self._painter(field, bands, tile, notes)
            scales = scene.scales(training, scale, notes)
            job = {
                "name": str(self.label_name_),
                "model": joblib.hash(self.to_bytes()),
                "tile": str(tile),
            }
            return write_map(scene, painter, scales, file, job, reference, notes)

    def read(
        self, X: Any, y: Any, notes: Notes, groups: Any = None, folds: Any = None
    ) -> LabelledCases:
        # Reading may take minutes, so a missing device is reported first.
        self._training_device()
        reserved: list[Hashable] = [role for role in (y, groups, folds) if is_column_name(role)]
        reader, cases, labels, groups = self._read_training(
            X, _as_column(y), groups, reserved, notes
        )
        given = None if folds is None or is_number(folds) else self.per_case(X, folds, "folds")
        labelled = LabelledCases.of(cases, labels, groups, self.target_type, notes, self._codes())
        return replace(labelled, reader=reader, given_folds=given)

    @classmethod
    def read_together(cls, models: dict[str, Any], *given: Any) -> dict[str, Any]:
        """Models that need the same features share them. All keep the cases that all can use."""
        needs = {name: repr(model._reading_needs()) for name, model in models.items()}
        read = super().read_together({need: models[name] for name, need in needs.items()}, *given)
        ids = {need: labelled.cases.ids for need, labelled in read.items()}
        usable = reduce(pd.Index.intersection, ids.values())
        kept = {need: read[need].take(np.flatnonzero(ids[need].isin(usable))) for need in read}
        return {name: kept[need] for name, need in needs.items()}

    def _fit(self, samples: LabelledCases, split: CaseSplit, context: FitContext) -> None:
        train = samples.in_canonical_order(split.train)
        self.reader_, self.label_name_, self.n_train_ = train.reader, train.label_name, len(train)
        task = CaseTask(**vars(context), labelled=train, target=self._fit_target(train.labels))
        self.predictor_, self.target_ = self._fit_predictor(task)
        self.fingerprints_ = self._fingerprints(train.cases)

    def held_out(
        self, samples: LabelledCases, splits: Sequence[CaseSplit], notes: Notes
    ) -> list[HeldOut]:
        (split,) = splits
        train, test = samples.in_canonical_order(split.train), samples.take(split.test)
        rng, device = np.random.default_rng(self.seed_), self._prediction_device()
        task = CaseTask(TrainOptions(), rng, device, Notes(), train, self.target_)
        inputs = [self.predictor_.views[0].matrix(part.cases) for part in (train, test)]
        own = self.target_.predict(self.outputs(test.cases, notes))
        predictions = {MODEL: own} | self._baselines(task, *inputs)
        keys = pd.DataFrame({"sample": split.test, "block": test.clusters})
        ranking, sheet = score_sheets(self.target_, keys, predictions, test.labels, self.metrics)
        table = pd.DataFrame({"id": test.cases.ids.to_flat_index(), "truth": test.labels})
        sheets = {"scores": sheet} | self._more_sheets(predictions, test.labels, test.clusters)
        return [HeldOut(ranking, sheets, table.join(own.table()))]

    def result_tables(self, held: HeldOut, samples: Any) -> dict[str, pd.DataFrame]:
        sheet = held.sheets["scores"]
        summary = self._summary(sheet) | {"n_test_groups": sheet.keys["block"].nunique()}
        return {
            "summary": pd.DataFrame([summary]),
            "scores": sheet.intervals(),
            "predictions": columns_first(held.predictions, "id", "fold"),
        }

    def shuffles(self, X: Any, y: Any, lead: Any, notes: Notes) -> Shuffles:
        if lead is not None:
            raise InputError("`lead` is for a forecaster or a field model.")
        cases = self._read_cases(X, notes)
        is_new = ~np.isin(self._fingerprints(cases), self.fingerprints_)
        truth = self.target_.as_vectors(self._true_labels(X, y, cases.ids, notes))
        # Row numbers name the same cases only in the fit's own data, in its own order.
        is_numbered = y is None and self.evaluation_ and types.is_integer_dtype(cases.ids)
        if is_numbered and not self._is_own_data(cases.ids, is_new):
            raise InputError("These are not the cases of the fit, in its order. Give their labels.")
        rows = np.flatnonzero(is_new & cases.usable() & ~np.isnan(truth[:, 0]))
        rows = sampled(rows, self.max_shuffled, "case", notes)
        inputs, parts, outputs = self._shuffled_inputs(cases.take(rows))

        def losses(changed: Any) -> np.ndarray:
            return np.square(self.target_.predict(outputs(changed)).vectors - truth[rows]).sum(1)

        return Shuffles(inputs, len(rows), parts, losses, self.target_.squared_error, rows)

    def outputs(self, cases: Any, notes: Notes) -> np.ndarray:
        """As `usable_outputs`, and reporting what is odd about the cases."""
        usable = cases.usable()
        reason = "left without a prediction for having no usable values"
        notes.add((~usable).sum(), "case", reason, cases.ids[~usable])
        return self.usable_outputs(cases, notes)

    def usable_outputs(self, cases: Any, notes: Notes | None = None) -> np.ndarray:
        """NaN for a case that has no usable values. Given `notes`, the others are reviewed."""
        if not (usable := cases.usable()).any():
            return np.full((len(cases), self.target_.width), np.nan)
        kept = cases if usable.all() else cases.take(np.flatnonzero(usable))
        for view in self.predictor_.views if notes is not None else ():
            view.review(kept, notes)
        found = self.predictor_.outputs(kept, self._prediction_device())
        if kept is cases:
            return found
        outputs = np.full((len(cases), *found.shape[1:]), np.nan)
        outputs[usable] = found
        return outputs

    def _new_outputs(self, X: Any) -> tuple[pd.Index, np.ndarray]:
        check_is_fitted(self)
        with reported_notes(depth=1) as notes:
            cases = self._read_cases(X, notes)
            return cases.ids, self.outputs(cases, notes)

    def _true_labels(self, X: Any, y: Any, ids: pd.Index, notes: Notes) -> Any:
        """By default those of the evaluation's held-out cases."""
        if y is not None or not self.evaluation_:
            return self.target_type.read(self.per_case(X, y, "y"), notes, self._codes())
        held = self.evaluation_["predictions"]
        return pd.Series(held.truth.array, held.id.astype(str)).reindex(ids.astype(str))

    def _is_own_data(self, ids: pd.Index, is_new: np.ndarray) -> bool:
        """Its training cases are there, unless a key names the cases, and none has a test id."""
        held = self.evaluation_["predictions"]
        held = held[held.fold == held.fold.max()] if "fold" in held else held
        return bool(is_new[ids.isin(held.id)].all() and (ids.name or not is_new.all()))

    def _codes(self) -> Codes:
        return stated_codes(self.missing_codes)

    def _reading_needs(self) -> dict[str, Any]:
        """Equal for two estimators that read the same cases."""
        return self.get_params() | dict.fromkeys(("model", "training", "random_state"))

    def _fingerprints(self, cases: Any) -> np.ndarray:
        """What tells a training case from a new one."""
        return cases.fingerprints()

    def _keyed(self, X: Any, ids: pd.Index, values: np.ndarray | pd.DataFrame) -> Any:
        """A value or a row for each case, in the form that suits `X`."""
        return np.asarray(values)

    # What the kind of input decides.

    def per_case(self, X: Any, values: Any, name: str) -> pd.Series:
        """Read `values`, given like `y`, as a Series indexed by the ids of the cases."""
        raise NotImplementedError

    def _read_training(
        self, X: Any, y: Any, groups: Any, reserved: list[Hashable], notes: Notes
    ) -> tuple[Any, Any, Any, Any]:
        """Return a reader for new data, the cases, and a label and group (or None) for each."""
        raise NotImplementedError

    def _read_cases(self, X: Any, notes: Notes) -> Any:
        raise NotImplementedError

    def _painter(
        self, field: Field, bands: Any, tile: Any, notes: Notes
    ) -> tuple[Scene, Painter, Scaler | None]:
        """For a map: the bands to read, what to do with them, and their statistics in training."""
        raise NotImplementedError

    def _fit_predictor(self, task: CaseTask) -> tuple[Any, Target]:
        """Return the model, and the target with its calibration."""
        raise NotImplementedError

    def _shuffled_inputs(self, cases: Any) -> tuple[Any, list[ShuffledInput], Callable]:
        """Return inputs, the ways to shuffle them, and the function from inputs to outputs."""
        raise NotImplementedError

    # What the kind of target decides.

    def _fit_target(self, labels: Any) -> Target:
        return self.target_type.fit(labels)

    def map_bands(self, outputs: np.ndarray) -> np.ndarray:
        """(bands, cases), as a map stores them."""
        raise NotImplementedError

    def _baselines(self, task: CaseTask, train: np.ndarray, test: np.ndarray) -> dict[str, Any]:
        """The predictions of simple models, given the cases as standardised matrices."""
        raise NotImplementedError

    def _more_sheets(
        self, predictions: dict[str, Any], truth: Any, blocks: np.ndarray
    ) -> dict[str, ScoreSheet]:
        return {}

    def _summary(self, sheet: ScoreSheet) -> dict[str, Any]:
        return sheet.summary() | sheet.baseline_scores()


def _as_column(y: Any) -> Any:
    if getattr(y, "ndim", 1) != 2 or y.shape[1] != 1:
        return y
    warnings.warn(
        "A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 5
    )
    return y.iloc[:, 0] if isinstance(y, pd.DataFrame) else np.ravel(y)
