"""Predicting a number, for each lead, from a gridded field."""

from climatorch.jobs.fields.estimator import FieldModel
from climatorch.targets.numbers import Numbers


class FieldRegressor(FieldModel):
    """Predicts a number, such as an index, for each lead from a gridded field.

    Parameters
    ----------
    leads, window, model, training, random_state
        As in `FieldClassifier`.

    Attributes
    ----------
    leads_ : tuple of int
    notes_, history_ : DataFrame
    """

    target_type = Numbers
    metrics = ("correlation", "rmse")
    scored_by = "r2"
