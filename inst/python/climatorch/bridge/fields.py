"""Fields for R, which holds each as an array and plain coordinates."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

import climatorch
from climatorch.core.checks import as_list, one_of
from climatorch.core.errors import DataNote
from climatorch.io.fields import assemble, building, grids, projections, select
from climatorch.io.fields.axes import Field
from climatorch.report.place_views import coastline, outlook_view, skill_view
from climatorch.time import calendars
from climatorch.time.parsing import date_parts

MODES = {"classification": "FieldClassifier", "regression": "FieldRegressor"}
FEW_VALUES = 10
MAX_DRAWN_CELLS = 50_000


def to_plain(field: Field) -> dict[str, Any]:
    # The positions of a lazy scene's pixels could fill the memory, and follow from its axes.
    ranks = (1,) if field.chunks is not None and "x" in field.coords else (1, 2)
    coords = {name: coord.values for name, coord in field.coords.items() if coord.ndim in ranks}
    if select.has_dates(field):
        coords["time"] = calendars.table_times(coords["time"])
    return {
        "values": field.values if field.chunks is None else None,
        "shape": list(field.shape),
        "dims": list(field.dims),
        "coords": {n: c if c.ndim == 2 else pd.DataFrame({n: c}) for n, c in coords.items()},
        "name": field.name,
        "attrs": {name: str(value) for name, value in field.attrs.items()},
        "calendar": calendars.calendar_of(field["time"].values if "time" in field.dims else []),
        "projection": projections.describe(field.attrs["crs"]) if "crs" in field.attrs else None,
        "made_as": assemble.made_as(field),
    }


def from_plain(plain: dict[str, Any]) -> Field:
    if plain.get("reading"):
        return climatorch.read_field(**plain["reading"])
    coords = {
        name: _plain_values(coord.iloc[:, 0]) if isinstance(coord, pd.DataFrame) else coord
        for name, coord in (plain["coords"] or {}).items()
    }
    units = coords.pop("units", None)
    if plain["calendar"] != "standard":
        coords["time"] = calendars.dates_in(date_parts(coords["time"]), plain["calendar"])
    field = building.labelled_array(np.asarray(plain["values"]), as_list(plain["dims"]), coords)
    field = field if units is None else field.assign_coords(units=("variable", units))
    return field.rename(plain["name"]).assign_attrs(plain["attrs"] or {})


def _plain_values(column: pd.Series) -> pd.Index:
    """R sends text and dates as codes, and knows no time without a zone."""
    values = pd.Index(column.tolist())
    return values.tz_convert(None) if getattr(values, "tz", None) else values


def forward(function: str, **arguments: Any) -> Any:
    """Call a public function that takes or gives fields."""
    result = getattr(climatorch, function)(**arguments)
    if function == "box_mean":
        return result.reset_index()
    return to_plain(result) if hasattr(result, "coords") else result


def build(field: Any, **options: Any) -> dict[str, Any]:
    return to_plain(building.as_field(field, **options))


def one_map(field: Field, **choice: Any) -> dict[str, Any]:
    chosen, title = assemble.one_map(field, **choice)
    shown = {"field": to_plain(chosen), "title": title}
    if not grids.is_curvilinear(chosen):
        return shown
    return shown | {"outlines": _outlines(*grids.outlines(chosen, MAX_DRAWN_CELLS))}


def place_map(kind: str, table: pd.DataFrame, **choice: Any) -> dict[str, Any]:
    view = skill_view(table, **choice) if kind == "skill" else outlook_view(table, **choice)
    shown = vars(view) | {"colours": list(view.colours.values()), "labels": list(view.colours)}
    if (corners := view.corners) is None:
        return shown
    return shown | {"outlines": _outlines(corners, view.table.value.to_numpy())}


def _outlines(corners: np.ndarray, values: np.ndarray) -> pd.DataFrame:
    cells = pd.DataFrame(corners.reshape(-1, 2), columns=["lon", "lat"])
    return cells.assign(cell=cells.index // 4, value=values.repeat(4))


def coast(box: list[float]) -> pd.DataFrame:
    return coastline(*box)


def enso_phase(table: pd.DataFrame, **options: Any) -> pd.DataFrame:
    index = table.set_index("date")["index"] if "date" in table else table["index"]
    return climatorch.enso_phase(index, **options).to_frame()


def estimator_for(labels: pd.DataFrame | None = None, mode: Any = None) -> str:
    """R has one function for both of the field models."""
    return MODES[one_of(mode or _mode_of(labels), "mode", MODES)]


def _mode_of(labels: pd.DataFrame | None) -> str:
    if labels is None:
        return "regression"
    targets = labels.drop(columns=["date", "member"], errors="ignore")
    if not all(types.is_numeric_dtype(t) and not types.is_bool_dtype(t) for t in targets.dtypes):
        return "classification"
    distinct = targets.stack().dropna().unique()
    if len(distinct) <= FEW_VALUES and (distinct % 1 == 0).all():
        warnings.warn(
            f"The target is numeric, so this is a regression. If its {len(distinct)} values are "
            'classes, give `mode = "classification"`.',
            DataNote,
            stacklevel=2,
        )
    return "regression"
