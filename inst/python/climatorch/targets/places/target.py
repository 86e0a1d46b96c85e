"""From a model's outputs to a distribution at each place."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from climatorch.core.parts import storable
from climatorch.targets.places.climate import PlaceClimate, SeasonalClimate
from climatorch.targets.places.dependence import Dependence
from climatorch.targets.places.spread import Around, PlaceSpread
from climatorch.targets.places.wetness import Wetness, WetOrDry
from climatorch.targets.quantiles import interval_levels

Distribution = Around | WetOrDry
TERCILES = ("below", "normal", "above")


@storable("place_target")
@dataclass(frozen=True)
class PlaceTarget:
    """A model gives a few scores for each lead, and `loadings` spreads them over the places.

    Without `loadings` it gives a score for each place. A model of format 1 has no `errors`.
    """

    climate: PlaceClimate
    loadings: np.ndarray | None = None
    errors: PlaceSpread | Wetness | None = None
    dependence: Dependence | None = None

    def departures(self, outputs: np.ndarray, places: Any) -> np.ndarray:
        return outputs[:, places] if self.loadings is None else outputs @ self.loadings[:, places]

    def points(
        self, outputs: np.ndarray, steps: np.ndarray, parts: np.ndarray, places: Any
    ) -> tuple[np.ndarray, SeasonalClimate]:
        """(steps, places), before any floor. NaN for a season that training lacked."""
        season = self.climate.take(places).at(steps, parts)
        return season.usual + season.scales * self.departures(outputs, places), season

    def forecast(
        self, lead: int, outputs: np.ndarray, steps: np.ndarray, parts: np.ndarray, places: Any
    ) -> tuple[Distribution, SeasonalClimate]:
        """`lead` is a position among the leads, and `outputs` are that lead's."""
        point, season = self.points(outputs, steps, parts, places)
        if self.errors is None:
            return Around(point, np.full_like(point, np.nan)), season
        return self.errors.take(places).around(lead, point, season), season

    def without_trend(self) -> "PlaceTarget":
        return replace(self, climate=self.climate.without_trend())


def described(
    forecast: Distribution, season: SeasonalClimate, level: float, terciles: bool, wet: float | None
) -> dict[str, np.ndarray]:
    """The columns of a prediction, each (steps, places)."""
    lower, upper = (forecast.at(special.ndtri(one)) for one in interval_levels(level))
    point = forecast.point
    found = {
        "prediction": point,
        "lower": np.minimum(lower, point),
        "upper": np.maximum(upper, point),
    }
    if wet is not None:
        found["prob_wet"] = special.ndtr(-forecast.score_of(np.full((1, 1), float(wet))))
    if terciles:
        chances = np.diff(forecast.up_to_edges(season), axis=0, prepend=0, append=1)
        found |= {f"prob_{name}": one for name, one in zip(TERCILES, chances, strict=True)}
    return found
