"""A field regressor for stations and maps."""

from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scoringrules
import xarray as xr
from field_helpers import make_field, make_weather_field, wide
from sklearn.metrics import roc_auc_score

import climatorch as ct
from climatorch.jobs.fields import place_fit
from climatorch.jobs.loading import from_bytes
from climatorch.targets.places import columns

DAYS, STATIONS = make_weather_field()
LATER, LATER_STATIONS = make_weather_field(1100, 1, "1984-03-01")
FIELD, INDEX = make_field(480)
MAP = (FIELD[:, :4, :6] * 2).rename("air").assign_attrs(FIELD.attrs)
TERCILES = ["prob_below", "prob_normal", "prob_above"]


@cache
def downscaler(target):
    return ct.FieldRegressor(0, key="station", target=target, random_state=0).fit(DAYS, STATIONS)


@cache
def outlook():
    return ct.evaluate(ct.FieldRegressor((1, 3), span=3), FIELD, MAP, test=2012)


def noise_at(n_places, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).gamma(3, 20, (480, n_places)), INDEX.index)


def by_place(table, value="prediction"):
    return wide(table, value, "place", "time")


@pytest.mark.parametrize("target", ["temp", "rain"])
def test_many_days_get_a_net_that_beats_regression_with_honest_intervals(target):
    truth, found = wide(LATER_STATIONS, target), downscaler(target).predict(LATER)
    inputs = [
        np.c_[f.values.reshape(len(f), -1), np.cos(f.time.dt.dayofyear / 58.13)]
        for f in (DAYS, LATER)
    ]
    linear = inputs[1] @ np.linalg.lstsq(inputs[0], wide(STATIONS, target), 1e-6)[0]
    assert np.mean((by_place(found) - truth).values ** 2) < 0.9 * np.mean(
        (linear - truth).values ** 2
    )
    covered = by_place(found, "lower").le(truth) & by_place(found, "upper").ge(truth)
    assert 0.86 < covered.values.mean() < (0.94 if target == "temp" else 0.98)
    assert len(downscaler(target).history_)
    copy = from_bytes(downscaler(target).to_bytes(), "It")
    pd.testing.assert_frame_equal(copy.predict(LATER), found)


@pytest.mark.parametrize("wet", [0, 3])
def test_rain_is_never_negative_and_its_chance_is_reliable(wet):
    found = downscaler("rain").predict(LATER, wet=wet)
    assert found[["prediction", "lower"]].min().min() == 0
    happened = wide(LATER_STATIONS, "rain").to_numpy().T.ravel() > wet
    bins = found.assign(happened=happened).groupby(pd.cut(found.prob_wet, 4), observed=True)
    np.testing.assert_allclose(bins.prob_wet.mean(), bins.happened.mean(), atol=0.15)
    assert "prob_wet" not in downscaler("temp").predict(LATER[:3])


@pytest.mark.parametrize("target", ["temp", "rain"])
def test_samples_are_weather_and_not_a_smooth_mean(target):
    model, truth = downscaler(target), wide(LATER_STATIONS, target)
    drawn = model.sample(LATER, 3, random_state=0)
    values = drawn.pivot(index=["sample", "time"], columns="place", values="value")
    np.testing.assert_allclose(values.std(), truth.std(), rtol=0.15)
    np.testing.assert_allclose((values > 0).mean(), (truth > 0).mean(), atol=0.03)
    assert (values.corr() - truth.corr()).abs().to_numpy().mean() < 0.09
    errors = (
        by_place(drawn[drawn["sample"] == 1], "value") - by_place(model.predict(LATER))
    ).corr()
    assert np.median(errors) > (0.55 if target == "temp" else 0.1)
    pd.testing.assert_frame_equal(model.sample(LATER, 3, random_state=0), drawn)


def test_a_grid_a_wide_and_a_long_table_give_one_fit():
    expected = ct.FieldRegressor(1).fit(FIELD, MAP).predict(FIELD)
    long = MAP.to_dataframe().reset_index().sample(frac=1, random_state=0)
    long["cell"] = long.lat.map("{:g}N ".format) + long.lon.map("{:g}E".format)
    for found in (
        ct.FieldRegressor(1).fit(FIELD, long, key="cell"),
        ct.FieldRegressor(1).fit(FIELD, wide(long, "air", "cell", "time")),
    ):
        pd.testing.assert_frame_equal(by_place(found.predict(FIELD)), by_place(expected), atol=2e-3)
    assert expected.place.nunique() == 23


def test_places_beyond_the_sample_and_the_block_are_as_well_predicted(monkeypatch):
    expected = outlook().by_place.rmse
    monkeypatch.setattr(place_fit, "SAMPLED_PLACES", 12)
    monkeypatch.setattr(columns, "VALUES_PER_BLOCK", 3000)
    found = ct.evaluate(ct.FieldRegressor((1, 3), span=3), FIELD, MAP, test=2012)
    np.testing.assert_allclose(found.by_place.rmse, expected, rtol=0.1)


