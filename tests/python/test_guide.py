"""The examples of the README, of the Python guide and of the contributors' page."""

import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from helpers import forecaster, make_weather, quick

import climatorch as ct
from climatorch.core.checks import whole_number
from climatorch.features.sets import LIBRARY_SETS, LibrarySet
from climatorch.nets import NETS, base, mlp


def examples(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def test_the_python_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(examples("python.md")), names)
    assert names["search"].best_score_ > 0.5
    assert len(names["ahead"]) == 3 * 6


def test_the_readme_example_runs():
    names = {}
    exec("\n".join(examples("../README.md")), names)
    assert len(names["ahead"]) == 3 * 24
    assert names["result"].tables["summary"].mae.item() < 4


def test_a_net_is_one_class_and_one_entry(seasonal, monkeypatch):
    names = vars(base) | vars(mlp) | {"whole_number": whole_number}
    exec(examples("architecture.md")[0], names)
    monkeypatch.setitem(NETS, "motifs", names["Motifs"])
    assert quick("motifs", epochs=30).fit(*seasonal).score(*seasonal) > 0.9
    assert forecaster("motifs").fit(make_weather()).predict(make_weather()).prediction.notna().all()


def test_a_feature_set_is_one_module_and_one_entry(monkeypatch):
    module = ModuleType("climatorch.features.wetness")
    module.np = np
    exec(examples("architecture.md")[1], vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(LIBRARY_SETS, "wetness", LibrarySet("wetness", "numpy"))
    table = ct.extract_features([np.tile([0, 0, 0, 7], 10)], sets="wetness")
    assert table.iloc[0].to_dict() == pytest.approx(
        {"wetness_dry_share": 0.75, "wetness_wettest": 7}
    )


def test_a_job_is_one_class_and_one_public_name(monkeypatch, tmp_path):
    names = {}
    exec(examples("architecture.md")[2], names)
    monkeypatch.setattr(ct, "ImageRegressor", job := names["ImageRegressor"], raising=False)
    images = (
        np.random.default_rng(0).random((120, 2, 8, 8))
        + np.linspace(0, 3, 120)[:, None, None, None]
    )
    training = ct.train_options(epochs=10, validation=0.2)
    models = [job(net, training=training, random_state=0) for net in ("linear", "cnn")]
    best = ct.compare(models, images, images.mean(axis=(1, 2, 3)), folds=2).best
    assert best.evaluation_["summary"].r2.item() > 0.8
    assert ct.input_importance(best, images, repeats=1).loss[0] == "MSE"
    best.save(tmp_path / "model")
    assert (
        ct.load(tmp_path / "model").predict_interval(images).equals(best.predict_interval(images))
    )


def test_the_regression_example_runs():
    names = {}
    exec("\n".join(examples("regression.md")), names)
    assert names["result"].summary.r2.item() > 0.7
