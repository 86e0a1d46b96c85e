"""The training loop."""

import math
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import pandas as pd
import torch
from torch import Tensor, nn

from climatorch.core.devices import generator_states, limited_threads, set_generator_states
from climatorch.core.errors import ClimatorchWarning, DataNote, InputError, TrainingError
from climatorch.core.progress import progress_bar
from climatorch.targets.base import Loss
from climatorch.training.batches import Batches, inference_rows
from climatorch.training.checkpoints import Checkpoint
from climatorch.training.optimizers import SCHEDULES, Optimizer
from climatorch.training.options import TrainOptions

# Below this many multiplications in a step, threads cost more than they save.
WORK_THAT_REPAYS_THREADS = 4_000_000


def train(
    module: nn.Module,
    data: Batches,
    validation: Batches | None,
    loss: Loss,
    options: TrainOptions,
    bfloat16: bool = False,
) -> pd.DataFrame:
    """Train `module` in place, and return the loss history with the kept epoch marked."""
    trainer, n_epochs = _Trainer(module, data, loss, options), options.setting("epochs")
    stop_iter = options.stop_iter if validation is not None else None
    checkpoint = (
        Checkpoint(options, module, [data, validation], loss) if options.checkpoint else None
    )
    if checkpoint and (saved := checkpoint.read()):
        trainer.resume(saved)
    history, diverged = trainer.history, False

    def is_done() -> bool:
        return len(history) == n_epochs or len(history) - trainer.best_epoch == stop_iter

    with (
        limited_threads(_useful_threads(module, data, options.setting("batch_size"))),
        progress_bar(n_epochs - len(history), "Training", "epochs") as bar,
        torch.enable_grad(),
    ):
        while not is_done():
            losses = [trainer.run_epoch(bfloat16)]
            losses += [] if validation is None else [mean_loss(module, validation, loss)]
            if diverged := not all(map(math.isfinite, losses)) or not trainer.has_finite_weights():
                _report_divergence(len(history) + 1, trainer.best_epoch, options)
                break
            trainer.record(losses)
            if checkpoint and (is_done() or checkpoint.is_due()):
                checkpoint.write(trainer.state())
            bar.set_postfix_str(f"loss {losses[-1]:.4f}", refresh=False)
            bar.update()
    if keeps_best := stop_iter or diverged:
        module.load_state_dict(trainer.best_weights)
    table = pd.DataFrame(history).reindex(columns=[0, 1])
    table.columns = pd.Index(["train_loss", "validation_loss"])
    table.insert(0, "epoch", range(1, len(table) + 1))
    return table.assign(kept=table.epoch == (trainer.best_epoch if keeps_best else len(table)))


