"""Predicting a map chunk by chunk, writing it, and checking it against reference points."""

import io
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd

from climatorch.core.checks import quoted
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes
from climatorch.core.resuming import PartFolder, Result, brief
from climatorch.io.fields import projections
from climatorch.io.fields.map_files import MapFile, class_colours
from climatorch.io.fields.scene_grid import SceneGrid
from climatorch.io.fields.sites import Sites
from climatorch.io.series_chunks import field_fingerprint
from climatorch.io.tables import column, series_names
from climatorch.jobs.cases.maps.result import Map
from climatorch.jobs.cases.maps.scene import Painter, Scene, SceneChunk
from climatorch.scores.areas import area_tables

PREVIEW_SIDE = 1000


@dataclass(frozen=True)
class Reference:
    """Points whose true class is known: `truth` holds it as text."""

    sites: Sites
    truth: np.ndarray

    @classmethod
    def of(
        cls, points: Any, grid: SceneGrid, crs: Any, label: Any, classes: list[str], notes: Notes
    ) -> "Reference":
        if not classes:
            raise InputError("`reference` points are for a map of classes.")
        sites = Sites.on(grid, points, crs, notes)
        if sites.has_polygons:
            raise InputError("`reference` must be points: a polygon's pixels are no random sample.")
        labels = column(sites.table, label if label in sites.table else "label").iloc[sites.owners]
        truth = np.where(labels.isna(), "", series_names(pd.Index(labels)))
        if not np.isin(truth, classes).any():
            raise InputError(
                f"The reference points have the classes {quoted(pd.unique(truth))}, but the map "
                f"has {quoted(classes)}."
            )
        return cls(sites, truth)

    def tables(
        self, codes: np.ndarray, classes: pd.DataFrame, notes: Notes
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`codes` are the map's at the points. A true class that the map lacks gets a row too."""
        is_used = (codes > 0) & (self.truth != "")
        notes.add((~is_used).sum(), "reference point", "left out for having no label or no data")
        names = pd.Index(classes["class"]).union(np.unique(self.truth[is_used]), sort=False)
        classes = classes.set_index("class").reindex(names).rename_axis("class").reset_index()
        classes[["pixels", "mapped_km2"]] = classes[["pixels", "mapped_km2"]].fillna(0)
        counts = np.zeros((len(names), len(names)), int)
        np.add.at(counts, (codes[is_used] - 1, names.get_indexer(self.truth[is_used])), 1)
        unchecked = names[(counts.sum(axis=1) == 0) & (classes.pixels > 0)]
        notes.add(len(unchecked), "class", "of the map without any reference point", unchecked)
        accuracy, by_class = area_tables(counts, classes.mapped_km2.to_numpy())
        return accuracy, classes.join(by_class)


def write_map(
    scene: Scene,
    painter: Painter,
    scales: Any,
    file: MapFile,
    job: dict[str, Any],
    reference: Reference | None,
    notes: Notes,
) -> Map:
    """`job` has the `name` of what is predicted, and all else that the result depends on."""
    chunks, grid = scene.chunks(painter.margin), file.grid
    parts = PartFolder(file.path.with_name(f".{file.path.name}.parts"), len(chunks), ".npy")
    source = [
        field_fingerprint(scene.field),
        scene.bands,
        scales,
        [(c.rows, c.columns) for c in chunks],
    ]

    def painted() -> Iterator[tuple[slice, slice, np.ndarray]]:
        return ((c.rows, c.columns, np.load(parts.part(at), "r")) for at, c in enumerate(chunks))

    with parts.locked():
        parts.claim(job | {"source": joblib.hash(source)}, anew=True)
        missing = parts.complete(partial(_painted, painter, scene.bands, scales), chunks, "Mapping")
        notes.add(len(chunks) - len(missing), "chunk", "taken from a run that was stopped")
        parts.records(notes)
        survey = _Survey(grid, len(file.classes), reference)
        for rows, columns, values in painted():
            survey.add(rows, columns, np.asarray(values[0]))
        file.write(painted, parts.folder)
    shutil.rmtree(parts.folder)
    notes.add(survey.n_missing, "pixel", "left as no data, for having too few values")
    classes = pd.DataFrame(
        {
            "class": file.classes,
            "code": np.arange(len(file.classes)) + 1,
            "colour": class_colours(len(file.classes)),
            "pixels": survey.pixels[1:],
            "mapped_km2": survey.areas[1:],
        }
    )
    accuracy = pd.DataFrame()
    if reference is not None:
        accuracy, classes = reference.tables(survey.at_points, classes, notes)
    units = "cells" if grid.positions else projections.axis_units(grid.crs)
    y, x = grid.y[:: survey.step], grid.x[:: survey.step]
    return Map(
        file.path, survey.preview, y, x, units, job["name"], classes, accuracy, notes.table()
    )


def _painted(painter: Painter, bands: list[str], scales: Any, chunk: SceneChunk) -> Result:
    np.save(content := io.BytesIO(), painter(chunk.read(bands, scales), chunk, notes := Notes()))
    return content.getvalue(), {"notes": brief(notes)}


class _Survey:
    """What one pass over the first band gathers."""

    def __init__(self, grid: SceneGrid, n_classes: int, reference: Reference | None) -> None:
        self.grid, self.n_classes, self.n_missing = grid, n_classes, 0
        self.step = -(-max(grid.shape) // PREVIEW_SIDE)
        self.preview = np.empty([-(-size // self.step) for size in grid.shape], np.float32)
        self.pixels, self.areas = np.zeros(n_classes + 1, int), np.zeros(n_classes + 1)
        self.points = (
            (reference.sites.rows, reference.sites.columns) if reference else np.empty((2, 0), int)
        )
        self.at_points = np.zeros(len(self.points[0]), int)

    def add(self, rows: slice, columns: slice, band: np.ndarray) -> None:
        is_missing = band == 0 if self.n_classes else np.isnan(band)
        self.n_missing += int(is_missing.sum())
        thinned = tuple(slice(-one.start % self.step, None, self.step) for one in (rows, columns))
        shown = tuple(
            slice(-(-one.start // self.step), -(-one.stop // self.step)) for one in (rows, columns)
        )
        self.preview[shown] = np.where(is_missing[thinned], np.nan, band[thinned])
        if not self.n_classes:
            return
        self.pixels += np.bincount(band.ravel(), minlength=len(self.pixels))
        self.areas += np.bincount(
            band.ravel(), self.grid.areas(rows, columns).ravel(), len(self.areas)
        )
        down, across = self.points[0] - rows.start, self.points[1] - columns.start
        inside = (down >= 0) & (down < band.shape[0]) & (across >= 0) & (across < band.shape[1])
        self.at_points[inside] = band[down[inside], across[inside]]
