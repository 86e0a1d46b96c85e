from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from field_helpers import headline, make_field, written

import climatorch as ct

FIELD, INDEX = make_field()
PHASE = ct.enso_phase(INDEX)


@cache
def regressor():
    return ct.FieldRegressor((1, 4)).fit(FIELD, INDEX)


def assert_same_forecasts(model, field, expected=FIELD):
    pd.testing.assert_frame_equal(model.predict(field), regressor().predict(expected), atol=2e-3)


@pytest.mark.parametrize("model", ["auto", "linear", "mlp", "cnn"])
def test_each_lead_has_its_own_output_and_beats_climatology(model):
    training = None if model == "auto" else ct.train_options(epochs=15, learn_rate=0.01)
    settings = {"model": model, "training": training, "random_state": 0}
    values = ct.evaluate(ct.FieldRegressor((1, 8), **settings), FIELD, INDEX)
    assert headline(values).min() > 0.85
    assert headline(values, "climatology").abs().max() == 0
    classes = ct.evaluate(ct.FieldClassifier((1, 8), **settings), FIELD, PHASE)
    assert headline(classes).min() > 0.65


def test_auto_predicts_a_target_that_only_follows_the_field():
    rng = np.random.default_rng(0)
    noise = FIELD.copy(data=rng.normal(size=FIELD.shape))
    later = ct.box_mean(noise, lat=(0, 5)).shift(2)
    skill = headline(ct.evaluate(ct.FieldRegressor((1, 2, 3)), noise, later))
    assert skill[2] > 0.8
    assert skill[3] < 0.4


def test_auto_follows_a_trend_beyond_the_training_range():
    warming = FIELD + xr.DataArray(10 * np.linspace(0, 1, 240) ** 2, dims="time")
    rows = ct.evaluate(
        ct.FieldRegressor(1), warming, ct.box_mean(ct.anomalies(warming))
    ).predictions
    assert abs((rows.prediction - rows.truth).mean()) < 0.3


def test_auto_predicts_a_target_with_a_seasonal_cycle_from_a_raw_field():
    scores = ct.evaluate(ct.FieldRegressor(3), FIELD, ct.box_mean(FIELD, lon=(190, 210))).scores
    errors = scores[scores.metric == "rmse"].set_index("model").estimate
    assert errors["model"] < errors["climatology"] / 2


def test_a_window_shows_what_one_map_cannot():
    standing = FIELD.isel(lon=[4]).drop_isel(lat=0)
    one, three = (ct.evaluate(ct.FieldRegressor(4, window=w), standing, INDEX) for w in (1, 3))
    assert headline(one)[4] < 0.5 < 0.8 < headline(three)[4]


def test_labels_are_joined_by_date_in_either_layout():
    ahead = pd.DataFrame({f"lead_{k}": INDEX.shift(-k) for k in (4, 1)}).rename_axis("date")
    mid_month = INDEX.set_axis(INDEX.index + pd.Timedelta(days=14))
    earlier = pd.Series(9.0, pd.date_range("1970", periods=30, freq="MS"))
    for labels in (INDEX.sample(frac=1, random_state=0), mid_month, pd.concat([earlier, INDEX])):
        assert_same_forecasts(ct.FieldRegressor((1, 4)).fit(FIELD, labels), FIELD)
    wide = ct.FieldRegressor().fit(FIELD, ahead.reset_index().sample(frac=1, random_state=0))
    found, expected = wide.predict(FIELD), regressor().predict(FIELD)
    pd.testing.assert_frame_equal(found, expected, atol=0.1)


@pytest.mark.parametrize("levels", [[4, 0, 2], ["Niña", "NA", "<script>"]])
def test_classes_come_back_as_given(levels):
    labels = PHASE.cat.rename_categories(levels).cat.add_categories("unused")
    forecasts = ct.FieldClassifier(1, window=1).fit(FIELD, labels).predict(FIELD)
    assert list(forecasts.prediction.cat.categories) == [*levels, "unused"]
    assert (forecasts.prediction[:-1].to_numpy() == labels[1:].to_numpy()).mean() > 0.8
    np.testing.assert_allclose(forecasts.filter(like="prob_").sum(axis=1), 1)


