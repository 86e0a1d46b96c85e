"""Finding what a record's values are, and which of them not to believe."""

import re

import numpy as np
from scipy import signal

# A value this many ranges beyond all the others is a slip. No storm or flood comes near it.
WILD_RANGES = 50
MIN_DISTINCT = 20
# A run of equal values is a stuck sensor from this length, and this many times the usual longest.
STUCK_RUN = 12
COPY_CORRELATION = 0.99
MAX_COPY_LEAD = 400
SHARE_NAMES = re.compile(r"humid|\brh\b|^rh_|cloud|cover|fraction|concentration|%", re.IGNORECASE)
DIRECTION_NAMES = re.compile(r"dir|bearing|\bwd\b|^wd_|^dd$", re.IGNORECASE)


def wild_values(values: np.ndarray) -> np.ndarray:
    """Mark the few values that a huge gap parts from all the others."""
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < MIN_DISTINCT:
        return np.zeros(len(values), dtype=bool)
    n_suspect = max(2, len(distinct) // 100)
    reach = WILD_RANGES * (distinct[-1 - n_suspect] - distinct[n_suspect])
    gaps = np.flatnonzero(np.diff(distinct) > reach)
    low = distinct[gaps[gaps < n_suspect].max(initial=-1) + 1]
    high = distinct[gaps[gaps >= n_suspect].min(initial=len(distinct) - 1)]
    return (values < low) | (values > high)


def plausible_range(values: np.ndarray) -> tuple[float, float]:
    """For later values of a series whose training values are these."""
    known = values[~np.isnan(values)]
    if len(np.unique(known[:100_000])) < MIN_DISTINCT:
        return -np.inf, np.inf
    return known.min() - WILD_RANGES * np.ptp(known), known.max() + WILD_RANGES * np.ptp(known)


def repeats_so_far(values: np.ndarray, resting: tuple[float, ...]) -> np.ndarray:
    """How many steps each value has lasted. Dry spells and other `resting` values are real."""
    steps = np.arange(len(values))
    is_new = (np.diff(values, prepend=np.nan) != 0) | np.isin(values, resting)
    return steps + 1 - np.maximum.accumulate(np.where(is_new, steps, 0))


def run_lengths(values: np.ndarray, resting: tuple[float, ...]) -> np.ndarray:
    """How long each value lasts in all, which only a fit may know."""
    return repeats_so_far(values, resting) + repeats_so_far(values[::-1], resting)[::-1] - 1


def longest_real_run(values: np.ndarray, resting: tuple[float, ...]) -> float:
    """Infinite for a variable that mostly stands still."""
    repeats = repeats_so_far(values, resting)[~np.isnan(values) & ~np.isin(values, resting)]
    if not len(repeats):
        return np.inf
    lengths = repeats[np.append(np.diff(repeats) <= 0, True)]
    longest = STUCK_RUN * float(np.quantile(lengths, 0.99, method="lower"))
    return longest if np.mean(repeats > longest) < 0.5 else np.inf


def plain_ceiling(values: np.ndarray, name: object) -> float:
    """100 or 1 for a share, such as humidity, or a top value at which many pile up."""
    top, low = float(values.max()), float(values.min())
    if np.mean(values == top) >= 0.02 and (values == top).sum() >= 10 and low < top:
        is_pile = (values == top).sum() >= (values == values[values < top].max()).sum() / 2
        if is_pile and len(np.unique(values)) > 5:
            return float(top)
    ceiling = 1.0 if top <= 1 else 100.0
    is_crowded = top >= 0.97 * ceiling and np.mean(values >= 0.95 * ceiling) >= 0.02
    is_named = bool(SHARE_NAMES.search(str(name))) and top > ceiling / 2
    return ceiling if low >= 0 and top <= ceiling and (is_crowded or is_named) else np.inf


def is_direction(values: np.ndarray, name: object) -> bool:
    """Degrees from 0 to 360 that are named so, or pass north more often than they turn about."""
    known = values[~np.isnan(values)]
    if not 0 <= known.min() < 45 or not 315 < known.max() <= 360:
        return False
    turns = np.abs(np.diff(known))
    past_north, about = np.sum(turns > 300), np.sum(np.abs(turns - 180) < 30)
    return bool(DIRECTION_NAMES.search(str(name)) or past_north > max(5, int(about)))


def copied_lead(covariate: np.ndarray, target: np.ndarray) -> int:
    """The number of steps by which a covariate runs ahead as a copy of the target, or 0."""
    own, other = (np.diff(values[-20_000:]) for values in (target, covariate))
    if (most := min(MAX_COPY_LEAD, len(own) // 3)) < 4 or np.isnan(own + other).all():
        return 0
    own, other = (one - np.nanmean(one) for one in (own, other))

    def likeness(first: np.ndarray, lead: int) -> float:
        pair = first[: len(own) - lead], own[lead:]
        a, b = (one[~np.isnan(pair[0] + pair[1])] for one in pair)
        return abs(a @ b) / (np.sqrt((a @ a) * (b @ b)) or np.inf)

    products = signal.correlate(np.nan_to_num(own), np.nan_to_num(other))[len(own) :][:most]
    lead = 1 + int(np.abs(products).argmax())
    # A smooth or periodic target runs ahead of itself.
    chance = max(likeness(other, 0), likeness(own, lead))
    return (
        lead
        if likeness(other, lead) > max(COPY_CORRELATION, 0.9 + chance / 10)
        and chance < COPY_CORRELATION
        else 0
    )
