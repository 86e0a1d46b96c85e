"""A fixed convolutional layer: many dilated kernels, pooled over the whole series.

The kernels are MiniRocket's (Dempster, Schmidt and Webb 2021), and they also compete in groups, as
in Hydra (the same authors, 2023). Only the thresholds come from data.
"""

import itertools
from dataclasses import dataclass, replace

import numba
import numpy as np

from climatorch.core.parts import storable
from climatorch.io.panel import Panel

TAPS = 9
PATTERNS = np.array(
    [np.isin(range(TAPS), high) * 3 - 1 for high in itertools.combinations(range(TAPS), 3)]
)
KERNELS_IN_GROUP = 14
N_THRESHOLDS = 3
MAX_MIXED_CHANNELS = 8


@storable("kernel_bank")
@dataclass(frozen=True)
class Kernels:
    """Each group of kernels reads one mix of the channels, or of their changes.

    A row of `shapes` is a group's dilation, the width of its running mean, and whether it pads.
    """

    differenced: bool
    shapes: np.ndarray
    mixes: np.ndarray
    weights: np.ndarray
    thresholds: np.ndarray
    # Dry spells give exact ties, which rounding would settle differently on each machine.
    margin: float = 1e-4

    @classmethod
    def fit(
        cls, panel: Panel, n_groups: int, differenced: bool, smooth: bool, rng: np.random.Generator
    ) -> "Kernels":
        widest = max(1, (np.median(panel.lengths) - 1 - differenced) / (TAPS - 1))
        dilations = np.geomspace(1, int(widest) + 0.99, n_groups).astype(np.int64)
        widths = np.maximum(2, dilations) if smooth else np.ones_like(dilations)
        patterns = np.array([rng.permutation(PATTERNS)[:KERNELS_IN_GROUP] for _ in dilations])
        # Slightly unequal sizes keep two kernels from tying on a lone spike.
        sizes = 1 + 1e-3 * np.arange(KERNELS_IN_GROUP)[:, None]
        layer = cls(
            differenced,
            np.column_stack([dilations, widths, np.arange(n_groups) % 2]),
            np.array([_channel_mix(len(panel.variables), rng) for _ in dilations], np.float32),
            (patterns * sizes).astype(np.float32),
            np.empty(0),
        )
        thresholds = [
            np.column_stack(
                [layer._draw_thresholds(panel, group, rng) for _ in range(N_THRESHOLDS)]
            )
            for group in range(n_groups)
        ]
        return replace(layer, thresholds=np.array(thresholds) + np.float32(layer.margin))

    def _draw_thresholds(self, panel: Panel, group: int, rng: np.random.Generator) -> np.ndarray:
        """For each kernel, one of its own responses to a training series."""
        series = _as_input(panel[int(rng.integers(len(panel)))])
        parts = (self.shapes[group], self.mixes[group], self.weights[group])
        responses = _respond(series, self.differenced, *parts)
        ranks = (rng.uniform(0.02, 0.98, KERNELS_IN_GROUP) * responses.shape[1]).astype(int)
        return np.sort(responses)[np.arange(KERNELS_IN_GROUP), ranks]

    def __call__(self, panel: Panel) -> np.ndarray:
        parts = (self.shapes, self.mixes, self.weights, self.thresholds, np.float32(self.margin))
        pooled = _pool(_as_input(panel.values), panel.offsets, self.differenced, *parts)
        return pooled.reshape(len(panel), -1)


def _as_input(values: np.ndarray) -> np.ndarray:
    return np.array(values.T, dtype=np.float32, order="C")


def _channel_mix(n_channels: int, rng: np.random.Generator) -> np.ndarray:
    n_mixed = int((min(n_channels, MAX_MIXED_CHANNELS) + 1) ** rng.random())
    signs = rng.choice([-1, 1], n_channels) if n_mixed > 1 else 1
    return (rng.permutation(n_channels) < n_mixed) * signs


