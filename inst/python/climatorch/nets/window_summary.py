"""The default forecasting network: a linear map of each target's history, plus a small MLP.

The MLP sees recent steps one by one and older ones as ever wider means, so a long window costs it
few weights.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from climatorch.core.parts import storable
from climatorch.nets.base import Dense, Net, Shape
from climatorch.nets.forecasting import anchor_of

# How many recent steps stay apart, and how wide a mean is relative to its age.
TARGET_DETAIL = (8, 0.25)
COVARIATE_DETAIL = (3, 0.5)


def pooling_matrix(window: int, detail: tuple[int, float]) -> Tensor:
    """(window, means), newest first."""
    n_single, growth = detail
    ages = [0]
    while ages[-1] < window:
        width = 1 if ages[-1] < n_single else max(2, int(ages[-1] * growth))
        ages.append(min(window, ages[-1] + width))
    edges, age = torch.tensor(ages), torch.arange(window).flip(0)[:, None]
    return ((age >= edges[:-1]) & (age < edges[1:])) / edges.diff()


@storable("net.window_summary")
@dataclass(frozen=True, repr=False)
class WindowSummary(Net):
    """Channels are `n_history` targets, `n_covariates`, then those read at the origin only.

    With `joint`, one MLP sees everything. Otherwise each target passes alone through a shared one,
    which resists overfitting. `skewed` targets are compressed before the MLP sees them.
    """

    n_history: int
    n_covariates: int
    calendar_channels: tuple[int, int]
    horizon: int
    anchor: str
    joint: bool
    skewed: bool
    hidden_units: tuple[int, ...]
    dropout: float
    target_detail: tuple[int, float] = TARGET_DETAIL
    covariate_detail: tuple[int, float] = COVARIATE_DETAIL
    compression: float = 3.0
    # In deviations. A gap flag that training hardly saw would be scaled up hundreds of times.
    flag_limit: float | None = None

    def build(self, shape: Shape, n_outputs: int) -> nn.Module:
        return SummaryModule(self, shape, n_outputs)


class SummaryModule(nn.Module):
    target_pooling: Tensor
    covariate_pooling: Tensor
    limits: Tensor

    def __init__(self, net: WindowSummary, shape: Shape, n_outputs: int) -> None:
        super().__init__()
        self.net = net
        for name, detail in (("target", net.target_detail), ("covariate", net.covariate_detail)):
            self.register_buffer(f"{name}_pooling", pooling_matrix(shape[1], detail))
        flags = torch.zeros(1, *shape)
        flags[:, net.n_history + net.n_covariates : net.calendar_channels[0]] = 1
        is_flag = (self._features(flags) != self._features(0 * flags))[0]
        limits = torch.where(is_flag, net.flag_limit or torch.inf, torch.inf)
        self.register_buffer("limits", limits, persistent=False)
        n_features = len(limits)
        self.normalise = nn.BatchNorm1d(n_features, affine=False)
        self.dense = Dense(n_features, net.hidden_units, net.dropout)
        self.head = _starting_at_zero(
            self.dense.width, n_outputs // (1 if net.joint else net.n_history)
        )
        has_linear = net.n_history and not net.skewed
        self.linear = _starting_at_zero(shape[1], net.horizon) if has_linear else None

    def forward(self, windows: Tensor) -> Tensor:
        """Returns (cases, leads, targets * values), or the same with the last axis split."""
        net, n_cases = self.net, len(windows)
        features = self.normalise(self._features(windows)).clamp(-self.limits, self.limits)
        outputs = self.head(self.dense(features))
        if not net.n_history:
            return outputs
        outputs = outputs.view(n_cases, net.n_history, net.horizon, -1)
        if self.linear is not None:
            history = windows[:, : net.n_history]
            departures = (
                history if net.anchor == "none" else history - anchor_of(history, net.anchor)
            )
            outputs = outputs + self.linear(departures)[..., None]
        return outputs.transpose(1, 2)

    def _features(self, windows: Tensor) -> Tensor:
        net = self.net
        n_series = net.n_history + net.n_covariates
        # A strided slice would be multiplied case by case, several times slower.
        history = windows[:, : net.n_history].contiguous()
        if net.skewed:
            own = (net.compression * history).asinh() @ self.target_pooling
        else:
            own = _from_latest(history @ self.target_pooling)
        calendar = windows[:, slice(*net.calendar_channels), -1]
        sine, cosine = calendar[:, 0::2], calendar[:, 1::2]
        context = torch.cat([windows[:, n_series:, -1], sine * cosine, sine**2 - cosine**2], dim=1)
        if net.joint:
            covariates = windows[:, net.n_history : n_series].contiguous()
            others = _from_latest(covariates @ self.covariate_pooling)
            return torch.cat([own.flatten(1), others.flatten(1), context], dim=1)
        which = torch.eye(net.n_history, device=windows.device).expand(len(windows), -1, -1)
        return torch.cat([own, context[:, None].expand(-1, net.n_history, -1), which], -1).flatten(
            0, 1
        )


def _from_latest(means: Tensor) -> Tensor:
    """The latest value, then the older means as departures from it."""
    return torch.cat([means[..., :1], means[..., 1:] - means[..., :1]], dim=-1)


def _starting_at_zero(n_inputs: int, n_outputs: int) -> nn.Linear:
    layer = nn.Linear(n_inputs, n_outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
