import numpy as np
import pandas as pd
import pytest
from helpers import forecaster, make_weather, quick

import climatorch as ct
from climatorch.core import storage
from climatorch.report.feature_views import components_view, separation_view


def test_the_separating_features_are_found_once_each():
    rng, labels = np.random.default_rng(0), pd.Series(np.arange(90) % 3).astype(str)
    table = pd.DataFrame(rng.normal(size=(90, 20))).add_prefix("f").assign(flat=1.0, absent=np.nan)
    table["f7"] += 3 * labels.astype(int)
    table["twice"] = 2 * table.f7
    shown = separation_view(table, labels.sample(frac=1, random_state=0)).feature.unique()
    assert shown[0] == "f7"
    assert "twice" not in shown
    assert abs(components_view(table).iloc[:, 0].corr(table.f7)) > 0.8


def test_features_are_plotted(seasonal):
    features = ct.extract_features(seasonal[0], sets="catch22")
    assert len(ct.plot(features, labels=seasonal[1]).axes[0].collections) == 3
    assert len(ct.plot(features, "separation", labels=seasonal[1]).axes[0].child_axes) == 6
    with pytest.raises(ct.InputError, match="a label for each of the 60"):
        ct.plot(features, labels=[1, 2])


def test_a_notebook_shows_the_verdict_and_scores_with_users_text_as_text(seasonal):
    labels = [f"<b>{label}</b>" for label in seasonal[1]]
    result = ct.evaluate(quick("cnn", 2), seasonal[0], labels)
    page = result._repr_html_()
    assert page == result.model._repr_mimebundle_()["text/html"]
    assert all(text in page for text in (result.verdict, "Balanced accuracy", "&lt;b&gt;"))
    assert "<b>" not in page
    assert "SeriesClassifier" in quick()._repr_mimebundle_()["text/html"]


def test_a_series_that_ended_long_before_the_others_is_pointed_out():
    weather = make_weather()
    model, first = forecaster("linear").fit(weather), weather.station.iloc[0]
    early = weather[(weather.station != first) | (weather.time < weather.time.median())]
    with pytest.warns(ct.DataNote, match=f"1 series ended over a horizon before.*{first}"):
        model.predict(early)


def test_a_long_table_is_saved_small_and_exactly():
    rng, steps = np.random.default_rng(0), np.arange(50_000)
    table = pd.DataFrame({"lead": steps % 24, "time": pd.to_datetime(steps // 24, unit="h")})
    table["actual"] = np.append(np.nan, rng.normal(size=len(steps) - 1).round(1))
    table["prediction"] = rng.normal(size=len(steps)).astype("f4").astype(float)
    content = storage.to_bytes(table)
    assert len(content) < table.memory_usage().sum() / 4
    pd.testing.assert_frame_equal(
        storage.from_bytes(content, "It")[1], table, check_dtype=False, check_exact=True
    )
