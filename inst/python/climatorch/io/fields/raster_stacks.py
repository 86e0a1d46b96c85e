"""Rasters with a file or a band for each date, as data sets whose values are still unread."""

import math
import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, counted, import_extra, shown
from climatorch.core.errors import InputError
from climatorch.core.files import file_stamp, require_unchanged
from climatorch.core.notes import Notes
from climatorch.io.fields.assemble import UNNAMED
from climatorch.io.fields.axes import xarray
from climatorch.io.fields.fill_values import DECLARED
from climatorch.io.rasters import declares_missing, named_bands, open_raster, read_masked
from climatorch.io.tables import is_table
from climatorch.time.parsing import as_stamps, has_dates

YEAR, MONTH, DAY = r"(?<!\d)((?:1[89]|2[01])\d\d)", r"(0[1-9]|1[0-2])", r"([0-3]\d)"
PIXELS_PER_CHUNK = 2**20
# How names hold dates, the most telling first. MODIS gives the day of the year.
DATE_FORMS = {
    rf"{YEAR}[-_.]?{MONTH}[-_.]?{DAY}(?!\d)": "%Y %m %d",
    rf"(?:A|doy){YEAR}([0-3]\d\d)(?!\d)": "%Y %j",
    rf"{YEAR}[-_.]?{MONTH}(?!\d)": "%Y %m",
    rf"{YEAR}(?![-_.]?\d)": "%Y",
}


@dataclass(frozen=True)
class _Header:
    path: str
    stamp: Any
    bands: tuple[str, ...]
    count: int
    coords: dict[str, np.ndarray]
    attrs: dict[str, Any]
    units: tuple[str | None, ...]
    encodings: list[dict[str, Any]]


def open_stack(paths: list[str], dates: Any, notes: Notes) -> list[tuple[str, Any]]:
    headers, given = [_header(path) for path in paths], _given_dates(dates)
    found, stems = _dates_in([Path(path).stem for path in paths])
    if given is not None and all(len(given) == header.count > 1 for header in headers):
        return [(h.path, _dataset(h, Path(h.path).stem, given)) for h in headers]
    if given is not None and len(given) != len(paths):
        raise InputError(
            f"`dates` has {counted(len(given), 'date')}, but there must be one for each of the "
            f"{counted(len(paths), 'file')}, or for each of the "
            f"{counted(headers[0].count, 'band')} of '{paths[0]}'."
        )
    days = found if given is None else given
    if days is not None and len(set(stems)) == len(set(days)) == len(paths) > 1:
        # Scenes differ in more than their date, such as in the satellite or the orbit.
        stems = [UNNAMED] * len(paths)
        notes.add(len(paths), "file", "taken as one variable, as each has a date of its own")
    opened = []
    for at, (header, stem) in enumerate(zip(headers, stems, strict=True)):
        own, rest = _dates_in(list(header.bands)) if given is None else (None, [])
        if own is not None and len(set(rest)) == 1:
            opened.append((header.path, _dataset(header, rest[0] or stem or UNNAMED, own)))
        else:
            day = None if days is None else days[at : at + 1]
            opened.append((header.path, _dataset(header, stem or UNNAMED, day)))
    return opened


def _given_dates(dates: Any) -> np.ndarray | None:
    if dates is None:
        return None
    if isinstance(dates, str | os.PathLike) and os.path.isfile(dates):
        dates = Path(dates).read_text("utf-8-sig").replace('"', "").split()
    stamps = as_stamps(dates.squeeze(axis=1) if is_table(dates) else as_list(dates), "dates")
    if not has_dates(stamps):
        raise InputError(f"`dates` must be dates, such as '2020-01-31', not {shown(dates)}.")
    return np.asarray(stamps.tz_localize(None) if getattr(stamps, "tz", None) else stamps)


