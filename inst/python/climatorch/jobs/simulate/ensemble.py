"""A fitted simulator: networks and a regression, with the errors that they made when held out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from climatorch.core.parts import storable
from climatorch.jobs.simulate.errors import Errors
from climatorch.jobs.simulate.linear_response import LinearResponse
from climatorch.jobs.simulate.scales import ResponseScale, in_own_units
from climatorch.samples.driven.layout import Inputs
from climatorch.training.stretches import Stretches
from climatorch.training.trained import TrainedNet


@storable("simulation_nets")
@dataclass(frozen=True)
class Members:
    """Networks that read some `channels`. `knows` is (networks, places): those each learned from.

    A network leaves out the steps of one fold. `edges` cut time into blocks, which have `folds`.
    """

    nets: list[TrainedNet]
    knows: np.ndarray
    channels: list[int]
    lead_in: int
    length: int
    edges: np.ndarray
    folds: np.ndarray

    def stretches(self, inputs: Inputs, device: torch.device) -> Stretches:
        return Stretches(inputs, self.channels, self.lead_in, self.length, device)

    def outputs(
        self, member: int, source: Stretches, wanted: np.ndarray, places: np.ndarray
    ) -> np.ndarray:
        """(rows, targets). Each network's stretches start at other times, which hides the joins."""
        shift = member * self.length // len(self.nets)
        data = source.covering(wanted, places + 1, self.length, shift)
        if not len(data):
            return np.full((len(wanted), self.nets[0].n_outputs), np.nan, np.float32)
        found = data.by_row(self.nets[member].outputs(data, source.device))
        return np.where(wanted[:, None], found, np.float32("nan"))

    def __call__(self, inputs: Inputs, places: np.ndarray, device: torch.device) -> np.ndarray:
        """The mean of the networks that know a place or, for a new one, of all."""
        source, serves = self.stretches(inputs, device), self.knows[:, places] | (places < 0)
        total = sum(
            np.nan_to_num(self.outputs(at, source, own[inputs.series], places))
            for at, own in enumerate(serves)
        )
        return total / serves.sum(axis=0)[inputs.series, None]


@storable("simulated_response")
@dataclass(frozen=True)
class Response:
    """One target. `linear_shares` and `errors` are for gauged places, and then for new ones."""

    scale: ResponseScale
    linear: LinearResponse
    floor: float
    linear_shares: tuple[float, ...]
    errors: tuple[Errors, ...] = ()

    def scaled(
        self, inputs: Inputs, places: np.ndarray, from_nets: np.ndarray | None
    ) -> np.ndarray:
        is_gauged = self.scale.knows(places)
        linear = self.floored(self.linear(inputs, np.where(is_gauged, places, -1)))
        if from_nets is None:
            return linear
        shares = np.where(is_gauged, *self.linear_shares)[inputs.series]
        return self.floored(from_nets + shares * (linear - from_nets))

    def floored(self, scaled: np.ndarray) -> np.ndarray:
        return scaled.clip(0) if self.scale.is_amount else scaled


@dataclass(frozen=True)
class Simulation:
    """The arrays are (rows, targets). `kinds` says which of a target's `errors` a row has."""

    point: np.ndarray
    spread: np.ndarray
    kinds: np.ndarray
    errors: list[list[Errors]]
    floors: np.ndarray

    def quantiles(self, levels: Any, rows: Any = slice(None)) -> np.ndarray:
        """(rows, targets, levels)"""
        relative = np.stack(
            [
                np.array([one.at(levels) for one in own])[self.kinds[rows, at]]
                for at, own in enumerate(self.errors)
            ],
            axis=1,
        )
        found = self.point[rows, :, None] + self.spread[rows, :, None] * relative
        return np.maximum(found, self.floors[:, None])


@storable("simulation_ensemble")
@dataclass(frozen=True)
class ResponseEnsemble:
    """All that was fitted to the `places` that are named."""

    places: list[str]
    members: Members | None
    responses: list[Response]

    def numbers_of(self, names: list[str]) -> np.ndarray:
        """-1 for a place without any gauged target."""
        found = pd.Index(self.places).get_indexer(names)
        return np.where(
            np.any([one.scale.knows(found) for one in self.responses], axis=0), found, -1
        )

    def scaled(self, inputs: Inputs, places: np.ndarray, device: torch.device) -> list[np.ndarray]:
        found = None if self.members is None else self.members(inputs, places, device)
        return [
            one.scaled(inputs, places, None if found is None else found[:, at])
            for at, one in enumerate(self.responses)
        ]

    def simulate(self, inputs: Inputs, device: torch.device) -> np.ndarray:
        """(3, rows, targets): the value, its spread, and whether the place is new."""
        places, series, parts = self.numbers_of(inputs.names), inputs.series, []
        for one, scaled in zip(self.responses, self.scaled(inputs, places, device), strict=True):
            is_new, scales = ~one.scale.knows(places), one.scale.at(places, inputs.static)
            usual, spread = np.where(is_new, 1, one.scale.spread[places]), np.empty(len(scaled))
            for kind, errors in enumerate(one.errors):
                if (rows := is_new[series] == kind).any():
                    spread[rows] = errors.spreads(
                        inputs, scaled, np.where(is_new, -1, places), usual
                    )[rows]
            point = np.maximum(in_own_units(scaled, scales, series), one.floor)
            parts.append([point, spread * np.exp(scales[:, 1])[series], is_new[series]])
        return np.moveaxis(np.array(parts), 0, -1)


@storable("simulation_model")
@dataclass(frozen=True)
class SimulationModel:
    """The first serves new places. Each later one was trained further, and takes over its own."""

    parts: list[ResponseEnsemble]

    @property
    def nets(self) -> list[TrainedNet]:
        members = self.parts[-1].members
        return [] if members is None else members.nets

    @property
    def n_weights(self) -> int:
        linear = sum(one.linear.n_weights for one in self.parts[-1].responses)
        return linear + sum(net.n_weights for net in self.nets)

    def owners(self, names: list[str]) -> np.ndarray:
        """The part that serves each place."""
        knows = np.array([part.numbers_of(names) >= 0 for part in self.parts])
        return (knows * np.arange(len(knows))[:, None]).max(axis=0)

    def is_new(self, names: list[str]) -> np.ndarray:
        return np.all([part.numbers_of(names) < 0 for part in self.parts], axis=0)

    def __call__(self, inputs: Inputs, device: torch.device) -> Simulation:
        owners, first = self.owners(inputs.names), self.parts[0].responses
        found = np.empty((3, len(inputs.series), len(first)))
        for at in np.unique(owners):
            own, rows = inputs.take(owners == at)
            found[:, rows] = self.parts[at].simulate(own, device)
        kinds = 2 * owners[inputs.series, None] + found[2].astype(int)
        errors = [
            [one for part in self.parts for one in part.responses[at].errors]
            for at in range(len(first))
        ]
        floors = np.min([[one.floor for one in part.responses] for part in self.parts], axis=0)
        return Simulation(found[0], found[1], kinds, errors, floors)
