"""Where a field model's target lies: at one place, at stations, or in the cells of a grid."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.parts import storable
from climatorch.io.fields import assemble, grids, units
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.tables import series_names


@storable("places")
@dataclass(frozen=True)
class Places:
    """`table` has `place` and, if known, `lat` and `lon`. For a lone series it has no columns.

    On a `grid`, which holds the dimensions and values of each coordinate, it has the flat `cell`.
    """

    table: pd.DataFrame
    grid: dict[str, Any] | None = None
    units: str = ""
    crs: str = ""

    @classmethod
    def one(cls) -> "Places":
        return cls(pd.DataFrame())

    @classmethod
    def of_grid(cls, field: Field) -> "Places":
        lat, lon = (one.ravel() for one in grids.centres(field["lat"].values, field["lon"].values))
        names = assemble.cell_names(lat, lon, assemble.name_digits(field))
        coords = [name for name in ("lat", "lon", "y", "x") if name in field.coords]
        return cls(
            pd.DataFrame({"place": names, "lat": lat, "lon": lon, "cell": np.arange(len(lat))}),
            {name: (tuple(field[name].dims), field[name].values) for name in coords},
            units.of(field),
            field.attrs.get("crs", ""),
        )

    def __len__(self) -> int:
        return max(1, len(self.table))

    @property
    def is_one(self) -> bool:
        return "place" not in self.table

    @property
    def names(self) -> pd.Index:
        return pd.Index([""] if self.is_one else series_names(pd.Index(self.table["place"])))

    def take(self, chosen: Any) -> "Places":
        if self.is_one:
            return self
        return replace(self, table=self.table.iloc[chosen].reset_index(drop=True))

    def columns(self, rows: np.ndarray) -> pd.DataFrame:
        """What a table of results says of the place in each of its rows."""
        if self.is_one:
            return pd.DataFrame(index=range(len(rows)))
        return self.table.filter(["place", "lat", "lon"]).iloc[rows].reset_index(drop=True)

    def as_array(self, values: np.ndarray, leading: dict[str, Any]) -> Any:
        """From (..., places), whose other axes have the coordinates `leading`."""
        if self.is_one:
            return xarray().DataArray(values[..., 0], leading, list(leading))
        if self.grid is None:
            coords = {name: ("place", column.to_numpy()) for name, column in self.table.items()}
            return xarray().DataArray(values, leading | coords, [*leading, "place"])
        (lat_dims, lat), (_, lon) = self.grid["lat"], self.grid["lon"]
        shape = grids.centres(lat, lon)[0].shape
        cells = np.full((*values.shape[:-1], shape[0] * shape[1]), np.nan, np.float32)
        cells[..., self.table["cell"]] = values
        return xarray().DataArray(
            cells.reshape(*values.shape[:-1], *shape),
            leading | self.grid,
            [*leading, *(lat_dims if lat.ndim == 2 else ("lat", "lon"))],
            attrs={"crs": self.crs} if self.crs else {},
        )

    def facts(self) -> dict[str, Any]:
        kind = "stations" if self.grid is None else "cells of a grid"
        return {} if self.is_one else {"Places": f"{len(self):,} {kind}"}
