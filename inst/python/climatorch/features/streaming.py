"""Features of more series than memory holds, written to Parquet one chunk at a time."""

import os
from collections.abc import Hashable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from climatorch.core.checks import import_extra, whole_number
from climatorch.core.cluster import is_on_cluster, on_cluster
from climatorch.core.errors import InputError
from climatorch.core.notes import Notes, reported_notes
from climatorch.core.resuming import PartFolder, brief
from climatorch.features.extraction import (
    FeatureSettings,
    Functions,
    calculators_for,
    compute_features,
)
from climatorch.features.sets import DEFAULT_SETS
from climatorch.features.user import UserSet
from climatorch.io.missing import stated_codes
from climatorch.io.series_chunks import Chunk, Chunks, divide

PROBED_SERIES = 5


def stream_features(
    source: Any,
    path: str | os.PathLike[str],
    sets: Sequence[str] | str | None = DEFAULT_SETS,
    *,
    z_score: bool = False,
    period: int | None = None,
    features: Functions | None = None,
    value: Any = None,
    key: Any = None,
    index: Hashable = None,
    chunk_size: int | None = None,
    n_jobs: int | None = None,
    cluster: Any = None,
    missing_codes: Any = None,
) -> pd.DataFrame:
    """Write the features of every cell of a field, or every series of a Parquet data set.

    Call it again after a run has stopped, and it computes only the chunks that are missing.

    Parameters
    ----------
    source : field, or path
        NetCDF files, a Zarr store, or a Parquet file or folder that holds a long table.
    path : path
        A folder, which `pandas.read_parquet` then reads as one table with a row for each series.
    sets, z_score, period, features, n_jobs, cluster, missing_codes
        As for `extract_features`. Workers read their chunks from the source themselves.
    value, key, index : column names, optional
        For Parquet, all three. For NetCDF or Zarr, `value` chooses the variables.
    chunk_size : int, optional
        The most series in a chunk. By default as many as hold 2 million values, up to 5,000.

    Returns
    -------
    DataFrame
        For each chunk: its `file` (missing if it has no series), `n_series`, and whether it was
        `resumed` from an earlier run.
    """
    import_extra("pyarrow", "dask")
    size = None if chunk_size is None else whole_number(chunk_size, "chunk_size")
    with reported_notes() as notes, on_cluster(cluster), ExitStack() as held:
        divided = divide(source, value, key, index, size, stated_codes(missing_codes), notes)
        settings = FeatureSettings.resolve(divided.axis, sets, z_score, period, "python")
        libraries = [one.source() for one in calculators_for(settings, features, divided.axis)]
        output = PartFolder(Path(path).expanduser(), len(divided.chunks), ".parquet")
        held.enter_context(output.locked())
        if changed := output.claim(
            asdict(settings)
            | {"source or chunk_size": divided.fingerprint}
            | {"features": _fingerprints(features, divided)}
            | {"feature libraries": [one.library for one in libraries if one]}
        ):
            raise InputError(
                f"'{output.folder}' holds the features of a run that differs in '{changed}'. "
                "Give another `path`, or delete that folder."
            )
        # A cluster's worker is one of many, and may not start processes.
        compute = partial(_compute, settings, features, 1 if is_on_cluster() else n_jobs)
        missing = output.complete(compute, divided.chunks, "Features")
        parts = _summary(output, notes)
    return parts.assign(resumed=~parts.index.isin(missing))


def _fingerprints(functions: Functions | None, divided: Chunks) -> list[Any]:
    if not functions:
        return []
    panels = (chunk.read(Notes())[0] for chunk in divided.chunks)
    first: Any = next((panel for panel in panels if len(panel)), [])
    return UserSet(functions).fingerprints([one[:, 0] for one in islice(first, PROBED_SERIES)])


def _compute(
    settings: FeatureSettings, functions: Functions | None, n_jobs: int | None, chunk: Chunk
) -> tuple[bytes | None, dict[str, Any]]:
    """A chunk's Parquet file, and the record of it."""
    notes, content = Notes(), None
    panel, names = chunk.read(notes)
    if len(panel):
        table = compute_features(panel, settings, functions, n_jobs, notes)
        named = pd.concat([names, table.reset_index(drop=True)], axis=1)
        named.attrs = table.attrs
        content = named.to_parquet(index=False)
    return content, {"n_series": len(panel), "notes": brief(notes)}


def _summary(output: PartFolder, notes: Notes) -> pd.DataFrame:
    records = output.records(notes)
    parts = [
        (str(output.part(at)) if one["n_series"] else None, one["n_series"])
        for at, one in enumerate(records)
    ]
    return pd.DataFrame(parts, columns=["file", "n_series"]).astype({"file": "string"})
