"""The invariants that every estimator keeps."""

import pickle
import random
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from jobs import JOBS
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import climatorch as ct
from climatorch.jobs.loading import from_bytes
from climatorch.report.facts import facts_of

every_job = pytest.mark.parametrize("name", JOBS)
table_jobs = pytest.mark.parametrize("name", [n for n, job in JOBS.items() if job.needed_column])
few_seeds = settings(max_examples=2)
seeds = st.integers(0, 2**31 - 1)


@cache
def fitted(name):
    return JOBS[name].fit()


def predictions(name, model=None, data=None):
    job = JOBS[name]
    return job.predict(model or fitted(name), job.data if data is None else data)


@every_job
@few_seeds
@given(seed=seeds)
def test_changing_test_rows_changes_nothing_that_was_fitted(name, seed):
    job = JOBS[name]
    estimator = job.make().set_params(random_state=seed)
    before = ct.evaluate(estimator, job.data, *job.labels)
    after = ct.evaluate(estimator, job.alter_test_rows(job.data, before), *job.labels)
    assert not before.predictions.equals(after.predictions)
    np.testing.assert_array_equal(predictions(name, after.model), predictions(name, before.model))


@table_jobs
@few_seeds
@given(seed=seeds)
def test_the_order_of_rows_and_columns_does_not_matter(name, seed):
    job = JOBS[name]
    shuffled = job.data.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    np.testing.assert_array_equal(predictions(name, job.fit(shuffled)), predictions(name))
    np.testing.assert_allclose(predictions(name, data=shuffled), predictions(name), atol=1e-5)
    scores = [ct.evaluate(job.make(), data, *job.labels).scores for data in (job.data, shuffled)]
    np.testing.assert_allclose(scores[0].estimate, scores[1].estimate, atol=1e-5)


@table_jobs
def test_extra_columns_are_ignored_and_a_missing_one_is_named(name):
    job = JOBS[name]
    extended = job.data.assign(prediction="text", extra=1.0)
    np.testing.assert_array_equal(predictions(name, data=extended), predictions(name))
    with pytest.raises(ct.InputError, match=f"no column '{job.needed_column}'"):
        predictions(name, data=job.data.drop(columns=job.needed_column))


@every_job
def test_a_case_gets_the_same_prediction_alone_as_in_a_batch(name):
    alone = predictions(name, data=JOBS[name].first_case(JOBS[name].data))
    np.testing.assert_allclose(alone, predictions(name)[: len(alone)], atol=1e-5, rtol=1e-5)


def global_state():
    numpy_state = np.random.get_state()  # noqa: NPY002
    generators = random.getstate(), numpy_state[1].tolist(), numpy_state[2]
    return *generators, torch.get_rng_state().tolist(), torch.get_num_threads()


@every_job
def test_the_seed_alone_decides_the_fit_and_global_state_is_untouched(name):
    job, before = JOBS[name], global_state()
    np.testing.assert_array_equal(predictions(name, job.fit(seed=0)), predictions(name))
    draws_nothing = name == "field auto"
    unseeded = predictions(name, job.fit(seed=None))
    assert np.array_equal(unseeded, predictions(name)) == draws_nothing
    assert global_state() == before


@every_job
def test_predictions_survive_repeating_saving_and_pickling(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    for copy in (
        fitted(name),
        ct.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(fitted(name))),
    ):
        np.testing.assert_array_equal(predictions(name, copy), predictions(name))
        pd.testing.assert_frame_equal(copy.history_, fitted(name).history_)
        pd.testing.assert_frame_equal(copy.notes_, fitted(name).notes_)
        assert repr(copy) == repr(fitted(name))


def test_predictions_are_the_same_in_a_new_process(tmp_path):
    for name in JOBS:
        fitted(name).save(tmp_path / name)
    code = (
        "import sys, numpy, climatorch; from jobs import JOBS\n"
        "for name, job in JOBS.items():\n"
        "    path = f'{sys.argv[1]}/{name}'\n"
        "    numpy.save(path, job.predict(climatorch.load(path), job.data))"
    )
    folder = __file__.removesuffix("test_contract.py")
    subprocess.run([sys.executable, "-W", "ignore", "-c", code, tmp_path], cwd=folder, check=True)
    for name in JOBS:
        np.testing.assert_array_equal(np.load(tmp_path / f"{name}.npy"), predictions(name))


@every_job
def test_a_clone_is_unfitted(name):
    with pytest.raises(NotFittedError):
        predictions(name, clone(fitted(name)))


@every_job
def test_folds_pool_their_predictions_and_the_fit_is_on_all_of_the_data(name):
    job = JOBS[name]
    result = ct.evaluate(job.make().set_params(random_state=0), job.data, *job.labels, folds=2)
    assert sorted(set(result.predictions.fold)) == [1, 2]
    keys = result.predictions.filter(["id", "station", "origin", "lead"])
    assert not keys.duplicated().any()
    assert result.summary.n_folds.item() == 2
    assert ct.input_importance(
        from_bytes(result.model.to_bytes(), "It"), job.data, repeats=1
    ).importance.any()
    np.testing.assert_array_equal(predictions(name, result.model), predictions(name))


@every_job
def test_every_job_has_a_score_a_comparison_importance_facts_and_plots(name):
    job = JOBS[name]
    assert -np.inf < fitted(name).score(job.data, *job.labels) <= 1
    models = {"a": job.make(), "b": job.make()}
    result = ct.compare(models, job.data, *job.labels, folds=2, random_state=0)
    assert result.table.verdict[result.table.model == "b"].tolist() == ["tie", "tie"]
    assert ct.input_importance(result.best, job.data, repeats=1).importance.notna().all()
    assert {"Job", "Held out", "Seed"} <= set(facts_of(result.best).fact)
    assert ct.plot(result.best).axes[0].has_data()
