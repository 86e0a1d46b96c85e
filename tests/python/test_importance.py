"""Each job gets a planted signal, which the importance must find."""

import numpy as np
import pandas as pd
import pytest
from field_helpers import LAT, LON
from helpers import LONG, as_long, forecaster, make_series, make_weather, quick

import climatorch as ct

LABELS = np.resize([0, 1], 200)


def explain(estimator, data, *labels, **options):
    result = ct.evaluate(estimator, data, *labels, test=0.4)
    table = ct.input_importance(result, data, random_state=0, **options)
    for kind in table.kind.unique():
        assert ct.plot(table, kind).axes[0].has_data()
    return table


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_correlated_features_are_shuffled_together_and_have_a_meaning():
    table = pd.DataFrame(noise(200, 4), columns=["kats_mean", "kats_var", "c", "d"])
    table[["kats_mean", "kats_var"]] = 0.2 * noise(200, 2) + (3 * LABELS + noise(200))[:, None]
    found = explain(quick("linear", 60), table, LABELS)
    assert found.members[0] == "kats_mean, kats_var"
    assert found.meaning[0] in ct.list_features("kats").meaning.tolist()
    assert found.low[0] > 0.2 > 4 * found.importance[1]


def test_the_month_that_matters_is_found_in_raw_series():
    series = noise(200, 36) + 4 * np.outer(LABELS, np.arange(36) % 12 == 6)
    found = explain(quick("auto", sets=None, **LONG), as_long(series, LABELS), "kind", repeats=1)
    assert found.input[0] == "July"
    assert found.importance[0] > 5 * found.importance[1]


def test_a_forecasters_variable_and_lag_are_found():
    weather = make_weather(600).assign(noise=noise(1200))
    weather["pressure"] = weather.groupby("station").pressure.shift(-1)
    found = explain(forecaster(epochs=15), weather, lead=1).set_index(["kind", "input", "lag"])
    assert found.importance["lag"].idxmax() == ("pressure", "1")
    variables = found.importance["variable"].droplevel("lag")
    assert variables["pressure"] > 10 * variables["noise"]


@pytest.mark.parametrize("as_labels", [lambda x: x, lambda x: x > 0])
def test_the_cell_that_matters_is_found_in_a_field(as_labels):
    values, dates = noise(300, len(LAT), len(LON)), pd.date_range("1970", periods=300, freq="MS")
    field = ct.as_field(values, time=dates, lat=LAT, lon=LON)
    labels = as_labels(pd.Series(values[:-1, 3, 2], dates[1:]))
    job = ct.FieldClassifier if labels.dtype == bool else ct.FieldRegressor
    estimator = job(1, model="linear", training=ct.train_options(epochs=30), random_state=0)
    found = explain(estimator, field, labels, repeats=1)
    assert found.y_min[0] < LAT[3] < found.y_max[0]
    assert found.x_min[0] < LON[2] < found.x_max[0]
    model = estimator.fit(field[:180], labels[:179])
    assert ct.input_importance(model, field, labels, repeats=1).input[0] == found.input[0]


def test_the_patch_and_band_that_matter_are_found_in_images():
    images = noise(200, 2, 10, 10)
    images[:, 1, :2, 8:] += 3 * LABELS[:, None, None]
    estimator = ct.ImageClassifier("linear", augment="none", bands=["a", "b"], random_state=0)
    found = explain(estimator, images, LABELS, repeats=1).groupby("kind").first()
    assert found.loc["map", ["x_min", "y_max"]].tolist() == [8, 2]
    assert found.input["variable"] == "b"


def test_training_rows_are_never_used():
    values, labels = make_series()
    model = quick().fit(values[:40], labels[:40])
    with pytest.raises(ct.InputError, match="not trained on, but the data has 0"):
        ct.input_importance(model, values[:40], labels[:40])
    tables = [ct.input_importance(model, values[n:], labels[n:], random_state=0) for n in (0, 40)]
    pd.testing.assert_frame_equal(*tables)
    weather = make_weather()
    with pytest.raises(ct.InputError, match="not trained on, but the data has 0"):
        ct.input_importance(forecaster().fit(weather), weather)


@pytest.mark.parametrize("other", [make_series(seed=1)[0], make_series()[0][::-1]])
def test_old_labels_are_never_attached_to_other_rows(other):
    with pytest.raises(ct.InputError, match="not the cases of the fit"):
        ct.input_importance(ct.evaluate(quick(), *make_series()), other)
