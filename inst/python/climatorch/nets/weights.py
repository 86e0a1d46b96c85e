"""Fetching and opening pretrained weights. No code in a file is ever run."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from climatorch.core.checks import import_extra
from climatorch.core.errors import InputError, SetupError

HUB_PREFIX = "hf-hub:"
# What training scripts wrap around a state dict, and put before each of its names.
WRAPPERS = ("state_dict", "model")
PREFIXES = ("module.", "encoder_q.", "backbone.", "model.")

State = dict[str, Tensor]


def published_weights(name: str) -> State:
    """The weights that timm lists for the model, from the hub or its local cache."""
    timm = import_extra("timm", "images")
    with _fetching(name):
        return timm.create_model(name, pretrained=True).state_dict()


def file_weights(source: str) -> State:
    """`source` is a path, or "hf-hub:<owner>/<repository>/<file>"."""
    path = _hub_file(source) if source.startswith(HUB_PREFIX) else Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file of weights '{source}'.")
    try:
        return _unwrapped(_open(path))
    except Exception as error:  # Unpickling and its guard raise many kinds of error.
        raise InputError(
            f"'{source}' is not a safetensors file or a torch checkpoint of tensors only, or is "
            f"damaged ({type(error).__name__}). Save the network's state dict alone."
        ) from error


def _hub_file(source: str) -> Path:
    parts = source.removeprefix(HUB_PREFIX).split("/", 2)
    if len(parts) < 3:
        raise InputError(f"Write '{source}' as '{HUB_PREFIX}<owner>/<repository>/<file>'.")
    hub = import_extra("huggingface_hub", "images")
    with _fetching(source):
        return Path(hub.hf_hub_download("/".join(parts[:2]), parts[2]))


@contextmanager
def _fetching(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client, its transport and timm each have their own.
        raise SetupError(
            f"The pretrained weights '{name}' could not be had, so nothing was trained. The cause "
            f"was {type(error).__name__}: {' '.join(str(error).split())}\nConnect to the Hugging "
            "Face hub, give a local file as `weights`, or train from scratch with net_cnn()."
        ) from error


def _open(path: Path) -> Any:
    with path.open("rb") as file:
        # A safetensors file has its JSON header after eight bytes of length.
        is_safetensors = file.read(9)[8:] == b"{"
    if is_safetensors:
        return safetensors.torch.load_file(path)
    return torch.load(path, map_location="cpu", weights_only=True)


def _unwrapped(checkpoint: Any) -> State:
    for wrapper in WRAPPERS:
        if isinstance(checkpoint.get(wrapper), Mapping):
            checkpoint = checkpoint[wrapper]
    state = {name: value for name, value in checkpoint.items() if isinstance(value, Tensor)}
    for prefix in PREFIXES:
        state |= {name.removeprefix(prefix): value for name, value in state.items()}
    return state
