"""The one linear map that fitted models hold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from climatorch.core.parts import storable


@storable("affine")
@dataclass(frozen=True)
class Affine:
    weights: np.ndarray
    bias: np.ndarray

    def __post_init__(self) -> None:
        # A model file stores C order. Another layout would round differently once saved.
        object.__setattr__(self, "weights", np.ascontiguousarray(self.weights))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return inputs @ self.weights + self.bias

    def astype(self, dtype: Any) -> "Affine":
        return Affine(self.weights.astype(dtype), self.bias.astype(dtype))

    def then(self, other: "Affine") -> "Affine":
        """The map that applies this one, then `other`."""
        return Affine(self.weights @ other.weights, other(self.bias))
