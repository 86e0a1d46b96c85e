"""A map that has been written."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from climatorch.core.html import as_html


@dataclass(frozen=True, repr=False)
class Map:
    """The result of `predict_map`, which `climatorch.plot` draws.

    Attributes
    ----------
    path : Path
    values : ndarray of shape (rows, columns)
        Each pixel's class, by its `code`, or its number; NaN for no data. North is up. A large map
        is thinned to at most 1,000 pixels a side, so read the file for all of it.
    y, x : ndarray
        The positions of those rows and columns, in `units`.
    name : str
        What is predicted.
    classes : DataFrame
        Each class's `code`, `colour`, `pixels` and `mapped_km2`. With reference points, also its
        corrected `area_km2`, its `precision` (user's accuracy) and its `recall` (producer's
        accuracy), each with a 95% interval.
    accuracy : DataFrame
        With reference points, one row: the share of the area that is right, with its interval.
    notes : DataFrame
    """

    path: Path
    values: np.ndarray
    y: np.ndarray
    x: np.ndarray
    units: str
    name: str
    classes: pd.DataFrame
    accuracy: pd.DataFrame
    notes: pd.DataFrame

    def __repr__(self) -> str:
        tables = (one for one in (self.accuracy, self.classes) if len(one))
        shown = [one.to_string(index=False, float_format="{:.4g}".format) for one in tables]
        return "\n".join([f"Map of {self.name} in '{self.path}'", *shown])

    def _repr_html_(self) -> str:
        tables = {"Accuracy": self.accuracy, "Classes": self.classes, "Notes": self.notes}
        return as_html(f"Map of {self.name} in '{self.path}'", tables, n_open=2)
