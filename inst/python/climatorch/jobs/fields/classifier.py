"""Predicting a class, for each lead, from a gridded field."""

import numpy as np
import pandas as pd

from climatorch.io.fields.axes import Field
from climatorch.jobs.fields.estimator import FieldModel
from climatorch.targets.classes import Classes


class FieldClassifier(FieldModel):
    """Predicts a class, with probabilities, for each lead from a gridded field.

    Parameters
    ----------
    leads : int or sequence of int, optional
        Counted in the field's time steps. By default those that the labels' columns name, or 1-3.
    window : int, optional
        How many steps, up to the origin, a forecast needs. By default a network takes one, and
        "auto" uses up to 24 where it has them, and can forecast from one.
    model : "auto", a network or its name, or a torch module, default "auto"
    training : TrainOptions, optional
    random_state : int, optional

    Attributes
    ----------
    classes_ : ndarray
    leads_ : tuple of int
    notes_, history_ : DataFrame
    """

    target_type = Classes
    metrics = ("accuracy", "brier_score")
    scored_by = "accuracy"

    @property
    def classes_(self) -> np.ndarray:
        return self.target_.seen

    def predict_proba(self, X: Field) -> pd.DataFrame:
        """Return a column for each of `classes_`, indexed by [member,] origin and lead."""
        maps, origins, outputs = self._new_outputs(X)
        index = pd.MultiIndex.from_frame(self._keys(maps, origins).drop(columns="time"))
        table = pd.DataFrame(self.target_.probabilities(outputs), index, self.classes_)
        return table[self._is_seen(maps, origins)]
