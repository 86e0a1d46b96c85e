"""The Python examples of the README and of the docs."""

import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest
from doc_files import write_all
from helpers import forecaster, make_series, make_weather, quick
from image_helpers import skip_without_imagenet_weights

import climatorch as ct
from climatorch.core.checks import whole_number
from climatorch.features.sets import LIBRARY_SETS, LibrarySet
from climatorch.nets import NETS, base, mlp

ROOT = Path(__file__).parents[2]


def examples(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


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
    "cluster.md": lambda _: len(pd.read_parquet("cell_features")) == 4,
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    write_all(folder := tmp_path_factory.mktemp("docs"))
    return folder


@pytest.mark.xdist_group("cluster")
@pytest.mark.parametrize("page", [p for p in PAGES if examples(p) and p != "architecture.md"])
def test_the_examples_of_a_page_run(page, files, client, monkeypatch):
    monkeypatch.chdir(files)
    bundled = ct.example_data
    weather = bundled("nyc_weather").groupby("airport").head(300)
    monkeypatch.setattr(
        ct, "example_data", lambda name: weather if "nyc" in name else bundled(name)
    )
    # What the pages take as the reader's own.
    names = {"ct": ct, "pd": pd, "sst": ct.read_field("ersst.v5.*.nc"), "weather": weather}
    names |= {name: pd.read_csv(f"{name}.csv") for name in ("rain", "rivers")}
    names |= dict(zip("Xy", make_series(), strict=True))
    names["forecaster"] = ct.Forecaster("temp_c", "time", "airport", 6, model="linear")
    if page == "images.md":
        skip_without_imagenet_weights()
    code = "\n".join(examples(page)).replace("tcp://head:8786", client.scheduler.address)
    exec(code, names)
    if "client" in names:
        names["client"].close()
    assert RESULTS[page](names)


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
