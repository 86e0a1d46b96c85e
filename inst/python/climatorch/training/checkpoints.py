"""Saving a network's training as it goes, so that a killed fit can resume."""

import hashlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from climatorch.core import storage
from climatorch.core.errors import ModelFileError
from climatorch.core.files import read_bytes, write_atomically
from climatorch.training.batches import Batches, inference_rows
from climatorch.training.options import TrainOptions

SECONDS_BETWEEN_SAVES = 10.0


class Checkpoint:
    """One network's file. Its name is a digest of all that decides the training, so a fit with
    other data, settings or seed never resumes from it."""

    def __init__(
        self, options: TrainOptions, module: nn.Module, parts: list[Batches | None], loss: Any
    ) -> None:
        digest = hashlib.sha256(repr((replace(options, checkpoint=None), module)).encode())
        tensors = [torch.get_rng_state(), *module.state_dict().values()]
        for tensor in tensors:
            digest.update(tensor.cpu().numpy().tobytes())
        module.eval()
        for data in filter(None, parts):
            for position, rows in enumerate(inference_rows(data)):
                inputs, targets = data.inputs(rows, training=False), data.targets(rows)
                # The first batch's loss stands for the loss function and its class weights.
                probe = None if position else loss(module(*inputs), targets).detach()
                for tensor in (one for one in (*inputs, targets, probe) if one is not None):
                    digest.update(tensor.cpu().numpy().tobytes())
        self.path = Path(options.setting("checkpoint"), f"{digest.hexdigest()[:32]}.checkpoint")
        self._saved_at = time.monotonic()

    def read(self) -> Any:
        if not self.path.exists():
            return None
        return storage.from_bytes(read_bytes(self.path), f"'{self.path}'")[1]

    def is_due(self) -> bool:
        return time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES

    def write(self, state: Any) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ModelFileError(f"Cannot make '{self.path.parent}': {error.strerror}.") from error
        write_atomically(self.path, storage.to_bytes(state))
        self._saved_at = time.monotonic()
