"""Random changes to training images that leave their class as it is."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from climatorch.core.checks import as_list, one_of
from climatorch.core.devices import sent_to
from climatorch.core.errors import InputError

CHANGES = ("flip", "rotate", "shift")
SIDE_PER_SHIFTED_PIXEL = 16


def augmentations(value: Any, name: str) -> tuple[str, ...]:
    chosen = {one_of(change, name, (*CHANGES, "none")) for change in as_list(value)}
    if "none" in chosen and len(chosen) > 1:
        raise InputError(f"`{name}` cannot have 'none' beside other changes.")
    return tuple(change for change in CHANGES if change in chosen)


def augmented(images: Tensor, changes: Sequence[str]) -> Tensor:
    """Change each of (cases, bands, height, width) on its own."""
    if "flip" in changes:
        images = _half_of(images, images.flip(-1))
        images = _half_of(images, images.flip(-2))
    if "rotate" in changes:
        images = _half_of(images, images.flip(-2, -1))
        if images.shape[-2] == images.shape[-1]:
            images = _half_of(images, images.rot90(1, (-2, -1)))
    return _shifted(images) if "shift" in changes else images


def _half_of(images: Tensor, changed: Tensor) -> Tensor:
    chosen = torch.rand(len(images), 1, 1, 1) < 0.5
    return torch.where(sent_to(images.device, chosen), changed, images)


def _shifted(images: Tensor) -> Tensor:
    n_cases, _, height, width = images.shape
    if not (reach := min(height, width) // SIDE_PER_SHIFTED_PIXEL):
        return images
    padded = nn.functional.pad(images, (reach,) * 4, mode="replicate")
    top, left = sent_to(images.device, torch.randint(2 * reach + 1, (2, n_cases)))
    cases = torch.arange(n_cases, device=images.device)
    return padded.unfold(2, height, 1).unfold(3, width, 1)[cases, :, top, left]
