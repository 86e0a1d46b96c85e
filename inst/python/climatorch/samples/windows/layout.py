"""What a forecaster reads from a table, and the scaling that it fits on its training rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, counted, quoted
from climatorch.core.columns import plain_scalar
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.io.categories import category_levels, expanded
from climatorch.io.long_table import LongTable
from climatorch.io.tables import column, numeric_columns, series_names
from climatorch.samples.cases.series import MOSTLY_MISSING
from climatorch.samples.scaling import Scaler
from climatorch.time.axis import TimeAxis
from climatorch.time.cycles import CYCLE_DAYS, resolve_cycles

# Series whose spreads differ from the pooled one by more than this factor are scaled one by one.
SHARED_SCALE_FACTOR = 3
# A calendar cycle that training saw less often than this would be learned as a trend.
MIN_CYCLES_SEEN = 2
MAX_STATIC_LEVELS = 500


@storable("column_roles")
@dataclass(frozen=True)
class Roles:
    index: Hashable
    key: list[Any]
    targets: list[Any]
    past: list[Any]
    future: list[Any]
    static: list[Any]
    # `past` and `future` name an indicator for each level of these columns.
    levels: Mapping[Any, list[str]] = field(default_factory=dict)

    @classmethod
    def read(cls, frame: pd.DataFrame, index: Hashable, past: Any, **named: Any) -> "Roles":
        """By default the numeric columns without another role are past covariates."""
        roles = {role: as_list(names) for role, names in named.items()}
        if index is None or not roles["targets"]:
            raise InputError(
                "Name the column to forecast with `target`, and the time with `index`."
            )
        taken = [index, *(name for names in roles.values() for name in names)]
        roles["past"] = numeric_columns(frame, taken) if past is None else as_list(past)
        # A key may be a static covariate too.
        listed = pd.Index(
            [index, *(n for role, names in roles.items() if role != "key" for n in names)]
        )
        if listed.has_duplicates:
            raise InputError(
                f"Column {quoted(listed[listed.duplicated()])} has more than one role."
            )
        for role in ("past", "future", "static"):
            roles[role] = sorted(roles[role], key=str)
        levels = category_levels(frame, [*roles["past"], *roles["future"]])
        roles |= {role: expanded(roles[role], levels) for role in ("past", "future")}
        return cls(index, **roles, levels=levels)

    @property
    def variables(self) -> list[Any]:
        return [*self.targets, *self.past, *self.future]


@storable("variable_scale")
@dataclass(frozen=True)
class VariableScale:
    """One scaler for all series or, where `names` lists them, one for each."""

    pooled: Scaler
    names: list[str]
    own: Scaler
    has_gaps: bool

    @classmethod
    def fit(cls, series: list[np.ndarray], names: list[str], method: str) -> "VariableScale":
        known = {n: one for n, one in zip(names, series, strict=True) if not np.isnan(one).all()}
        values = np.concatenate(series)
        pooled, own = Scaler.fit([values], method), Scaler.fit(known.values(), method)
        ratios = np.where(own.high > own.low, own.scale / pooled.scale, 1)
        is_alike = np.abs(np.log(ratios)).max() <= np.log(SHARED_SCALE_FACTOR)
        has_gaps = bool(np.isnan(values).any())
        return (
            cls(pooled, [], pooled, has_gaps)
            if is_alike
            else cls(pooled, list(known), own, has_gaps)
        )

    def of_series(self, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each series' centre and scale; NaN for one that needs its own and has none."""
        found = pd.Index(self.names).get_indexer(names) if self.names else np.zeros(len(names), int)
        centre, scale = (
            np.append(part, np.nan)[found] for part in (self.own.centre, self.own.scale)
        )
        return centre, scale


@storable("static_code")
@dataclass(frozen=True)
class StaticCode:
    """A static covariate: one scaled number, or an indicator for each of `levels`."""

    name: Any
    scaler: Scaler | None
    levels: list[Any]

    @classmethod
    def fit(cls, values: pd.Series) -> "StaticCode":
        if values.isna().all():
            raise InputError(f"The static covariate '{values.name}' has no values.")
        if pd.api.types.is_numeric_dtype(values):
            return cls(values.name, Scaler.fit([values.to_numpy(float, na_value=np.nan)]), [])
        levels = sorted(map(plain_scalar, values.dropna().unique()), key=str)
        if len(levels) > MAX_STATIC_LEVELS:
            raise InputError(
                f"The static covariate '{values.name}' has {len(levels):,} levels; the limit is "
                f"{MAX_STATIC_LEVELS}. Describe the series with numbers instead."
            )
        return cls(values.name, None, levels)

    def encode(self, values: pd.Series) -> np.ndarray:
        """NaN for a series whose value is missing, or is a level that training never saw."""
        if self.scaler is not None:
            return self.scaler.transform(values.to_numpy(float, na_value=np.nan)[:, None])
        codes = pd.Index(self.levels).get_indexer(values.astype(object))
        return np.where(codes[:, None] < 0, np.nan, codes[:, None] == np.arange(len(self.levels)))


