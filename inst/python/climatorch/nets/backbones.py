"""timm's image networks, which start from pretrained weights."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from climatorch.core.checks import as_list, flag, import_extra, is_number, quoted, whole_number
from climatorch.core.devices import image_format
from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.core.settings import Check
from climatorch.io.images.bands import band_names
from climatorch.nets.base import Net, Shape
from climatorch.nets.weights import State, file_weights, published_weights

RESNET18 = "resnet18.a1_in1k"


def _text(value: Any, name: str) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"`{name}` must be one piece of text, not {value!r}.")
    return os.fspath(value)


def _flag_or_count(value: Any, name: str) -> bool | int:
    return whole_number(value, name, low=0) if is_number(value) else flag(value, name)


@storable("net.timm")
@dataclass(frozen=True, repr=False)
class Timm(Net):
    """An image network from timm, under a new linear head.

    Parameters
    ----------
    name : str
        timm's name for it, such as "resnet50.a1_in1k" or "convnext_tiny".
    pretrained : bool, optional
        True, the default, starts from `weights` or else from those that timm publishes on the
        Hugging Face hub. Where they cannot be had, the fit stops.
    weights : path-like, optional
        A safetensors file, a torch checkpoint, or "hf-hub:<owner>/<repository>/<file>".
    bands : sequence of str, or "sentinel2", optional
        The bands that the weights expect, in order. The images' bands are matched to them by name.
    freeze : bool or int, optional
        True trains the head only. A number fixes the weights up to the end of that stage.
    stages : int, optional
        Keep only this many of the network's stages; a ResNet has four.
    min_size : int, optional
        Enlarge images whose longer side is below this.
    half_turn : bool, optional
        Predict from the mean of each image and its half turn. For images that have no up.
    """

    name: str | None = None
    pretrained: bool | None = None
    weights: str | os.PathLike[str] | None = None
    bands: Sequence[str] | str | None = None
    freeze: bool | int | None = None
    stages: int | None = None
    min_size: int | None = None
    half_turn: bool | None = None
    input_ranks: ClassVar[tuple[int, ...]] = (3,)
    checks: ClassVar[Mapping[str, Check]] = {
        "name": _text,
        "pretrained": flag,
        "weights": _text,
        "bands": band_names,
        "freeze": _flag_or_count,
        "stages": whole_number,
        "min_size": whole_number,
        "half_turn": flag,
    }

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.name is None:
            raise InputError("Give timm's `name` for the network, such as 'resnet50'.")
        if self.pretrained is False and (self.weights or self.freeze):
            raise InputError("`weights` and `freeze` need `pretrained` to be true.")

    def completed(self, shape: Shape) -> Self:
        if self.pretrained is not False:
            # Only the image job fetches the weights. Another would silently train from scratch.
            raise InputError("Pretrained networks are for the image classifier only.")
        return super().completed(shape)

    def starting_weights(self) -> State:
        self._registered()
        if self.weights is None:
            return published_weights(self.setting("name"))
        return file_weights(self.setting("weights"))

    def input_layers(self) -> list[str]:
        """The names of the weights that meet the bands."""
        return [f"{name}.weight" for name in as_list(self._registered().first_conv)]

    def bands_of(self, state: State) -> int:
        """The number of bands that the weights expect."""
        if not (layers := self.input_layers()) or layers[0] not in state:
            raise self.mismatch(layers)
        return state[layers[0]].shape[1]

    def mismatch(self, names: Sequence[str]) -> InputError:
        return InputError(
            f"The weights '{self.weights or self.name}' do not fit the network '{self.name}': "
            f"they lack {quoted(names)}, or hold another shape there."
        )

    def encoder(self, shape: Shape) -> tuple[nn.Module, int]:
        size = self._working_size(shape)
        timm = import_extra("timm", "images")
        model = timm.create_model(self.name, in_chans=shape[0], num_classes=0)
        encoder = Backbone(self, model, size)
        try:
            with torch.no_grad():
                width = encoder.eval()(torch.zeros(1, *shape)).shape[1]
        except (RuntimeError, AssertionError) as error:
            raise InputError(
                f"'{self.name}' cannot take images of {size[0]} x {size[1]} ({error}). "
                "Give it a larger `min_size`."
            ) from error
        return encoder, width

    def _working_size(self, shape: Shape) -> Shape:
        if (facts := self._registered()).fixed_input_size:
            return tuple(facts.input_size[1:])
        factor = max(1, (self.min_size or 1) / max(shape[1:]))
        return tuple(round(side * factor) for side in shape[1:])

    def _registered(self) -> Any:
        """Only timm's own names pass, so building a saved model never goes to the hub."""
        timm, name = import_extra("timm", "images"), self.setting("name")
        if not timm.is_model(name):
            similar = timm.list_models(f"*{name[:5]}*")
            hint = f"Similar names are {quoted(similar)}." if similar else "See timm.list_models()."
            raise InputError(f"timm has no network '{name}'. {hint}")
        try:
            return timm.get_pretrained_cfg(name) or timm.models.PretrainedCfg()
        except RuntimeError as error:
            raise InputError(f"timm has no weights '{name}': {error}") from error


