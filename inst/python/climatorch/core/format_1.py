"""The migration of a saved model from format 1 to format 2. It changes data, and knows no class.

Format 1 named each part after its class, and left out constants that prediction uses. The numbers
here are those of the release that wrote it, so they must never follow a retuned default.
"""

import re
from typing import Any

import numpy as np

from climatorch.core.parts import Part, rebuilt

Fields = dict[str, Any]

TAGS = {
    "SeriesReader": "series_reader",
    "TableReader": "table_reader",
    "FeatureView": "feature_view",
    "SeriesView": "series_view",
    "ImageView": "image_view",
    "ForecastNets": "forecast_nets",
    "Patterns": "patterns",
    "WindowModel": "pattern_window",
    "PatternModel": "pattern_model",
    "WindowSummary": "net.window_summary",
    "Linear": "net.linear",
    "MLP": "net.mlp",
    "RNN": "net.rnn",
    "LSTM": "net.lstm",
    "GRU": "net.gru",
    "CNN": "net.cnn",
    "Custom": "net.custom",
    "Timm": "net.timm",
    "ResNet18": "net.resnet18",
    "Forecasting": "net.forecasting",
    "TrainedNet": "trained_net",
    "TrainOptions": "train_options",
    "Kernels": "kernel_bank",
    "Profile": "profile",
    "FeatureSettings": "feature_settings",
    "Source": "feature_source",
    "Provenance": "provenance",
    "SeriesLayout": "series_layout",
    "ImageLayout": "image_layout",
    "Roles": "column_roles",
    "VariableScale": "variable_scale",
    "StaticCode": "static_code",
    "ForecastLayout": "window_layout",
    "Scaler": "scaler",
    "FeatureScaler": "feature_scaler",
    "FieldLayout": "field_layout",
    "MapScaler": "map_scaler",
    "Affine": "affine",
    "TimeAxis": "time_axis",
    "Classes": "classes",
    "TargetKind": "number_kind",
    "ClassNets": "case_nets",
    "Mixture": "net.linear",
    "Similarity": "kernel",
    "Calibration": "forecast_calibration",
    "Dynamics": "linear_inverse_model",
    "Climatology": "climatology",
    "FieldNet": "field_net",
    "SeriesEnsemble": "ensemble",
    "Member": "ensemble_member",
    "ErrorSpread": "quantile_table",
    "AmountSpread": "quantile_table",
    "HistoryRidge": "affine",
    "Clock": "time_axis",
}
STRETCH_STARTS = (1, 3, 6, 12, 24, 48)
UNSAVED_CONSTANTS: dict[str, Fields] = {
    "Dynamics": {
        "n_patterns": 25,
        "n_remembered": 3,
        "stretch_starts": STRETCH_STARTS,
        "memory_weight": 0.5,
        "fading": 0.9,
        "reach": 2.0,
    },
    "ForecastLayout": {"covariate_limit": 16},
    "Forecasting": {"lead_units": (32,)},
    "Kernels": {"margin": 1e-4},
    "Profile": {
        "max_values": 4096,
        "interval_levels": 6,
        "values_per_quantile": 4,
        "max_quantiles": 32,
        "smoothing_steps": 5,
    },
    "WindowSummary": {"target_detail": (8, 0.25), "covariate_detail": (3, 0.5), "compression": 3.0},
}
PATTERN_LAGS = {
    "n_lagged": 60,
    "n_seasonal": 15,
    "stretch_starts": STRETCH_STARTS,
    "lag_decay": 0.9,
    "state_weight": 1.5,
    "seasonal_weight": 0.5,
    "wave_weight": 2.0,
    "n_harmonics": 2,
}
LEVELS = np.concatenate([[0.001, 0.005, 0.01], np.arange(1, 40) / 40, [0.99, 0.995, 0.999]])
MAX_DEVIATIONS = 8


def to_format_2(state: Fields) -> Fields:
    learned = dict(state["learned"])
    # The target now holds its own calibration.
    predictor = learned["predictor_"].fields
    temperatures = predictor.get("temperatures", [predictor.get("temperature", 1.0)])
    if "labels_" in learned:
        fields = learned.pop("labels_").fields | {"temperatures": tuple(map(float, temperatures))}
        learned["target_"] = Part("Classes", fields)
    if "target_scaler_" in learned:
        learned["target_"] = _one_place(learned.pop("target_scaler_").fields)
    if "leads_" in learned:
        learned["last_step_"] = learned.pop("last_tick_")
    return rebuilt(state | {"learned": learned}, _migrated)


def _migrated(part: Any) -> Any:
    if not isinstance(part, Part):
        return part
    fields = _reshaped(part.tag, part.fields) | UNSAVED_CONSTANTS.get(part.tag, {})
    return Part(TAGS.get(part.tag, part.tag), fields)


