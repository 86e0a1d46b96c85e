"""Choosing images to show beside their true and predicted classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from climatorch.core.checks import as_list, flag, quoted, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.images.bands import band_positions, colours_first
from climatorch.io.images.sources import Listing, list_images
from climatorch.io.tables import is_table
from climatorch.jobs.images.classifier import ImageClassifier
from climatorch.jobs.images.view import ImageView
from climatorch.samples.cases.image_layout import resized
from climatorch.samples.cases.images import Images

LONGEST_SHOWN_SIDE = 128
STRETCH_PERCENTILES = (1, 99)


def image_grid(
    model: Any, X: Any, y: Any, n: int, held_out: bool, mistakes: bool, rgb: Sequence[Any] | None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return each image's `title` and `is_wrong`, and (images, height, width, 3) from 0 to 1."""
    if not isinstance(model, ImageClassifier):
        raise InputError(f"Expected a fitted image classifier, not {type(model).__name__}.")
    check_is_fitted(model)
    tables, n = model.evaluation_, whole_number(n, "n")
    listing = list_images(X, model.path, Notes())
    table = pd.DataFrame({"id": listing.ids, "truth": _truth(model, X, y, listing)})
    if flag(held_out, "held_out"):
        table = _held_out(table, tables)
    # Each class in turn, so that a sorted folder does not show its first class only.
    turn = table.groupby("truth", dropna=False).cumcount().to_numpy()
    table = table.iloc[np.argsort(turn, kind="stable")]
    table = table if flag(mistakes, "mistakes") else table.head(n)
    items = [listing.items[row] for row in table.index]
    images = Images.read(Listing(pd.Index(table.id), items), Notes())
    table = _with_predictions(table.reset_index(drop=True), model, images)
    if mistakes and (table := table[table.is_wrong].head(n)).empty:
        raise InputError("There is no mistake to show: every labelled image is classed rightly.")
    view = model.predictor_.view
    return table, _colours(view, view.layout.stack(images, table.index), rgb)


def _truth(model: ImageClassifier, X: Any, y: Any, listing: Listing) -> Any:
    if y is None and is_table(X):
        y = model.label_name_ if model.label_name_ in X.columns else None
    labels = listing.folders if y is None else model.per_case(X, y, "y")
    return None if labels is None else labels.to_numpy(object)


def _held_out(table: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    if "predictions" not in tables:
        raise InputError("This fit held no images out. Give it new ones, without `held_out`.")
    ids = tables["predictions"].id
    if not (found := ids.isin(table.id)).all():
        raise InputError(f"The held-out {quoted(ids[~found])} are not among these images.")
    truth = dict(zip(ids, tables["predictions"].truth, strict=True))
    table = table[table.id.isin(ids)]
    return table.assign(truth=[truth[name] for name in table.id])


def _with_predictions(table: pd.DataFrame, model: ImageClassifier, images: Images) -> pd.DataFrame:
    chances = model.target_.probabilities(model.outputs(images, Notes()))
    predicted, best = model.classes_[chances.argmax(axis=1)], chances.max(axis=1)
    titles = [
        ("" if pd.isna(truth) else f"True: {truth}\n")
        + ("No class" if np.isnan(chance) else f"{guess} ({chance:.0%})")
        for truth, guess, chance in zip(table.truth, predicted, best, strict=True)
    ]
    # Folders name even numeric classes as text.
    is_right = (table.truth == predicted) | (table.truth.astype(str) == predicted.astype(str))
    return table.assign(title=titles, is_wrong=table.truth.notna() & ~(is_right & (best > 0)))


def _colours(view: ImageView, stack: np.ndarray, rgb: Sequence[Any] | None) -> np.ndarray:
    factor = min(1, LONGEST_SHOWN_SIDE / max(stack.shape[2:]))
    size = [max(1, round(side * factor)) for side in stack.shape[2:]]
    shown = np.stack([resized(image, size) for image in stack[:, _shown_bands(view.names, rgb)]])
    # One stretch for the whole grid, so that the images can be compared.
    low, high = (0, 255) if view.layout.white == 255 else _stretch(shown)
    return np.nan_to_num(np.clip((shown - low) / (high - low), 0, 1), nan=1).transpose(0, 2, 3, 1)


def _stretch(values: np.ndarray) -> tuple[float, float]:
    present = values[~np.isnan(values)]
    low, high = np.percentile(present, STRETCH_PERCENTILES) if len(present) else (0, 0)
    return low, high if high > low else low + 1


def _shown_bands(names: list[str], rgb: Sequence[Any] | None) -> list[int]:
    if rgb is None:
        return colours_first(names)[:3] if len(names) >= 3 else [0] * 3
    if len(wanted := as_list(rgb)) not in (1, 3):
        raise InputError(f"`rgb` must give one band or three, not {len(wanted)}.")
    positions = [_position(band, names) for band in wanted]
    return positions * (3 // len(positions))


def _position(band: Any, names: list[str]) -> int:
    if isinstance(band, str):
        return band_positions([band], names)[0]
    if (number := whole_number(band, "rgb")) > len(names):
        raise InputError(f"`rgb` asks for band {number}, but the images have {len(names)}.")
    return number - 1
