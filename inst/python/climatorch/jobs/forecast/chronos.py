"""Amazon's pretrained Chronos-2, which forecasts without training."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import interpolate, special

from climatorch.core.checks import import_extra, shown
from climatorch.core.devices import own_random_state
from climatorch.core.errors import InputError, ModelFileError, SetupError
from climatorch.core.files import file_stamp
from climatorch.core.parts import storable
from climatorch.core.settings import Check
from climatorch.io.tables import blocks
from climatorch.jobs.forecast.intervals.calibration import by_target, limits_of
from climatorch.nets.base import Net, Shape
from climatorch.samples.windows.timeline import Timeline
from climatorch.targets.numbers import NumberKind
from climatorch.training.windows import WindowSource

REPOSITORY = "amazon/chronos-2"
WEIGHTS_FILE = "model.safetensors"
SERIES_PER_BATCH = 32


def _text(value: Any, name: str) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"`{name}` must be text, not {shown(value)}.")
    return os.fspath(value)


@storable("net.chronos")
@dataclass(frozen=True, repr=False)
class Chronos(Net):
    """Chronos-2 as a forecaster's `model`. It needs the `chronos` extra.

    Parameters
    ----------
    weights : str or path, optional
        A folder that holds the model, or its name on the Hugging Face hub: "amazon/chronos-2".
    revision : str, optional
        A branch or commit on the hub. By default the latest.
    """

    weights: str | None = None
    revision: str | None = None

    checks: ClassVar[Mapping[str, Check]] = {"weights": _text, "revision": _text}

    def completed(self, shape: Shape) -> "Chronos":
        raise InputError("Chronos-2 only forecasts. Choose another `model` for this job.")


net_chronos = Chronos


@storable("pretrained_forecaster")
@dataclass(frozen=True)
class Pretrained:
    """A model file names the weights, by their `revision` and SHA-256 `digest`, and holds none."""

    source: str
    revision: str | None
    digest: str
    n_weights: int

    nets: ClassVar[list[Any]] = []
    loss: ClassVar[str] = "mae"
    net_loss: ClassVar[None] = None
    # Each forecast takes about a tenth of a second, so scores rest on a sample.
    most_windows: ClassVar[int] = 300

    @classmethod
    def of(cls, net: Chronos) -> "Pretrained":
        folder = weights_folder(source := net.weights or REPOSITORY, net.revision)
        digest = _digest(folder, file_stamp(str(folder / WEIGHTS_FILE)))
        n_weights = sum(one.numel() for one in _pipeline(folder, digest, "cpu").model.parameters())
        return cls(source, None if _is_local(source) else folder.name, digest, n_weights)

    def __str__(self) -> str:
        return f"{self.source} at {self.revision or 'SHA-256 ' + self.digest}"

    def continued(self, task: Any, options: Any) -> None:
        raise InputError("Chronos-2 is not trained here. Give new data straight to its forecasts.")

    def opened(self, net: Any, device: torch.device) -> Any:
        """`net` may name another place for the same weights."""
        folder = weights_folder(getattr(net, "weights", None) or self.source, self.revision)
        if (digest := _digest(folder, file_stamp(str(folder / WEIGHTS_FILE)))) != self.digest:
            raise ModelFileError(
                f"The model was fitted with {self}, but '{folder}' holds other weights, whose "
                f"SHA-256 is {digest}. Restore those weights, or fit again."
            )
        return _pipeline(folder, digest, str(device))


class ChronosForecasts:
    """Chronos-2 on one timeline. It scales each window itself, and is told of the gaps."""

    most_windows, loss = 30, Pretrained.loss

    def __init__(self, pipeline: Any, timeline: Timeline, kinds: list[NumberKind]) -> None:
        if not timeline.layout.target_history:
            raise InputError("Chronos-2 forecasts from the target's history, so it needs that.")
        self.pipeline, self.timeline, self.kinds = pipeline, timeline, kinds
        self.source = WindowSource(timeline, torch.device("cpu"))
        self._made: dict[int, np.ndarray] = {}

    def __call__(
        self, origins: np.ndarray, levels: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        timeline, own = self.timeline, special.ndtri(self.pipeline.quantiles)
        new = np.array([origin for origin in origins if origin not in self._made], dtype=int)
        for block in blocks(len(new), SERIES_PER_BATCH):
            windows, ahead = self.source.arrays(new[block])
            rows = new[block, None] + np.arange(1 - timeline.layout.window, 1)
            windows[:, : timeline.n_variables][~timeline.observed[rows].swapaxes(1, 2)] = np.nan
            self._made |= dict(zip(new[block], self._quantiles(windows, ahead), strict=True))
        # Beyond its outermost levels, a distribution goes on as a normal one would.
        line = interpolate.make_interp_spline(own, np.eye(len(own)), k=1)
        scaled = (
            np.array([self._made[one] for one in origins]) @ line(special.ndtri([0.5, *levels])).T
        )
        every, found = np.arange(1, timeline.layout.horizon + 1), []
        for at in by_target(timeline, origins, every, scaled[..., :1]):
            low, high = limits_of(at, self.kinds[at.target])
            found.append(
                at.in_own_units(scaled[:, :, at.target]).clip(low[..., None], high[..., None])
            )
        values = np.stack(found, axis=2)
        return values[..., 0], values[..., 1:]

    def from_windows(self, windows: np.ndarray, ahead: np.ndarray | None) -> np.ndarray:
        return self._quantiles(windows, ahead)[..., [self.pipeline.quantiles.index(0.5)]]

    def _quantiles(self, windows: np.ndarray, ahead: np.ndarray | None) -> np.ndarray:
        """(cases, leads, targets, levels)"""
        timeline, inputs = self.timeline, []
        first_future = timeline.n_variables - len(timeline.layout.roles.future)
        for case, window in enumerate(windows):
            window = window[:, np.isfinite(window[: timeline.n_targets]).any(axis=0).argmax() :]
            past = {f"x{at}": window[at] for at in range(timeline.n_targets, timeline.n_variables)}
            future = (
                {}
                if ahead is None
                else {f"x{at}": one for at, one in enumerate(ahead[case].T, first_future)}
            )
            inputs.append(
                {
                    "target": window[: timeline.n_targets],
                    "past_covariates": past,
                    "future_covariates": future,
                }
            )
        size = max(SERIES_PER_BATCH, timeline.n_variables)
        found = self.pipeline.predict(inputs, timeline.layout.horizon, batch_size=size)
        return np.sort(torch.stack(found).permute(0, 3, 1, 2).numpy(), axis=-1)


def _is_local(source: str) -> bool:
    return Path(source).expanduser().is_dir()


@lru_cache(maxsize=4)
def _downloaded(source: str, revision: str | None) -> Path:
    hub = import_extra("huggingface_hub", "chronos")
    try:
        return Path(
            hub.snapshot_download(
                source, revision=revision, allow_patterns=["config.json", WEIGHTS_FILE]
            )
        )
    except Exception as error:  # The hub's client and its transport each have their own.
        raise SetupError(
            f"The weights '{source}' could not be had: there is no such folder, and the download "
            f"failed with {type(error).__name__}: {' '.join(str(error).split())}\nConnect to the "
            "Hugging Face hub, or give net_chronos() a folder that holds them."
        ) from error


def weights_folder(source: str, revision: str | None) -> Path:
    folder = Path(source).expanduser() if _is_local(source) else _downloaded(source, revision)
    if not (folder / WEIGHTS_FILE).is_file():
        raise SetupError(f"The weights '{source}' could not be had: there is no {WEIGHTS_FILE}.")
    return folder


@lru_cache(maxsize=4)
def _digest(folder: Path, stamp: Any) -> str:
    with (folder / WEIGHTS_FILE).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@lru_cache(maxsize=1)
def _pipeline(folder: Path, digest: str, device: str) -> Any:
    chronos, logs = (
        import_extra(name, "chronos") for name in ("chronos", "transformers.utils.logging")
    )
    was_shown = logs.is_progress_bar_enabled()
    logs.disable_progress_bar()
    try:
        with own_random_state(torch.device("cpu"), 0):
            pipeline = chronos.Chronos2Pipeline.from_pretrained(folder, use_safetensors=True)
    except Exception as error:  # A damaged or foreign model fails in many ways.
        raise SetupError(f"'{folder}' holds no Chronos-2 model that opens: {error}") from error
    finally:
        if was_shown:
            logs.enable_progress_bar()
    pipeline.model.to(device)
    return pipeline
