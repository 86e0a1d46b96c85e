import os
import signal
import socket
import threading
import warnings

import numpy as np
import pandas as pd
import pytest
from cluster_helpers import start_cluster
from distributed import Client
from doc_pages import run_page
from field_helpers import make_field, written
from helpers import LONG, forecaster, make_rivers, make_series, make_weather, quick, simulator
from pandas.testing import assert_frame_equal
from scene_helpers import CLASSES, curves, labelled_points, write_stack

import climatorch as ct
from climatorch.core import cluster as cluster_module
from climatorch.core.cluster import on_cluster, run_each

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def client():
    with start_cluster() as cluster, Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def fits_only_on_workers(monkeypatch):
    """Call it once the local result is known."""
    return lambda: monkeypatch.setattr("climatorch.jobs.base.Estimator.fit_on", None)


def test_features_are_the_same_and_come_from_both_workers(client):
    values, _ = make_series(600)
    values[3, 5] = np.nan
    pid = {"pid": lambda series: os.getpid()}
    with pytest.warns(ct.DataNote, match="1 missing value"):
        found = ct.extract_features(
            values, "catch22", features=pid, cluster=client.scheduler.address
        )
    assert set(found.pop("user_pid")) == set(client.run(os.getpid).values())
    assert_frame_equal(found, ct.extract_features(values, "catch22"), check_exact=True)


def test_a_backtest_is_the_same(client, fits_only_on_workers):
    weather = make_weather(300).drop(index=[30, 31])
    local = ct.backtest(forecaster(), weather, folds=3)
    fits_only_on_workers()
    remote = ct.backtest(forecaster(), weather, folds=3, cluster=client)
    for name, table in local.tables.items():
        assert_frame_equal(remote.tables[name], table)
    assert_frame_equal(remote.model.predict(weather), local.model.predict(weather))


@pytest.mark.parametrize("job", ["classes", "forecasts", "fields"])
def test_a_comparison_is_the_same(
    client, job, long_frame, tmp_path, monkeypatch, fits_only_on_workers
):
    if job == "classes":
        given = [quick("linear", **LONG), quick("mlp", **LONG)], long_frame, "kind"
    elif job == "forecasts":
        given = [forecaster("linear", 1), forecaster("mlp", 1)], make_weather(300)
    else:
        field, index = make_field(120)
        short = ct.train_options(epochs=2, batch_size=16)
        models = [ct.FieldRegressor(1, model=name, training=short) for name in ("linear", "mlp")]
        given = models, ct.read_field(written(field, tmp_path / "sst.nc"), lazy=True), index
        monkeypatch.setenv("CLIMATORCH_MEMORY_MB", "0")
    local = ct.compare(*given, folds=2, random_state=0)
    fits_only_on_workers()
    remote = ct.compare(*given, folds=2, random_state=0, cluster=client)
    assert_frame_equal(remote.table, local.table, atol=1e-5)
    assert_frame_equal(remote.best.notes_, local.best.notes_)


@pytest.mark.parametrize("kind", ["field", "parquet"])
def test_streamed_features_are_the_same(client, kind, long_frame, tmp_path):
    source, roles = written(make_field(48)[0], tmp_path / "sst.nc"), {}
    if kind == "parquet":
        source, roles = tmp_path / "rain.parquet", LONG
        long_frame.to_parquet(source)
    for name, cluster in (("local", None), ("remote", client)):
        ct.stream_features(
            source, tmp_path / name, "catch22", chunk_size=20, cluster=cluster, **roles
        )
    assert_frame_equal(pd.read_parquet(tmp_path / "remote"), pd.read_parquet(tmp_path / "local"))


def test_shared_data_is_sent_once_and_items_only_as_they_are_needed(client, monkeypatch):
    sent, pack, shared = [], cluster_module._pack, np.ones(1_000_000)
    monkeypatch.setattr(cluster_module, "_pack", lambda value: sent.append(pack(value)) or sent[-1])
    with on_cluster(client):
        results = run_each(lambda item: item + shared[0], range(20))
        assert next(results) == 1
        assert len(sent) < 10
        assert list(results) == list(range(2, 21))
    assert sum(map(len, sent)) < 1.1 * shared.nbytes


def test_a_workers_errors_and_warnings_come_back(client):
    with pytest.raises(ct.InputError, match="'bad' failed on a series"):
        ct.extract_features(np.eye(9), None, features={"bad": lambda x: x[99]}, cluster=client)
    with on_cluster(client), pytest.warns(ct.ClimatorchWarning, match="take care"):
        list(run_each(lambda text: warnings.warn(text, ct.ClimatorchWarning, 1), ["take care"]))
    lock = threading.Lock()
    with pytest.raises(ct.InputError, match="cannot be sent to the workers"):
        ct.extract_features(
            np.eye(9), None, features={"f": lambda x: lock.locked()}, cluster=client
        )


def test_a_worker_with_another_version_is_refused(client):
    def set_version(version):
        import climatorch

        climatorch.__version__ = version

    worker = next(iter(client.nthreads()))
    client.run(set_version, "0.0.1", workers=[worker])
    try:
        with pytest.raises(ct.SetupError, match=rf"{worker}' has climatorch 0\.0\.1, but"):
            ct.extract_features(np.eye(9), cluster=client)
    finally:
        client.run(set_version, ct.__version__)


def test_a_killed_worker_loses_nothing(client, tmp_path):
    values, mark = make_series(600)[0], tmp_path / "killed"

    def mean(series):
        if series[0] == values[300, 0] and not mark.exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return series.mean()

    found = ct.extract_features(values, None, features={"mean": mean}, cluster=client)
    assert mark.exists()
    np.testing.assert_allclose(found.user_mean, values.mean(axis=1))


def test_an_unusable_cluster_names_its_cause(monkeypatch):
    monkeypatch.setattr(cluster_module, "SECONDS_TO_CONNECT", 1)
    with pytest.raises(ct.InputError, match="`cluster` must be a Dask client"):
        ct.extract_features(np.eye(9), cluster=4)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(ct.SetupError, match=f"No Dask scheduler answers at '{address}'"):
            ct.extract_features(np.eye(9), cluster=address)
    with start_cluster(0) as empty, pytest.raises(ct.SetupError, match="has had no workers"):
        ct.extract_features(np.eye(9), cluster=empty)


def test_a_simulators_members_and_folds_are_trained_on_the_workers(client, monkeypatch):
    rivers, model = make_rivers(300), simulator("cnn", 2, members=2)
    expected = [ct.evaluate(model, rivers, folds=folds).predictions for folds in (None, 2)]
    monkeypatch.setattr("climatorch.training.trained.train", None)
    for folds, table in zip((None, 2), expected, strict=True):
        found = ct.evaluate(model, rivers, folds=folds, cluster=client).predictions
        assert_frame_equal(found, table, atol=0.02)


def test_a_map_is_the_same(client, tmp_path):
    cube = ct.read_field(write_stack(tmp_path / "in", curves(CLASSES)), lazy=True).chunk(y=8)
    series = ct.sample_field(cube, labelled_points(30))
    model = ct.SeriesClassifier(value="ndvi", key="sample", index="time").fit(series, "label")
    result = model.predict_map(cube, tmp_path / "map.tif", cluster=client)
    assert (result.values == CLASSES + 1).all()


def test_the_examples_of_its_page_run(client, doc_folder):
    run_page("cluster.md", doc_folder, client.scheduler.address)["client"].close()
    assert len(pd.read_parquet(doc_folder / "cell_features")) == 4
