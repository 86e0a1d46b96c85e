"""What a simulator must beat: the usual value for the season, and a linear regression."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from climatorch.jobs.base import FitContext
from climatorch.jobs.simulate.fitting import fit_ensemble
from climatorch.samples.driven.layout import DriverLayout, Inputs
from climatorch.samples.driven.records import Records
from climatorch.time.calendars import parts_of
from climatorch.time.climatology import Climatology

FEWEST_IN_SLOT = 3


def baselines(
    records: Records,
    inputs: Inputs,
    values: np.ndarray,
    layout: DriverLayout,
    estimator: object,
    context: FitContext,
) -> dict[str, np.ndarray]:
    """Each is (steps, targets), and learned from the `values` that the model could learn from."""
    plain = clone(estimator).set_params(model="linear")
    linear = fit_ensemble(inputs, values, layout, plain, context)
    return {
        "climatology": _climatology(records, values),
        "linear regression": linear.simulate(inputs, context.device)[0],
    }


def _climatology(records: Records, values: np.ndarray) -> np.ndarray:
    """By place, month and hour, or the nearest of that which training saw."""
    by_place = pd.DataFrame(values).groupby(records.series).transform("mean").to_numpy()
    usual = np.broadcast_to(np.nanmean(values, axis=0), values.shape)
    if not records.axis.has_dates:
        return np.where(np.isnan(by_place), usual, by_place)
    ticks, codes = np.unique(records.ticks, return_inverse=True)
    parts, hour = (
        parts_of(records.axis.stamps(ticks))[codes],
        ("hour",) * (records.axis.step_in_days() < 1),
    )
    for by in (("month", *hour), None, ("series", *hour), ("series", "month", *hour)):
        found = by_place
        if by is not None:
            fit = Climatology.fit(values, parts, by, records.series, fewest=FEWEST_IN_SLOT)
            found = fit.coefficients[fit.rows_at(parts, records.series)]
        usual = np.where(np.isnan(found), usual, found)
    return usual