@storable("net.resnet18")
@dataclass(frozen=True, repr=False)
class ResNet18(Timm):
    """ResNet-18, by default with ImageNet weights. It has the settings of `net_timm`."""

    name: str | None = RESNET18


@dataclass(frozen=True, repr=False)
class WithStartingWeights(Net):
    """A network with its first weights. It lasts for one fit, and `net` is saved in its place."""

    net: Timm
    state: State

    def build(self, shape: Shape, n_outputs: int) -> nn.Module:
        module: Any = self.net.build(shape, n_outputs)
        state, model = self._adapted(shape[0]), module.encoder.model
        wanted = {n: w.shape for n, w in model.state_dict().items() if "num_batches" not in n}
        if unfit := [n for n in wanted if n not in state or state[n].shape != wanted[n]]:
            raise self.net.mismatch(unfit)
        model.load_state_dict({name: state[name] for name in wanted}, strict=False)
        # A random head would send noise into the pretrained weights in the first steps.
        nn.init.zeros_(module.head.weight)
        return module

    def _adapted(self, n_bands: int) -> State:
        if self.net.bands_of(self.state) == n_bands:
            return self.state
        adapt = import_extra("timm.models", "images").adapt_input_conv
        return self.state | {n: adapt(n_bands, self.state[n]) for n in self.net.input_layers()}


class Backbone(nn.Module):
    def __init__(self, net: Timm, model: Any, size: Shape) -> None:
        super().__init__()
        self.size, self.is_frozen, self.half_turn = size, net.freeze is True, net.half_turn
        self.last = None if net.stages is None else _stage_index(model, net.stages, "stages")
        if self.is_frozen:
            model.requires_grad_(False)
        elif net.freeze:
            _freeze_through(model, _stage_index(model, net.freeze, "freeze"))
        if self.last is not None:
            model.prune_intermediate_layers([self.last], prune_head=True)
        self.layout = torch.channels_last
        self.model = model.to(memory_format=self.layout)

    def train(self, mode: bool = True) -> Self:
        """A wholly frozen network also keeps its batch statistics."""
        super().train(mode)
        self.model.train(mode and not self.is_frozen)
        return self

    def forward(self, inputs: Tensor, lengths: Tensor | None = None) -> Tensor:
        if (layout := image_format(inputs.device)) != self.layout:
            self.model, self.layout = self.model.to(memory_format=layout), layout
        inputs = inputs.contiguous(memory_format=layout)
        if inputs.shape[2:] != self.size:
            inputs = nn.functional.interpolate(inputs, self.size, mode="bilinear")
        if self.half_turn and not self.training:
            return (self._features(inputs) + self._features(inputs.flip(2, 3))) / 2
        return self._features(inputs)

    def _features(self, inputs: Tensor) -> Tensor:
        if self.last is None:
            return self.model(inputs)
        (maps,) = self.model.forward_intermediates(
            inputs, indices=[self.last], stop_early=True, intermediates_only=True
        )
        return maps.mean((2, 3))


def _stage_index(model: Any, stage: int, setting: str) -> int:
    """timm's index of a stage, which counts the stem in some networks."""
    if not hasattr(model, "prune_intermediate_layers"):
        raise InputError(
            f"timm lists no stages for a {type(model).__name__}, as `{setting}` needs."
        )
    parts = [part["module"] for part in model.feature_info]
    n_stem = int(not parts[0].startswith(("layer", "stage", "block")))
    if stage > len(parts) - n_stem:
        raise InputError(
            f"`{setting}` is {stage}, but the network has {len(parts) - n_stem} stages."
        )
    return stage + n_stem - 1


def _freeze_through(model: Any, index: int) -> None:
    """timm registers a network's modules in the order in which they run."""
    stage = model.get_submodule(model.feature_info[index]["module"])
    last = list(stage.modules())[-1]
    for module in model.modules():
        for weights in module.parameters(recurse=False):
            weights.requires_grad_(False)
        if module is last:
            return
