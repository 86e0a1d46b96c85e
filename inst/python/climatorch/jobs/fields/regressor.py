"""Predicting a number, for each lead, from a gridded field."""

from climatorch.jobs.base import FitContext
from climatorch.jobs.fields.estimator import FieldModel
from climatorch.samples.maps.maps import LabelledMaps
from climatorch.targets.numbers import Numbers
from climatorch.time.splits import Period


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

    def _fit(self, samples: LabelledMaps, split: Period, context: FitContext) -> None:
        Numbers.require_suitable(context.options.class_weights)
        super()._fit(samples, split, context)
