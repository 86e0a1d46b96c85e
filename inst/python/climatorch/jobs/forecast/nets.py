"""Training networks to forecast, and averaging them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch

from climatorch.core.parts import storable
from climatorch.jobs.forecast.history_ridge import ridge_forecast
from climatorch.jobs.forecast.task import ForecastTask
from climatorch.linear.affine import Affine
from climatorch.linear.blending import blend_shares
from climatorch.samples.windows.timeline import chunks
from climatorch.targets.losses import number_loss
from climatorch.training.options import TrainOptions
from climatorch.training.trained import TrainedNet
from climatorch.training.windows import WindowSource

# Further training starts from good weights, which the full learning rate would undo.
CONTINUED_RATE = 1 / 3


@storable("forecast_nets")
@dataclass(frozen=True)
class ForecastNets:
    """Networks whose forecasts are averaged, and then moved a share of the way to a ridge's."""

    nets: list[TrainedNet]
    loss: str
    ridge: Affine | None = None
    ridge_share: float = 0.0

    @property
    def n_weights(self) -> int:
        return sum(net.n_weights for net in self.nets)

    def points(self, source: WindowSource, origins: np.ndarray) -> np.ndarray:
        """Scaled forecasts, (origins, leads, targets, 1), or (..., 3) with a low and a high."""
        data = source.at(origins)
        own = np.mean([net.outputs(data, source.device) for net in self.nets], axis=0, dtype=float)
        pieces = map(source.timeline.target_windows, chunks(source.timeline, origins))
        return self._with_ridge(own, pieces)

    def from_windows(self, windows: np.ndarray, ahead: np.ndarray | None) -> np.ndarray:
        """As `points`, on the CPU, for inputs that need not come from a timeline."""
        inputs = [x if x is None else torch.from_numpy(x) for x in (windows, ahead)]
        modules = [net.module(torch.device("cpu")).eval() for net in self.nets]
        with torch.no_grad():
            own = torch.stack([module(*inputs) for module in modules]).mean(0).numpy()
        return self._with_ridge(own, [windows[:, : own.shape[2]]])

    def _with_ridge(self, own: np.ndarray, histories: Iterable[np.ndarray]) -> np.ndarray:
        if self.ridge is None or not self.ridge_share:
            return own
        ridge = np.concatenate([ridge_forecast(self.ridge, history) for history in histories])
        # Quantiles all take the step that the middle forecast takes.
        return own + self.ridge_share * (ridge - own[..., own.shape[-1] // 2])[..., None]

    def blended(self, task: ForecastTask, ridge: Affine | None) -> "ForecastNets":
        """An even blend, unless the validation windows clearly favour another."""
        if ridge is None:
            return self
        origins = task.stopping_origins()
        own = replace(self, ridge=None).points(task.source, origins)
        histories = map(task.source.timeline.target_windows, chunks(task.source.timeline, origins))
        moved = replace(self, ridge=ridge, ridge_share=1.0)._with_ridge(own, histories)
        truth = task.source.at(origins).targets(torch.arange(len(origins))).cpu()
        loss = number_loss(self.loss, task.levels)
        shares = blend_shares(
            [own, moved],
            lambda blend: float(loss(torch.from_numpy(blend).float(), truth)),
            prior=(0.5, 0.5),
            caution=task.validation_noise,
        )
        return replace(self, ridge=ridge, ridge_share=float(shares[1]))

    def continued(self, task: ForecastTask, options: TrainOptions) -> "ForecastNets":
        def further(net: TrainedNet) -> TrainedNet:
            before = net.options.given() | {
                "learn_rate": net.options.setting("learn_rate") * CONTINUED_RATE
            }
            return task.fit_net(net.net, self.loss, options.completed(**before), net)

        return replace(self, nets=[further(net) for net in self.nets]).blended(task, self.ridge)
