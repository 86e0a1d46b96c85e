import numpy as np
import pandas as pd
import pytest
import torch
from helpers import LONG, as_long, regressor
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import climatorch as ct

STEPS = np.arange(60)


def bumps(n=150, seed=0):
    """The answer is the height of a peak that may fall anywhere."""
    rng = np.random.default_rng(seed)
    heights, places = rng.uniform(1, 6, n), rng.uniform(5, 55, (n, 1))
    peaks = heights[:, None] * np.exp(-(((STEPS - places) / 2) ** 2))
    return peaks + 0.3 * rng.normal(size=peaks.shape), heights


def auto(**parameters):
    return ct.SeriesRegressor(random_state=0, **parameters)


def coverage(table, truth):
    return np.mean((table.lower <= truth) & (truth <= table.upper))


def test_scores_agree_with_scikit_learn_and_a_peak_beats_the_baselines():
    result = ct.evaluate(auto(), *bumps(), folds=3)
    held, summary = result.predictions, result.summary.iloc[0]
    assert summary.rmse == pytest.approx(
        metrics.root_mean_squared_error(held.truth, held.prediction)
    )
    assert summary.mae == pytest.approx(metrics.mean_absolute_error(held.truth, held.prediction))
    assert summary.r2 == pytest.approx(metrics.r2_score(held.truth, held.prediction))
    assert summary.coverage == pytest.approx(coverage(held, held.truth))
    assert summary.mean_rmse == pytest.approx(held.truth.std(), rel=0.03)
    assert list(result.scores.model.unique()) == ["model", "mean", "ridge"]
    assert summary.skill_low > 0.5
    drawn = ct.plot(result).axes[0].lines[0].get_xydata()
    np.testing.assert_array_equal(drawn, held[["truth", "prediction"]])


@pytest.mark.parametrize("input_type", ["series", "features"])
def test_a_linear_relation_is_learned_about_as_well_as_by_least_squares(input_type):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1060, 5))
    y = X @ [1, -2, 3, 0, 1] + 0.5 * rng.normal(size=len(X))
    models = auto(input_type=input_type), LinearRegression()
    ours, theirs = (1 - model.fit(X[:60], y[:60]).score(X[60:], y[60:]) for model in models)
    assert ours < 1.2 * theirs


@pytest.mark.parametrize("model", ["linear", "mlp", "cnn", "rnn", "lstm", "gru"])
def test_every_network_learns_and_has_intervals(model):
    training = ct.train_options(epochs=15, learn_rate=0.02)
    fitted = regressor(model, training=training).fit(*bumps(100))
    new, truth = bumps(300, seed=1)
    assert fitted.score(new, truth) > 0.4
    found = fitted.predict_interval(new)
    assert coverage(found, truth) > 0.85
    assert (found.upper - found.lower).mean() < 0.8 * np.ptp(truth)


def test_a_module_of_ones_own_regresses():
    table = pd.DataFrame({"x": np.linspace(0, 1, 40)})
    model = regressor(torch.nn.Linear, training=ct.train_options(epochs=40, learn_rate=0.1))
    assert model.fit(table, 3 * table.x).score(table, 3 * table.x) > 0.99


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_their_level(level):
    new, truth = bumps(1000, seed=1)
    found = auto().fit(*bumps(400)).predict_interval(new, level)
    assert coverage(found, truth) == pytest.approx(level, abs=0.05)


def test_groups_keep_intervals_honest_where_only_neighbours_are_alike():
    rng, groups = np.random.default_rng(0), np.arange(1000) // 4
    series = rng.normal(size=(250, 30))[groups] + 0.1 * rng.normal(size=(1000, 30))
    truth = rng.normal(size=250)[groups]
    fits = [auto().fit(series[:240], truth[:240], given) for given in (None, groups[:240])]
    naive, grouped = (coverage(m.predict_interval(series[240:]), truth[240:]) for m in fits)
    assert naive < 0.7
    assert 0.85 < grouped < 0.96


def test_shuffled_answers_show_no_skill():
    series, heights = bumps()
    shuffled = np.random.default_rng(0).permutation(heights)
    assert ct.evaluate(auto(), series, shuffled, folds=3).summary.skill_low.item() < 0


def test_other_units_change_the_answers_by_those_units_alone():
    (series, heights), new = bumps(60), bumps(20, seed=1)[0]
    plain = auto().fit(series, heights).predict_interval(new)
    scaled = auto().fit(series * 1e-6 + 1e-3, heights * 1e7).predict_interval(new * 1e-6 + 1e-3)
    # The random kernels draw their thresholds from other series, as under another seed.
    np.testing.assert_allclose(scaled / 1e7, plain, atol=0.08)


def test_an_amount_is_never_negative_unless_the_user_allows_it():
    series, heights = bumps()
    amounts = np.maximum(heights - 3, 0)
    assert auto().fit(series, amounts).predict_interval(series).min().min() == 0
    assert auto(non_negative=False).fit(series, amounts).predict_interval(series).lower.min() < 0


def test_missing_answers_and_empty_series_are_counted_and_keys_come_back():
    series, heights = bumps(40)
    series[5], heights[:3] = np.nan, [np.nan, -9999, np.inf]
    long = as_long(series, heights)
    model = auto(**LONG).fit(long, "kind")
    assert model.n_train_ == 36
    assert "s000, s001, s002" in set(model.notes_["where"])
    table = model.predict_interval(long.sample(frac=1, random_state=0))
    pd.testing.assert_series_equal(model.predict(long), table.prediction)
    assert table.index[table.isna().all(axis=1)].tolist() == ["s005"]


def test_a_constant_answer_is_predicted():
    series = bumps(20)[0]
    np.testing.assert_allclose(auto().fit(series, np.full(20, 7)).predict_interval(series), 7)


def test_many_series_are_fitted_in_chunks(monkeypatch):
    monkeypatch.setattr("climatorch.jobs.cases.task.MAX_CASES_TO_FIT_EXACTLY", 50)
    monkeypatch.setattr("climatorch.jobs.series.regressor.KERNEL_GROUPS", 8)
    monkeypatch.setattr("climatorch.linear.heads.CASES_PER_CHUNK", 100)
    summary = ct.evaluate(auto(), *bumps(600), test=0.4).summary.iloc[0]
    assert summary.r2 > 0.9
    assert 0.8 < summary.coverage < 0.97


def test_the_stretch_that_matters_is_found():
    series = np.random.default_rng(0).normal(size=(200, 40))
    result = ct.evaluate(auto(), series, series[:, :5].sum(axis=1))
    found = ct.input_importance(result, series, repeats=1, random_state=0)
    assert (found.input[0], found.loss[0]) == ("0% to 12% of the length", "MSE")
    assert found.importance[0] > 20 * found.importance[1]


@pytest.mark.parametrize(
    ("answers", "training", "message"),
    [
        (["wet", "dry"] * 10, {}, "must hold numbers.*'wet'"),
        (range(20), {"class_weights": "balanced"}, "is for classes"),
        (range(20), {"validation": 0, "epochs": 1}, "has no intervals"),
    ],
)
def test_what_cannot_be_done_is_explained(answers, training, message):
    series, model = bumps(20)[0], regressor("gru", training=ct.train_options(**training))
    with pytest.raises(ct.InputError, match=message):
        model.fit(series, answers).predict_interval(series)
