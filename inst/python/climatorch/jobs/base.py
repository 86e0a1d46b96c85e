"""What a job is: the interface that evaluation, reports and R use, and all that jobs share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator, clone
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from climatorch.core import storage
from climatorch.core.checks import as_list, quoted
from climatorch.core.devices import prediction_device, resolve_device
from climatorch.core.errors import InputError
from climatorch.core.files import write_atomically
from climatorch.core.notes import Notes, reported_notes
from climatorch.core.parts import UserCode
from climatorch.core.seeds import resolve_seed
from climatorch.core.version import library_versions
from climatorch.jobs.facts import fit_html
from climatorch.nets.custom import Custom
from climatorch.scores.sheet import HeldOut
from climatorch.scores.shuffles import Shuffles
from climatorch.time.splits import ALWAYS, Period
from climatorch.training.options import TrainOptions, as_options

HISTORY_TYPES = {
    "net": int,
    "epoch": int,
    "train_loss": float,
    "validation_loss": float,
    "kept": bool,
}


class Splitter(Protocol):
    """Each split names the samples to train on and those to test. Only its own job looks inside."""

    def everything(self) -> Any: ...
    def holdout(self, test: Any, seed: int, notes: Notes) -> Any: ...
    def folds(self, folds: Any, test: Any, seed: int, notes: Notes) -> Sequence[Any]: ...

    def folds_before(self, test: Any, folds: Any, seed: int, notes: Notes) -> Sequence[Any]:
        """Folds within the training side of the split `test`."""

    def rolling(self, start: Any, folds: Any, unseen: int) -> Sequence[Period]:
        """Periods from `start`, or by default from the tick `unseen`."""


class Samples(Protocol):
    """All of the user's data for one job. Nothing in it is learned from values."""

    @property
    def splitter(self) -> Splitter: ...


@dataclass(frozen=True)
class FitContext:
    """What any fit works with, beside its samples. `options` are the user's, without defaults."""

    options: TrainOptions
    rng: np.random.Generator
    device: torch.device
    notes: Notes


