"""A simulator's splits, scores and plots."""

import numpy as np
import pandas as pd
import pytest
from helpers import make_rivers, simulator
from sklearn.metrics import r2_score

import climatorch as ct

RIVERS = make_rivers(1461)
RIVERS["flow"] = RIVERS.flow.mask(RIVERS.index % 11 == 0)


@pytest.fixture(scope="module")
def result():
    return ct.evaluate(simulator(), RIVERS, test="2003-01-01")


def test_scores_follow_their_definitions(result):
    own = result.by_series[result.by_series.model == "model"].set_index("basin")
    for basin, rows in result.predictions.dropna().groupby("basin"):
        actual, found = rows.actual.to_numpy(), rows.prediction.to_numpy()
        parts = (
            np.corrcoef(actual, found)[0, 1],
            found.std() / actual.std(),
            found.sum() / actual.sum(),
        )
        ordered = np.sort([found, actual])
        high, low = (
            ordered[:, -int(0.02 * len(rows)) :],
            ordered[:, : int(np.ceil(0.3 * len(rows)))],
        )
        expected = {
            "n": len(rows),
            "nse": r2_score(actual, found),
            "kge": 1 - np.linalg.norm(np.subtract(parts, 1)),
            **dict(zip(["kge_r", "kge_alpha", "kge_beta"], parts, strict=True)),
            "volume_bias": 100 * (parts[2] - 1),
            "high_flow_bias": 100 * (high[0].sum() / high[1].sum() - 1),
            "low_flow_bias": 100 * (low[0].sum() / low[1].sum() - 1),
            "coverage": rows.actual.between(rows.lower, rows.upper).mean(),
        }
        assert own.loc[basin, list(expected)].to_dict() == pytest.approx(expected)
    summary = result.summary.iloc[0]
    assert summary.nse == pytest.approx(own.nse.median())
    assert summary.nse_low < summary.nse < summary.nse_high


def test_climatology_is_each_places_monthly_mean_in_training(result):
    rows = RIVERS.assign(month=RIVERS.date.dt.month).dropna()
    is_trained = (rows.date < "2003") & (rows.date >= "2000-01-28")
    usual = rows[is_trained].groupby(["basin", "month"]).flow.mean().rename("usual")
    tested = rows[rows.date >= "2003"].join(usual, on=["basin", "month"])
    found = result.scores.set_index(["model", "metric"]).estimate["climatology", "mae"]
    assert found == pytest.approx((tested.flow - tested.usual).abs().mean())


def test_ratios_are_left_out_for_a_response_that_can_be_negative():
    scores = ct.evaluate(simulator(), RIVERS.eval("flow = flow - 1")).scores
    assert {"nse", "kge_r"} <= set(scores.metric)
    assert not {"kge", "volume_bias"} & set(scores.metric)


def test_folds_are_whole_years_that_their_fit_never_saw():
    before = ct.evaluate(simulator(), RIVERS, folds=4).predictions
    assert (before.fold == before.time.dt.year - 1999).all()
    altered = RIVERS.assign(flow=RIVERS.flow * (1 + (RIVERS.date.dt.year == 2001)))
    after = ct.evaluate(simulator(), altered, folds=4).predictions
    assert (after.prediction == before.prediction).groupby(before.fold).all().tolist() == [
        0,
        1,
        0,
        0,
    ]


def test_a_backtest_and_a_refit_work_from_a_fit(result):
    tested = ct.backtest(result.model, RIVERS, folds=2, refit=False)
    pd.testing.assert_series_equal(tested.summary.nse, result.summary.nse)
    assert ct.refit(result, RIVERS).n_train_ > result.model.n_train_
    with pytest.raises(ct.InputError, match="has seen some"):
        ct.backtest(result.model, RIVERS, start="2002-01-01", refit=False)


def test_groups_may_be_given_by_row_or_by_key_and_are_checked():
    regions = {"b00": "north", "b01": "north", "b02": "south"}
    for groups in (regions, RIVERS.basin.map(regions)):
        found = ct.evaluate(simulator(), RIVERS, groups=groups, test="north").predictions
        assert set(found.basin) == {"b00", "b01"}
    with pytest.raises(ct.InputError, match="no group '2003-01-01'"):
        ct.evaluate(simulator(), RIVERS, groups="basin", test="2003-01-01")
    with pytest.raises(ct.InputError, match="cannot divide 3 groups"):
        ct.evaluate(simulator(), RIVERS, groups="basin", folds=4)


def test_the_plots_show_the_held_out_values(result):
    last = result.predictions[result.predictions.basin == "b00"]
    measured, simulated = ct.plot(result).axes[0].lines
    np.testing.assert_array_equal(simulated.get_ydata(), last.prediction)
    drawn = ct.plot_simulation(result.model.predict(RIVERS), RIVERS).axes[0].lines[0]
    np.testing.assert_array_equal(drawn.get_ydata()[-365:], measured.get_ydata())
    assert ct.plot(result, "duration").axes[0].lines[0].get_ydata()[52] == pytest.approx(
        last.actual.median()
    )
    assert sorted(ct.plot(result, "nse").axes[0].lines[0].get_xdata()) == sorted(
        result.by_series.nse[:3]
    )
