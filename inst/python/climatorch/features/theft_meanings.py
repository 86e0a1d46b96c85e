"""One-line meanings for the sets that only theft computes. Their names come in families."""

import re

FAMILIES = {
    r"quantile_(.+)": r"The \1 quantile of the values",
    r"mean": "Mean",
    r"variance": "Variance",
    r"skewness": "Skewness",
    r"kurtosis": "Kurtosis",
    r"trend(_strength)?": "Share of the non-seasonal variation that the trend explains",
    r"seasonal_strength.*": "Share of the detrended variation that the season explains",
    r"seasonal_(peak|trough).*": r"Position of the seasonal \1 within the cycle",
    r"spik(e|iness)": "How far single points dominate the remainder's variance",
    r"linearity": "Slope of the trend",
    r"curvature": "Bend of the trend",
    r"(stl_)?e_acf1": "Lag-1 autocorrelation of the remainder after trend and season",
    r"(stl_)?e_acf10": "Sum of the remainder's first 10 squared autocorrelations",
    r"(x_)?acf1": "Lag-1 autocorrelation",
    r"(x_)?acf10": "Sum of the first 10 squared autocorrelations",
    r"(x_)?pacf5": "Sum of the first 5 squared partial autocorrelations",
    r"diff(\d)x?_acf1": r"Lag-1 autocorrelation of the differences of order \1",
    r"diff(\d)x?_acf10": r"Sum of 10 squared autocorrelations of the differences of order \1",
    r"diff(\d)x?_pacf5": r"Sum of 5 squared partial autocorrelations of differences of order \1",
    r"seas(on)?_acf1": "Autocorrelation at the seasonal lag",
    r"seas(on)?_pacf": "Partial autocorrelation at the seasonal lag",
    r"zero_run_mean": "Mean length of the runs of zeros",
    r"nonzero_squared_cv": "Squared coefficient of variation of the values that are not zero",
    r"zero_(start|end)_prop": r"Share of the series that is a run of zeros at its \1",
    r"lambda_guerrero": "Box-Cox power that best evens out the variance",
    r"kpss_stat|unitroot_kpss": "KPSS statistic: large where the level drifts",
    r"pp_stat|unitroot_pp": "Phillips-Perron statistic: very negative without a unit root",
    r"(kpss|pp)_pvalue": r"P-value of the \1 unit-root test",
    r"bp_(stat|pvalue)": r"Box-Pierce test for autocorrelation: its \1",
    r"lb_(stat|pvalue)": r"Ljung-Box test for autocorrelation: its \1",
    r"ndiffs": "Differences needed to make the series stationary",
    r"nsdiffs": "Seasonal differences needed to make the series stationary",
    r"var_tiled_var|lumpiness": "Variance of the variances of consecutive windows",
    r"var_tiled_mean|stability": "Variance of the means of consecutive windows",
    r"shift_(level|var|kl)_max|max_(level|var|kl)_shift": r"Largest \1\2 shift between windows",
    r"shift_(level|var|kl)_index|time_(level|var|kl)_shift": r"Time of the largest \1\2 shift",
    r"(spectral_)?entropy": "Entropy of the spectrum: high for noise",
    r"(n_)?crossing_points": "How often the series crosses its median",
    r"longest_flat_spot|flat_spots": "Longest run within one tenth of the range",
    r"(coef_)?hurst": "Hurst exponent: above 0.5 with long memory",
    r"stat_arch_lm|ARCH\.LM": "How well past squared values predict the next",
    r"arch_(acf|r2)": r"Volatility clustering after prewhitening, measured by \1",
    r"garch_(acf|r2)": r"Volatility clustering left by a GARCH model, measured by \1",
    r"frequency|seasonal_period": "Length of the seasonal cycle that tsfeatures assumed",
    r"nperiods": "Number of seasonal cycles that tsfeatures assumed",
    r"alpha": "Smoothing rate of the level in Holt's method",
    r"beta": "Smoothing rate of the trend in Holt's method",
    r"nonlinearity": "Terasvirta's statistic: large where dynamics are not linear",
    r"embed2_incircle.*": "Share of lagged pairs that lie inside a circle around the origin",
    r"firstzero_ac": "First lag at which the autocorrelation crosses zero",
    r"histogram_mode": "Most common value, from a histogram",
    r"localsimple_taures": "Autocorrelation time of the errors of a simple local forecast",
    r"sampenc": "Sample entropy: low where short patterns repeat",
    r"spreadrandomlocal_meantaul": "Mean autocorrelation time within random segments",
}


def theft_meaning(set_name: str, feature: str) -> str:
    if set_name != "hctsa":
        for pattern, meaning in FAMILIES.items():
            if match := re.fullmatch(pattern, feature):
                return match.expand(meaning)
    return f"'{feature}', as {set_name} defines it"
