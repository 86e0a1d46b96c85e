"""Fits that do not depend on each other, and so can run on a cluster."""

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from climatorch.core.cluster import run_each
from climatorch.core.notes import Notes

Fit = Callable[[Any, Notes], Any]


def run_fits(fit: Fit, tasks: Iterable[Any], notes: Notes) -> Iterator[Any]:
    """Yield `fit(task, notes)` in order. No fit sees another's notes, wherever it runs."""
    for result, own in run_each(partial(_noted, fit, copy.deepcopy(notes)), tasks):
        notes.extend(own.rows())
        yield result


def _noted(fit: Fit, earlier: Notes, task: Any) -> tuple[Any, Notes]:
    notes = copy.deepcopy(earlier)
    return fit(task, notes), notes
