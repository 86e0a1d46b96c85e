"""The features that are plain calls to TSFEL's functions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import tsfel

from climatorch.features.tsfel.settings import (
    CEPSTRAL_COEFFICIENTS,
    ECDF_POINTS,
    ECDF_SHARES,
    SAMPLING_HZ,
    SPECTROGRAM_BINS,
    Floats,
)


def _slope(series: Floats) -> float | None:
    # One point hands LAPACK a NaN, about which some builds print a complaint.
    return tsfel.slope(series) if len(series) > 1 else None


def _spectrogram(series: Floats) -> dict[str, float]:
    bins = tsfel.spectrogram_mean_coeff(series, SAMPLING_HZ, SPECTROGRAM_BINS)
    return dict(zip(bins["names"], bins["values"], strict=True))


def _for_each_share(name: str, function: Callable[..., float]) -> dict[str, Callable[..., float]]:
    # Separate calls, because a very short series has the upper percentile but not the lower.
    return {
        f"{name}_{position}": partial(function, percentile=share)
        for position, share in enumerate(ECDF_SHARES)
    }


FEATURES: dict[str, Callable[[Floats], Any]] = {
    "Absolute energy": tsfel.abs_energy,
    "Area under the curve": partial(tsfel.auc, fs=SAMPLING_HZ),
    "Autocorrelation": tsfel.autocorr,
    "Average power": partial(tsfel.average_power, fs=SAMPLING_HZ),
    "Centroid": partial(tsfel.calc_centroid, fs=SAMPLING_HZ),
    "ECDF": partial(tsfel.ecdf, d=ECDF_POINTS),
    **_for_each_share("ECDF Percentile", tsfel.ecdf_percentile),
    **_for_each_share("ECDF Percentile Count", tsfel.ecdf_percentile_count),
    "Entropy": tsfel.entropy,
    "Histogram mode": tsfel.hist_mode,
    "Interquartile range": tsfel.interq_range,
    "Kurtosis": tsfel.kurtosis,
    "LPCC": partial(tsfel.lpcc, n_coeff=CEPSTRAL_COEFFICIENTS),
    "Max": tsfel.calc_max,
    "Mean": tsfel.calc_mean,
    "Mean absolute deviation": tsfel.mean_abs_deviation,
    "Mean absolute diff": tsfel.mean_abs_diff,
    "Mean diff": tsfel.mean_diff,
    "Median": tsfel.calc_median,
    "Median absolute deviation": tsfel.median_abs_deviation,
    "Median absolute diff": tsfel.median_abs_diff,
    "Median diff": tsfel.median_diff,
    "Min": tsfel.calc_min,
    "Negative turning points": tsfel.negative_turning,
    "Neighbourhood peaks": tsfel.neighbourhood_peaks,
    "Peak to peak distance": tsfel.pk_pk_distance,
    "Positive turning points": tsfel.positive_turning,
    "Root mean square": tsfel.rms,
    "Signal distance": tsfel.distance,
    "Skewness": tsfel.skewness,
    "Slope": _slope,
    "Spectrogram mean coefficient": _spectrogram,
    "Standard deviation": tsfel.calc_std,
    "Sum absolute diff": tsfel.sum_abs_diff,
    "Variance": tsfel.calc_var,
    "Zero crossing rate": tsfel.zero_cross,
}
