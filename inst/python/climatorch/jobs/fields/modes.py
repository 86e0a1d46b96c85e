"""The patterns that a fit has learned: what it predicts most of, and the maps that foretell it."""

from dataclasses import dataclass

import numpy as np

from climatorch.core.parts import storable
from climatorch.samples.maps.maps import Maps

N_MODES = 3


@storable("fitted_modes")
@dataclass(frozen=True)
class Modes:
    """For each lead, the leading principal components of the model's outputs.

    `maps` (leads, modes, channels, rows, columns) is the standardised field, and `outputs` (leads,
    modes, scores) the model's answer, for one standard deviation of each.
    """

    maps: np.ndarray
    outputs: np.ndarray

    @classmethod
    def of(
        cls, maps: Maps, origins: np.ndarray, outputs: np.ndarray, loadings: np.ndarray
    ) -> "Modes":
        """`loadings` is each score's mean over the places, which gives a mode its sign."""
        centred = (outputs - outputs.mean(axis=0)).swapaxes(0, 1)
        series, sizes, directions = np.linalg.svd(centred, full_matrices=False)
        answers = (sizes[..., None] * directions)[:, :N_MODES] / np.sqrt(len(origins))
        signs = np.where(answers @ loadings < 0, -1, 1)[..., None]
        weights = np.zeros((*answers.shape[:2], len(maps.steps)), np.float32)
        weights[..., origins] = signs * series.swapaxes(1, 2)[:, :N_MODES] / np.sqrt(len(origins))
        total, done = 0, 0
        for block in maps.blocks():
            own = weights[..., done : (done := done + len(block.steps))]
            total = total + np.tensordot(own, block.values, 1)
        return cls(np.asarray(total, np.float32), (signs * answers).astype(np.float32))
