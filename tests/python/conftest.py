import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    default = Path(__file__).parents[3] / "shared"
    folder = Path(os.environ.get("CLIMATORCH_SHARED", default))
    if not folder.is_dir():
        pytest.skip("the reference data is absent: set CLIMATORCH_SHARED")
    return folder
