import numpy as np
import pandas as pd
import pytest
import torch
from helpers import LONG, make_series, quick
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from torch import nn

import climatorch as ct
from climatorch.core.devices import available_devices


@pytest.mark.parametrize("device", available_devices())
@pytest.mark.parametrize("model", ["auto", "linear", "mlp", "cnn", "rnn", "lstm", "gru"])
def test_every_model_learns_series_of_unequal_length(model, device):
    def ragged(seed):
        values, labels = make_series(90, 100, seed)
        return [series[: 40 + 2 * (i % 31)] for i, series in enumerate(values)], labels

    training = ct.train_options(epochs=40, learn_rate=0.01, device=device)
    fitted = quick(model, training=training).fit(*ragged(0))
    assert fitted.score(*ragged(1)) > 0.85
    np.testing.assert_allclose(fitted.predict_proba(ragged(1)[0]).sum(axis=1), 1)


def test_a_second_channel_can_carry_the_signal(seasonal):
    values, labels = seasonal
    stacked = np.stack([np.random.default_rng(0).normal(size=values.shape), values], axis=1)
    fitted = quick("cnn", epochs=20).fit(stacked[:45], labels[:45])
    assert fitted.score(stacked[45:], labels[45:]) > 0.85
    with pytest.raises(ct.InputError, match="have 1 channel, but the fit saw 2"):
        fitted.predict(values)


def test_labels_can_be_a_column_a_series_by_key_or_one_for_each_row(long_frame):
    frame = long_frame.sample(frac=1, random_state=0)
    by_key = frame.groupby("station", sort=False).kind.first()
    first, *others = (
        quick(**LONG).fit(frame, y).predict_proba(frame) for y in ("kind", by_key, frame.kind)
    )
    assert list(first.index) == sorted(by_key.index)
    for other in others:
        pd.testing.assert_frame_equal(other, first)
    with pytest.raises(ct.InputError, match="unclear which value"):
        quick(**LONG).fit(frame, by_key.to_numpy())


@pytest.mark.parametrize("names", [[0, 4, 2], ["é t", "NA", "{x}"], [True, False, True]])
def test_labels_come_back_as_given(seasonal, names):
    labels = np.resize(names, 60)
    predicted = quick(epochs=40).fit(seasonal[0], labels).predict(seasonal[0])
    assert predicted.dtype == labels.dtype
    assert (predicted == labels).mean() > 0.95


def test_unused_levels_and_their_order_are_kept(seasonal):
    levels = ["slow", "never", "fast", "middle"]
    fitted = quick(epochs=40).fit(seasonal[0], pd.Categorical(seasonal[1], levels))
    table = fitted.predict_table(seasonal[0])
    assert list(table.prediction.cat.categories) == levels
    assert table.prob_never.eq(0).all()
    assert (table.prediction == seasonal[1]).mean() > 0.95


def test_what_is_left_out_is_reported_once_and_kept(seasonal):
    values, labels = seasonal[0].copy(), seasonal[1].astype(object)
    values[0], values[1, 5], labels[2] = np.nan, -9999, None
    with pytest.warns(ct.DataNote) as caught:
        fitted = quick().fit(values, labels)
    assert len(caught) == 1
    assert fitted.n_train_ == 58
    assert {"0", "1", "2"} <= set(fitted.notes_["where"])
    assert fitted.predict(values[:2])[0] is None
    assert np.isnan(fitted.predict_proba(values[:2])).all(axis=1).tolist() == [True, False]


def test_class_weights_shift_the_predictions():
    rng = np.random.default_rng(0)
    table, labels = pd.DataFrame({"x": rng.normal(size=200)}), np.arange(200) % 10 == 0

    def chance(weights):
        training = ct.train_options(epochs=40, learn_rate=0.05, class_weights=weights)
        return (
            quick("linear", training=training).fit(table, labels).predict_proba(table)[:, 1].mean()
        )

    assert chance(None) == pytest.approx(0.1, abs=0.03)
    assert chance("balanced") == pytest.approx(0.5, abs=0.12)
    assert chance({True: 81}) > 0.75
    with pytest.raises(ct.InputError, match="`class_weights` names 'maybe'"):
        chance({"maybe": 2})


