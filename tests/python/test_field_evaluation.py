from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from field_helpers import headline, make_field
from scipy import stats

import climatorch as ct
from climatorch.report.plots import plot
from climatorch.time.splits import blocked_folds

FIELD, INDEX = make_field()
PHASE = ct.enso_phase(INDEX)
START = "1995-01-01"


@cache
def evaluated(kind):
    estimator, labels = {"value": (ct.FieldRegressor, INDEX), "class": (ct.FieldClassifier, PHASE)}[
        kind
    ]
    return ct.evaluate(estimator((1, 3)), FIELD, labels, test=1995)


def test_value_scores_match_a_calculation_by_hand():
    result = evaluated("value")
    rows = result.predictions.query("lead == 3")
    assert list(rows.origin) == list(INDEX[START:].index[:-3])
    truth, training = INDEX[rows.time].to_numpy(), INDEX[:"1994"]
    usual = training.groupby(training.index.month).mean()[rows.time.dt.month].to_numpy()
    design = np.column_stack([np.eye(12)[INDEX.index.month - 1], np.arange(len(INDEX))])
    trend = pd.Series(design @ np.linalg.lstsq(design[:180], training, None)[0], INDEX.index)
    anomalies = (INDEX - trend).to_numpy()[:180]
    damping = anomalies[:-3] @ anomalies[3:] / (anomalies[:-3] @ anomalies[:-3])
    forecasts = {
        "model": rows.prediction.to_numpy(),
        "persistence": trend[rows.time].to_numpy()
        + damping * (INDEX - trend)[rows.origin].to_numpy(),
        "climatology with trend": trend[rows.time].to_numpy(),
    }
    scores = result.scores.query("lead == 3").set_index(["model", "metric"]).estimate
    for name, values in forecasts.items():
        assert scores[name, "correlation"] == pytest.approx(
            stats.pearsonr(values - usual, truth - usual)[0], abs=1e-4
        )
        assert scores[name, "rmse"] == pytest.approx(np.sqrt(np.mean((values - truth) ** 2)), 1e-4)
    own = result.scores.query("model == 'model'")
    assert ((own.low < own.estimate) & (own.estimate < own.high)).all()


def test_class_scores_match_a_calculation_by_hand():
    result = evaluated("class")
    rows = result.predictions.query("lead == 3")
    hits = rows.prediction == PHASE[rows.time].to_numpy()
    errors = rows.filter(like="prob_").to_numpy() - pd.get_dummies(rows.truth).to_numpy()
    scores = result.scores.query("lead == 3").set_index(["model", "metric"]).estimate
    assert scores["model", "accuracy"] == pytest.approx(hits.mean())
    assert scores["model", "brier_score"] == pytest.approx((errors**2).sum(axis=1).mean())
    assert scores["persistence", "brier_score"] < scores["climatology", "brier_score"]
    by_month = result.by_month.query("model == 'model' and lead == 3").estimate
    np.testing.assert_allclose(by_month, hits.groupby(rows.origin.dt.month).mean())


@pytest.mark.parametrize("model", ["auto", "cnn"])
@pytest.mark.parametrize("by_origin", [False, True])
def test_nothing_from_the_test_period_reaches_the_fit(model, by_origin):
    def fitted(field, index):
        labels = (
            pd.DataFrame({f"lead_{k}": index.shift(-k) for k in (1, 6)}) if by_origin else index
        )
        training = None if model == "auto" else ct.train_options(epochs=2, stop_iter=1)
        estimator = ct.FieldRegressor((1, 6), model=model, training=training, random_state=0)
        return ct.evaluate(estimator, field, labels, test=START).model.predict(FIELD)

    early = INDEX.index < START
    altered = fitted(
        FIELD.where(FIELD.time.copy(data=early), FIELD + 1), INDEX.where(early, 5 - INDEX)
    )
    pd.testing.assert_frame_equal(altered, fitted(FIELD, INDEX), check_exact=True)


@pytest.mark.parametrize("detrend", [False, True])
def test_a_base_period_or_trend_in_the_test_years_leaks_nothing(detrend):
    def errors(field):
        anomalies = ct.anomalies(field, detrend=detrend)
        index = ct.box_mean(anomalies, lat=(-5, 5), lon=(190, 210))
        rows = ct.evaluate(ct.FieldRegressor(1), anomalies, index, test=START).predictions
        return (rows.prediction - rows.truth)[rows.time < "1997"]

    late = (FIELD.time.dt.year > 1997) * FIELD.time.dt.month.astype("f4")
    np.testing.assert_allclose(
        errors((FIELD + late).assign_attrs(FIELD.attrs)), errors(FIELD), atol=2e-3
    )


def test_the_seasons_of_a_raw_target_are_no_skill():
    rng = np.random.default_rng(0)
    raw = pd.Series(10 * np.sin(np.arange(240) * np.pi / 6) + rng.normal(size=240), INDEX.index)
    summary = ct.evaluate(ct.FieldRegressor(6), FIELD, raw).summary.iloc[0]
    assert abs(summary.correlation) < 0.4
    assert summary.rmse < 1.3
    assert summary.skill_low < 0


