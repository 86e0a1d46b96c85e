import tracemalloc

import numpy as np
import pandas as pd
import pytest

tsfresh = pytest.importorskip("tsfresh")

from climatorch.features.tsfresh import MEANINGS, compute  # noqa: E402

KINDS = {
    "walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "ties": lambda rng, n: rng.integers(-2, 3, n),
    "mostly zeros": lambda rng, n: (rng.gamma(1, 8, n) * (rng.random(n) < 0.15)).round(1),
    "pascal": lambda rng, n: rng.normal(101325, 300, n),
    "constant": lambda rng, n: np.full(n, 273.15),
}


def generate(kind, length):
    series = KINDS[kind](np.random.default_rng(length), length).astype(float)
    series.flags.writeable = False
    return series


def ours(series):
    return pd.Series(compute(series, 1), index=list(MEANINGS))


def theirs(series):
    settings = tsfresh.feature_extraction.ComprehensiveFCParameters()
    settings.pop("matrix_profile", None)
    table = pd.DataFrame({"id": 0, "x": series})
    row = tsfresh.extract_features(
        table, settings, column_id="id", n_jobs=0, disable_progressbar=True
    ).iloc[0]
    return row.where(np.isfinite(row)).rename(lambda name: name.removeprefix("x__"))


def assert_matches_tsfresh(series):
    pd.testing.assert_series_equal(
        ours(series).sort_index(), theirs(series).sort_index(), rtol=1e-9, atol=0, check_names=False
    )


@pytest.mark.parametrize("length", [1, 2, 3, 6, 12, 50, 63, 480])
@pytest.mark.parametrize("kind", KINDS)
def test_columns_and_values_are_tsfreshs(kind, length):
    assert_matches_tsfresh(generate(kind, length))


def test_runs_exactly_at_the_tolerance_count_as_similar():
    # The standard deviation is 2, so a gap of 1 is exactly the tolerance for r = 0.5.
    values = np.repeat([-3.0, -2, -1, 0, 1, 2, 3], 40)
    assert values.std() == 2
    assert_matches_tsfresh(np.random.default_rng(0).permutation(values))


def test_memory_is_not_quadratic_in_length():
    series = generate("mostly zeros", 3000)
    tracemalloc.start()
    try:
        values = ours(series)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert values.filter(regex="^(sample|approximate)_entropy").count() == 6
    assert peak_bytes < 8 * len(series) ** 2


def test_meanings_give_the_parameters():
    assert MEANINGS["number_peaks__n_3"].endswith("(n = 3)")
    assert len(set(MEANINGS.values())) == len(MEANINGS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("length", [1, 6, 100])
def test_awkward_series_are_quiet_and_never_infinite(length, scale, capfd):
    series = generate("walk", length) * scale
    with np.errstate(all="raise"):
        values = ours(series)
    assert values["maximum"] == series.max()
    assert not np.isinf(values).any()
    # The LAPACK in numpy 1 itself prints a line when its input has overflowed.
    assert capfd.readouterr() == ("", "") or (scale != 1 and np.__version__.startswith("1."))


def test_values_are_tsfreshs_on_real_rain(shared):
    daily = pd.read_csv(shared / "data/rainfall/fort_collins_daily.csv.gz")["rain_mm"]
    assert_matches_tsfresh(daily[:1461].to_numpy())
