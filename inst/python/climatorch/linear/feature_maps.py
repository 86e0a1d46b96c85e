"""Fixed non-linear maps, on which a ridge head stands in for a kernel machine.

Neither holds a training case, since users share models of data that they may not share.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from climatorch.core.parts import storable
from climatorch.linear.ridge import RidgePath

LANDMARKS_PER_CASE = 2
MAX_LANDMARKS = 800


@storable("kernel")
@dataclass(frozen=True)
class Kernel:
    """Likeness to each landmark: exp(-rate * distance), as in the Nystroem method.

    It is Gaussian if `is_squared`, and else Laplacian, as some of format 1 are. Until it has
    landmarks, `rate` counts in units of the mean distance between cases.
    """

    is_squared: bool
    rate: float
    landmarks: Any = None

    def fitted(self, sample: np.ndarray, rng: np.random.Generator) -> tuple["Kernel", np.ndarray]:
        """Also what makes its outputs' products equal the likeness of their cases.

        Each landmark is a random mixture of all the cases, whose weights are not kept.
        """
        count = min(LANDMARKS_PER_CASE * len(sample), MAX_LANDMARKS)
        mixtures = rng.standard_normal((count, len(sample)), np.float32) / len(sample) ** 0.5
        usual = 2 * float(np.square(sample).sum(axis=1).mean())
        kernel = replace(self, rate=self.rate / max(usual, 1e-5), landmarks=mixtures @ sample)
        path = RidgePath.of(kernel(kernel.landmarks))
        return kernel, (path.axes / np.sqrt(path.sizes + 1e-4)).astype(np.float32)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        rows, landmarks = torch.from_numpy(features), torch.tensor(self.landmarks)
        if self.is_squared:
            distances = torch.cdist(rows.double(), landmarks.double()).square().float()
        else:
            # In pieces, because Ctrl-C waits for each call.
            distances = torch.cat([torch.cdist(part, landmarks, p=1) for part in rows.split(128)])
        return np.exp(-self.rate * distances.numpy())


@storable("ramps")
@dataclass(frozen=True)
class Ramps:
    """Soft steps at random `cuts` of single `columns`, whose sum can follow any curve of each."""

    columns: Any = None
    cuts: Any = None
    half_width: float = 0.4
    count: int = 2500

    def fitted(self, sample: np.ndarray, rng: np.random.Generator) -> tuple["Ramps", None]:
        columns = np.sort(
            np.resize(rng.permutation(sample.shape[1]), min(self.count, 8 * sample.shape[1]))
        )
        return replace(
            self, columns=columns, cuts=rng.standard_normal(len(columns), np.float32)
        ), None

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """`features` have a length near one."""
        steps = features.take(self.columns, axis=1) * features.shape[1] ** 0.5 - self.cuts
        steps.clip(-self.half_width, self.half_width, out=steps)
        return steps / (self.half_width * len(self.cuts) ** 0.5)


FeatureMap = Kernel | Ramps | None
