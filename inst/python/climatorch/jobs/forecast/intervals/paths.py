"""Sample paths, through a Gaussian copula of the errors at all leads and of all targets."""

import math

import numpy as np
import pandas as pd
from scipy import special

from climatorch.core.errors import InputError
from climatorch.jobs.forecast.intervals.calibration import Forecast
from climatorch.samples.windows.origins import chunks
from climatorch.samples.windows.table import forecast_table
from climatorch.samples.windows.timeline import Timeline, nearest_turn
from climatorch.targets.quantiles import LEVELS, interpolation

ORIGINS_USED = 3000
MAX_FACTORS = 96
MAX_VALUES = 200_000
MAX_ROWS = 50_000_000


def fit_dependence(timeline: Timeline, forecast: Forecast, origins: np.ndarray) -> np.ndarray:
    """(factors, leads x targets), from where each truth fell in its forecast distribution."""
    n_values = timeline.layout.horizon * timeline.n_targets
    size = max(64, min(ORIGINS_USED, MAX_VALUES // n_values))
    origins = np.sort(np.random.default_rng(0).permutation(origins)[:size])
    point, quantiles = forecast(origins, LEVELS.tolist())
    rows = timeline.lead_rows(origins)
    actual = nearest_turn(timeline, timeline.actual[rows], point)[..., None]
    # A dry day equals many quantiles, and takes the middle of them.
    edges = np.concatenate([[0], LEVELS, [1]])
    shares = (
        edges[(quantiles < actual).sum(axis=-1)] + edges[1 + (quantiles <= actual).sum(axis=-1)]
    )
    scores = np.where(timeline.trusted[rows], special.ndtri(shares / 2), 0)
    scores = scores.reshape(len(origins), -1)
    _, sizes, factors = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    factors = (
        sizes[:, None]
        * factors
        / np.maximum(np.linalg.norm(sizes[:, None] * factors, axis=0), 1e-9)
    )
    return factors[:MAX_FACTORS].astype(np.float32)


def path_ranks(
    dependence: np.ndarray | None, shape: tuple[int, ...], n_paths: int, rng: np.random.Generator
) -> np.ndarray:
    """(paths, leads, targets): which of as many evenly spread quantiles each path takes."""
    if dependence is None:
        raise InputError("This fit is from an earlier release, and has no paths. Fit it again.")
    shared = rng.standard_normal((n_paths, len(dependence))) @ dependence
    rest = np.sqrt(np.maximum(1 - np.square(dependence).sum(axis=0), 1e-6))
    scores = shared + rest * rng.standard_normal(shared.shape)
    return scores.argsort(axis=0).argsort(axis=0).reshape(n_paths, *shape)


def paths_table(
    timeline: Timeline,
    forecast: Forecast,
    origins: np.ndarray,
    dependence: np.ndarray | None,
    n_paths: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    shape = timeline.layout.horizon, timeline.n_targets
    if (size := len(origins) * n_paths * math.prod(shape)) > MAX_ROWS:
        raise InputError(
            f"The paths would fill {size:,} rows, and the limit is {MAX_ROWS:,}. Ask for fewer "
            "paths, series or origins."
        )
    weights = interpolation((np.arange(n_paths) + 0.5) / n_paths, LEVELS).T
    quantiles = np.concatenate(
        [forecast(part, LEVELS.tolist())[1] for part in chunks(timeline, origins)]
    )
    ranks = np.moveaxis(path_ranks(dependence, shape, n_paths, rng), 0, -1)
    # Each origin takes the same paths in another order, so that origins are independent.
    paths = np.array(
        [
            np.take_along_axis(one @ weights, ranks[..., rng.permutation(n_paths)], -1)
            for one in quantiles
        ]
    )
    values = np.moveaxis(paths, -1, 1).reshape(-1, *shape)
    numbers = np.broadcast_to(
        np.tile(np.arange(1, n_paths + 1), len(origins))[:, None, None], values.shape
    )
    return forecast_table(timeline, np.repeat(origins, n_paths), {"path": numbers, "value": values})
