"""Choosing a device, and borrowing torch's global state without changing it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from llvmlite import binding

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError, SetupError


def available_devices() -> list[str]:
    """The devices present, best first."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, is_present in present.items() if is_present] + ["cpu"]


def device_name(value: object, name: str) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", value):
        raise InputError(f"`{name}` must be 'auto', 'cpu', 'cuda' or 'mps', not {value!r}.")
    return value


def is_present(name: str) -> bool:
    kind, _, position = name.partition(":")
    return kind in available_devices() and (
        not position or int(position) < torch.cuda.device_count()
    )


def resolve_device(name: str) -> torch.device:
    if name != "auto" and not is_present(name):
        raise SetupError(
            f"The device '{name}' is not available. The devices present are "
            f"{quoted(available_devices())}."
        )
    return torch.device(available_devices()[0] if name == "auto" else name)


def prediction_device(name: str) -> torch.device:
    """A fit predicts anywhere, even where the device that trained it is absent."""
    return resolve_device(name if is_present(name) else "auto")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Other hardware emulates bfloat16, which is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8 and torch.version.hip is None
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    return bool(binding.get_host_cpu_features().get("avx512bf16"))


def seed_device(device: torch.device, seed: int) -> None:
    """Seed only the generators that `own_random_state` restores, unlike torch.manual_seed."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def generator_states(device: torch.device) -> list[torch.Tensor]:
    own = [] if device.type == "cpu" else [torch.get_device_module(device).get_rng_state(device)]
    return [torch.get_rng_state(), *own]


def set_generator_states(device: torch.device, states: list[torch.Tensor]) -> None:
    torch.set_rng_state(states[0])
    for state in states[1:]:
        torch.get_device_module(device).set_rng_state(state, device)


@contextmanager
def own_random_state(device: torch.device, seed: int) -> Iterator[None]:
    is_cpu = device.type == "cpu"
    with torch.random.fork_rng(
        [] if is_cpu else [device], device_type="cuda" if is_cpu else device.type
    ):
        seed_device(device, seed)
        yield


@contextmanager
def limited_threads(limit: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(min(before, limit or before))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def sent_to(device: torch.device, values: torch.Tensor) -> torch.Tensor:
    """Only CUDA is not waited for: MPS may read a temporary after it has been freed."""
    return values.to(device, non_blocking=device.type == "cuda")


def image_format(device: torch.device) -> torch.memory_format:
    """Channels last is quicker, but is reported to corrupt BatchNorm's gradients on MPS."""
    return torch.channels_last if device.type in ("cpu", "cuda") else torch.contiguous_format


def _one_thread() -> None:
    """A forked child has none of its parent's OpenMP threads, and would wait for them for ever."""
    torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_one_thread)
