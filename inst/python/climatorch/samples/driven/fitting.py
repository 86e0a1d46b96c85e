"""Choosing a simulator's drivers, their scales and its warm-up, on the training rows."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from climatorch.core.checks import as_list, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.samples.driven.attributes import Attributes
from climatorch.samples.driven.gaps import GapFiller
from climatorch.samples.driven.layout import Channel, DriverLayout, with_calendar
from climatorch.samples.driven.records import GaugedRecords
from climatorch.samples.scaling import Scaler
from climatorch.samples.windows.layout import Roles
from climatorch.samples.windows.screening import plausible_range
from climatorch.time.cycles import CYCLE_DAYS, cycles_seen

MAX_ROWS = 200_000
# The default warm-up is a year, but no more than this share of the longest record.
WARM_UP_SHARE = 0.1
SHORTEST_WARM_UP = 3
UNDATED_WARM_UP = 365
LAGS = (1, 2)
# Each running mean is up to this many times as long as the last. The longest fits the warm-up.
MEAN_RATIO = 3.5
# The root of a skewed amount tells a little rain from none.
SKEWED_AMOUNT = 1.5
# A column that follows a target this closely is that target in other units.
COPY_CORRELATION = 0.9999


def fit_layout(
    records: GaugedRecords, roles: Roles, trained: np.ndarray, estimator: Any, notes: Notes
) -> DriverLayout:
    """`trained` marks the rows whose drivers and responses may be learned from."""
    values = records.values(roles.past, Notes(), roles.levels)
    roles, kept = _usable(records, roles, values, trained, estimator.drivers is None, notes)
    values = values[:, kept]
    plausible = np.array([plausible_range(own[trained]) for own in values.T])
    values[(values < plausible[:, 0]) | (values > plausible[:, 1])] = np.nan
    n_steps = int(np.bincount(records.series[trained]).max())
    warm_up = _warm_up(estimator.warm_up, records, n_steps)
    cycles = cycles_seen(estimator.calendar, records.axis, n_steps)
    # A river keeps no weekends.
    cycles = [name for name in cycles if name != "week" or name in as_list(estimator.calendar)]
    scaler, rows = Scaler.fit(own[trained] for own in values.T), np.flatnonzero(trained)
    sample = rows[:: 1 + len(rows) // MAX_ROWS]
    has_gaps = np.isnan(values[trained & records.present]).any(axis=0)
    layout = DriverLayout(
        roles,
        records.axis,
        warm_up,
        cycles,
        scaler,
        plausible,
        GapFiller.fit(with_calendar(scaler.transform(values), records, cycles), rows),
        [
            c
            for at, own in enumerate(values[sample].T)
            for c in _channels(at, own, has_gaps[at], warm_up)
        ],
        scaler,
        Attributes.fit(
            records, roles.static, np.isin(np.arange(len(records.names)), records.series[rows])
        ),
    )
    channels = Scaler.fit(
        layout.unscaled(records, values).channels[sample, : len(layout.channels)].T
    )
    # Standardised, a rare flag would be huge.
    is_flag = np.array([one.kind == "gap" for one in layout.channels])
    return replace(
        layout, channel_scaler=replace(channels, scale=np.where(is_flag, 1, channels.scale))
    )


def _usable(
    records: GaugedRecords,
    roles: Roles,
    values: np.ndarray,
    trained: np.ndarray,
    is_unasked: bool,
    notes: Notes,
) -> tuple[Roles, list[int]]:
    """Of columns that the user did not name, one that is fixed at each place becomes static."""
    kept, static, first = [], list(roles.static), records.offsets[:-1]
    for at, name in enumerate(roles.past):
        own = np.where(trained, values[:, at], np.nan)
        moves = (np.fmax.reduceat(own, first) > np.fmin.reduceat(own, first)).any()
        if not moves and is_unasked and np.fmax.reduce(own) > np.fmin.reduce(own):
            static.append(name)
            notes.add(
                1, "column", "used as a static attribute, as it is fixed at each place", [name]
            )
        elif not moves:
            notes.add(1, "driver", "left out for being constant or missing in training", [name])
        elif is_unasked and _copies_a_target(own, records):
            notes.add(1, "column", "left out of the drivers for copying a target", [name])
        else:
            kept.append(at)
    if not kept:
        raise InputError(
            "A simulator needs a driver: a column, other than the target, that changes with time."
        )
    return replace(
        roles, past=[roles.past[at] for at in kept], static=sorted(static, key=str)
    ), kept


def _copies_a_target(values: np.ndarray, records: GaugedRecords) -> bool:
    """Judged at the place with the most values, as the factor may differ from place to place."""
    for target in records.responses.T:
        is_paired = ~np.isnan(values + target)
        is_paired &= records.series == np.bincount(records.series, is_paired).argmax()
        pair = np.array([values[is_paired], target[is_paired]])
        if (
            is_paired.sum() > 2
            and np.ptp(pair, axis=1).all()
            and np.corrcoef(pair)[0, 1] > COPY_CORRELATION
        ):
            return True
    return False


def _warm_up(given: Any, records: GaugedRecords, n_steps: int) -> int:
    if given is not None:
        if (steps := whole_number(given, "warm_up", 0)) >= (longest := records.panel.lengths.max()):
            raise InputError(
                f"`warm_up` is {steps:,} steps, but the longest record has {longest:,}."
            )
        return steps
    year = (
        CYCLE_DAYS["year"] / records.axis.step_in_days()
        if records.axis.has_dates
        else UNDATED_WARM_UP
    )
    return max(SHORTEST_WARM_UP, round(min(year, WARM_UP_SHARE * n_steps)))


def _channels(driver: int, values: np.ndarray, has_gaps: bool, warm_up: int) -> list[Channel]:
    known, longest = values[~np.isnan(values)], 0.7 * warm_up
    is_amount = len(np.unique(known)) > 2 and known.min() >= 0 and stats.skew(known) > SKEWED_AMOUNT
    n_means = 1 + math.ceil(math.log(longest / 2, MEAN_RATIO)) if longest > 2 else 0
    return [
        Channel(driver, "value"),
        *[Channel(driver, "root")] * bool(is_amount),
        *[Channel(driver, "gap")] * bool(has_gaps),
        *(Channel(driver, "lag", lag) for lag in LAGS if lag <= warm_up),
        *(Channel(driver, "mean", float(n)) for n in np.geomspace(2, max(2, longest), n_means)),
    ]
