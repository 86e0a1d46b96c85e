"""Forecasts as a long data frame."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from climatorch.io.panel import key_columns
from climatorch.samples.windows.timeline import Timeline


def forecast_table(
    timeline: Timeline, origins: np.ndarray, values: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """A row for each origin, variable and lead. `values` are (origins, leads, targets)."""
    horizon, n_targets = timeline.layout.horizon, timeline.n_targets
    per_origin = horizon * n_targets
    ticks = np.repeat(timeline.ticks_at(origins), per_origin)
    leads = np.tile(np.arange(1, horizon + 1), len(origins) * n_targets)
    variables = np.tile(np.repeat(np.arange(n_targets), horizon), len(origins))
    if directions := timeline.layout.directions:
        turns = np.isin(np.arange(n_targets), directions)
        values = {
            name: value
            if name == "path" or name.startswith("prob_")
            else np.where(turns, value % 360, value)
            for name, value in values.items()
        }
    columns = {
        "variable": pd.Categorical.from_codes(variables, timeline.layout.roles.targets),
        "origin": timeline.axis.table_stamps(ticks),
        "lead": leads,
        "time": timeline.axis.table_stamps(ticks + leads * timeline.panel.step),
        **{name: value.transpose(0, 2, 1).ravel() for name, value in values.items()},
    }
    series = np.repeat(timeline.panel.series_of(origins), per_origin)
    table = with_keys(key_columns(timeline.panel.ids, series), pd.DataFrame(columns, copy=False))
    table.attrs["index"] = timeline.layout.roles.index
    return table


def with_keys(keys: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Put the key columns first. One named like a result gets the suffix `_key`."""
    renamed = keys.rename(columns=lambda name: f"{name}_key" if name in table.columns else name)
    return pd.concat([renamed, table], axis=1)