def own_network(n_inputs, n_outputs):
    return nn.Sequential(
        nn.Conv1d(n_inputs, 8, 5),
        nn.ReLU(),
        nn.AdaptiveMaxPool1d(1),
        nn.Flatten(),
        nn.Linear(8, n_outputs),
    )


def test_a_users_module_is_trained_on_a_copy_and_named_in_the_file(seasonal, tmp_path):
    module = own_network(1, 3)
    before = module[0].weight.clone()
    ragged = [series[: 30 + i % 3] for i, series in enumerate(seasonal[0])]
    fitted = quick(module).fit(ragged, seasonal[1])
    assert torch.equal(module[0].weight, before)
    fitted.save(tmp_path / "own")
    with pytest.raises(ct.ModelFileError, match=r"your own 'Sequential'.*`module`"):
        ct.load(tmp_path / "own")
    loaded = ct.load(tmp_path / "own", module=own_network)
    np.testing.assert_allclose(
        loaded.predict_proba(ragged[:1]), fitted.predict_proba(ragged)[:1], atol=1e-6
    )
    with pytest.raises(ct.InputError, match=r"must return shape \(16, 3\)"):
        quick(own_network(1, 2)).fit(*seasonal)


def test_it_works_in_a_pipeline(seasonal):
    pipeline = make_pipeline(ct.FeatureExtractor("catch22"), quick(epochs=30))
    assert cross_val_score(pipeline, *seasonal, cv=2).mean() > 0.85


def test_new_data_at_another_step_or_in_other_units(long_frame):
    fitted = quick("cnn", **LONG).fit(long_frame, "kind")
    with pytest.raises(ct.InputError, match=r"step of 3 months, but .* 1 month"):
        fitted.predict(long_frame[long_frame.month.dt.month % 3 == 1])
    with pytest.warns(ct.ClimatorchWarning, match="'rain' lie far outside the training range"):
        fitted.predict(long_frame.assign(rain=long_frame.rain + 273))


def test_features_of_another_kind_are_refused(seasonal):
    table = ct.extract_features(seasonal[0], "catch22")
    fitted = quick().fit(table, seasonal[1])
    with pytest.raises(ct.InputError, match="z_score was False, but for these it is True"):
        fitted.predict(ct.extract_features(seasonal[0], "catch22", z_score=True))
    old = pd.DataFrame(
        table.to_numpy(),
        columns=table.columns.str.replace("FirstCrossing_acf_1e_pointOfCrossing", "f1ecac"),
    )
    with pytest.raises(ct.InputError, match=r"catch22 1\.x, but for these it is catch22 0\.x"):
        fitted.predict(old)


def test_a_changed_feature_library_is_refused_but_a_new_version_alone_is_not(seasonal, monkeypatch):
    fitted = quick().fit(*seasonal)
    expected = fitted.predict_proba(seasonal[0])
    monkeypatch.setattr("climatorch.features.sets.version", lambda library: "9.0")
    np.testing.assert_array_equal(fitted.predict_proba(seasonal[0]), expected)
    monkeypatch.setattr("climatorch.features.sets._probe_values", lambda feature_set: [0.0] * 24)
    with pytest.raises(ct.InputError, match=r"from pycatch22 1\..*come from pycatch22 9\.0"):
        fitted.predict(seasonal[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(kind="wet"), "one class only: 'wet'"),
        (
            lambda frame: frame.assign(kind=frame.month.dt.year),
            "'kind' changes within series 's000'",
        ),
        (lambda frame: frame.assign(kind=frame.state + 0.5), "look continuous"),
        (lambda frame: frame.drop(columns="rain"), "no column 'rain'. Its columns are 'station'"),
        (lambda frame: frame.iloc[:0], "no rows"),
    ],
)
def test_bad_data_names_its_cause(long_frame, change, message):
    with pytest.raises(ct.InputError, match=message):
        quick(**LONG).fit(change(long_frame), "kind")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_an_absent_device_lists_those_present(seasonal):
    with pytest.raises(ct.SetupError, match=r"'cuda' is not available.*'cpu'"):
        quick(training=ct.train_options(device="cuda")).fit(*seasonal)
