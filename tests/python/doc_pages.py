"""Running the Python examples of a page."""

import contextlib
import re
from pathlib import Path
from unittest import mock

import pandas as pd
from helpers import make_series

import climatorch as ct

ROOT = Path(__file__).parents[2]


def examples(page):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL)


def run_page(page, folder, address=""):
    """Returns the names that it sets. `address` stands in for its cluster's."""
    tables = {name: ct.example_data(name) for name in ("colorado_rain", "nyc_weather")}
    tables["nyc_weather"] = weather = tables["nyc_weather"].groupby("airport").head(300)
    with contextlib.chdir(folder), mock.patch.object(ct, "example_data", tables.get):
        # What the pages take as the reader's own.
        names = {"ct": ct, "pd": pd, "sst": ct.read_field("ersst.v5.*.nc"), "weather": weather}
        names |= {name: pd.read_csv(f"{name}.csv") for name in ("rain", "rivers")}
        names |= dict(zip("Xy", make_series(), strict=True))
        names["forecaster"] = ct.Forecaster("temp_c", "time", "airport", 6, model="linear")
        exec("\n".join(examples(page)).replace("tcp://head:8786", address), names)
    return names
