"""The part of a long record that forecasts read, so that their time and notes concern only it."""

import numpy as np
import pandas as pd

from climatorch.io.categories import source_columns
from climatorch.io.long_table import LongTable
from climatorch.io.tables import column, series_names
from climatorch.samples.windows.layout import ForecastLayout
from climatorch.time.splits import ALWAYS

# A code for "missing" is told from a value by the steps around it.
STEPS_TO_JUDGE_CODES = 50


def first_steps_read(
    table: LongTable, layout: ForecastLayout, n_steps: int, before: int = ALWAYS
) -> np.ndarray:
    """For each series, the step that lies `n_steps` before its end or the tick `before`."""
    roles, names = layout.roles, pd.Index(series_names(table.ids))
    placed = table.placement(roles.index, layout.axis)
    ends = np.minimum(np.diff(placed.offsets), (before - placed.starts) // max(placed.axis.step, 1))
    wanted = (ends - n_steps - STEPS_TO_JUDGE_CODES).clip(0)
    for scale in layout.scales:
        # A series that the fit did not learn is scaled by all of its own history.
        wanted[names.isin(scale.constant) | (bool(scale.names) & ~names.isin(scale.names))] = 0
    if not wanted.any():
        return wanted
    steps, first = table.steps(roles.index), wanted
    early = np.flatnonzero(steps <= wanted[table.codes])
    at_the_cut = early[steps[early] == wanted[table.codes[early]]]
    read = [*source_columns(roles.variables, roles.levels), *roles.static]
    for name in table.frame.columns.intersection(read):
        is_known = column(table.frame, name).notna().to_numpy()
        if len(at_the_cut) == len(wanted) and is_known[at_the_cut].all():
            continue
        # A gap is filled from the last value before it.
        rows, last = early[is_known[early]], np.full(len(wanted), -1, steps.dtype)
        np.maximum.at(last, table.codes[rows], steps[rows])
        first = np.minimum(first, np.where(last < 0, wanted, last))
    return first
