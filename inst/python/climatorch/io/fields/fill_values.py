"""Masking what a file declares as missing or, where it declares nothing, the customary codes."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from climatorch.core.errors import DataNote, InputError
from climatorch.core.notes import Notes
from climatorch.io.fields.axes import VERSION, Field
from climatorch.io.missing import Codes, code_marks, may_hold_codes
from climatorch.io.tables import blocks

# A field with this attribute holds no codes, so that no later step looks for any.
DECLARED = "missing_values"
FILL_NAMES = ("_FillValue", "missing_value")
# Packing with an offset uses the whole range of its integers, so only these can be codes.
LOWEST_INTEGERS = (-32768, -32767)
# A block of this many values stays in the processor's cache between two passes.
VALUES_PER_BLOCK = 2**18


@dataclass(frozen=True)
class _Rule:
    """`valid` is in the field's units. `packing` is the scale and offset of stored integers."""

    stated: Codes
    valid: tuple[float, float]
    packing: tuple[float, float]

    def apply(self, values: np.ndarray) -> tuple[np.ndarray, int]:
        """Each map is judged alone, so that it does not matter how many are read at once.

        The count is of the values that were guessed to be codes, or lay outside the valid range.
        """
        given, count = values, 0
        values = np.asarray(values, dtype=np.float32)
        if not values.size:
            return values, 0
        lowest, highest = _extremes(values)
        suspect = may_hold_codes(lowest, highest, self.stated)
        suspect |= (lowest < self.valid[0]) | (highest > self.valid[1])
        if self.stated is None:
            suspect |= may_hold_codes(self._packed(lowest), self._packed(highest), None)
        if np.any(suspect) and np.may_share_memory(values, given):
            values = values.copy()
        for at in map(tuple, np.argwhere(suspect)):
            marks = self._marks(values[at])
            outside = (values[at] < self.valid[0]) | (values[at] > self.valid[1])
            count += int((marks if self.stated is None else outside & ~marks).sum())
            values[at][marks | outside] = np.nan
        return values, count

    def note(self, count: int, name: Any, notes: Notes) -> None:
        if self.stated is None:
            notes.add(count, "undeclared fill value", "masked", [name])
        else:
            reason = "masked for lying outside the file's valid range of {:.6g} to {:.6g}"
            notes.add(count, "value", reason.format(*self.valid), [name])

    def _packed(self, values: Any) -> Any:
        scale, offset = self.packing
        return (
            values if self.packing == (1, 0) else np.rint((values.astype(float) - offset) / scale)
        )

    def _marks(self, values: np.ndarray) -> np.ndarray:
        marks = code_marks(values, self.stated)
        if self.stated is None and self.packing != (1, 0):
            coded = code_marks(packed := self._packed(values))
            if self.packing[1]:
                # No rain at all packs to the lowest integer.
                coded &= np.isin(packed, LOWEST_INTEGERS) & (np.abs(values) > abs(self.packing[0]))
            marks |= coded
        return marks


