"""A field regressor's forecasts from some origins, as tables, fields or samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.io.fields import assemble
from climatorch.io.fields.axes import xarray
from climatorch.samples.maps.labels import keys_of
from climatorch.samples.maps.maps import Maps
from climatorch.samples.maps.places import Places
from climatorch.targets.places.climate import PlaceClimate, SeasonalClimate
from climatorch.targets.places.columns import column_means, place_blocks
from climatorch.targets.places.target import Distribution, PlaceTarget
from climatorch.targets.places.wetness import Wetness
from climatorch.time.axis import TimeAxis

MAX_ROWS = 50_000_000
Describe = Callable[[Distribution, SeasonalClimate], dict[str, np.ndarray]]


@dataclass(frozen=True)
class PlaceForecasts:
    """`keys` has a row for each origin and lead, and `outputs` is (origins, leads, scores)."""

    target: PlaceTarget
    places: Places
    axis: TimeAxis
    leads: tuple[int, ...]
    maps: Maps
    origins: np.ndarray
    keys: pd.DataFrame
    outputs: np.ndarray

    @cached_property
    def _times(self) -> list[tuple[np.ndarray, np.ndarray]]:
        steps = (self.maps.steps[self.origins] + lead for lead in self.leads)
        return [(one, self.axis.step_parts(one)) for one in steps]

    def at(
        self, lead: int, places: Any, rows: Any = slice(None)
    ) -> tuple[Distribution, SeasonalClimate]:
        """`lead` is a position among the leads."""
        steps, parts = self._times[lead]
        return self.target.forecast(
            lead, self.outputs[rows, lead], steps[rows], parts[rows], places
        )

    def arrays(self, describe: Describe, chosen: np.ndarray, dtype: Any = float) -> dict[str, Any]:
        """Each of the columns that `describe` gives, as (origins, leads, chosen places)."""
        found: dict[str, np.ndarray] = {}
        for at, block in self._pieces(len(chosen)):
            for name, values in describe(*self.at(at, chosen[block])).items():
                if name not in found:
                    found[name] = np.empty((*self.outputs.shape[:2], len(chosen)), dtype)
                found[name][:, at, block] = values
        return found

    def points(self, chosen: np.ndarray) -> np.ndarray:
        return self.arrays(lambda forecast, _: {"point": forecast.point}, chosen)["point"]

    def without_bias(self) -> PlaceTarget:
        """The target under which these forecasts have, at each place, the mean of training.

        A climate model whose weather varies too much gives too much rain, even around a right mean.
        """
        climates = []
        for block in place_blocks(len(self.places), len(self.origins)):
            forecast, season = self.at(0, block)
            climate, own = self.target.climate.take(block), column_means(forecast.point)
            usual = column_means(season.means + 0 * forecast.point)
            if isinstance(self.target.errors, Wetness):
                climates.append(climate.changed(np.where(own > 0, usual / own.clip(1e-30), 1), 0))
            else:
                climates.append(climate.changed(1, np.nan_to_num(usual - own)))
        return replace(self.target, climate=PlaceClimate.joined(climates))

    def sample(self, rng: np.random.Generator) -> np.ndarray:
        """(origins, leads, places)"""
        keys = keys_of(self.maps.members[self.origins], self.maps.steps[self.origins])
        assert self.target.dependence is not None
        values = self.target.dependence.draw(keys, rng).astype(float)
        for at, block in self._pieces(len(self.places)):
            values[:, at, block] = self.at(at, block)[0].at(values[:, at, block])
        return values

    def require_rows(self, n_each: int = 1) -> None:
        if (n_rows := n_each * len(self.keys) * len(self.places)) > MAX_ROWS:
            raise InputError(
                f"That would be a table of {n_rows:,} rows, and the limit is {MAX_ROWS:,}. Give "
                "fewer maps at a time, or use predict_field()."
            )

    def table(self, arrays: dict[str, np.ndarray], chosen: np.ndarray) -> pd.DataFrame:
        """A row for each place, origin and lead, unless the first array is NaN there."""
        flat = {name: one.reshape(len(self.keys), -1).T.ravel() for name, one in arrays.items()}
        kept = np.flatnonzero(~np.isnan(next(iter(flat.values()))))
        places, rows = np.divmod(kept, len(self.keys))
        keys = self.keys.iloc[rows].reset_index(drop=True)
        return (
            self.places.columns(chosen[places])
            .join(keys)
            .assign(**{name: values[kept] for name, values in flat.items()})
        )

    def dataset(self, describe: Describe) -> Any:
        """By the time that is forecast. `lead` is an axis only where there are several."""
        assemble.require_room(len(self.keys) * len(self.places))
        arrays = self.arrays(describe, np.arange(len(self.places)), np.float32)
        steps, members = self.maps.steps[self.origins], self.maps.members[self.origins]
        times, positions = np.unique(steps[:, None] + self.leads, return_inverse=True)
        names, variables = self.maps.member_names, {}
        coords = {"lead": list(self.leads), "member": names or [0]}
        coords["time"] = self.axis.stamps(self.axis.step_ticks(times))
        for name in list(arrays):
            values = np.full((*map(len, coords.values()), len(self.places)), np.nan, np.float32)
            values[
                np.arange(len(self.leads)), members[:, None], positions.reshape(len(steps), -1)
            ] = arrays.pop(name)
            units = "1" if name.startswith("prob_") else self.places.units
            variables[name] = self.places.as_array(values, coords).assign_attrs(units=units)
        single = ["member"] * (names is None) + ["lead"] * (len(self.leads) == 1)
        return xarray().Dataset(variables).squeeze(single, drop=True)

    def _pieces(self, n_places: int) -> Iterator[tuple[int, slice]]:
        blocks = place_blocks(n_places, len(self.origins))
        return ((at, block) for at in range(len(self.leads)) for block in blocks)
