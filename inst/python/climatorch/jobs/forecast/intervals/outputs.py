"""One target's forecasts, with what is known at their origins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from climatorch.samples.windows.timeline import Timeline, as_turn


@dataclass(frozen=True)
class Forecasts:
    """One target's scaled `outputs` (origins, leads, 1), or (..., 3) with a low and a high."""

    timeline: Timeline
    target: int
    origins: np.ndarray
    leads: np.ndarray
    outputs: np.ndarray

    @property
    def middle(self) -> np.ndarray:
        return self.outputs[..., self.outputs.shape[-1] // 2]

    @cached_property
    def series(self) -> np.ndarray:
        return self.timeline.panel.series_of(self.origins)

    @property
    def latest(self) -> np.ndarray:
        if not self.timeline.layout.target_history:
            return np.zeros((1, 1))
        return self.timeline.target_windows(self.origins, 1)[:, self.target]

    @property
    def units(self) -> np.ndarray:
        return self.timeline.scales[self.target].scale[self.series, None]

    @cached_property
    def values(self) -> np.ndarray:
        """The middle forecasts in their own units."""
        return self.in_own_units(self.middle[..., None])[..., 0]

    @property
    def sizes(self) -> np.ndarray:
        """Those, in a unit that suits the series."""
        scales = self.timeline.scales[self.target]
        return self.values / (
            self.units if scales.shift is None else scales.size[self.series, None]
        )

    def in_own_units(self, scaled: np.ndarray) -> np.ndarray:
        return self.timeline.in_own_units(scaled, self.origins, self.target, self.leads)

    def errors(self, middle: np.ndarray | None = None) -> np.ndarray:
        """Of these forecasts, or of others; NaN where the truth is not trusted."""
        truth = self.timeline.truth(self.origins, self.leads)[..., self.target]
        errors = truth - (self.middle if middle is None else middle)
        return as_turn(errors) if self.target in self.timeline.layout.directions else errors

    def changes(self, span: int) -> np.ndarray:
        """The size of the window's last changes, with NaN beside a gap."""
        timeline = self.timeline
        length = min(span + 1, timeline.layout.window) if timeline.layout.target_history else 1
        rows = self.origins[:, None] + np.arange(1 - length, 1)
        values = np.where(
            timeline.trusted[rows, self.target], timeline.panel.values[rows, self.target], np.nan
        )
        changes = np.diff(values, axis=1)
        return np.abs(as_turn(changes) if self.target in timeline.layout.directions else changes)

    def waves(self) -> np.ndarray:
        """(origins, leads, k): a one, then two harmonics of each calendar cycle at the lead."""
        timeline, layout = self.timeline, self.timeline.layout
        first = timeline.n_variables + len(layout.gap_flags)
        rows = timeline.lead_rows(self.origins, self.leads)
        waves = timeline.panel.values[:, first : first + 2 * len(layout.cycles)][rows]
        sine, cosine = waves[..., 0::2], waves[..., 1::2]
        return np.dstack([np.ones(rows.shape, "f4"), waves, 2 * sine * cosine, cosine**2 - sine**2])
