"""A simulator and its baselines on the same held-out steps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.tables import blocks as row_blocks
from climatorch.jobs.simulate.ensemble import Simulation
from climatorch.jobs.simulate.scales import SPREAD_FLOOR
from climatorch.samples.driven.layout import DriverLayout, Inputs
from climatorch.samples.driven.records import GaugedRecords
from climatorch.samples.driven.splits import Split
from climatorch.scores.numbers import (
    COVERED,
    CRPS,
    NUMBER_METRICS,
    SCORED_LEVELS,
    WIDTH,
    number_terms,
)
from climatorch.scores.sheet import MODEL, HeldOut, ScoreSheet
from climatorch.targets.quantiles import interval_levels
from climatorch.time.splits import time_blocks

MAX_KEPT_PREDICTIONS = 500_000
# The sheet "steps" holds these, and not terms to be summed: its scores need every fold's values.
STEP_VALUES = ("actual", "prediction", "coverage", "width", "crps")


@dataclass(frozen=True)
class SimulationScorer:
    records: GaugedRecords
    layout: DriverLayout
    inputs: Inputs
    simulation: Simulation
    baselines: dict[str, np.ndarray]
    level: float
    notes: Notes

    def held_out(self, split: Split) -> HeldOut:
        records, is_warm = self.records, self.inputs.age >= self.layout.warm_up
        is_tested = split.test_rows(records.series, records.ticks)
        is_measured = is_tested & records.measured.any(axis=1)
        reason = "not scored, for lying in the warm-up or having no driver"
        self.notes.add((is_measured & ~is_warm).sum(), "test step", reason)
        if not len(rows := np.flatnonzero(is_measured & is_warm)):
            raise InputError(
                f"A test part has no measured step after the warm-up of {self.layout.warm_up:,}. "
                "Test more, in fewer `folds`, or shorten `warm_up`."
            )
        points = {MODEL: self.simulation.point} | self.baselines
        points = {name: values[rows] for name, values in points.items()}
        places = records.series[rows]
        blocks = self._group_of(places) if split.is_by_place else self._time_blocks(rows)
        keys = pd.DataFrame({"sample": rows, "block": blocks})
        at, variables = np.nonzero(records.measured[rows])
        values = {
            name: np.column_stack([records.responses[rows][at, variables], own[at, variables]])
            for name, own in points.items()
        }
        values[MODEL] = np.hstack([values[MODEL], self._interval_terms(rows)[at, variables]])
        step_keys = pd.DataFrame(
            {
                "series": places[at],
                "variable": variables,
                "block": keys.block.to_numpy()[at],
                "by_place": split.is_by_place,
            }
        )
        return HeldOut(
            self._ranking(keys, rows, points),
            {"steps": ScoreSheet(step_keys, values, {})},
            self._predictions(np.flatnonzero(is_tested & records.present)),
        )

    def _group_of(self, places: np.ndarray) -> np.ndarray:
        return pd.factorize(self.records.group_names(), sort=True)[0][places]

    def _time_blocks(self, rows: np.ndarray) -> np.ndarray:
        """Named by their first tick, so that those of different folds stay apart."""
        ticks = self.records.ticks[rows]
        codes = time_blocks(self.inputs.steps[rows], 1, memory=self.layout.warm_up // 2)
        return pd.Series(ticks).groupby(codes).transform("min").to_numpy()

    def _interval_terms(self, rows: np.ndarray) -> np.ndarray:
        levels = [*interval_levels(self.level), *SCORED_LEVELS]
        pieces = (rows[part] for part in row_blocks(len(rows), 50_000))
        return np.concatenate(
            [
                number_terms(
                    self.records.responses[own],
                    self.simulation.point[own],
                    self.simulation.quantiles(levels, own),
                )[..., [COVERED, WIDTH, CRPS]]
                for own in pieces
            ]
        )

    def _ranking(
        self, keys: pd.DataFrame, rows: np.ndarray, points: dict[str, np.ndarray]
    ) -> ScoreSheet:
        """Several places or targets have no unit in common but their own spreads."""
        actual, is_measured = self.records.responses[rows], self.records.measured[rows]
        is_scaled = actual.shape[1] > 1 or len(self.records.names) > 1
        units = np.ones(1)
        if is_scaled:
            spreads = (
                pd.DataFrame(actual).groupby(self.records.series[rows]).transform("std").fillna(0)
            )
            units = (spreads + SPREAD_FLOOR * spreads[spreads > 0].median().fillna(1)).to_numpy()
        terms = {}
        for name, point in points.items():
            errors = np.nan_to_num(np.abs(point - actual) / units)
            terms[name] = np.stack([is_measured, errors, errors**2], axis=-1).sum(axis=1)
        return ScoreSheet(keys, terms, {"scaled " * is_scaled + "rmse": NUMBER_METRICS["rmse"]})

    def _predictions(self, rows: np.ndarray) -> pd.DataFrame:
        """They travel with the fit, so of very many only the latest are kept."""
        records, targets = self.records, self.layout.roles.targets
        share = min(1, MAX_KEPT_PREDICTIONS / (len(rows) * len(targets)))
        kept = rows[
            records.ticks[rows] >= np.quantile(records.ticks[rows], 1 - share, method="lower")
        ]
        self.notes.add(
            len(rows) - len(kept), "early test step", "left out of the predictions' table"
        )
        values = simulated_columns(self.simulation, kept, self.level)
        is_warm = self.inputs.age[kept] >= self.layout.warm_up
        return records.long(
            kept, targets, **values, is_warm=is_warm, actual=records.responses[kept]
        )


def simulated_columns(
    simulation: Simulation, rows: np.ndarray, level: float
) -> dict[str, np.ndarray]:
    bounds, point = simulation.quantiles(interval_levels(level), rows), simulation.point[rows]
    return {
        "prediction": point,
        "lower": np.minimum(bounds[..., 0], point),
        "upper": np.maximum(bounds[..., 1], point),
    }
