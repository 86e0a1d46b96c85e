"""Lags, coarser steps and scaled columns of a long table."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, number, one_of, whole_numbers
from climatorch.core.errors import InputError
from climatorch.core.notes import reported_notes
from climatorch.io.long_table import LongTable
from climatorch.io.missing import stated_codes
from climatorch.io.panel import key_columns
from climatorch.io.tables import as_frame, clean_numbers, numeric_columns, with_columns
from climatorch.samples.scaling import SCALINGS, Scaler
from climatorch.time.axis import DAY, DURATIONS, TimeAxis

STATISTICS = ("mean", "sum", "min", "max")
MONTHS_IN = {"month": 1, "quarter": 3, "season": 3, "year": 12}
SEASONS = ("DJF", "MAM", "JJA", "SON")
FIRST_MONDAY = 4 * DAY


def add_lags(
    data: Any, value: Any, lags: Any, index: Hashable, key: Any = None, missing_codes: Any = None
) -> pd.DataFrame:
    """Add `<value>_lag<k>` columns: the value k steps earlier in the same series.

    Lags count time, not rows, so a lag that falls in a gap is missing.

    Parameters
    ----------
    data : data frame
    value : column name or names
    lags : int or sequence of int
    index, key : column names
        The time, and what tells series apart.
    missing_codes : as in `Forecaster`
    """
    table = LongTable(data, key, missing_codes)
    with reported_notes() as notes:
        panel = table.panel(as_list(value), index, notes)
    rows = table.placement(index).rows
    steps_before = rows - panel.offsets[table.codes]
    lagged = {
        f"{name}_lag{lag}": np.where(steps_before >= lag, values[np.maximum(rows - lag, 0)], np.nan)
        for name, values in zip(panel.variables, panel.values.T, strict=True)
        for lag in whole_numbers(lags, "lags")
    }
    return with_columns(
        as_frame(data), {n: table.with_empty_rows(one) for n, one in lagged.items()}
    )


def resample_series(
    data: Any,
    step: str,
    index: Hashable,
    key: Any = None,
    value: Any = None,
    statistic: str | Mapping[Hashable, str] = "mean",
    min_share: float | None = None,
    missing_codes: Any = None,
) -> pd.DataFrame:
    """Summarise series over a coarser step. Each period is stamped with its start.

    Parameters
    ----------
    data : data frame
    step : str
        Such as "30 minutes", "hour", "day", "week" (from Monday), "month", "quarter" or "year".
        "season" gives DJF, MAM, JJA and SON, named in a column `season`; winter starts in December.
    index, key : column names
    value : column names, optional
        By default all other numeric columns.
    statistic : {"mean", "sum", "min", "max"}, or a dict of them by column
        Columns that a dict leaves out get the mean.
    min_share : float, optional
        The share of a period that must be present, or else it is missing. By default all of it
        for a sum, which a gap would make too small, and otherwise a half.
    missing_codes : as in `Forecaster`
    """
    table = LongTable(data, key, missing_codes)
    names = as_list(value) or numeric_columns(table.frame, [index, *as_list(key)])
    by_name = statistic if isinstance(statistic, Mapping) else dict.fromkeys(names, statistic)
    if unknown := set(by_name) - set(names):
        raise InputError(f"`statistic` names '{unknown.pop()}', which is not a value column.")
    with reported_notes() as notes:
        panel, axis = table.panel(names, index, notes), table.placement(index).axis
        series = np.repeat(np.arange(len(panel)), panel.lengths)
        starts, n_steps, coarse = _periods(axis, panel.ticks(), step)
        grouped = pd.DataFrame(panel.values).groupby([series, starts])
        expected = pd.Series(n_steps).groupby([series, starts]).first()
        columns, incomplete = {}, {}
        for position, name in enumerate(names):
            chosen = one_of(by_name.get(name, "mean"), "statistic", STATISTICS)
            share = (1 if chosen == "sum" else 0.5) if min_share is None else min_share
            counts = grouped[position].count()
            too_few = counts < (number(share, "min_share", below=1.001) * expected).clip(1)
            columns[name] = grouped[position].agg(chosen).mask(too_few).to_numpy()
            incomplete[name] = (too_few & (counts > 0)).sum()
        affected = [name for name, count in incomplete.items() if count]
        reason = "left missing for covering too little of a period"
        notes.add(sum(incomplete.values()), "value", reason, affected)
    positions, ticks = (expected.index.get_level_values(level).to_numpy() for level in (0, 1))
    keys = key_columns(panel.ids, positions).assign(**{str(index): coarse.table_stamps(ticks)})
    if "season" in step.lower():
        name = "season" if "season" not in (*keys, *columns) else "season_name"
        keys[name] = pd.Categorical.from_codes((ticks + 1) % 12 // 3, SEASONS)
    return keys.join(pd.DataFrame(columns))


def _periods(
    axis: TimeAxis, ticks: np.ndarray, step: str
) -> tuple[np.ndarray, np.ndarray, TimeAxis]:
    """Each tick's period, the fine steps that this period holds, and the periods' axis."""
    match = re.fullmatch(r"([1-9]\d*)? ?([a-z]+?)s?", str(step).strip().lower())
    if not match or match[2] not in {*DURATIONS, *MONTHS_IN} or not axis.has_dates:
        raise InputError(
            f"`step` must be like 'hour', '6 hours', 'day' or 'month', not {step!r}, and the index "
            "must hold dates or date-times."
        )
    times = pd.DatetimeIndex(axis.real_stamps(ticks))
    local, count = times.tz_localize(None), int(match[1] or 1)
    if match[2] in MONTHS_IN:
        coarse = TimeAxis("month", count * MONTHS_IN[match[2]], axis.zone)
        months = local.to_numpy().astype("datetime64[M]").view(np.int64)
        starts = months - (months + (match[2] == "season")) % coarse.step
    else:
        size = count * DURATIONS[match[2]]
        # The hour that a clock change repeats is two periods; its day is one.
        coarse = TimeAxis(
            "elapsed" if axis.zone and size <= DURATIONS["hour"] else "clock",
            size,
            axis.zone,
            calendar=axis.calendar,
        )
        clock = local.asi8 if axis.calendar == "standard" else ticks
        starts = (times.asi8 if coarse.unit == "elapsed" else clock) - (clock - FIRST_MONDAY) % size
    # A slot belongs to the period in which it starts, so count those that start before each edge.
    before = pd.Timedelta(seconds=1) if axis.slots else None
    edges = (coarse.stamps(edge) for edge in (starts, starts + coarse.step))
    first, after = (axis.ticks_of(edge - before if before else edge) for edge in edges)
    n_steps = (after - first) // max(axis.step, 1)
    if np.median(n_steps) < 1:
        raise InputError(f"`step` must be coarser than the data's {axis}, not {step!r}.")
    return starts, n_steps, coarse


def scale_columns(
    data: Any,
    value: Any,
    method: str = "standard",
    reference: Any = None,
    missing_codes: Any = None,
) -> pd.DataFrame:
    """Scale columns. The models scale their own inputs: this is for work outside them.

    Parameters
    ----------
    data : data frame
    value : column name or names
    method : {"standard", "minmax"}
    reference : data frame, optional
        The rows that the scaling is fitted on, such as the training years. By default `data`.
    missing_codes : as in `Forecaster`
    """
    frame, method = as_frame(data).copy(deep=False), one_of(method, "method", SCALINGS)
    codes = stated_codes(missing_codes)
    fitted_on = frame if reference is None else as_frame(reference)
    with reported_notes() as notes:
        for name in as_list(value):
            if np.isnan(known := clean_numbers(fitted_on, name, notes, codes)).all():
                raise InputError(f"Column '{name}' has no values to fit the scaling on.")
            frame[name] = Scaler.fit([known], method).transform(
                clean_numbers(frame, name, notes, codes)
            )
    return frame
