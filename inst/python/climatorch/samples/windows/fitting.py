"""Fitting a forecaster's layout on its training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climatorch.core.checks import counted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.io.tables import column, series_names
from climatorch.samples.cases.series import MOSTLY_MISSING
from climatorch.samples.scaling import Scaler, is_often_zero
from climatorch.samples.windows.layout import ForecastLayout, Roles, StaticCode, TargetTraits
from climatorch.samples.windows.scales import KnownValues, VariableScale
from climatorch.samples.windows.screening import (
    copied_lead,
    is_direction,
    longest_real_run,
    plain_ceiling,
    run_lengths,
    wild_values,
)
from climatorch.time.cycles import cycles_seen
from climatorch.time.seasons import Seasons, waves_for

# Directions are scaled by this many degrees, about the spread of a turn.
QUARTER_TURN = 90.0


@dataclass(frozen=True)
class LayoutRequest:
    """What the user and the model ask for.

    Covariates that are `unasked` are dropped if they look unfit. With `anomalies`, each series
    is scaled by itself, and loses its cycles. `limits` and `circular` are by target.
    """

    roles: Roles
    window: int
    padding: int
    horizon: int
    target_history: bool
    calendar: Any
    scaling: str
    anomalies: bool
    unasked: list[Any]
    limits: dict[Any, tuple[float, float]]
    circular: dict[Any, bool]


def fit_layout(table: LongTable, asked: LayoutRequest, until: int, notes: Notes) -> ForecastLayout:
    """Fit on the rows before tick `until`, and drop the covariates that say nothing there."""
    roles, placed = asked.roles, table.placement(asked.roles.index)
    n_steps = np.clip(
        -((placed.starts - until) // max(placed.axis.step, 1)), 0, np.diff(placed.offsets)
    )
    cycles = cycles_seen(asked.calendar, placed.axis, int(n_steps.max()))
    waves = waves_for(cycles, placed.axis) if asked.anomalies else ()
    names, scales, traits = series_names(table.ids), {}, []
    seasons, mains = None, []
    for name in roles.variables:
        panel = table.panel([name], roles.index, notes, roles.levels)
        seasons = seasons or Seasons(waves, placed.axis, panel.ticks())
        series = [one[:n, 0] for one, n in zip(panel, n_steps, strict=True)]
        for one in series:
            one[wild_values(one)] = np.nan
        history = KnownValues(series, panel.offsets[:-1], seasons)
        if name in roles.targets:
            traits.append(_traits(series, name, asked))
            mains.append(series)
            scales[name] = _target_scale(history, names, traits[-1], asked)
        elif reason := _flaw(series, mains, name in asked.unasked):
            notes.add(1, "covariate", reason, [name])
        else:
            scales[name] = _scale(history, names, asked)
    past, future = ([n for n in part if n in scales] for part in (roles.past, roles.future))
    if not (asked.target_history or past or future or cycles):
        raise InputError("Without `target_history`, the model needs a covariate or a calendar.")
    statics = [
        StaticCode.fit(table.per_series(column(table.frame, name))[n_steps > 0])
        for name in roles.static
    ]
    return ForecastLayout(
        replace(roles, past=past, future=future),
        placed.axis,
        asked.window,
        asked.horizon,
        asked.target_history,
        list(scales.values()),
        statics,
        cycles,
        padding=asked.padding,
        waves=waves,
        traits=tuple(traits),
    )


def _traits(series: list[np.ndarray], name: Any, asked: LayoutRequest) -> TargetTraits:
    values = np.concatenate([np.append(one, np.nan) for one in series])
    if not len(known := values[~np.isnan(values)]):
        raise InputError(f"The target '{name}' has no values in the training rows.")
    limits = asked.limits.get(name, (-np.inf, np.inf))
    # A direction is forecast as a turn from the last one.
    may_turn = asked.target_history and name not in asked.limits
    if (
        circular := asked.circular.get(name, may_turn and is_direction(values, name))
    ) and not may_turn:
        raise InputError(
            f"The circular target '{name}' needs `target_history`, and takes no `limits`."
        )
    ceiling = np.inf if circular or name in asked.limits else plain_ceiling(known, name)
    traits = TargetTraits(limits, ceiling, is_direction=circular)
    return replace(traits, longest_run=longest_real_run(values, traits.resting))


def _target_scale(
    history: KnownValues, names: list[str], traits: TargetTraits, asked: LayoutRequest
) -> VariableScale:
    believed = [
        np.where(run_lengths(one, traits.resting) > traits.longest_run, np.nan, one)
        for one in history.series
    ]
    if not traits.is_direction:
        moves = np.array(
            [
                np.fmax.reduce(one, initial=-np.inf) > np.fmin.reduce(one, initial=np.inf)
                for one in believed
            ]
        )
        kept = np.flatnonzero(moves | ~moves.any())
        scale = _scale(
            replace(history, series=believed).take(kept), [names[at] for at in kept], asked
        )
        # Without its history, a series can only be told by its covariates.
        constant = np.delete(names, kept).tolist() if asked.target_history else []
        return replace(scale, constant=constant)
    degrees = Scaler(*np.array([[0], [QUARTER_TURN], [0], [360.0]]))
    return VariableScale(degrees, [], degrees, any(np.isnan(one).any() for one in history.series))


def _scale(history: KnownValues, names: list[str], asked: LayoutRequest) -> VariableScale:
    """A variable that is often zero keeps its exact zero. Guidance keeps its straight line."""
    has_guidance = bool(asked.roles.future)
    if not asked.anomalies or (is_often_zero(np.concatenate(history.series)) and not has_guidance):
        return VariableScale.fit(history, names, asked.scaling, apart=False)
    return VariableScale.of_anomalies(history, names, not has_guidance, has_guidance)


def _flaw(
    series: list[np.ndarray], targets: list[list[np.ndarray]], is_unasked: bool
) -> str | None:
    """Why to drop a covariate. One that only rises would always lie beyond its training range."""
    known = [one[~np.isnan(one)] for one in series]
    values, counts = np.concatenate(known), [np.count_nonzero(~np.isnan(one)) for one in targets[0]]
    if len(values) < MOSTLY_MISSING * sum(counts) or not np.ptp(values):
        return "dropped for being constant or mostly missing in the training rows"
    if not is_unasked:
        return None
    if all(len(one) < 2 or (one[-1] > one[0] and (np.diff(one) >= 0).all()) for one in known):
        return "dropped for only rising with time; name it in `past` to keep it"
    longest = int(np.argmax(np.minimum(counts, [len(one) for one in known])))
    if lead := max(copied_lead(series[longest], target[longest]) for target in targets):
        ahead = counted(lead, "step")
        return f"dropped for holding the target's value {ahead} later; name it in `past` to keep it"
    return None
