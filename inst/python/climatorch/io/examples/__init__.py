"""The bundled example data. `data-raw/` builds it; the R help pages describe it."""

from importlib.resources import files

import pandas as pd

from climatorch.core.checks import one_of

TIME_COLUMNS = {"colorado_rain": "month", "nyc_weather": "time", "fort_collins": "date"}


def example_data(name: str) -> pd.DataFrame:
    """Return a bundled data set as a long table.

    Parameters
    ----------
    name : str
        "colorado_rain": monthly precipitation at 146 stations in and around Colorado, 1968-1997,
        with each station's terrain. From `COmonthlyMet` in the R package fields (GPL >= 2).
        "nyc_weather": hourly weather at New York's three airports in 2013. From `weather` in the
        R package nycflights13 (CC0).
        "fort_collins": daily precipitation, 1900-1999. From `Fort` in the R package extRemes
        (GPL >= 2).
    """
    name = one_of(name, "name", TIME_COLUMNS)
    with (files(__name__) / f"{name}.csv.gz").open("rb") as file:
        table = pd.read_csv(file, compression="gzip", parse_dates=[TIME_COLUMNS[name]])
    if name == "nyc_weather":
        table["time"] = table.time.dt.tz_convert("America/New_York")
    return table
