"""What importance shuffles among series: groups of features, variables, months and stretches."""

import calendar
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from climatorch.features.catalogue import meaning_of
from climatorch.io.panel import Panel
from climatorch.samples.cases.cases import Cases
from climatorch.scores.shuffles import ShuffledInput

N_STRETCHES = 8
GROUPING_CORRELATION = 0.8


def feature_parts(cases: Cases, table: pd.DataFrame) -> Iterator[ShuffledInput]:
    """Correlated features stand in for each other, so they are shuffled together."""
    ranks = table.rank().fillna((len(table) + 1) / 2).to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        likeness = np.nan_to_num(np.abs(np.atleast_2d(np.corrcoef(ranks.T)))).clip(0, 1)
    groups = np.zeros(len(likeness))
    if len(likeness) > 1:
        tree = hierarchy.linkage(squareform(1 - likeness, checks=False), "average")
        groups = hierarchy.fcluster(tree, 1 - GROUPING_CORRELATION, "distance")
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        name = str(table.columns[members[likeness[np.ix_(members, members)].sum(axis=0).argmax()]])
        description = {
            "kind": "feature",
            "input": name + f" (+{len(members) - 1})" * (len(members) > 1),
            "members": ", ".join(map(str, table.columns[members])),
            "meaning": meaning_of(name),
        }
        yield description, partial(_swap_features, cases, table, members)


def _swap_features(
    cases: Cases, table: pd.DataFrame, members: np.ndarray, donors: np.ndarray
) -> Cases:
    values = table.to_numpy(copy=True)
    values[:, members] = values[np.ix_(donors, members)]
    return replace(cases, features=pd.DataFrame(values, table.index, table.columns))


def series_parts(cases: Cases) -> Iterator[ShuffledInput]:
    panel = cases.series
    assert panel is not None
    everything, lengths = np.ones(len(panel.values), bool), np.repeat(panel.lengths, panel.lengths)

    def part(
        kind: str, name: str, steps: np.ndarray, channels: slice = slice(None)
    ) -> ShuffledInput:
        return {"kind": kind, "input": name}, partial(_swap_steps, cases, panel, steps, channels)

    for i, name in enumerate(panel.variables if len(panel.variables) > 1 else ()):
        yield part("variable", str(name), everything, slice(i, i + 1))
    if panel.axis and panel.axis.has_dates:
        days = panel.axis.step_in_days()
        if days < 32 and days * panel.lengths.min() > 360:
            months = panel.axis.real_stamps(panel.ticks()).month.to_numpy()
            yield from (part("month", calendar.month_name[m], months == m) for m in range(1, 13))
    positions = np.arange(len(panel.values)) - np.repeat(panel.offsets[:-1], panel.lengths)
    stretches = positions * N_STRETCHES // lengths
    for stretch in np.unique(stretches):
        name = f"{stretch / N_STRETCHES:.0%} to {(stretch + 1) / N_STRETCHES:.0%} of the length"
        yield part("stretch", name, stretches == stretch)


def _swap_steps(
    cases: Cases, panel: Panel, steps: np.ndarray, channels: slice, donors: np.ndarray
) -> Cases:
    """Each series takes its donor's values at the marked steps, repeated if they are fewer."""
    marked = np.split(np.flatnonzero(steps), np.cumsum(steps)[panel.offsets[1:-1] - 1])
    values = panel.values.copy()
    for own, donor in zip(marked, donors, strict=True):
        if len(marked[donor]):
            values[own, channels] = panel.values[np.resize(marked[donor], len(own)), channels]
    return replace(cases, series=replace(panel, values=values))
