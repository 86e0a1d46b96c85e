"""What plots of a table of features show, in either language."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.feature_selection import f_classif

from climatorch.core.errors import InputError

# In deviations, so that no single series becomes a component.
FARTHEST = 4
SHOWN_FEATURES = 6
NEARLY_THE_SAME = 0.9


def components_view(features: pd.DataFrame, labels: Any = None) -> pd.DataFrame:
    """Each series' first two principal components, whose columns' names hold their variance."""
    usable = _usable(features)
    scaled = ((usable - usable.mean()) / usable.std()).clip(-FARTHEST, FARTHEST).fillna(0)
    scores = (pca := PCA(2, random_state=0)).fit_transform(scaled.to_numpy())
    shares = enumerate(pca.explained_variance_ratio_, 1)
    view = pd.DataFrame(scores, columns=[f"PC{at} ({of:.0%} of the variance)" for at, of in shares])
    return view if labels is None else view.assign(label=_classes(features, labels))


def separation_view(features: pd.DataFrame, labels: Any = None) -> pd.DataFrame:
    """The features whose ranks differ most between classes, without near copies of each other."""
    classes = _classes(features, labels if labels is not None else [None] * len(features))
    if len(classes.categories) < 2:
        raise InputError("Separating classes needs the labels of at least two.")
    usable, classes = _usable(features[classes.notna()]), classes.dropna()
    ranks, chosen = usable.rank(pct=True).fillna(0.5), list[Any]()
    with np.errstate(divide="ignore"):
        order = np.argsort(-f_classif(ranks.to_numpy(), classes.codes)[0], kind="stable")
    for name in ranks.columns[order]:
        if len(chosen) < SHOWN_FEATURES and all(
            abs(ranks[name].corr(ranks[other])) < NEARLY_THE_SAME for other in chosen
        ):
            chosen.append(name)
    return usable[chosen].assign(label=classes).melt("label", var_name="feature").dropna()


def _usable(features: pd.DataFrame) -> pd.DataFrame:
    numbers = features.select_dtypes("number").replace([-np.inf, np.inf], np.nan)
    usable = numbers.loc[:, (numbers.std() > 0) & (numbers.isna().mean() < 0.5)]
    if len(usable) < 3 or usable.shape[1] < 2:
        raise InputError("A plot of features needs three series, and two features that vary.")
    return usable


def _classes(features: pd.DataFrame, labels: Any) -> pd.Categorical:
    """Labels with the series' ids are matched by them."""
    if isinstance(labels, dict | pd.Series) and features.index.isin(list(labels.keys())).all():
        labels = pd.Series(labels).loc[lambda one: ~one.index.duplicated()].reindex(features.index)
    if np.ndim(labels) != 1 or len(labels) != len(features):
        raise InputError(f"Give a label for each of the {len(features):,} series.")
    return pd.Categorical(labels).remove_unused_categories()
