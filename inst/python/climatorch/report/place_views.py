"""What the maps of places show. R and matplotlib both draw these."""

from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import one_of, quoted
from climatorch.core.errors import InputError
from climatorch.io.fields import grids, select
from climatorch.scores.sheet import MODEL
from climatorch.time import calendars
from climatorch.time.parsing import date_parts

# The chances at which an outlook's shade deepens. Below the first, no tercile is favoured.
OUTLOOK_STEPS = (0.36, 0.4, 0.5, 0.6)
OUTLOOK_COLOURS = {
    "rain": ("#F6E8C3 #DFC27D #BF812D #7A4609", "#C7EAE5 #80CDC1 #35978F #01574F"),
    "temperature": ("#D1E5F0 #92C5DE #4393C3 #1B5490", "#FDDBC7 #F4A582 #D6604D #A01526"),
}
SKILL_NAMES = {
    "correlation": "Anomaly correlation",
    "rpss": "Ranked probability skill",
    "roc_area": "ROC area of the outer terciles",
    "rmse": "RMSE",
    "crps": "CRPS",
    "coverage": "Coverage of the 90% interval",
}
# Places are drawn as cells if they fill this share of the rows and columns that they span.
LEAST_FILL = 0.15
FEWEST_CELLS = 20


@dataclass(frozen=True)
class PlaceView:
    """`table` has `lon`, `lat` and `value`, which numbers the `colours` where there are any."""

    table: pd.DataFrame
    title: str
    legend: str
    is_signed: bool = False
    colours: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: pd.DataFrame, values: Any, *words: Any, **options: Any) -> "PlaceView":
        if not {"lat", "lon"} <= set(rows) or rows.lat.isna().all():
            raise InputError(
                "A map needs the places' positions. Fit on a field, or on a long table with `key`, "
                "`lat` and `lon`."
            )
        table = pd.DataFrame({"lon": rows.lon, "lat": rows.lat, "value": values}).dropna(
            subset=["lon", "lat"]
        )
        return cls(table.assign(lon=grids.unwrapped(table.lon.to_numpy())), *words, **options)

    @property
    def corners(self) -> np.ndarray | None:
        """(places, 4, lon and lat) where the places are the cells of a grid."""
        axes = [np.unique(self.table[name], return_inverse=True) for name in ("lon", "lat")]
        sizes = [len(centres) for centres, _ in axes]
        if min(sizes) < 2 or len(self.table) < max(FEWEST_CELLS, LEAST_FILL * sizes[0] * sizes[1]):
            return None
        halves = [np.median(np.diff(centres)) / 2 for centres, _ in axes]
        signs = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        return self.table[["lon", "lat"]].to_numpy()[:, None] + signs * halves


def skill_view(by_place: pd.DataFrame, metric: str, lead: Any = None) -> PlaceView:
    rows, lead = of_lead(by_place[by_place.model == MODEL], lead)
    name = SKILL_NAMES[one_of(metric, "metric", SKILL_NAMES)]
    is_signed = metric in ("correlation", "rpss")
    return PlaceView.of(rows, rows[metric], f"Held-out skill, lead {lead}", name, is_signed)


def outlook_view(
    predictions: pd.DataFrame, time: Any = None, lead: Any = None, colours: str = "rain"
) -> PlaceView:
    """The likeliest tercile, by default for the last time."""
    if "prob_below" not in predictions:
        raise InputError("An outlook needs the chances of terciles. Predict with `terciles`.")
    rows, lead = of_lead(predictions, lead)
    rows = rows[rows.member == rows.member.iloc[0]] if "member" in rows else rows
    times = rows.time.drop_duplicates().sort_values()
    if time is not None:
        times = times[select.in_period(calendars.dates_in(date_parts(times), "standard"), time)]
    rows = rows[rows.time == times.iloc[-1]]
    chances = rows[["prob_below", "prob_normal", "prob_above"]].to_numpy()
    depth, likeliest = (
        np.searchsorted(OUTLOOK_STEPS, chances.max(axis=1), "right"),
        chances.argmax(axis=1),
    )
    below, above = (
        one.split() for one in OUTLOOK_COLOURS[one_of(colours, "colours", OUTLOOK_COLOURS)]
    )
    steps = [f"{step:.0%}+" for step in OUTLOOK_STEPS]
    names = [
        *(f"Below, {one}" for one in steps[::-1]),
        "Equal chances",
        "Near normal",
        *(f"Above, {one}" for one in steps),
    ]
    shades = dict(zip(names, [*below[::-1], "#FFFFFF", "#D0D0D0", *above], strict=True))
    codes = np.where(depth == 0, 4, np.choose(likeliest, [4 - depth, 5, 5 + depth]))
    start, origin = (calendars.time_label(rows[name].iloc[0]) for name in ("time", "origin"))
    return PlaceView.of(
        rows, codes, f"Outlook for {start}, from {origin}", "Likeliest tercile", colours=shades
    )


def station_view(values: Any, time: Any = None, variable: Any = None) -> PlaceView:
    """Of an xarray at stations: by default the last time, and the first of each other axis."""
    if hasattr(values, "data_vars"):
        values = values[one_of(variable or next(iter(values)), "variable", list(values))]
    title = str(values.name)
    if "time" in values.dims:
        values = values.isel(
            time=slice(None) if time is None else select.in_period(values["time"].values, time)
        )
        title += f", {calendars.time_label(values['time'].values[-1])}"
    values = values.isel({dim: -(dim == "time") for dim in values.dims if dim != "place"})
    rows = values.rename("value").to_dataframe()
    return PlaceView.of(
        rows, rows.value, title, values.attrs.get("units", ""), "anomaly_base" in values.attrs
    )


def of_lead(table: pd.DataFrame, lead: Any) -> tuple[pd.DataFrame, Any]:
    """By default the shortest."""
    lead = table.lead.min() if lead is None else lead
    if not (table.lead == lead).any():
        raise InputError(f"There is no lead {lead}, only {quoted(table.lead.unique(), 24)}.")
    return table[table.lead == lead], lead


def coastline(west: float, east: float, south: float, north: float) -> pd.DataFrame:
    """The `lon` and `lat` of the coast in and just around a box. A row of NaN ends each line."""
    world = _world()
    points = pd.concat([world.assign(lon=world.lon + turn) for turn in (-360, 0, 360)])
    is_near = points.lon.between(west - 2, east + 2) & points.lat.between(south - 2, north + 2)
    return points.where(is_near)[is_near | is_near.shift(fill_value=False)]


@cache
def _world() -> pd.DataFrame:
    with (files("climatorch.io.examples") / "coastline.csv.gz").open("rb") as file:
        return pd.read_csv(file, compression="gzip")
