"""Moving times that are a little off their step onto it."""

import numpy as np

from climatorch.time.axis import DAY, DURATIONS, SECOND, TimeAxis

MINUTE, HOUR = DURATIONS["minute"], DURATIONS["hour"]
USUAL_STEPS = np.array(
    [
        *SECOND * np.array([1, 2, 5, 10, 15, 30]),
        *MINUTE * np.array([1, 2, 5, 6, 10, 15, 20, 30]),
        *HOUR * np.array([1, 2, 3, 4, 6, 8, 12, 24]),
    ]
)
# Times are off a step, not irregular, where this share of them lies within a quarter of it.
NEAR_SHARE = 0.8


def snapped_ticks(
    ticks: np.ndarray, series: np.ndarray, gaps: np.ndarray, axis: TimeAxis
) -> np.ndarray | None:
    """Each row's nearest step, or None where there is none. `gaps` are those within series."""
    if axis.unit not in ("clock", "elapsed"):
        return None
    usual = float(np.median(gaps))
    step = int(USUAL_STEPS[np.abs(np.log(USUAL_STEPS / usual)).argmin()])
    # Local midnights of monthly data must not slip into the month before.
    phases = _phases(ticks, series, step)[series] if usual < 27 * DAY else 0
    snapped = (ticks - phases + step // 2) // step * step + phases
    return snapped if np.mean(np.abs(snapped - ticks) <= step / 4) >= NEAR_SHARE else None


def _phases(ticks: np.ndarray, series: np.ndarray, step: int) -> np.ndarray:
    """Where in the step each series reports, on average: for hours, mostly on the hour."""
    angles = 2 * np.pi * (ticks % step) / step
    sines, cosines = (np.bincount(series, wave(angles)) for wave in (np.sin, np.cos))
    means = np.arctan2(sines, cosines) / (2 * np.pi) * step
    if step == DAY:
        # Summer time moves a local midnight an hour earlier in UTC. The later hour keeps its date.
        return np.ceil((means - 10 * MINUTE) / HOUR).astype(np.int64) * HOUR
    quarters = np.rint(means / (step / 4)).astype(np.int64) * (step // 4)
    return np.where(np.abs(means) <= step / 6, 0, quarters)
