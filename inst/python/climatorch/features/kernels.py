"""A fixed convolutional layer: many dilated kernels, pooled over the whole series.

The kernels are MiniRocket's (Dempster, Schmidt and Webb 2021), and they also compete in groups, as
in Hydra (the same authors, 2023). Only the thresholds come from data.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from climatorch.core.parts import storable
from climatorch.features.convolution import KERNELS_IN_GROUP, TAPS, pool, sampled_responses
from climatorch.io.panel import Panel

PATTERNS = np.array(
    [np.isin(range(TAPS), high) * 3 - 1 for high in itertools.combinations(range(TAPS), 3)]
)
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
        patterns = PATTERNS[rng.random((n_groups, len(PATTERNS))).argsort()[:, :KERNELS_IN_GROUP]]
        # Slightly unequal sizes keep two kernels from tying on a lone spike.
        sizes = 1 + 1e-3 * np.arange(KERNELS_IN_GROUP)[:, None]
        shapes = np.column_stack([dilations, widths, np.arange(n_groups) % 2])
        mixes = _channel_mixes(n_groups, len(panel.variables), rng)
        weights = (patterns * sizes).astype(np.float32)
        # Each threshold is one of its kernel's own responses to a training series.
        cases = rng.integers(len(panel), size=(n_groups, N_THRESHOLDS))
        places = rng.random((n_groups, KERNELS_IN_GROUP, N_THRESHOLDS))
        parts = (
            panel.values.astype(np.float32, order="C"),
            panel.offsets,
            differenced,
            shapes,
            mixes,
            weights,
        )
        thresholds = sampled_responses(*parts, cases, places) + np.float32(cls.margin)
        return cls(differenced, shapes, mixes, weights, thresholds)

    def __call__(self, panel: Panel) -> np.ndarray:
        values, order = (
            panel.values.astype(np.float32, order="C"),
            np.argsort(panel.lengths, kind="stable"),
        )
        parts = self.shapes, self.mixes, self.weights, self.thresholds, np.float32(self.margin)
        return pool(values, panel.offsets, order, self.differenced, *parts).reshape(len(panel), -1)


@storable("joined_banks")
@dataclass(frozen=True)
class Joined:
    banks: list[Kernels]

    def __call__(self, panel: Panel) -> np.ndarray:
        return np.hstack([bank(panel) for bank in self.banks])


def _channel_mixes(n_groups: int, n_channels: int, rng: np.random.Generator) -> np.ndarray:
    n_mixed = ((min(n_channels, MAX_MIXED_CHANNELS) + 1) ** rng.random((n_groups, 1))).astype(int)
    signs = np.where(n_mixed > 1, rng.choice([-1, 1], (n_groups, n_channels)), 1)
    return ((rng.random(signs.shape).argsort(axis=1) < n_mixed) * signs).astype(np.float32)
