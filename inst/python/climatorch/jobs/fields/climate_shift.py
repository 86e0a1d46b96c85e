"""Noticing a field whose climate is clearly not that of training, as a climate model's is."""

from dataclasses import dataclass

import numpy as np

from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.samples.maps.layout import FieldLayout
from climatorch.samples.maps.maps import Maps
from climatorch.time.trends import year_numbers

FEWEST_YEARS = 3
# A mean this many times as far off as that of so many training years would be, is no chance.
CLEARLY = 2.5


@storable("usual_years")
@dataclass(frozen=True)
class UsualYears:
    """`sizes` has each channel's root mean square in a training year's mean map."""

    sizes: np.ndarray
    n_years: int

    @classmethod
    def of(cls, maps: Maps, layout: FieldLayout) -> "UsualYears":
        years = year_numbers(maps.steps, layout.axis)
        squares = [_mean_square(maps.take(years == year)) for year in np.unique(years)]
        return cls(np.sqrt(np.median(squares, axis=0)), len(squares))

    def note_shift(self, maps: Maps, layout: FieldLayout, notes: Notes) -> None:
        n_years = len(np.unique(year_numbers(maps.steps, layout.axis)))
        if min(n_years, self.n_years) >= FEWEST_YEARS:
            chance = self.sizes * np.sqrt(1 / n_years + 1 / self.n_years)
            names = np.array(list(layout.channels))[np.sqrt(_mean_square(maps)) > CLEARLY * chance]
            reason = (
                "with a mean climate clearly unlike that of training (for a climate model, give "
                "its historical run as `reference`)"
            )
            notes.add(len(names), "variable", reason, names)


def _mean_square(maps: Maps) -> np.ndarray:
    total = sum(block.values.sum(axis=0, dtype=float) for block in maps.blocks())
    return np.square(np.asarray(total) / len(maps.steps)).mean(axis=(1, 2))
