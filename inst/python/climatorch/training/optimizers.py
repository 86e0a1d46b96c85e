"""Optimisers and schedules.

These call the functions behind `torch.optim`'s classes, and a test holds them to the classes'
results. The classes add a third to each small step, and import the compiler, which takes seconds.
"""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.sgd import sgd

OPTIMIZERS = ("adam", "adamw", "sgd")
WARM_UP_SHARE = 0.2


def _cosine(progress: float) -> float:
    return (1 + math.cos(math.pi * progress)) / 2


def _one_cycle(progress: float) -> float:
    if progress < WARM_UP_SHARE:
        return 0.04 + 0.96 * progress / WARM_UP_SHARE
    return _cosine((progress - WARM_UP_SHARE) / (1 - WARM_UP_SHARE))


# Each maps the share of training done to a factor on the learning rate.
SCHEDULES: dict[str, Callable[[float], float]] = {
    "constant": lambda progress: 1.0,
    "cosine": _cosine,
    "one_cycle": _one_cycle,
}


class Optimizer:
    def __init__(
        self, name: str, parameters: Sequence[Tensor], penalty: float, momentum: float
    ) -> None:
        self.name, self.penalty, self.momentum = name, penalty, momentum
        self.parameters = list(parameters)
        self.means = [torch.zeros_like(weights) for weights in parameters]
        self.squares = [torch.zeros_like(weights) for weights in parameters]
        self.steps = [weights.new_zeros(()) for weights in parameters]

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = [
            # The fused kernels need each gradient laid out like its weights.
            found if found.stride() == weights.stride() else torch.empty_like(weights).copy_(found)
            for found, weights in zip(
                torch.autograd.grad(loss, self.parameters, materialize_grads=True),
                self.parameters,
                strict=True,
            )
        ]
        with torch.no_grad():
            (self._sgd if self.name == "sgd" else self._adam)(gradients, rate)

    def _adam(self, gradients: list[Tensor], rate: float) -> None:
        adam(
            self.parameters,
            gradients,
            self.means,
            self.squares,
            [],
            self.steps,
            fused=True,
            decoupled_weight_decay=self.name == "adamw",
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=self.penalty,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )

    def _sgd(self, gradients: list[Tensor], rate: float) -> None:
        sgd(
            self.parameters,
            gradients,
            [*self.means] if self.momentum else [],
            fused=True,
            weight_decay=self.penalty,
            momentum=self.momentum,
            lr=rate,
            dampening=0.0,
            nesterov=False,
            maximize=False,
        )
