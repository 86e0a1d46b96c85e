"""Which steps a simulator has learned from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from climatorch.core.parts import storable
from climatorch.samples.driven.records import Records
from climatorch.time.axis import TimeAxis


@storable("seen_steps")
@dataclass(frozen=True)
class Seen:
    """At each of `places`, the ticks from `first` to `last`, but for a fold that was `left_out`."""

    axis: TimeAxis
    places: list[str]
    first: np.ndarray
    last: np.ndarray
    left_out: tuple[int, ...]

    @classmethod
    def of(cls, records: Records, learned: np.ndarray, tested: np.ndarray) -> "Seen":
        ends = (
            pd.Series(records.ticks[learned]).groupby(records.series[learned]).agg(["min", "max"])
        )
        ticks = records.ticks[tested & np.isin(records.series, ends.index)]
        left_out = (int(ticks.min()), int(ticks.max())) if len(ticks) else ()
        names = [records.names[at] for at in ends.index]
        return cls(records.axis, names, ends["min"].to_numpy(), ends["max"].to_numpy(), left_out)

    def rows(self, records: Records) -> np.ndarray:
        places = pd.Index(self.places).get_indexer(records.names)[records.series]
        first, last = (self._on(records.axis, ends)[places] for ends in (self.first, self.last))
        is_seen = (places >= 0) & (records.ticks >= first) & (records.ticks <= last)
        if not self.left_out:
            return is_seen
        start, end = self._on(records.axis, np.array(self.left_out))
        return is_seen & ((records.ticks < start) | (records.ticks > end))

    def first_after(self, axis: TimeAxis) -> int:
        return int(self._on(axis, self.last).max()) + max(axis.step, 1)

    def _on(self, axis: TimeAxis, ticks: np.ndarray) -> np.ndarray:
        return axis.ticks_of(self.axis.stamps(ticks))
