"""The lasting part of a response. Ground and water warm more in a mild spell than on one mild day.

Without it, a model of daily weather would understate a lasting change of climate.
"""

from dataclasses import dataclass

import numpy as np

from climatorch.core.parts import storable
from climatorch.samples.maps.maps import Maps

STEPS = (7, 30)
# The share of the squared error that it must remove to be kept.
LEAST_GAIN = 0.003


@storable("inertia")
@dataclass(frozen=True)
class Inertia:
    """Adds `weights` times a map's outputs, and their means over the last `steps` maps."""

    weights: np.ndarray
    steps: tuple[int, ...] = STEPS

    @classmethod
    def fit(cls, maps: Maps, held_out: np.ndarray, wanted: np.ndarray) -> "Inertia | None":
        design = _design(maps, held_out, STEPS).reshape(held_out.size, -1)
        errors = (wanted - held_out).ravel()
        design, errors = design[known := ~np.isnan(errors)], errors[known]
        weights = np.linalg.lstsq(design, errors, rcond=None)[0]
        helps = np.square(design @ weights).sum() > LEAST_GAIN * np.square(errors).sum()
        return cls(weights) if helps else None

    def __call__(self, maps: Maps, outputs: np.ndarray) -> np.ndarray:
        """`outputs` has a row for each map."""
        return outputs + _design(maps, outputs, self.steps) @ self.weights


def _design(maps: Maps, outputs: np.ndarray, steps: tuple[int, ...]) -> np.ndarray:
    (total, count), columns = np.zeros((2, *outputs.shape)), [outputs]
    for length, positions in enumerate(maps.histories(steps[-1]).T, 1):
        is_known = (positions >= 0)[:, None] & ~np.isnan(earlier := outputs[positions])
        total += np.where(is_known, earlier, 0)
        count += is_known
        columns += [total / count.clip(1)] if length in steps else []
    return np.stack(columns, axis=2)