def test_one_new_file_on_a_wider_grid_in_kelvin_gives_a_dated_forecast(tmp_path):
    month = FIELD[-1:].reindex(lat=np.arange(20, -21, -5), fill_value=20) + 273.15
    path = written(month.assign_attrs(units="K").rename(time="valid_time"), tmp_path / "new.nc")
    with pytest.warns(ct.DataNote, match="1 origin forecast from a shorter history"):
        forecasts = regressor().predict(ct.read_field(path))
    assert list(forecasts.time) == [pd.Timestamp("2000-01"), pd.Timestamp("2000-04")]
    assert_same_forecasts(regressor(), ct.read_field(path), FIELD[-1:])


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (FIELD.assign_coords(lon=FIELD.lon + 1), r"longitude 161 to 241.*longitude 160 to 240"),
        (FIELD.assign_attrs(units="mm"), "in 'mm', but .* in 'degC'"),
        (FIELD + 273.15, "Check the units"),
        (ct.anomalies(FIELD), "holds anomalies against .* fitted on raw values"),
        (FIELD.rename("wind"), "no 'sst', only 'wind'"),
        (make_field(40, freq="D")[0], "step of 1 day, but .* 1 month"),
        (FIELD * np.nan, "mostly missing"),
        (FIELD.values, "not ndarray"),
    ],
)
def test_a_field_unlike_the_training_one_is_refused(field, message):
    with pytest.raises(ct.InputError, match=message):
        regressor().predict(field)


def test_a_raw_field_is_refused_where_the_fit_saw_anomalies():
    model = ct.FieldRegressor(1, window=1).fit(ct.anomalies(FIELD), INDEX)
    with pytest.raises(ct.InputError, match=r"holds raw values, but .* anomalies against 1980"):
        model.predict(FIELD)


@pytest.mark.parametrize(
    ("estimator", "labels", "message"),
    [
        (ct.FieldRegressor(), INDEX.to_numpy(), "joined to the field by date"),
        (ct.FieldRegressor(), INDEX.reset_index(drop=True), "no date index"),
        (ct.FieldRegressor(), INDEX.shift(600, freq="MS"), "the field runs from 1980-01-01"),
        (ct.FieldRegressor(), pd.concat([INDEX, INDEX[:1] + 1]), "different values .* 1980-01-01"),
        (ct.FieldRegressor(), PHASE, "El Nino|La Nina|Neutral"),
        (ct.FieldRegressor(5), INDEX.to_frame("lead_1"), "no column 'lead_5'"),
        (ct.FieldRegressor(window=500), INDEX, "`window` of 500"),
        (ct.FieldRegressor(1.5), INDEX, "`leads` must be a whole number"),
        (ct.FieldClassifier(), PHASE.where(PHASE == "Neutral"), "Neutral"),
        (ct.FieldClassifier(), INDEX, "FieldRegressor|continuous"),
        (ct.FieldClassifier(model="lstm"), PHASE, "LSTM takes series"),
    ],
)
def test_wrong_labels_and_settings_are_explained(estimator, labels, message):
    with pytest.raises(ct.InputError, match=message):
        estimator.fit(FIELD, labels)


def test_variables_and_levels_are_channels_found_by_name():
    noise = FIELD.copy(data=np.random.default_rng(0).normal(size=FIELD.shape))
    layered = xr.concat([noise, FIELD], pd.Index([850, 500], name="level"))
    data = xr.Dataset({"t": layered, "noise": noise * 1e4})
    result = ct.evaluate(ct.FieldRegressor(1, window=1), data, INDEX)
    assert result.model.roles()["columns"] == ["noise", "t_500", "t_850"]
    assert headline(result)[1] > 0.9
    reordered = data[["noise", "t"]].isel(level=[1, 0]).assign(extra=noise)
    pd.testing.assert_frame_equal(result.model.predict(reordered), result.model.predict(data))


def test_no_window_bridges_a_missing_month():
    model = ct.FieldRegressor(1, window=3).fit(FIELD, INDEX)
    blank = FIELD[:8].where(FIELD.time[:8] != FIELD.time[4])
    for field in (blank, FIELD[:8].drop_isel(time=4)):
        assert list(model.predict(field).origin.dt.month) == [3, 4, 8]
    with pytest.raises(ct.InputError, match=r"needs 3 steps of 1 month in a row, but .* has 1"):
        model.predict(FIELD[:1])


def test_later_maps_change_no_earlier_forecast():
    whole, start = regressor().predict(FIELD), regressor().predict(FIELD[:100])
    pd.testing.assert_frame_equal(whole[: len(start)], start, atol=1e-5)


def test_daily_leads_count_the_days_of_a_360_day_calendar():
    days = xr.date_range("2001-01-01", periods=720, calendar="360_day", use_cftime=True)
    field, index = make_field(720, freq="D")
    field, index = field.assign_coords(time=days), index.set_axis(days)
    forecasts = ct.FieldRegressor(2, window=1).fit(field, index).predict(field).set_index("origin")
    assert forecasts.time["2001-02-28"] == "2001-02-30"
    assert np.corrcoef(forecasts.prediction[:-2], index[2:])[0, 1] > 0.9
