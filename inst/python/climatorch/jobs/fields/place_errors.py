"""Learning the distribution at each place, and their dependence, from held-out predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from climatorch.core.checks import flag
from climatorch.jobs.fields.place_fit import TrainingTargets
from climatorch.linear.eofs import leading_eofs
from climatorch.linear.gaps import least_squares_through_gaps
from climatorch.samples.maps.labels import keys_of
from climatorch.samples.maps.maps import Maps
from climatorch.samples.scaling import is_often_zero
from climatorch.targets.places.columns import column_means, place_blocks
from climatorch.targets.places.dependence import Dependence
from climatorch.targets.places.spread import HeldErrors, PlaceSpread
from climatorch.targets.places.target import PlaceTarget
from climatorch.targets.places.wetness import Wetness

MOST_ORIGINS = 4000
N_FACTORS = 64
# From this skewness on, a number that is never negative has a gamma distribution.
SKEWED = 0.4


class Calibration:
    """`outputs` (maps, leads, scores) is NaN for the maps that were never held out."""

    def __init__(
        self, target: PlaceTarget, training: TrainingTargets, maps: Maps, outputs: np.ndarray
    ) -> None:
        labels, self.target, self.training = training.labels, target, training
        if np.isnan(outputs).all():
            # Nothing is known of the model's errors, so they are taken to be those of the climate.
            outputs = np.zeros_like(outputs)
        origins = np.flatnonzero(~np.isnan(outputs).all(axis=(1, 2)))
        origins = np.sort(origins[np.argsort(maps.steps[origins], kind="stable")[-MOST_ORIGINS:]])
        members, steps = maps.members[origins], maps.steps[origins]
        self.outputs, self.keys = outputs[origins], keys_of(members, steps)
        self.rows, self.steps = labels.ahead(members, steps).T, [steps + k for k in labels.leads]
        self.parts = [training.axis.step_parts(one) for one in self.steps]

    def calibrated(self, non_negative: Any) -> PlaceTarget:
        training, sample = self.training, self.training.sample
        held = self._held(sample)
        pooled = self._pooled(held, training.values(sample), non_negative)

        def errors_of(held: list[HeldErrors], places: Any) -> PlaceSpread | Wetness:
            return pooled.fitted(held) if pooled else Wetness.fitted(held, training.values(places))

        scores = _normal_scores(errors_of(held, sample), held)
        weights_of, memory = _factors(np.nan_to_num(scores)), self._memory(scores)
        errors, dependence = [], []
        for places in place_blocks(len(training.labels.places), self.rows.size):
            errors.append(errors_of(held := self._held(places), places))
            loadings = weights_of(_normal_scores(errors[-1], held))
            loadings /= np.linalg.norm(loadings, axis=0).clip(1)
            dependence.append(Dependence(loadings.reshape(len(loadings), len(held), -1), memory))
        return replace(
            self.target, errors=errors[0].joined(errors), dependence=Dependence.joined(dependence)
        )

    def _held(self, places: Any) -> list[HeldErrors]:
        held = []
        for at, (rows, steps, parts) in enumerate(
            zip(self.rows, self.steps, self.parts, strict=True)
        ):
            point, season = self.target.points(self.outputs[:, at], steps, parts, places)
            held.append(HeldErrors(season, point, self.training.labels.numbers(rows, places)))
        return held

    def _pooled(
        self, held: list[HeldErrors], values: np.ndarray, non_negative: Any
    ) -> PlaceSpread | None:
        """None for an amount that is often zero."""
        known = values[~np.isnan(values)]
        is_floored = (
            known.min() >= 0 if non_negative is None else flag(non_negative, "non_negative")
        )
        if is_floored and is_often_zero(np.maximum(known, 0)):
            return None
        departures = held[0].season.standardised(held[0].truth)
        departures = departures[~np.isnan(departures)]
        is_skewed = (
            departures.size > 2 and np.ptp(departures) > 0 and stats.skew(departures) > SKEWED
        )
        # The seasonal cycle was fitted to the held-out steps too, which flatters their errors.
        n_values, n_fitted = len(values), len(self.target.climate.coefficients)
        widening = np.sqrt((n_values + n_fitted) / max(n_values - n_fitted, n_fitted))
        floor = 0.0 if is_floored else -np.inf
        return PlaceSpread.pooled(held, floor, bool(is_floored and is_skewed), float(widening))

    def _memory(self, scores: np.ndarray) -> float:
        products = (scores[1:] * scores[:-1])[np.diff(self.keys) == 1]
        return float(np.nan_to_num(column_means(products.ravel())).clip(0, 0.99))


def _normal_scores(errors: PlaceSpread | Wetness, held: list[HeldErrors]) -> np.ndarray:
    """(origins, leads x places), each column with a variance of one."""
    scores = np.hstack(
        [
            errors.around(at, one.point, one.season).expected_score(one.truth)
            for at, one in enumerate(held)
        ]
    )
    scores -= column_means(scores)
    return scores / np.sqrt(column_means(scores**2)).clip(1e-9)


def _factors(scores: np.ndarray) -> Any:
    """A function from columns of errors to their loadings on the leading factors of `scores`."""
    factors = leading_eofs(scores, np.ones(1), N_FACTORS)(scores)
    deviations = factors.std(axis=0)
    return least_squares_through_gaps(factors / np.where(deviations > 1e-4, deviations, np.inf))
