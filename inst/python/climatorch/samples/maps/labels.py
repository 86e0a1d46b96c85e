"""The labels of a field model, placed by the date that each one describes."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from climatorch.core.checks import quoted, whole_numbers
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import axes
from climatorch.io.tables import as_frame, is_table
from climatorch.time import calendars
from climatorch.time.axis import TimeAxis
from climatorch.time.parsing import as_stamps, date_parts, has_dates, holds_dates

LEAD_COLUMN = re.compile(r"lead_?(\d+)")
DEFAULT_LEADS = (1, 2, 3)
# Room for the steps of one member in a key that joins member and step.
MEMBER_STRIDE = 2**42


def keys_of(members: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return members.astype(np.int64) * MEMBER_STRIDE + steps


@dataclass(frozen=True)
class DatedLabels:
    """For each lead, the `member`, the `step` described and the `value`: a number or a code.

    A label describes `span` steps, of which `step` is the first.
    """

    name: str
    levels: list[Any] | None
    by_lead: dict[int, pd.DataFrame]
    span: int = field(default=1, kw_only=True)

    @property
    def leads(self) -> tuple[int, ...]:
        return tuple(self.by_lead)

    @property
    def record(self) -> pd.DataFrame:
        """What was observed at each time."""
        return self.by_lead[min(self.by_lead)]

    @property
    def last_step(self) -> float:
        """The last that any label describes. NaN where there is none."""
        return pd.concat(self.by_lead.values()).step.max() + self.span - 1

    def before(self, step: int) -> Self:
        earlier = {k: t[t.step + self.span <= step] for k, t in self.by_lead.items()}
        return replace(self, by_lead=earlier)

    def targets_from(self, origin: int) -> pd.DataFrame:
        """The labels of the origins from that step on, once each."""
        tables = [table[table.step >= origin + lead] for lead, table in self.by_lead.items()]
        return pd.concat(tables).drop_duplicates()

    def ahead(self, members: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """(origins, leads), with NaN where there is no label."""
        return np.column_stack([_look_up(t, members, origins + k) for k, t in self.by_lead.items()])

    def at(self, members: np.ndarray, steps: np.ndarray) -> np.ndarray:
        return _look_up(self.record, members, steps)

    def latest(self, members: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The last label that is known at each step, and its own step."""
        record = self.record.sort_values(["member", "step"])
        known = keys_of(record.member.to_numpy(), record.step.to_numpy())
        rows = np.searchsorted(known, keys_of(members, steps - self.span + 1), side="right") - 1
        is_own = (rows >= 0) & (record.member.to_numpy()[rows] == members)
        return np.where(is_own, record.value.to_numpy()[rows], np.nan), record.step.to_numpy()[rows]

    def as_given(self, values: np.ndarray) -> Any:
        """Codes become classes again."""
        if self.levels is None:
            return values
        return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), self.levels)


def _look_up(table: pd.DataFrame, members: np.ndarray, steps: np.ndarray) -> np.ndarray:
    known = keys_of(table.member.to_numpy(), table.step.to_numpy())
    return table.value.set_axis(known).reindex(keys_of(members, steps)).to_numpy(float)


def read_labels(
    y: Any, leads: Any, axis: TimeAxis, members: list[Any] | None, read: Any, notes: Notes
) -> DatedLabels:
    """`read` turns a column of values, and the notes, into numbers or a categorical."""
    table, dates, owners = label_table(y)
    columns, shifts = _lead_columns(table, leads)
    used = table[list(dict.fromkeys(columns.values()))]
    values, levels = _values(used, read, notes)
    parts = date_parts(dates)
    exists = calendars.exist_in(parts, axis.calendar)
    notes.add((~exists).sum(), "label", f"dropped, as the {axis.calendar} calendar lacks the date")
    rows = values.assign(_step=axis.steps_at(parts))[exists]
    rows = _by_member(rows, None if owners is None else owners[exists], members, notes)
    by_lead = {}
    for lead, column in columns.items():
        found = {"member": rows["_member"], "step": rows["_step"], "value": rows[column]}
        once = _once_each(pd.DataFrame(found).dropna(), axis, notes)
        by_lead[lead] = once.assign(step=once.step + lead * shifts)
    return DatedLabels("target" if shifts else str(used.columns[0]), levels, by_lead)


def label_table(y: Any) -> tuple[pd.DataFrame, Any, np.ndarray | None]:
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
    if (
        table.index.nlevels > 1
        or table.index.dtype.kind not in "iu"
        or has_dates(as_stamps(table.index, "date"))
    ):
        names = [name or "date" for name in table.index.names]
        names[-1] = "date" if len(names) == 1 or "member" in names[:-1] else names[-1]
        table = table.rename_axis(names).reset_index(drop=names[-1] in table)
    date = next((c for c in table if str(c).lower() in axes.NAMES["time"]), None)
    date = date or next((c for c in table if holds_dates(table[c])), None)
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


def _values(table: pd.DataFrame, read: Any, notes: Notes) -> tuple[pd.DataFrame, list[Any] | None]:
    """Numbers, or class codes with their levels. All the leads' columns are read as one."""
    joined = pd.concat([table[name] for name in table], ignore_index=True)
    labels, levels = read(joined.rename(table.columns[0]), notes), None
    if isinstance(labels, pd.Categorical):
        levels = labels.categories.tolist()
        labels = np.where(labels.codes < 0, np.nan, labels.codes)
    return pd.DataFrame(labels.reshape(table.shape[1], -1).T, columns=table.columns), levels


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


def _once_each(table: pd.DataFrame, axis: TimeAxis, notes: Notes) -> pd.DataFrame:
    distinct = table.drop_duplicates()
    if (clash := distinct.duplicated(["member", "step"])).any():
        when = axis.show(axis.step_ticks(distinct.step[clash].iloc[0]))
        raise InputError(
            f"The labels have different values for the field's step of {axis} at {when}. "
            "Give one for each step."
        )
    notes.add(len(table) - len(distinct), "label", "dropped for repeating another")
    return distinct.sort_values(["member", "step"])