@storable("window_layout")
@dataclass(frozen=True)
class ForecastLayout:
    """`scales` follows `roles.variables`."""

    roles: Roles
    axis: TimeAxis
    window: int
    horizon: int
    target_history: bool
    scales: list[VariableScale]
    statics: list[StaticCode]
    cycles: list[str]
    # In deviations. A covariate that drifts, such as a row number, must not drag the forecast.
    covariate_limit: float = 16

    def facts(self) -> dict[str, Any]:
        return {
            "Targets": self.roles.targets,
            "Key": self.roles.key,
            "Past covariates": self.roles.past,
            "Covariates known in advance": self.roles.future,
            "Static covariates": self.roles.static,
            "Calendar cycles": self.cycles,
            "Time step": self.axis,
            "Window": counted(self.window, "step"),
            "Horizon": counted(self.horizon, "step"),
        }

    @property
    def gap_flags(self) -> list[range]:
        """The groups of inputs that had gaps in training. Each tells the net its missing share."""
        n_targets = len(self.roles.targets)
        groups = [range(n_targets * self.target_history), range(n_targets, len(self.scales))]
        return [group for group in groups if any(self.scales[i].has_gaps for i in group)]


def fit_scales(
    table: LongTable, roles: Roles, until: int, method: str, unasked: list[Any], notes: Notes
) -> tuple[Roles, list[VariableScale], list[StaticCode]]:
    """Fit on the rows before tick `until`, and drop the covariates that say nothing there.

    A covariate that the user did not name (`unasked`) is also dropped if it only rises, like a row
    number: all its later values would lie outside the training range.
    """
    placed, names = table.placement(roles.index), series_names(table.ids)
    n_steps = np.maximum(0, -((placed.starts - until) // max(placed.axis.step, 1)))
    scales: dict[Any, VariableScale] = {}
    dropped, n_observed = [], 0
    for name in roles.variables:
        series = [
            one[:n, 0]
            for one, n in zip(
                table.panel([name], roles.index, notes, roles.levels), n_steps, strict=True
            )
        ]
        present = sum(int(np.count_nonzero(~np.isnan(one))) for one in series)
        if name in roles.targets and not present:
            raise InputError(f"The target '{name}' has no values in the training rows.")
        n_observed = n_observed or present
        scale = VariableScale.fit(series, names, method) if present else None
        is_useful = (
            present >= MOSTLY_MISSING * n_observed
            and scale
            and scale.pooled.high > scale.pooled.low
        )
        if is_useful and name in unasked and _only_rises(series):
            reason = "dropped for only rising with time; name it in `past` to keep it"
            notes.add(1, "covariate", reason, [name])
        elif scale and (is_useful or name in roles.targets):
            scales[name] = scale
        else:
            dropped.append(name)
    reason = "dropped for being constant or mostly missing in the training rows"
    notes.add(len(dropped), "covariate", reason, dropped)
    past, future = (
        [name for name in names if name in scales] for names in (roles.past, roles.future)
    )
    statics = [
        StaticCode.fit(table.per_series(column(table.frame, name))[n_steps > 0])
        for name in roles.static
    ]
    kept = replace(roles, past=past, future=future)
    return kept, list(scales.values()), statics


def _only_rises(series: list[np.ndarray]) -> bool:
    known = (one[~np.isnan(one)] for one in series)
    return all(len(one) < 2 or (one[-1] > one[0] and (np.diff(one) >= 0).all()) for one in known)


def fit_cycles(calendar: Any, axis: TimeAxis, training_ticks: int) -> list[str]:
    cycles = resolve_cycles(calendar, axis)
    if not (isinstance(calendar, str) and calendar == "auto"):
        return cycles
    days = training_ticks / max(axis.step, 1) * axis.step_in_days()
    return [name for name in cycles if days >= MIN_CYCLES_SEEN * CYCLE_DAYS[name] - 1]
