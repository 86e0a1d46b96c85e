"""Any network with an answer for each step, told which place it is at."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor, nn

from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.nets.base import Net, Shape
from climatorch.nets.custom import Custom


@storable("net.stepwise")
@dataclass(frozen=True, repr=False)
class Stepwise(Net):
    """A place's attributes and its learned code become `n_context` further channels.

    Place 0 is one that was never seen. In training, a share `unnamed` of the stretches stand for
    it, and the attributes get `noise`. Afterwards it may borrow a code from `n_donors` places, by
    their `likeness` to it. An output that `is_amount` grows faster than linearly.
    """

    inner: Any
    n_static: int
    n_places: int
    n_context: int
    is_amount: tuple[bool, ...]
    unnamed: float = 0.25
    noise: float = 0.3
    head_units: int = 32
    n_donors: int | None = None

    def __repr__(self) -> str:
        return repr(self.inner)

    def completed(self, shape: Shape) -> Self:
        return replace(self, inner=self.inner.completed(shape))

    def build(self, shape: Shape, n_outputs: int) -> nn.Module:
        return StepwiseModule(self, shape, n_outputs)


def likeness(places: Tensor, donors: Tensor) -> Tensor:
    """Kriging's exponential covariance, with a range set by the donors' own spread."""
    usual = (2 * donors.var(dim=0).sum()).sqrt().clamp(min=1e-6)
    return (
        -2 * torch.cdist(places, donors, compute_mode="donot_use_mm_for_euclid_dist") / usual
    ).exp()


class BorrowedCode(nn.Module):
    """A new place's code, kriged from the donors' in the space where the net puts attributes."""

    donors: Tensor
    weights: Tensor
    mean: Tensor

    def __init__(self, n_donors: int, n_context: int) -> None:
        super().__init__()
        for name, rows in (("donors", n_donors), ("weights", n_donors), ("mean", 1)):
            self.register_buffer(name, torch.zeros(rows, n_context))

    def forward(self, context: Tensor) -> Tensor:
        return self.mean + likeness(context, self.donors) @ self.weights


class StepwiseModule(nn.Module):
    amounts: Tensor

    def __init__(self, net: Stepwise, shape: Shape, n_outputs: int) -> None:
        super().__init__()
        self.unnamed, self.noise, n_inputs = net.unnamed, net.noise, shape[0] + net.n_context
        self.codes = nn.Parameter(torch.zeros(net.n_places + 1, net.n_context))
        self.attributes = nn.Parameter(
            torch.randn(net.n_static, net.n_context) / (2 * max(1, net.n_static) ** 0.5)
        )
        self.gains = nn.Parameter(torch.zeros(net.n_context, shape[0] + n_outputs))
        self.borrowed = BorrowedCode(net.n_donors, net.n_context) if net.n_donors else None
        self.is_custom = isinstance(net.inner, Custom)
        self.register_buffer("amounts", torch.tensor(net.is_amount), persistent=False)
        if self.is_custom:
            self.encoder = net.inner.build_stepwise(n_inputs, n_outputs)
            _require_causal(self.encoder, n_inputs, shape[1], net.inner)
            return
        self.encoder, width = net.inner.step_encoder(n_inputs)
        self.hidden = nn.Linear(width, net.head_units + n_outputs)
        self.direct = nn.Linear(n_inputs, net.head_units + n_outputs, bias=False)
        self.head = nn.Linear(net.head_units, n_outputs)

    def forward(self, inputs: Tensor, static: Tensor, places: Tensor) -> Tensor:
        """From (cases, steps, channels) to (cases, steps, outputs)."""
        if self.training:
            places = places * (torch.rand(len(places), device=places.device) >= self.unnamed)
            static = static + self.noise * torch.randn_like(static)
        context = static @ self.attributes
        stand_in = 0 if self.training or self.borrowed is None else self.borrowed(context)
        context = context + torch.where((places > 0)[:, None], self.codes[places], stand_in)
        # Places differ most in how strongly they feel each driver, and in how strongly they answer.
        gains = (context @ self.gains).float().tanh().exp()[:, None]
        inputs, gains = inputs * gains[..., : inputs.shape[2]], gains[..., inputs.shape[2] :]
        inputs = torch.cat([inputs, context[:, None].expand(-1, inputs.shape[1], -1)], dim=2)
        if self.is_custom:
            return self.encoder(inputs)
        found = self.hidden(self.encoder(inputs)) + self.direct(inputs)
        straight, bent = found.split([self.head.out_features, self.head.in_features], dim=2)
        outputs = (straight + self.head(bent.relu())).float()
        return gains * torch.where(self.amounts, nn.functional.softplus(outputs) ** 2, outputs)


def _require_causal(module: nn.Module, n_channels: int, n_steps: int, name: Any) -> None:
    probe, middle = torch.randn(2, n_steps, n_channels), n_steps // 2
    changed = torch.cat([probe[:, :middle], probe[:, middle:] + 3], dim=1)
    with torch.no_grad():
        first, second = (module.eval()(one)[:, :middle] for one in (probe, changed))
    if not torch.allclose(first, second, atol=1e-5):
        raise InputError(
            f"Your module {name} reads later steps, but a simulator never sees a driver's future. "
            "Pad convolutions on the left only, and run recurrent layers in one direction."
        )
