"""The defaults of the image classifier: one rule for all data."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeGuard

import numpy as np

from climatorch.core.devices import has_fast_bfloat16
from climatorch.jobs.cases.nets import CaseNets
from climatorch.jobs.cases.task import CaseTask
from climatorch.jobs.images.band_matching import matched_bands
from climatorch.jobs.images.view import ImageView
from climatorch.nets import CNN, Net
from climatorch.nets.backbones import ResNet18, Timm, WithStartingWeights
from climatorch.samples.cases.image_layout import ImageLayout
from climatorch.targets.base import Target
from climatorch.training.options import tuned_training

# ImageNet's filters expect larger things than a small image shows.
AUTO_MIN_SIZE = 96
AUTO_MAX_ENLARGEMENT = 2
# The CNN halves its input until no side is longer than this.
CNN_LAST_SIDE = 4
CNN_FILTERS = (16, 32, 64, 128, 128, 128)
# More label smoothing than this leaves the probabilities too modest.
SMOOTHING = 0.02


@dataclass(frozen=True)
class ImageSettings:
    augment: tuple[str, ...]
    bands: tuple[str, ...] | None
    scale: Any
    offset: Any
    size: Any


def fit(task: CaseTask, net: Net | None, settings: ImageSettings) -> tuple[CaseNets, Target]:
    images, scaling = task.labelled.cases, (settings.scale, settings.offset)
    layout = ImageLayout.fit(images, settings.size, settings.bands, settings.scale is not None)
    layout.review(images, task.notes)
    net = _auto(layout.shape, settings.augment) if net is None else _sized(net, layout.shape)
    options = task.options.completed(**_tuned_training(net, len(images)))
    names = layout.names or tuple(f"band {n + 1}" for n in range(layout.shape[0]))
    start, positions = net, list(range(len(names)))
    if _is_pretrained(net):
        start = WithStartingWeights(net, state := net.starting_weights())
        has_scale = settings.scale is not None
        positions = matched_bands(net, net.bands_of(state), names, has_scale, task.notes)
    view = ImageView.fit(images, layout, names, positions, scaling, settings.augment)
    held_out = [task.validation_rows(options.setting("validation"))]
    # Naming an optimiser asks for plain training, as in a hand-written loop.
    is_tuned = task.options.optimizer is None and isinstance(net, CNN | Timm)
    bfloat16 = is_tuned and has_fast_bfloat16(task.device)
    smoothing = SMOOTHING * is_tuned
    fitted, target = CaseNets.fit(task, view, start, options, held_out, smoothing, bfloat16)
    if start is not net:
        fitted = replace(fitted, nets=[replace(fitted.nets[0], net=net)])
    return fitted, target


def _auto(shape: tuple[int, ...], augment: tuple[str, ...]) -> Net:
    """Without the last stage, which is the slowest to train and the most specific to ImageNet."""
    return ResNet18(
        stages=3,
        # The first layers can stay as they are only for the bands of a photograph.
        freeze=1 if shape[0] in (1, 3) else False,
        min_size=int(np.clip(AUTO_MAX_ENLARGEMENT * max(shape[1:]), 32, AUTO_MIN_SIZE)),
        half_turn=bool({"flip", "rotate"} & set(augment)),
    )


def _sized(net: Net, shape: tuple[int, ...]) -> Net:
    if not isinstance(net, CNN):
        return net
    depth = max(2, math.ceil(math.log2(max(shape[1:]) / CNN_LAST_SIDE)))
    return net.with_defaults(filters=CNN_FILTERS[:depth], hidden_units=(128,))


def _tuned_training(net: Net, n_images: int) -> dict[str, Any]:
    """Small data gets about a fixed number of steps, and large data at least three epochs."""
    if not _is_pretrained(net):
        tuned = tuned_training(n_images, 1500, max(50, n_images // 128), epochs=(3, 100))
        return tuned | {"learn_rate": 0.005}
    tuned = tuned_training(n_images, 600, max(100, n_images // 64), epochs=(3, 30))
    return tuned | {"learn_rate": 0.01 if net.freeze is True else 0.002}


def _is_pretrained(net: Net) -> TypeGuard[Timm]:
    return isinstance(net, Timm) and net.pretrained is not False
