"""Weighted sums of forecasts, chosen on held-out rows."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize

# Finer shares would only follow the noise of the held-out rows.
SHARE_STEPS = 8


def blend_shares(
    forecasts: Sequence[np.ndarray],
    loss: Callable[[np.ndarray], float],
    prior: Sequence[float] | np.ndarray,
    caution: float,
) -> np.ndarray:
    """The shares, which sum to one, whose blend has the least loss, held towards `prior`.

    `caution` is the relative gain that it takes to move half of the weight to another forecast.
    """
    picks = itertools.combinations_with_replacement(range(len(forecasts)), SHARE_STEPS)
    candidates = [np.bincount(pick, minlength=len(forecasts)) / SHARE_STEPS for pick in picks]

    def cost(shares: np.ndarray) -> float:
        blend = sum(share * forecast for share, forecast in zip(shares, forecasts, strict=True))
        return loss(np.asarray(blend)) * (1 + 2 * caution * np.square(shares - prior).sum())

    return min(candidates, key=cost)


def stacking_weights(
    scores: np.ndarray, truth: np.ndarray, prior: np.ndarray, pull: float
) -> np.ndarray:
    """Breiman's stacked regression: non-negative least squares on held-out (rows, members) scores.

    `prior` counts as much as `pull` rows, each with the error of the best member.
    """
    if not len(truth):
        return prior
    strength = np.sqrt(pull * np.square(scores - truth[:, None]).mean(axis=0).min() + 1e-12)
    design = np.vstack([scores, strength * np.eye(len(prior))])
    return optimize.nnls(design, np.append(truth, strength * prior))[0]
