"""Scoring forecasts at many places. A step's places are summed, and so resampled together."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from climatorch.jobs.fields.baselines import FieldBaselines
from climatorch.jobs.fields.scoring import field_tables
from climatorch.samples.maps.places import Places
from climatorch.scores.numbers import SCORED_LEVELS, number_terms
from climatorch.scores.sheet import MODEL, HeldOut, ScoreSheet, columns_first
from climatorch.scores.terciles import PLACE_METRICS, ranked_terms
from climatorch.scores.thresholds import THRESHOLD_METRICS, threshold_tables, threshold_terms
from climatorch.targets.numbers import USUAL_LEVEL
from climatorch.targets.places.climate import SeasonalClimate
from climatorch.targets.places.columns import column_quantiles
from climatorch.targets.places.spread import Around
from climatorch.targets.places.target import TERCILES, Distribution
from climatorch.targets.quantiles import interval_levels

LEVELS = np.array([*interval_levels(USUAL_LEVEL), *SCORED_LEVELS])
CLIMATE = "climatology"


@dataclass(frozen=True)
class Scored:
    """What is scored of a forecast: (steps, places), with any levels or edges first."""

    point: np.ndarray
    quantiles: np.ndarray
    up_to_edges: np.ndarray

    @classmethod
    def of(cls, forecast: Distribution, season: SeasonalClimate) -> "Scored":
        quantiles = forecast.at(special.ndtri(LEVELS)[:, None, None])
        return cls(forecast.point, quantiles, forecast.up_to_edges(season))


def scored_baselines(
    baselines: FieldBaselines, origins: np.ndarray, lead: int, season: SeasonalClimate
) -> dict[str, Scored]:
    """Climatology has each month's own quantiles. The others have normal errors, as in training."""
    values, months, found = baselines.vectors, baselines.parts[:, 1] - 1, {}
    floor = np.where(np.fmin.reduce(values) >= 0, 0, -np.inf)
    overall = column_quantiles(values, LEVELS)
    monthly = np.stack([column_quantiles(values[months == one], LEVELS) for one in range(12)], 1)
    for name, point in baselines(origins, lead).items():
        if name == CLIMATE:
            quantiles = np.where(np.isnan(monthly), overall[:, None], monthly)[:, season.months]
            found[name] = Scored(point, quantiles, season.shares)
        else:
            around = Around(np.maximum(point, floor), baselines.spreads[lead][name], floor)
            found[name] = Scored.of(around, season)
    return found


