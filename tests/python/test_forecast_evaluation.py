import numpy as np
import pandas as pd
import pytest
import scoringrules
from helpers import forecaster, make_weather
from scipy import signal, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import climatorch as ct


@pytest.fixture(scope="module")
def weather():
    return make_weather().drop(index=[350, 351])


@pytest.fixture(scope="module")
def result(weather):
    return ct.evaluate(forecaster(epochs=20), weather, test="2020-01-14")


def test_scores_are_those_of_the_predictions(result, weather):
    table, summary = result.predictions.dropna(), result.summary.iloc[0]
    assert table.time.min() == pd.Timestamp("2020-01-14")
    pair = table.actual, table.prediction
    assert summary.mae == pytest.approx(metrics.mean_absolute_error(*pair))
    assert summary.rmse == pytest.approx(metrics.root_mean_squared_error(*pair))
    assert summary.r2 == pytest.approx(metrics.r2_score(*pair))
    assert summary.coverage == pytest.approx(table.actual.between(table.lower, table.upper).mean())
    naive = weather[weather.time < "2020-01-14"].groupby("station").temp.diff(24).abs()
    scale = table.station.map(naive.groupby(weather.station).mean()).astype(float)
    assert summary.mase == pytest.approx(((pair[0] - pair[1]).abs() / scale).mean())
    errors = (pair[0] - pair[1]).abs()
    for name, by in (("by_lead", table.lead), ("by_series", table.station)):
        own = result.tables[name].query("model == 'model'")
        np.testing.assert_allclose(own.mae, errors.groupby(by, observed=True).mean())


def test_the_pinball_loss_is_that_of_the_quantiles(result, weather):
    levels = (0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95)
    past = result.model.hindcast(weather, quantiles=levels).dropna()
    losses = [metrics.mean_pinball_loss(past.actual, past[f"q_{p}"], alpha=p) for p in levels]
    assert result.summary.pinball.item() == pytest.approx(np.mean(losses))


def test_baselines_are_right_and_scored_on_the_same_rows(result, weather):
    by_lead = result.by_lead.set_index(["model", "lead"])
    assert by_lead.n.groupby("lead").nunique().tolist() == [1, 1, 1]
    filled = weather.pivot(index="time", columns="station", values="temp").ffill().stack()
    table = result.predictions.dropna()
    seen = {"last value": table.origin, "seasonal naive": table.time - pd.Timedelta("24h")}
    scores = result.scores.query("metric == 'mae'").set_index("model").estimate
    for name, times in seen.items():
        naive = filled[pd.MultiIndex.from_arrays([times, table.station])].to_numpy()
        assert scores[name] == pytest.approx((table.actual - naive).abs().mean(), rel=1e-5)
    summary = result.summary.iloc[0]
    assert summary.baseline == scores.drop("model").idxmin()
    assert summary.skill == pytest.approx(1 - scores["model"] / scores[summary.baseline])


def test_crps_and_threshold_scores_are_those_of_other_libraries(weather):
    result = ct.evaluate(forecaster(epochs=20, threshold=[0, 4]), weather, test="2020-01-12")
    levels = (np.arange(200) + 0.5) / 200
    past = result.model.hindcast(weather, quantiles=levels, threshold=[0, 4]).dropna()
    crps = scoringrules.crps_ensemble(past.actual.to_numpy(), past.filter(like="q_").to_numpy())
    assert result.summary.crps.item() == pytest.approx(crps.mean(), rel=0.015)
    scores = result.thresholds.set_index(["threshold", "model", "metric"]).estimate
    for value in (0, 4):
        pair, own = (past.actual > value, past[f"prob_above_{value}"]), scores[value, "model"]
        assert own.brier_score == pytest.approx(metrics.brier_score_loss(*pair))
        assert own.roc_area == pytest.approx(metrics.roc_auc_score(*pair), abs=0.002)
        assert own.brier_skill == pytest.approx(
            1 - own.brier_score / scores[value, "climatology", "brier_score"]
        )
        table = result.threshold_reliability.query("threshold == @value")
        expected = calibration_curve(*pair, n_bins=10)
        np.testing.assert_allclose([table.frequency, table.chance], expected, atol=1e-6)
    assert len(ct.plot(result, "thresholds").axes[0].lines) == 3


