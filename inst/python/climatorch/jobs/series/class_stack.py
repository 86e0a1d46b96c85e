"""Weighting the members of a classifier, by cross-entropy on their held-out scores."""

from typing import cast

import numpy as np
from scipy import optimize, special

from climatorch.jobs.cases.task import CaseTask
from climatorch.jobs.series.ensemble import Stack
from climatorch.linear.heads import HeadRows
from climatorch.targets.classes import Classes

# Ridge scores differ by about one between classes, and logits by several.
LOGIT_SCALE = 5.0
# How firmly the members' shares keep to their priors: the more cases, the less it counts.
PRIOR_STRENGTH = 0.3
# How much more freely the sum of the weights, and the bias, move than a share does.
SHARPNESS_GAIN = 3.0
BIAS_GAIN = 0.4


def fit_class_stack(
    task: CaseTask, both: np.ndarray, rows: HeadRows, priors: np.ndarray
) -> tuple[Stack, np.ndarray]:
    scores, codes, (width, n_members) = both[0], task.encoded[rows.held].astype(int), both.shape[2:]
    counts = cast(Classes, task.target).weights(task.encoded, task.options.class_weights)[
        codes, None
    ]
    wrong = 1 / (len(task.encoded) + 2)
    wanted = np.where(np.eye(width)[codes], 1 - wrong, wrong / (width - 1))

    def stack_of(values: np.ndarray) -> Stack:
        shares, sharpness, bias = np.split(values, [n_members, n_members + 1])
        return Stack(
            LOGIT_SCALE * priors * np.exp(shares + SHARPNESS_GAIN * sharpness), BIAS_GAIN * bias, []
        )

    def loss_and_slopes(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax((stack := stack_of(values))(scores), axis=1)
        errors = counts * (np.exp(logs) - wanted)
        by_share = np.tensordot(errors, scores) * stack.weights
        slopes = np.r_[by_share, SHARPNESS_GAIN * by_share.sum(), BIAS_GAIN * errors.sum(axis=0)]
        loss = PRIOR_STRENGTH * values @ values / 2 - (counts * wanted * logs).sum()
        return loss, slopes + PRIOR_STRENGTH * values

    start = np.zeros(n_members + 1 + width)
    found = optimize.minimize(
        loss_and_slopes, start, method="L-BFGS-B", jac=True, bounds=[(-6, 6)] * len(start)
    )
    return (stack := stack_of(found.x)), stack(both[1])
