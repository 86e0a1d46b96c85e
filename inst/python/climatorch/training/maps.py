"""Windows of maps as batches."""

import numpy as np
import torch
from torch import Tensor

from climatorch.core.devices import sent_to
from climatorch.samples.maps.maps import Maps
from climatorch.training.batches import Inputs, LabelledBatches


class MapBatches(LabelledBatches):
    """Each map is held once, on the device or on disk. Windows are stacked a batch at a time."""

    def __init__(
        self, maps: Maps, histories: np.ndarray, targets: np.ndarray | None, device: torch.device
    ) -> None:
        super().__init__(len(histories), targets, device)
        self._maps, self._histories = maps, torch.tensor(histories)
        self._held = None if maps.is_on_disk else self._on_device(maps)
        self.shape = (histories.shape[1] * maps.values.shape[1], *maps.values.shape[2:])

    def inputs(self, rows: Tensor, training: bool) -> Inputs:
        positions = self._histories[rows].flatten()
        if self._held is None:
            stacked = self._on_device(self._maps.in_memory(positions.numpy()))
        else:
            stacked = self.pick(self._held, positions)
        return (stacked.view(len(rows), *self.shape),)

    def _on_device(self, maps: Maps) -> Tensor:
        return sent_to(
            self.device, torch.from_numpy(np.require(maps.values, np.float32, ["C", "W"]))
        )
