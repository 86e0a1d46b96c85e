"""Decoding one image file into an array of shape (bands, height, width)."""

import math
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from climatorch.core.checks import import_extra
from climatorch.core.errors import ClimatorchError, InputError

TIFF_SUFFIXES = (".tif", ".tiff")
SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", *TIFF_SUFFIXES)
PICTURE_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "TIFF")
MAX_VALUES = 200_000_000
GDAL_NODATA_TAG = 42113
# The TIFF colour spaces whose samples are the values themselves: grey and RGB.
PLAIN_PHOTOMETRICS = (1, 2)


@dataclass(frozen=True)
class Picture:
    """`white` is the largest value of an 8-bit or 16-bit file, and 0 for any other source."""

    pixels: np.ndarray
    white: int = 0
    was_transparent: bool = False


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
        return _read_tiff(path) if path.suffix.lower() in TIFF_SUFFIXES else _read_photo(path)
    except ClimatorchError:
        raise
    except Exception as error:  # Decoders raise many kinds of error on a damaged file.
        raise InputError(
            f"Cannot read the image '{path}': {str(error).rstrip('.')}. Replace or remove it."
        ) from error


def _read_photo(path: Path) -> Picture:
    pillow, operations = (import_extra(f"PIL.{name}", "images") for name in ("Image", "ImageOps"))
    with warnings.catch_warnings():
        # The check below covers what Pillow warns of.
        warnings.simplefilter("ignore", pillow.DecompressionBombWarning)
        with pillow.open(path, formats=PICTURE_FORMATS) as image:
            refuse_if_huge((len(image.getbands()), image.height, image.width), f"'{path}'")
            return from_pillow(operations.exif_transpose(image))


def is_pillow_image(item: Any) -> bool:
    return hasattr(item, "getbands")


def from_pillow(image: Any) -> Picture:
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


def _read_tiff(path: Path) -> Picture:
    tifffile = import_extra("tifffile", "images")
    with tifffile.TiffFile(path) as tiff:
        first, page = tiff.series[0], tiff.series[0].keyframe
        # Some writers put each band on a page of its own. Smaller pages are previews.
        parts = [part for part in tiff.series if part.shape == first.shape]
        refuse_if_huge(first.shape if len(parts) == 1 else (len(parts), *first.shape), f"'{path}'")
        if _needs_pillow(page, tifffile, len(parts) * math.prod(first.shape)):
            return _read_photo(path)
        pixels = np.concatenate([_bands_first(part.asarray(), part.axes) for part in parts])
        nodata = page.tags.valueof(GDAL_NODATA_TAG)
        if page.extrasamples and page.extrasamples[-1] and _is_mask(pixels[-1]):
            return _on_white(pixels)
    if nodata is not None and (absent := pixels == float(nodata)).any():
        return Picture(np.where(absent, np.nan, pixels.astype(np.float32)), white_of(pixels))
    return Picture(pixels, white_of(pixels))


def _needs_pillow(page: Any, tifffile: Any, n_values: int) -> bool:
    """Pillow applies palettes, and decodes LZW and JPEG, for which tifffile needs imagecodecs."""
    if page.photometric not in PLAIN_PHOTOMETRICS and page.samplesperpixel in (1, 3):
        return n_values == math.prod(page.shape)
    is_simple = page.samplesperpixel == 1 or (page.samplesperpixel, page.bitspersample) == (3, 8)
    if page.compression in tifffile.TIFF.DECOMPRESSORS:
        return False
    if is_simple and n_values == math.prod(page.shape):
        return True
    raise InputError(
        f"'{page.parent.filehandle.path}' has several bands and {page.compression.name} "
        "compression. To read it, install the Python package imagecodecs."
    )


def _bands_first(values: np.ndarray, axes: str) -> np.ndarray:
    if axes == "QYX" and values.shape[0] == values.shape[1] > values.shape[2]:
        # tifffile writes a plain (height, width, bands) array as one page for each row.
        axes = "YXS"
    values = np.moveaxis(values, (axes.index("Y"), axes.index("X")), (-2, -1))
    return values.reshape(-1, *values.shape[-2:])


def _is_mask(band: np.ndarray) -> bool:
    """Writers call any fourth band alpha, even near infrared, so only a true mask counts."""
    white = white_of(band)
    return bool(white and band.max() == white and np.isin(band, (0, white)).all())
