import json
import os
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from helpers import make_series, quick
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from saved_models import FIXTURES, predicted_numbers

import climatorch as ct
from climatorch.core import storage
from climatorch.core.parts import TYPES, storable
from climatorch.jobs.base import Estimator
from climatorch.jobs.facts import facts_of
from climatorch.jobs.loading import from_bytes
from climatorch.time.axis import TimeAxis

PUBLIC = {name: getattr(ct, name) for name in ct.__all__}
ESTIMATORS = {
    n for n, one in PUBLIC.items() if isinstance(one, type) and issubclass(one, Estimator)
}
SAVED = sorted(FIXTURES.glob("*/*.model"))


@pytest.fixture(scope="module")
def model():
    return ct.evaluate(quick(ct.net_mlp(4)), *make_series()).model


def test_a_file_is_safetensors_with_versioned_json(model, tmp_path):
    model.save(tmp_path / "model")
    with safe_open(tmp_path / "model", "numpy") as file:
        assert json.loads(file.metadata()["climatorch"])["format_version"] == 2


def test_the_evaluation_is_saved_with_the_model(model):
    loaded = from_bytes(model.to_bytes(), "It")
    for name, table in model.evaluation_.items():
        pd.testing.assert_frame_equal(loaded.evaluation_[name], table, check_dtype=False)


@settings(max_examples=150)
@given(place=st.floats(0, 1, exclude_max=True), change=st.integers(0, 255))
def test_a_damaged_file_is_refused_or_unchanged(model, place, change):
    data = bytearray(whole := model.to_bytes())
    position = int(place * len(data))
    if change:
        data[position] ^= change
    else:
        del data[position:]
    try:
        loaded = from_bytes(bytes(data), "It")
    except ct.ModelFileError:
        return
    # Only a change to the header's white space can pass.
    assert loaded.to_bytes() == whole


@pytest.mark.parametrize(
    "content",
    [b"", pickle.dumps({"a": 1}), safetensors.numpy.save({"w": np.ones(2)}), b"\xff" * 64],
)
def test_a_foreign_file_is_refused(content, tmp_path):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(ct.ModelFileError, match="other' is not a climatorch model file"):
        ct.load(tmp_path / "other")


def test_a_newer_format_asks_for_an_upgrade(model, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(storage, "FORMAT_VERSION", 3)
        data = model.to_bytes()
    with pytest.raises(ct.ModelFileError, match=r"format version 3.*Upgrade"):
        from_bytes(data, "It")


def test_a_failed_save_leaves_the_old_file_and_nothing_else(model, tmp_path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(ct.ModelFileError, match="No space left"):
        model.save(tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_feature_functions_are_named_and_supplied_again(seasonal):
    functions = {"wettest": lambda series: series.max()}
    fitted = quick(features=functions).fit(*seasonal)
    with pytest.raises(ct.ModelFileError, match=r"your own 'wettest'.*`features`"):
        from_bytes(fitted.to_bytes(), "It")
    loaded = from_bytes(fitted.to_bytes(), "It", features=functions)
    np.testing.assert_array_equal(
        loaded.predict_proba(seasonal[0]), fitted.predict_proba(seasonal[0])
    )


def test_a_model_from_another_device_predicts_here(model, seasonal):
    moved = from_bytes(model.to_bytes(), "It").set_params(
        training=ct.train_options(device="cuda:7")
    )
    np.testing.assert_allclose(
        moved.predict_proba(seasonal[0]), model.predict_proba(seasonal[0]), atol=1e-4
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda entry: {"shape": [1, *entry["shape"]]},
        lambda entry: {"shape": [2**40]},
        lambda entry: {"shape": [2**37], "data_offsets": [0, 2**40]},
        lambda entry: {"dtype": entry["dtype"].replace("F", "I")},
    ],
)
def test_wrong_shapes_and_huge_sizes_in_the_header_are_refused(model, change):
    data = model.to_bytes()
    end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:end])
    entry = next(entry for entry in header.values() if entry.get("dtype") == "F32")
    entry |= change(entry)
    changed = json.dumps(header).encode()
    with pytest.raises(ct.ModelFileError, match="damaged"):
        from_bytes(len(changed).to_bytes(8, "little") + changed + data[end:], "It")


