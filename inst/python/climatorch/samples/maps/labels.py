"""The labels of a field model, placed by the date that each one describes."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import quoted, whole_numbers
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import axes
from climatorch.io.tables import as_frame, blank_missing_codes, is_table, numbers
from climatorch.targets.classes import as_labels
from climatorch.time import calendars
from climatorch.time.calendars import Clock

LEAD_COLUMN = re.compile(r"lead_?(\d+)")
DEFAULT_LEADS = (1, 2, 3)
# Room for the ticks of one member in a key that joins member and tick.
MEMBER_STRIDE = 2**42


def keys_of(members: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    return members.astype(np.int64) * MEMBER_STRIDE + ticks


@dataclass(frozen=True)
class Targets:
    """For each lead, the `member`, the `tick` described and the `value`: a number or a code."""

    name: str
    levels: list[Any] | None
    by_lead: dict[int, pd.DataFrame]

    @property
    def leads(self) -> tuple[int, ...]:
        return tuple(self.by_lead)

    @property
    def record(self) -> pd.DataFrame:
        """What was observed at each time."""
        return self.by_lead[min(self.by_lead)]

    @property
    def last_tick(self) -> float:
        """NaN where there is no label."""
        return pd.concat(self.by_lead.values()).tick.max()

    def before(self, tick: int) -> "Targets":
        return replace(self, by_lead={k: t[t.tick < tick] for k, t in self.by_lead.items()})

    def ahead(self, members: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """(origins, leads), with NaN where there is no label."""
        return np.column_stack([_look_up(t, members, origins + k) for k, t in self.by_lead.items()])

    def at(self, members: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        return _look_up(self.record, members, ticks)

    def latest(self, members: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        """The last label at or before each tick."""
        record = self.record.sort_values(["member", "tick"])
        known = keys_of(record.member.to_numpy(), record.tick.to_numpy())
        rows = np.searchsorted(known, keys_of(members, ticks), side="right") - 1
        is_own = (rows >= 0) & (record.member.to_numpy()[rows] == members)
        return np.where(is_own, record.value.to_numpy()[rows], np.nan)

    def as_given(self, values: np.ndarray) -> Any:
        if self.levels is None:
            return values
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), self.levels)


def _look_up(table: pd.DataFrame, members: np.ndarray, ticks: np.ndarray) -> np.ndarray:
    known = keys_of(table.member.to_numpy(), table.tick.to_numpy())
    return table.value.set_axis(known).reindex(keys_of(members, ticks)).to_numpy(float)


def read_targets(
    y: Any, leads: Any, clock: Clock, members: list[Any] | None, as_classes: bool, notes: Notes
) -> Targets:
    table, dates, owners = _label_table(y)
    columns, shifts = _lead_columns(table, leads)
    used = table[list(dict.fromkeys(columns.values()))]
    values, levels = _codes(used) if as_classes else (_numbers(used, notes), None)
    parts = calendars.date_parts(dates)
    exists = clock.has(parts)
    notes.add((~exists).sum(), "label", f"dropped, as the {clock.calendar} calendar lacks the date")
    rows = values.assign(_tick=clock.ticks(parts))[exists]
    rows = _by_member(rows, None if owners is None else owners[exists], members, notes)
    by_lead = {}
    for lead, column in columns.items():
        found = {"member": rows["_member"], "tick": rows["_tick"], "value": rows[column]}
        once = _once_each(pd.DataFrame(found).dropna(), clock, notes)
        by_lead[lead] = once.assign(tick=once.tick + lead * shifts)
    return Targets("target" if shifts else str(used.columns[0]), levels, by_lead)


def _label_table(y: Any) -> tuple[pd.DataFrame, Any, np.ndarray | None]:
    """Split the labels into their values, their dates and their members."""
    y = y.to_series() if hasattr(y, "coords") else y
    if isinstance(y, pd.Series):
        y = y.to_frame("target" if y.name is None else y.name)
    if not is_table(y):
        raise InputError(
            "Labels are joined to the field by date, so give a Series indexed by date, or a table "
            f"of `date, lead_1, lead_2, ...`, not {type(y).__name__}."
        )
    table = as_frame(y)
    if table.index.nlevels > 1 or table.index.dtype.kind not in "iu":
        names = [name or "date" for name in table.index.names]
        names[-1] = "date" if len(names) == 1 or "member" in names[:-1] else names[-1]
        table = table.rename_axis(names).reset_index(drop=names[-1] in table)
    date = next((c for c in table if str(c).lower() in axes.NAMES["time"]), None)
    date = date or next((c for c in table if table[c].dtype.kind == "M"), None)
    if date is None:
        raise InputError(
            "Labels are joined to the field by date, but these have no date index, and no `date` "
            f"among their columns {quoted(table.columns)}."
        )
    table = table.reset_index(drop=True)
    owners = table.pop("member").to_numpy() if "member" in table else None
    dates = table.pop(date)
    return (
        table,
        dates.astype(dates.cat.categories.dtype) if dates.dtype == "category" else dates,
        owners,
    )


def _lead_columns(table: pd.DataFrame, leads: Any) -> tuple[dict[int, Any], bool]:
    """The column for each lead, and whether rows are dated by origin."""
    wide = {int(m[1]): name for name in table if (m := LEAD_COLUMN.fullmatch(str(name)))}
    wanted = sorted(
        set(whole_numbers((wide or DEFAULT_LEADS) if leads is None else leads, "leads", 0))
    )
    if not wanted:
        raise InputError("`leads` must hold at least one lead.")
    if not wide:
        if table.shape[1] != 1:
            raise InputError(
                "The labels need one column of targets, or `lead_1, lead_2, ...`, but have "
                f"{quoted(table.columns) or 'only dates'}. Choose the target."
            )
        return dict.fromkeys(wanted, table.columns[0]), False
    if absent := [f"lead_{lead}" for lead in wanted if lead not in wide]:
        raise InputError(
            f"The labels have no column {quoted(absent)}, only {quoted(wide.values())}."
        )
    return {lead: wide[lead] for lead in wanted}, True


def _codes(table: pd.DataFrame) -> tuple[pd.DataFrame, list[Any]]:
    labels = as_labels(pd.concat([table[name] for name in table], ignore_index=True))
    codes = np.where(labels.codes < 0, np.nan, labels.codes).reshape(table.shape[1], -1)
    return pd.DataFrame(codes.T, columns=table.columns), labels.categories.tolist()


def _numbers(table: pd.DataFrame, notes: Notes) -> pd.DataFrame:
    columns = {name: numbers(table[name]).copy() for name in table}
    for name, values in columns.items():
        notes.add(blank_missing_codes(values), "missing-value code", "masked", [name])
    return pd.DataFrame(columns)


def _by_member(
    rows: pd.DataFrame, owners: np.ndarray | None, members: list[Any] | None, notes: Notes
) -> pd.DataFrame:
    if owners is None:
        return pd.concat(
            [rows.assign(_member=code) for code in range(len(members or [0]))], ignore_index=True
        )
    names = pd.Index(members or [], dtype=object)
    codes = np.maximum(names.get_indexer(owners), names.astype(str).get_indexer(owners))
    if (codes < 0).all():
        raise InputError(
            f"The labels have the members {quoted(pd.unique(owners))}, but the field has "
            f"{quoted(names) or 'none'}."
        )
    notes.add((codes < 0).sum(), "label", "dropped, as the field lacks the member")
    return rows.assign(_member=codes)[codes >= 0]


def _once_each(table: pd.DataFrame, clock: Clock, notes: Notes) -> pd.DataFrame:
    distinct = table.drop_duplicates()
    if (clash := distinct.duplicated(["member", "tick"])).any():
        when = calendars.time_label(clock.times(distinct.tick[clash].to_numpy())[0])
        raise InputError(
            f"The labels have different values for the field's step of {clock} at {when}. "
            "Give one for each step."
        )
    notes.add(len(table) - len(distinct), "label", "dropped for repeating another")
    return distinct.sort_values(["member", "tick"])
