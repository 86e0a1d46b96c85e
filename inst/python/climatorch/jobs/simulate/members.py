"""Training a simulator's networks. Each leaves out other steps and places, to be tested on."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from climatorch.core.cluster import is_on_cluster, run_each
from climatorch.core.devices import has_fast_bfloat16, resolve_device
from climatorch.core.errors import InputError
from climatorch.core.seeds import next_seed
from climatorch.core.workers import in_workers, worker_count
from climatorch.jobs.base import FitContext
from climatorch.jobs.simulate.donors import with_donors
from climatorch.jobs.simulate.ensemble import Members
from climatorch.jobs.simulate.recipes import Recipe
from climatorch.nets.custom import Custom
from climatorch.nets.recurrent import LSTM
from climatorch.nets.stepwise import Stepwise
from climatorch.samples.driven.layout import Inputs
from climatorch.training.options import TrainOptions
from climatorch.training.stretches import Stretches, stretch_loss
from climatorch.training.trained import TrainedNet

# Errors last, so a block that is held out must be long. A short record has five of them.
STEPS_IN_BLOCK = 180
BLOCKS = (5, 36)
MOST_FOLDS = 12
# Each network leaves out this share of the places, if there are enough to learn attributes from.
PLACES_LEFT_OUT = 0.06
PLACES_TO_LEAVE_OUT = 10
CONTEXT_CHANNELS = (8, 24)
# Further training starts from good weights, which the full learning rate would undo.
CONTINUED_RATE = 0.2
BATCHES_THAT_REPAY_WORKERS = 800


@dataclass(frozen=True)
class MemberTask:
    """`truth` is as `Stretches` takes it. `earlier` has networks to start from, with `codes`: the
    number that each place had in them."""

    inputs: Inputs
    truth: np.ndarray
    is_amount: tuple[bool, ...]
    recipe: Recipe
    channels: list[int]
    earlier: Members | None = None
    codes: Any = None

    @property
    def measured(self) -> np.ndarray:
        return self.truth[..., 1].any(axis=1)

    def fit(self, context: FitContext) -> Members:
        recipe, earlier = self.recipe, self.earlier
        n_members = recipe.n_members if earlier is None else len(earlier.nets)
        edges, folds = self._blocks(context.options.validation, n_members)
        sizes = (
            (recipe.lead_in, recipe.length)
            if earlier is None
            else (earlier.lead_in, earlier.length)
        )
        members = Members(
            [], self._places(n_members, context.rng), self.channels, *sizes, edges, folds
        )
        seeds = [(at, next_seed(context.rng)) for at in range(n_members)]
        # Only the channels that the networks read travel to a worker.
        light = replace(
            self, inputs=replace(self.inputs, channels=self.inputs.channels[:, self.channels])
        )
        train = partial(
            light._trained,
            replace(members, channels=list(range(len(self.channels)))),
            context.options,
        )
        n_workers = min(n_members, usable_workers())
        if n_workers > 1 and self._repays_workers(context):
            nets = in_workers(train, seeds, n_workers, "training, as happens when memory runs out")
        else:
            nets = run_each(train, seeds)
        return replace(members, nets=list(nets))

    def _repays_workers(self, context: FitContext) -> bool:
        """A small network gains little from threads. Only this process reports a resumed fit."""
        options = context.options
        is_long = self.recipe.n_batches >= BATCHES_THAT_REPAY_WORKERS and options.epochs is None
        is_plain = options.checkpoint is None and not isinstance(self.recipe.net, Custom)
        return is_long and is_plain and context.device.type == "cpu" and not is_on_cluster()

    def held_out(self, members: Members, context: FitContext) -> tuple[np.ndarray, np.ndarray]:
        """Each row's outputs with its time held out, and with its place. NaN where it never was."""
        source, series = members.stretches(self.inputs, context.device), self.inputs.series
        by_time, by_place = np.full((2, *self.truth.shape[:2]), np.nan, np.float32)
        places = np.arange(len(self.inputs.names))
        for at, knows in enumerate(members.knows):
            for found, wanted, named in (
                (by_time, knows[series] & self._is_left_out(members, at), places),
                (by_place, ~knows[series], np.full(len(places), -1)),
            ):
                np.copyto(
                    found,
                    members.outputs(at, source, wanted & self.measured, named),
                    where=wanted[:, None],
                )
        return by_time, by_place

    def _blocks(self, share: float | None, n_members: int) -> tuple[np.ndarray, np.ndarray]:
        if share == 0:
            raise InputError("`validation` cannot be 0: the intervals are calibrated on it.")
        steps = np.unique(self.inputs.steps[self.measured])
        # What an earlier network left out must stay left out, or its errors would flatter.
        if self.earlier is not None:
            found = self.earlier.folds[np.searchsorted(self.earlier.edges, steps, side="right")]
            if len(set(found)) > 2 and found.min() < n_members:
                return self.earlier.edges, self.earlier.folds
        n_blocks = int(np.clip(len(steps) // STEPS_IN_BLOCK, *BLOCKS))
        n_folds = (
            min(n_blocks, MOST_FOLDS, 4 * n_members + 2)
            if share is None
            else max(2, round(1 / share))
        )
        n_blocks = max(1, n_blocks // n_folds) * n_folds
        blocks = np.arange(n_blocks)
        # Each round of folds starts one further on, so that no fold is always the same season.
        return steps[blocks[1:] * len(steps) // n_blocks], (blocks + blocks // n_folds) % n_folds

    def _is_left_out(self, members: Members, member: int) -> np.ndarray:
        folds = members.folds[np.searchsorted(members.edges, self.inputs.steps, side="right")]
        return folds == member % (members.folds.max() + 1)

    def _places(self, n_members: int, rng: np.random.Generator) -> np.ndarray:
        knows = np.ones((n_members, len(self.inputs.names)), dtype=bool)
        gauged = rng.permutation(np.unique(self.inputs.series[self.measured]))
        if (
            self.earlier is None
            and n_members > 1
            and self.inputs.static.size
            and len(gauged) >= PLACES_TO_LEAVE_OUT
        ):
            left_out = gauged[: n_members * max(1, round(PLACES_LEFT_OUT * len(gauged)))]
            knows[np.arange(len(left_out)) % n_members, left_out] = False
        return knows

    def _trained(self, members: Members, given: TrainOptions, work: tuple[int, int]) -> TrainedNet:
        (at, seed), recipe, device = work, self.recipe, resolve_device(given.device or "auto")
        source, places = (
            members.stretches(self.inputs, device),
            1 + np.arange(len(self.inputs.names)),
        )
        usable = self.measured & members.knows[at][self.inputs.series]
        is_held = self._is_left_out(members, at)
        stride = recipe.stride(int(usable.sum()))
        train: Stretches = source.covering(
            usable & ~is_held, places, stride, seed % stride, self.truth
        )
        held = source.covering(usable & is_held, places, members.length, 0, self.truth)
        tuned, (net, weights) = recipe.training(len(train)), self._start(at)
        if weights is not None:
            tuned["learn_rate"] *= CONTINUED_RATE
        options = replace(given, validation=None).completed(**tuned)
        trained = TrainedNet.fit(
            net,
            len(self.is_amount),
            train,
            held if len(held) else None,
            stretch_loss,
            replace(options, device=str(device)),
            np.random.default_rng(seed),
            weights,
            bfloat16=isinstance(net.inner, LSTM) and has_fast_bfloat16(device),
        )
        if self.earlier is not None:
            return trained
        return with_donors(trained, self.inputs.static, np.unique(self.inputs.series[usable]))

    def _start(self, member: int) -> tuple[Stepwise, dict[str, np.ndarray] | None]:
        n_places, n_static = self.inputs.static.shape
        if self.earlier is None:
            n_context = int(np.clip(np.sqrt(n_places), *CONTEXT_CHANNELS)) * (n_places > 1)
            return Stepwise(self.recipe.net, n_static, n_places, n_context, self.is_amount), None
        trained = self.earlier.nets[member]
        codes = trained.weights["codes"][np.append(0, self.codes + 1)]
        net: Any = trained.net
        return replace(net, n_places=n_places), trained.weights | {"codes": codes}


def usable_workers() -> int:
    """A user who limits torch's threads means the workers too."""
    return min(worker_count(None), torch.get_num_threads())
