"""The grid, variables and time step that a field model reads."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from climatorch.core import memory
from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.io.fields import assemble, grids, projections, select, units
from climatorch.io.fields.axes import Field, xarray
from climatorch.samples.maps.disk import DiskMaps
from climatorch.samples.maps.maps import Maps
from climatorch.time import calendars
from climatorch.time.axis import TimeAxis
from climatorch.time.detection import axis_of
from climatorch.time.parsing import date_parts

OWNER = "the model's training field"
ANOMALY_CURE = (
    "Take anomalies() in the same way, with the training field as `reference`, or fit on the raw "
    "field."
)


@storable("field_layout")
@dataclass(frozen=True)
class FieldLayout:
    """What a new field must match. Nothing here is learned from values.

    `anomaly_periods` is empty for raw values. For anomalies it has the first and last date of the
    base period and, if one was removed, of the trend.
    """

    channels: dict[str, str]
    lat: np.ndarray
    lon: np.ndarray
    axis: TimeAxis
    anomaly_periods: tuple[tuple[str, ...], ...]
    crs: str = ""
    y: np.ndarray | None = None
    x: np.ndarray | None = None

    @classmethod
    def of(cls, field: Field) -> "FieldLayout":
        parts = assemble.split_channels(field)
        channels = {name: units.of(parts[name]) for name in sorted(parts)}
        axis = axis_of(select.require_dates(field))
        grid = field["lat"].values, field["lon"].values
        projected = (field[name].values if name in field.coords else None for name in ("y", "x"))
        crs = field.attrs.get("crs", "")
        return cls(channels, *grid, axis, assemble.anomaly_periods(field), crs, *projected)

    @property
    def is_raw(self) -> bool:
        return not self.anomaly_periods

    @property
    def is_detrended(self) -> bool:
        return len(self.anomaly_periods) > 1

    @property
    def made_as(self) -> str:
        return assemble.describe_values(self.anomaly_periods)

    def facts(self) -> dict[str, Any]:
        grid = f"{len(self.lat)} latitudes by {len(self.lon)} longitudes"
        if self.lat.ndim == 2:
            system = projections.describe(self.crs) if self.crs else "curvilinear"
            grid = f"{len(self.lat)} rows by {self.lat.shape[1]} columns, {system}"
        return {
            "Variables": list(self.channels),
            "Values": self.made_as,
            "Grid": grid,
            "Time step": self.axis,
        }

    def as_field(self, values: np.ndarray) -> Field:
        """From (channels, rows, columns)."""
        dims = ("y", "x") if self.lat.ndim == 2 else ("lat", "lon")
        coords: dict[str, Any] = {"lat": self.lat, "lon": self.lon}
        if self.lat.ndim == 2:
            coords = {name: (dims, one) for name, one in coords.items()}
            coords |= {} if self.y is None else {"y": self.y, "x": self.x}
        crs = {"crs": self.crs} if self.crs else {}
        return assemble.stack_variables(
            [
                xarray().DataArray(
                    one.astype(np.float32), coords, dims, name, {"units": unit} | crs
                )
                for one, (name, unit) in zip(values, self.channels.items(), strict=True)
            ]
        )

    def read(self, field: Field) -> Maps:
        steps = self._steps(select.require_dates(field))
        if assemble.anomaly_periods(field) != self.anomaly_periods:
            cure = "Give it the raw field." if self.is_raw else ANOMALY_CURE
            raise InputError(
                f"The field holds {assemble.made_as(field)}, but the model was fitted on "
                f"{self.made_as}. {cure}"
            )
        values = np.stack(self._channels(grids.on_grid(field, self.lat, self.lon, OWNER)), axis=-3)
        names = field["member"].values.tolist() if "member" in field.dims else None
        n_members = len(names or [0])
        members = np.repeat(np.arange(n_members), len(steps))
        return Maps(_one_map_each(values), members, np.tile(steps, n_members), names)

    def _steps(self, times: Any) -> np.ndarray:
        parts = date_parts(times)
        steps = self.axis.steps_at(parts)
        calendar = "standard" if self.axis.unit == "month" else calendars.calendar_of(times)
        # Two or three scattered dates do not show a step.
        is_coarser = len(steps) > 3 and np.diff(steps).min() > 1
        if is_coarser or (np.diff(steps) == 0).any() or calendar != self.axis.calendar:
            own = axis_of(times) if len(times) > 1 else f"the {calendar} calendar"
            raise InputError(
                f"The field has a time step of {own}, but the model was fitted on a step of "
                f"{self.axis}. Bring the field to that step."
            )
        return steps

    def _channels(self, field: Field) -> list[np.ndarray]:
        parts = assemble.split_channels(field)
        if len(parts) == len(self.channels) == 1 and assemble.UNNAMED in (*parts, *self.channels):
            parts = dict(zip(self.channels, parts.values(), strict=True))
        if absent := [name for name in self.channels if name not in parts]:
            raise InputError(f"The field has no {quoted(absent)}, only {quoted(parts)}.")
        return [units.values_in(to, parts[name], name, OWNER) for name, to in self.channels.items()]


def _one_map_each(values: Any) -> Any:
    """Join the member and time axes. A Dask array is read now only if it fits in memory."""
    if isinstance(values, np.ndarray):
        return values.reshape(-1, *values.shape[-3:])
    values = np.concatenate(list(values)) if values.ndim == 5 else values
    fits = values.nbytes <= memory.budget()
    return values.compute(scheduler="synchronous") if fits else DiskMaps.of(values)
