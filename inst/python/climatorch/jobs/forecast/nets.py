"""Training networks to forecast, and averaging them."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch

from climatorch.core.parts import storable
from climatorch.jobs.forecast.linear_forecast import LinearForecast
from climatorch.jobs.forecast.linear_recipe import fit_linear
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.linear.blending import blend_shares
from climatorch.samples.windows.origins import chunks
from climatorch.training.options import TrainOptions
from climatorch.training.trained import TrainedNet
from climatorch.training.windows import GivenWindows, WindowSource

# Further training starts from good weights, which the full learning rate would undo.
CONTINUED_RATE = 1 / 3


@storable("forecast_nets")
@dataclass(frozen=True)
class ForecastNets:
    """Networks whose forecasts are averaged, and then moved a share of the way to a linear one.

    `loss` is what the point forecasts aim at. The networks' own is `net_loss`, if that differs.
    """

    nets: list[TrainedNet]
    loss: str
    linear: LinearForecast | None = None
    linear_share: float = 0.0
    net_loss: str | None = None

    # Cheap enough to be scored on every window.
    most_windows: ClassVar[int] = 2_000_000

    @property
    def n_weights(self) -> int:
        return sum(part.n_weights for part in [*self.nets, self.linear] if part is not None)

    def points(self, source: WindowSource, origins: np.ndarray) -> np.ndarray:
        """Scaled forecasts, (origins, leads, targets, 1), or (..., 3) with a low and a high."""
        pieces = chunks(source.timeline, origins)
        return np.concatenate([self.from_windows(*source.arrays(p), source.device) for p in pieces])

    def from_windows(
        self, windows: np.ndarray, ahead: np.ndarray | None, device: Any = None
    ) -> np.ndarray:
        """As `points`, for inputs that need not come from a timeline."""
        linear = None if self.linear is None else self.linear(windows, ahead).astype(float)
        if linear is not None and not self.nets:
            return linear[..., None]
        data = GivenWindows(
            windows[..., -self.nets[0].shape[1] :], ahead, device := device or torch.device("cpu")
        )
        own = np.mean([net.outputs(data, device) for net in self.nets], axis=0, dtype=float)
        if linear is None:
            return own
        # Quantiles all take the step that the middle forecast takes.
        return own + self.linear_share * (linear - own[..., own.shape[-1] // 2])[..., None]

    def blended(self, task: ForecastTask) -> "ForecastNets":
        """An even blend, unless the validation windows clearly favour another."""
        if self.linear is None or not self.nets:
            return self
        origins = task.stopping_origins()
        parts = replace(self, linear=None), replace(self, nets=[])
        own, linear = (part.points(task.source, origins) for part in parts)
        truth, power = task.source.timeline.truth(origins), 1 + (self.net_loss in ("mse", "rmse"))
        shares = blend_shares(
            [own[..., own.shape[-1] // 2], linear[..., 0]],
            lambda blend: float(np.nanmean(np.abs(blend - truth) ** power)),
            prior=(0.5, 0.5),
            caution=task.validation_noise,
        )
        return replace(self, linear_share=float(shares[1]))

    def continued(self, task: ForecastTask, options: TrainOptions) -> "ForecastNets":
        def further(net: TrainedNet) -> TrainedNet:
            rate = {"learn_rate": net.options.setting("learn_rate") * CONTINUED_RATE}
            settings = options.completed(**net.options.given() | rate)
            return replace(task, reach=net.shape[1]).fit_net(
                net.net, self.net_loss or self.loss, settings, net
            )

        if not self.nets:
            return replace(self, linear=fit_linear(task.source, task.train))
        return replace(self, nets=[further(net) for net in self.nets]).blended(task)
