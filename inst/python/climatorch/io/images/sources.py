"""Finding the images in a folder, a table, a list or an array, without reading them."""

import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.images.files import SUFFIXES, from_labelled, is_pillow_image
from climatorch.io.tables import as_frame, column, is_table

SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")
PART_NAMES = {"train", "training", "val", "valid", "validation", "test", "testing"}


@dataclass(frozen=True)
class Listing:
    """Each item is a path or an image. `folders` holds the classes that a folder's layout gives."""

    ids: pd.Index
    items: Sequence[Any]
    folders: pd.Series | None = None


def list_images(X: Any, path_column: Hashable, notes: Notes) -> Listing:
    if _is_path(X):
        path = Path(X).expanduser()
        return _list_folder(path, notes) if path.is_dir() else _list_paths([X])
    if is_table(X):
        return _list_paths(column(as_frame(X), path_column).tolist())
    items: Any = X.tolist() if isinstance(X, pd.Series) else X
    if isinstance(items, Iterator):
        # Its order, such as that of Path.glob, could not be matched to the results.
        raise InputError("The images cannot be an iterator. Make a list of them, as with sorted().")
    if is_pillow_image(items):
        items = [items]
    if hasattr(items, "coords") and items.ndim in (3, 4):
        items = from_labelled(items)
    if not isinstance(items, list | tuple):
        items = np.asarray(items)
    if isinstance(items, np.ndarray) and items.dtype.kind not in "OU" and items.ndim not in (3, 4):
        raise InputError(
            "An array of images must have shape (cases, bands, height, width) or (cases, height, "
            f"width), not {items.shape}."
        )
    if getattr(items, "ndim", 1) == 0 or not len(items):
        raise InputError("There are no images. Give a folder, paths, a table of paths or an array.")
    if any(map(_is_path, items)):
        return _list_paths(list(items))
    return Listing(X.index if isinstance(X, pd.Series) else pd.RangeIndex(len(items)), items)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _list_paths(names: list[Any]) -> Listing:
    if wrong := [name for name in names if not _is_path(name)]:
        raise InputError(f"Every image needs a path, but found {quoted(wrong, 1)}.")
    paths = [Path(name).expanduser() for name in names]
    if absent := [path for path in paths if not path.is_file()]:
        raise InputError(
            f"There is no file or folder {quoted(absent)}. The working folder is {Path.cwd()}."
        )
    if paths[0].suffix.lower() == ".zip":
        raise InputError(f"'{paths[0]}' is an archive. Unzip it, and give the folder.")
    return Listing(pd.Index([os.fspath(name) for name in names], name="path"), paths)


def _list_folder(folder: Path, notes: Notes) -> Listing:
    files = sorted(path.relative_to(folder) for path in _visible_files(folder, ()))
    others = [file.as_posix() for file in files if file.suffix.lower() not in SUFFIXES]
    notes.add(len(others), "file", "skipped for not being named as an image", others)
    if not (found := [file for file in files if file.suffix.lower() in SUFFIXES]):
        raise InputError(f"'{folder}' holds no image: no name ends in {', '.join(SUFFIXES)}.")
    ids = pd.Index([file.as_posix() for file in found], name="path")
    classes = [file.parts[0] if len(file.parts) > 1 else None for file in found]
    return Listing(ids, [folder / file for file in found], pd.Series(classes, ids, name="label"))


def _visible_files(folder: Path, ancestors: tuple[Path, ...]) -> Iterator[Path]:
    """Links to folders are followed, unless they lead in a circle."""
    if (real := folder.resolve()) in ancestors:
        return
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.name.lower() not in SYSTEM_FILES:
            yield from _visible_files(path, (*ancestors, real)) if path.is_dir() else [path]


def folder_labels(listing: Listing) -> pd.Series:
    if listing.folders is None or listing.folders.isna().all():
        raise InputError("The images have no labels. Give them, or give a folder of class folders.")
    names = set(listing.folders.dropna())
    if {name.lower() for name in names} <= PART_NAMES:
        raise InputError(
            f"The folders {quoted(sorted(names))} look like parts of a split, not like classes. "
            "Give the one that holds the training images."
        )
    return listing.folders