class PlaceSums:
    """The scores' terms of one period, summed by step and by place as blocks of places come in."""

    def __init__(self, keys: pd.DataFrame, leads: tuple[int, ...], n_places: int) -> None:
        self.keys, self.leads, self.n_places = keys, leads, n_places
        self.n_blocks = int(keys.block.max()) + 1
        self.by_step: dict[str, Any] = {}
        self.by_place: dict[str, Any] = {}
        self.roc_areas = np.zeros((len(leads), n_places, 2))
        self.events: dict[str, Any] = defaultdict(dict)

    def add(
        self,
        at: int,
        places: slice,
        truth: np.ndarray,
        season: SeasonalClimate,
        scored: dict[str, Scored],
    ) -> None:
        """`at` is a position among the leads, and `truth` has that lead's rows."""
        rows = np.flatnonzero(self.keys.lead == self.leads[at])
        truth = truth + 0 * scored[MODEL].point + 0 * scored[CLIMATE].point
        is_within = np.where(np.isnan(truth), np.nan, truth <= season.edges)
        for name, one in scored.items():
            quantiles = np.moveaxis(one.quantiles, 0, -1)
            terms = number_terms(truth, one.point, quantiles, usual=scored[CLIMATE].point)
            ranked = np.nan_to_num(ranked_terms(one.up_to_edges, season.shares, is_within))
            by_step, by_place = (np.hstack([terms.sum(axis), ranked.sum(axis)]) for axis in (1, 0))
            if name not in self.by_step:
                self.by_step[name] = np.zeros((len(self.keys), by_step.shape[1]))
                self.by_place[name] = np.zeros((len(self.leads), self.n_places, by_step.shape[1]))
            self.by_step[name][rows] += by_step
            self.by_place[name][at, places] = by_place
        happened = np.diff(is_within, axis=0, prepend=0, append=1)
        for name in (MODEL, CLIMATE):
            chances = np.diff(scored[name].up_to_edges, axis=0, prepend=0, append=1)
            blocks = self.keys.block.to_numpy()[rows, None]
            for tercile, chance, event in zip(TERCILES, chances, happened, strict=True):
                terms = threshold_terms(chance, event, 0.5, blocks, self.n_blocks)
                self.events[name][at, tercile] = self.events[name].get((at, tercile), 0) + terms
            if name == MODEL:
                self.roc_areas[at, places] = _outer_roc_areas(chances, happened)

    def held_out(self, predictions: pd.DataFrame, places: Places) -> HeldOut:
        sheet = ScoreSheet(self.keys, self.by_step, PLACE_METRICS)
        leads, positions = np.divmod(np.arange(len(self.leads) * len(places)), len(places))
        keys = places.columns(positions).assign(lead=np.array(self.leads)[leads])
        keys[["roc_sum", "roc_count"]] = self.roc_areas.reshape(-1, 2)
        by_place = {name: one.reshape(len(keys), -1) for name, one in self.by_place.items()}
        events = pd.DataFrame(
            [
                (self.leads[at], name, block)
                for at, name in self.events[MODEL]
                for block in range(self.n_blocks)
            ],
            columns=["lead", "threshold", "block"],
        )
        terms = {name: np.vstack(list(own.values())) for name, own in self.events.items()}
        terciles = ScoreSheet(events, terms, THRESHOLD_METRICS)
        sheets = {
            "scores": sheet,
            "places": ScoreSheet(keys, by_place, PLACE_METRICS),
            "terciles": terciles.take(np.flatnonzero(terms[MODEL][:, 0])),
        }
        return HeldOut(
            ScoreSheet(self.keys, self.by_step, {"rmse": PLACE_METRICS["rmse"]}),
            sheets,
            predictions,
        )


def _outer_roc_areas(chances: np.ndarray, happened: np.ndarray) -> np.ndarray:
    """(places, 2): the sum of the ROC areas of the outer terciles, and how many are defined."""
    places = np.arange(chances.shape[2])
    terms = [threshold_terms(chances[at], happened[at], 0.5, places, len(places)) for at in (0, 2)]
    with np.errstate(divide="ignore", invalid="ignore"):
        areas = THRESHOLD_METRICS["roc_area"].from_sums(np.stack(terms))
    return np.column_stack([np.nansum(areas, axis=0), np.isfinite(areas).sum(axis=0)])


def place_tables(held: HeldOut) -> dict[str, pd.DataFrame]:
    tables = field_tables(held) | {"overall": held.sheets["scores"].intervals()}
    if len((terciles := held.sheets["terciles"]).keys):
        by_lead = [
            {
                name: table.assign(lead=lead)
                for name, table in threshold_tables(part, CLIMATE).items()
            }
            for lead, part in terciles.parts("lead")
        ]
        for name, given in (
            ("terciles", "thresholds"),
            ("tercile_reliability", "threshold_reliability"),
        ):
            table = pd.concat([one[given] for one in by_lead], ignore_index=True)
            tables[name] = columns_first(table.rename(columns={"threshold": "tercile"}), "lead")
    if "place" in (sheet := held.sheets["places"]).keys:
        by = ["place", "lead"]
        own = sheet.keys.groupby(by)
        areas = own.roc_sum.sum() / own.roc_count.sum()
        table = sheet.estimates(by).join(own[list(sheet.keys.filter(["lat", "lon"]))].last(), by)
        table["roc_area"] = table.join(areas.rename("area"), by).area.where(table.model == MODEL)
        tables["by_place"] = columns_first(table[table.n > 0], "place", "lat", "lon").reset_index(
            drop=True
        )
    return tables
