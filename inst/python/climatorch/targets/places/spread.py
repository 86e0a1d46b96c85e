"""The distribution around a predicted number, from the errors on held-out steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from climatorch.core.parts import storable
from climatorch.targets.places.climate import SeasonalClimate
from climatorch.targets.places.columns import ByPlace, column_means
from climatorch.targets.quantiles import QuantileTable

# The errors of all places and months weigh as much as this many of a place's or a month's own.
POOLED_WEIGHT = 12
MOST_POOLED_ERRORS = 100_000
# Beyond this ratio of spread to mean, the cube of a normal no longer stands in for a gamma.
MOST_VARIATION = 2.5


@dataclass(frozen=True)
class HeldErrors:
    """One lead's predictions, before any floor, and the truth: (held-out steps, places)."""

    season: SeasonalClimate
    point: np.ndarray
    truth: np.ndarray


@dataclass(frozen=True)
class Around:
    """A distribution as a function of a standard normal score.

    An amount has a gamma distribution, by Wilson and Hilferty's cube. Any other number has errors
    in units of `spread` that are `errors` at the normal `scores`, or else normal.
    """

    point: np.ndarray
    spread: np.ndarray
    floor: Any = -np.inf
    is_amount: bool = False
    scores: Any = None
    errors: Any = None

    def at(self, scores: Any) -> np.ndarray:
        if self.is_amount:
            third = self._third_of_variation
            return self.point * np.maximum(1 - third**2 + scores * third, 0) ** 3
        errors = scores if self.errors is None else np.interp(scores, self.scores, self.errors)
        return np.maximum(self.point + self.spread * errors, self.floor)

    def score_of(self, values: np.ndarray) -> np.ndarray:
        if self.is_amount:
            third = self._third_of_variation
            return (np.cbrt(values / np.maximum(self.point, 1e-30)) - 1 + third**2) / third
        errors = (values - self.point) / np.maximum(self.spread, 1e-30)
        return errors if self.errors is None else np.interp(errors, self.errors, self.scores)

    def expected_score(self, values: np.ndarray) -> np.ndarray:
        return self.score_of(values).clip(-4, 4)

    def up_to_edges(self, season: SeasonalClimate) -> np.ndarray:
        """(2, steps, places): the chances of a value at or below each edge of the terciles.

        As skill fades, the edges move to those of a normal climate, so that the chances become the
        training shares exactly, whatever the shape of the true climate.
        """
        ignorance = np.square(self.spread / np.maximum(season.deviations, 1e-30)).clip(max=1)
        normal = season.means + season.deviations * special.ndtri(season.shares)
        edges = ignorance * normal + (1 - ignorance) * season.edges
        spread = np.minimum(self.spread, season.deviations)
        return special.ndtr((edges - self.point) / np.maximum(spread, 1e-30))

    @property
    def _third_of_variation(self) -> np.ndarray:
        return (self.spread / np.maximum(self.point, 1e-30)).clip(1e-6, MOST_VARIATION) / 3


@storable("error_shape")
@dataclass(frozen=True)
class ErrorShape:
    """What one lead's errors share at all places: their variance, by month too, and their shape."""

    variance: float
    by_month: np.ndarray
    quantiles: QuantileTable


@storable("place_spread")
@dataclass(frozen=True)
class PlaceSpread(ByPlace):
    """`sizes` (leads, places) is the root mean squared error, in units of the season's scale."""

    sizes: np.ndarray
    shapes: list[ErrorShape]
    floor: float
    is_amount: bool
    widening: float = 1.0

    @classmethod
    def pooled(
        cls, held: Sequence[HeldErrors], floor: float, is_amount: bool, widening: float
    ) -> "PlaceSpread":
        """From a sample of the places. `fitted` then gives any place its own size."""
        blank, shapes = cls(np.empty((0, 0)), [], floor, is_amount, widening), []
        for one in held:
            errors = blank._errors(one)
            variance = np.nan_to_num(column_means(errors.ravel() ** 2), nan=1).item()
            errors /= np.sqrt(column_means(errors**2, POOLED_WEIGHT, variance)).clip(1e-30)
            squares = np.nan_to_num(column_means(errors.T**2), nan=1)
            sums, counts = (np.bincount(one.season.months, w, 12) for w in (squares, None))
            by_month = np.sqrt((sums + POOLED_WEIGHT) / (counts + POOLED_WEIGHT))
            errors = (errors / by_month[one.season.months, None])[~np.isnan(errors)]
            errors = errors[:: 1 + len(errors) // MOST_POOLED_ERRORS]
            table = QuantileTable.of_errors(errors[:, None], len(one.point) / 3)
            shapes.append(ErrorShape(variance, by_month, table))
        return replace(blank, shapes=shapes)

    def fitted(self, held: Sequence[HeldErrors]) -> "PlaceSpread":
        variances = [
            column_means(self._errors(one) ** 2, POOLED_WEIGHT, shape.variance)
            for one, shape in zip(held, self.shapes, strict=True)
        ]
        return replace(self, sizes=self.widening * np.sqrt(variances))

    def around(self, lead: int, point: np.ndarray, season: SeasonalClimate) -> Around:
        """`lead` is a position among the leads."""
        shape, point = self.shapes[lead], np.maximum(point, self.floor)
        spread = self.sizes[lead] * shape.by_month[season.months, None] * self._unit(point, season)
        scores, errors = special.ndtri(shape.quantiles.levels), shape.quantiles.table[0, 0]
        return Around(point, spread, self.floor, self.is_amount, scores, errors)

    def _unit(self, point: np.ndarray, season: SeasonalClimate) -> np.ndarray:
        """The errors of an amount grow with it."""
        if not self.is_amount:
            return season.scales
        return season.scales * np.sqrt((point / np.maximum(season.means, 1e-30)).clip(0.2, 5))

    def _errors(self, held: HeldErrors) -> np.ndarray:
        point = np.maximum(held.point, self.floor)
        unit = self._unit(point, held.season)
        return (held.truth - point) / np.where(unit > 0, unit, np.nan)
