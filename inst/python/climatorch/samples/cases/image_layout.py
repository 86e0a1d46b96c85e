"""The one number of bands, size and bit depth to which a fit brings all its images."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from climatorch.core.checks import counted, quoted, whole_numbers
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.io.images.bands import band_positions, shares_names
from climatorch.io.images.files import Picture, refuse_if_huge
from climatorch.samples.cases.images import Images

LONGEST_DEFAULT_SIDE = 224
VALUES_PER_BLOCK = 4_000_000
LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
GREY_AND_COLOUR = (1, 3)
ARRAY_CURE = "An array must be (cases, bands, height, width), even for a single image."


@storable("image_layout")
@dataclass(frozen=True)
class ImageLayout:
    """`shape` is (bands, height, width), and `white` is as in a `Picture`.

    Images that name their bands are matched to `names`. `obeys_scale` applies a file's own scale.
    `stored` is the height and width of the training images before any resizing.
    """

    shape: tuple[int, ...]
    white: int
    names: tuple[str, ...] = ()
    obeys_scale: bool = False
    stored: tuple[int, ...] = ()

    @classmethod
    def fit(
        cls, images: Images, size: Any, names: Sequence[str] | None, has_scale: bool
    ) -> "ImageLayout":
        """Follow the majority of the training images."""
        facts = images.facts
        (n_bands,), (white,) = _commonest(facts[["bands"]]), _commonest(facts[["white"]])
        if n_bands == 1 and (facts.is_file & (facts.bands == 3)).any():
            n_bands = 3
        stored = _commonest(facts[["height", "width"]])
        own = min(Counter(facts.names).items(), key=lambda pair: (-pair[1], pair[0]))[0]
        if own and len(own) == n_bands and names is None:
            names = own
        elif names is not None and shares_names(names, own):
            n_bands = len(names)
        if names is None and not facts.is_file.any():
            _refuse_bands_last(n_bands, *stored)
        if names is not None and len(names) != n_bands:
            raise InputError(
                f"`bands` has {counted(len(names), 'name')}, but the images have "
                f"{counted(n_bands, 'band')}."
            )
        shape = (n_bands, *(_default_size(stored) if size is None else _given_size(size)))
        refuse_if_huge(shape, "An image of this `size`")
        # A user's own `scale` is for the stored numbers.
        is_scaled = not has_scale and facts.is_scaled.mean() > 0.5
        return cls(shape, 0 if is_scaled else white, tuple(names or ()), bool(is_scaled), stored)

    def review(self, images: Images, notes: Notes) -> None:
        """Refuse the images that cannot take this layout, and count those that it changes."""
        facts, (n_bands, height, width) = images.facts, self.shape
        by_name = {names: self._positions(names) is not None for names in set(facts.names)}
        other = (facts.bands != n_bands) & ~np.array([by_name[names] for names in facts.names])
        convertible = facts.is_file & facts.bands.isin(GREY_AND_COLOUR)
        if (wrong := (other & ~(convertible & (n_bands in GREY_AND_COLOUR))).to_numpy()).any():
            is_misshapen = wrong.all() and not facts.is_file.any()
            cure = ARRAY_CURE if is_misshapen else "Give all the same bands."
            raise InputError(
                f"The model's images have {counted(n_bands, 'band')}, but "
                f"{quoted(images.ids[wrong])} {'has' if wrong.sum() == 1 else 'have'} "
                f"{' or '.join(map(str, facts.bands[wrong].unique()))}. {cure}"
            )
        images.note(notes, other, "read as grey" if n_bands == 1 else "in grey read as colour")
        resized = (facts.height != height) | (facts.width != width)
        images.note(notes, resized, f"resized to {height} x {width}")
        if self.white:
            reason = f"converted to {self.white.bit_length()} bits"
            images.note(notes, ~facts.white.isin((0, self.white)), reason)

    def stack(self, images: Images, rows: Collection[int]) -> np.ndarray:
        """Return (cases, bands, height, width) in the units of the files, NaN where missing."""
        # One array, filled in place: a list of small results would fragment the heap.
        stack = np.empty((len(rows), *self.shape), np.float32)
        for target, row in zip(stack, rows, strict=True):
            target[:] = self._conformed(images.picture(row))
        return stack

    def blocks(self, images: Images) -> Iterator[np.ndarray]:
        """Yield the stack of all the images, in parts that take little memory."""
        step = max(1, VALUES_PER_BLOCK // int(np.prod(self.shape)))
        for start in range(0, len(images), step):
            yield self.stack(images, range(len(images))[start : start + step])

    def _positions(self, names: tuple[str, ...]) -> list[int] | None:
        return (
            band_positions(self.names, names) if names and shares_names(self.names, names) else None
        )

    def _conformed(self, picture: Picture) -> np.ndarray:
        pixels = picture.pixels
        if self.obeys_scale and picture.scaling is not None:
            pixels = pixels * picture.scaling[0, :, None, None] + picture.scaling[1, :, None, None]
        if picture.names != self.names and (positions := self._positions(picture.names)):
            pixels = pixels[positions]
        if self.white and picture.white not in (0, self.white):
            pixels = pixels * (self.white / picture.white)
        if pixels.shape == self.shape:
            return pixels
        if len(pixels) > self.shape[0]:
            pixels = np.tensordot(LUMINANCE, pixels, 1)[None]
        return np.broadcast_to(resized(pixels, self.shape[1:]), self.shape)


def resized(pixels: np.ndarray, size: Sequence[int]) -> np.ndarray:
    if pixels.shape[1:] == tuple(size):
        return pixels
    batch = torch.from_numpy(pixels.astype(np.float32))[None]
    return nn.functional.interpolate(batch, tuple(size), mode="bilinear", antialias=True)[0].numpy()


def _commonest(columns: pd.DataFrame) -> tuple[int, ...]:
    """A tie goes to the largest, so that the order of the rows does not matter."""
    counts = columns.value_counts()
    return tuple(map(int, max(counts.index[counts == counts.max()])))


def _default_size(stored: Sequence[int]) -> list[int]:
    factor = min(1, LONGEST_DEFAULT_SIDE / max(stored))
    return [max(1, round(side * factor)) for side in stored]


def _given_size(size: Any) -> tuple[int, ...]:
    sides = whole_numbers(size, "size")
    if len(sides) not in (1, 2):
        raise InputError(f"`size` must be one side, or a height and a width, not {sides}.")
    return sides[0], sides[-1]


def _refuse_bands_last(n_bands: int, height: int, width: int) -> None:
    if width < min(n_bands, height) and (n_bands == height or width <= 4 < n_bands):
        raise InputError(
            f"Each image has shape {(n_bands, height, width)}, which looks like (height, width, "
            "bands). Put the bands first or, if they are first, name them with `bands`."
        )
