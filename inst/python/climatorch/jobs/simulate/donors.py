"""Regionalisation: a place that was never gauged borrows from those that resemble it."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from climatorch.linear.ridge import RidgePath
from climatorch.nets.stepwise import likeness
from climatorch.training.trained import TrainedNet

# Kriging's nugget: the share of a place's code that its neighbours cannot tell.
NUGGET = 0.1
# Fewer say less than the network's own answer for an unnamed place. More only cost time.
N_DONORS = (10, 2000)


def with_donors(trained: TrainedNet, static: np.ndarray, learned: np.ndarray) -> TrainedNet:
    """`learned` lists the places whose codes the network has learned."""
    if len(learned) < N_DONORS[0] or not static.size:
        return trained
    learned = learned[:: -(-len(learned) // N_DONORS[1])]
    donors = static[learned] @ trained.weights["attributes"]
    codes = trained.weights["codes"][learned + 1]
    mean, points = codes.mean(axis=0, keepdims=True), torch.from_numpy(donors)
    path = RidgePath.of(likeness(points, points).numpy())
    (weights,) = path.solutions(codes - mean, [NUGGET])
    parts = {"donors": donors, "weights": weights.astype(np.float32), "mean": mean}
    net: Any = trained.net
    return replace(
        trained,
        net=replace(net, n_donors=len(learned)),
        weights=trained.weights | {f"borrowed.{name}": one for name, one in parts.items()},
    )
