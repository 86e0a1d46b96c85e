"""How each variable of a record is brought to the scale on which a forecaster learns."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from climatorch.core.parts import storable
from climatorch.samples.scaling import Scaler
from climatorch.samples.windows.screening import plausible_range
from climatorch.time.seasons import CycleFit, Seasons, shared_cycle

# Series whose spreads differ from the pooled one by more than this factor are scaled one by one.
SHARED_SCALE_FACTOR = 3
# A series with fewer training values is scaled like one that the fit never saw.
MIN_VALUES = 12
# A constant has no units to go by, so its forecasts may stray by only this share of it.
CONSTANT_SPREAD = 1e-9
# Among series that vary, one that does not gets this share of their scale.
STILL_SHARE = 1e-3
# The logarithm is of (value - lowest) / (mean - lowest) + shift. A smaller shift bends it
# more, which fits low values better at the cost of the high ones, where errors are largest.
SHIFTS = (0.5, 1.0, 2.5)
# The gain in log likelihood, for each value and in all, that it takes to use a logarithm.
CLEAR_GAIN = (0.02, 3.0)
SERIES_TO_CHOOSE_SHIFT = 8
# Temperatures vary more when they are high, but a logarithm would skew them.
LEAST_SKEWNESS = 0.25
# Forecasts stay below this many times the largest training value.
HEADROOM = 1000


@storable("series_scales")
@dataclass(frozen=True)
class SeriesScales:
    """A row for each series. Scaled values are (bent value - centre - cycle) / scale.

    Bending is a shifted logarithm of (value - low) / size, or nothing if `shift` is None. Values
    outside `plausible` are slips.
    """

    centre: np.ndarray
    scale: np.ndarray
    plausible: np.ndarray
    cycles: np.ndarray
    low: np.ndarray
    size: np.ndarray
    shift: float | None = None

    @classmethod
    def plain(cls, centre: np.ndarray, scale: np.ndarray, plausible: Any = None) -> "SeriesScales":
        n = len(centre)
        plausible = np.broadcast_to([-np.inf, np.inf] if plausible is None else plausible, (n, 2))
        return cls(centre, scale, plausible, np.zeros((n, 0)), np.zeros(n), np.ones(n))

    def take(self, rows: np.ndarray) -> "SeriesScales":
        return replace(self, **{name: values[rows] for name, values in self._arrays().items()})

    def joined(self, other: "SeriesScales") -> "SeriesScales":
        arrays = self._arrays().items()
        both: Any = {name: np.concatenate([own, getattr(other, name)]) for name, own in arrays}
        return replace(self, **both)

    def _arrays(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "shift"}

    def bent(self, values: np.ndarray, series: Any) -> np.ndarray:
        """Below the lowest training value the logarithm goes on as a straight line."""
        if self.shift is None:
            return values
        sizes = (values - self.low[series]) / self.size[series] / self.shift
        return np.log1p(np.maximum(sizes, 0)) + np.minimum(sizes, 0)

    def unbent(self, bent: np.ndarray, series: Any) -> np.ndarray:
        if self.shift is None:
            return bent
        sizes = np.expm1(bent.clip(0, np.log(HEADROOM / self.shift))) + np.minimum(bent, 0)
        return sizes * (self.shift * self.size[series]) + self.low[series]


@dataclass(frozen=True)
class KnownValues:
    """The training values of one variable in some series, and their `first` rows in `seasons`."""

    series: list[np.ndarray]
    first: np.ndarray
    seasons: Seasons

    def take(self, positions: Any) -> "KnownValues":
        return KnownValues(
            [self.series[at] for at in positions], self.first[positions], self.seasons
        )


@storable("variable_scale")
@dataclass(frozen=True)
class VariableScale:
    """One scaler for all series or, where `names` lists them, one for each.

    With `anomalies`, each named series has its own cycle and bend instead. A series that is not
    named, or was `constant` in training, is scaled by its own history and the `shared_cycle`.
    """

    pooled: Scaler
    names: list[str]
    own: Scaler
    has_gaps: bool
    plausible: Any = None
    anomalies: SeriesScales | None = None
    shared_cycle: np.ndarray = field(default_factory=lambda: np.zeros(0))
    constant: list[str] = field(default_factory=list)

    @classmethod
    def fit(
        cls, history: KnownValues, names: list[str], method: str, apart: bool
    ) -> "VariableScale":
        """With `apart`, series are scaled one by one even if they are alike."""
        counts = np.array([np.count_nonzero(~np.isnan(one)) for one in history.series])
        kept = np.flatnonzero(counts >= min(MIN_VALUES, counts.max()))
        series, has_gaps = history.take(kept).series, any(np.isnan(s).any() for s in history.series)
        pooled, own = (
            Scaler.fit([values := np.concatenate(series)], method),
            Scaler.fit(series, method),
        )
        if not (varies := own.high > own.low).any() and pooled.high == pooled.low:
            pooled = replace(
                pooled, scale=CONSTANT_SPREAD * np.maximum(np.abs(pooled.centre), 1e-9)
            )
        typical = np.median(own.scale[varies]) if varies.any() else pooled.scale
        own = replace(own, scale=np.where(varies, own.scale, typical))
        if not apart and np.abs(np.log(own.scale / pooled.scale)).max() <= np.log(
            SHARED_SCALE_FACTOR
        ):
            return cls(pooled, [], pooled, has_gaps, np.array([plausible_range(values)]))
        ranges = np.array([plausible_range(one) for one in series])
        return cls(pooled, [names[at] for at in kept], own, has_gaps, ranges)

    @classmethod
    def of_anomalies(
        cls, history: KnownValues, names: list[str], may_bend: bool, is_exact: bool
    ) -> "VariableScale":
        """With `is_exact` the cycles are plain least squares, so that linear relations survive."""
        plain = cls.fit(history, names, "standard", apart=True)
        history = history.take(pd.Index(names).get_indexer(plain.names))
        shift = _best_shift(history) if may_bend else None
        scales, shared = _anomaly_scales(history, shift, None, is_exact, plain.own.scale)
        return replace(
            plain, anomalies=replace(scales, plausible=plain.plausible), shared_cycle=shared
        )

    def of_series(
        self, names: list[str], history: Callable[[np.ndarray], KnownValues]
    ) -> SeriesScales:
        """`history` gives the values of the series at some positions."""
        known = self.anomalies or SeriesScales.plain(
            self.own.centre, self.own.scale, self.plausible
        )
        found = pd.Index(self.names).get_indexer(names) if self.names else np.zeros(len(names), int)
        if not len(unseen := np.flatnonzero((found < 0) | pd.Index(names).isin(self.constant))):
            return known.take(found)
        found[unseen] = len(known.scale) + np.arange(len(unseen))
        typical = np.full(len(unseen), STILL_SHARE * np.median(known.scale))
        new, _ = _anomaly_scales(history(unseen), known.shift, self.shared_cycle, False, typical)
        if known.shift is not None:
            is_still = new.size <= CONSTANT_SPREAD * np.maximum(np.abs(new.low), 1e-9)
            new = replace(
                new, size=np.where(is_still, STILL_SHARE * np.median(known.size), new.size)
            )
        return known.joined(new).take(found)


def _anomaly_scales(
    history: KnownValues, shift: float | None, shared: Any, is_exact: bool, fallback: np.ndarray
) -> tuple[SeriesScales, np.ndarray]:
    """Also the cycle that the series share. One that does not vary takes its `fallback` scale."""
    bends = _bends(history.series, shift)
    bent = [bends.bent(one, at) for at, one in enumerate(history.series)]
    seasons, cycles = history.seasons, np.zeros((len(bent), 0))
    if shared is None or len(shared):
        fits = [
            CycleFit.of(one, seasons, at, not is_exact)
            for one, at in zip(bent, history.first, strict=True)
        ]
        shared = shared_cycle(fits) if shared is None else shared
        cycles = np.array([fit.coefficients if is_exact else fit.shrunk(shared) for fit in fits])
    if cycles.size:
        rows = (slice(at, at + len(one)) for one, at in zip(bent, history.first, strict=True))
        bent = [
            one - seasons.cycle(at, own) for one, at, own in zip(bent, rows, cycles, strict=True)
        ]
    found = Scaler.fit(one if np.isfinite(one).any() else np.zeros(1) for one in bent)
    varies = found.high > found.low
    # A cycle without any noise would leave only rounding error to be scaled.
    scale = np.maximum(found.scale, 1e-3 * np.abs(cycles).max(axis=1, initial=0))
    scale = np.where(varies, scale, fallback if shift is None else 1.0)
    return replace(bends, centre=found.centre, scale=scale, cycles=cycles), shared


def _bends(series: list[np.ndarray], shift: float | None) -> SeriesScales:
    facts = Scaler.fit(one if np.isfinite(one).any() else np.zeros(1) for one in series)
    sizes = facts.centre - facts.low
    varies = facts.high > facts.low
    sizes = np.where(varies, sizes, CONSTANT_SPREAD * np.maximum(np.abs(facts.low), 1e-9))
    plain = SeriesScales.plain(np.zeros(len(series)), np.ones(len(series)))
    return replace(plain, low=facts.low, size=sizes, shift=shift)


def _best_shift(history: KnownValues) -> float | None:
    """By the likelihood of each step given the last and the season, after Box and Cox."""
    counts = [len(np.unique(one[~np.isnan(one)])) for one in history.series]
    longest = np.argsort(counts, kind="stable")[::-1][:SERIES_TO_CHOOSE_SHIFT]
    sample = history.take([at for at in longest if counts[at] >= MIN_VALUES])
    ends = [one[-5000:] for one in sample.series]
    firsts = sample.first + np.array([len(one) - 5000 for one in sample.series]).clip(0).astype(int)
    if not (n_values := sum(np.isfinite(one).sum() for one in ends)):
        return None

    if np.median([stats.skew(one, nan_policy="omit") for one in sample.series]) < LEAST_SKEWNESS:
        return None

    def likelihood(shift: float | None) -> float:
        bends, total = _bends(sample.series, shift), 0.0
        for at, (one, first) in enumerate(zip(ends, firsts, strict=True)):
            bent = bends.bent(one, at)
            noise = CycleFit.of(bent, sample.seasons, first).noise
            slopes = bent + np.log(shift * bends.size[at]) if shift else 0 * bent
            total -= np.nansum(slopes + np.log(max(noise, 1e-300)))
        return total

    gains = np.array([likelihood(shift) for shift in SHIFTS]) - likelihood(None)
    is_clear = gains.max() > max(CLEAR_GAIN[0] * n_values, CLEAR_GAIN[1])
    return SHIFTS[gains.argmax()] if is_clear else None