def _extremes(values: np.ndarray) -> np.ndarray:
    """The lowest and the highest value of each map."""
    maps = values[..., :: np.sign(values.strides[-2]) or 1, :].reshape(-1, *values.shape[-2:])
    found = np.empty((2, len(maps)), np.float32)

    def scan(part: np.ndarray) -> None:
        for block in blocks(len(part), max(1, VALUES_PER_BLOCK // maps[0].size)):
            at = slice(part[block][0], part[block][-1] + 1)
            found[:, at] = [extreme.reduce(maps[at], (1, 2)) for extreme in (np.fmin, np.fmax)]

    if maps.size < 8 * VALUES_PER_BLOCK:
        scan(np.arange(len(maps)))
    else:
        with ThreadPoolExecutor() as threads:
            list(threads.map(scan, np.array_split(np.arange(len(maps)), 4)))
    return found.reshape(2, *values.shape[:-2])


def _float32(field: Field) -> np.ndarray:
    """Unpacking passes through float64, so a file that is not compressed is read in blocks."""
    is_packed = {"source", "scale_factor"} <= set(field.encoding)
    if not is_packed or field.encoding.get("preferred_chunks") or field.ndim < 3:
        return field.values
    values, stored = np.empty(field.shape, np.float32), field.variable
    for block in blocks(len(values), max(1, 4 * VALUES_PER_BLOCK // max(1, values[:1].size))):
        values[block] = stored[block].values
    return values


def masked(field: Field, notes: Notes, codes: Codes = None) -> Field:
    """Read the values as float32, with NaN for fill values. The caller's array is not changed."""
    if field.dtype.kind not in "biuf":
        raise InputError(f"'{field.name}' must hold numbers, not {field.dtype}.")
    rule = _rule_of(field, codes)
    if field.chunks is None:
        values, count = rule.apply(_float32(field))
        rule.note(count, field.name, notes)
    else:
        values = field.data.map_blocks(
            _masked_chunk, rule, field.name, meta=np.empty((0,) * field.ndim, np.float32)
        )
    field = field.copy(data=values, deep=False)
    field.encoding = {}
    if rule.stated is not None:
        field.attrs[DECLARED] = "declared"
    return _one_version(field) if VERSION in field.dims else field


def _one_version(field: Field) -> Field:
    merged = field.isel({VERSION: 0})
    for at in range(1, field.sizes[VERSION]):
        merged = merged.fillna(field.isel({VERSION: at}))
    return merged.assign_attrs(field.attrs)


def _masked_chunk(values: np.ndarray, rule: _Rule, name: str) -> np.ndarray:
    """A chunk may be read many times, so its fill values are reported without a count."""
    values, count = rule.apply(values)
    if count and rule.stated is None:
        warnings.warn(f"Undeclared fill values of '{name}' masked.", DataNote, stacklevel=1)
    return values


def _rule_of(field: Field, codes: Codes) -> _Rule:
    encoding, packing = field.encoding, (1.0, 0.0)
    if np.dtype(encoding.get("dtype", float)).kind in "iu":
        packing = float(encoding.get("scale_factor", 1)), float(encoding.get("add_offset", 0))
    # xarray has masked those in the encoding. It writes NaN there unasked, which declares nothing.
    done, to_do = (_numbers(source, FILL_NAMES) for source in (encoding, field.attrs))
    # Arithmetic keeps the attributes but drops the encoding, and then the range no longer holds.
    valid = _valid_range(field.attrs if encoding else {}, *packing)
    if len(done) or len(to_do) or codes is not None or DECLARED in field.attrs:
        return _Rule(np.concatenate([to_do, [] if codes is None else codes]), valid, packing)
    return _Rule(np.empty(0) if np.isfinite(valid).all() else None, valid, packing)


def _numbers(source: Any, names: tuple[str, ...]) -> np.ndarray:
    found = [np.ravel(source[name]) for name in names if name in source]
    values = np.concatenate([[], *(part for part in found if part.dtype.kind in "iuf")])
    return values[~np.isnan(values)]


def _valid_range(attrs: Any, scale: float, offset: float) -> tuple[float, float]:
    limits = np.ravel(attrs.get("valid_range", ()))
    stated = limits if len(limits) == 2 else [attrs.get("valid_min"), attrs.get("valid_max")]
    ends = []
    for side, limit in zip((-1, 1), map(np.asarray, stated), strict=True):
        if limit.dtype.kind in "iu":
            # Whole numbers are in packed units, as CF has it. Older files give fractions unpacked.
            ends.append((limit.item() + side / 2 * (scale != 1)) * scale + offset)
        elif limit.dtype.kind == "f":
            ends.append(limit.item() + side * (abs(limit.item()) * 1e-6 + (scale != 1) * scale / 2))
        else:
            ends.append(side * np.inf)
    low, high = ends if scale > 0 else sorted(ends)
    return (low, high) if low < high else (-np.inf, np.inf)
