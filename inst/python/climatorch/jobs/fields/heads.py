"""One lead's output: a blend of forecasts, weighted by how each did on held-out blocks of time."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from climatorch.jobs.fields.patterns import TINY, History, fit_logistic
from climatorch.jobs.fields.task import FieldTask
from climatorch.linear.ridge import Affine, BlockedRidge, ridge

CALIBRATION_STRENGTH = 10.0
UNSEEN_LOGIT = -30.0
# A constant forecast would have no correlation to report.
MOST_DAMPING = 0.01
BLEND_VOTES = 6
# The direct regressions were tuned on the held-out blocks, so they must clearly help there.
BLEND_MARGIN = 0.05

# A map from inputs to outputs, and each row's output while that row was held out.
Route = tuple[Affine, np.ndarray]


def fit_head(
    task: FieldTask,
    at: int,
    history: History,
    inputs: np.ndarray,
    evolved: np.ndarray,
    weights: np.ndarray,
) -> Affine:
    """A map from `inputs` and `evolved`, side by side, to a value or to class logits.

    The evolved state is best where the field shows the target itself. A direct regression also
    serves a target that only follows the field, such as rain elsewhere.
    """
    rows, lead = history.positions[:, 0], task.leads[at]
    target = task.ahead[rows, at]
    direct = BlockedRidge(inputs, history.ticks, weights, gap=lead + history.length)
    if task.class_task is None:
        routes = _routes(direct.fit([target[:, None]]), evolved)
        routes[0] = _linked(routes[0], _value_link(task, history.state, evolved, target))
        return _blend(routes, lambda outputs: weights * (outputs[:, 0] - target) ** 2)
    codes = target.astype(int)
    if (by_class := task.class_task.class_weights()) is not None:
        weights = weights * by_class[codes]
    # The later state says more than its class, but only if the field shows the class at all.
    later = _later_state(history.state, task.maps.shifted(np.array([lead]))[rows, 0], codes)
    routes = _routes(direct.fit([later, np.eye(task.n_classes)[codes]]), evolved)
    routes = [_linked(r, _class_link(r[1], codes, weights, task.n_classes)) for r in routes]
    each = np.arange(len(codes))
    return _blend(routes, lambda logits: -weights * special.log_softmax(logits, 1)[each, codes])


def _routes(direct: list[Route], evolved: np.ndarray) -> list[Route]:
    """The evolved state as it is, then the direct regressions, each as a map of all columns."""
    n_inputs, n_states = len(direct[0][0].weights), evolved.shape[1]
    picked = Affine(np.eye(n_inputs + n_states, n_states, -n_inputs), np.zeros(n_states))
    return [(picked, evolved)] + [
        (Affine(np.pad(head.weights, ((0, n_states), (0, 0))), head.bias), held_out)
        for head, held_out in direct
    ]


def _linked(route: Route, link: Affine) -> Route:
    return route[0].then(link), link(route[1])


def _later_state(state: np.ndarray, positions: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The state at each target's time or, where the field lacks that map, its class's mean."""
    later = pd.DataFrame(state).reindex(positions).reset_index(drop=True)
    return later.fillna(later.groupby(codes).transform("mean")).fillna(0).to_numpy()


def _value_link(
    task: FieldTask, state: np.ndarray, held_out: np.ndarray, target: np.ndarray
) -> Affine:
    """The target given its state, damped as far as the held-out forecasts deserve."""
    known = ~np.isnan(task.now)
    link = ridge(state[known], task.now[known, None], np.ones(known.sum()), 1.0)
    signal, centred = held_out @ link.weights[:, 0], target - link.bias[0]
    # It is never amplified, which would overshoot a trend that held-out forecasts fell short of.
    damping = np.clip(centred @ signal / max(signal @ signal, TINY), MOST_DAMPING, 1)
    return Affine(damping * link.weights, link.bias)


def _class_link(
    held_out: np.ndarray, codes: np.ndarray, weights: np.ndarray, n_classes: int
) -> Affine:
    """Learn class logits from forecasts that did not see their own labels."""
    link = Affine(np.zeros((held_out.shape[1], n_classes)), np.full(n_classes, UNSEEN_LOGIT))
    if np.ptp(codes):
        logits, seen = fit_logistic(held_out, codes, CALIBRATION_STRENGTH, weights / weights.mean())
        link.weights[:, seen], link.bias[seen] = logits.weights, logits.bias
    else:
        link.bias[codes[0]] = 0
    return link


def _blend(routes: list[Route], losses: Callable[[np.ndarray], np.ndarray]) -> Affine:
    """Give each vote in turn to the route that most lowers the loss of the mean."""

    def loss(voted: list[Route]) -> float:
        return losses(np.mean([held_out for _, held_out in voted], axis=0)).sum()

    chosen: list[Route] = []
    for _ in range(BLEND_VOTES):
        chosen.append(min(routes, key=lambda route: loss([*chosen, route])))
    if loss(chosen) > (1 - BLEND_MARGIN) * loss(routes[:1]):
        return routes[0][0]
    weights = np.mean([head.weights for head, _ in chosen], axis=0)
    return Affine(weights, np.mean([head.bias for head, _ in chosen], axis=0))
