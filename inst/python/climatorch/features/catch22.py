"""The 22 features of catch22 (Lubba et al. 2019), from pycatch22."""

import numpy as np
import pycatch22

MEANINGS = {
    "DN_HistogramMode_5": "Most common standardised value, from a histogram of 5 bins",
    "DN_HistogramMode_10": "Most common standardised value, from a histogram of 10 bins",
    "DN_OutlierInclude_p_001_mdrmd": "Whether high extremes fall early or late in the series",
    "DN_OutlierInclude_n_001_mdrmd": "Whether low extremes fall early or late in the series",
    "CO_FirstCrossing_acf_1e_pointOfCrossing": "Lag at which autocorrelation first falls to 1/e",
    "CO_FirstMin_ac": "Lag of the first minimum of the autocorrelation",
    "SP_Summaries_fft_area_5_1": "Power in the lowest fifth of the frequencies",
    "SP_Summaries_fft_wq_50": "Frequency that splits the power in half",
    "FC_LocalSimple_mean3_stde": "Error of forecasting each value by the mean of the last three",
    "FC_LocalSimple_mean1_taurat": "How far differencing shortens the autocorrelation time",
    "MD_pNN_pnn40": "Share of steps that change by more than 0.04 standard deviations",
    "SB_BinaryStats_mean_longstretch1": "Longest run of values above the mean",
    "SB_BinaryStats_diff_longstretch0": "Longest run of falling values",
    "SB_MotifThree_quantile_hh": "Entropy of successive pairs of low, middle and high values",
    "CO_HistogramAMI_even_5bin_ami2": "Mutual information between values two steps apart",
    "CO_trev_1_num": "Mean cubed change: whether rises are sharper than falls",
    "IN_AutoMutualInfoStats_40_gaussian_fmmi": "Lag of the first minimum of mutual information",
    "SB_TransitionMatrix_quantile_3_ac_sumdiagcov": "Unevenness of the moves between three levels",
    "PD_PeriodicityWang_th0_01": "Length of the first clear cycle after detrending",
    "CO_Embed2_Dist_tau_d_expfit_meandiff": "Misfit of an exponential to steps in a lagged plane",
    "SC_FluctAnal_2_rsrangefit_50_1_logi_prop_r1": "Time scale where rescaled range changes slope",
    "SC_FluctAnal_2_dfa_50_1_2_logi_prop_r1": "Time scale where detrended variation changes slope",
}


def compute(series: np.ndarray, period: int, catch24: bool = False) -> np.ndarray:
    # By default pycatch22 puts plausible numbers in place of undefined ones.
    result = pycatch22.catch22_all(series, catch24=catch24, mask_nans=False)
    by_name = dict(zip(result["names"], result["values"], strict=True))
    return np.array([by_name[name] for name in (*MEANINGS, *result["names"][len(MEANINGS) :])])
