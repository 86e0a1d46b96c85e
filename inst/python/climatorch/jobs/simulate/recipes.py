"""The defaults of the simulator: one rule for all data."""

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
# The steps of a stretch that only warm a network up, and those that it learns from.
LEAD_IN = 96
LENGTH = 160
# Below this many measured steps, stretches shrink, down to a share of that, and batches hold more
# of them. Long ones would show a network the same few storms together again and again.
STEPS_FOR_WHOLE_STRETCHES = 1_000_000
LEAST_SHARE = 0.3
# Many small batches learn more in the same time than few large ones.
BATCH = 16
# For a network of `UNITS`. A wider one takes a lower rate.
RATE = 0.015
# Weight decay, summed over the batches of a run. More suits short records, and less long ones.
DECAY = 300
MOST_PENALTY = 0.3
DROPOUT = 0.15
MEMBERS = 4
# The size of a network, and its batches, for 100,000 measured steps. Both grow more slowly.
UNITS = 64
BATCHES = 2000
# The networks remember recent steps themselves, and read only the running means beyond this.
SHORTEST_MEAN = 15


@dataclass(frozen=True)
class Recipe:
    """`n_batches` is for each member."""

    net: Net
    n_members: int
    n_batches: int
    batch_size: int
    lead_in: int
    length: int
    rate: float

    @classmethod
    def of(
        cls, net: Net | None, n_members: int | None, n_steps: int, longest: int, warm_up: int
    ) -> "Recipe":
        """For `n_steps` measured steps, of which the `longest` record spans so many."""
        units = int(np.clip(16 * round(UNITS / 16 * (n_steps / 1e5) ** 0.25), 16, 128))
        chosen = LSTM() if net is None else net
        if isinstance(chosen, Recurrent):
            chosen = chosen.with_defaults(hidden_units=units, dropout=DROPOUT)
        elif isinstance(chosen, CNN):
            chosen = chosen.with_defaults(filters=(units // 2,) * 4, kernel_size=3)
        share = float(np.clip((n_steps / STEPS_FOR_WHOLE_STRETCHES) ** 0.5, LEAST_SHARE, 1))
        length = int(np.clip(longest // 16, 8, share * LENGTH))
        return cls(
            chosen,
            n_members or (MEMBERS if net is None else 1),
            int(np.clip(BATCHES * (n_steps / 1e5) ** 0.65, 130, 30_000)),
            round(BATCH / share**0.5),
            min(round(share * LEAD_IN), warm_up),
            length,
            RATE * min(1, UNITS / units) ** 0.75,
        )

    def stride(self, n_steps: int) -> int:
        """Stretches overlap as far as it takes for `EPOCHS` epochs to hold all the batches."""
        return int(np.clip(n_steps * EPOCHS // (self.n_batches * self.batch_size), 1, self.length))

    def training(self, n_stretches: int) -> dict[str, Any]:
        epochs = max(1, round(self.n_batches * self.batch_size / max(n_stretches, self.batch_size)))
        return {
            "optimizer": "adamw",
            "learn_rate": self.rate,
            "penalty": min(MOST_PENALTY, DECAY / self.n_batches),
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
