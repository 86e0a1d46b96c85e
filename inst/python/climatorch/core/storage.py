"""Plain data to bytes and back: arrays in safetensors, all else as JSON in its header."""

import dataclasses
import hashlib
import json
import os
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import safetensors.numpy

from climatorch.core.columns import columns_to_frame, frame_to_columns, plain_scalar
from climatorch.core.errors import ClimatorchError, ModelFileError
from climatorch.core.version import __version__

FORMAT_VERSION = 1
DOCUMENT_KEY = "climatorch"
HEADER_LENGTH_BYTES = 8

Record = TypeVar("Record", bound=type)
_RECORD_TYPES: dict[str, type] = {}


def storable(record_type: Record) -> Record:
    """Allow a dataclass in model files. Its name and field names become part of the format."""
    _RECORD_TYPES[record_type.__name__] = record_type
    return record_type


@dataclasses.dataclass(frozen=True)
class UserCode:
    """A user's module or function. A file holds only its name; `load` is given it again."""

    argument: str
    name: str
    target: Callable[..., Any]


def to_bytes(state: Any) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    document = {
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "state": _encode(state, arrays),
    }
    document["checksum"] = _checksum(document, arrays)
    return safetensors.numpy.save(arrays, metadata={DOCUMENT_KEY: json.dumps(document)})


def from_bytes(data: bytes, source: str, supply: Callable[[str, str], Any]) -> Any:
    """Rebuild a state. `supply(argument, name)` returns the user's code of that name."""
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
        return _decode(document["state"], arrays, supply)
    except ClimatorchError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise ModelFileError(f"{source} holds a part that cannot be read: {error!r}.") from error


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Write beside the target, then rename, so that a failure leaves the old file whole."""
    target = Path(path).expanduser().resolve()
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}.partial")
    try:
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ModelFileError(f"Cannot write '{path}': {error.strerror}.") from error


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise ModelFileError(f"Cannot read '{path}': {error.strerror}.") from error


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


def _encode(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Turn `value` into JSON, where each object says what it is in its first key."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[name := str(len(arrays))] = np.require(value, requirements="C")
        return {"array": name}
    if isinstance(value, np.ndarray):
        return {"labels": [plain_scalar(item) for item in value], "dtype": value.dtype.str}
    if isinstance(value, pd.DataFrame):
        return {"table": _encode(frame_to_columns(value), arrays)}
    if isinstance(value, UserCode):
        return {"code": value.name, "argument": value.argument}
    if type(value) in _RECORD_TYPES.values():
        fields = {
            f.name: _encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value)
        }
        return {"record": type(value).__name__, "fields": fields}
    if isinstance(value, Mapping):
        return {"mapping": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, tuple | range):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, list | pd.Index):
        return [_encode(item, arrays) for item in value]
    return None if value is None else plain_scalar(value)


def _decode(node: Any, arrays: Mapping[str, np.ndarray], supply: Callable[[str, str], Any]) -> Any:
    def decode(child: Any) -> Any:
        return _decode(child, arrays, supply)

    match node:
        case list():
            return [decode(item) for item in node]
        case {"array": name}:
            return arrays[name]
        case {"labels": labels, "dtype": dtype}:
            return np.array(labels, dtype=dtype)
        case {"table": columns}:
            return columns_to_frame(decode(columns))
        case {"code": name, "argument": argument}:
            return UserCode(argument, name, supply(argument, name))
        case {"record": name, "fields": fields}:
            return _RECORD_TYPES[name](**{key: decode(item) for key, item in fields.items()})
        case {"mapping": pairs}:
            return dict(decode(pairs))
        case {"tuple": items}:
            return tuple(decode(items))
    return node
