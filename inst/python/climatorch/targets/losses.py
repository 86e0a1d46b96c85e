"""Losses for numbers. A target that is NaN is missing, and adds nothing."""

from collections.abc import Sequence

import torch
from torch import Tensor

from climatorch.core.devices import sent_to
from climatorch.targets.base import Loss

POINT_LOSSES = ("mse", "rmse", "mae")
LOSSES = (*POINT_LOSSES, "quantile")


def number_loss(name: str, levels: Sequence[float] = ()) -> Loss:
    """Outputs have one more axis than the targets: one value, or one for each of `levels`."""
    on_host = torch.tensor(levels, dtype=torch.float32)

    def loss(outputs: Tensor, targets: Tensor) -> Tensor:
        errors = targets[..., None] - outputs
        errors = errors.where(targets.isfinite()[..., None], 0)
        n_known = targets.isfinite().sum().clamp(min=1) * outputs.shape[-1]
        if name == "quantile":
            weights = sent_to(outputs.device, on_host)
            return ((weights - (errors < 0).float()) * errors).sum() / n_known
        mean = (errors.abs() if name == "mae" else errors.square()).sum() / n_known
        return (mean + 1e-12).sqrt() if name == "rmse" else mean

    return loss
