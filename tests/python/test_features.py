import multiprocessing
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pycatch22
import pytest
from helpers import LONG, make_series
from hypothesis import given
from hypothesis import strategies as st

import climatorch as ct
from climatorch.core import workers
from climatorch.features import kats, runner


def test_the_default_sets_have_the_listed_columns(seasonal):
    table = ct.extract_features(seasonal[0][:3])
    listed = ct.list_features(["catch22", "kats", "tsfel"])
    assert list(table.columns) == list(listed.column)
    assert listed.groupby("set").size().to_dict() == {"catch22": 22, "kats": 40, "tsfel": 156}
    assert listed.meaning.str.len().min() > 3


def test_catch24_equals_pycatch22_on_the_z_scored_series():
    series = make_series(1, 200)[0][0]
    expected = pycatch22.catch22_all((series - series.mean()) / series.std(ddof=1), catch24=True)
    found = ct.extract_features([series], "catch24", z_score=True)
    assert list(found.columns) == [f"catch24_{name}" for name in expected["names"]]
    np.testing.assert_allclose(found.iloc[0], expected["values"], atol=1e-12)


def test_the_period_comes_from_the_time_index(long_frame, seasonal):
    first = long_frame[long_frame.station == "s000"]
    for period, expected in ((None, 12), (4, 4)):
        found = ct.extract_features(first, "kats", period=period, **LONG)
        np.testing.assert_array_equal(found.iloc[0], kats.compute(seasonal[0][0], expected))


@pytest.mark.parametrize("z_score", [False, True])
def test_awkward_series_get_na_and_are_reported_once(z_score):
    good = make_series(1, 1000)[0][0]
    series = {
        "long": good,
        "short": good[:50],
        "six": good[:6],
        "one": good[:1],
        "flat": np.ones(50),
        "empty": np.full(50, np.nan),
        "sparse": np.where(np.arange(50) % 7, np.nan, good[:50]),
    }
    with pytest.warns(ct.DataNote) as caught:
        table = ct.extract_features(series, z_score=z_score)
    assert len(caught) == 1
    assert "mostly missing: 'empty', 'sparse'" in str(caught[0].message)
    assert "only one value: 'one', 'flat'" in str(caught[0].message)
    assert table.shape == (7, 218)
    assert table.loc[["empty", "sparse"]].isna().all(axis=None)
    assert table.loc[["one", "flat"]].filter(like="catch22_CO").isna().all(axis=None)
    assert table.loc["long"].notna().sum() >= 215
    assert table.loc["six"].notna().sum() > 100


@given(st.lists(st.integers(1, 200), min_size=2, max_size=4), st.booleans())
def test_a_series_has_the_same_features_alone_as_in_a_batch(lengths, z_score):
    series = [make_series(1, length, seed)[0][0] for seed, length in enumerate(lengths)]
    together = ct.extract_features(series, z_score=z_score)
    alone = ct.extract_features(series[-1:], z_score=z_score)
    pd.testing.assert_series_equal(
        together.iloc[-1], alone.iloc[0], check_names=False, check_exact=True
    )


def test_workers_give_the_same_values_and_do_not_outlive_the_call(seasonal, monkeypatch):
    monkeypatch.setattr(runner, "POINTS_PER_CHUNK", 3000)
    options = {"features": {"process": lambda series: os.getpid()}}
    serial = ct.extract_features(seasonal[0], n_jobs=1, **options)
    parallel = ct.extract_features(seasonal[0], n_jobs=2, **options)
    assert serial.pop("user_process").nunique() == 1 < parallel.pop("user_process").nunique()
    pd.testing.assert_frame_equal(parallel, serial, check_exact=True)
    assert not multiprocessing.active_children()


def test_a_killed_worker_is_a_clear_error(seasonal):
    main = os.getpid()
    fatal = {"fatal": lambda series: 1 if os.getpid() == main else os._exit(1)}
    with pytest.raises(ct.SetupError, match="worker process stopped"):
        ct.extract_features(seasonal[0], None, features=fatal, n_jobs=2)
    assert not multiprocessing.active_children()


def test_r_cmd_check_gets_two_workers_at_most(monkeypatch):
    monkeypatch.setattr(workers.loky, "cpu_count", lambda: 64)
    monkeypatch.delenv("_R_CHECK_LIMIT_CORES_", raising=False)
    assert workers.worker_count(None) == 64
    monkeypatch.setenv("_R_CHECK_LIMIT_CORES_", "TRUE")
    assert workers.worker_count(None) == 2


def test_each_variable_has_the_features_that_it_has_alone(long_frame):
    frame = long_frame.assign(**{"T (degC)": long_frame.rain.where(long_frame.index % 48 > 2) ** 2})
    both = ct.extract_features(frame, "catch24", **LONG | {"value": ["rain", "T (degC)"]})
    alone = ct.extract_features(frame, "catch24", **LONG | {"value": "T (degC)"})
    np.testing.assert_array_equal(both.filter(like="catch24_T (degC)_"), alone)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sets": "catch23"}, "`sets` must be one of"),
        ({"sets": None}, "nothing to compute"),
        ({"period": 1.5}, "`period` must be a whole number"),
        ({"features": [np.mean]}, "give each function a name"),
        ({"features": {"pair": lambda x: x[:2]}}, "'pair' must return one number, not 2 values"),
        ({"features": {"bad": lambda x: x[99]}}, "'bad' failed on a series of 48 values"),
    ],
)
def test_bad_settings_name_their_cause(seasonal, options, message):
    with pytest.raises(ct.InputError, match=message):
        ct.extract_features(seasonal[0][:2], **options)


def test_features_never_load_torch():
    code = "import sys, climatorch as c; c.extract_features([[1]]); print('torch' in sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == "False"


def test_the_transformer_gives_the_same_table(long_frame):
    extractor = ct.FeatureExtractor("kats", **LONG).fit(long_frame)
    expected = ct.extract_features(long_frame, "kats", **LONG)
    pd.testing.assert_frame_equal(extractor.transform(long_frame), expected)
    assert list(extractor.get_feature_names_out()) == list(expected.columns)
