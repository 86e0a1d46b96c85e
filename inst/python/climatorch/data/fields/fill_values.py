"""Fill values that a file does not declare."""

import numpy as np

from climatorch.data.fields.axes import Field
from climatorch.data.notes import Notes
from climatorch.data.tables import blank_missing_codes, may_be_missing_code
from climatorch.errors import InputError

INTEGER_CODES = (-32768, -32767, 32767, -9999, -999)


def masked(field: Field, notes: Notes) -> Field:
    """Read the values as float32, with NaN for fill values. The caller's array is not changed."""
    if field.dtype.kind not in "biuf":
        raise InputError(f"'{field.name}' must hold numbers, not {field.dtype}.")
    values = np.asarray(field.values, dtype=np.float32)
    is_packed = np.dtype(field.encoding.get("dtype", field.dtype)).kind == "i"
    if is_packed or may_be_missing_code(values).any():
        values = values.copy()
        count = _blank_integer_codes(values, field.encoding if is_packed else {})
        count += blank_missing_codes(values)
        notes.add(count, "undeclared fill value", "masked", [field.name])
    field = field.copy(data=values, deep=False)
    field.encoding = {}
    return field


def _blank_integer_codes(values: np.ndarray, encoding: dict[str, float]) -> int:
    """Packing uses the whole range of its integers, so a code counts only where it stands apart."""
    scale, offset = encoding.get("scale_factor", 1), encoding.get("add_offset", 0)
    coded = np.zeros(values.shape, dtype=bool)
    for code in INTEGER_CODES:
        coded |= np.abs(values - np.float32(code * scale + offset)) < abs(scale) / 2
    ordinary = values[~coded & np.isfinite(values)] if coded.any() else np.empty(0)
    if not len(ordinary):
        return 0
    margin = np.ptp(ordinary) / 2
    coded &= (values < ordinary.min() - margin) | (values > ordinary.max() + margin)
    values[coded] = np.nan
    return int(coded.sum())
