"""The training loop."""

import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext

import pandas as pd
import torch
from torch import Tensor, nn

from climatorch.errors import ClimatorchWarning, InputError, TrainingError
from climatorch.progress import progress_bar
from climatorch.training.batches import Batches
from climatorch.training.devices import limited_threads
from climatorch.training.optimizers import SCHEDULES, Optimizer
from climatorch.training.options import TrainOptions

Loss = Callable[[Tensor, Tensor], Tensor]

INPUT_VALUES_PER_INFERENCE = 500_000
MAX_INFERENCE_ROWS = 4096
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
    trainer = _Trainer(module, data, loss, options)
    stop_iter = options.stop_iter if validation is not None else None
    history: list[tuple[float, float]] = []
    best_loss, best_epoch, best_weights = math.inf, 0, None
    with (
        limited_threads(_useful_threads(module, data, options.setting("batch_size"))),
        progress_bar(options.setting("epochs"), "Training", "epochs") as bar,
        torch.enable_grad(),
    ):
        for epoch in range(1, options.setting("epochs") + 1):
            losses = [trainer.run_epoch(bfloat16)]
            losses += [] if validation is None else [mean_loss(module, validation, loss)]
            if diverged := not all(map(math.isfinite, losses)) or not trainer.has_finite_weights():
                break
            history.append((losses[0], math.nan if validation is None else losses[1]))
            if losses[-1] < best_loss:
                best_loss, best_epoch, best_weights = losses[-1], epoch, _copy_weights(module)
            bar.set_postfix_str(f"loss {losses[-1]:.4f}", refresh=False)
            bar.update()
            if stop_iter and epoch - best_epoch >= stop_iter:
                break
    if diverged:
        _report_divergence(epoch, best_epoch, options)
    if best_weights is not None and (stop_iter or diverged):
        module.load_state_dict(best_weights)
    table = pd.DataFrame(history, columns=["train_loss", "validation_loss"])
    table.insert(0, "epoch", range(1, len(table) + 1))
    return table.assign(kept=table.epoch == (best_epoch if stop_iter or diverged else epoch))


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
        self.sizes = _batch_sizes(len(data), options.setting("batch_size"))
        self.rates = self._rates()

    def _rates(self) -> Iterator[float]:
        n_steps = self.options.setting("epochs") * len(self.sizes)
        schedule, peak = (
            SCHEDULES[self.options.setting("schedule")],
            self.options.setting("learn_rate"),
        )
        return (peak * schedule(step / n_steps) for step in range(n_steps))

    def run_epoch(self, bfloat16: bool) -> float:
        """With `bfloat16`, the weights and the loss still stay in float32."""
        device = self.optimizer.parameters[0].device
        self.module.train()
        order = (torch.randperm if self.options.shuffle else torch.arange)(len(self.data))
        losses = []
        for rows in order.split(self.sizes):
            inputs = self.data.inputs(rows, training=True)
            with torch.autocast(device.type, torch.bfloat16) if bfloat16 else nullcontext():
                outputs = self.module(*inputs)
            batch_loss = self.loss(
                outputs.float() if bfloat16 else outputs, self.data.targets(rows)
            )
            self.optimizer.step(batch_loss, next(self.rates))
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
    size = min(MAX_INFERENCE_ROWS, max(1, INPUT_VALUES_PER_INFERENCE // math.prod(data.shape)))
    for rows in torch.arange(len(data)).split(size):
        with torch.no_grad():
            outputs = module(*data.inputs(rows, training=False))
        yield rows, outputs


def mean_loss(module: nn.Module, data: Batches, loss: Loss) -> float:
    scored = [
        (loss(outputs, data.targets(rows)), len(rows)) for rows, outputs in infer(module, data)
    ]
    return _weighted_mean([value for value, _ in scored], [size for _, size in scored])
