"""Ridge regression on the drivers, their last values and their running means."""

from dataclasses import dataclass

import numpy as np

from climatorch.core.parts import storable
from climatorch.jobs.simulate.scales import place_folds
from climatorch.linear.affine import Affine
from climatorch.linear.ridge import ridge_by_folds
from climatorch.samples.driven.layout import Inputs
from climatorch.time.splits import blocked_folds

MAX_POOLED_ROWS = 100_000
RUN = 100


@storable("linear_response")
@dataclass(frozen=True)
class LinearResponse:
    """Of one scaled target. `own` has a column for each gauged place.

    `pooled` also reads the attributes, and serves all other places.
    """

    own: Affine
    pooled: Affine

    @classmethod
    def fit(
        cls, inputs: Inputs, scaled: np.ndarray, spread: np.ndarray
    ) -> tuple["LinearResponse", np.ndarray, np.ndarray]:
        """Also each row's value with its years held out and, for a sample, its place."""
        n_channels, n_places = inputs.channels.shape[1], len(inputs.names)
        weights, bias = np.zeros((n_channels, n_places), np.float32), np.zeros(n_places, np.float32)
        by_time, by_place = np.full((2, len(scaled)), np.nan)
        known = np.flatnonzero(~np.isnan(scaled))
        for rows in np.split(known, 1 + np.flatnonzero(np.diff(inputs.series[known]))):
            design, folds = inputs.channels[rows].astype(float), blocked_folds(rows, 0)
            ((fit, held_out),) = ridge_by_folds(design, [scaled[rows, None]], folds)
            place, by_time[rows] = inputs.series[rows[0]], held_out[:, 0]
            weights[:, place], bias[place] = fit.weights[:, 0], fit.bias[0]
        # Whole runs, so that held-out values change from step to step as a simulation does.
        runs = np.random.default_rng(0).permutation(1 + len(known) // RUN)[: MAX_POOLED_ROWS // RUN]
        rows = known[np.isin(np.arange(len(known)) // RUN, runs)]
        series = inputs.series[rows]
        design = np.hstack([inputs.channels[rows], inputs.static[series]], dtype=float)
        has_others = series[0] != series[-1]
        folds = place_folds(series) if has_others else blocked_folds(rows, 0)
        ((pooled, held_out),) = ridge_by_folds(
            design, [scaled[rows, None]], folds, spread[series] ** -2
        )
        by_place[rows] = held_out[:, 0] if has_others else np.nan
        return cls(Affine(weights, bias), pooled.astype(np.float32)), by_time, by_place

    @property
    def n_weights(self) -> int:
        return self.own.weights.size + self.pooled.weights.size

    def __call__(self, inputs: Inputs, places: np.ndarray) -> np.ndarray:
        """A place that was not gauged has the number -1."""
        shared, of_static = np.split(self.pooled.weights[:, 0], [inputs.channels.shape[1]])
        return np.concatenate(
            [
                inputs.channels[rows] @ self.own.weights[:, place] + self.own.bias[place]
                if place >= 0
                else inputs.channels[rows] @ shared + static @ of_static + self.pooled.bias
                for rows, place, static in zip(inputs.spans, places, inputs.static, strict=True)
            ]
        )
