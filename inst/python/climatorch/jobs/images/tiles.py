"""An image model on a scene: overlapping tiles, whose probabilities are averaged."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.notes import Notes
from climatorch.io.fields.map_files import class_bands
from climatorch.io.images.files import Picture
from climatorch.io.images.sources import Listing
from climatorch.io.tables import blocks
from climatorch.jobs.cases.maps.scene import SceneChunk
from climatorch.samples.cases.images import Images

TILES_AT_ONCE = 256


@dataclass(frozen=True)
class TilePainter:
    """Tiles of `size` lie half a tile apart on a scene of `shape`, the last at its edge."""

    model: Any
    size: tuple[int, ...]
    shape: tuple[int, ...]

    @property
    def margin(self) -> int:
        return max(self.size)

    def __call__(self, values: np.ndarray, chunk: SceneChunk, notes: Notes) -> np.ndarray:
        pixels, own = values[:, 0], (chunk.rows, chunk.columns)
        is_missing = np.isnan(pixels).all(axis=0)
        spans = map(_spans, self.size, self.shape, own, chunk.around)
        tiles = [one for one in itertools.product(*spans) if not is_missing[one].all()]
        sums = np.zeros((len(self.model.classes_), *is_missing.shape), np.float32)
        # A pixel near the middle of a tile is more likely to be of its class.
        weights = np.outer(*(np.bartlett(side + 2)[1:-1] for side in self.size)).astype(np.float32)
        for block in blocks(len(tiles), TILES_AT_ONCE):
            pictures = [Picture(pixels[:, *one], declares_missing=True) for one in tiles[block]]
            images = Images.read(Listing(pd.RangeIndex(len(pictures)), pictures), Notes())
            chances = self.model.target_.probabilities(self.model.usable_outputs(images))
            for tile, chance in zip(tiles[block], np.nan_to_num(chances), strict=True):
                sums[:, *tile] += chance[:, None, None] * weights
        totals = sums.sum(axis=0)
        inner = [
            slice(a.start - b.start, a.stop - b.start)
            for a, b in zip(own, chunk.around, strict=True)
        ]
        return class_bands((sums / np.where(is_missing | (totals == 0), np.nan, totals))[:, *inner])


def _spans(side: int, length: int, own: slice, around: slice) -> list[slice]:
    """Along one axis, the tiles that touch a chunk, counted from the start of its margin."""
    starts = sorted({*range(0, length - side, max(1, side // 2)), length - side})
    touching = (at - around.start for at in starts if own.start - side < at < own.stop)
    return [slice(at, at + side) for at in touching]
