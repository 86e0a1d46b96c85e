"""The name and meaning of each column. Seconds and hertz assume 100 steps a second."""

from collections.abc import Iterator

from climatorch.features.tsfel.settings import (
    CEPSTRAL_COEFFICIENTS,
    ECDF_POINTS,
    ECDF_SHARES,
    SPECTROGRAM_LABELS,
    WAVELET_LABELS,
)

_SINGLE_COLUMNS = {
    "Absolute energy": "Sum of the squared values",
    "Area under the curve": "Sum of the unsigned trapezoid areas between successive points",
    "Autocorrelation": "First lag at which the autocorrelation is below 1/e",
    "Average power": "Sum of the squared values divided by the duration at 100 Hz",
    "Centroid": "Mean time at 100 Hz, weighted by the squared values",
    "Entropy": "Entropy of how often each distinct value occurs, from 0 to 1",
    "Fundamental frequency": "Lowest frequency with a peak of 30% or more of the top amplitude",
    "Histogram mode": "Midpoint of the fullest of ten equal bins",
    "Human range energy": "Share of the spectral power that lies from 0.6 to 2.5 Hz",
    "Interquartile range": "Upper quartile minus lower quartile",
    "Kurtosis": "Weight of the tails: 0 for a normal distribution",
    "Max": "Largest value",
    "Max power spectrum": "Height of the periodogram's top peak, at unit variance",
    "Maximum frequency": "Frequency at which the running sum of amplitudes passes 95%",
    "Mean": "Average value",
    "Mean absolute deviation": "Average distance from the mean",
    "Mean absolute diff": "Average size of the change in one step",
    "Mean diff": "Average signed change in one step",
    "Median": "Middle value",
    "Median absolute deviation": "Median distance from the median",
    "Median absolute diff": "Median size of the change in one step",
    "Median diff": "Median signed change in one step",
    "Median frequency": "Frequency at which the running sum of amplitudes passes 50%",
    "Min": "Smallest value",
    "Negative turning points": "Number of points lower than both neighbours",
    "Neighbourhood peaks": "Number of points higher than the ten on either side",
    "Peak to peak distance": "Largest value minus smallest value",
    "Positive turning points": "Number of points higher than both neighbours",
    "Power bandwidth": "Width of the band left when 5% of the power is cut from each end",
    "Root mean square": "Square root of the average squared value",
    "Signal distance": "Length of the line through the points, one unit apart in time",
    "Skewness": "Asymmetry of the values: positive for a long upper tail",
    "Slope": "Least-squares trend for each step",
    "Spectral centroid": "Mean frequency, weighted by amplitude",
    "Spectral decrease": "Change in amplitude from 0 Hz, with most weight on low frequencies",
    "Spectral distance": "Summed gap between a straight line and the running sum of amplitudes",
    "Spectral entropy": "How evenly power is spread over frequencies, from 0 to 1",
    "Spectral kurtosis": "Kurtosis of frequency, weighted by amplitude",
    "Spectral positive turning points": "Number of local peaks in the amplitude spectrum",
    "Spectral roll-off": "Frequency at which the running sum of amplitudes reaches 95%",
    "Spectral roll-on": "Frequency at which the running sum of amplitudes reaches 5%",
    "Spectral skewness": "Skewness of frequency, weighted by amplitude",
    "Spectral slope": "Least-squares trend of relative amplitude against frequency",
    "Spectral spread": "Standard deviation of frequency, weighted by amplitude",
    "Spectral variation": "One minus the cosine similarity of neighbouring amplitudes",
    "Standard deviation": "Square root of the variance",
    "Sum absolute diff": "Total size of the changes from step to step",
    "Variance": "Average squared distance from the mean",
    "Wavelet entropy": "How evenly the wavelet response is spread over nine widths",
    "Zero crossing rate": "Number of changes of sign, with zero as a sign of its own",
}

_WAVELET_SUMMARIES = {
    "absolute mean": "Size of the mean",
    "energy": "Root mean square",
    "standard deviation": "Standard deviation",
    "variance": "Variance",
}


def _distribution_families() -> Iterator[tuple[str, str]]:
    for rank in range(ECDF_POINTS):
        yield f"ECDF_{rank}", f"Cumulative share at sorted value {rank + 1}: {rank + 1} / length"
    for position, share in enumerate(ECDF_SHARES):
        lowest = f"the lowest {share:.0%} of the values"
        ends_equal = "or the first value if the last equals it"
        yield f"ECDF Percentile_{position}", f"Largest of {lowest}, {ends_equal}"
        yield f"ECDF Percentile Count_{position}", f"Number of points in {lowest}, {ends_equal}"


def _spectral_families() -> Iterator[tuple[str, str]]:
    for order in range(CEPSTRAL_COEFFICIENTS):
        yield f"LPCC_{order}", f"Size of cepstral coefficient {order} of a linear predictor"
        yield f"MFCC_{order}", f"Mel cepstral coefficient {order + 1} of the first 512 points"
    for label in SPECTROGRAM_LABELS:
        yield f"Spectrogram mean coefficient_{label}", f"Mean power density near {label}"
    for name, summary in _WAVELET_SUMMARIES.items():
        for label in WAVELET_LABELS:
            yield f"Wavelet {name}_{label}", f"{summary} of the Mexican hat response at {label}"


# TSFEL's extractor sorts its columns as text.
MEANINGS: dict[str, str] = dict(
    sorted([*_SINGLE_COLUMNS.items(), *_distribution_families(), *_spectral_families()])
)
