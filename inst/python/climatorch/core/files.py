"""Reading and writing whole files, so that a failure never leaves half of one."""

import os
import uuid
from pathlib import Path

from climatorch.core.errors import InputError, ModelFileError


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


def file_stamp(path: str) -> tuple[int, ...]:
    """Changes when a file is rewritten, or any file in a folder."""
    files = [Path(path), *(Path(path).rglob("*") if os.path.isdir(path) else ())]
    facts = [file.stat() for file in files]
    return sum(fact.st_size for fact in facts), sum(fact.st_mtime_ns for fact in facts)


def require_unchanged(path: str, stamp: tuple[int, ...]) -> None:
    if not os.path.exists(path) or file_stamp(path) != stamp:
        raise InputError(f"'{path}' has changed since it was read. Read it again.")
