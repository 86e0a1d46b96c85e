import warnings

import numpy as np
import pandas as pd
import pytest
import tsfel

from climatorch.features.tsfel import MEANINGS, compute
from climatorch.features.tsfel.extract import compute_many

KINDS = {
    "noise": lambda rng, n: rng.normal(size=n),
    "walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "seasonal": lambda rng, n: 10 * np.sin(np.arange(n) * np.pi / 6) + rng.gamma(2, size=n),
    "sine": lambda rng, n: np.sin(np.arange(n) * np.pi / 6),
    "trend": lambda rng, n: np.arange(n),
    "alternating": lambda rng, n: (-1) ** np.arange(n),
    "ties": lambda rng, n: rng.integers(-2, 3, n),
    "mostly zeros": lambda rng, n: (rng.gamma(1, 8, n) * (rng.random(n) < 0.15)).round(1),
    "spike": lambda rng, n: np.arange(n) == n // 2,
    "kelvin": lambda rng, n: rng.normal(288, 0.5, n),
    "pascal": lambda rng, n: rng.normal(101325, 300, n),
    "flux": lambda rng, n: rng.gamma(1, 1e-8, n),
    "constant": lambda rng, n: np.full(n, 273.15),
    "zeros": lambda rng, n: np.zeros(n),
}


def generate(kind, length):
    series = KINDS[kind](np.random.default_rng(length), length).astype(float)
    series.flags.writeable = False
    return series


def ours(series):
    return pd.Series(compute(series, 1), index=list(MEANINGS))


def theirs(series, without=()):
    config = tsfel.get_features_by_domain()
    for features in config.values():
        for name in features.keys() & set(without):
            del features[name]
    with warnings.catch_warnings(action="ignore"):
        row = tsfel.time_series_features_extractor(config, series, verbose=0).iloc[0]
    row = row.astype(float).rename(lambda name: name.removeprefix("0_"))
    return row.where(np.isfinite(row))


def assert_matches(actual, expected):
    # Where the true value is zero, only rounding is left, and that need not agree.
    scale = expected["Root mean square"]
    rounding = {
        "Slope": 1e-13 * scale,
        "Spectral distance": 1e-9 * scale,
        "Spectral skewness": 1e-9,
    }
    expected = expected.reindex(actual.index)
    is_same = (actual - expected).abs() <= pd.Series(rounding).reindex(actual.index)
    pd.testing.assert_series_equal(
        actual.mask(is_same, expected), expected, rtol=1e-6, atol=0, check_names=False
    )


def test_a_series_has_the_same_features_alone_as_among_others():
    series = [generate(kind, length) for kind in KINDS for length in (6, 100, 481)]
    np.testing.assert_array_equal(compute_many(series, 1), [compute(one, 1) for one in series])


def test_columns_are_the_extractors_on_a_long_series():
    assert list(MEANINGS) == list(theirs(generate("noise", 480)).index)
    assert len(set(MEANINGS.values())) == 156


@pytest.mark.parametrize("length", [12, 50, 61, 62, 63, 480, 513, 4001])
@pytest.mark.parametrize("kind", KINDS)
def test_values_are_the_extractors(kind, length):
    series = generate(kind, length)
    assert_matches(ours(series), theirs(series))


@pytest.mark.parametrize("length", [5, 6, 11])
@pytest.mark.parametrize("kind", KINDS)
def test_a_series_too_short_for_lpcc_keeps_the_other_features(kind, length):
    series = generate(kind, length)
    assert_matches(ours(series), theirs(series, without=["LPCC"]))


@pytest.mark.parametrize("length", [2, 3, 4])
def test_a_tiny_series_has_only_the_upper_percentile(length):
    series = generate("noise", length)
    expected = theirs(series, without=["LPCC", "ECDF Percentile"])
    expected["ECDF Percentile_1"] = np.sort(series)[-2]
    assert_matches(ours(series), expected)


def test_one_point_has_a_level_but_no_trend():
    series = np.array([2.5])
    undefined = ["LPCC", "Slope", "Spectrogram mean coefficient"]
    assert_matches(ours(series), theirs(series, without=undefined))


def test_a_short_series_has_only_the_outer_spectrogram_bins():
    bins = ours(generate("noise", 50)).filter(like="Spectrogram").dropna()
    assert [name.split("_")[1] for name in bins.index] == ["0.0Hz", "50.0Hz"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@pytest.mark.parametrize("length", [1, 2, 6, 100])
@pytest.mark.parametrize("kind", ["noise", "constant", "zeros"])
def test_awkward_series_are_quiet_and_never_infinite(kind, length, scale, capfd):
    series = generate(kind, length) * scale
    with np.errstate(all="raise"):
        values = ours(series)
    assert values["Max"] == series.max()
    assert not np.isinf(values).any()
    assert capfd.readouterr() == ("", "")


def test_values_are_the_extractors_on_real_rain(shared):
    daily = pd.read_csv(shared / "data/rainfall/fort_collins_daily.csv.gz")["rain_mm"]
    monthly = pd.read_csv(shared / "data/rainfall/us_divisions.csv.gz")
    divisions = [rain[:480] for _, rain in monthly.groupby("division")["rain_mm"]]
    for rain in [daily[:14610], daily[:480], *divisions[::20]]:
        for series in (rain.to_numpy(), ((rain - rain.mean()) / rain.std()).to_numpy()):
            assert_matches(ours(series), theirs(series))
