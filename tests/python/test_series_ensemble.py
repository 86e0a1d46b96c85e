import numpy as np
import pytest
import torch
from helpers import make_series

import climatorch as ct
from climatorch.core.notes import Notes
from climatorch.features.kernels import Kernels
from climatorch.io.panel import panel_from_arrays


def auto(**parameters):
    return ct.SeriesClassifier(random_state=0, **parameters)


def test_kernels_pool_a_plain_dilated_convolution():
    series = np.random.default_rng(0).normal(size=(3, 1, 90)).astype(np.float32)
    panel = panel_from_arrays(series, Notes())
    layer = Kernels.fit(panel, 6, False, False, np.random.default_rng(0))
    pooled = layer(panel).reshape(3, 6, 14, 5)
    for group, (dilation, _, pads) in enumerate(layer.shapes.tolist()):
        weights = torch.tensor(layer.weights[group, :, None])
        responses = torch.conv1d(
            torch.tensor(series), weights, padding=4 * dilation * pads, dilation=dilation
        ).numpy()
        above = (responses[:, :, None] > layer.thresholds[group, ..., None]).mean(axis=-1)
        np.testing.assert_allclose(pooled[:, group, :, :3], above, atol=1e-6)
        won = np.where(responses == responses.max(axis=1, keepdims=True), responses.clip(0), 0)
        np.testing.assert_allclose(pooled[:, group, :, 3] ** 2, won.mean(axis=-1), atol=1e-4)


def test_it_learns_from_few_series_with_channels_gaps_and_unequal_lengths():
    values, labels = make_series(80, 60)
    rng = np.random.default_rng(0)
    values[rng.random(values.shape) < 0.05] = np.nan
    series = [np.vstack([rng.normal(size=60), one])[:, : rng.integers(25, 60)] for one in values]
    assert auto().fit(series[:20], labels[:20]).score(series[20:], labels[20:]) > 0.9


@pytest.mark.parametrize("length", [1, 2, 6])
def test_very_short_series_are_classified_by_what_they_have(length):
    labels = np.resize([0, 1], 30)
    series = 3 * labels[:, None] + np.random.default_rng(0).random((30, length))
    assert auto().fit(series[:20], labels[:20]).score(series[20:], labels[20:]) == 1


def test_many_series_are_fitted_in_chunks(monkeypatch):
    monkeypatch.setattr("climatorch.jobs.cases.task.MAX_CASES_TO_FIT_EXACTLY", 50)
    monkeypatch.setattr("climatorch.jobs.series.classifier.KERNEL_GROUPS", 4)
    monkeypatch.setattr("climatorch.linear.heads.CASES_PER_CHUNK", 40)
    model = auto().fit(*make_series(150))
    assert model.score(*make_series(seed=1)) > 0.95


def test_probabilities_are_calibrated_on_noisy_labels():
    values, labels = make_series(900, 24)
    # Three labels in ten are wrong.
    shifts = np.resize([0, 1, 0, 0, 2, 0, 0, 1, 0, 0, 0, 2, 0, 0, 1, 0, 0, 2, 0, 0], 900)
    noisy = labels[(np.arange(900) + shifts) % 900]
    model = auto().fit(values[:300], noisy[:300])
    confidence = model.predict_proba(values[300:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(values[300:], noisy[300:]), abs=0.07)


def test_groups_keep_confidence_honest_where_only_neighbours_are_alike():
    rng, groups = np.random.default_rng(0), np.arange(120) // 4
    series = rng.normal(size=(30, 30))[groups] + 0.1 * rng.normal(size=(120, 30))
    new = rng.normal(size=(50, 30))
    fits = [auto().fit(series, groups % 2, given) for given in (None, groups)]
    naive, grouped = (model.predict_proba(new).max(axis=1).mean() for model in fits)
    assert grouped < 0.62 < naive


def test_features_join_the_ensemble_only_when_named(seasonal):
    assert auto().fit(*seasonal).reader_.settings is None
    model = auto(features={"first": lambda x: x[0]}).fit(*seasonal)
    assert model.feature_columns() == ["user_first"]
    assert model.history_.empty, "it has no epochs"
