"""How large each forecast's error should be, on either side, from what is known at its origin."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize
from sklearn.linear_model import GammaRegressor

from climatorch.core.parts import storable
from climatorch.jobs.forecast.intervals.outputs import Forecasts
from climatorch.samples.scaling import Scaler
from climatorch.scores.score import summed_by

# The priors count as this many independent errors: of a shared effect, of a series' own level of
# error, and of its own seasons.
SHARED_PRIOR, LEVEL_PRIOR, SEASON_PRIOR = 200.0, 8.0, 80.0
MAX_REGRESSION_ROWS = 12_000
# One wild error must not set the spread of all that resemble it.
LARGEST_RATIO = 8


@storable("error_spread")
@dataclass(frozen=True)
class Spread:
    """The mean error at each of `leads`, times a log-linear model, times the series' own factor.

    The model reads how lively the last `spans` steps were, against the `usual_change`; the size of
    the forecast; a network's own spread; and the calendar. The factors of the series `names` are
    linear in the calendar.
    """

    leads: np.ndarray
    is_amount: bool
    usual_change: float = 1.0
    profile: Any = None
    features: Any = None
    weights: Any = None
    intercept: float = 0.0
    names: Any = None
    factors: Any = None
    spans: tuple[int, ...] = (3, 12, 48)
    factor_range: tuple[float, float] = (0.2, 3.0)

    def fitted(self, at: Forecasts, errors: np.ndarray, n_independent: float) -> "Spread":
        """`errors` is (origins, leads), with NaN. `n_independent` is that of one lead."""
        known, changes = ~np.isnan(errors), at.changes(max(self.spans))
        model = replace(self, usual_change=float(np.nanmean(np.append(changes, 1e-3))))
        sizes = np.nan_to_num(np.abs(errors))
        sizes = np.minimum(sizes, np.quantile(sizes, 0.999, axis=0, method="higher"))
        profile = _rising(sizes.sum(axis=0), known.sum(axis=0))
        model = replace(model, profile=profile)
        raw = model._features(at)
        centre, scale = raw.mean(axis=(0, 1)), raw.std(axis=(0, 1))
        features = Scaler(centre, np.where(scale > 1e-4, scale, np.inf), limit=4)
        model = replace(model, features=features)
        # Leads share much of their error, but not all.
        density = min(1, n_independent * np.sqrt(len(self.leads)) / max(1, known.sum()))
        rows, leads = np.nonzero(known)
        picks = np.random.default_rng(0).permutation(len(rows))[:MAX_REGRESSION_ROWS]
        rows, leads = rows[picks], leads[picks]
        scaled, sides = features.transform(raw[rows, leads]), np.sign(errors[rows, leads])[:, None]
        design = np.hstack(
            [scaled, scaled * model._lateness(self.leads[leads])[:, None], scaled * sides / 2]
        )
        ratios = (sizes / profile)[rows, leads].clip(0.01, 4 * LARGEST_RATIO)
        penalty = SHARED_PRIOR / max(1, min(density * known.sum(), len(rows)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            fit = GammaRegressor(alpha=penalty, solver="newton-cholesky", tol=1e-3).fit(
                design, ratios
            )
        model = replace(model, intercept=float(fit.intercept_), weights=fit.coef_.reshape(3, -1))
        below, above = model(at)
        excess = np.minimum(sizes / np.where(errors < 0, below, above), LARGEST_RATIO) - 1
        return model._with_factors(at, np.where(known, excess, 0), known, density)

    def _with_factors(
        self, at: Forecasts, excess: np.ndarray, known: np.ndarray, density: float
    ) -> "Spread":
        codes, series = pd.factorize(at.series)
        waves = at.waves() * known[..., None]
        grams = summed_by(codes, waves.swapaxes(1, 2) @ waves, len(series))
        sums = summed_by(codes, np.einsum("olk,ol->ok", waves, excess), len(series))
        priors = np.diag([LEVEL_PRIOR, *[SEASON_PRIOR] * (waves.shape[2] - 1)]) / density
        factors = np.linalg.solve(grams + priors, sums[..., None])[..., 0].astype(np.float32)
        return replace(self, names=[at.timeline.names[one] for one in series], factors=factors)

    def __call__(self, at: Forecasts) -> tuple[np.ndarray, np.ndarray]:
        """Below and above, each (origins, leads), in scaled units."""
        plain, late, side = np.moveaxis(
            self.features.transform(self._features(at)) @ self.weights.T, -1, 0
        )
        spread = self._usual(at.leads) * np.exp(
            self.intercept + plain + late * self._lateness(at.leads)
        )
        if self.names is not None:
            rows = pd.Index(self.names).get_indexer(at.timeline.names)[at.series]
            factors = np.where(rows[:, None] < 0, 0, self.factors[rows])
            spread *= (1 + np.einsum("olk,ok->ol", at.waves(), factors)).clip(*self.factor_range)
        return spread * np.exp(-side / 2), spread * np.exp(side / 2)

    def _usual(self, leads: np.ndarray) -> np.ndarray:
        return np.interp(np.sqrt(leads), np.sqrt(self.leads), self.profile)

    def _lateness(self, leads: np.ndarray) -> np.ndarray:
        return np.log(leads) / np.log(self.leads[-1] + 1) - 0.5

    def _features(self, at: Forecasts) -> np.ndarray:
        changes, middle = at.changes(max(self.spans)) / self.usual_change, at.middle
        columns = []
        for span in self.spans:
            last = changes[:, -span:]
            # One usual change stands in for those that are missing.
            lively = (np.nansum(last, axis=1) + 1) / (np.isfinite(last).sum(axis=1) + 1)
            columns.append(np.log(lively + 0.05)[:, None])
        columns += [
            middle,
            np.abs(middle),
            np.log(np.abs(middle - at.latest) / self.usual_change + 0.3),
        ]
        if self.is_amount:
            columns.append(np.log(np.maximum(at.sizes, 0) + 0.02))
        if at.outputs.shape[-1] > 1:
            sides = middle - at.outputs[..., 0], at.outputs[..., -1] - middle
            columns += [np.log(np.maximum(side, 0.01) / self._usual(at.leads)) for side in sides]
        return np.dstack([*np.broadcast_arrays(*columns), at.waves()[..., 1:]]).astype(np.float32)


def _rising(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Mean errors that do not fall with the lead. A lead without any takes the one before."""
    means = pd.Series(sums / np.where(counts > 0, counts, np.nan)).ffill().bfill().fillna(1)
    return np.maximum(optimize.isotonic_regression(means, weights=counts + 1).x, 1e-4)
