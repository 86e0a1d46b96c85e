"""Calendar cycles as columns of a table."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.io.long_table import LongTable
from climatorch.io.tables import as_frame, column, with_columns
from climatorch.time.calendars import real_dates
from climatorch.time.cycles import cycle_columns, resolve_cycles
from climatorch.time.parsing import as_stamps


def add_calendar(data: Any, index: Hashable, cycles: Sequence[str] | str = "auto") -> pd.DataFrame:
    """Add `<cycle>_sin` and `<cycle>_cos` columns, by the local clock.

    Parameters
    ----------
    data : data frame
    index : column name
        The time.
    cycles : "auto", or any of "day", "week", "month" and "year"
        "auto" takes those of day, week and year that the time step can show.
    """
    frame = as_frame(data)
    times = column(frame, index)
    distinct = LongTable(times.dropna().drop_duplicates().to_frame(index), None)
    chosen = resolve_cycles(cycles, distinct.placement(index).axis)
    if not chosen:
        raise InputError(f"No calendar cycle suits the times in '{index}'.")
    codes, values = pd.factorize(times)
    waves = cycle_columns(real_dates(as_stamps(values, index)), chosen)
    return with_columns(
        frame, {name: np.append(wave, np.nan)[codes] for name, wave in waves.items()}
    )
