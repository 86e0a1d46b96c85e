"""The simple forecasts that a field model has to beat, for numbers and for classes alike."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from climatorch.jobs.fields.patterns import N_PATTERNS, eof_scores, field_eofs
from climatorch.linear.affine import Affine
from climatorch.linear.ridge import Moments, Ridge, ridge_by_folds
from climatorch.samples.maps.maps import LabelledMaps
from climatorch.targets.places.columns import column_means
from climatorch.time.climatology import ClimateForecast, seasonal_slope
from climatorch.time.cycles import harmonics
from climatorch.time.splits import Period, blocked_folds

N_EOFS = 15


def regression_inputs(samples: LabelledMaps, cell_weights: np.ndarray, first: Period) -> np.ndarray:
    """The leading EOFs, whose weights may change with the season. Days support many more."""
    axis, maps = samples.layout.axis, samples.maps
    training = maps.take(maps.steps < axis.first_step_from(first.start))
    count = N_EOFS if axis.unit == "month" else N_PATTERNS
    scores = eof_scores(field_eofs(training, cell_weights, count), maps)
    waves = harmonics(axis.step_parts(maps.steps), 1)
    return np.hstack([scores, *(scores[:, :N_EOFS] * wave[:, None] for wave in waves.T)])


class FieldBaselines:
    """Learned from what precedes the period `first`.

    `vectors_of` turns labels into (rows, columns): one for each class, or for each of some places.
    `spreads` has, for each lead and baseline, each column's root mean squared error in training.
    """

    def __init__(
        self,
        samples: LabelledMaps,
        vectors_of: Callable[[np.ndarray], np.ndarray],
        inputs: np.ndarray,
        first: Period,
    ) -> None:
        self.axis, self.maps, self.labels = samples.layout.axis, samples.maps, samples.labels
        self.vectors_of, self.inputs = vectors_of, inputs
        training = self.labels.before(self.axis.first_step_from(first.start))
        record = pd.concat(training.by_lead.values()).drop_duplicates(["member", "step"])
        steps, self.vectors = record.step.to_numpy(), vectors_of(record.value.to_numpy())
        self.slope = seasonal_slope(self.vectors, steps, self.axis)
        self.parts = self.axis.step_parts(steps)
        self.means, self.detrended = (
            ClimateForecast(one, self.parts, ("month",))
            for one in (self.vectors, self.vectors - np.outer(steps, self.slope))
        )
        self.fits: dict[int, tuple[Callable[[np.ndarray], np.ndarray], Affine]] = {}
        self.spreads: dict[int, dict[str, np.ndarray]] = {}
        later = training.ahead(self.maps.members, self.maps.steps).T
        for lead, labels in zip(self.labels.leads, later, strict=True):
            self._fit(lead, labels)

    def __call__(self, origins: np.ndarray, lead: int) -> dict[str, np.ndarray]:
        (damping, regression), steps = self.fits[lead], self.maps.steps[origins] + lead
        trend = self._trend(steps)
        return {
            "persistence": trend + damping(self._latest_anomaly(origins, lead)),
            "climatology": self.means(self.axis.step_parts(steps))[..., 0],
            "climatology with trend": trend,
            "linear regression": trend + regression(self.inputs[origins]),
        }

    def _trend(self, steps: np.ndarray) -> np.ndarray:
        return self.detrended(self.axis.step_parts(steps))[..., 0] + np.outer(steps, self.slope)

    def _latest_anomaly(self, origins: np.ndarray, lead: int) -> np.ndarray:
        """At lead 0 the origin's own label is the answer, so it is that of the one before."""
        steps = self.maps.steps[origins] - (lead == 0)
        values, when = self.labels.latest(self.maps.members[origins], steps)
        return np.nan_to_num(self.vectors_of(values) - self._trend(when))

    def _fit(self, lead: int, later: np.ndarray) -> None:
        """The regressions of the anomaly at a lead on the latest one, and on the field."""
        origins = np.flatnonzero(~np.isnan(later))
        steps, latest = self.maps.steps[origins], self._latest_anomaly(origins, lead)
        anomalies = self.vectors_of(later[origins]) - self._trend(steps + lead)
        damping: Callable[[np.ndarray], np.ndarray]
        if self.labels.levels is None:
            squares = np.nansum(latest**2 + 0 * anomalies, axis=0).clip(1e-300)
            damping = (np.nansum(latest * anomalies, axis=0) / squares).__mul__
        else:
            moments = Moments.of(latest, anomalies)
            damping = Ridge(moments, intercept=False).fit(1e-6 * moments.gram.trace() + 1e-300)
        # Weighting the known values up makes good the zeros that stand in for the gaps.
        filled = np.nan_to_num(anomalies) / (~np.isnan(anomalies)).mean(axis=0).clip(0.2)
        folds = blocked_folds(steps, lead + self.labels.span - 1)
        ((regression, held),) = ridge_by_folds(self.inputs[origins], [filled], folds)
        self.fits[lead] = damping, regression
        guesses = {
            "persistence": damping(latest),
            "climatology with trend": 0,
            "linear regression": held,
        }
        self.spreads[lead] = {
            name: np.nan_to_num(np.sqrt(column_means((anomalies - one) ** 2)))
            for name, one in guesses.items()
        }
