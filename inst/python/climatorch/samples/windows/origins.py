"""Which windows a timeline offers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from climatorch.core.checks import counted, quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.panel import offsets_of
from climatorch.samples.cases.series import MOSTLY_MISSING
from climatorch.samples.windows.timeline import Timeline
from climatorch.time.splits import ALWAYS

MAX_TRAINING_WINDOWS = 1_000_000
MAX_VALIDATION_VALUES = 4_000_000
MIN_VALIDATION_WINDOWS = 1000
VALUES_PER_CHUNK = 400_000


def origins_in(
    timeline: Timeline,
    first: int,
    until: int,
    notes: Notes,
    part: str,
    stride: int = 1,
    need_target: bool = True,
    n_leads: int | None = None,
) -> np.ndarray:
    """The origins whose first `n_leads`, by default all, lie from tick `first` up to `until`."""
    layout, panel, lengths = timeline.layout, timeline.panel, timeline.lengths
    n_leads = n_leads or layout.horizon
    lowest = np.maximum(layout.window - 1, -((panel.starts - first) // panel.step) - 1)
    highest = np.minimum(lengths, -((panel.starts - until) // panel.step)) - n_leads - 1
    too_short = lengths < layout.window + n_leads
    reason = f"left out for having fewer than {layout.window - layout.padding + n_leads} steps"
    notes.add(too_short.sum(), "series", reason, panel.named(too_short))
    unknown = ~timeline.is_known & (lowest <= highest)
    notes.add(
        unknown.sum(), "series", "left out for lacking a known static covariate", panel.ids[unknown]
    )
    chosen, skipped = [np.array([], dtype=np.int32)], np.zeros(len(lengths), dtype=int)
    for series in np.flatnonzero(timeline.is_known & (lowest <= highest)):
        steps = np.arange(lowest[series], highest[series] + 1, stride)
        usable = _has_inputs(timeline, series, steps)
        if need_target:
            targets = slice(timeline.n_targets)
            usable &= _count(timeline, series, targets, steps + n_leads, n_leads) > 0
        chosen.append((steps[usable] + panel.offsets[series]).astype(np.int32))
        skipped[series] = np.count_nonzero(~usable)
    reason = "skipped for being mostly missing" + ", or having no target" * need_target
    notes.add(skipped.sum(), f"{part} window", reason, panel.named(skipped > 0))
    return np.concatenate(chosen)


def split_origins(
    timeline: Timeline, start: int, until: int, stride: int, rng: np.random.Generator, notes: Notes
) -> tuple[np.ndarray, np.ndarray]:
    """Training and validation origins. No target lies in both, nor at or after `until`."""
    train = origins_in(timeline, -ALWAYS, start, notes, "training", stride)
    validation = origins_in(timeline, start, until, notes, "validation")
    if not len(validation):
        # A part shorter than the horizon still has the first leads.
        validation = origins_in(timeline, start, until, notes, "validation", n_leads=1)
    values_each = max(timeline.layout.horizon * timeline.n_targets, 50)
    most = max(MIN_VALIDATION_WINDOWS, MAX_VALIDATION_VALUES // values_each)
    return (
        sample_origins(
            timeline.with_a_trusted_lead(train), MAX_TRAINING_WINDOWS, rng, notes, "training"
        ),
        sample_origins(timeline.with_a_trusted_lead(validation), most, rng, notes, "validation"),
    )


def require_windows(timeline: Timeline, origins: np.ndarray, where: str) -> None:
    layout = timeline.layout
    if not len(origins):
        raise InputError(
            f"There is no usable window of {layout.window - layout.padding:,} + {layout.horizon:,} "
            f"steps {where}. The longest series has {timeline.lengths.max() - layout.padding:,} "
            "steps in all. Use a shorter window or horizon, another split, or more data."
        )


def last_origins(timeline: Timeline, notes: Notes) -> np.ndarray:
    layout, panel, lengths = timeline.layout, timeline.panel, timeline.lengths
    if (short := lengths < layout.window).any():
        where = f" in {quoted(panel.ids[short])}" if layout.roles.key else ""
        raise InputError(
            f"A forecast needs a window of {counted(layout.window - layout.padding, 'step')}, but "
            f"the data has only {lengths[short].min() - layout.padding}{where}."
        )
    ends = lengths - 1
    usable = np.array([_has_inputs(timeline, at, ends[at : at + 1])[0] for at in range(len(ends))])
    if not usable.any():
        raise InputError(f"The last {layout.window} steps of the data are mostly missing.")
    reason = "left without a forecast, its last window being mostly missing"
    notes.add((~usable).sum(), "series", reason, panel.ids[~usable])
    last_ticks = timeline.ticks_at(panel.offsets[:-1] + ends)
    is_stale = usable & (last_ticks + layout.horizon * panel.step < last_ticks.max())
    reason = "ended over a horizon before the others, so that the whole forecast lies in their past"
    notes.add(is_stale.sum(), "series", reason, panel.ids[is_stale])
    return (panel.offsets[:-1] + ends)[usable]


def _has_inputs(timeline: Timeline, series: Any, steps: np.ndarray) -> np.ndarray:
    """Judged by the targets or, where their history is not an input, by the covariates.

    Of a window that may be padded, it is enough that the part that must be there is.
    """
    layout, n_targets = timeline.layout, timeline.n_targets
    judged = (
        slice(0, n_targets) if layout.target_history else slice(n_targets, timeline.n_variables)
    )
    share = (1 - MOSTLY_MISSING) * (judged.stop - judged.start)
    widths = {layout.window, layout.window - layout.padding}
    return np.any([_count(timeline, series, judged, steps, n) >= share * n for n in widths], axis=0)


def _count(
    timeline: Timeline, series: Any, variables: slice, last_steps: np.ndarray, width: int
) -> np.ndarray:
    """The values observed in the `width` steps that end at each of `last_steps`."""
    observed = timeline.observed[slice(*timeline.panel.offsets[series : series + 2]), variables]
    running = offsets_of(observed.sum(axis=1))
    return running[last_steps + 1] - running[last_steps + 1 - width]


def sample_origins(
    origins: np.ndarray, limit: int, rng: np.random.Generator, notes: Notes, part: str
) -> np.ndarray:
    """Neighbouring windows are nearly the same, so a large sample says as much as all of them."""
    if len(origins) <= limit:
        return origins
    notes.add(len(origins) - limit, f"{part} window", f"passed over, for a random {limit:,} of all")
    return np.sort(rng.choice(origins, limit, replace=False))


def chunks(timeline: Timeline, origins: np.ndarray) -> Iterator[np.ndarray]:
    """Pieces of `origins` whose windows and forecasts are small."""
    size = (timeline.layout.horizon + timeline.layout.window // 8) * timeline.n_targets
    return iter(
        np.array_split(
            origins, max(1, min(len(origins), 1 + len(origins) * size // VALUES_PER_CHUNK))
        )
    )


def spread_leads(horizon: int, most: int) -> np.ndarray:
    """A few leads that stand for all, from the first to the last."""
    wanted = np.linspace(1, np.sqrt(horizon), most) ** 2
    return np.arange(1, horizon + 1) if horizon <= most else np.unique(wanted.round().astype(int))
