"""The rows of a table of forecasts that a plot shows, in either language."""

from collections.abc import Hashable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import quoted, shown
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.io.tables import require_columns, series_names
from climatorch.samples.plot_labels import band_name, panel_name
from climatorch.time.calendars import real_dates
from climatorch.time.parsing import as_stamps

SHOWN_STEPS = 300
SHOWN_PANELS = 6
HORIZONS_OF_HISTORY = 4
MIN_HISTORY = 30
VALUES = ["time", "prediction", "lower", "upper"]


def forecast_view(
    forecasts: pd.DataFrame,
    lead: int | None = None,
    history: Any = None,
    index: Hashable = None,
    level: float | None = None,
) -> pd.DataFrame:
    """One line for each of the first few series and variables, named in `panel`.

    Of many origins it shows the last stretch: at one `lead`, or else whole forecasts end to end.
    """
    require_columns(forecasts, ["variable", "origin", "lead", *VALUES])
    if lead is not None and lead not in forecasts.lead.to_numpy():
        raise InputError(
            f"`lead` must be one of {quoted(forecasts.lead.unique())}, not {shown(lead)}."
        )
    keys = list(forecasts.columns[: forecasts.columns.get_loc("variable")])
    horizon, lines = int(forecasts.lead.max()), []
    table = None if history is None else LongTable(history, keys)
    groups = forecasts.groupby([*keys, "variable"], observed=True, sort=False)
    for at, (name, rows) in enumerate(islice(groups, SHOWN_PANELS), 1):
        if lead is None:
            origins = rows.origin.drop_duplicates()
            rows = rows[rows.origin.isin(origins.iloc[::-horizon])].drop_duplicates(
                "time", keep="last"
            )
        else:
            rows = rows[rows.lead == lead]
        line = rows.reindex(columns=[*VALUES, "actual"]).tail(max(SHOWN_STEPS, horizon))
        # The interval of a direction may pass north.
        is_split = line.lower > line.upper
        line["lower"] -= 360 * (is_split & (line.lower > line.prediction))
        line["upper"] += 360 * (is_split & (line.upper < line.prediction))
        line["time"] = real_dates(as_stamps(line.time, "time", keep_numbers=True))
        if table is not None:
            line = _with_history(
                line, table, index, name, max(MIN_HISTORY, HORIZONS_OF_HISTORY * horizon)
            )
        panel = panel_name(name, at, groups.ngroups, SHOWN_PANELS)
        lines.append(line.assign(panel=panel, variable=str(name[-1])))
    return pd.concat(lines, ignore_index=True).assign(band=band_name(level))


def _with_history(
    line: pd.DataFrame, table: LongTable, index: Hashable, name: tuple, n_before: int
) -> pd.DataFrame:
    *key, variable = name
    wanted = series_names(pd.Index([tuple(key)]))[0] if key else "0"
    if wanted not in (names := series_names(table.ids)):
        raise InputError(f"The history has no series '{wanted}'.")
    panel = table.panel([variable], index, Notes()).take(np.array([names.index(wanted)]))
    axis = table.placement(index).axis
    actual = pd.Series(panel.values[:, 0], panel.ticks())
    ticks = axis.ticks_of(pd.Index(line.time))
    before = actual[actual.index < ticks[0]].tail(n_before)
    past = pd.DataFrame(
        {"time": axis.real_stamps(before.index.to_numpy()), "actual": before.to_numpy()}
    )
    present = line.assign(time=axis.real_stamps(ticks), actual=actual.reindex(ticks).to_numpy())
    return pd.concat([past, present])
