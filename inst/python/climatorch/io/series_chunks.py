"""The series of a field or a Parquet data set, in chunks that are read one at a time."""

import glob
import itertools
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import joblib
import numpy as np
import pandas as pd

from climatorch.core.checks import as_list, import_extra, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import assemble, grids, select
from climatorch.io.fields.axes import Field
from climatorch.io.fields.reading import read_field
from climatorch.io.fields.stores import is_zarr
from climatorch.io.long_table import LongTable
from climatorch.io.missing import Codes
from climatorch.io.panel import Panel, offsets_of
from climatorch.time.axis import TimeAxis
from climatorch.time.detection import axis_of
from climatorch.time.parsing import date_parts

VALUES_PER_CHUNK = 2_000_000
SERIES_PER_CHUNK = 5000
PARQUET_SUFFIXES = (".parquet", ".pq")


class Chunk(Protocol):
    def read(self, notes: Notes) -> tuple[Panel, pd.DataFrame]:
        """The series, and the columns that name each."""


@dataclass(frozen=True)
class Chunks:
    """`fingerprint` changes with the data, or with the way that it is divided."""

    chunks: Sequence[Chunk]
    axis: TimeAxis | None
    fingerprint: str


def divide(
    source: Any, value: Any, key: Any, index: Any, size: int | None, codes: Codes, notes: Notes
) -> Chunks:
    """`size` is the most series in a chunk."""
    is_field = hasattr(source, "coords")
    paths = source if isinstance(source, list | tuple) else [source]
    if not is_field and not all(isinstance(one, str | os.PathLike) for one in paths):
        raise InputError(
            f"`source` must be a field, or the path of NetCDF, Zarr or Parquet data, not a "
            f"{type(source).__name__}. For series in memory, use extract_features()."
        )
    if not is_field and (key is not None or index is not None or _is_parquet(source)):
        return _divide_parquet(source, as_list(value), as_list(key), index, size, codes)
    if key is not None or index is not None or (is_field and value is not None):
        raise InputError("A field brings its own `value`, `key` and `index`. Leave them out.")
    field = source if is_field else read_field(source, value, lazy=True, missing_codes=codes)
    return _divide_field(assemble.standard(field, notes, lazy=True, codes=codes), size)


def _is_parquet(source: Any) -> bool:
    return any(
        path.suffix in PARQUET_SUFFIXES or (path.is_dir() and not is_zarr(path))
        for path in map(Path, as_list(source))
    )


