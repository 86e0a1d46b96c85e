"""A scene in chunks, and what a job does with each."""

import itertools
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import assemble
from climatorch.io.fields.axes import Field
from climatorch.io.series_chunks import portable
from climatorch.jobs.cases.maps.matching import matched_scales
from climatorch.samples.scaling import Scaler

VALUES_PER_CHUNK = 25_000_000
MOST_PIXELS = 2**20
SAMPLED_CHUNKS = 3
SAMPLED_VALUES = 100_000


class Painter(Protocol):
    """A job's way from pixels to bands of a map. It needs `margin` pixels around a chunk."""

    @property
    def margin(self) -> int: ...

    def __call__(self, values: np.ndarray, chunk: "SceneChunk", notes: Notes) -> np.ndarray:
        """From (bands, times, rows, columns), which include the margin, to the chunk's bands."""


@dataclass(frozen=True)
class SceneChunk:
    """The `rows` and `columns` of a scene, read with a margin as those `around` them."""

    field: Field
    rows: slice
    columns: slice
    around: tuple[slice, slice]
    is_cut_out: bool = False

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"field": portable(self._cut_out()), "is_cut_out": True}

    def _cut_out(self) -> Field:
        return self.field if self.is_cut_out else self.field[..., *self.around]

    def read(self, bands: list[str], scales: Any = 1) -> np.ndarray:
        parts = assemble.split_channels(assemble.loaded(self._cut_out()))
        layers = [parts[name].values.reshape(-1, *parts[name].shape[-2:]) for name in bands]
        values = np.empty((len(bands), *layers[0].shape), layers[0].dtype)
        for own, layer, scale in zip(values, layers, np.resize(scales, len(bands)), strict=True):
            np.multiply(layer, own.dtype.type(scale), out=own)
        return values


@dataclass(frozen=True)
class Scene:
    """`bands` are those that the model reads, in its order."""

    field: Field
    bands: list[str]

    def chunks(self, margin: int = 0) -> list[SceneChunk]:
        """As wide as the stored chunks, so that few are read twice."""
        (height, width), stored = self.field.shape[-2:], self.field.chunks
        n_pixels = int(
            np.clip(VALUES_PER_CHUNK * height * width // self.field.size, 1, MOST_PIXELS)
        )
        across = min(n_pixels, width if stored is None else max(stored[-1]))
        down = max(1, n_pixels // across, 4 * margin)
        if stored is not None and down > max(stored[-2]):
            down -= down % max(stored[-2])
        starts = [
            _starts(height, down, stored and stored[-2]),
            _starts(width, across, stored and stored[-1]),
        ]
        spans = ([slice(*ends) for ends in itertools.pairwise(one)] for one in starts)

        def widened(span: slice) -> slice:
            return slice(max(0, span.start - margin), span.stop + margin)

        return [
            SceneChunk(self.field, rows, columns, (widened(rows), widened(columns)))
            for rows, columns in itertools.product(*spans)
        ]

    def scales(self, training: Scaler | None, given: Any, notes: Notes) -> Any:
        """Judged on a few chunks that have values. Without `training`, any scale does."""
        if training is None:
            return 1
        chunks, samples = self.chunks(), []
        for at in np.random.default_rng(0).permutation(len(chunks)):
            values = chunks[at].read(self.bands).reshape(len(self.bands), -1)
            values = values[:, :: 1 + values.shape[1] // SAMPLED_VALUES]
            samples += [values] if np.isfinite(values).any() else []
            if len(samples) == SAMPLED_CHUNKS:
                break
        if not samples:
            raise InputError("The raster has no values: every pixel is missing.")
        return matched_scales(np.hstack(samples), training, self.bands, given, notes)


def _starts(size: int, step: int, stored: Any) -> list[int]:
    """With the end. A flipped field's first stored chunk is its short one."""
    first = stored[0] % step if stored else 0
    return sorted({0, *range(first, size, step), size})