class Estimator(BaseEstimator):
    """All that is learned sits in attributes that end in `_`, and all of it is plain data."""

    # R's classes for a fit, most specific first, and what its samples are called.
    kinds: ClassVar[tuple[str, ...]]
    sample_name: ClassVar[str] = "case"
    # Whether one fit gives a cluster's workers something each to do.
    shares_out_its_fit: ClassVar[bool] = False

    model: Any
    training: TrainOptions | None
    random_state: Any
    predictor_: Any
    n_train_: int
    fold_fit_: dict[str, Any] | None
    notes_: pd.DataFrame
    evaluation_: dict[str, pd.DataFrame]

    # The interface of a job.

    def read(self, X: Any, y: Any, notes: Notes, groups: Any = None, folds: Any = None) -> Any:
        """The `Samples`, which are read once for any number of fits."""
        raise NotImplementedError

    @classmethod
    def read_together(cls, models: dict[str, Any], *given: Any) -> dict[str, Any]:
        """For a comparison: each model's samples, such that a split of one serves them all."""
        return {name: model.read(*given) for name, model in models.items()}

    def fit_on(self, samples: Any, split: Any, notes: Notes) -> Self:
        """Fit on the training side of `split`."""
        device = self._training_device()
        for name in self._learned():
            delattr(self, name)
        self.seed_, self.device_ = resolve_seed(self.random_state), str(device)
        self.versions_, self.evaluation_ = library_versions(), {}
        options, rng = as_options(self.training), np.random.default_rng(self.seed_)
        self._fit(samples, split, FitContext(options, rng, device, notes))
        self.notes_ = notes.table()
        return self

    def held_out(self, samples: Any, splits: Sequence[Any], notes: Notes) -> list[HeldOut]:
        """Test on each split, beside baselines that learn from the first's training side."""
        raise NotImplementedError

    def result_tables(self, held: HeldOut, samples: Any) -> dict[str, pd.DataFrame]:
        """At least `summary`, `scores` and `predictions`."""
        raise NotImplementedError

    def shuffles(self, X: Any, y: Any, lead: Any, notes: Notes) -> Shuffles:
        """The samples of `X` that the fit never saw, with the inputs that importance shuffles."""
        raise NotImplementedError

    def first_unseen(self, samples: Any) -> int:
        """For a record: the tick after the last one that the fit saw."""
        return ALWAYS

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The predictions with their keys."""
        raise NotImplementedError

    def roles(self) -> dict[str, Any]:
        """The `columns` that prediction reads, and the names of any `key`, `index` and `label`."""
        raise NotImplementedError

    def facts(self) -> dict[str, Any]:
        """The job and its data, for a report."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """The facts of the fit that its summary shows."""
        nets = self.predictor_.nets
        return {
            "model": repr(nets[0].net) if nets and self.model != "auto" else str(self.model),
            "n_weights": self.predictor_.n_weights,
            "epochs": max((len(net.history) for net in nets), default=0),
            "device": self.device_ if nets else "cpu",
            "seed": self.seed_,
            "n_train": self.n_train_,
        }

    def _fit(self, samples: Any, split: Any, context: FitContext) -> None:
        raise NotImplementedError

    # What every job inherits.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `climatorch.load` and R's `read_fit()` open."""
        write_atomically(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        """The content of the model file."""
        check_is_fitted(self)
        parameters = self.get_params(deep=False)
        if callable(self.model):
            parameters["model"] = Custom.of(self.model).code
        if isinstance(functions := parameters.get("features"), Mapping):
            parameters["features"] = {
                name: UserCode("features", name, function) for name, function in functions.items()
            }
        if self.training is not None:
            # A file that is passed on must not name, or later write to, a folder of its author's.
            parameters["training"] = replace(self.training, checkpoint=None)
        if not isinstance(self.random_state, int | float | None):
            parameters["random_state"] = self.seed_
        state = {"estimator": type(self).__name__, "parameters": parameters}
        return storage.to_bytes(state | {"learned": self._learned()})

    @property
    def history_(self) -> pd.DataFrame:
        """The loss in each epoch, for each network. A model that is solved exactly has no rows."""
        tables = [one.history.assign(net=n) for n, one in enumerate(self.predictor_.nets, 1)]
        table = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()
        return table.reindex(columns=list(HISTORY_TYPES)).astype(HISTORY_TYPES)

    def keep_fold_fit(self, fold: Self | None) -> None:
        """A fit on all of the data has no held-out rows, so importance needs one of its folds."""
        self.fold_fit_ = None if fold is None else fold._learned() | {"evaluation_": {}}

    def fold_fit(self) -> Self | None:
        if not self.evaluation_ or not getattr(self, "fold_fit_", None):
            return None
        fold = clone(self)
        vars(fold).update(self.fold_fit_ or {}, evaluation_=self.evaluation_)
        return fold

    def _fit_all(self, X: Any, y: Any, groups: Any = None) -> Self:
        with reported_notes(depth=1) as notes:
            samples = self.read(X, y, notes, groups)
            return self.fit_on(samples, samples.splitter.everything(), notes)

    def _learned(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _training_device(self) -> torch.device:
        return resolve_device(as_options(self.training).device or "auto")

    def _prediction_device(self) -> torch.device:
        return prediction_device(as_options(self.training).device or "auto")

    def _repr_html_(self) -> str:
        return fit_html(self) if self.__sklearn_is_fitted__() else estimator_html_repr(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def __sklearn_is_fitted__(self) -> bool:
        # Notes are stored last, so a fit that failed half-way does not count.
        return hasattr(self, "notes_")


def read_once(models: dict[str, Any], shared: tuple[str, ...], *given: Any) -> dict[str, Any]:
    """For `read_together`, where models that agree on the `shared` settings read alike."""
    first, *others = models.values()
    if differing := [
        name
        for name in shared
        if any(as_list(getattr(one, name)) != as_list(getattr(first, name)) for one in others)
    ]:
        raise InputError(
            f"The models must make the same predictions, but {quoted(differing)} differs."
        )
    return dict.fromkeys(models, first.read(*given))
