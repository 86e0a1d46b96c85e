"""TSFEL's default features, with fixed columns and without its extractor's repeated work."""

from climatorch.features.tsfel.extract import compute
from climatorch.features.tsfel.meanings import MEANINGS

__all__ = ["MEANINGS", "compute"]
