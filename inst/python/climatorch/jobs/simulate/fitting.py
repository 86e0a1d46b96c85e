"""One fit of a simulator, from its inputs to its calibrated ensemble."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from climatorch.core.checks import counted, whole_number
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.jobs.base import FitContext
from climatorch.jobs.simulate import recipes
from climatorch.jobs.simulate.ensemble import Members, Response, ResponseEnsemble
from climatorch.jobs.simulate.errors import Errors, SpreadInputs
from climatorch.jobs.simulate.linear_response import LinearResponse
from climatorch.jobs.simulate.members import MemberTask
from climatorch.jobs.simulate.scales import ResponseScale, as_scaled, in_own_units
from climatorch.linear.blending import blend_shares
from climatorch.nets import as_net
from climatorch.nets.mlp import Linear
from climatorch.samples.driven.layout import DriverLayout, Inputs
from climatorch.samples.windows.screening import wild_values
from climatorch.targets.numbers import NumberKind

# A place with fewer measured values is treated as one that was never gauged.
MIN_VALUES = 15
# Training also uses the steps that have had only this share of the warm-up.
WARM_ENOUGH = 0.25
# The relative gap between two held-out losses that chance can make, over 100 steps.
NOISE_OF_100_STEPS = 0.3


def learned_values(
    responses: np.ndarray, trained: np.ndarray, inputs: Inputs, layout: DriverLayout, notes: Notes
) -> np.ndarray:
    """The responses that a fit may learn from, with NaN for all others."""
    values = np.where(
        (trained & (inputs.age >= WARM_ENOUGH * layout.warm_up // 1))[:, None], responses, np.nan
    )
    for name, own in zip(layout.roles.targets, values.T, strict=True):
        # Judged over all places, since a dry river's one flood is no slip.
        own[is_wild := wild_values(own)] = np.nan
        notes.add(is_wild.sum(), "value", "left out for lying absurdly far from the others", [name])
        counts = np.bincount(inputs.series, ~np.isnan(own))
        if counts.max() < MIN_VALUES:
            raise InputError(
                f"'{name}' has {counted(int(counts.max()), 'measured value')} at any one place "
                f"to train on, after the warm-up. A simulator needs {MIN_VALUES}."
            )
        own[counts[inputs.series] < MIN_VALUES] = np.nan
        scarce = np.array(inputs.names)[(counts > 0) & (counts < MIN_VALUES)]
        notes.add(
            len(scarce), "place", f"treated as ungauged, for too few values of '{name}'", scarce
        )
    return values


@dataclass(frozen=True)
class _Target:
    """One response before the networks join it. `by_time` and `by_place` are held-out values."""

    response: Response
    scaled: np.ndarray
    guessed: np.ndarray
    by_time: np.ndarray
    by_place: np.ndarray

    @classmethod
    def fit(
        cls, inputs: Inputs, values: np.ndarray, non_negative: Any, earlier: Response | None
    ) -> "_Target":
        kind = NumberKind.of(values, non_negative)
        floor = -np.inf if kind.non_negative is False else 0.0
        # Kelvin and pressures are never negative either, but never come near zero.
        is_amount = bool(floor == 0 and kind.is_skewed and np.nanmin(values) < np.nanstd(values))
        if earlier is not None:
            is_amount = earlier.scale.is_amount
            if is_amount and floor < 0:
                raise InputError(
                    "The fit knows its target as an amount, but the new data has negative values."
                )
        scale, guessed = ResponseScale.fit(
            values, inputs.series, inputs.static, is_amount, earlier.scale if earlier else None
        )
        scaled = as_scaled(values, scale.own, inputs.series)
        linear, *held_out = LinearResponse.fit(inputs, scaled, scale.spread)
        response = Response(scale, linear, floor, (1.0, 1.0))
        return cls(response, scaled, guessed, *map(response.floored, held_out))

    def blended(
        self, inputs: Inputs, by_time: np.ndarray, by_place: np.ndarray, is_auto: bool
    ) -> "_Target":
        """With the networks' held-out values. A named network gets no help from the regression."""
        weights = self.response.scale.spread[inputs.series] ** -2
        gauged = _linear_share(self.scaled, by_time, self.by_time, weights, 0.5) if is_auto else 0.0
        new = (
            _linear_share(self.scaled, by_place, self.by_place, weights, gauged) if is_auto else 0.0
        )
        return replace(
            self,
            response=replace(self.response, linear_shares=(gauged, new)),
            by_time=_blend(by_time, self.by_time, gauged),
            by_place=_blend(by_place, self.by_place, new),
        )

    def calibrated(self, inputs: Inputs, simulated: np.ndarray, n_waves: int) -> Response:
        scale, series = self.response.scale, inputs.series
        reads = SpreadInputs(scale.is_amount, n_waves)
        # The spread must not read a simulation that has seen the very errors that it is fitted to.
        sizes = np.where(np.isnan(self.by_time), simulated, self.by_time)
        gauged = Errors.fit(reads, inputs, sizes, self.scaled - self.by_time, False)
        # At a new place, the guess at its scale adds to the errors.
        errors = (
            as_scaled(in_own_units(self.scaled, scale.own, series), self.guessed, series)
            - self.by_place
        )
        if np.isnan(errors).all():
            return replace(self.response, errors=(gauged, gauged))
        sizes = np.where(np.isnan(self.by_place), simulated, self.by_place)
        return replace(
            self.response, errors=(gauged, Errors.fit(reads, inputs, sizes, errors, True))
        )


