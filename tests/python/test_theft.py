import importlib.util
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import LONG

import climatorch as ct


def r_has_theft():
    check = ["Rscript", "-e", "quit(status = !nzchar(system.file(package = 'theft')))"]
    return bool(shutil.which("Rscript")) and subprocess.run(check, check=False).returncode == 0


HAS_THEFT = r_has_theft()
needs_theft = pytest.mark.skipif(not HAS_THEFT, reason="R's theft is not installed")


def in_new_process(code):
    """R can be started only once in a process, and takes over its signals."""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    return run.stdout + run.stderr


@needs_theft
def test_theft_computes_its_own_sets(long_frame):
    frame = long_frame[long_frame.station < "s003"]
    sets = ["moments", "quantiles", "feasts", "tsfeatures"]
    table = ct.extract_features(frame, sets, **LONG)
    np.testing.assert_allclose(table.moments_mean, frame.groupby("station").rain.mean())
    assert table.feasts_seasonal_strength_year.min() > 0.8
    listed = ct.list_features(sets)
    assert list(listed.column) == list(table.columns)
    assert not listed.meaning.str.contains("defines it").any()


@needs_theft
def test_awkward_series_change_nothing_for_the_others(seasonal):
    good = seasonal[0][0]
    alone = ct.extract_features([good], ["tsfeatures", "feasts"])
    together = ct.extract_features([np.ones(48), good[:2], good], ["tsfeatures", "feasts"])
    np.testing.assert_array_equal(together.iloc[2], alone.iloc[0])


@pytest.mark.skipif(HAS_THEFT or not shutil.which("Rscript"), reason="needs an R without theft")
def test_without_theft_the_error_says_how_to_get_it():
    if not importlib.util.find_spec("rpy2"):
        pytest.skip("needs rpy2")
    output = in_new_process("import climatorch; climatorch.extract_features([range(9)], 'moments')")
    assert "SetupError: The 'moments' features need the R package theft" in output
    assert 'install.packages("theft")' in output


def test_without_rpy2_the_error_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "rpy2.robjects", None)
    with pytest.raises(ct.SetupError, match=r'Install R .* `pip install "\.\[theft\]"`'):
        ct.extract_features([np.arange(9)], "moments")
