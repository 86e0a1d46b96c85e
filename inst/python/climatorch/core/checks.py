"""Checks on arguments, and the helpers that word their errors."""

import importlib
import sys
from collections.abc import Collection, Iterable
from itertools import islice
from numbers import Real
from types import ModuleType
from typing import Any

import numpy as np

from climatorch.core.errors import InputError, SetupError

SHOWN_NAMES = 5


def quoted(names: Collection[Any], limit: int = SHOWN_NAMES) -> str:
    """List the first few names, and count the rest."""
    listed = ", ".join(f"'{name}'" for name in islice(names, limit))
    return listed if len(names) <= limit else f"{listed} and {len(names) - limit:,} more"


def shown(value: Any) -> str:
    """A value as the user wrote it: R passes 24 as 24.0."""
    return f"{value:g}" if isinstance(value, float) else repr(value)


def counted(count: int, noun: str) -> str:
    if count == 1 or noun.endswith("series"):
        return f"{count:,} {noun}"
    return f"{count:,} {noun}{'es' if noun.endswith('s') else 's'}"


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and np.isfinite(float(value))


def whole_number(value: Any, name: str, low: int = 1) -> int:
    """Return `value` as an int. R writes 24 as 24.0."""
    if not is_number(value) or value != int(value) or value < low:
        raise InputError(f"`{name}` must be a whole number of at least {low}, not {shown(value)}.")
    return int(value)


def whole_numbers(values: Any, name: str, low: int = 1) -> tuple[int, ...]:
    return tuple(whole_number(value, name, low) for value in as_list(values))


def number(value: Any, name: str, low: float = 0, below: float = np.inf) -> float:
    if not is_number(value) or not low <= value < below:
        limit = f" and below {below:g}" if np.isfinite(below) else ""
        raise InputError(
            f"`{name}` must be a number of at least {low:g}{limit}, not {shown(value)}."
        )
    return float(value)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"`{name}` must be true or false, not {shown(value)}.")
    return bool(value)


def one_of(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(
            f"`{name}` must be one of {quoted(choices, len(choices))}, not {shown(value)}."
        )
    return value.lower()


def as_list(values: Any) -> list[Any]:
    """Wrap a single value, as which R passes a vector of one."""
    if values is None:
        return []
    is_single = isinstance(values, str) or not isinstance(values, Iterable)
    return [values] if is_single else list(values)


def extra_advice(extra: str) -> str:
    return f'In the climatorch folder, run `{sys.executable} -m pip install ".[{extra}]"`.'


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(
            f"This needs the optional '{extra}' extra, and importing it failed: {error}. "
            + extra_advice(extra)
        ) from error
