"""How a network is trained."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

from climatorch.core.checks import flag, number, one_of, whole_number
from climatorch.core.devices import device_name
from climatorch.core.errors import InputError
from climatorch.core.parts import storable
from climatorch.core.settings import Check, Settings
from climatorch.training.optimizers import OPTIMIZERS, SCHEDULES


def _folder(value: Any, name: str) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"`{name}` must be the path of a folder, not {value!r}.")
    return os.path.expanduser(value)


def _class_weights(value: Any, name: str) -> Any:
    if isinstance(value, Mapping):
        return {label: number(weight, name, low=1e-12) for label, weight in value.items()}
    return one_of(value, name, ["balanced"])


@storable("train_options")
@dataclass(frozen=True, repr=False)
class TrainOptions(Settings):
    """How to train. What is left out takes the tuned default of the job, with two exceptions.

    Naming an `optimizer` gives that optimiser plain: a constant rate, and no weight decay or
    momentum unless asked for. Naming `epochs` without `stop_iter` trains exactly that many.

    Parameters
    ----------
    optimizer : {"adam", "adamw", "sgd"}, optional
    learn_rate : float, optional
        The rate or, under a schedule, its peak.
    epochs : int, optional
        The passes over the training rows or, with early stopping, their limit.
    batch_size : int, optional
    penalty : float, optional
        Weight decay: decoupled for AdamW, an L2 penalty for the others.
    momentum : float, optional
        For SGD.
    schedule : {"constant", "cosine", "one_cycle"}, optional
    stop_iter : int, optional
        Stop after this many epochs without a better validation loss, and restore the best weights.
    validation : float, optional
        The share of the training rows kept for validation.
    class_weights : "balanced" or dict of class to weight, optional
    shuffle : bool, optional
        Whether each epoch takes the rows in a new order.
    device : {"auto", "cpu", "cuda", "mps"}, optional
    checkpoint : path, optional
        A folder in which training is saved as it goes. The same fit, with the same
        `random_state`, resumes from it.
    """

    optimizer: str | None = None
    learn_rate: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    penalty: float | None = None
    momentum: float | None = None
    schedule: str | None = None
    stop_iter: int | None = None
    validation: float | None = None
    class_weights: str | Mapping[Any, float] | None = None
    shuffle: bool | None = None
    device: str | None = None
    checkpoint: str | os.PathLike[str] | None = None
    checks: ClassVar[Mapping[str, Check]] = {
        "optimizer": partial(one_of, choices=OPTIMIZERS),
        "learn_rate": partial(number, low=1e-12),
        "epochs": whole_number,
        "batch_size": whole_number,
        "penalty": number,
        "momentum": partial(number, below=1),
        "schedule": partial(one_of, choices=SCHEDULES),
        "stop_iter": whole_number,
        "validation": partial(number, below=1),
        "class_weights": _class_weights,
        "shuffle": flag,
        "device": device_name,
        "checkpoint": _folder,
    }

    def maker(self) -> str:
        return "train_options"

    def completed(self, **tuned: Any) -> Self:
        """Fill in what the user left out from a job's `tuned` defaults."""
        if self.optimizer is not None:
            tuned |= {"schedule": "constant", "penalty": 0.0}
        if self.epochs is not None or self.validation == 0:
            tuned.pop("stop_iter", None)
        options = self.with_defaults(**tuned)
        if options.momentum and options.optimizer != "sgd":
            raise InputError(f"`momentum` is for the optimizer 'sgd', not '{options.optimizer}'.")
        if options.stop_iter and options.validation == 0:
            raise InputError("`stop_iter` needs validation rows, but `validation` is 0.")
        validation = 0.2 if options.stop_iter else 0.0
        return options.with_defaults(
            validation=validation, momentum=0.0, shuffle=True, device="auto"
        )


train_options = TrainOptions


def tuned_training(
    n_rows: int, n_steps: int, steps_per_epoch: int, epochs: tuple[int, int]
) -> dict[str, Any]:
    """One-cycle AdamW for about `n_steps` steps, within a range of `epochs`."""
    batch_size = min(256, max(16, 2 ** round(math.log2(n_rows / steps_per_epoch))))
    wanted = n_steps // math.ceil(n_rows / batch_size)
    return {
        "optimizer": "adamw",
        "learn_rate": 0.003,
        "penalty": 0.05,
        "schedule": "one_cycle",
        "batch_size": batch_size,
        "epochs": min(max(wanted, epochs[0]), epochs[1]),
    }


def as_options(training: Any) -> TrainOptions:
    if training is not None and not isinstance(training, TrainOptions):
        raise InputError(f"`training` must come from train_options(), not be {training!r}.")
    return training or TrainOptions()