def _default_size(values_per_series: float) -> int:
    return int(np.clip(VALUES_PER_CHUNK // values_per_series, 1, SERIES_PER_CHUNK))


@dataclass(frozen=True)
class _Tile:
    """`steps` places each of the field's times on a regular axis."""

    field: Field
    region: dict[str, Any]
    steps: np.ndarray
    axis: TimeAxis
    digits: int

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"field": portable(self.field.isel(self.region)), "region": {}}

    def read(self, notes: Notes) -> tuple[Panel, pd.DataFrame]:
        tile = assemble.loaded(self.field.isel(self.region))
        channels = assemble.split_channels(tile)
        found = np.stack(
            [one.values.reshape(len(self.steps), -1).T for one in channels.values()], 2
        )
        kept = ~np.isnan(found).all(axis=(1, 2))
        notes.add((~kept).sum(), "cell", "left out for never having a value")
        values = np.full((kept.sum(), self.steps[-1] + 1, len(channels)), np.nan)
        values[:, self.steps] = found[kept]
        lat, lon = grids.centres(tile["lat"].values, tile["lon"].values)
        names = pd.DataFrame({"lat": lat.ravel()[kept], "lon": lon.ravel()[kept]})
        ids = assemble.cell_names(names.lat, names.lon, self.digits)
        names.insert(0, "cell", ids)
        if "member" in tile.coords:
            names.insert(0, "member", tile["member"].item())
        offsets, starts = offsets_of([values.shape[1]] * len(ids)), np.zeros(len(ids), np.int64)
        rows = values.reshape(-1, len(channels))
        return Panel(rows, offsets, ids, list(channels), starts, self.axis), names


def _divide_field(field: Field, size: int | None) -> Chunks:
    times = select.require_dates(field)
    axis = axis_of(times)
    steps = axis.steps_at(date_parts(times))
    steps -= steps[0]
    size = size or _default_size((steps[-1] + 1) * len(assemble.split_channels(field)))
    (down, across), (n_rows, n_columns) = field.dims[-2:], field.shape[-2:]
    # A tile no wider than the stored chunks touches few of them.
    width = min(size, n_columns if field.chunks is None else max(field.chunks[-1]))
    height = size // width
    members = [{"member": at} for at in range(field.sizes.get("member", 0))] or [{}]
    corners = itertools.product(members, range(0, n_rows, height), range(0, n_columns, width))
    digits = assemble.name_digits(field)
    tiles = [
        _Tile(
            field,
            member | {down: slice(y, y + height), across: slice(x, x + width)},
            steps,
            axis,
            digits,
        )
        for member, y, x in corners
    ]
    return Chunks(tiles, axis, joblib.hash([field_fingerprint(field), width, height]))


def field_fingerprint(field: Field) -> str:
    # Dask names an array after its files, their times of change, and all that was done to it.
    content = np.ascontiguousarray(field.values) if field.chunks is None else field.data.name
    # A projected grid is told by its axes, without working out every cell's position.
    names = set(field.coords) - ({"lat", "lon"} if "x" in field.coords else set())
    return joblib.hash(
        [content, str([field[name].values.tolist() for name in sorted(names)]), field.name]
    )


def portable(field: Field) -> Field:
    """For a worker: its values or, if it is lazy, how to read no more than those."""
    return field if field.chunks is None else import_extra("dask", "dask").optimize(field)[0]


@dataclass(frozen=True)
class _KeyRange:
    """The series whose first key lies from `first` to `last`."""

    dataset: Any
    variables: list[str]
    keys: list[str]
    index: str
    first: Any
    last: Any
    codes: Codes
    axis: TimeAxis | None = None

    def read(self, notes: Notes) -> tuple[Panel, pd.DataFrame]:
        key = _arrow().field(self.keys[0])
        rows = self.dataset.to_table(
            [*self.keys, self.index, *self.variables],
            filter=(key >= self.first) & (key <= self.last),
            use_threads=False,
        )
        table = LongTable(rows.to_pandas(ignore_metadata=True), self.keys, self.codes)
        table.placement(self.index, self.axis)
        panel = table.panel(self.variables, self.index, notes)
        return panel, panel.ids.to_frame(index=False)


def _arrow() -> Any:
    return import_extra("pyarrow.dataset", "dask")


def _divide_parquet(
    source: Any, variables: list[str], keys: list[str], index: Any, size: int | None, codes: Codes
) -> Chunks:
    dataset = _open_parquet(source)
    present = quoted(dataset.schema.names, 20)
    if not (variables and keys and index):
        raise InputError(f"Name the `value`, `key` and `index` among the columns {present}.")
    if absent := [name for name in (*variables, *keys, index) if name not in dataset.schema.names]:
        raise InputError(f"The data has no column {quoted(absent)}. Its columns are {present}.")
    counts = _count_rows(dataset, keys[0])
    names = sorted(counts)
    size = size or _default_size(len(variables) * counts.total() / len(counts))
    bounds = [
        (group[0], group[-1])
        for group in (names[at : at + size] for at in range(0, len(names), size))
    ]
    # Every chunk must have the first one's time step, or its features would mean something else.
    axis = _KeyRange(dataset, variables, keys, index, *bounds[0], codes).read(Notes())[0].axis
    chunks = [_KeyRange(dataset, variables, keys, index, *pair, codes, axis) for pair in bounds]
    files = [(name, os.path.getsize(name), os.path.getmtime(name)) for name in dataset.files]
    return Chunks(chunks, axis, joblib.hash(repr([files, variables, keys, index, size, codes])))


def _open_parquet(source: Any) -> Any:
    patterns = [os.path.abspath(os.path.expanduser(one)) for one in as_list(source)]
    paths = [path for one in patterns for path in sorted(glob.glob(one)) or [one]]
    try:
        return _arrow().dataset(paths[0] if len(paths) == 1 else paths, partitioning="hive")
    except FileNotFoundError as error:
        raise InputError(f"No file matches {quoted(patterns)}.") from error
    except (OSError, ValueError) as error:
        raise InputError(f"{quoted(patterns)} cannot be read as Parquet: {error}") from error


def _count_rows(dataset: Any, key: str) -> Counter[Any]:
    counts: Counter[Any] = Counter()
    for batch in dataset.to_batches(
        [key], use_threads=False, batch_readahead=0, fragment_readahead=0
    ):
        found = batch[key].value_counts()
        counts.update(dict(zip(*(part.to_pylist() for part in found.flatten()), strict=True)))
    if not counts:
        raise InputError("The data has no rows.")
    if any(pd.isna(name) for name in counts):
        raise InputError(f"Column '{key}' names no series in some rows. Remove or name them.")
    return counts