def fit_ensemble(
    inputs: Inputs,
    values: np.ndarray,
    layout: DriverLayout,
    estimator: Any,
    context: FitContext,
    earlier: ResponseEnsemble | None = None,
) -> ResponseEnsemble:
    """`values` come from `learned_values`. The networks of an `earlier` fit are trained further."""
    inputs, rows = inputs.take(np.bincount(inputs.series, np.isfinite(values).any(axis=1)) > 0)
    before: Any = [None] * values.shape[1] if earlier is None else earlier.responses
    targets = [
        _Target.fit(inputs, own, estimator.non_negative, old)
        for own, old in zip(values[rows].T, before, strict=True)
    ]
    members: Members | None = None
    if (task := _member_task(inputs, targets, layout, estimator, context, earlier)) is not None:
        by_time, by_place = task.held_out(members := task.fit(context), context)
        is_auto = as_net(estimator.model) is None
        targets = [
            one.blended(inputs, by_time[:, at], by_place[:, at], is_auto)
            for at, one in enumerate(targets)
        ]
        if all(min(one.response.linear_shares) == 1 for one in targets):
            members = None
    ensemble = ResponseEnsemble(inputs.names, members, [one.response for one in targets])
    simulated = ensemble.scaled(inputs, np.arange(len(inputs.names)), context.device)
    n_waves = 2 * len(layout.cycles)
    responses = [
        one.calibrated(inputs, own, n_waves) for one, own in zip(targets, simulated, strict=True)
    ]
    return replace(ensemble, responses=responses)


def _member_task(
    inputs: Inputs,
    targets: list[_Target],
    layout: DriverLayout,
    estimator: Any,
    context: FitContext,
    earlier: ResponseEnsemble | None,
) -> MemberTask | None:
    scaled = np.column_stack([one.scaled for one in targets])
    is_measured, net = np.isfinite(scaled), as_net(estimator.model)
    n_steps, is_asked = (
        int(is_measured.any(axis=1).sum()),
        set(context.options.given()) - {"device"},
    )
    if earlier is not None:
        if earlier.members is None:
            return None
    elif isinstance(net, Linear) or (
        net is None and n_steps < recipes.STEPS_FOR_A_NET and not is_asked
    ):
        return None
    spreads = np.column_stack([one.response.scale.spread for one in targets])[inputs.series]
    truth = np.stack([np.nan_to_num(scaled), is_measured / spreads**2], axis=-1, dtype=np.float32)
    n_members = None if estimator.members is None else whole_number(estimator.members, "members")
    recipe = recipes.Recipe.of(
        net, n_members, n_steps, int(np.diff(inputs.offsets).max()), layout.warm_up
    )
    task = MemberTask(
        inputs,
        truth,
        tuple(one.response.scale.is_amount for one in targets),
        recipe,
        recipes.net_channels(layout),
    )
    if earlier is None or earlier.members is None:
        return task
    return replace(
        task,
        channels=earlier.members.channels,
        earlier=earlier.members,
        codes=earlier.numbers_of(inputs.names),
    )


def _linear_share(
    truth: np.ndarray, nets: np.ndarray, linear: np.ndarray, weights: np.ndarray, prior: float
) -> float:
    if not len(rows := np.flatnonzero(~np.isnan(truth + nets + linear))):
        return prior
    shares = blend_shares(
        [truth[rows] - nets[rows], truth[rows] - linear[rows]],
        lambda errors: float(weights[rows] @ errors**2),
        (1 - prior, prior),
        NOISE_OF_100_STEPS * np.sqrt(100 / len(rows)) / 4,
    )
    return float(shares[1])


def _blend(nets: np.ndarray, linear: np.ndarray, share: float) -> np.ndarray:
    """Where no network was held out at all, the regression's errors stand in."""
    if share == 1 or np.isnan(nets + linear).all():
        return linear
    return nets + share * (linear - nets) if share else nets
