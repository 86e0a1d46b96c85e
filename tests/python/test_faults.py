"""Real processes that are killed, and requests that cannot fit in memory."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import forecaster, make_series, make_weather, quick
from jobs import JOBS

import climatorch as ct
from climatorch.training import checkpoints

DIES = 9


def run_python(code, *arguments):
    command = [sys.executable, "-W", "ignore", "-c", code, *map(str, arguments)]
    environment = os.environ | {
        "OMP_NUM_THREADS": str(pytest.importorskip("torch").get_num_threads())
    }
    return subprocess.run(command, cwd=Path(__file__).parent, env=environment).returncode


def test_a_save_that_is_killed_half_way_leaves_the_old_model(tmp_path, seasonal):
    old = quick("gru", 1).fit(*seasonal)
    old.save(tmp_path / "model")
    code = f"""
import os, sys, climatorch
model = climatorch.load(sys.argv[1]).set_params(random_state=1)
def die(descriptor):
    os.ftruncate(descriptor, 100)
    os._exit({DIES})
os.fsync = die
model.save(sys.argv[1])
"""
    assert run_python(code, tmp_path / "model") == DIES
    assert ct.load(tmp_path / "model").to_bytes() == old.to_bytes()


def long_fit(folder=None, weather=None, **changes):
    training = ct.train_options(epochs=6, stop_iter=5, batch_size=64, checkpoint=folder)
    estimator = forecaster(ct.net_mlp(8, dropout=0.2), training=training, **changes)
    return estimator.fit(make_weather() if weather is None else weather)


def test_a_killed_fit_resumes_with_the_result_of_an_unbroken_one(tmp_path):
    code = f"""
import os, sys, test_faults
from climatorch.training import checkpoints
from climatorch.training import loop
checkpoints.SECONDS_BETWEEN_SAVES, record = 0, loop._Trainer.record
loop._Trainer.record = lambda s, x: os._exit({DIES}) if len(s.history) == 3 else record(s, x)
test_faults.long_fit(sys.argv[1])
"""
    assert run_python(code, tmp_path) == DIES
    with pytest.warns(ct.DataNote, match="resumed after epoch 3"):
        resumed = long_fit(tmp_path)
    assert resumed.to_bytes() == long_fit().to_bytes()


def test_another_fit_never_resumes_from_a_checkpoint(tmp_path):
    long_fit(tmp_path)
    weather = make_weather()
    weather.loc[390, "temp"] += 1
    for changes in ({"weather": weather}, {"loss": "mse"}, {"random_state": 1}):
        assert long_fit(tmp_path, **changes).to_bytes() == long_fit(**changes).to_bytes()
    assert len(list(tmp_path.iterdir())) == 4


@pytest.mark.parametrize("name", ["feature table", "series cnn", "image array", "field cnn"])
def test_every_job_resumes_after_an_interrupt(name, tmp_path, monkeypatch):
    job, write = JOBS[name], checkpoints.Checkpoint.write

    def fit(folder):
        training = ct.train_options(epochs=3, checkpoint=folder)
        model = job.make().set_params(training=training, random_state=0)
        return job.predict(model.fit(job.data, *job.labels), job.data)

    def write_and_stop(checkpoint, state):
        write(checkpoint, state)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(checkpoints.Checkpoint, "write", write_and_stop)
        with pytest.raises(KeyboardInterrupt):
            fit(tmp_path)
    with pytest.warns(ct.DataNote, match="resumed after epoch 1"):
        resumed = fit(tmp_path)
    np.testing.assert_array_equal(resumed, fit(None))


@pytest.mark.parametrize("width", [10**8, 10**13, 2**62])
def test_a_network_beyond_the_limit_is_refused(width):
    with pytest.raises(ct.InputError, match="limit of 500,000,000 weights"):
        quick(ct.net_mlp(width)).fit(*make_series())


def test_a_stray_year_is_refused_with_its_size():
    weather = make_weather().astype({"time": "datetime64[s]"})
    weather.loc[5, "time"] = np.datetime64("9016-01-01")
    with pytest.raises(ct.InputError, match=r"61,\d{3},\d{3} missing steps.*the limit is"):
        forecaster().fit(weather)
