"""Decoding one image file into an array of shape (bands, height, width)."""

import math
import warnings
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from climatorch.core.checks import import_extra
from climatorch.core.errors import ClimatorchError, InputError
from climatorch.io.rasters import (
    DRIVERS,
    declares_missing,
    is_raster,
    named_bands,
    open_raster,
    read_masked,
)

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", *DRIVERS)
PICTURE_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "TIFF")
# Where a PNG's header has its bits per sample.
PNG_DEPTH = slice(24, 25)
MAX_VALUES = 200_000_000


@dataclass(frozen=True)
class Picture:
    """`white` is the largest value of an 8-bit or 16-bit file, and 0 for any other source.

    `scaling` is the scale and the offset of each band, if its file has any. They are not applied.
    """

    pixels: np.ndarray
    white: int = 0
    was_transparent: bool = False
    names: tuple[str, ...] = ()
    scaling: np.ndarray | None = None
    declares_missing: bool = False


def white_of(pixels: np.ndarray) -> int:
    return int(np.iinfo(pixels.dtype).max) if pixels.dtype.str[1:] in ("u1", "u2") else 0


def refuse_if_huge(shape: tuple[int, ...], what: str) -> None:
    if (size := math.prod(shape)) > MAX_VALUES:
        raise InputError(
            f"{what} has {' x '.join(f'{side:,}' for side in shape)} = {size:,} values, but the "
            f"limit for one image is {MAX_VALUES:,}. Cut it into tiles, or make it smaller."
        )


def read_picture(path: Path) -> Picture:
    try:
        return _read_raster(path) if is_raster(path) else _read_photo(path)
    except ClimatorchError:
        raise
    except Exception as error:  # Decoders raise many kinds of error on a damaged file.
        cause = str(error.__cause__ or error).rstrip(".")
        raise InputError(
            f"Cannot read the image '{path}': {cause}. Replace or remove it."
        ) from error


def _read_photo(path: Path) -> Picture:
    pillow = import_extra("PIL.Image", "images")
    with warnings.catch_warnings():
        # The check below covers what Pillow warns of.
        warnings.simplefilter("ignore", pillow.DecompressionBombWarning)
        with pillow.open(path, formats=PICTURE_FORMATS) as image:
            refuse_if_huge((len(image.getbands()), image.height, image.width), f"'{path}'")
            if image.format == "PNG" and image.mode in ("RGB", "RGBA") and _is_deep(path):
                # Pillow would keep 8 of the 16 bits.
                return _read_raster(path, "PNG")
            return from_pillow(image)


def _is_deep(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(PNG_DEPTH.stop)[PNG_DEPTH] == bytes([16])


def is_pillow_image(item: Any) -> bool:
    return hasattr(item, "getbands")


def from_pillow(image: Any) -> Picture:
    image = import_extra("PIL.ImageOps", "images").exif_transpose(image)
    is_deep = image.mode.startswith(("I", "F"))
    has_alpha = not is_deep and ("A" in image.mode or "transparency" in image.info)
    if not is_deep:
        image = image.convert(("L" if image.mode[0] in "1L" else "RGB") + "A" * has_alpha)
    pixels = np.atleast_3d(np.asarray(image)).transpose(2, 0, 1)
    if image.mode == "I" and pixels.min() >= 0 and pixels.max() < 2**16:
        # Pillow before 10.3 opens a 16-bit PNG as 32 bits.
        pixels = pixels.astype(np.uint16)
    return _on_white(pixels) if has_alpha else Picture(pixels, white_of(pixels))


def _on_white(pixels: np.ndarray) -> Picture:
    """Show what a viewer shows: the colour under a clear pixel is arbitrary."""
    white = white_of(pixels)
    opacity = pixels[-1] / np.float32(white)
    shown = np.rint(pixels[:-1] * opacity + white * (1 - opacity)).astype(pixels.dtype)
    return Picture(shown, white, bool((opacity < 1).any()))


def _read_raster(path: Path, driver: str | None = None) -> Picture:
    with open_raster(path.absolute(), "images", driver) as raster, ExitStack() as files:
        shape = raster.count, *raster.shape
        colours = [colour.name for colour in raster.colorinterp]
        if colours[0] == "palette" and raster.driver == "GTiff":
            refuse_if_huge(shape, f"'{path}'")
            return _read_photo(path)
        # Some writers put each band on a page of its own.
        pages = [files.enter_context(open_raster(p, "images", "GTiff")) for p in raster.subdatasets]
        pages = [page for page in pages if page.shape == raster.shape] or [raster]
        refuse_if_huge((sum(page.count for page in pages), *raster.shape), f"'{path}'")
        is_masked = declares_missing(raster, with_alpha=False)
        pixels = np.concatenate(
            [read_masked(p, p.indexes) if is_masked else p.read() for p in pages]
        )
        if len(pages) > 1 and pixels.shape[0] == pixels.shape[1] > pixels.shape[2]:
            # tifffile writes a plain (height, width, bands) array as one page for each row.
            pixels = pixels.transpose(2, 0, 1)
        if colours[-1] == "alpha" and not is_masked and (driver or _is_mask(pixels[-1])):
            return _on_white(pixels)
        scaling = np.array([raster.scales, raster.offsets], np.float32)
        is_scaled = len(pages) == 1 and (scaling.T != (1, 0)).any()
        return Picture(
            pixels,
            white_of(np.empty(0, raster.dtypes[0])),
            names=named_bands(raster) if len(pages) == 1 else (),
            scaling=scaling if is_scaled else None,
            declares_missing=is_masked,
        )


def from_labelled(array: Any) -> list[Picture]:
    """The images of an xarray.DataArray, with the names that it gives to their bands."""
    if "band" in array.dims and array.ndim > 2:
        array = array.transpose(..., "band", *[dim for dim in array.dims if dim != "band"][-2:])
    has_bands = array.ndim == 4 or array.dims[0] == "band"
    labels = array[array.dims[-3]].values.tolist() if has_bands else []
    names = tuple(labels) if all(isinstance(label, str) for label in labels) else ()
    stack = array.values.reshape(-1, len(labels) or 1, *array.shape[-2:])
    return [Picture(pixels, names=names) for pixels in stack]


def _is_mask(band: np.ndarray) -> bool:
    """Writers call any fourth band alpha, even near infrared, so only a true mask counts."""
    white = white_of(band)
    return bool(white and band.max() == white and np.isin(band, (0, white)).all())
