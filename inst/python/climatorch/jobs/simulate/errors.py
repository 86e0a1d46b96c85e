"""How large a simulation's errors are: conformal quantiles of errors over a fitted spread."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import GammaRegressor

from climatorch.core.parts import storable
from climatorch.linear.affine import Affine
from climatorch.samples.driven.layout import Inputs, running_mean
from climatorch.samples.scaling import Scaler
from climatorch.targets.quantiles import QuantileTable

MAX_ROWS = 50_000
# With this many independent errors, a place's own size of error counts as much as that of all.
ERRORS_TO_TRUST_PLACE = 4
# A spread that is fitted to few independent errors is held this firmly towards a constant.
PENALTY = 3.0
# Errors that last from step to step also drift over seasons, which a short record hides. So their
# independent share is raised to a power, but a record has one in every so many steps.
DRIFT = 2.5
STEPS_OF_DRIFT = 240


@storable("spread_inputs")
@dataclass(frozen=True)
class SpreadInputs:
    """What errors depend on: the simulation's size, its change, and the calendar."""

    is_amount: bool
    n_waves: int
    # In the response's scale: amounts and changes below this are all alike.
    least: float = 0.02
    steps: tuple[int, int] = (3, 30)

    def __call__(self, inputs: Inputs, scaled: np.ndarray) -> np.ndarray:
        changes, recent = np.empty((2, len(scaled)), np.float32)
        for rows in inputs.spans:
            own = scaled[rows]
            changes[rows] = running_mean(np.abs(np.diff(own, prepend=own[0])), self.steps[0])
            recent[rows] = own[0] + running_mean(own - own[0], self.steps[1])
        sizes = (
            np.log(np.array([scaled, recent]).clip(0) + self.least)
            if self.is_amount
            else [scaled, scaled**2]
        )
        waves = inputs.channels[:, inputs.channels.shape[1] - self.n_waves :]
        return np.column_stack([*sizes, np.log(changes + self.least), waves]).astype(np.float32)


@storable("simulation_errors")
@dataclass(frozen=True)
class Errors:
    """Of one scaled target. The logarithm of its spread is linear, plus each place's `offsets`.

    `memory` is the correlation of successive errors. Drivers that are missing add the variance
    that they hide, times `gap_weight`.
    """

    reads: SpreadInputs
    ranges: Scaler
    log_spread: Affine
    offsets: np.ndarray
    table: QuantileTable
    memory: float
    gap_weight: float = 0.5

    @classmethod
    def fit(
        cls,
        reads: SpreadInputs,
        inputs: Inputs,
        scaled: np.ndarray,
        errors: np.ndarray,
        by_place: bool,
    ) -> "Errors":
        """`errors` are held-out ones, with NaN elsewhere. `scaled` is the final simulation."""
        rows, n_places = np.flatnonzero(~np.isnan(errors)), len(inputs.names)
        design, series, errors = reads(inputs, scaled)[rows], inputs.series[rows], errors[rows]
        ranges, sizes = Scaler.fit(design.T), np.abs(errors) + 0.01 * np.abs(errors).mean() + 1e-9
        design, counts = ranges.transform(design), np.bincount(series, minlength=n_places)
        memory = _memory(np.sign(errors), rows)
        independent = (1 - memory) / (1 + memory)
        sample, offsets = slice(None, None, 1 + len(rows) // MAX_ROWS), np.zeros(n_places + 1)
        for _ in range(1 if by_place else 2):
            fit = GammaRegressor(
                alpha=PENALTY / (1 + independent * len(rows)), solver="newton-cholesky", tol=1e-3
            )
            fit.fit(design[sample].astype(float), (sizes / np.exp(offsets[series]))[sample])
            spreads = fit.predict(design)
            if not by_place:
                offsets[:-1] = _offsets(series, sizes / spreads, n_places, independent)
        relative = errors / spreads
        if not by_place:
            # Each half of a place's errors is sized by the other, as later years will be by these.
            is_late = 2 * (np.arange(len(rows)) - np.searchsorted(series, series)) >= counts[series]
            halves = _offsets(2 * series + is_late, sizes / spreads, 2 * n_places, independent)
            relative /= np.exp(halves[2 * series + ~is_late])
        n_independent = min(
            independent * len(rows),
            max(independent**DRIFT * len(rows), len(inputs.series) / STEPS_OF_DRIFT),
            np.count_nonzero(counts) if by_place else np.inf,
        )
        table = QuantileTable.of_errors(relative[sample, None], n_independent)
        # An amount's errors go on growing with it, beyond what was held out.
        ranges = replace(
            ranges, high=np.append(np.inf if reads.is_amount else ranges.high[0], ranges.high[1:])
        )
        return cls(
            reads,
            ranges,
            Affine(fit.coef_, np.array(fit.intercept_)),
            offsets,
            table,
            _memory(relative, rows),
        )

    def spreads(
        self, inputs: Inputs, scaled: np.ndarray, places: np.ndarray, usual: np.ndarray
    ) -> np.ndarray:
        """`usual` is the deviation of each series' response."""
        design = self.reads(inputs, scaled).clip(self.ranges.low, self.ranges.high)
        logs = self.log_spread(self.ranges.transform(design)) + self.offsets[places][inputs.series]
        return np.sqrt(
            np.exp(2 * logs) + self.gap_weight * inputs.gap_variance * usual[inputs.series] ** 2
        )

    def at(self, levels: Sequence[float]) -> np.ndarray:
        return self.table.errors_at(levels)[0]


def _memory(errors: np.ndarray, rows: np.ndarray) -> float:
    """The correlation at one step, judged by the pairs that lie closest together."""
    gaps = np.diff(rows)
    if len(gaps) < 3:
        return 0.0
    gap = np.quantile(gaps, 0.25, method="lower")
    now, before = errors[1:][gaps <= gap], errors[:-1][gaps <= gap]
    alike = now @ before / max(np.sqrt((now @ now) * (before @ before)), 1e-300)
    return float(min(max(alike, 0) ** (1 / gap), 0.995))


def _offsets(
    places: np.ndarray, ratios: np.ndarray, n_places: int, independent: float
) -> np.ndarray:
    """The logarithm of each place's mean ratio, shrunk. `independent` is that share of the rows."""
    prior = ERRORS_TO_TRUST_PLACE / independent
    return np.log(
        (np.bincount(places, ratios, n_places) + prior)
        / (np.bincount(places, minlength=n_places) + prior)
    )
