"""The bundled example data. `data-raw/` builds it; the R help pages describe it."""

from importlib.resources import files

import pandas as pd

from climatorch.checks import one_of

TIME_COLUMNS = {"colorado_rain": "month"}


def example_data(name: str) -> pd.DataFrame:
    """Return a bundled data set as a long table.

    Parameters
    ----------
    name : str
        "colorado_rain": monthly precipitation at 146 stations in and around Colorado, 1968-1997,
        with each station's terrain. From `COmonthlyMet` in the R package fields (GPL >= 2).
    """
    name = one_of(name, "name", TIME_COLUMNS)
    with (files(__name__) / f"{name}.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip", parse_dates=[TIME_COLUMNS[name]])
