"""The 40 default features of Kats' `TsFeatures`, computed from their definitions."""

from climatorch.features.kats.assembly import compute
from climatorch.features.kats.meanings import MEANINGS

__all__ = ["MEANINGS", "compute"]
