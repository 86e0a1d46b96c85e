"""Smooth cycles of the year, the day and the week, as harmonic regressions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from climatorch.time import calendars
from climatorch.time.axis import TimeAxis
from climatorch.time.calendars import parts_of
from climatorch.time.cycles import CYCLE_DAYS, MIN_CYCLES_SEEN, year_fractions

MOST_HARMONICS = {"year": 4, "day": 4, "week": 3, "month": 2}
# Twelve months can have a mean each.
MOST_MONTHLY_HARMONICS = 6
MAX_ROWS = 20_000
# The chi-squared of a wave that is only noise averages 2. More shrinks weak cycles harder.
CHANCE_EVIDENCE = 3.0

# A wave is a product of harmonics, each given as a cycle and a multiple of its frequency.
Wave = tuple[tuple[str, int], ...]


def waves_for(cycles: list[str], axis: TimeAxis) -> tuple[Wave, ...]:
    """The harmonics that the step can show. The day's first two may change through the year."""
    waves: list[Wave] = []
    for cycle in cycles:
        steps = round(CYCLE_DAYS[cycle] / axis.step_in_days())
        most = MOST_MONTHLY_HARMONICS if steps == 12 else MOST_HARMONICS[cycle]
        waves += [((cycle, n),) for n in range(1, min(most, steps // 2) + 1)]
    if "year" in cycles:
        daily = [wave for wave in waves if wave[0] in (("day", 1), ("day", 2))]
        waves += [(*wave, ("year", sign)) for wave in daily for sign in (1, -1)]
    return tuple(waves)


class Seasons:
    """The sine and cosine of each wave at some ticks. Ticks of the same phase share a row."""

    def __init__(self, waves: tuple[Wave, ...], axis: TimeAxis, ticks: np.ndarray) -> None:
        self.codes, self.table = np.zeros(len(ticks), np.int32), np.zeros((1, 0), np.float32)
        cycles = sorted({cycle for wave in waves for cycle, _ in wave})
        self.steps = np.repeat(
            [max(CYCLE_DAYS[cycle] for cycle, _ in wave) / axis.step_in_days() for wave in waves], 2
        )
        if not waves:
            return
        codes, distinct = pd.factorize(ticks)
        phases = _phases(axis.real_stamps(distinct))
        keys = pd.factorize(sum(phases[cycle] * np.pi**at for at, cycle in enumerate(cycles)))[0]
        first = np.unique(keys, return_index=True)[1]
        angles = (
            2 * np.pi * np.column_stack([sum(n * phases[c][first] for c, n in w) for w in waves])
        )
        self.codes = keys.astype(np.int32)[codes]
        self.table = (
            np.dstack([np.sin(angles), np.cos(angles)]).reshape(len(first), -1).astype("f4")
        )

    def at(self, rows: Any) -> np.ndarray:
        return self.table[self.codes[rows]]

    def cycle(self, rows: Any, coefficients: np.ndarray) -> np.ndarray:
        codes = self.codes[rows]
        if codes.size > len(self.table):
            return (self.table @ coefficients)[codes]
        return self.table[codes] @ coefficients


def _phases(stamps: Any) -> dict[str, np.ndarray]:
    """To the day, and for the day to ten minutes, so that a long record has few distinct ones."""
    parts = parts_of(stamps)
    return {
        "year": year_fractions(parts),
        "month": (parts[:, 2] - 1) / 31,
        "week": np.asarray(stamps.dayofweek) / 7,
        "day": parts[:, 3] // 600 * 600 / calendars.SECONDS_PER_DAY,
    }


@dataclass(frozen=True)
class CycleFit:
    """A series as `level` + `slope` x step + its cycle, with autocorrelated noise.

    `variances` are those of the `coefficients`: infinite for a cycle that was not seen twice.
    `noise` is the deviation of what each step adds, and `step_size` the mean change in a step.
    """

    coefficients: np.ndarray
    variances: np.ndarray
    level: float
    slope: float
    noise: float
    step_size: float

    @classmethod
    def of(
        cls, values: np.ndarray, seasons: Seasons, first: int, prewhiten: bool = True
    ) -> "CycleFit":
        """`first` is the row of `seasons` at which the values start.

        Prewhitening (Cochrane-Orcutt) keeps a wandering level from passing for a cycle.
        """
        known = np.flatnonzero(~np.isnan(values))
        coefficients, variances = np.zeros(len(seasons.steps)), np.full(len(seasons.steps), np.inf)
        if len(known) < 4:
            return cls(coefficients, variances, values[known].mean() if len(known) else 0, 0, 0, 0)
        is_seen = len(known) >= MIN_CYCLES_SEEN * seasons.steps - 1
        picks = np.arange(1, len(known))
        if len(picks) > MAX_ROWS:
            picks = np.random.default_rng(0).choice(picks, MAX_ROWS, replace=False)
        rows = known[np.stack([picks, picks - 1])]
        lines = np.dstack([np.ones(rows.shape), rows / len(values)])
        (now, before), truth = (
            np.dstack([seasons.at(first + rows)[..., is_seen], lines]),
            values[rows],
        )
        solution, _ = _least_squares(now, truth[0])
        errors = truth - np.stack([now, before]) @ solution
        memory = np.clip(errors[0] @ errors[1] / max(errors[1] @ errors[1], 1e-300), 0, 0.999)
        design, whitened = now - memory * before, truth[0] - memory * truth[1]
        white, spreads = _least_squares(design, whitened)
        noise = np.sqrt(
            np.square(whitened - design @ white).sum() / max(1, len(picks) - len(white))
        )
        coefficients[is_seen] = (white if prewhiten else solution)[:-2]
        variances[is_seen] = spreads[:-2] * noise**2
        level, slope = solution[-2], solution[-1] / len(values)
        return cls(coefficients, variances, level, slope, noise, np.abs(truth[0] - truth[1]).mean())

    def shrunk(self, shared: np.ndarray) -> np.ndarray:
        """Each wave goes to the `shared` one, as far as it differs by no more than chance."""
        prior = shared * self.step_size
        gaps = np.square(self.coefficients - prior) / np.maximum(self.variances, 1e-300)
        evidence = np.repeat(gaps.reshape(-1, 2).sum(axis=1), 2)
        trust = np.maximum(0, 1 - CHANCE_EVIDENCE / np.maximum(evidence, 1e-9))
        return prior + trust * (self.coefficients - prior)


def shared_cycle(fits: list[CycleFit]) -> np.ndarray:
    """The median of the series' cycles, for a `step_size` of one. It takes three series."""
    table = pd.DataFrame(
        [
            np.where(np.isinf(f.variances), np.nan, f.coefficients / (f.step_size or np.nan))
            for f in fits
        ]
    )
    return table.median().where(table.count() > 2, 0).to_numpy(float)


def _least_squares(design: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Also the variances, for noise of variance one. The shortest wave may have no sine."""
    gram = design.T @ design
    inverse = np.linalg.inv(gram + 1e-11 * len(design) * np.eye(len(gram)))
    return inverse @ (design.T @ truth), inverse.diagonal()
