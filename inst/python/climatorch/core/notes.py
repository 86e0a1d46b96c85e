"""The one report of what was dropped, filled or skipped."""

import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from climatorch.core.checks import counted, quoted
from climatorch.core.errors import DataNote

COLUMNS = ["what", "count", "reason", "where"]


class Notes:
    """Collects notes during one call, so that they are reported once and kept on the fit."""

    def __init__(self) -> None:
        self._rows: list[tuple[str, int, str, list[str]]] = []

    def add(self, count: Any, what: str, reason: str, where: Collection[Any] = ()) -> None:
        """Record that `count` of `what` (a singular noun) met `reason`, in the places named."""
        row = (what, int(count), reason, [str(name) for name in where])
        if count and row not in self._rows:
            self._rows.append(row)

    def rows(self) -> list[tuple[str, int, str, list[str]]]:
        return list(self._rows)

    def extend(self, rows: Iterable[Any]) -> None:
        """Add the `rows` of other notes."""
        for what, count, reason, where in rows:
            self.add(count, what, reason, where)

    def supersede(self, other: "Notes") -> None:
        """Add the notes of a fit on all of the data, in place of those of its folds."""
        newer = {(what, reason) for what, _, reason, _ in other.rows()}
        self._rows = other.rows() + [row for row in self._rows if (row[0], row[2]) not in newer]

    def table(self) -> pd.DataFrame:
        rows = [(*row[:3], ", ".join(row[3])) for row in self._rows]
        types = dict.fromkeys(COLUMNS, "str") | {"count": "int64"}
        return pd.DataFrame(rows, columns=COLUMNS).astype(types)

    def lines(self) -> list[str]:
        return [
            f"{counted(count, what)} {reason}{': ' + quoted(where) if where else ''}."
            for what, count, reason, where in self._rows
        ]


@contextmanager
def reported_notes(depth: int = 0) -> Iterator[Notes]:
    """Collect the notes of one public call, and report them together when it succeeds.

    `depth` counts the calls between the public one and this, so that notes name the user's line.
    """
    notes = Notes()
    yield notes
    if lines := notes.lines():
        warnings.warn("\n".join(lines), DataNote, stacklevel=4 + depth)
