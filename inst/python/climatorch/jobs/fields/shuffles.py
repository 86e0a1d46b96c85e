"""What importance shuffles in a field model: patches of its map, and its variables."""

from collections.abc import Callable

import numpy as np

from climatorch.io.fields.grids import cell_edges
from climatorch.jobs.fields.scoring import MIN_BLOCK_STEPS
from climatorch.samples.maps.layout import FieldLayout
from climatorch.samples.maps.maps import Maps
from climatorch.scores.shuffles import Shuffles, grid_parts
from climatorch.time.splits import time_blocks

N_PATCHES = 100


def map_shuffles(
    layout: FieldLayout,
    maps: Maps,
    origins: np.ndarray,
    leads: tuple[int, ...],
    losses: Callable[[np.ndarray], np.ndarray],
    loss_name: str,
) -> Shuffles:
    centres = {"Latitude": layout.lat, "Longitude": layout.lon}
    if layout.lat.ndim > 1:
        centres = dict(zip(("Row", "Column"), map(np.arange, layout.lat.shape), strict=True))
    edges = {name: cell_edges(values) for name, values in centres.items()}
    parts = list(grid_parts(maps.values, edges, list(layout.channels), N_PATCHES))
    blocks = time_blocks(maps.steps[origins], max(leads), shortest=MIN_BLOCK_STEPS)
    return Shuffles(
        maps.values, len(maps.values), parts, losses, loss_name, blocks, _shifted_in_time
    )


def _shifted_in_time(n_maps: int, rng: np.random.Generator) -> np.ndarray:
    """A shift, unlike a shuffle, leaves each patch a history that could have happened."""
    return np.roll(np.arange(n_maps), max(1, int(n_maps * rng.uniform(0.2, 0.8))))
