"""The simple forecasts that a field model has to beat, for numbers and for classes alike."""

import numpy as np
import pandas as pd

from climatorch.core import memory
from climatorch.linear.affine import Affine
from climatorch.linear.eofs import leading_eofs
from climatorch.linear.ridge import Moments, Ridge, ridge_by_folds
from climatorch.samples.maps.maps import LabelledMaps
from climatorch.targets.base import Prediction, Target
from climatorch.time.climatology import ClimateForecast, seasonal_slope
from climatorch.time.cycles import harmonics
from climatorch.time.splits import Period, blocked_folds

N_EOFS = 15
MAPS_FOR_EOFS = 1500
# No class is ever ruled out.
LEAST_CHANCE = 1e-3


class FieldBaselines:
    """Learned from what precedes the period `first`. `samples` has standardised maps."""

    def __init__(
        self, samples: LabelledMaps, target: Target, cell_weights: np.ndarray, first: Period
    ) -> None:
        self.axis, self.maps, self.target = samples.layout.axis, samples.maps, target
        self.labels, self.start = samples.labels, self.axis.first_step_from(first.start)
        training = self.labels.before(self.start)
        record = pd.concat(training.by_lead.values()).drop_duplicates(["member", "step"])
        steps, vectors = record.step.to_numpy(), self._vectors(record.value.to_numpy())
        self.slope = seasonal_slope(vectors, steps, self.axis)
        parts = self.axis.step_parts(steps)
        self.means, self.detrended = (
            ClimateForecast(one, parts, ("month",))
            for one in (vectors, vectors - np.outer(steps, self.slope))
        )
        self.scores = self._eof_scores(cell_weights)
        later = training.ahead(self.maps.members, self.maps.steps).T
        self.fits = [
            self._fit(lead, one) for lead, one in zip(self.labels.leads, later, strict=True)
        ]

    def __call__(self, origins: np.ndarray) -> dict[str, Prediction]:
        """Each has a row for each origin and lead."""
        by_lead = []
        for lead, (damping, regression) in zip(self.labels.leads, self.fits, strict=True):
            steps = self.maps.steps[origins] + lead
            trend = self._trend(steps)
            by_lead.append(
                {
                    "persistence": trend + damping(self._latest_anomaly(origins, lead)),
                    "climatology": self.means(self.axis.step_parts(steps))[..., 0],
                    "climatology with trend": trend,
                    "linear regression": trend + regression(self._inputs(origins)),
                }
            )
        return {
            name: self._prediction(np.stack([one[name] for one in by_lead], axis=1))
            for name in by_lead[0]
        }

    def _prediction(self, vectors: np.ndarray) -> Prediction:
        vectors = vectors.reshape(-1, vectors.shape[2])
        if self.labels.levels is not None:
            vectors = np.maximum(vectors, LEAST_CHANCE)
            vectors /= vectors.sum(axis=1, keepdims=True)
        return self.target.from_vectors(vectors)

    def _vectors(self, values: np.ndarray) -> np.ndarray:
        return self.target.as_vectors(self.labels.as_given(values))

    def _trend(self, steps: np.ndarray) -> np.ndarray:
        return self.detrended(self.axis.step_parts(steps))[..., 0] + np.outer(steps, self.slope)

    def _latest_anomaly(self, origins: np.ndarray, lead: int) -> np.ndarray:
        """At lead 0 the origin's own label is the answer, so it is that of the one before."""
        steps = self.maps.steps[origins] - (lead == 0)
        values, when = self.labels.latest(self.maps.members[origins], steps)
        return np.nan_to_num(self._vectors(values) - self._trend(when))

    def _eof_scores(self, cell_weights: np.ndarray) -> np.ndarray:
        earlier = np.flatnonzero(self.maps.steps < self.start)
        most = max(2, min(MAPS_FOR_EOFS, memory.budget() // 4 // self.maps.map_bytes))
        sample = self.maps.in_memory(np.sort(np.random.default_rng(0).permutation(earlier)[:most]))
        roots = np.sqrt(cell_weights / cell_weights.mean()).astype(np.float32).ravel()
        eofs = leading_eofs(sample.values.reshape(len(sample.steps), -1), roots, N_EOFS)
        return np.vstack(
            [eofs(one.values.reshape(len(one.steps), -1)) for one in self.maps.blocks()]
        )

    def _inputs(self, origins: np.ndarray) -> np.ndarray:
        """The leading EOFs, whose weights may change with the season."""
        scores, waves = (
            self.scores[origins],
            harmonics(self.axis.step_parts(self.maps.steps[origins]), 1),
        )
        return np.hstack([scores, scores * waves[:, :1], scores * waves[:, 1:]])

    def _fit(self, lead: int, later: np.ndarray) -> tuple[Affine, Affine]:
        """The regressions of the anomaly at a lead on the latest one, and on the field."""
        origins = np.flatnonzero(~np.isnan(later))
        steps = self.maps.steps[origins]
        anomalies = self._vectors(later[origins]) - self._trend(steps + lead)
        moments = Moments.of(self._latest_anomaly(origins, lead), anomalies)
        damping = Ridge(moments, intercept=False).fit(1e-6 * moments.gram.trace() + 1e-300)
        ((regression, _),) = ridge_by_folds(
            self._inputs(origins), [anomalies], blocked_folds(steps, lead)
        )
        return damping, regression
