"""Views of a series of a fixed width, such as its shape, its spectrum and its local quantiles."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from climatorch.core.parts import storable
from climatorch.io.panel import Panel


@storable("profile")
@dataclass(frozen=True)
class Profile:
    """Series of any length map to `length` places. The `kind` is one of:

    - "shape", the values; "pattern", the same once each series is standardised
    - "outline", the means of the whole, its halves, its quarters and so on
    - "distribution", the sorted values; "quantiles", those of nested intervals
    - "spectrum"

    With a `floor` for each channel, the series is first the square root of its height above that,
    which evens out amounts such as rain.
    """

    kind: str
    length: int
    floor: np.ndarray | None = None
    # These bound the width of the result, and so the time of a fit, for long series.
    max_values: int = 4096
    interval_levels: int = 6
    values_per_quantile: int = 4
    max_quantiles: int = 32
    smoothing_steps: int = 5
    outline_bins: tuple[int, ...] = (1, 2, 4, 8, 16, 32)
    distribution_bins: int = 64
    # A scaled series that varies less than this has no pattern, only rounding error.
    smallest_spread: float = 1e-5

    @classmethod
    def fit(cls, panel: Panel, kind: str, rooted: bool = False) -> "Profile":
        floor = panel.values.min(axis=0).astype(np.float32) if rooted else None
        return cls(kind, max(4, int(np.median(panel.lengths))), floor)

    def __call__(self, panel: Panel) -> np.ndarray:
        lengths, blocks = panel.lengths, []
        for length in np.unique(lengths):
            steps = panel.offsets[:-1][lengths == length, None] + np.arange(length)
            series = np.array(panel.values[steps].transpose(0, 2, 1), np.float32, order="C")
            blocks.append(self._of_equal(series).reshape(len(steps), -1))
        return np.vstack(blocks)[np.argsort(np.argsort(lengths, kind="stable"))]

    def _of_equal(self, series: np.ndarray) -> np.ndarray:
        most = max(8, self.max_values // series.shape[1])
        if self.floor is not None:
            heights = series - self.floor[:, None]
            series = np.copysign(np.sqrt(np.abs(heights)), heights)
        if self.kind == "pattern":
            centred = series - series.mean(axis=-1, keepdims=True)
            spread = centred.std(axis=-1, keepdims=True)
            series = centred / np.where(spread > self.smallest_spread, spread, np.inf)
        if self.kind in ("shape", "pattern"):
            return _averaged(series, min(self.length, most))
        if self.kind == "outline":
            return np.dstack([_averaged(series, min(self.length, n)) for n in self.outline_bins])
        if self.kind == "distribution":
            return _averaged(np.sort(series), min(self.length, self.distribution_bins))
        amplitudes, n_frequencies = np.abs(fft.rfft(series, norm="ortho")), self.length // 2 + 1
        if self.kind == "spectrum":
            return _averaged(np.sqrt(amplitudes), min(n_frequencies, most))
        changes = np.diff(series, prepend=series[..., :1])
        curves = [
            (series, self.length),
            (ndimage.uniform_filter1d(changes, self.smoothing_steps), self.length),
            (np.diff(changes, prepend=changes[..., :1]), self.length),
            (amplitudes, n_frequencies),
        ]
        n_levels = max(2, self.interval_levels - int(np.log2(series.shape[1])))
        return np.concatenate(
            [self._interval_quantiles(_picked(curve, size), n_levels) for curve, size in curves],
            axis=-1,
        )

    def _interval_quantiles(self, values: np.ndarray, n_levels: int) -> np.ndarray:
        """Of the whole, its halves, quarters and so on: QUANT (Dempster and others, 2024)."""
        length, found = values.shape[-1], []
        for level in range(min(n_levels, length.bit_length())):
            width = length >> level
            starts = np.linspace(0, length - width, 2 ** (level + 1) - 1).astype(int)
            ordered = np.sort(values[..., starts[:, None] + np.arange(width)])
            count = min(1 + (width - 1) // self.values_per_quantile, self.max_quantiles)
            shares = np.linspace(0, 1, count) if count > 2 else (np.arange(count) + 0.5) / count
            quantiles = ordered[..., np.rint(shares * (width - 1)).astype(int)]
            quantiles[..., 1::2] -= ordered.mean(axis=-1, keepdims=True)
            found.append(quantiles.reshape(*values.shape[:2], -1))
        return np.concatenate(found, axis=-1)


def _averaged(values: np.ndarray, size: int) -> np.ndarray:
    edges = np.arange(size + 1) * values.shape[-1] // size
    return np.add.reduceat(values, edges[:-1], axis=-1) / np.diff(edges).clip(1).astype(np.float32)


def _picked(values: np.ndarray, size: int) -> np.ndarray:
    """Unlike interpolation, picking keeps the distribution of the values."""
    return values.take(np.arange(size) * values.shape[-1] // size, axis=-1)