def test_a_span_is_a_mean_from_the_lead_on_and_none_of_it_leaks():
    rows = outlook().predictions.query("lead == 3 and place == '0N 180E'")
    seasons = MAP.sel(lat=0, lon=180).to_series().rolling(3).mean().shift(-2)
    np.testing.assert_allclose(rows.truth, seasons[rows.time], rtol=1e-6)
    assert rows.time.iloc[0] == pd.Timestamp("2012-04-01")
    altered = MAP.where(MAP.time.dt.year < 2012, 0)
    other = ct.evaluate(ct.FieldRegressor((1, 3), span=3), FIELD, altered, test=2012)
    pd.testing.assert_frame_equal(other.model.predict(FIELD), outlook().model.predict(FIELD))


def test_scores_match_a_calculation_by_hand():
    result = outlook()
    rows = result.predictions.query("lead == 1")
    seasons = (
        MAP.to_series()
        .rename_axis(["time", "lat", "lon"])
        .unstack([1, 2])
        .rolling(3)
        .mean()
        .shift(-2)
    )
    known = seasons["1980-02":"2011-10"]
    low, high = (
        known.groupby(known.index.month)
        .quantile(q)
        .stack([0, 1], future_stack=True)[
            list(zip(rows.time.dt.month, rows.lat, rows.lon, strict=True))
        ]
        .to_numpy()
        for q in (1 / 3, 2 / 3)
    )
    observed = np.eye(3)[(rows.truth > low).astype(int) + (rows.truth > high)]
    ranked = [
        np.square((one - observed).cumsum(axis=1)).sum()
        for one in (rows[TERCILES].to_numpy(), 1 / 3)
    ]
    scores = result.scores.query("lead == 1 and model == 'model'").set_index("metric").estimate
    assert scores["rpss"] == pytest.approx(1 - ranked[0] / ranked[1], abs=2e-3)
    assert scores["rmse"] == pytest.approx(np.sqrt(np.mean((rows.truth - rows.prediction) ** 2)))
    spread = (rows.upper - rows.lower) / 3.29
    assert scores["crps"] == pytest.approx(
        scoringrules.crps_normal(rows.truth, rows.prediction, spread).mean(), rel=0.06
    )
    area = result.terciles.query(
        "lead == 1 and tercile == 'above' and model == 'model' and metric == 'roc_area'"
    )
    assert area.estimate.item() == pytest.approx(
        roc_auc_score(observed[:, 2], rows.prob_above), abs=5e-3
    )
    errors = ((rows.truth - rows.prediction) ** 2).groupby(rows.place).mean() ** 0.5
    np.testing.assert_allclose(
        result.by_place.query("lead == 1 and model == 'model'").rmse, errors, 1e-5
    )


def test_copies_of_a_place_do_not_narrow_an_interval():
    noise = noise_at(1)[0]
    one, many = (
        ct.evaluate(
            ct.FieldRegressor(1), FIELD, pd.DataFrame(dict.fromkeys(range(n), noise))
        ).overall.iloc[1]
        for n in (2, 30)
    )
    assert many.high - many.low == pytest.approx(one.high - one.low, rel=0.05)


def test_without_skill_a_warming_field_gives_equal_chances():
    warming = FIELD + xr.DataArray(np.linspace(0, 6, 480), dims="time")
    wetter = noise_at(20) * (1 + 0.8 * np.cos(INDEX.index.month.to_numpy()[:, None]))
    result = ct.evaluate(ct.FieldRegressor(1, span=3), warming, wetter, test=2005)
    assert (result.predictions[TERCILES] - 1 / 3).abs().mean().max() < 0.03
    assert result.summary.rpss.item() > -0.015
    assert not len(result.model.history_)
    classes = pd.qcut(noise_at(1)[0], 3, ["dry", "normal", "wet"])
    chances = ct.evaluate(ct.FieldClassifier(1), warming, classes, test=2005).predictions
    assert (chances.filter(like="prob_") - 1 / 3).abs().mean().max() < 0.06


@pytest.mark.parametrize("follows_field", [False, True])
def test_the_targets_own_trend_goes_on(follows_field):
    target = noise_at(3).div(100).add(np.linspace(0, 5, 480) + follows_field * INDEX, axis=0)
    rows = ct.evaluate(ct.FieldRegressor(0), FIELD, target).predictions
    assert abs((rows.prediction - rows.truth).mean()) < 0.15


def test_gaps_short_records_and_constants_harm_neither_their_place_nor_others():
    clean = (
        pd.DataFrame({name: INDEX.shift(k) * 2 for k, name in enumerate("abcd")})
        + noise_at(4).to_numpy() / 200
    )
    messy = clean.assign(
        a=clean.a.mask(np.random.default_rng(0).random(480) < 0.6),
        b=clean.b.mask(clean.index.year < 2000, -9999),
        summer=clean.c.where(clean.index.month.isin([6, 7, 8])),
        flat=5.0,
        new=clean.a.where(clean.index.year > 2012),
    )
    before, after = (
        ct.evaluate(ct.FieldRegressor(1), FIELD, one, test=2012) for one in (clean, messy)
    )
    errors = [
        one.by_place.query("model == 'model'").set_index("place").rmse for one in (before, after)
    ]
    np.testing.assert_allclose(errors[1][list("abcd")], errors[0], rtol=0.3)
    found = after.model.predict(FIELD, terciles=True)
    assert set(found.time[found.place == "summer"].dt.month) == {6, 7, 8}
    np.testing.assert_allclose(
        found.loc[found.place == "flat", ["prediction", "lower", "upper"]], 5
    )
    assert found.notna().all().all()
    assert after.notes.set_index("what")["where"]["place"] == "new"


