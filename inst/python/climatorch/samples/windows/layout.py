"""What a forecaster reads from a table."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, counted, quoted
from climatorch.core.columns import plain_scalar
from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.io.categories import category_levels, expanded, source_columns
from climatorch.io.tables import numeric_columns
from climatorch.samples.scaling import Scaler
from climatorch.samples.windows.scales import VariableScale
from climatorch.time.axis import TimeAxis
from climatorch.time.seasons import Wave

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
            raise InputError("Name the column to predict with `target`, and the time with `index`.")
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


@storable("target_traits")
@dataclass(frozen=True)
class TargetTraits:
    """The limits that the user stated, and a `ceiling` found in the data, which data can lift.

    A value that has lasted beyond `longest_run` steps comes from a stuck sensor.
    """

    limits: tuple[float, float] = (-np.inf, np.inf)
    ceiling: float = np.inf
    longest_run: float = np.inf
    is_direction: bool = False

    @property
    def resting(self) -> tuple[float, ...]:
        return (0, self.ceiling, *self.limits)


@storable("window_layout")
@dataclass(frozen=True)
class ForecastLayout:
    """`scales` follows `roles.variables`, and `traits`, where there are any, its targets.

    The first `padding` steps of a window may lie before the start of its series. `waves` are those
    of the cycles in `scales`.
    """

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
    padding: int = 0
    waves: tuple[Wave, ...] = ()
    traits: tuple[TargetTraits, ...] = ()

    @property
    def directions(self) -> list[int]:
        return [at for at, traits in enumerate(self.traits) if traits.is_direction]

    @property
    def inputs(self) -> list[Any]:
        roles = self.roles
        named = source_columns([*roles.past, *roles.future], roles.levels)
        return [*roles.targets * self.target_history, *named, *roles.static]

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
