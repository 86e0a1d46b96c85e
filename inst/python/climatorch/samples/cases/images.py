"""Images as cases: each is checked once, and kept in memory only while there is room."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core import memory
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.progress import progress_bar
from climatorch.io.images.files import (
    Picture,
    from_labelled,
    from_pillow,
    is_pillow_image,
    read_picture,
    refuse_if_huge,
)
from climatorch.io.images.sources import Listing
from climatorch.io.missing import Codes, blank_codes, may_hold_codes
from climatorch.samples.cases.cases import fingerprint

FACTS = ["bands", "height", "width", "white", "is_file", "transparent", "missing", "fingerprint"]
FACTS += ["names", "is_scaled", "pattern"]


@dataclass(frozen=True)
class Images:
    """Images as they were stored, with a row of `facts` for each. Nothing depends on a fit."""

    ids: pd.Index
    items: Sequence[Any]
    facts: pd.DataFrame
    codes: Codes = None

    @classmethod
    def read(cls, listing: Listing, notes: Notes, codes: Codes = None) -> "Images":
        items, facts, room = [], [], memory.budget()
        with progress_bar(len(listing.ids), "Reading", "images") as bar:
            for name, item in zip(listing.ids, listing.items, strict=True):
                picture = _picture(item, name, codes)
                room -= picture.pixels.nbytes
                items.append(picture if room >= 0 or isinstance(item, Picture) else item)
                facts.append(_facts(picture, isinstance(item, Path) or is_pillow_image(item)))
                bar.update()
        images = cls(listing.ids, items, pd.DataFrame(facts, columns=FACTS), codes)
        images.note(notes, images.facts.transparent, "with transparent parts laid on white")
        reason = "with missing pixels, which count as their band's training mean"
        images.note(notes, (images.facts.missing > 0) & images.usable(), reason)
        return images

    def __len__(self) -> int:
        return len(self.ids)

    def picture(self, row: int) -> Picture:
        item = self.items[row]
        return item if isinstance(item, Picture) else _picture(item, self.ids[row], self.codes)

    def take(self, rows: np.ndarray) -> "Images":
        items = [self.items[row] for row in rows]
        return Images(self.ids[rows], items, self.facts.iloc[rows], self.codes)

    def usable(self) -> np.ndarray:
        return self.facts.missing.to_numpy() < 1

    def fingerprints(self) -> np.ndarray:
        return self.facts.fingerprint.to_numpy(np.uint64)

    def twins(self) -> np.ndarray:
        """Fingerprints are already of float32."""
        return self.fingerprints()

    def sort_keys(self) -> np.ndarray:
        """A number for each image, from its content, whatever the units."""
        return self.facts.pattern.to_numpy(np.uint64)

    def note(self, notes: Notes, marked: pd.Series, reason: str) -> None:
        notes.add(marked.sum(), "image", reason, self.ids[marked.to_numpy()].sort_values())


def _picture(item: Any, name: Any, codes: Codes) -> Picture:
    if is_pillow_image(item):
        picture = from_pillow(item)
    elif isinstance(item, Path):
        picture = read_picture(item)
    elif hasattr(item, "coords") and "band" in item.dims and item.ndim == 3:
        (picture,) = from_labelled(item)
    else:
        picture = item if isinstance(item, Picture) else Picture(_as_pixels(item, name))
    pixels = picture.pixels
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"Image '{name}' must hold real numbers, not {pixels.dtype}.")
    if pixels.dtype.kind in "bu" and codes is None:
        return picture
    codes = np.empty(0) if picture.declares_missing and codes is None else codes
    with np.errstate(over="ignore"):
        pixels = np.array(pixels, np.float32, order="C")
    extremes = np.fmin.reduce(pixels, (1, 2)), np.fmax.reduce(pixels, (1, 2))
    for band in np.flatnonzero(may_hold_codes(*extremes, codes)):
        blank_codes(pixels[band], codes)
    return replace(picture, pixels=pixels)


def _as_pixels(item: Any, name: Any) -> np.ndarray:
    pixels = np.asarray(item)
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise InputError(
            f"Image '{name}' must have shape (bands, height, width) or (height, width), not "
            f"{pixels.shape}."
        )
    refuse_if_huge(pixels.shape, f"Image '{name}'")
    return pixels if pixels.ndim == 3 else pixels[None]


def _facts(picture: Picture, is_file: bool) -> tuple[Any, ...]:
    # As float32, so that the type in which equal values come does not change the fit.
    values = picture.pixels.astype(np.float32, copy=False)
    missing = np.count_nonzero(gaps := np.isnan(values)) / values.size
    mark = fingerprint(np.where(gaps, np.inf, values) if missing else values)
    pattern = fingerprint(np.packbits(values[..., 1:] > values[..., :-1]))
    source = picture.white, is_file, picture.was_transparent
    return (
        *values.shape,
        *source,
        missing,
        mark,
        picture.names,
        picture.scaling is not None,
        pattern,
    )
