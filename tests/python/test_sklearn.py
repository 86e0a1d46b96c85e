"""The estimators inside scikit-learn's own tools."""

import numpy as np
import pandas as pd
import pytest
from field_helpers import make_field
from helpers import forecaster, make_weather, quick, regressor
from jobs import JOBS
from numpydoc.docscrape import ClassDoc
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import climatorch as ct

BRISK = ct.train_options(epochs=20, learn_rate=0.05)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "n_expected"),
    [
        (ct.FeatureExtractor("catch24"), 44),
        (ct.SeriesClassifier(random_state=0), 53),
        (quick(ct.net_mlp(16), training=BRISK), 53),
        (quick(ct.net_gru(8), training=BRISK, sets="auto"), 53),
        (quick("linear", training=BRISK, input_type="features"), 53),
        (ct.SeriesRegressor(random_state=0), 50),
        (ct.SeriesRegressor(input_type="features", random_state=0), 50),
        (regressor("linear", training=BRISK, input_type="features"), 50),
    ],
    ids=[
        "extractor",
        "auto",
        "on features",
        "on raw series",
        "on a table",
        "regress",
        "regress table",
        "regress net",
    ],
)
def test_the_estimator_checks_pass(estimator, n_expected):
    results = check_estimator(estimator)
    # A wrong tag makes the checks pass by skipping them.
    assert sum(result["status"] == "passed" for result in results) >= n_expected


def test_the_extractor_feeds_any_classifier_and_names_its_columns(seasonal):
    pipeline = make_pipeline(
        ct.FeatureExtractor("catch22"), RandomForestClassifier(20, random_state=0)
    )
    assert cross_val_score(pipeline, *seasonal, cv=3).min() > 0.9
    pipeline.fit(*seasonal)
    assert list(pipeline[-1].feature_names_in_) == list(pipeline[:-1].get_feature_names_out())


def test_a_grid_search_finds_the_options_that_learn(seasonal):
    pipeline = make_pipeline(ct.FeatureExtractor("catch22"), quick("linear"))
    stalled = ct.train_options(epochs=1, learn_rate=1e-9)
    grid = {"seriesclassifier__training": [stalled, BRISK]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert search.fit(*seasonal).best_params_ == {"seriesclassifier__training": BRISK}
    assert np.mean(search.predict(seasonal[0]) == seasonal[1]) > 0.9


@pytest.mark.parametrize(
    "reshape",
    [
        pd.DataFrame,
        lambda values: np.stack([values, -values], axis=1),
        lambda values: [one[: 40 + i % 8] for i, one in enumerate(values)],
    ],
    ids=["wide frame", "two channels", "unequal lengths"],
)
def test_cross_validation_takes_each_layout(seasonal, reshape):
    values, labels = seasonal
    folds = GroupKFold(2).split(values, groups=np.arange(len(values)) // 6)
    scores = cross_val_score(quick("linear", training=BRISK), reshape(values), labels, cv=folds)
    assert scores.min() > 0.8


@pytest.mark.parametrize("name", JOBS)
def test_a_repr_is_the_call_that_makes_the_estimator(name):
    estimator = JOBS[name].make()
    rebuilt = eval(repr(estimator), {public: getattr(ct, public) for public in ct.__all__})
    assert rebuilt.get_params() == estimator.get_params()


@pytest.mark.parametrize("name", [*JOBS, "extractor"])
def test_every_parameter_is_documented(name):
    estimator = JOBS[name].make() if name in JOBS else ct.FeatureExtractor()
    documented = {
        parameter.strip()
        for entry in ClassDoc(type(estimator))["Parameters"]
        for parameter in entry.name.split(",")
    }
    assert documented == set(estimator.get_params(deep=False))


def test_a_grid_search_over_time_finds_the_forecaster_that_sees_the_cause():
    grid, weather = {"past": [[], ["pressure"]]}, make_weather(600, ["a"])
    search = GridSearchCV(forecaster(epochs=20, horizon=1), grid, cv=TimeSeriesSplit(2))
    assert search.fit(weather).best_params_ == {"past": ["pressure"]}
    past = search.best_estimator_.hindcast(weather, start=weather.time[0])
    assert search.score(weather) == pytest.approx(r2_score(past.actual, past.prediction))


def test_field_models_cross_validate_and_give_probabilities():
    field, index = make_field()
    phase, splits = ct.enso_phase(index), TimeSeriesSplit(2)
    assert cross_val_score(ct.FieldRegressor(1), field, index, cv=splits).min() > 0.8
    assert cross_val_score(ct.FieldClassifier(1), field, phase, cv=splits).min() > 0.7
    model = ct.FieldClassifier((1, 2)).fit(field, phase)
    table, chances = model.predict(field), model.predict_proba(field)
    assert chances.index.names == ["origin", "lead"]
    np.testing.assert_array_equal(chances, table[[f"prob_{name}" for name in model.classes_]])
    hits = (
        table.prediction[table.time <= index.index[-1]]
        == phase[table.time[table.time <= index.index[-1]]].to_numpy()
    )
    assert model.score(field, phase) == pytest.approx(hits.mean())
