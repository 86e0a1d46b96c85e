"""Covariates that are known in advance, for the steps after the end of the data."""

from typing import Any

import numpy as np

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.categories import source_columns
from climatorch.io.long_table import LongTable
from climatorch.io.placement import in_series
from climatorch.io.tables import as_frame, series_names
from climatorch.samples.windows.timeline import Timeline


def add_future(timeline: Timeline, origins: np.ndarray, future: Any, notes: Notes) -> None:
    """Write the covariates into the spare steps after each origin. None may be missing."""
    roles, panel = timeline.layout.roles, timeline.panel
    if not roles.future:
        return
    if future is None:
        needed = quoted(source_columns(roles.future, roles.levels))
        raise InputError(
            f"The model needs {needed} for the {timeline.layout.horizon} steps after "
            f"the data. Give them in `future`, with the column '{roles.index}'."
        )
    frame = as_frame(future)
    # A table without the key, such as a list of holidays, holds for every series.
    has_key = any(name in [*frame.columns, *frame.index.names] for name in roles.key)
    table = LongTable(frame, roles.key if has_key else None, timeline.table.missing_codes)
    table.placement(roles.index, timeline.axis)
    given = table.panel(roles.future, roles.index, notes, roles.levels)
    times = table.placement(roles.index).axis.stamps(given.ticks())
    by_name = dict(zip(series_names(given.ids), range(len(given)), strict=True))
    given_ticks, names = timeline.axis.ticks_of(times), series_names(panel.ids)
    for rows, series in zip(timeline.lead_rows(origins), panel.series_of(origins), strict=True):
        source = by_name.get(names[series]) if has_key else 0
        span = slice(0) if source is None else slice(*given.offsets[source : source + 2])
        ticks = timeline.ticks_at(rows)
        values = np.full((len(rows), len(roles.future)), np.nan)
        _, wanted, found = np.intersect1d(ticks, given_ticks[span], return_indices=True)
        values[wanted] = given.values[span][found]
        if np.isnan(values).any():
            lead, variable = np.argwhere(np.isnan(values))[0]
            raise InputError(
                f"`future` has no '{roles.future[variable]}' for {timeline.axis.show(ticks[lead])}"
                f"{in_series(panel.ids, series)}. It must cover every step to "
                f"{timeline.axis.show(ticks[-1])}."
            )
        for position, known in enumerate(values.T, timeline.n_variables - len(roles.future)):
            panel.values[rows, position] = timeline.scaled(known, rows, series, position)
            timeline.observed[rows, position] = True
