"""The scale on which responses are learned, at gauged places and at others."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from climatorch.core.parts import storable
from climatorch.linear.affine import Affine
from climatorch.linear.ridge import ridge_by_folds

# Places are scaled one by one where their pooled spread is this many times a quiet place's own.
# Otherwise they share a scale, and the model can work out a new place's level from its drivers.
SHARED_SCALE_FACTOR = 5
# This share of the usual spread is added to each place's, so that a still one cannot rule the loss.
SPREAD_FLOOR = 0.1
PLACE_FOLDS = 10


@storable("response_scale")
@dataclass(frozen=True)
class ResponseScale:
    """Of one target. `own` has each place's centre and log scale, or NaN where it was not gauged.

    `guess` gives the same from a place's attributes. `spread` is each place's, once scaled.
    """

    own: np.ndarray
    guess: Affine
    spread: np.ndarray
    is_amount: bool
    is_shared: bool

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        series: np.ndarray,
        static: np.ndarray,
        is_amount: bool,
        earlier: "ResponseScale | None" = None,
    ) -> tuple["ResponseScale", np.ndarray]:
        """Also what each place would have been given, had it not been gauged."""
        grouped, places = pd.Series(values).groupby(series), np.arange(len(static))
        means, spreads = (
            one.reindex(places).to_numpy() for one in (grouped.mean(), grouped.std(ddof=0))
        )
        is_gauged, pooled = (
            ~np.isnan(means),
            np.nanstd(values) or max(1e-9 * abs(np.nanmean(values)), 1e-30),
        )
        spreads = np.where(spreads > 0, spreads, np.nan)
        quiet, usual = np.nanquantile(np.append(spreads, pooled), [0.25, 0.5], method="lower")
        is_shared = (
            bool(pooled <= SHARED_SCALE_FACTOR * quiet) if earlier is None else earlier.is_shared
        )
        if is_shared:
            shared = [0 if is_amount else np.nanmean(values), np.log(pooled)]
            guess = (
                Affine(np.zeros((static.shape[1], 2)), np.array(shared))
                if earlier is None
                else earlier.guess
            )
            own = guessed = guess(static)
            spread = (np.nan_to_num(spreads) + SPREAD_FLOOR * usual) / np.exp(own[:, 1])
        else:
            own = np.column_stack(
                [means * (not is_amount), np.log(np.nan_to_num(spreads, nan=quiet))]
            )
            guess, guessed = _regressed(own, static, is_gauged)
            spread = np.ones(len(static))
        own = np.where(is_gauged[:, None], own, np.nan)
        return cls(own, guess, spread, is_amount, is_shared), guessed

    def at(self, places: np.ndarray, static: np.ndarray) -> np.ndarray:
        """The centre and log scale of some series. A new place has the number -1."""
        return np.where(self.knows(places)[:, None], self.own[places], self.guess(static))

    def knows(self, places: np.ndarray) -> np.ndarray:
        return (places >= 0) & ~np.isnan(self.own[places, 0])


def in_own_units(scaled: np.ndarray, scales: np.ndarray, series: np.ndarray) -> np.ndarray:
    return scaled * np.exp(scales[:, 1])[series] + scales[series, 0]


def as_scaled(values: np.ndarray, scales: np.ndarray, series: np.ndarray) -> np.ndarray:
    return (values - scales[series, 0]) / np.exp(scales[:, 1])[series]


def place_folds(places: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Folds for `ridge_by_folds` that leave out whole places."""
    folds = pd.factorize(places)[0] % PLACE_FOLDS
    return [(folds == fold, folds == fold) for fold in np.unique(folds)]


def _regressed(
    own: np.ndarray, static: np.ndarray, is_gauged: np.ndarray
) -> tuple[Affine, np.ndarray]:
    design, guessed = (
        np.column_stack([static, np.zeros(len(static))])[is_gauged],
        np.zeros_like(own),
    )
    found = ridge_by_folds(
        design, np.hsplit(own[is_gauged], 2), place_folds(np.arange(len(design)))
    )
    guessed[is_gauged] = np.hstack([held_out for _, held_out in found])
    weights = np.hstack([fit.weights[:-1] for fit, _ in found])
    return Affine(weights, np.concatenate([fit.bias for fit, _ in found])), guessed
