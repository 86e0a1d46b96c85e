"""Each score's name, and what it means."""

SCORE_WORDS = {
    "accuracy": "Accuracy: the share of the cases that got the right class.",
    "balanced_accuracy": "Balanced accuracy: the mean of the share of each class that was found.",
    "log_loss": "Log loss: how surprising the true classes were to the model. Lower is better.",
    "brier_score": "Brier score: the squared error of the probabilities. Lower is better.",
    "brier_skill": "Brier skill: the share of climatology's Brier score that is removed.",
    "roc_area": "ROC area: how well chances rank events above others. Guessing gives 0.5.",
    "mae": "Mean absolute error: the typical miss, in the target's units.",
    "rmse": "Root mean squared error: in the target's units, with more weight on large misses.",
    "r2": "Variance explained: 1 is perfect, and 0 is as good as the mean.",
    "correlation": "Correlation: of predictions and values, for records without their seasons.",
    "coverage": "Coverage: the share of the values that fell within their interval.",
    "width": "Interval width: the mean, in the target's units.",
    "pinball": "Pinball loss: the error of the quantiles, in the target's units. Lower is better.",
    "crps": "Ranked probability score: the error of the whole distribution. Lower is better.",
    "mase": "Scaled error: the mean absolute error, over that of a naive forecast in training.",
    "rpss": "Tercile skill: the share of climatology's error in the chances that is removed.",
    "nse": "Nash-Sutcliffe efficiency: 1 is perfect, and 0 is as good as the mean.",
    "kge": "Kling-Gupta efficiency: timing, variability and volume together. 1 is perfect.",
    "kge_r": "Timing: the correlation of simulated and measured values.",
    "kge_alpha": "Variability: the simulated deviation over the measured. 1 is best.",
    "kge_beta": "Volume: the simulated total over the measured. 1 is best.",
    "volume_bias": "Volume bias: by how many percent the simulated total is too high.",
    "high_flow_bias": "High-flow bias: by how many percent the highest values are too high.",
    "low_flow_bias": "Low-flow bias: by how many percent the lowest values are too high.",
}


def score_name(metric: str) -> str:
    return SCORE_WORDS.get(metric, metric).partition(":")[0]
