"""Classifying series, from their raw values or their features."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from climatorch.core.checks import flag
from climatorch.features.profiles import Profile
from climatorch.jobs.cases.classifier import CaseClassifier
from climatorch.jobs.cases.nets import CaseNets
from climatorch.jobs.cases.task import CaseTask
from climatorch.jobs.series.ensemble import Design, Ensemble, Stack
from climatorch.jobs.series.estimator import SeriesModel
from climatorch.jobs.series.recipes import LABEL_SMOOTHING, fit_net, kernel_bank, series_training
from climatorch.jobs.series.views import FeatureView
from climatorch.linear.heads import HeadRows, Kernel
from climatorch.linear.ridge import penalties_between
from climatorch.nets import as_net
from climatorch.nets.mixture import Mixture
from climatorch.nets.mlp import MLP
from climatorch.samples.cases.cases import Cases
from climatorch.targets.base import Target
from climatorch.training.batches import ArrayBatches
from climatorch.training.trained import TrainedNet

N_MLPS = 5
# Ridge scores differ by about one between classes, and logits by several.
LOGIT_SCALE = 5.0
# Squared error is a poor guide to accuracy, so it chooses only among moderate penalties.
HEAD_PENALTIES = penalties_between(1e-3, 10)
# How firmly the members' weights keep to their priors: the more cases, the less it counts.
PRIOR_STRENGTH = 0.4


class SeriesClassifier(CaseClassifier, SeriesModel):
    """Classify time series, or rows of their features.

    `X` is an array of shape (cases, time) or (cases, channels, time), a list of arrays of any
    lengths, a long data frame (name its `key` and `index`), or a wide data frame of features.
    For a long data frame, predictions are indexed by key.

    Parameters
    ----------
    model : str, network, torch module or callable
        "auto"; "linear" or "mlp", which see features; "cnn", "rnn", "lstm" or "gru", which see
        the raw series; the same from `net_mlp()` and its kin; or your own module, or a function
        of `(n_inputs, n_outputs)` that makes one.
    training : TrainOptions, optional
        From `train_options()`.
    z_score : bool
        Standardise each series first, so that only its shape counts.
    sets, features, period, engine, n_jobs
        The features to compute from raw series, as in `extract_features`. By default "linear" and
        "mlp" see catch22, Kats and TSFEL. "auto" has its own views, and adds any that you name.
    value, key, index : column names, optional
        The measured columns, the series' id and the time. In a table of features, `value` may
        choose the features; by default all columns without another role are.
    input_type : {"auto", "series", "features"}
        "auto" reads a data frame with text column names and no `index` as features.
    missing_codes : float or sequence of float, optional
        The values that mean "missing"; `[]` for none. By default customary codes, such as -9999
        and 999.9, are found where they stand far outside the other values.
    random_state : int, optional

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    history_ : DataFrame
        The loss in each epoch.
    notes_ : DataFrame
        What was dropped or filled.
    """

    kinds = ("classifier",)
    job_title = "Classify series"

    def _fit_predictor(self, task: CaseTask) -> tuple[Any, Target]:
        net, z_score = as_net(self.model), flag(self.z_score, "z_score")
        if net is not None:
            return fit_net(task, net, z_score, n_folds=1)
        if task.labelled.cases.series is not None:
            return Ensemble.fit(task, z_score, _designs, HEAD_PENALTIES, _fit_stack)
        view = FeatureView.fit(task.labelled.cases, task.notes)
        options = task.options.completed(**series_training(len(task.labelled), 400))
        mlp = MLP(hidden_units=(256,), dropout=0.3)
        return CaseNets.fit(task, view, mlp, options, task.folds(N_MLPS), LABEL_SMOOTHING)


def _designs(task: CaseTask, cases: Cases) -> Iterator[Design]:
    panel = cases.series
    assert panel is not None
    for differenced, smooth in itertools.product((False, True), repeat=2):
        prior = 0.4 if differenced or smooth else 0.6
        yield Design(kernel_bank(task, panel, differenced, smooth), None, prior)
    yield Design(Profile.fit(panel, "quantiles"), Kernel(False, 0.2), 0.5)
    yield Design(Profile.fit(panel, "shape"), Kernel(True, 1.5), 0.2)
    yield Design(Profile.fit(panel, "shape"), None, 0.1)
    yield Design(Profile.fit(panel, "spectrum"), Kernel(True, 0.5), 0.1)
    if cases.features is not None:
        yield Design(None, Kernel(False, 0.5), 0.5)


def _fit_stack(
    task: CaseTask, scores: np.ndarray, rows: HeadRows, priors: np.ndarray
) -> tuple[Stack, np.ndarray]:
    """By cross-entropy, so that the user's class weights count."""
    options = task.options.completed(
        optimizer="adam",
        learn_rate=0.15,
        schedule="cosine",
        epochs=60,
        batch_size=len(scores),
        penalty=PRIOR_STRENGTH / len(scores),
    )
    net, width = Mixture(tuple((LOGIT_SCALE * priors).tolist())), task.target.width
    data = ArrayBatches(scores, task.encoded[rows.held], task.device)
    trained = TrainedNet.fit(net, width, data, None, task.loss(None), options, task.rng)
    module: Any = trained.module(torch.device("cpu"))
    weights, bias = (part.detach().numpy() for part in module.weights_and_bias())
    stack = Stack(weights, bias, [trained])
    return stack, stack(scores)
