"""The Python examples of the README and of the docs."""

import sys
from types import ModuleType

import numpy as np
import pytest
from doc_pages import ROOT, examples, run_page
from helpers import forecaster, make_weather, quick
from image_helpers import skip_without_imagenet_weights

import climatorch as ct
from climatorch.core.checks import whole_number
from climatorch.features.sets import LIBRARY_SETS, LibrarySet
from climatorch.nets import NETS, base, mlp

PAGES = ["../README.md", *sorted(page.name for page in ROOT.glob("docs/*.md"))]
RESULTS = {
    "../README.md": lambda names: len(names["ahead"]) == 3 * 24,
    "python.md": lambda names: names["search"].best_score_ > 0.5 and len(names["ahead"]) == 3 * 6,
    "regression.md": lambda names: names["result"].summary.r2.item() > 0.7,
    "features.md": lambda names: names["features"].shape[1] == 218,
    "simulation.md": lambda names: names["result"].summary.nse.item() > 0.9,
    "fields.md": lambda names: names["result"].scores.estimate[0] > 0.7,
    "places.md": lambda names: len(names["result"].by_place.place.unique()) == 4,
    "images.md": lambda names: len(names["result"].predictions) > 0,
    "maps.md": lambda names: names["result"].accuracy.accuracy.item() > 0.95,
}
# These have tests of their own, below and beside the cluster's.
APART = ("architecture.md", "cluster.md")


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page) and page not in APART])
def test_the_examples_of_a_page_run(page, doc_folder):
    if page == "images.md":
        skip_without_imagenet_weights()
    assert RESULTS[page](run_page(page, doc_folder))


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
