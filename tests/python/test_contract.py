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
from helpers import forecaster, make_weather
from hypothesis import given, settings
from hypothesis import strategies as st
from jobs import JOBS, NO_SKILL
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import climatorch as ct
from climatorch.jobs.facts import facts_of
from climatorch.jobs.loading import from_bytes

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
    draws_nothing = name in ("field auto", "field places")
    unseeded = predictions(name, job.fit(seed=None))
    # On so few steps, a simulator's networks earn a share with some seeds and not with others.
    if name != "simulate auto":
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
    keys = result.predictions.filter(["id", "station", "basin", "place", "origin", "lead", "time"])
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


# An image file has no units.
@pytest.mark.parametrize("name", [name for name in JOBS if name != "image table"])
@few_seeds
@given(factor=st.sampled_from([2.0**-20, 1024.0]))
def test_other_units_change_the_answers_by_those_units_and_nothing_else(name, factor):
    job = JOBS[name]
    data, answer_factor = job.in_other_units(factor)
    found = predictions(name, job.fit(data), data)
    np.testing.assert_allclose(found / answer_factor, predictions(name), atol=2e-3, rtol=2e-3)


@pytest.mark.parametrize("kind", ["short", "constant", "late", "broken"])
@pytest.mark.parametrize("model", ["auto", "linear"])
@few_seeds
@given(seed=st.integers(0, 1000))
def test_an_odd_series_barely_changes_the_forecasts_of_the_others(model, kind, seed):
    weather, odd = make_weather(300, seed=seed), make_weather(300, ["c"], seed + 1)
    odd = {
        "short": odd[:3],
        "constant": odd.assign(temp=1000.0),
        "late": odd[252:].eval("temp = temp * (1 + 50 * (time > '2020-01-11 14:00'))"),
        "broken": odd.assign(temp=odd.temp.mask(odd.index == 40, 1e7).mask(odd.index > 99, 4.2)),
    }[kind]
    before, after = (
        forecaster(model, 15, horizon=1).fit(data).hindcast(weather, start="2020-01-06")
        for data in (weather, pd.concat([weather, odd]))
    )
    width = (before.upper - before.lower).mean()
    assert (after.prediction - before.prediction).abs().mean() < 0.15 * width
    assert (after.upper - after.lower).mean() == pytest.approx(width, rel=0.2)


@pytest.mark.parametrize("name", ["series auto", "regress auto"])
def test_odd_series_barely_change_the_answers_for_the_other_cases(name):
    data = JOBS[name].data
    first = data[data.station == "s000"]
    odd = [
        first[:2].assign(station="short"),
        first.assign(station="flat", rain=5.0),
        first.assign(station="empty", rain=np.nan),
    ]
    found, expected = predictions(name, JOBS[name].fit(pd.concat([data, *odd]))), predictions(name)
    assert np.abs(found - expected)[:, 0].mean() < 0.15 * expected[:, 0].std()


@pytest.mark.parametrize("name", NO_SKILL)
@settings(max_examples=1)
@given(first=st.integers(0, 1000))
def test_where_there_is_no_skill_hardly_any_is_claimed(name, first):
    results = [ct.evaluate(*NO_SKILL[name](first + seed)) for seed in range(8)]
    assert sum(" beats " in result.verdict for result in results) <= 1
