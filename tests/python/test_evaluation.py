import numpy as np
import pandas as pd
import pytest
from helpers import LONG, make_series, quick
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as reference

import climatorch as ct
from climatorch.samples.cases.partition import hold_out
from climatorch.scores import score as metrics


@pytest.fixture
def evaluation(seasonal):
    noisy = seasonal[0] + np.random.default_rng(0).normal(size=seasonal[0].shape)
    return ct.evaluate(quick(), noisy, seasonal[1], test=0.5)


def test_scores_agree_with_scikit_learn(evaluation):
    held = evaluation.predictions
    scores = evaluation.scores.query("model == 'model'").set_index("metric").estimate
    chances = held.filter(like="prob_")
    assert 0.4 < scores.accuracy < 1
    assert scores.accuracy == pytest.approx(reference.accuracy_score(held.truth, held.prediction))
    assert scores.balanced_accuracy == pytest.approx(
        reference.balanced_accuracy_score(held.truth, held.prediction)
    )
    assert scores.log_loss == pytest.approx(reference.log_loss(held.truth, chances))
    each = zip(held.truth.cat.categories, np.asarray(chances).T, strict=True)
    briers = [reference.brier_score_loss(held.truth == name, chance) for name, chance in each]
    assert scores.brier_score == pytest.approx(sum(briers))
    counts = reference.confusion_matrix(held.truth, held.prediction)
    assert evaluation.confusion.n.tolist() == counts.ravel().tolist()
    expected = reference.precision_recall_fscore_support(held.truth, held.prediction)
    np.testing.assert_allclose(evaluation.per_class[["precision", "recall", "f1", "n"]].T, expected)
    assert set(evaluation.scores.model) == {"model", "majority", "logistic", "random forest"}


@pytest.mark.parametrize("kind", ["loss", "scores", "confusion", "reliability"])
def test_plots_draw_something(evaluation, kind):
    figure = ct.plot(evaluation, kind)
    figure.canvas.draw()
    assert figure.axes[0].has_data()


def test_labels_stay_text_in_plots(seasonal):
    labels = np.resize([r"$\broken$", "<b>", "{x}"], 60)
    figure = ct.plot(ct.evaluate(quick(), seasonal[0], labels), "confusion")
    figure.canvas.draw()
    assert {tick.get_text() for tick in figure.axes[0].get_xticklabels()} == set(labels)


def test_wilson_interval_agrees_with_scipy():
    expected = stats.binomtest(17, 20).proportion_ci(method="wilson")
    assert metrics.wilson_interval(0.85, 20) == pytest.approx(tuple(expected))


def test_intervals_cover_the_truth_when_groups_are_alike():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(8), 25)

    def covers(clusters):
        correct = rng.random(200) < rng.beta(3, 3, 8)[groups]
        found = metrics.mean_of(correct, is_proportion=True).with_interval(clusters)
        return found["low"] <= 0.5 <= found["high"]

    assert np.mean([covers(groups) for _ in range(200)]) > 0.9
    assert np.mean([covers(np.arange(200)) for _ in range(50)]) < 0.8


@given(st.lists(st.integers(1, 40), min_size=2, max_size=5), st.integers(0, 99))
def test_a_split_keeps_classes_in_proportion_and_in_training(sizes, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    held = hold_out(labels, np.arange(len(labels)), 0.25, np.random.default_rng(seed))
    counts = np.bincount(labels[held], minlength=len(sizes))
    assert (np.abs(counts - 0.25 * np.array(sizes)) <= 1).all()
    assert (counts < sizes).all()


def test_a_group_stays_on_one_side(long_frame):
    held = ct.evaluate(quick(**LONG), long_frame, "kind", groups="state", folds=3).predictions
    states = held.id.map(long_frame.groupby("station").state.first())
    assert len(held) == 60
    assert held.groupby(states).fold.nunique().eq(1).all()


def test_identical_series_stay_on_one_side(seasonal):
    values, labels = np.tile(seasonal[0], (2, 1)), np.tile(seasonal[1], 2)
    ids = ct.evaluate(quick(), values, labels).predictions.id
    assert (ids % 60).value_counts().eq(2).all()
    chosen = ct.evaluate(quick(), values, labels, test=[0, 60, 1])
    assert chosen.predictions.id.tolist() == [0, 60]
    assert chosen.notes.query("what == 'test case'")["where"].item() == "1"


def test_given_folds_are_followed_and_are_not_a_feature(seasonal):
    table = ct.extract_features(seasonal[0], "catch22").assign(fold=np.arange(60) // 20)
    result = ct.evaluate(quick(), table, seasonal[1], folds="fold")
    assert result.predictions.fold.tolist() == (table.fold + 1).tolist()
    without = ct.evaluate(quick(), table.drop(columns="fold"), seasonal[1], folds=table.fold)
    pd.testing.assert_frame_equal(result.predictions, without.predictions)


def test_a_class_with_one_member_trains_and_is_said_to_be_untested(seasonal):
    labels = np.array(["rare", *seasonal[1][1:]])
    with pytest.warns(ct.DataNote, match="1 class cannot be tested.*'rare'"):
        assert "rare" in ct.evaluate(quick(), seasonal[0], labels).model.classes_


def test_one_group_for_each_class_cannot_be_split(seasonal):
    with pytest.raises(ct.InputError, match="60 cases in 3 groups are too few"):
        ct.evaluate(quick(), *seasonal, groups=seasonal[1])


def test_shuffled_labels_show_no_skill():
    values, labels = make_series(150)
    shuffled = np.random.default_rng(0).permutation(labels)
    summary = ct.evaluate(quick("auto"), values, shuffled, folds=3).summary.iloc[0]
    assert summary.accuracy_low < summary.baseline_accuracy
    assert summary.gain_low < 0


def test_spatial_blocks_hold_neighbours_and_ignore_the_longitude_convention():
    blocks = ct.spatial_blocks([-105.0, 255.0, -105.01, -95.0], [40.0, 40.0, 40.01, 40.0])
    assert blocks[0] == blocks[1] == blocks[2] != blocks[3]
    for latitude, expected in ((0, 200), (60, 100)):
        around = ct.spatial_blocks(np.arange(0, 360, 0.1), np.full(3600, latitude))
        assert len(set(around)) == pytest.approx(expected, rel=0.05)
    with pytest.raises(ct.InputError, match="`lat` must lie from -90 to 90, but holds -105"):
        ct.spatial_blocks([40], [-105])