@numba.njit(cache=True, nogil=True, fastmath=True)
def _respond(
    series: np.ndarray, differenced: bool, shape: np.ndarray, mix: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(kernels, steps), for a series of shape (channels, time)."""
    dilation, width, pads = shape[0], shape[1], shape[2]
    signal = np.zeros(series.shape[1], np.float32)
    for channel in np.flatnonzero(mix):
        for step in range(len(signal)):
            signal[step] += mix[channel] * series[channel, step]
    if differenced and len(signal) > 1:
        signal = signal[1:] - signal[:-1]
    reach, n_steps = TAPS // 2 * dilation, len(signal)
    padded = np.zeros(n_steps + 2 * reach, np.float32)
    _write_running_mean(signal, width, padded[reach:])
    first = 0 if pads or n_steps <= 2 * reach else reach
    responses = np.empty((len(weights), n_steps - 2 * first), np.float32)
    t0, t1, t2 = padded[first:], padded[first + dilation :], padded[first + 2 * dilation :]
    t3, t4, t5 = t0[3 * dilation :], t1[3 * dilation :], t2[3 * dilation :]
    t6, t7, t8 = t0[6 * dilation :], t1[6 * dilation :], t2[6 * dilation :]
    for kernel in range(len(weights)):
        w0, w1, w2, w3, w4, w5, w6, w7, w8 = weights[kernel]
        # Written out, the nine taps compile to one vectorised pass.
        for i in range(responses.shape[1]):
            early = w0 * t0[i] + w1 * t1[i] + w2 * t2[i] + w3 * t3[i] + w4 * t4[i]
            responses[kernel, i] = early + w5 * t5[i] + w6 * t6[i] + w7 * t7[i] + w8 * t8[i]
    return responses


@numba.njit(cache=True, nogil=True)
def _write_running_mean(signal: np.ndarray, width: int, out: np.ndarray) -> None:
    if width == 1:
        for step in range(len(signal)):
            out[step] = signal[step]
        return
    last, behind, total = len(signal) - 1, width // 2, 0.0
    for step in range(-behind, width - behind):
        total += signal[min(max(step, 0), last)]
    share = 1 / width
    for step in range(len(signal)):
        out[step] = total * share
        total += (
            np.float64(signal[min(step + width - behind, last)]) - signal[max(step - behind, 0)]
        )


@numba.njit(cache=True, nogil=True, fastmath=True)
def _pool(
    values: np.ndarray,
    offsets: np.ndarray,
    differenced: bool,
    shapes: np.ndarray,
    mixes: np.ndarray,
    weights: np.ndarray,
    thresholds: np.ndarray,
    margin: np.float32,
) -> np.ndarray:
    """How often each kernel passes each threshold, how strongly it wins, how often it is last."""
    pooled = np.empty((len(offsets) - 1, *thresholds.shape[:2], 5), np.float32)
    for case in range(len(pooled)):
        series = np.ascontiguousarray(values[:, offsets[case] : offsets[case + 1]])
        for group in range(len(shapes)):
            responses = _respond(series, differenced, shapes[group], mixes[group], weights[group])
            n_kernels, n_steps = responses.shape
            highest, lowest = np.full(n_steps, margin), np.full(n_steps, -margin)
            for kernel in range(n_kernels):
                for step in range(n_steps):
                    highest[step] = max(highest[step], responses[kernel, step])
                    lowest[step] = min(lowest[step], responses[kernel, step])
            for kernel in range(n_kernels):
                limit0, limit1, limit2 = thresholds[group, kernel]
                above0 = above1 = above2 = won = lost = np.float32(0)
                for step in range(n_steps):
                    response = responses[kernel, step]
                    above0 += np.float32(response > limit0)
                    above1 += np.float32(response > limit1)
                    above2 += np.float32(response > limit2)
                    won += np.float32(response >= highest[step]) * response
                    lost += np.float32(response <= lowest[step])
                out = pooled[case, group, kernel]
                out[0], out[1], out[2] = above0 / n_steps, above1 / n_steps, above2 / n_steps
                out[3], out[4] = np.sqrt(won / n_steps), np.sqrt(lost / n_steps)
    return pooled
