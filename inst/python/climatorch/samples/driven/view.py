"""The rows of a table of simulations that its plots show, in either language."""

from collections.abc import Hashable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.io.tables import require_columns
from climatorch.samples.driven.records import Records
from climatorch.samples.plot_labels import band_name, panel_name
from climatorch.time.calendars import real_dates
from climatorch.time.parsing import as_stamps

SHOWN_STEPS = 730
SHOWN_PANELS = 4
EXCEEDANCES = np.concatenate([[0.001, 0.002, 0.005], np.arange(1, 100) / 100])
VALUES = ["time", "prediction", "lower", "upper"]


def hydrograph_view(
    table: pd.DataFrame, measured: Any = None, index: Hashable = None, level: float | None = None
) -> pd.DataFrame:
    """The last steps of the first few places and variables, named in `panel`."""
    require_columns(table, ["variable", *VALUES])
    if measured is not None:
        table = with_actual(table, measured, index)
    lines = [
        rows.reindex(columns=[*VALUES, "actual", "variable"]).tail(SHOWN_STEPS).assign(panel=name)
        for name, rows in _panels(table)
    ]
    view = pd.concat(lines, ignore_index=True).assign(band=band_name(level))
    return view.assign(time=real_dates(as_stamps(view.time, "time", keep_numbers=True)))


def duration_view(table: pd.DataFrame) -> pd.DataFrame:
    """The values that are passed in each share of the measured steps."""
    curves = [
        rows[["actual", "prediction"]]
        .quantile(1 - EXCEEDANCES)
        .assign(exceedance=EXCEEDANCES, panel=name, variable=str(rows.variable.iloc[0]))
        for name, rows in _panels(table[table.is_warm & table.actual.notna()])
    ]
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame()


def _keys(table: pd.DataFrame) -> list[Any]:
    return list(table.columns[: table.columns.get_loc("variable")])


def _panels(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    groups = table.groupby([*_keys(table), "variable"], observed=True, sort=False)
    for at, (name, rows) in enumerate(islice(groups, SHOWN_PANELS), 1):
        yield panel_name(name, at, groups.ngroups, SHOWN_PANELS), rows


def with_actual(table: pd.DataFrame, measured: Any, index: Hashable) -> pd.DataFrame:
    records, targets = (
        Records(LongTable(measured, _keys(table)), index),
        list(table.variable.unique()),
    )
    actual = records.long(
        np.arange(len(records.ticks)), targets, actual=records.values(targets, Notes())
    )
    names = [*_keys(table), "variable"]
    given, known = (
        pd.MultiIndex.from_frame(
            one[names]
            .astype(str)
            .assign(time=records.axis.ticks_of(as_stamps(one.time, "time", keep_numbers=True)))
        )
        for one in (table, actual)
    )
    return table.assign(actual=actual.actual.set_axis(known).reindex(given).to_numpy())
