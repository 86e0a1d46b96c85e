"""Runs that meet each other, are forked, or must stay small."""

import multiprocessing
import sys
import tracemalloc

import numpy as np
import pytest
import torch
from field_helpers import make_field
from helpers import forecaster, make_series, make_weather

import climatorch as ct
from climatorch.core import devices, storage
from climatorch.core.parts import storable

FIELD = make_field(24)[0]


def stream(source, folder, function, **options):
    return ct.stream_features(source, folder, None, features={"f": function}, n_jobs=1, **options)


def test_a_second_run_on_a_folder_in_use_is_refused(tmp_path):
    def meet_another_run(series):
        with pytest.raises(ct.InputError, match="Another run is writing"):
            stream(FIELD, tmp_path, np.max, z_score=True)
        return 1

    assert stream(FIELD, tmp_path, meet_another_run).n_series.sum() == 44


def test_a_changed_function_is_noticed(tmp_path):
    def share_above(limit):
        return lambda series: np.mean(series > limit)

    stream(FIELD, tmp_path, share_above(25))
    assert stream(FIELD, tmp_path, share_above(25)).resumed.all()
    for changed in (share_above(26), lambda series: series.min()):
        with pytest.raises(ct.InputError, match="differs in 'features'"):
            stream(FIELD, tmp_path, changed)


def test_changed_values_in_a_zarr_store_are_noticed(tmp_path):
    FIELD.to_zarr(store := tmp_path / "sst.zarr", consolidated=False)
    stream(store, tmp_path / "out", np.max)
    later = (FIELD[:2] + 1).drop_vars(list(FIELD.coords))
    later.to_zarr(store, region={"time": slice(2)}, consolidated=False)
    with pytest.raises(ct.InputError, match="differs in 'source"):
        stream(store, tmp_path / "out", np.max)


def test_the_linear_baseline_of_many_future_columns_stays_small():
    weather = make_weather(1200, ["a"]).drop(columns="pressure")
    names = [f"guidance{at}" for at in range(50)]
    noise = np.random.default_rng(0).normal(size=(len(weather), 50))
    weather = weather.join(
        weather[[]].assign(**dict(zip(names, weather.temp.to_numpy() + noise.T, strict=True)))
    )
    tracemalloc.start()
    scores = ct.evaluate(forecaster(epochs=1, horizon=96, future=names), weather).scores
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # The Gram matrix of a column for each covariate and lead would alone take 184 MB.
    assert peak < 160e6
    assert scores.query("model == 'linear regression' and metric == 'mae'").estimate.item() < 0.5


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*use of fork")
def test_a_forked_child_predicts():
    values, labels = make_series(200, 120)
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        model = ct.SeriesClassifier(random_state=0).fit(values, labels)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            found = pool.apply_async(model.predict, (values,)).get(60)
    finally:
        torch.set_num_threads(before)
    assert (found == labels).all()


def test_an_unmarked_object_and_a_second_class_of_one_tag_are_errors():
    class Unmarked:
        pass

    with pytest.raises(ct.ModelFileError, match="cannot hold a Unmarked"):
        storage.to_bytes({"part": Unmarked()})
    with pytest.raises(TypeError, match="'time_axis' already belongs"):
        storable("time_axis")(Unmarked)


@pytest.mark.parametrize(
    ("name", "waits", "is_last"), [("cuda", 0, 1), ("cpu", 1, 1), ("mps", 1, 0)]
)
def test_mps_gets_no_hurried_copy_and_no_channels_last(name, waits, is_last):
    class Values:
        def to(self, device, non_blocking):
            return non_blocking

    device = torch.device(name)
    assert devices.sent_to(device, Values()) != waits
    assert (devices.image_format(device) == torch.channels_last) == is_last
