"""Fill values that a file does not declare."""

import warnings

import numpy as np

from climatorch.core.errors import DataNote, InputError
from climatorch.core.notes import Notes
from climatorch.io.fields.axes import Field
from climatorch.io.tables import blank_missing_codes, may_be_missing_code

PACKING = ("scale_factor", "add_offset")
INTEGER_CODES = (-32768, -32767, 32767, -9999, -999)


def masked(field: Field, notes: Notes) -> Field:
    """Read the values as float32, with NaN for fill values. The caller's array is not changed."""
    if field.dtype.kind not in "biuf":
        raise InputError(f"'{field.name}' must hold numbers, not {field.dtype}.")
    is_packed = np.dtype(field.encoding.get("dtype", field.dtype)).kind == "i"
    packing = {k: v for k, v in field.encoding.items() if k in PACKING} if is_packed else None
    if field.chunks is None:
        values, count = _masked_values(field.values, packing)
        notes.add(count, "undeclared fill value", "masked", [field.name])
    else:
        values = field.data.map_blocks(
            _masked_chunk, packing, field.name, meta=np.empty((0,) * field.ndim, np.float32)
        )
    field = field.copy(data=values, deep=False)
    field.encoding = {}
    return field


def _masked_values(values: np.ndarray, packing: dict[str, float] | None) -> tuple[np.ndarray, int]:
    values = np.asarray(values, dtype=np.float32)
    if packing is None and not may_be_missing_code(values).any():
        return values, 0
    values = values.copy()
    return values, _blank_integer_codes(values, packing or {}) + blank_missing_codes(values)


def _masked_chunk(values: np.ndarray, packing: dict[str, float] | None, name: str) -> np.ndarray:
    """A chunk may be read many times, so its fill values are reported without a count."""
    values, count = _masked_values(values, packing)
    if count:
        warnings.warn(f"Undeclared fill values of '{name}' masked.", DataNote, stacklevel=1)
    return values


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
