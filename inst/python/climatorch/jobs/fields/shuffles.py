"""The inputs of a field model: patches of its map, and its variables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.io.fields import assemble
from climatorch.jobs.fields.estimators import FieldModel
from climatorch.jobs.fields.scoring import MIN_BLOCK_STEPS
from climatorch.samples.maps.labels import read_targets
from climatorch.samples.maps.maps import Maps
from climatorch.scores.shuffles import Problem, chosen_leads, grid_parts, sampled
from climatorch.time.splits import time_blocks

MAX_ORIGINS = 1000
N_PATCHES = 100


def problem(model: FieldModel, X: Any, y: Any, lead: Any, notes: Notes) -> Problem:
    layout, leads = model.layout_, chosen_leads(lead, model.leads_)
    maps = model.standardise(layout.read(assemble.standard(X, notes, lazy=True)), notes)
    maps = maps.take(maps.ticks > model.last_tick_ - model.predictor_.windows[-1]).in_memory()
    truth = _truth(model, maps, y, notes)[:, leads]
    wanted = (maps.ticks > model.last_tick_) & np.isfinite(truth).any(axis=(1, 2))
    origins = model.origins(maps, wanted, notes) if wanted.any() else np.flatnonzero(wanted)
    origins = sampled(origins, MAX_ORIGINS, "origin", notes)

    def losses(values: np.ndarray) -> np.ndarray:
        outputs = model.outputs(replace(maps, values=values), origins)[:, leads]
        return np.nanmean(((outputs - truth[origins]) ** 2).sum(axis=2), axis=1)

    centres = {"Latitude": layout.lat, "Longitude": layout.lon}
    if layout.lat.ndim > 1:
        centres = dict(zip(("Row", "Column"), map(np.arange, layout.lat.shape), strict=True))
    axes = {name: _edges(values) for name, values in centres.items()}
    parts = list(grid_parts(maps.values, axes, model.input_columns(), N_PATCHES))
    blocks = time_blocks(maps.ticks[origins], max(MIN_BLOCK_STEPS, 2 * max(model.leads_)))
    name = "Brier score" if model.gives_classes else "MSE"
    return Problem(maps.values, len(maps.values), parts, losses, name, blocks, _shifted_in_time)


def _shifted_in_time(n_maps: int, rng: np.random.Generator) -> np.ndarray:
    """A shift, unlike a shuffle, leaves each patch a history that could have happened."""
    return np.roll(np.arange(n_maps), max(1, int(n_maps * rng.uniform(0.2, 0.8))))


def _edges(centres: np.ndarray) -> np.ndarray:
    half_steps = np.gradient(centres.astype(float)) / 2 if len(centres) > 1 else [0.5]
    return np.append(centres - half_steps, centres[-1] + half_steps[-1])


def _truth(model: Any, maps: Maps, y: Any, notes: Notes) -> np.ndarray:
    """(maps, leads, outputs), as perfect forecasts; NaN where there is no label."""
    if y is not None:
        clock, names = model.layout_.clock, maps.member_names
        targets = read_targets(y, model.leads_, clock, names, model.gives_classes, notes)
        given = targets.as_given(targets.ahead(maps.members, maps.ticks).ravel())
    elif model.evaluation_:
        given = _held_out_labels(model, maps)
    else:
        raise InputError("This fit held nothing out, so give later maps and their labels.")
    given = pd.Series(given)
    columns = [given == level for level in model.labels_.levels] if model.gives_classes else [given]
    values = np.where(given.isna().to_numpy()[:, None], np.nan, np.column_stack(columns))
    return values.reshape(len(maps.ticks), len(model.leads_), values.shape[1])


def _held_out_labels(model: FieldModel, maps: Maps) -> pd.Series:
    rows = model.forecast_keys(maps, np.arange(len(maps.ticks))).drop(columns="time").astype(str)
    held = model.evaluation_["predictions"]
    return rows.merge(held[list(rows)].astype(str).assign(truth=held.truth), "left").truth
