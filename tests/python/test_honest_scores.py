"""Intervals of scores, twins, verdicts and refits."""

import numpy as np
import pandas as pd
import pytest
import scoringrules
from helpers import make_series, quick
from jobs import JOBS
from sklearn import metrics

import climatorch as ct
from climatorch.scores.classes import CLASS_METRICS, class_terms
from climatorch.scores.verdict import verdict_of


def interval(metric, truth, is_right, groups):
    chances = np.eye(2)[np.where(is_right, truth, 1 - truth)]
    return CLASS_METRICS[metric].of(class_terms(truth, chances)).with_interval(groups)


def test_balanced_accuracy_counts_a_rare_classs_own_size():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], [185, 15])
    found = pd.DataFrame(
        interval(
            "balanced_accuracy", truth, rng.random(200) < np.where(truth, 0.9, 0.98), np.arange(200)
        )
        for _ in range(200)
    )
    assert ((found.low <= 0.94) & (found.high >= 0.94)).mean() > 0.92
    assert (found.high - found.low).mean() < 0.22


def test_three_groups_that_are_all_right_are_far_from_certain():
    found = interval("accuracy", np.arange(900) % 2, np.ones(900, bool), np.arange(900) % 3)
    assert 0.3 < found["low"] < 0.6


@pytest.mark.parametrize("rounded", [np.float32, lambda values: values.round(3)])
@pytest.mark.parametrize("input_type", ["series", "features"])
def test_copies_up_to_rounding_stay_on_one_side(rounded, input_type):
    rng = np.random.default_rng(0)
    values, labels = rng.normal(size=(60, 30)), np.tile(rng.integers(0, 2, 60), 2)
    model = quick("auto", sets="auto", input_type=input_type)
    tested = ct.evaluate(
        model, np.vstack([values, rounded(values)]), labels, test=0.3
    ).predictions.id
    assert set((tested % 60).value_counts()) == {2}


def test_cases_that_lie_on_a_smooth_curve_are_no_copies():
    values = np.sin(np.arange(40) / 5 + np.linspace(0, 3, 1500)[:, None])
    result = ct.evaluate(
        ct.SeriesRegressor("linear", input_type="features", training=ct.train_options(epochs=1)),
        values,
        values[:, 0],
    )
    assert result.summary.n_test_groups.item() == 300


def test_importance_never_takes_old_labels_for_a_new_array(seasonal):
    result = ct.evaluate(quick(), *seasonal)
    with pytest.raises(ct.InputError, match="Give their labels"):
        ct.input_importance(result, make_series(seed=1)[0])


def test_a_regressors_crps_and_thresholds_are_those_of_other_libraries():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    y = table.a + rng.normal(0, 0.5, 400)
    result = ct.evaluate(ct.SeriesRegressor(threshold=1, random_state=0), table, y, test=0.5)
    test, truth = table.loc[result.predictions.id], result.predictions.truth.to_numpy()
    bounds = [result.model.predict_interval(test, level) for level in (np.arange(50) + 0.5) / 50]
    sample = np.hstack([one[["lower", "upper"]] for one in bounds])
    assert result.summary.crps.item() == pytest.approx(
        scoringrules.crps_ensemble(truth, sample).mean(), rel=0.015
    )
    own = result.thresholds.query("model == 'model'").set_index("metric").estimate
    assert own.roc_area == pytest.approx(
        metrics.roc_auc_score(truth > 1, result.predictions.prediction), abs=0.02
    )
    assert own.brier_score == pytest.approx(
        metrics.brier_score_loss(truth > 1, (sample > 1).mean(axis=1)), abs=0.002
    )


@pytest.mark.parametrize(
    ("scores", "words"),
    [
        ((0.2, 0.1, 0.3), "beats its best baseline, ridge: its mean absolute error is 20.0% lower"),
        ((0.2, -0.1, 0.5), "ties with its best baseline"),
        ((-0.2, -0.3, -0.1), "loses to .* 20.0% higher .95% interval 10.0% to 30.0%"),
        ((0.2, np.nan, np.nan), "ties with .* too few rows"),
    ],
)
def test_the_verdict_follows_the_paired_interval(scores, words):
    summary = pd.DataFrame([scores], columns=["skill", "skill_low", "skill_high"])
    assert (
        pd.Series(verdict_of(summary.assign(best_baseline="ridge", compared_by="mae")))
        .str.contains(words)
        .item()
    )


@pytest.mark.parametrize("name", JOBS)
def test_a_refit_is_the_fit_on_all_of_the_data_with_the_earlier_scores(name):
    job = JOBS[name]
    result = ct.evaluate(job.make().set_params(random_state=0), job.data, *job.labels)
    assert repr(result).startswith("The model ")
    model = ct.refit(result, job.data, *job.labels)
    np.testing.assert_array_equal(job.predict(model, job.data), job.predict(job.fit(), job.data))
    pd.testing.assert_frame_equal(model.evaluation_["scores"], result.scores)
    assert "before this refit" in verdict_of(model.evaluation_["summary"])
    assert ct.input_importance(model, job.data, repeats=1).importance.notna().all()