@pytest.mark.parametrize(("width", "message"), [(5, "do not fit"), (10**12, "limit of")])
def test_a_network_unlike_its_weights_never_predicts(model, seasonal, width, message):
    wrong = from_bytes(model.to_bytes(), "It")
    wrong.predictor_.nets[0].net = ct.net_mlp(width, 0)
    with pytest.raises(ct.ModelFileError, match=message):
        from_bytes(wrong.to_bytes(), "It").predict(seasonal[0])


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_model_still_gives_its_predictions(path):
    expected = pd.read_csv(path.with_suffix(".csv"))
    np.testing.assert_allclose(predicted_numbers(path), expected, rtol=1e-3, atol=1e-4)


def test_every_estimator_has_a_saved_model_in_this_format():
    paths = (FIXTURES / f"format-{storage.FORMAT_VERSION}").glob("*.model")
    assert {type(ct.load(path)).__name__ for path in paths} == ESTIMATORS


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format-1/*.model")), ids=lambda p: p.stem)
def test_a_migrated_model_is_whole_and_is_saved_again_in_this_format(path, tmp_path):
    version, old = storage.from_bytes(path.read_bytes(), "It")
    (model := ct.load(path)).save(tmp_path / "again")
    again = ct.load(tmp_path / "again")
    assert (version, storage.from_bytes(again.to_bytes(), "It")[0]) == (1, 2)
    assert set(again.evaluation_) == set(old["learned"]["evaluation_"])
    pd.testing.assert_frame_equal(again.notes_, old["learned"]["notes_"])
    pd.testing.assert_frame_equal(facts_of(again), facts_of(model))
    pd.testing.assert_frame_equal(predicted_numbers(path, again), predicted_numbers(path))


# These say how data is read, or how work is divided, or are facts of arithmetic.
NOT_THE_MODELS = ("core", "io", "features.kats", "features.tsfel", "time.axis", "time.calendars")
SHARED_BY_ALL_MODELS = {"BYTES_PER_VALUE", "LUMINANCE", "GREY_AND_COLOUR", "USUAL_LEVEL"}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_retuning_every_default_leaves_a_saved_model_as_it_was(path, monkeypatch):
    expected = predicted_numbers(path)
    for name, module in list(sys.modules.items()):
        inner = name.removeprefix("climatorch.")
        if inner == name or inner.startswith(NOT_THE_MODELS):
            continue
        for constant, value in list(vars(module).items()):
            if constant.isupper() and constant not in SHARED_BY_ALL_MODELS:
                monkeypatch.setattr(module, constant, retuned(value))
    for part in TYPES.values():
        if part is not TimeAxis and (defaults := part.__init__.__defaults__):
            monkeypatch.setattr(part.__init__, "__defaults__", retuned(defaults))
    np.testing.assert_allclose(predicted_numbers(path), expected, rtol=1e-5, atol=1e-6)


def retuned(value):
    if type(value) is tuple:
        return tuple(map(retuned, value))
    if type(value) is int:
        return value + 1
    return value * 0.7 if isinstance(value, float | np.ndarray) else value


def test_what_a_file_cannot_hold_is_an_error():
    with pytest.raises(ct.ModelFileError, match="cannot hold a object"):
        storage.to_bytes({"state": object()})
    with pytest.raises(TypeError, match="'affine' already belongs to Affine"):
        storable("affine")(type("Other", (), {}))


def test_a_part_from_a_later_release_asks_for_an_upgrade(model, monkeypatch):
    data = model.to_bytes()
    monkeypatch.delitem(TYPES, "case_nets")
    with pytest.raises(ct.ModelFileError, match=r"case_nets.*upgrade"):
        from_bytes(data, "It")
