"""Plain data to bytes and back: arrays in safetensors, all else as JSON in its header."""

import dataclasses
import datetime
import hashlib
import json
import os
import zlib
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from climatorch.core.columns import Column, columns_to_frame, frame_to_columns, plain_scalar
from climatorch.core.errors import ModelFileError
from climatorch.core.parts import TAGS, Part, UserCode
from climatorch.core.version import __version__

FORMAT_VERSION = 2
DOCUMENT_KEY = "climatorch"
HEADER_LENGTH_BYTES = 8
PACKED_FROM_BYTES = 2**15
# Settings and class names of these types are read back as text.
SAVED_AS_TEXT = (os.PathLike, datetime.date, datetime.timedelta, pd.Period, pd.Interval, Decimal)


def to_bytes(state: Any) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    document = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "state": _encode(state, arrays),
    }
    document["checksum"] = _checksum(document, arrays)
    return safetensors.numpy.save(arrays, metadata={DOCUMENT_KEY: json.dumps(document)})


def from_bytes(data: bytes, source: str) -> tuple[int, Any]:
    """The file's format version, and its state with a `Part` in place of each storable class."""
    document, arrays = _open(data, source)
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelFileError(
            f"{source} has format version {version}, written by climatorch "
            f"{document.get('written_by')}, but climatorch {__version__} reads up to version "
            f"{FORMAT_VERSION}. Upgrade climatorch."
        )
    if document.pop("checksum", None) != _checksum(document, arrays):
        raise ModelFileError(f"{source} is damaged: its content does not match its checksum.")
    try:
        return document["format_version"], _decode(document["state"], arrays)
    except (KeyError, TypeError, ValueError, zlib.error) as error:
        raise ModelFileError(f"{source} holds a part that cannot be read: {error!r}.") from error


def _open(data: bytes, source: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        arrays = safetensors.numpy.load(data)
        header_end = HEADER_LENGTH_BYTES + int.from_bytes(data[:HEADER_LENGTH_BYTES], "little")
        header = json.loads(data[HEADER_LENGTH_BYTES:header_end])
        return dict(json.loads(header["__metadata__"][DOCUMENT_KEY])), arrays
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError) as error:
        raise ModelFileError(
            f"{source} is not a climatorch model file, or is cut short or damaged ({error})."
        ) from error


def _checksum(document: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(document).encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype} {arrays[name].shape}".encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()


def _packed(column: Column) -> Column:
    """A long column, deflated. Its bytes lie `across` values where that packs them better."""
    if (values := column["values"]).nbytes < PACKED_FROM_BYTES:
        return column

    def deflated(part: np.ndarray, across: bool) -> bytes:
        planes = np.ascontiguousarray(part).view(np.uint8).reshape(len(part), -1)
        return zlib.compress((planes.T if across else planes).tobytes(), 1)

    sample = values[: PACKED_FROM_BYTES // values.itemsize]
    across = len(deflated(sample, True)) < len(deflated(sample, False))
    packed = np.frombuffer(deflated(values, across), np.uint8)
    return column | {"values": packed, "packed": (values.dtype.str, len(values), across)}


def _unpacked(column: Column) -> Column:
    if "packed" not in column:
        return column
    dtype, length, across = column["packed"]
    inflated = zlib.decompressobj().decompress(column["values"], length * np.dtype(dtype).itemsize)
    flat = np.frombuffer(inflated, np.uint8)
    planes = flat.reshape(-1, length).T if across else flat.reshape(length, -1)
    return column | {"values": planes.copy().view(dtype)[:, 0]}


def _encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Turn `value` into JSON, where each object says what it is in its first key."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[name := str(len(arrays))] = np.require(value, requirements="C")
        return {"array": name}
    if isinstance(value, np.ndarray):
        return {"labels": [plain_scalar(item) for item in value], "dtype": value.dtype.str}
    if isinstance(value, pd.DataFrame):
        return {"table": _encode([_packed(one) for one in frame_to_columns(value)], arrays)}
    if isinstance(value, UserCode):
        return {"code": value.name, "argument": value.argument}
    if type(value) in TAGS:
        fields = {
            f.name: _encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value)
        }
        return {"record": TAGS[type(value)], "fields": fields}
    if isinstance(value, Mapping):
        return {"mapping": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, tuple | range):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, list | set | pd.Index | pd.Series):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, (str, int, float, np.generic, *SAVED_AS_TEXT)):
        return plain_scalar(value)
    if value is not None:
        raise ModelFileError(f"A model file cannot hold a {type(value).__name__}: {value!r}.")
    return None


def _decode(node: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match node:
        case list():
            return [_decode(item, arrays) for item in node]
        case {"array": name}:
            return arrays[name]
        case {"labels": labels, "dtype": dtype}:
            return np.array(labels, dtype=dtype)
        case {"table": columns}:
            return columns_to_frame([_unpacked(one) for one in _decode(columns, arrays)])
        case {"code": name, "argument": argument}:
            return UserCode(argument, name)
        case {"record": tag, "fields": fields}:
            return Part(tag, {name: _decode(item, arrays) for name, item in fields.items()})
        case {"mapping": pairs}:
            return dict(_decode(pairs, arrays))
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
    return node