def test_the_correlation_is_of_anomalies():
    steps, noise = np.arange(360), np.random.default_rng(0).normal(size=360)
    values = 20 * np.sin(steps * np.pi / 6) + signal.lfilter([1], [1, -0.6], noise)
    data = pd.DataFrame({"time": pd.date_range("1980", periods=360, freq="MS"), "y": values})
    result = ct.evaluate(ct.Forecaster("y", "time"), data)
    rows, usual = result.predictions, data[:288].groupby(data.time.dt.month).y.mean()
    usual = usual[rows.time.dt.month].to_numpy()
    expected = stats.pearsonr(rows.prediction - usual, rows.actual - usual)[0]
    assert result.summary.correlation.item() == pytest.approx(expected, abs=0.02)
    assert expected < 0.8


def test_baselines_read_no_history_where_the_model_may_not(weather):
    models = ct.evaluate(forecaster(target_history=False), weather).scores.model
    assert set(models) == {"model", "climatology", "climatology with trend", "linear regression"}


def test_damped_persistence_is_the_best_forecast_of_red_noise():
    values = signal.lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=4000))
    result = ct.evaluate(
        forecaster(key=None, horizon=1), pd.DataFrame({"time": range(4000), "temp": values})
    )
    rmse = result.scores.query("metric == 'rmse'").set_index("model").estimate
    best = np.sqrt(np.mean((values[3200:] - 0.6 * values[3199:-1]) ** 2))
    assert rmse["damped persistence"] == pytest.approx(best, rel=0.01)


def test_training_further_on_early_rows_leaves_the_later_ones_seen(weather):
    model = forecaster().fit(weather).continue_training(weather[weather.time < "2020-01-08"])
    with pytest.raises(ct.InputError, match="has seen some of the period"):
        ct.backtest(model, weather, refit=False)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_walk_shows_no_skill(seed):
    walk = np.random.default_rng(seed).normal(size=1000).cumsum()
    data = pd.DataFrame({"time": range(1000), "temp": walk})
    assert ct.evaluate(forecaster("auto", key=None), data).summary.skill_low.item() <= 0


@pytest.mark.parametrize("refit", [True, False])
def test_a_backtest_forecasts_each_origin_once_and_from_its_past(weather, refit):
    def run(data):
        return ct.backtest(forecaster(), data, start="2020-01-12", folds=3, refit=refit)

    before = run(weather)
    assert not before.predictions.duplicated(["station", "origin", "lead"]).any()
    assert before.by_fold.fold.unique().tolist() == [1, 2, 3]
    change = pd.Timestamp("2020-01-15")
    after = run(weather.assign(temp=weather.temp.mask(weather.time >= change, 3)))
    earlier = before.predictions.origin < change
    pd.testing.assert_series_equal(*(r.predictions.upper[earlier] for r in (before, after)))
    assert (before.model.n_train_ > 500) == refit


def test_a_backtest_refuses_a_period_that_the_fit_has_seen(result, weather):
    with pytest.raises(ct.InputError, match="has seen some of the period"):
        ct.backtest(result.model, weather, start="2020-01-10", refit=False)
    unseen = ct.backtest(result.model, weather, refit=False)
    assert unseen.summary.mae.item() == pytest.approx(result.summary.mae.item())


def test_plots_draw_the_results(result, weather):
    lines = ct.plot(result, "lead").axes[0].lines
    np.testing.assert_allclose(lines[0].get_ydata(), result.by_lead.query("model == 'model'").mae)
    assert [ax.get_title("left") for ax in ct.plot(result).axes] == ["a, temp", "b, temp"]
    ahead = result.model.predict(weather)
    drawn = ct.plot_forecast(ahead, weather).axes[0].lines[-1].get_ydata()
    np.testing.assert_allclose(drawn[-3:], ahead.prediction[:3])
