"""Seeds, which never touch the user's own random state."""

from typing import Any

import numpy as np

from climatorch.core.checks import whole_number

SEED_LIMIT = 2**31


def resolve_seed(random_state: Any) -> int:
    """None draws fresh entropy, and leaves numpy's global generator alone."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(SEED_LIMIT))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(SEED_LIMIT))
    return whole_number(random_state, "random_state", low=0)


def next_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(SEED_LIMIT))