def _reshaped(name: str, old: Fields) -> Fields:
    """The fields of one part. The parts within it have been migrated already."""
    match name:
        case "AmountSpread":
            return old | {"levels": LEVELS, "holds_amounts": True}
        case "ErrorSpread":
            sizes, table = np.zeros((1, len(old["table"]))), old["table"][None]
            return {"levels": LEVELS, "sizes": sizes, "table": table, "holds_amounts": False}
        case "Calibration":
            spreads = [
                Part("window_liveliness", {"usual": float(usual), "weight": 0.5, "least": 0.01})
                for usual in old["usual_activity"]
            ]
            return {"kinds": old["kinds"], "errors": old["spreads"], "spreads": spreads}
        case "ClassNets":
            return _without(old, "temperature")
        case "Climatology":
            return _without(old, "by_month") | {"by": ("month" if old["by_month"] else "hour",)}
        case "Clock":
            return _time_axis(**old)
        case "Dynamics":
            return {"change": old["step"], "limits": old["limits"]}
        case "FeatureScaler":
            limited = old["scaler"].fields | {"limit": MAX_DEVIATIONS}
            return old | {"scaler": Part("scaler", limited)}
        case "FieldLayout":
            periods = tuple(re.findall(r"(?:against|trend of) (.+?) to ([^,]+)", old["made_as"]))
            return _without(old, "clock", "made_as") | {
                "axis": old["clock"],
                "anomaly_periods": periods,
            }
        case "FieldNet":
            return {"nets": [old["trained"]], "window": old["window"]}
        case "ForecastNets":
            return _forecast_nets(**old)
        case "HistoryRidge":
            # It forecast the departure from the mean of its lags, from theirs.
            weights = old["weights"] + (1 - old["weights"].sum(axis=0)) / len(old["weights"])
            return {"weights": weights, "bias": np.zeros_like(weights[0])}
        case "MapScaler":
            scale = old["scales"][:, None, None]
            channels = Part("scaler", {"centre": np.zeros_like(scale), "scale": scale})
            return _without(old, "scales") | {"channels": channels}
        case "Member":
            return _member(**old)
        case "PatternModel":
            return _without(old, "gives_classes") | {"lags": Part("pattern_lags", PATTERN_LAGS)}
        case "SeriesEnsemble":
            return _without(old, "view", "nets") | {
                "series": old["view"],
                "stack": _stack(old["nets"]),
            }
    return old


def _without(fields: Fields, *names: str) -> Fields:
    return {name: value for name, value in fields.items() if name not in names}


def _time_axis(calendar: str, in_months: bool, size: int, zero: int, offset: int) -> Fields:
    """Format 1 counted months from the year 0, or seconds from 1970."""
    if in_months:
        return {"unit": "month", "step": size, "phase": zero + offset - 1970 * 12}
    step, phase = size * 10**6, (zero + offset) * 10**6
    return {"unit": "clock", "step": step, "phase": phase, "calendar": calendar}


def _member(encoder: Any, centre: Any, scale: Any, similarity: Any, weights: Any) -> Fields:
    """Format 1 multiplied by `scale`, and kept the intercept as the last row of `weights`."""
    with np.errstate(divide="ignore"):
        scaler = Part("scaler", {"centre": centre, "scale": 1 / scale, "limit": MAX_DEVIATIONS})
    affine = Part("affine", {"weights": weights[:-1], "bias": weights[-1]})
    head = Part("ridge_head", {"scaler": scaler, "kernel": similarity, "affine": affine})
    return {"encoder": encoder, "head": head}


def _stack(nets: list[Part]) -> Part:
    """Format 1 ran the weighting layer at every prediction. Of that, only the history is kept."""
    learned = nets[0].fields["weights"]
    nets = [Part(nets[0].tag, nets[0].fields | {"net": Part("net.linear", {}), "weights": {}})]
    weights = learned["start"] * np.exp(learned["shares"] + 3 * learned["sharpness"])
    return Part("stack", {"weights": weights, "bias": learned["bias"] / 2, "nets": nets})


def _forecast_nets(nets: list[Part], loss: str, ridge: Any, ridge_share: float) -> Fields:
    """One ridge served every target."""
    fields = {"nets": nets, "loss": loss, "linear": None, "linear_share": ridge_share}
    if ridge is None:
        return fields
    maps = [ridge] * nets[0].fields["net"].fields["n_targets"]
    linear = Part("linear_forecast", {"maps": maps, "n_lags": len(ridge.fields["weights"])})
    return fields | {"linear": linear}


def _one_place(scaler: Fields) -> Part:
    """A field regressor learned its target as it was, in every season, and had no intervals."""
    cycle = {
        "by": (),
        "slots": np.zeros(1, int),
        "n_harmonics": 0,
        "coefficients": np.empty((0, 0)),
    }
    unknown = np.full((2, 12, 1), np.nan)
    climate = {
        "cycle": Part("climatology", cycle),
        "coefficients": scaler["centre"].reshape(1, 1),
        "slopes": np.zeros(1),
        "centre": 0.0,
        "scales": np.full((12, 1), scaler["scale"]),
        **dict.fromkeys(("means", "deviations"), unknown[0]),
        **dict.fromkeys(("edges", "shares"), unknown),
    }
    return Part("place_target", {"climate": Part("place_climate", climate)})
