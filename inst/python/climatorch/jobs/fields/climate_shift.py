"""Fields whose climate is not that of training, such as a climate model's."""

from dataclasses import dataclass, replace

import numpy as np

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.parts import storable
from climatorch.io.fields import assemble, select
from climatorch.io.fields.axes import Field
from climatorch.samples.maps.layout import FieldLayout
from climatorch.samples.maps.maps import Maps
from climatorch.time.detection import axis_of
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


def read_reference(
    reference: Field, layout: FieldLayout, trained: np.ndarray, notes: Notes
) -> tuple[FieldLayout, Maps]:
    """A model's historical run, in its calendar, within the years of the steps `trained`."""
    field = assemble.standard(reference, notes, lazy=True)
    first, last = layout.axis.step_parts(trained)[:, 0]
    own = axis_of(select.require_dates(field))
    if (own.unit, own.step) == (layout.axis.unit, layout.axis.step):
        layout = replace(layout, axis=own)
    maps = layout.read(field)
    years = layout.axis.step_parts(maps.steps)[:, 0]
    if np.ptp(years) < FEWEST_YEARS:
        raise InputError(
            f"`reference` spans {years.min()} to {years.max()}, too little to show the model's "
            f"climate. Give its historical run, ideally for {first} to {last}."
        )
    is_shared = (first <= years) & (years <= last)
    if len(np.unique(years[is_shared])) > (last - first) / 2:
        return layout, maps.take(is_shared)
    notes.add(1, "`reference`", f"used whole, as it lacks most of the years {first} to {last}")
    return layout, maps