class _Trainer:
    def __init__(self, module: nn.Module, data: Batches, loss: Loss, options: TrainOptions) -> None:
        self.module, self.data, self.loss, self.options = module, data, loss, options
        parameters = [weights for weights in module.parameters() if weights.requires_grad]
        if not parameters:
            raise InputError("The network has no weights to train.")
        self.optimizer = Optimizer(
            options.setting("optimizer"),
            parameters,
            options.setting("penalty"),
            options.setting("momentum"),
        )
        self.device = parameters[0].device
        self.sizes = _batch_sizes(len(data), options.setting("batch_size"))
        self.history: list[list[float]] = []
        self.best_epoch, self.best_weights = 0, _copy_weights(module)

    def record(self, losses: list[float]) -> None:
        """The last of an epoch's losses judges it."""
        self.history.append(losses)
        if not self.best_epoch or losses[-1] < self.history[self.best_epoch - 1][-1]:
            self.best_epoch, self.best_weights = len(self.history), _copy_weights(self.module)

    def state(self) -> dict[str, Any]:
        return {
            "history": self.history,
            "best_epoch": self.best_epoch,
            "tensors": [tensor.cpu().numpy() for tensor in self._tensors()],
            "generators": [state.numpy() for state in generator_states(self.device)],
        }

    def resume(self, state: dict[str, Any]) -> None:
        self.history, self.best_epoch = state["history"], state["best_epoch"]
        for tensor, values in zip(self._tensors(), state["tensors"], strict=True):
            tensor.copy_(torch.tensor(values))
        set_generator_states(self.device, [torch.tensor(values) for values in state["generators"]])
        warnings.warn(f"Training resumed after epoch {len(self.history)}.", DataNote, stacklevel=2)

    def _tensors(self) -> list[Tensor]:
        weights = [*self.module.state_dict().values(), *self.best_weights.values()]
        return [*weights, *self.optimizer.means, *self.optimizer.squares, *self.optimizer.steps]

    def _rates(self) -> list[float]:
        """For each step of the coming epoch."""
        per_epoch, schedule = len(self.sizes), SCHEDULES[self.options.setting("schedule")]
        done, n_steps = len(self.history) * per_epoch, self.options.setting("epochs") * per_epoch
        peak = self.options.setting("learn_rate")
        return [peak * schedule((done + step) / n_steps) for step in range(per_epoch)]

    def run_epoch(self, bfloat16: bool) -> float:
        """With `bfloat16`, the weights and the loss still stay in float32."""
        self.module.train()
        order = (torch.randperm if self.options.shuffle else torch.arange)(len(self.data))
        losses = []
        for rows, rate in zip(order.split(self.sizes), self._rates(), strict=True):
            inputs = self.data.inputs(rows, training=True)
            with torch.autocast(self.device.type, torch.bfloat16) if bfloat16 else nullcontext():
                outputs = self.module(*inputs)
            batch_loss = self.loss(
                outputs.float() if bfloat16 else outputs, self.data.targets(rows)
            )
            self.optimizer.step(batch_loss, rate)
            losses.append(batch_loss.detach())
        return _weighted_mean(losses, self.sizes)

    def has_finite_weights(self) -> bool:
        return bool(
            torch.stack([w.detach().sum() for w in self.optimizer.parameters]).isfinite().all()
        )


def _batch_sizes(n_rows: int, batch_size: int) -> list[int]:
    """A last batch of one joins the one before it: batch normalisation cannot take it alone."""
    n_full, rest = divmod(n_rows, batch_size)
    if rest == 1 and n_full:
        return [batch_size] * (n_full - 1) + [batch_size + 1]
    return [batch_size] * n_full + [rest] * bool(rest)


def _weighted_mean(losses: list[Tensor], sizes: list[int]) -> float:
    return float(torch.stack(losses).cpu().double() @ torch.tensor(sizes).double()) / sum(sizes)


def _useful_threads(module: nn.Module, data: Batches, batch_size: int) -> int | None:
    is_table = len(data.shape) == 1
    work = sum(weights.numel() for weights in module.parameters()) * min(batch_size, len(data))
    return 1 if is_table and work < WORK_THAT_REPAYS_THREADS else None


def _copy_weights(module: nn.Module) -> dict[str, Tensor]:
    return {name: weights.clone() for name, weights in module.state_dict().items()}


def _report_divergence(epoch: int, best_epoch: int, options: TrainOptions) -> None:
    cause = f"The loss stopped being finite in epoch {epoch}"
    cure = f"Try a `learn_rate` below {options.learn_rate:g}."
    if not best_epoch:
        raise TrainingError(f"{cause}. {cure}")
    warnings.warn(
        f"{cause}, so the weights of epoch {best_epoch} are kept. {cure}", ClimatorchWarning, 2
    )


def infer(module: nn.Module, data: Batches) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield (rows, outputs) for all of `data`, in order and in bounded memory."""
    module.eval()
    for rows in inference_rows(data):
        with torch.no_grad():
            outputs = module(*data.inputs(rows, training=False))
        yield rows, outputs


def mean_loss(module: nn.Module, data: Batches, loss: Loss) -> float:
    scored = [
        (loss(outputs, data.targets(rows)), len(rows)) for rows, outputs in infer(module, data)
    ]
    return _weighted_mean([value for value, _ in scored], [size for _, size in scored])
