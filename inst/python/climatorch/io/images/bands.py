"""Band names, and matching an image's bands to those of pretrained weights."""

import re
from collections.abc import Sequence
from typing import Any

from climatorch.core.checks import as_list, quoted
from climatorch.core.errors import InputError

COLOURS = ("red", "green", "blue")
BAND_ORDERS = {
    "rgb": COLOURS,
    "sentinel2": (*(f"B{n}" for n in range(1, 9)), "B8A", *(f"B{n}" for n in range(9, 13))),
}
# Only Sentinel-2 has a band 8A; other sensors number their colours differently.
SENTINEL2_COLOURS = ("B4", "B3", "B2", "B8A")
SHOWN_BANDS = 20


def band_names(value: Any, name: str) -> tuple[str, ...]:
    """Check a list of names, or look up the name of a whole order."""
    names = as_list(value)
    if not names or not all(isinstance(band, str) for band in names):
        raise InputError(f"`{name}` must be the names of bands, not {value!r}.")
    if len(set(map(_plain, names))) < len(names):
        raise InputError(f"`{name}` names a band twice: {quoted(names, SHOWN_BANDS)}.")
    return BAND_ORDERS.get(names[0].lower(), tuple(names)) if len(names) == 1 else tuple(names)


def _plain(band: str) -> str:
    """Sources write one band as B01 or B1, and as B8A or B8a."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", band.strip().lower())


def band_positions(wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    positions = {_plain(band): position for position, band in enumerate(present)}
    if absent := [band for band in wanted if _plain(band) not in positions]:
        raise InputError(
            f"The images have no band {quoted(absent)}. Their bands are "
            f"{quoted(present, SHOWN_BANDS)}. Name them with the classifier's `bands`."
        )
    return [positions[_plain(band)] for band in wanted]


def colours_first(present: Sequence[str]) -> list[int]:
    """All positions, led by those of red, green and blue where the names tell them."""
    first: list[int] = []
    for names in (SENTINEL2_COLOURS, COLOURS):
        if set(map(_plain, names)) <= set(map(_plain, present)):
            first = band_positions(names[:3], present)
    return first + [position for position in range(len(present)) if position not in first]


def shares_names(wanted: Sequence[str], present: Sequence[str]) -> bool:
    """Names with nothing in common, such as 'red' and 'B04', leave the bands to their order."""
    return bool(set(map(_plain, wanted)) & set(map(_plain, present)))
