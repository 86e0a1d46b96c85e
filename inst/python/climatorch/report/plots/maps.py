"""Maps of fields, and of a field model's skill and outlooks at stations or on a grid."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from climatorch.io.fields import assemble, grids
from climatorch.jobs.cases.maps.result import Map
from climatorch.report.place_views import (
    PlaceView,
    coastline,
    outlook_view,
    skill_view,
    station_view,
)

MAX_DRAWN_CELLS = 150_000
MASKED = "#BBBBBB"


def field_map(
    ax: Axes,
    field: Any,
    time: Any = None,
    variable: Any = None,
    level: Any = None,
    member: Any = None,
) -> None:
    if "place" in field.dims:
        _shade(ax, station_view(field, time, variable))
        return
    field = field.isel(lead=0, drop=True) if "lead" in field.dims else field
    chosen, title = assemble.one_map(assemble.crop_field(field), time, variable, level, member)
    scale: dict[str, Any] = {"cmap": "viridis"}
    if "anomaly_base" in chosen.attrs:
        limit = float(abs(chosen).max())
        scale = {"cmap": "RdBu_r", "norm": Normalize(-limit, limit)}
    if grids.is_curvilinear(chosen):
        mesh = _cells(ax, *grids.outlines(chosen, MAX_DRAWN_CELLS), **scale)
    else:
        mesh = ax.pcolormesh(chosen["lon"], chosen["lat"], chosen.values, **scale)
        ax.set_facecolor(MASKED)
    frame_map(ax, mesh, title, chosen.attrs.get("units", ""))


def predicted_map(ax: Axes, result: Map) -> None:
    """On the raster's own grid."""
    classes, shading = result.classes.dropna(subset="code"), dict[str, Any]()
    if len(classes):
        shading = {
            "cmap": ListedColormap(list(classes.colour)),
            "vmin": 0.5,
            "vmax": len(classes) + 0.5,
        }
    factor, units = (1000, "km") if result.units == "m" else (1, result.units)
    mesh = ax.pcolormesh(
        result.x / factor, result.y / factor, result.values, rasterized=True, **shading
    )
    ax.set(aspect="equal", xlabel=f"East ({units})", ylabel=f"North ({units})", facecolor="white")
    if len(classes):
        keys = [Patch(color=colour) for colour in classes.colour]
        ax.legend(
            keys,
            classes["class"],
            title=result.name,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
        )
    else:
        ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.03, 1)), label=result.name)


def skill_map(ax: Axes, table: pd.DataFrame, metric: str = "correlation", lead: Any = None) -> None:
    _shade(ax, skill_view(table, metric, lead))


def outlook_map(
    ax: Axes, table: pd.DataFrame, time: Any = None, lead: Any = None, colours: str = "rain"
) -> None:
    view = outlook_view(table, time, lead, colours)
    edges = np.arange(len(view.colours) + 1) - 0.5
    shading = {
        "cmap": ListedColormap(list(view.colours.values())),
        "norm": BoundaryNorm(edges, len(view.colours)),
    }
    bar = frame_map(ax, _places(ax, view, **shading), view.title, view.legend)
    bar.set_ticks(range(len(view.colours)), labels=list(view.colours))
    bar.minorticks_off()


def _shade(ax: Axes, view: PlaceView) -> None:
    limit = np.nanmax(np.abs(view.table.value), initial=1e-9)
    scale = (
        {"cmap": "RdBu_r", "norm": Normalize(-limit, limit)}
        if view.is_signed
        else {"cmap": "viridis"}
    )
    frame_map(ax, _places(ax, view, **scale), view.title, view.legend)


def _places(ax: Axes, view: PlaceView, **scale: Any) -> Any:
    table = view.table
    if view.corners is not None:
        return _cells(ax, view.corners, table.value.to_numpy(), **scale)
    size = np.clip(12_000 / len(table), 4, 150)
    ax.margins(0.08)
    return ax.scatter(
        table.lon, table.lat, size, table.value, edgecolors="#555555", lw=0.3, zorder=3, **scale
    )


def _cells(ax: Axes, corners: np.ndarray, values: np.ndarray, cmap: Any, norm: Any = None) -> Any:
    colours = colormaps.get_cmap(cmap).with_extremes(bad=MASKED)
    mesh = PolyCollection(
        list(corners), array=values, cmap=colours, norm=norm, antialiased=False, lw=0
    )
    ax.add_collection(mesh)
    ax.autoscale(tight=True)
    return mesh


def frame_map(ax: Axes, drawn: Any, title: str, legend: str) -> Any:
    """Add the coast, degrees and a colour bar, which is returned."""
    (west, east), (south, north) = ax.get_xlim(), ax.get_ylim()
    coast = coastline(west, east, south, north)
    ax.plot(coast.lon, coast.lat, color="#222222", lw=0.5)
    stretch = 1 / np.cos(np.deg2rad(min(abs(south + north) / 2, 60)))
    ax.set(title=title, aspect=stretch, xlim=(west, east), ylim=(south, north))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 3, 6, 10]))
    ax.xaxis.set_major_formatter(lambda east, _: _degrees((east + 180) % 360 - 180, "WE"))
    ax.yaxis.set_major_formatter(lambda north, _: _degrees(north, "SN"))
    # An inset keeps the bar as tall as the map, whatever the map's shape.
    return ax.figure.colorbar(drawn, cax=ax.inset_axes((1.03, 0, 0.03, 1)), label=legend)


def _degrees(value: float, sides: str) -> str:
    return f"{abs(value):g}°{sides[int(value > 0)] if value % 180 else ''}"
