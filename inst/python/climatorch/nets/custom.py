"""The user's own torch module."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from climatorch.core.errors import InputError
from climatorch.core.parts import UserCode, storable
from climatorch.nets.base import Net, Shape


@storable("net.custom")
@dataclass(frozen=True, repr=False)
class Custom(Net):
    """A module, which is copied, or a function of `(n_inputs, n_outputs)` that makes one."""

    code: UserCode

    @classmethod
    def of(cls, source: Any) -> "Custom":
        name = getattr(source, "__name__", type(source).__name__)
        return cls(UserCode("module", name, source))

    def __repr__(self) -> str:
        return self.code.name

    def build(self, shape: Shape, n_outputs: int) -> "UserModule":
        source = self.code.target
        module = (
            copy.deepcopy(source) if isinstance(source, nn.Module) else source(shape[0], n_outputs)
        )
        if not isinstance(module, nn.Module):
            raise InputError(
                f"`model` must be a torch module or return one, not {type(module).__name__}."
            )
        return UserModule(module, n_outputs)

    def build_stepwise(self, n_channels: int, n_outputs: int) -> nn.Module:
        return UserSteps(self.build((n_channels,), n_outputs))


class UserModule(nn.Module):
    """Passes `lengths` to a module that asks for them, and checks what comes back."""

    def __init__(self, module: nn.Module, n_outputs: int) -> None:
        super().__init__()
        self.module, self.n_outputs = module, n_outputs
        self.takes_lengths = "lengths" in inspect.signature(module.forward).parameters

    def forward(
        self, inputs: Tensor, lengths: Tensor | None = None, by_step: bool = False
    ) -> Tensor:
        name, shape = type(self.module).__name__, tuple(inputs.shape)
        wanted = (len(inputs), self.n_outputs, *shape[-1:] * by_step)
        try:
            outputs = self._call(inputs, lengths)
        except RuntimeError as error:
            raise InputError(f"Your module {name} failed on shape {shape}: {error}") from error
        if not isinstance(outputs, Tensor) or outputs.shape != wanted:
            found = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
            raise InputError(
                f"Your module {name} must return shape {wanted} for "
                f"inputs of shape {shape}, not {found}."
            )
        return outputs

    def _call(self, inputs: Tensor, lengths: Tensor | None) -> Any:
        if self.takes_lengths:
            if lengths is None and inputs.ndim == 3:
                lengths = inputs.new_full((len(inputs),), inputs.shape[-1]).long()
            return self.module(inputs, lengths=lengths)
        if lengths is None:
            return self.module(inputs)
        # A module that knows nothing of padding never sees any.
        outputs = inputs.new_empty(len(inputs), self.n_outputs)
        for length in lengths.unique().tolist():
            outputs[lengths == length] = self.module(inputs[lengths == length][..., :length])
        return outputs


class UserSteps(nn.Module):
    """For a module from (cases, channels, steps) to (cases, outputs, steps)."""

    def __init__(self, user: UserModule) -> None:
        super().__init__()
        self.user = user

    def forward(self, inputs: Tensor) -> Tensor:
        return self.user(inputs.transpose(1, 2), by_step=True).transpose(1, 2)
