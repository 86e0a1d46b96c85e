"""What turns any network into a forecaster."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from climatorch.core.parts import storable
from climatorch.nets.base import Dense, EncoderWithHead, Net, Shape
from climatorch.nets.mlp import Linear

ANCHORS = ("last", "mean", "none")


@storable("net.forecasting")
@dataclass(frozen=True, repr=False)
class Forecasting(Net):
    """Wraps `inner`, which predicts each target's departure from an anchor in its window.

    The targets are the first channels. Outputs are (cases, leads, targets, values).
    """

    inner: Net
    horizon: int
    n_targets: int
    n_future: int
    anchor: str
    lead_units: tuple[int, ...] = (32,)

    def __repr__(self) -> str:
        return repr(self.inner)

    def completed(self, shape: Shape) -> "Forecasting":
        return replace(self, inner=self.inner.completed(shape))

    def build(self, shape: Shape, n_outputs: int) -> nn.Module:
        return ForecastModule(self, shape, n_outputs)


def anchor_of(history: Tensor, anchor: str) -> Tensor:
    return history[..., -1:] if anchor == "last" else history.mean(-1, keepdim=True)


class ForecastModule(nn.Module):
    def __init__(self, net: Forecasting, shape: Shape, n_outputs: int) -> None:
        super().__init__()
        self.horizon, self.n_targets, self.anchor = net.horizon, net.n_targets, net.anchor
        self.inner = net.inner.build(shape, n_outputs)
        self.at_lead: nn.Module | None = None
        if net.n_future:
            # One small net, shared by the leads, corrects each for what is known about its time.
            per_lead = n_outputs // net.horizon
            dense = Dense(
                per_lead + net.n_future, () if isinstance(net.inner, Linear) else net.lead_units, 0
            )
            self.at_lead = EncoderWithHead(dense, nn.Linear(dense.width, per_lead))
            self.direct = nn.Linear(net.n_future, per_lead, bias=False)

    def forward(self, windows: Tensor, ahead: Tensor | None) -> Tensor:
        outputs = self.inner(windows).reshape(len(windows), self.horizon, self.n_targets, -1)
        if self.anchor != "none":
            outputs = outputs + anchor_of(windows[:, : self.n_targets], self.anchor)[:, None]
        if self.at_lead is not None and ahead is not None:
            correction = self.at_lead(torch.cat([outputs.flatten(2), ahead], -1).flatten(0, 1))
            outputs = outputs + correction.view_as(outputs) + self.direct(ahead).view_as(outputs)
        return outputs
