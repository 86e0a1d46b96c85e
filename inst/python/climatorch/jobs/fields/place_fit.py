"""Fitting all that surrounds a model of places, a block of places at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.jobs.fields.drift import ROWS_PER_EOF, Link, TrendAndWeather
from climatorch.jobs.fields.task import MIN_ORIGINS
from climatorch.linear.eofs import leading_eofs
from climatorch.linear.gaps import fit_through_gaps, least_squares_through_gaps
from climatorch.samples.maps.maps import Maps
from climatorch.samples.maps.place_labels import PlaceLabels
from climatorch.targets.places.climate import PlaceClimate
from climatorch.targets.places.columns import column_means, place_blocks, spread_over
from climatorch.targets.places.target import PlaceTarget
from climatorch.time.axis import TimeAxis
from climatorch.time.climatology import seasonal_slope

# What the places have in common is learned from this many of them.
SAMPLED_PLACES = 1000
# A model learns the scores of this many of the target's EOFs, whatever the number of places.
N_SCORES = 64


@dataclass(frozen=True)
class TrainingTargets:
    """The `rows` of the labels that training sees, and their `steps`."""

    labels: PlaceLabels
    axis: TimeAxis
    rows: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, labels: PlaceLabels, first: int, axis: TimeAxis, notes: Notes) -> "TrainingTargets":
        """Of the origins from the step `first` on, at the places that have enough."""
        record = labels.targets_from(first).drop_duplicates("value").sort_values(["step", "value"])
        whole = cls(labels, axis, record.value.to_numpy(), record.step.to_numpy())
        counts = np.hstack([(~np.isnan(whole.values(one))).sum(axis=0) for one in whole.blocks])
        if not (kept := counts >= (1 if labels.places.is_one else MIN_ORIGINS)).any():
            raise InputError(f"No place has the {MIN_ORIGINS} training values that it needs.")
        # Cells without any value are a mask, such as the sea.
        left_out = labels.places.names[~kept & ((counts > 0) | (labels.places.grid is None))]
        reason = f"left out for having under {MIN_ORIGINS} training values"
        notes.add(len(left_out), "place", reason, left_out)
        return replace(whole, labels=labels.at_places(labels.places.take(kept)))

    @cached_property
    def parts(self) -> np.ndarray:
        return self.axis.step_parts(self.steps)

    @property
    def blocks(self) -> list[slice]:
        return place_blocks(len(self.labels.places), len(self.rows))

    @property
    def sample(self) -> np.ndarray:
        return spread_over(len(self.labels.places), SAMPLED_PLACES)

    def values(self, places: Any) -> np.ndarray:
        return self.labels.numbers(self.rows, places)

    def climate(self, explain: Any = None, blocks: Any = None) -> PlaceClimate:
        return PlaceClimate.joined(
            [
                PlaceClimate.fit(self.values(one), self.steps, self.axis, explain)
                for one in blocks or self.blocks
            ]
        )

    def standardised(self, climate: PlaceClimate, places: Any) -> np.ndarray:
        """`climate` is of those places."""
        return climate.at(self.steps, self.parts).standardised(self.values(places))

    def for_maps(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """From `values`, which has a row for each of the training rows, those numbered `rows`."""
        positions = pd.Index(self.rows).get_indexer(rows)
        return np.where((positions >= 0)[:, None], values[positions], np.nan)

    def scores(self, climate: PlaceClimate, field: np.ndarray) -> tuple[PlaceTarget, np.ndarray]:
        """What a model learns, for each training row, and the target that undoes it.

        `field` has the field's own scores for each row, from which gaps are filled.
        """
        departures = self.standardised(climate.take(self.sample), self.sample)
        if departures.shape[1] == 1:
            return PlaceTarget(climate), departures
        filled = _filled(departures, np.nan_to_num(field))
        eofs = leading_eofs(filled, np.ones(1), N_SCORES).weights
        directions = eofs / np.linalg.norm(eofs, axis=0).clip(1e-30)
        size = np.sqrt(np.square(scores := filled @ directions).mean()) or 1.0
        if filled.shape[1] == len(self.labels.places):
            return PlaceTarget(climate, (size * directions.T).astype(np.float32)), scores / size
        weights_of = least_squares_through_gaps(scores / size)
        loadings = [weights_of(self.standardised(climate.take(one), one)) for one in self.blocks]
        return PlaceTarget(climate, np.hstack(loadings)), scores / size


def _filled(values: np.ndarray, field: np.ndarray) -> np.ndarray:
    """A gap gets what a regression on the field expects, so that it teaches nothing false."""
    if not (is_gap := np.isnan(values)).any():
        return values
    counts = np.count_nonzero(~is_gap, axis=0)
    inputs = field[:, : max(1, int(np.median(counts)) // ROWS_PER_EOF)].astype(float)
    solver = np.linalg.solve(inputs.T @ inputs + np.eye(inputs.shape[1]), inputs.T)
    fitted = inputs @ fit_through_gaps(solver.__matmul__, inputs, values)
    # As in James and Stein, what chance alone would have explained is taken off.
    by_chance = (
        column_means((values - fitted) ** 2) * inputs.shape[1] / (counts - inputs.shape[1]).clip(1)
    )
    trust = 1 - by_chance / column_means(fitted**2 + 0 * values).clip(1e-30)
    return np.where(is_gap, fitted * np.nan_to_num(trust).clip(0), values)


def learned_scores(
    training: TrainingTargets,
    maps: Maps,
    scores: np.ndarray,
    link: Link,
    was_detrended: bool,
    evolves: bool,
) -> tuple[PlaceTarget, np.ndarray]:
    """The target, and what a model learns for each training row. `scores` are those of the maps.

    With `was_detrended` the user took a trend from the field, and so maybe from the target. All of
    the target's trend is then removed, so that what the later years did to it drops out. An index
    that `evolves` with the field must stay one function of it, in all seasons.
    """
    rows = training.labels.at(maps.members, maps.steps + link.lag)
    field = pd.DataFrame(scores).groupby(rows).mean().reindex(training.rows).to_numpy()
    steps, axis = training.steps, training.axis
    split = TrendAndWeather(field if link.carries_drift else field[:, :0], steps, axis)

    def explain(anomalies: np.ndarray) -> tuple[np.ndarray, Any]:
        if was_detrended:
            return seasonal_slope(anomalies, steps, axis), 0
        slopes, weather = split(anomalies)
        return slopes, 0 if evolves else weather

    climate = training.climate(explain)
    return training.scores(climate.with_one_scale() if evolves else climate, field)
