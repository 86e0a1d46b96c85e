import numpy as np
import pandas as pd
import pytest
from field_helpers import make_field
from helpers import LONG, as_long, forecaster, make_series, make_weather, quick
from image_helpers import make_images, quick_images

import climatorch as ct

UNTRAINED = ct.train_options(epochs=1, learn_rate=1e-9)


def rows(comparison, part):
    return comparison.table[comparison.table.part == part].set_index("model")


def test_the_better_classifier_is_chosen_and_features_are_computed_once():
    calls = []
    features = {"rough": lambda x: calls.append(1) or np.abs(np.diff(x)).mean()}
    settings = {"sets": None, "features": features, **LONG}
    trained = ct.train_options(epochs=30, learn_rate=0.05)
    models = {
        name: quick(training=t, **settings) for name, t in [("no", UNTRAINED), ("yes", trained)]
    }
    result = ct.compare(models, as_long(*make_series(90)), "kind", groups="state", folds=3)
    assert len(calls) == 90
    assert result.choice == "yes"
    verdicts = rows(result, "validation").verdict
    assert verdicts.to_dict() == {
        "no": "worse",
        "yes": "chosen",
        "majority (baseline)": "worse",
        "logistic (baseline)": "tie",
        "random forest (baseline)": "tie",
    }
    assert (
        rows(result, "test").estimate["yes"] == result.best.evaluation_["summary"].accuracy.item()
    )
    assert [ax.get_title("left") for ax in ct.plot(result).axes] == ["validation", "test"]


def test_test_rows_play_no_part_in_the_choice():
    values, labels = make_series()
    models, test = [quick("linear"), quick("gru", 1)], list(range(12))
    before = ct.compare(models, values, labels, test=test, folds=2)
    values[test] = values[test[::-1]]
    after = ct.compare(models, values, labels, test=test, folds=2)
    pd.testing.assert_frame_equal(rows(before, "validation"), rows(after, "validation"))
    assert not rows(before, "test").equals(rows(after, "test"))


def test_forecasters_roll_before_the_test_and_share_their_rows():
    weather = make_weather().drop(index=range(335, 345))
    models = {"blind": forecaster(epochs=10, past=[], window=30), "full": forecaster(epochs=10)}
    result = ct.compare(models, weather, test="2020-01-14", folds=2)
    assert result.choice == "full"
    assert rows(result, "test").verdict["blind"] == "worse"
    held = [ct.evaluate(m, weather, test="2020-01-14").predictions for m in models.values()]
    shared = held[0].merge(held[1][["station", "origin", "lead"]])
    assert len(shared) < len(held[0])
    mae = (shared.actual - shared.prediction).abs().mean()
    assert rows(result, "test").estimate["blind"] == pytest.approx(mae, rel=1e-5)
    altered = weather.assign(temp=weather.temp.mask(weather.time >= "2020-01-14", 1))
    after = ct.compare(models, altered, test="2020-01-14", folds=2)
    pd.testing.assert_frame_equal(rows(result, "validation"), rows(after, "validation"))


def test_field_models_roll_before_the_test():
    field, index = make_field()
    models = [ct.FieldRegressor(1, model="linear", training=UNTRAINED), ct.FieldRegressor(1)]
    result = ct.compare(models, field, index, test="1991-01-01", random_state=0)
    assert result.choice == "auto"
    assert rows(result, "test").verdict["persistence (baseline)"] == "worse"
    altered = index.mask(index.index >= "1991", -index)
    after = ct.compare(models, field, altered, test="1991-01-01", random_state=0)
    pd.testing.assert_frame_equal(rows(result, "validation"), rows(after, "validation"))


def test_a_model_ties_with_its_twin():
    table = ct.compare({"a": quick_images(), "b": quick_images()}, *make_images(), folds=2).table
    assert table[table.model == "b"].verdict.tolist() == ["tie", "tie"]
    assert not table[table.model == "b"].difference.any()


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ([forecaster(), quick()], {}, "of one kind"),
        ([forecaster(), forecaster()], {}, "the same name"),
        ([forecaster(), forecaster("mlp", horizon=1)], {}, "'horizon' differs"),
        ([forecaster()], {"test": 0}, "needs a test part"),
    ],
)
def test_unlike_models_are_refused(models, options, message):
    with pytest.raises(ct.InputError, match=message):
        ct.compare(models, make_weather(), **options)
