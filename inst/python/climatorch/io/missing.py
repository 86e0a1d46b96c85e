"""The one rule for codes that stand for a missing value, in tables, fields and images.

Where the codes are stated, by the user or by a file, only they and infinities are missing.
Otherwise a customary code is missing where it stands far outside the other values of its series,
map or band.
"""

from typing import Any

import numpy as np

from climatorch.core.checks import as_list, number

Codes = np.ndarray | None

_NINES = (
    99,
    99.9,
    99.99,
    999,
    999.9,
    999.99,
    9999,
    9999.9,
    9999.99,
    99999,
    99999.9,
    999999,
    9999999,
)
CUSTOMARY = np.array(
    [*_NINES, *(-code for code in _NINES), -32768, -32767, 32767, -6999, -7777, -8888, 1e20, -1e20]
)
# NetCDF's default fill value, 9.97e36, lies above this, and no measurement does.
SMALLEST_FILL_VALUE = 1e30
# This covers codes that were stored as float32.
TOLERANCE = 2e-7
# A storm does not come to exactly the same total this often.
REPEATS = 3
READ_AS_MISSING = "read as missing (infinite, or a code such as -9999)"


def stated_codes(codes: Any) -> Codes:
    """Check a `missing_codes` argument. None leaves the rule to find them."""
    if codes is None:
        return None
    return np.array([number(code, "missing_codes", low=-np.inf) for code in as_list(codes)])


def may_hold_codes(lowest: np.ndarray, highest: np.ndarray, stated: Codes) -> np.ndarray:
    """A quick screen of many series by their extremes, of which a code that stands out is one."""
    extremes = np.stack([lowest, highest]).astype(float)
    found = (np.abs(extremes) >= SMALLEST_FILL_VALUE).any(axis=0)
    if stated is None:
        return found | _equals(extremes[..., None], CUSTOMARY).any(axis=(0, -1))
    slack = np.abs(stated) * TOLERANCE
    within = (extremes[0, ..., None] <= stated + slack) & (stated - slack <= extremes[1, ..., None])
    return found | within.any(axis=-1)


def is_free_of_codes(values: np.ndarray, stated: Codes) -> bool:
    """A still quicker screen: whether all the values are smaller than any code."""
    smallest = np.abs(CUSTOMARY if stated is None else stated).min(initial=np.inf) * (1 - TOLERANCE)
    low, high = (one.reduce(values, None, initial=0) for one in (np.fmin, np.fmax))
    return bool(max(-float(low), float(high)) < smallest)


def code_marks(values: np.ndarray, stated: Codes = None) -> np.ndarray:
    """Mark the codes and infinities among the values of one series."""
    marks = np.isinf(values) if stated is not None else np.abs(values) >= SMALLEST_FILL_VALUE
    # Comparing every code with every value would be slow, and most values are far below all.
    codes = CUSTOMARY if stated is None else stated
    places = np.flatnonzero(np.abs(values) >= np.abs(codes).min(initial=np.inf) * (1 - TOLERANCE))
    large = values.flat[places]
    matches = {code: places[found] for code in codes if (found := _equals(large, code)).any()}
    ordinary = ~marks & ~np.isnan(values)
    for found in matches.values():
        ordinary.flat[found] = False
    # A customary code that does not stand out is itself an ordinary value, for the larger ones.
    for code in sorted(matches, key=abs):
        is_code = stated is not None or _stands_out(code, len(matches[code]), values[ordinary])
        (marks if is_code else ordinary).flat[matches[code]] = True
    return marks


def blank_codes(values: np.ndarray, stated: Codes = None) -> int:
    """Set the codes and infinities of one series to NaN in place, and count them."""
    lowest, highest = (one.reduce(values, None, initial=np.nan) for one in (np.fmin, np.fmax))
    if not may_hold_codes(lowest, highest, stated):
        return 0
    values[marks := code_marks(values, stated)] = np.nan
    return int(marks.sum())


def _equals(values: np.ndarray, code: Any) -> np.ndarray:
    return np.abs(values - code) <= np.abs(code) * TOLERANCE


def _stands_out(code: float, count: int, ordinary: np.ndarray) -> bool:
    if not len(ordinary):
        # 999.9 may be a pressure, and -99 a flux, but not every time.
        return code <= -999 or code >= 9999 or (count > REPEATS and not 0 < code < 999)
    low, high = float(ordinary.min()), float(ordinary.max())
    if max(low / code, high / code) > 0.5:
        return False
    if code < 0:
        return code <= -999 or low >= 0 or low - code > 0.75 * (high - low)
    if code < 999:
        # One 99.9 may be a storm or a humidity.
        return count >= REPEATS and code > 4 * high
    middle = float(np.median(ordinary))
    if high - middle > 3 * (middle - low) and count < REPEATS:
        # Rain and flow have long tails, in which a record may be several times the last one.
        return code > 10 * high
    return code - high > 2 * (high - low) or count >= REPEATS
