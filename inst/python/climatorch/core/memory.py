"""How much of a large input is held in memory at once."""

import os

from climatorch.core.errors import InputError

VARIABLE = "CLIMATORCH_MEMORY_MB"
DEFAULT_MB = "1024"
# Working on a block makes several copies of it.
BLOCKS_IN_BUDGET = 16


def budget() -> int:
    """Bytes. Images and lazily read fields beyond it stay on disk."""
    text = os.environ.get(VARIABLE) or DEFAULT_MB
    if not text.isdecimal():
        raise InputError(f"{VARIABLE} must be a whole number of megabytes, not '{text}'.")
    return int(text) * 2**20


def per_block(bytes_each: int) -> int:
    """How many items to work on at a time."""
    return max(1, budget() // BLOCKS_IN_BUDGET // bytes_each)
