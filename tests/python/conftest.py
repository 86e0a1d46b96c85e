import gc
import os
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import pytest
from doc_files import write_all
from helpers import as_long, make_series
from hypothesis import Phase, settings

matplotlib.use("agg")
# The hub's client overflows on a timeout of over 24 days, which some set to mean "never".
if int(os.environ.get("HF_HUB_ETAG_TIMEOUT", "0")) > 86_400:
    os.environ["HF_HUB_ETAG_TIMEOUT"] = "86400"
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=15,
    database=None,
    phases=[Phase.generate],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def shared():
    default = Path(__file__).parents[3] / "shared"
    folder = Path(os.environ.get("CLIMATORCH_SHARED", default))
    if not folder.is_dir():
        pytest.skip("the reference data is absent: set CLIMATORCH_SHARED")
    return folder


@pytest.fixture
def seasonal():
    """60 series of 48 steps, whose class is the length of their cycle."""
    return make_series()


@pytest.fixture
def long_frame(seasonal):
    return as_long(*seasonal)


@pytest.fixture(scope="session")
def doc_folder(tmp_path_factory):
    write_all(folder := tmp_path_factory.mktemp("docs"))
    return folder


def pytest_collection_finish():
    # Otherwise each full collection walks all the objects of the imported libraries.
    gc.freeze()