def _dates_in(names: list[str]) -> tuple[np.ndarray | None, list[str]]:
    """The date in each name, if all have one in the same form, and the names without them."""
    for pattern, form in DATE_FORMS.items():
        matches = [match for name in names if (match := re.search(pattern, name))]
        if names and len(matches) == len(names) and (form != "%Y" or len(names) > 1):
            texts = [" ".join(match.groups()) for match in matches]
            if not (dates := pd.to_datetime(texts, format=form, errors="coerce")).hasnans:
                rests = (re.sub(rf"[-_.X]*{pattern}", "", name, count=1) for name in names)
                return dates.to_numpy(), [rest.strip("-_. ") for rest in rests]
    return None, names


def _header(path: str) -> _Header:
    try:
        with open_raster(os.path.abspath(path), "fields") as raster:
            grid = raster.transform
            if grid.is_identity or grid.b or grid.d:
                raise InputError(
                    f"'{path}' has no upright grid of positions. Warp it with GDAL or terra, or "
                    "give its values to as_field() with `lat` and `lon`."
                )
            coords = {
                "y": grid.f + grid.e * (np.arange(raster.height) + 0.5),
                "x": grid.c + grid.a * (np.arange(raster.width) + 0.5),
            }
            attrs = {"crs": raster.crs.to_wkt()} if raster.crs else {}
            attrs |= {DECLARED: "declared"} if declares_missing(raster) else {}
            encodings = [
                {"dtype": dtype, "scale_factor": scale, "add_offset": offset, "tile": _tile(raster)}
                for dtype, scale, offset in zip(
                    raster.dtypes, raster.scales, raster.offsets, strict=True
                )
            ]
            named = named_bands(raster), raster.count
            return _Header(path, file_stamp(path), *named, coords, attrs, raster.units, encodings)
    except OSError as error:
        raise InputError(f"'{path}' cannot be read as a raster: {error}") from error


def _tile(raster: Any) -> dict[str, int]:
    """What a lazy field reads at a time: whole blocks of the file, so none is decoded twice."""
    height, width = raster.block_shapes[0]
    width = min(raster.width, width * max(1, math.isqrt(PIXELS_PER_CHUNK) // width))
    return {
        "y": min(raster.height, height * max(1, PIXELS_PER_CHUNK // width // height)),
        "x": width,
    }


def _dataset(header: _Header, name: str, dates: np.ndarray | None) -> Any:
    """With a date for each band they are one variable, and otherwise a variable each."""
    every = list(range(1, header.count + 1))
    if header.count == (1 if dates is None else len(dates)):
        layers = {name: every}
    else:
        names = header.bands or [f"{name}_{band}" for band in every]
        layers = {name: [band] for name, band in zip(names, every, strict=True)}
    lazy = import_extra("climatorch.io.fields.lazy_values", "fields").lazy_values
    plane, variables = tuple(map(len, header.coords.values())), {}
    for label, bands in layers.items():
        read = partial(_read, os.path.abspath(header.path), header.stamp, bands)
        units = {"units": unit} if (unit := header.units[bands[0] - 1]) else {}
        values = lazy(read, (len(bands), *plane), np.float32)
        described = header.attrs | units, header.encodings[bands[0] - 1]
        variables[label] = xarray().Variable(("time", "y", "x"), values, *described)
    dataset = xarray().Dataset(variables, header.coords)
    return dataset.isel(time=0) if dates is None else dataset.assign_coords(time=dates)


def _read(
    path: str, stamp: Any, bands: list[int], times: slice, rows: slice, columns: slice
) -> np.ndarray:
    require_unchanged(path, stamp)
    try:
        with open_raster(path, "fields") as raster:
            window = rows.indices(raster.height)[:2], columns.indices(raster.width)[:2]
            values = read_masked(raster, bands[times], window)
            for layer, band in zip(values, bands[times], strict=True):
                if (scaling := (raster.scales[band - 1], raster.offsets[band - 1])) != (1, 0):
                    layer *= scaling[0]
                    layer += scaling[1]
    except OSError as error:
        raise InputError(f"'{path}' is damaged: {error.__cause__ or error}") from error
    return values[:, :: rows.step, :: columns.step]
