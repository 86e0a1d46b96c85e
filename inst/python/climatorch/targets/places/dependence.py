"""How errors go together between places, leads and steps: a Gaussian copula with a few factors."""

from dataclasses import dataclass

import numpy as np

from climatorch.core.parts import storable
from climatorch.targets.places.columns import ByPlace


@storable("place_dependence")
@dataclass(frozen=True)
class Dependence(ByPlace):
    """`loadings` is (factors, leads, places). `memory` is the correlation from step to step."""

    loadings: np.ndarray
    memory: float

    def draw(self, keys: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(origins, leads, places) standard normal scores. `keys` number the origins' steps."""
        flat = self.loadings.reshape(len(self.loadings), -1)
        noise = rng.standard_normal((len(keys), sum(flat.shape)), np.float32)
        for at, kept in enumerate(self.memory ** np.diff(keys).astype(float), 1):
            noise[at] = kept * noise[at - 1] + np.sqrt(1 - kept**2) * noise[at]
        own = np.sqrt(np.maximum(1 - np.square(flat).sum(axis=0), 0))
        scores = noise[:, : len(flat)] @ flat + own * noise[:, len(flat) :]
        return scores.reshape(len(keys), *self.loadings.shape[1:])
