"""What a job on images needs, whatever its target."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import counted, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.io.fields import assemble
from climatorch.io.fields.axes import Field
from climatorch.io.images.bands import band_names, band_positions, shares_names
from climatorch.io.images.sources import Listing, folder_labels, list_images
from climatorch.io.missing import stated_codes
from climatorch.io.tables import is_table
from climatorch.jobs.cases.estimator import CaseModel
from climatorch.jobs.cases.maps.matching import scene_bands
from climatorch.jobs.cases.maps.scene import Painter, Scene
from climatorch.jobs.cases.task import CaseTask
from climatorch.jobs.images import recipes
from climatorch.jobs.images.tiles import TilePainter
from climatorch.nets import as_net
from climatorch.samples.cases.images import Images
from climatorch.samples.cases.roles import per_case
from climatorch.samples.scaling import Scaler
from climatorch.scores.shuffles import ShuffledInput, grid_parts
from climatorch.targets.base import Target
from climatorch.training.augmentation import augmentations
from climatorch.training.batches import ArrayBatches
from climatorch.training.options import TrainOptions

MAX_SHUFFLED_IMAGES = 100
N_SHUFFLED_PATCHES = 25


class ImageModel(CaseModel):
    max_shuffled = MAX_SHUFFLED_IMAGES

    def __init__(
        self,
        model: Any = "auto",
        *,
        training: TrainOptions | None = None,
        augment: Sequence[str] | str | None = "shift",
        bands: Sequence[str] | str | None = None,
        scale: Sequence[float] | float | None = None,
        offset: Sequence[float] | float | None = None,
        size: Sequence[int] | int | None = None,
        path: Hashable = "path",
        missing_codes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.model = model
        self.training = training
        self.augment = augment
        self.bands = bands
        self.scale = scale
        self.offset = offset
        self.size = size
        self.path = path
        self.missing_codes = missing_codes
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Train on all labelled images.

        Parameters
        ----------
        X : the images
        y : array-like of shape (cases,), Series indexed by path, or column name, optional
            By default the names of the class folders, or a data frame's column "label".
        groups : like `y`, optional
            Images of one group stay on one side of any validation split.
        """
        return self._fit_all(X, y, groups)

    def prepared_inputs(self, X: Any) -> np.ndarray:
        """The network's inputs, matched and scaled, of shape (cases, bands, height, width)."""
        check_is_fitted(self)
        with reported_notes() as notes:
            images = self._read_cases(X, notes)
            self.predictor_.view.review(images, notes)
        return self.predictor_.view.prepared(images)

    def roles(self) -> dict[str, Any]:
        # The reader is the column of paths, if the fit was on a data frame.
        return {"columns": [self.path], "key": self.reader_, "label": self.label_name_}

    def facts(self) -> dict[str, Any]:
        n_bands, height, width = self.predictor_.view.layout.shape
        images = f"{counted(n_bands, 'band')} of {height} by {width} pixels"
        facts = {"Job": self.job_title, "Images": images, "Label": self.label_name_}
        return facts | self.target_.facts()

    def per_case(self, X: Any, values: Any, name: str) -> pd.Series:
        return _per_image(X, list_images(X, self.path, Notes()), values, name)

    def _read_training(
        self, X: Any, y: Any, groups: Any, reserved: list[Hashable], notes: Notes
    ) -> tuple[Any, Any, Any, Any]:
        # Reading may take minutes, so the settings and the labels are checked first.
        as_net(self.model)
        self._settings()
        listing = list_images(X, self.path, notes)
        labels = _per_image(X, listing, y, "y")
        groups = None if groups is None else _per_image(X, listing, groups, "groups")
        return self.path if is_table(X) else None, self._read_listed(listing, notes), labels, groups

    def _read_cases(self, X: Any, notes: Notes) -> Images:
        return self._read_listed(list_images(X, self.path, notes), notes)

    def _read_listed(self, listing: Listing, notes: Notes) -> Images:
        return Images.read(listing, notes, stated_codes(self.missing_codes))

    def _painter(
        self, field: Field, bands: Any, tile: Any, notes: Notes
    ) -> tuple[Scene, Painter, Scaler | None]:
        if field.sizes.get("time", 1) > 1:
            raise InputError(f"The scene has {field.sizes['time']} dates. Choose one with `time`.")
        view, present = self.predictor_.view, list(assemble.split_channels(field))
        layout = view.layout
        if bands is None and layout.names and shares_names(layout.names, present):
            chosen = [present[at] for at in band_positions(layout.names, present)]
        else:
            chosen = scene_bands(view.names, False, present, bands)
        size = (
            (layout.stored or layout.shape[1:])
            if tile is None
            else (whole_number(tile, "tile"),) * 2
        )
        if any(side > length for side, length in zip(size, field.shape[-2:], strict=True)):
            raise InputError(
                f"The scene has {field.shape[-2]} x {field.shape[-1]} pixels, which is less than a "
                f"tile of {size[0]} x {size[1]}. Give a smaller `tile`."
            )
        return (
            Scene(field, chosen),
            TilePainter(self, tuple(size), field.shape[-2:]),
            view.statistics,
        )

    def _settings(self) -> recipes.ImageSettings:
        bands = None if self.bands is None else band_names(self.bands, "bands")
        augment = augmentations(self.augment, "augment")
        return recipes.ImageSettings(augment, bands, self.scale, self.offset, self.size)

    def _fit_predictor(self, task: CaseTask) -> tuple[Any, Target]:
        return recipes.fit(task, as_net(self.model), self._settings())

    def _prepared_outputs(self, inputs: np.ndarray) -> np.ndarray:
        device = self._prediction_device()
        return self.predictor_.batch_outputs(ArrayBatches(inputs, None, device), device)

    def _shuffled_inputs(self, cases: Images) -> tuple[Any, list[ShuffledInput], Callable]:
        view = self.predictor_.view
        inputs, (height, width) = view.prepared(cases), view.shape[1:]
        edges = {"Pixel row": np.arange(height + 1), "Pixel column": np.arange(width + 1)}
        bands = [view.names[position] for position in view.positions]
        parts = list(grid_parts(inputs, edges, bands, N_SHUFFLED_PATCHES))
        return inputs, parts, self._prepared_outputs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _per_image(X: Any, listing: Listing, values: Any, name: str) -> pd.Series:
    if values is None and not is_table(X):
        return folder_labels(listing)
    return per_case("label" if values is None else values, name, X, listing.ids, None)
