"""What a missing input, filled from the past, adds to a forecast's error."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from climatorch.core.parts import storable
from climatorch.jobs.forecast.intervals.outputs import Forecasts
from climatorch.jobs.forecast.shuffles import variable_swaps
from climatorch.scores.shuffles import other_rows
from climatorch.training.windows import WindowSource

AGES = 2 ** np.arange(11)
WINDOWS_TRIED = 128
ROWS_FOR_DRIFT = 5000


@storable("staleness")
@dataclass(frozen=True)
class Staleness:
    """`effects` (variables, leads, targets) is the squared mean change in a forecast when a
    variable comes from another time. `drifts` is each variable's share of that at each of `ages`.
    """

    effects: np.ndarray
    ages: np.ndarray
    drifts: np.ndarray

    @classmethod
    def fit(
        cls, source: WindowSource, predictor: Any, origins: np.ndarray, leads: np.ndarray
    ) -> "Staleness":
        timeline, rng = source.timeline, np.random.default_rng(0)
        rows = rng.permutation(origins)[:ROWS_FOR_DRIFT]
        inputs = source.arrays(rows[:WINDOWS_TRIED])
        donors, whole = other_rows(len(inputs[0]), rng), predictor.from_windows(*inputs)
        effects = np.zeros((timeline.n_variables, len(leads), timeline.n_targets), np.float32)
        for position, swap in variable_swaps(timeline, inputs).items():
            changes = (predictor.from_windows(*swap(donors)) - whole)[..., whole.shape[-1] // 2]
            effects[position] = 2 / np.pi * np.square(changes[:, leads - 1]).mean(axis=0)
        values = timeline.panel.values[:, : timeline.n_variables]
        first = timeline.panel.offsets[timeline.panel.series_of(rows)]
        gaps = [
            np.square(values[rows] - values[np.maximum(rows - age, first)]).mean(0) for age in AGES
        ]
        drifts = np.maximum.accumulate(gaps) / (2 * values[rows].var(axis=0) + 1e-9)
        return cls(effects, np.append(0, AGES), np.pad(drifts.T.clip(max=1), ((0, 0), (1, 0))))

    def variances(self, at: Forecasts, own_leads: np.ndarray) -> Any:
        """(origins, leads), scaled. `own_leads` are those of `effects`."""
        timeline, total = at.timeline, 0.0
        first_future = timeline.n_variables - len(timeline.layout.roles.future)
        for position, seen in timeline.rows_with_values.items():
            rows = (
                timeline.lead_rows(at.origins, at.leads)
                if position >= first_future
                else at.origins[:, None]
            )
            last = seen[np.searchsorted(seen, rows, side="right") - 1]
            ages = np.where(last < timeline.panel.offsets[at.series, None], np.inf, rows - last)
            effect = np.interp(at.leads, own_leads, self.effects[position, :, at.target])
            total = total + effect * np.interp(ages, self.ages, self.drifts[position])
        return total
