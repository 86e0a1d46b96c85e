"""Joining the files that divide one variable by date or by ensemble member."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import assemble, grids, select, units
from climatorch.io.fields.axes import Field, xarray
from climatorch.io.fields.fill_values import masked
from climatorch.io.missing import Codes
from climatorch.time.detection import tidy_times

# The array that each file holds.
Pieces = dict[str, Field]
WORD_BREAKS = r"([^A-Za-z0-9]+)"


def in_period(pieces: Pieces, period: Any) -> Pieces:
    """Tidy the times of all files together: one alone may not show that they are monthly."""
    if undated := [p for p, piece in pieces.items() if not select.has_dates(piece, even_one=True)]:
        if len(pieces) > 1 or period is not None:
            raise InputError(
                f"'{undated[0]}' has no real dates to select or join by. Read it alone, or give "
                "`dates` if it is a raster."
            )
        return pieces
    every = [np.atleast_1d(piece["time"].values) for piece in pieces.values()]
    if len({own.dtype.kind for own in every}) > 1:
        every = [
            own.astype("datetime64[s]").astype(object) if own.dtype.kind == "M" else own
            for own in every
        ]
    times = np.asarray(tidy_times(np.concatenate(every)))
    inside = select.in_period(times, (None, None) if period is None else period)
    dated: Pieces = {}
    start = 0
    for (path, piece), own in zip(pieces.items(), every, strict=True):
        rows, start = slice(start, start + len(own)), start + len(own)
        if "time" not in piece.dims:
            dated |= {path: piece.assign_coords(time=times[rows][0])} if inside[rows][0] else {}
        elif inside[rows].any():
            piece = piece.assign_coords(time=times[rows])
            dated[path] = grids.take(piece, "time", np.flatnonzero(inside[rows]))
    return dated


def joined(pieces: Pieces, stated_members: dict[str, Any], codes: Codes, notes: Notes) -> Field:
    pieces = _alike({path: masked(piece, notes, codes) for path, piece in pieces.items()})
    groups = defaultdict(list)
    for path, member in _members(pieces, stated_members, notes).items():
        groups[member].append(pieces[path])
    fields = [assemble.finished(_along(group, "time"), notes) for group in groups.values()]
    if len(fields) > 1:
        fields = [f.assign_coords(member=name) for name, f in zip(groups, fields, strict=True)]
    return assemble.with_time_axis(_along(fields, "member"))


def _along(fields: list[Field], dim: str) -> Field:
    if len(fields) == 1:
        return fields[0]
    for name in {"member", "level"} - {dim}:
        if not all(name in field.coords for field in fields):
            fields = [field.drop_vars(name, errors="ignore") for field in fields]
    return xarray().concat(fields, dim, coords="minimal", compat="override", join="outer")


def _alike(pieces: Pieces) -> Pieces:
    """On the first file's grid, and in its units."""
    (first_path, first), *others = pieces.items()
    owner, alike = f"'{first_path}'", {first_path: assemble.with_time_axis(first)}
    wanted = str(first.attrs.get("units", ""))
    if any(piece.attrs.get("units", "") != wanted for _, piece in others):
        wanted = units.of(first)
    for path, piece in others:
        if _layout(piece) != _layout(first):
            raise InputError(f"'{path}' has {_layout(piece)}, but {owner} {_layout(first)}.")
        levels = [np.sort(p["level"].values, None) for p in (piece, first) if "level" in p.coords]
        if len(levels) == 2 and not np.array_equal(levels[0].astype("f4"), levels[1].astype("f4")):
            raise InputError(
                f"'{path}' is at level {quoted(levels[0])}, but {owner} at {quoted(levels[1])}. "
                "Read the files of one level at a time, or choose a `level` that all have."
            )
        piece = grids.like(piece, first, owner)
        piece = piece.copy(data=units.values_in(wanted, piece, path, owner), deep=False)
        alike[path] = assemble.with_time_axis(piece)
    return alike


def _layout(piece: Field) -> str:
    return ", ".join(f"{size} {dim}" for dim, size in piece.sizes.items() if dim != "time")


def _members(pieces: Pieces, stated: dict[str, Any], notes: Notes) -> dict[str, Any]:
    """Each file's member: by its coordinate or attributes, or else by its name."""
    one: dict[str, Any] = dict.fromkeys(pieces)
    if len(pieces) == 1 or any("member" in piece.dims for piece in pieces.values()):
        return one
    own = {path: p["member"].item() for path, p in pieces.items() if "member" in p.coords}
    for labels in (own, stated):
        if set(labels) >= set(pieces) and len({labels[path] for path in pieces}) > 1:
            return {path: labels[path] for path in pieces}
    by_dates = defaultdict(list)
    for path, piece in pieces.items():
        by_dates[tuple(piece["time"].values[[0, -1]])].append(path)
    if min(map(len, by_dates.values())) == 1:
        return one
    names = [_differing_words(paths) for paths in by_dates.values()]
    first, second, *_ = (pieces[path].isel(time=-1).variable for path in names[0])
    if any(set(n.values()) != set(names[0].values()) for n in names) or first.equals(second):
        return one
    reason = "taken from files that have the same dates"
    notes.add(len(names[0]), "ensemble member", reason, list(names[0].values()))
    return {path: name for group in names for path, name in group.items()}


def _differing_words(paths: list[str]) -> dict[str, str]:
    words = [re.split(WORD_BREAKS, path) for path in paths]
    start = _n_shared(words)
    end = _n_shared([own[start:][::-1] for own in words])
    return {
        p: "".join(own[start : len(own) - end]) or Path(p).stem
        for p, own in zip(paths, words, strict=True)
    }


def _n_shared(lists: list[list[str]]) -> int:
    alike = [len(set(column)) == 1 for column in zip(*lists, strict=False)]
    return [*alike, False].index(False)
