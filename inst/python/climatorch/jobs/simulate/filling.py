"""Filling the gaps of a record with its simulation, tied to the values on either side."""

from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.io.tables import as_frame
from climatorch.jobs.simulate.ensemble import Simulation
from climatorch.samples.driven.records import Records
from climatorch.targets.quantiles import interval_levels

ADDED = ("filled", "lower", "upper")
# In spreads. One wild error beside a gap must not run on through it.
LARGEST_ERROR = 6


def added_columns(targets: list[Any]) -> list[str]:
    return [f"{name}_{suffix}" for name in targets for suffix in ADDED]


def filled_table(
    data: Any,
    records: Records,
    actual: np.ndarray,
    simulation: Simulation,
    targets: list[Any],
    level: float,
) -> pd.DataFrame:
    frame, table = as_frame(data), records.table
    if taken := [name for name in added_columns(targets) if name in frame]:
        raise InputError(
            f"The table already has a column '{taken[0]}'. Fill the measured record, or rename it."
        )
    bounds, new = simulation.quantiles(interval_levels(level)), dict[str, Any]()
    for at, name in enumerate(targets):
        point, spread, is_gap = (
            simulation.point[:, at],
            simulation.spread[:, at],
            np.isnan(actual[:, at]),
        )
        memory = np.array([one.memory for one in simulation.errors[at]])[simulation.kinds[:, at]]
        errors = ((actual[:, at] - point) / spread).clip(-LARGEST_ERROR, LARGEST_ERROR)
        expected, left = _bridged(errors, memory, records)
        value = np.maximum(point + spread * expected, simulation.floors[at])
        lower, upper = value + left * (bounds[:, at] - point[:, None]).T
        lower, upper = (
            np.minimum(np.maximum(lower, simulation.floors[at]), value),
            np.maximum(upper, value),
        )
        columns = [np.where(is_gap, one, actual[:, at]) for one in (value, lower, upper)]
        value, lower, upper, flag = (
            table.with_empty_rows(one[records.placed.rows].astype(float))
            for one in (*columns, is_gap)
        )
        new |= {name: value} | dict(
            zip(added_columns([name]), (flag == 1, lower, upper), strict=True)
        )
    filled = frame.copy()
    for name, values in new.items():
        filled[name] = values
    return filled


def _bridged(
    errors: np.ndarray, memory: np.ndarray, records: Records
) -> tuple[np.ndarray, np.ndarray]:
    """Each error's mean given the nearest known ones, and the share of its spread that is left.

    Errors are taken to follow a first-order autoregression.
    """
    rows, is_known = np.arange(len(errors)), ~np.isnan(errors)
    before = np.maximum.accumulate(np.where(is_known, rows, -1))
    after = np.minimum.accumulate(np.where(is_known, rows, len(rows))[::-1])[::-1]
    first = memory ** (rows - before) * (before >= records.offsets[records.series]) * ~is_known
    second = memory ** (after - rows) * (after < records.offsets[records.series + 1]) * ~is_known
    known, both = np.append(np.nan_to_num(errors), 0), 1 - (first * second) ** 2
    expected = (
        first * (1 - second**2) * known[before] + second * (1 - first**2) * known[after]
    ) / both
    return expected, np.sqrt((1 - first**2) * (1 - second**2) / both)
