"""The fitted step from images to the inputs of a network."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from climatorch.core import memory
from climatorch.core.checks import as_list, counted, is_number
from climatorch.core.devices import sent_to
from climatorch.core.errors import ClimatorchWarning, InputError
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.samples.cases.image_layout import ImageLayout
from climatorch.samples.cases.images import Images
from climatorch.samples.scaling import Scaler
from climatorch.training.augmentation import augmented
from climatorch.training.batches import Batches, Inputs, LabelledBatches

MAX_BASELINE_VALUES = 200
# The statistics of the bands, and the check on units, need no more values than this.
SAMPLED_VALUES = 8_000_000


@storable("image_view")
@dataclass(frozen=True)
class ImageView:
    """Takes the bands at `positions`, and gives the network `value * scale + offset`."""

    layout: ImageLayout
    names: list[str]
    positions: list[int]
    statistics: Scaler
    scale: np.ndarray
    offset: np.ndarray
    augment: tuple[str, ...]

    @classmethod
    def fit(
        cls,
        images: Images,
        layout: ImageLayout,
        names: Sequence[str],
        positions: list[int],
        scaling: tuple[Any, Any],
        augment: tuple[str, ...],
    ) -> "ImageView":
        """`scaling` is the user's scale and offset. Without either, bands are standardised."""
        bands = _sampled_bands(images, layout)
        # A band without any value carries nothing, like a constant one.
        bands[np.isnan(bands).all(axis=1)] = 0
        statistics = Scaler.fit(bands)
        scale, offset = 1 / statistics.scale, -statistics.centre / statistics.scale
        if any(value is not None for value in scaling):
            scale = _per_band(scaling[0], "scale", 1, len(bands))
            offset = _per_band(scaling[1], "offset", 0, len(bands))
        if not scale.all():
            raise InputError("`scale` cannot be 0: it would erase the band.")
        return cls(layout, list(names), positions, statistics, scale, offset, augment)

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.positions), *self.layout.shape[1:]

    def prepared(self, images: Images) -> np.ndarray:
        """The network's inputs for all the images, of shape (cases, *shape)."""
        inputs, start = np.empty((len(images), *self.shape), np.float32), 0
        for block in self.layout.blocks(images):
            inputs[start : start + len(block)] = self.scaled(block)
            start += len(block)
        return inputs

    def scaled(self, stack: np.ndarray) -> np.ndarray:
        mean, scale, offset = (
            values[self.positions, None, None].astype(np.float32)
            for values in (self.statistics.centre, self.scale, self.offset)
        )
        chosen = stack[:, self.positions]
        np.copyto(chosen, mean, where=np.isnan(chosen))
        return chosen * scale + offset

    def batches(self, cases: Images, targets: np.ndarray | None, device: torch.device) -> Batches:
        return ImageBatches(self, cases, targets, device)

    def matrix(self, cases: Images) -> np.ndarray:
        """Standardised thumbnails, on which a logistic baseline is quick."""
        side = max(1, math.isqrt(MAX_BASELINE_VALUES // len(self.names)))
        size = min(side, self.shape[1]), min(side, self.shape[2])
        parts = []
        for block in self.layout.blocks(cases):
            standard = np.nan_to_num(self.statistics.transform(block.transpose(0, 2, 3, 1)))
            small = nn.functional.adaptive_avg_pool2d(torch.tensor(standard).movedim(3, 1), size)
            parts.append(small[:, self.positions].flatten(1).float().numpy())
        return np.concatenate(parts)

    def review(self, cases: Images, notes: Notes) -> None:
        self.layout.review(cases, notes)
        bands = _sampled_bands(cases, self.layout)
        present = np.maximum((~np.isnan(bands)).sum(axis=1), 1)
        self.statistics.warn_if_far_outside(np.nansum(bands, axis=1) / present, self.names)
        # Shares of 1 lie inside a range of 0 to 255, so the check above cannot see them.
        if self.statistics.scale.min() > 4 and 0 < np.nanmax(bands) <= 1 and (bands % 1 > 0).any():
            warnings.warn(
                "The new images have no value above 1, but the training images ran to "
                f"{self.statistics.high.max():.5g}. Check the units.",
                ClimatorchWarning,
                stacklevel=2,
            )


class ImageBatches(LabelledBatches):
    """Holds the inputs on the device if they fit in memory, and else prepares each batch anew."""

    def __init__(
        self, view: ImageView, images: Images, targets: np.ndarray | None, device: torch.device
    ) -> None:
        super().__init__(len(images), targets, device)
        self._view, self._images, self.shape = view, images, view.shape
        fits = 4 * len(images) * math.prod(self.shape) <= memory.budget()
        self._held = torch.from_numpy(view.prepared(images)).to(device) if fits else None

    def inputs(self, rows: Tensor, training: bool) -> Inputs:
        batch = self._read(rows) if self._held is None else self.pick(self._held, rows)
        return (augmented(batch, self._view.augment) if training else batch,)

    def _read(self, rows: Tensor) -> Tensor:
        inputs = self._view.scaled(self._view.layout.stack(self._images, rows.tolist()))
        return sent_to(self.device, torch.from_numpy(np.ascontiguousarray(inputs)))


def _sampled_bands(images: Images, layout: ImageLayout) -> np.ndarray:
    """(bands, values), from evenly spaced images."""
    n_images = int(np.clip(SAMPLED_VALUES // math.prod(layout.shape), 1, len(images)))
    stack = layout.stack(images, np.linspace(0, len(images) - 1, n_images).astype(int))
    return stack.swapaxes(0, 1).reshape(layout.shape[0], -1)


def _per_band(value: Any, name: str, default: float, n_bands: int) -> np.ndarray:
    values = as_list(default if value is None else value)
    if len(values) not in (1, n_bands) or not all(map(is_number, values)):
        raise InputError(
            f"`{name}` must be one number, or one for each of the images' "
            f"{counted(n_bands, 'band')}, not {value!r}."
        )
    return np.resize(np.array(values, float), n_bands)
