"""The one ridge path and the blends, against scikit-learn and refits."""

import numpy as np
import pytest
from sklearn import linear_model

from climatorch.linear.blending import blend_shares, stacking_weights
from climatorch.linear.ridge import (
    PENALTIES,
    Moments,
    Ridge,
    RidgePath,
    ridge_by_clusters,
    ridge_by_folds,
)
from climatorch.time.splits import blocked_folds

RNG = np.random.default_rng(0)
INPUTS = RNG.normal(3, size=(60, 5))
TARGETS = INPUTS @ RNG.normal(size=(5, 2)) + 2 * RNG.normal(size=(60, 2))


@pytest.mark.parametrize("intercept", [True, False])
def test_a_ridge_from_chunks_of_weighted_rows_is_scikit_learns(intercept):
    weights = np.linspace(0.5, 2, 60)
    parts = [Moments.of(INPUTS[rows], TARGETS[rows], weights[rows]) for rows in np.s_[:25, 25:]]
    expected = linear_model.Ridge(7, fit_intercept=intercept).fit(INPUTS, TARGETS, weights)
    found = Ridge(parts[0] + parts[1], intercept).fit(7)
    np.testing.assert_allclose(found(INPUTS), expected.predict(INPUTS))


def test_folds_choose_the_penalty_that_a_search_by_refitting_does():
    folds = blocked_folds(np.arange(60), gap=2)

    def held_out(penalty):
        fits = [(linear_model.Ridge(penalty).fit(INPUTS[~s], TARGETS[~s]), h) for h, s in folds]
        return np.vstack([fit.predict(INPUTS[held]) for fit, held in fits])

    expected = min(map(held_out, PENALTIES * 60), key=lambda one: np.square(one - TARGETS).sum())
    np.testing.assert_allclose(ridge_by_folds(INPUTS, [TARGETS], folds)[0][1], expected)


@pytest.mark.parametrize("n_columns", [2, 20])
def test_left_out_scores_equal_those_of_a_refit(n_columns):
    rng, clusters = np.random.default_rng(0), np.array([0, 0, 0, 1, 2, 2, 3, 4])
    features, targets = rng.normal(size=(8, n_columns)), rng.normal(size=(8, 2))
    gram, path = 1 + features @ features.T, RidgePath.between_rows(features)
    coefficients, (scores,) = ridge_by_clusters(path, targets, [clusters], np.array([0.5]))
    np.testing.assert_allclose(coefficients, np.linalg.solve(gram + 0.5 * np.eye(8), targets))
    for held in clusters == np.arange(5)[:, None]:
        fit = np.linalg.solve(gram[~held][:, ~held] + 0.5 * np.eye((~held).sum()), targets[~held])
        np.testing.assert_allclose(scores[held], gram[held][:, ~held] @ fit)


def test_a_blend_leaves_its_prior_only_for_a_clear_gain():
    def shares(gain):
        return blend_shares([np.ones(1), np.full(1, 1 - gain)], np.sum, (1, 0), caution=0.1)

    assert shares(0.01).tolist() == [1, 0]
    assert shares(0.5).tolist() == [0, 1]


def test_stacking_finds_the_weights_and_never_a_negative_one():
    truth = INPUTS[:, :2] @ [0.7, 0.3] - 0.2 * (INPUTS[:, 2] - 3)
    weights = stacking_weights(INPUTS[:, :3] - 3, truth - 3, np.full(3, 1 / 3), pull=0.1)
    np.testing.assert_allclose(weights, [0.7, 0.3, 0], atol=0.06)
