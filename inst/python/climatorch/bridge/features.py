"""Feature extraction for R."""

import importlib
from typing import Any

import pandas as pd

from climatorch.core.checks import as_list
from climatorch.core.cluster import on_cluster
from climatorch.core.notes import reported_notes
from climatorch.features.extraction import FeatureSettings, compute_features
from climatorch.features.provenance import ATTRIBUTE
from climatorch.features.sets import DEFAULT_SETS
from climatorch.io.series import read_series
from climatorch.samples.cases.roles import per_case


def extract(
    data: Any,
    constants: dict[str, Any],
    z_score: Any,
    engine: Any,
    sets: Any = DEFAULT_SETS,
    value: Any = None,
    key: Any = None,
    index: Any = None,
    period: Any = None,
    features: Any = None,
    n_jobs: Any = None,
    cluster: Any = None,
    missing_codes: Any = None,
) -> dict[str, Any]:
    """`constants` are the label and other values that each series has one of."""
    with reported_notes() as notes, on_cluster(cluster):
        given = dict(constants or {})
        reserved = [name for name in given.values() if isinstance(name, str)]
        panel, table = read_series(data, value, key, index, notes, reserved, missing_codes)
        per_series = {
            name: per_case(values, name, data, panel.ids, table).array
            for name, values in given.items()
        }
        if table is not None:
            # The panel now holds the values, and the workers need the room.
            data.drop(columns=data.columns, inplace=True)
            del table
        settings = FeatureSettings.resolve(panel.axis, as_list(sets), z_score, period, engine)
        wide = compute_features(panel, settings, features, n_jobs, notes)
    return {
        "series": pd.DataFrame({"id": panel.ids, **per_series}),
        "columns": list(wide.columns),
        "values": wide.to_numpy().ravel(order="F"),
        "provenance": wide.attrs[ATTRIBUTE],
        "notes": notes.table(),
    }


def view(kind: str, features: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    views = importlib.import_module("climatorch.report.feature_views")
    return getattr(views, f"{kind}_view")(
        features, labels.label.array if "label" in labels else None
    )