def test_a_model_run_loses_its_bias_and_keeps_its_warming():
    model = downscaler("temp")
    past = make_weather_field(seed=2)[0]
    past = past.convert_calendar("360_day", align_on="year") + np.arange(4)
    pattern = model.pattern().values
    response = model.pattern(of="target").mean().item()
    then, later = (
        model.predict(one, reference=past).prediction.mean() for one in (past, past + pattern)
    )
    assert then == pytest.approx(STATIONS.temp.mean(), abs=0.1)
    assert later - then == pytest.approx(response, rel=0.25)
    with pytest.warns(ct.DataNote, match="clearly unlike that of training"):
        model.predict(LATER + np.arange(4))
    with pytest.raises(ct.InputError, match="too little to show"):
        model.predict(past, reference=past[:400])


def test_the_same_climate_is_not_reported(recwarn):
    downscaler("temp").predict(LATER)
    assert not any("unlike" in str(one.message) for one in recwarn)


def test_a_cnn_gives_a_map_from_a_map():
    model = ct.FieldRegressor(1, model="cnn", training=ct.train_options(epochs=8), random_state=0)
    result = ct.evaluate(model, FIELD, MAP)
    assert result.summary.correlation.item() > 0.9
    assert result.model.predict_field(FIELD[:2]).prediction.shape == (2, 4, 6)


def test_fields_of_predictions_and_skill_are_written_and_read_back(tmp_path):
    model, path = outlook().model, tmp_path / "outlook.nc"
    found, table = (
        model.predict_field(FIELD[-5:], terciles=True),
        model.predict(FIELD[-5:], terciles=True),
    )
    ct.write_field(found, path)
    with xr.open_dataset(path) as written:
        rows = (
            written.to_dataframe()
            .dropna()
            .reset_index()
            .merge(table, on=["lead", "time", "lat", "lon"])
        )
        assert written.upper.units == "degC"
    assert len(rows) == len(table)
    np.testing.assert_allclose(rows.prob_above_x, rows.prob_above_y, atol=1e-6)
    ct.write_field(model.skill_field(3), path)
    skill = outlook().by_place.query("lead == 3 and model == 'model' and lat == 5 and lon == 170")
    assert ct.read_field(path, "rpss").sel(lat=5, lon=170) == pytest.approx(skill.rpss.item())
    ct.write_field(downscaler("rain").predict_field(LATER[:4]), path)
    with xr.open_dataset(path) as written:
        assert (written.featureType, written.prob_wet.shape) == ("timeSeries", (4, 8))
        assert written.lon.values.tolist() == list(range(-8, 0))


def test_maps_show_the_results_numbers_and_the_coast():
    skill = ct.plot(outlook(), metric="rpss", lead=3).axes[0].collections[0].get_array()
    np.testing.assert_allclose(
        skill, outlook().by_place.query("lead == 3 and model == 'model'").rpss
    )
    table = downscaler("temp").predict(LATER[:1], terciles=True)
    table[TERCILES] = [[0.7, 0.2, 0.1], [0.1, 0.2, 0.7], *[[1 / 3] * 3] * 6]
    ax = ct.plot(table).axes[0]
    dry, wet, even = ax.collections[0].to_rgba(ax.collections[0].get_array())[:3, :3]
    assert (dry.argmax(), wet.argmax(), even.min()) == (0, 1, 1)
    assert np.isfinite(ax.lines[0].get_xdata()).sum() > 50
    for kind in ("outlook", "time", "reliability"):
        assert ct.plot(outlook(), kind).axes[0].has_data()
    assert ct.plot(downscaler("temp").pattern(of="target")).axes[0].has_data()
    plt.close("all")


@pytest.mark.parametrize(
    ("settings", "targets", "message"),
    [
        ({}, STATIONS, "name its column of places as `key`"),
        ({"key": "station"}, STATIONS, "'temp', 'rain'. Name one"),
        ({"key": "site"}, STATIONS, "no column 'site'"),
        (
            {"key": "station", "target": "temp"},
            pd.concat([STATIONS, STATIONS[:1].assign(temp=0.0)]),
            "'a' has different values",
        ),
        ({"span": 0}, wide(STATIONS, "temp"), "`span`"),
        ({"span": 9000}, wide(STATIONS, "temp"), "only 1,500"),
        ({}, wide(STATIONS, "temp")[:5], "No place has"),
    ],
)
def test_wrong_targets_are_explained(settings, targets, message):
    with pytest.raises(ct.InputError, match=message):
        ct.FieldRegressor(0, **settings).fit(DAYS, targets)