@pytest.mark.parametrize("has_summers", [False, True])
def test_a_fit_on_winters_forecasts_no_summer(has_summers):
    is_winter = INDEX.index.month.isin([11, 12, 1, 2, 3])
    model = ct.FieldRegressor(1).fit(FIELD if has_summers else FIELD[is_winter], INDEX[is_winter])
    with pytest.warns(ct.DataNote, match="season that training lacked"):
        assert set(model.predict(FIELD).time.dt.month) <= {11, 12, 1, 2, 3}


def test_the_gap_between_folds_is_kept_or_refused():
    steps = np.arange(120)
    for held, skipped in blocked_folds(steps, 36):
        assert np.abs(steps[~skipped, None] - steps[held]).min() == 37
    with pytest.raises(ct.InputError, match="needs a gap of 25 steps"):
        ct.FieldRegressor(24).fit(FIELD[:48], INDEX[:48])


def test_folds_are_whole_years():
    table = ct.evaluate(ct.FieldRegressor(1), FIELD, INDEX, folds=3, test=1990).predictions
    assert table.groupby("fold").origin.min().astype(str).tolist() == [
        "1990-01-01",
        "1993-01-01",
        "1996-01-01",
    ]


def test_shuffled_labels_and_a_random_walk_show_no_skill():
    rng = np.random.default_rng(0)
    shuffled = PHASE.iloc[rng.permutation(len(PHASE))].set_axis(PHASE.index)
    assert ct.evaluate(ct.FieldClassifier(), FIELD, shuffled).summary.gain_low.item() < 0
    walk = FIELD.copy(data=rng.normal(size=FIELD.shape).cumsum(axis=0))
    gains = ct.evaluate(ct.FieldRegressor(), walk, ct.box_mean(walk)).gains
    assert (gains.query("baseline == 'persistence' and metric == 'rmse'").high > 0).all()


def test_missing_labels_are_counted_and_never_scored():
    gappy = INDEX.mask(INDEX.index.year == 1997, -9999)
    result = ct.evaluate(ct.FieldRegressor((1, 3), window=1), FIELD, gappy, test=START)
    assert 1997 not in set(result.predictions.time.dt.year)
    assert result.notes.set_index("what")["count"]["value"] == 12


def test_members_are_more_cases_and_one_date_stays_on_one_side():
    fields, indices = zip(*(make_field(120, seed) for seed in range(3)), strict=True)
    names = pd.Index(["r1", "r2", "r3"], name="member")
    labels = pd.concat(indices, keys=names, names=["member", "date"])
    result = ct.evaluate(ct.FieldRegressor(2), xr.concat(fields, names), labels, test="1988-01-01")
    assert result.summary[["n_train", "n_test"]].iloc[0].tolist() == [3 * 94, 3 * 22]
    rows = result.predictions
    assert set(rows.groupby("member").origin.min()) == {pd.Timestamp("1988")}
    np.testing.assert_array_equal(
        rows.truth, labels[list(zip(rows.member, rows.time, strict=True))]
    )
    assert headline(result)[2] > 0.9


def test_a_split_that_is_not_in_time_order_or_is_empty_is_refused():
    with pytest.raises(ct.InputError, match="time order"):
        ct.evaluate(ct.FieldRegressor(), FIELD, INDEX, groups=INDEX.index.year)
    with pytest.raises(ct.InputError, match="leaves one side of the split empty"):
        ct.evaluate(ct.FieldRegressor(), FIELD, INDEX, test="2030-01-01")


def test_plots_draw_the_numbers_of_the_result():
    result = evaluated("value")
    np.testing.assert_allclose(plot(result).axes[0].lines[0].get_ydata(), headline(result))
    assert plot(result, "month").axes[0].images[0].get_array().shape == (2, 12)
    drawn = plot(result, "time", lead=3).axes[0].lines[1].get_ydata()
    np.testing.assert_allclose(drawn, result.predictions.query("lead == 3").prediction)
    legend = plot(evaluated("class").model.predict(FIELD[-9:])).axes[0].get_legend()
    assert [text.get_text() for text in legend.texts] == list(PHASE.cat.categories)
    ax = plot(FIELD, time="1990-03").axes[0]
    assert ax.get_title() == "sst, 1990-03-01"
    np.testing.assert_allclose(ax.collections[0].get_array().filled(np.nan), FIELD[122])
    for choice, message in [({"type": "loss"}, "no 'loss' plot"), ({"lead": 1}, "no `lead`")]:
        with pytest.raises(ct.InputError, match=message):
            plot(result, **choice)
    plt.close("all")


@pytest.mark.parametrize("refit", [True, False])
def test_a_backtest_forecasts_each_origin_once_and_from_its_past(refit):
    def run(index):
        return ct.backtest(ct.FieldRegressor(2), FIELD, index, start=1994, folds=3, refit=refit)

    before, after = run(INDEX), run(INDEX.mask(INDEX.index >= "1997", 3))
    assert list(before.predictions.origin) == list(INDEX["1994":].index[:-2])
    early = before.predictions.fold < 3
    pd.testing.assert_series_equal(*(r.predictions.prediction[early] for r in (before, after)))
    assert before.predictions.prediction.equals(after.predictions.prediction) != refit


def test_cases_cannot_be_backtested(seasonal):
    with pytest.raises(ct.InputError, match="needs a record in time"):
        ct.backtest(ct.SeriesClassifier(), *seasonal)
