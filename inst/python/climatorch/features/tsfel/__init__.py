"""TSFEL's default features, in fixed columns, and for many series at a time.

Each function takes (series, steps). Its tests hold it to TSFEL's own values, odd cases included.
"""

from climatorch.features.tsfel.extract import compute, compute_many
from climatorch.features.tsfel.meanings import MEANINGS

__all__ = ["MEANINGS", "compute", "compute_many"]
