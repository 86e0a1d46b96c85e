"""The defaults of the simulator: one rule for all data."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from climatorch.nets.base import Net
from climatorch.nets.cnn import CNN
from climatorch.nets.recurrent import LSTM, Recurrent
from climatorch.samples.driven.layout import DriverLayout

# With fewer measured steps, a network could not be told from luck.
STEPS_FOR_A_NET = 300
EPOCHS = 10
LEAD_IN = 64
LENGTH = 128
BATCH = 32
RATE = 0.01
PENALTY = 0.05
DROPOUT = 0.1
MEMBERS = 3
WORK = 1.0
UNITS = 64
# The networks remember recent steps themselves, and read only the running means beyond this.
SHORTEST_MEAN = 10


@dataclass(frozen=True)
class Recipe:
    """`n_batches` is for each member."""

    net: Net
    n_members: int
    n_batches: int
    batch_size: int
    lead_in: int
    length: int

    @classmethod
    def of(
        cls, net: Net | None, n_members: int | None, n_steps: int, longest: int, warm_up: int
    ) -> "Recipe":
        """For `n_steps` measured steps. Training time grows as their square root."""
        units = int(np.clip(16 * round(UNITS / 16 * (n_steps / 1e5) ** 0.25), 16, 192))
        chosen = LSTM() if net is None else net
        if isinstance(chosen, Recurrent):
            chosen = chosen.with_defaults(hidden_units=units, dropout=DROPOUT)
        elif isinstance(chosen, CNN):
            chosen = chosen.with_defaults(filters=(units // 2,) * 4, kernel_size=3)
        length = int(np.clip(longest // 16, 8, LENGTH))
        batch_size = BATCH if n_steps > 20_000 else BATCH // 2
        return cls(
            chosen,
            n_members or (MEMBERS if net is None else 1),
            int(np.clip(WORK * 3.5 * math.sqrt(n_steps), 100, 6000)),
            batch_size,
            min(LEAD_IN, warm_up),
            length,
        )

    def stride(self, n_steps: int) -> int:
        """Stretches overlap as far as it takes for `EPOCHS` epochs to hold all the batches."""
        return int(np.clip(n_steps * EPOCHS // (self.n_batches * self.batch_size), 1, self.length))

    def training(self, n_stretches: int) -> dict[str, Any]:
        epochs = max(1, round(self.n_batches * self.batch_size / max(n_stretches, self.batch_size)))
        return {
            "optimizer": "adamw",
            "learn_rate": RATE,
            "penalty": PENALTY,
            "schedule": "one_cycle",
            "batch_size": self.batch_size,
            "epochs": epochs,
        }


def net_channels(layout: DriverLayout) -> list[int]:
    own = [
        at
        for at, one in enumerate(layout.channels)
        if one.kind != "lag" and (one.kind != "mean" or one.steps >= SHORTEST_MEAN)
    ]
    return [*own, *range(len(layout.channels), len(layout.channels) + 2 * len(layout.cycles))]
