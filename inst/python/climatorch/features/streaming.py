"""Features of more series than memory holds, written to Parquet one chunk at a time."""

import json
import os
from collections.abc import Hashable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from climatorch.core.checks import SHOWN_NAMES, import_extra, whole_number
from climatorch.core.cluster import is_on_cluster, on_cluster, run_each
from climatorch.core.errors import InputError
from climatorch.core.files import write_atomically
from climatorch.core.notes import Notes, reported_notes
from climatorch.core.progress import progress_bar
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

# Readers of Parquet pass over names that start with an underscore.
RECORDS = "_climatorch"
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
        output = _Output(Path(path).expanduser(), len(divided.chunks))
        held.enter_context(output.locked())
        output.claim(
            asdict(settings)
            | {"source or chunk_size": divided.fingerprint}
            | {"features": _fingerprints(features, divided)}
            | {"feature libraries": [one.library for one in libraries if one]}
        )
        missing = output.missing()
        # A cluster's worker is one of many, and may not start processes.
        compute = partial(_compute, settings, features, 1 if is_on_cluster() else n_jobs)
        with (
            progress_bar(len(missing), "Features", "chunks") as bar,
            closing(run_each(compute, (divided.chunks[at] for at in missing))) as results,
        ):
            for at, result in zip(missing, results, strict=True):
                output.write(at, *result)
                bar.update()
        parts = output.summary(notes)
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
    rows = [(*row[:3], row[3][:SHOWN_NAMES]) for row in notes.rows()]
    return content, {"n_series": len(panel), "notes": rows}


class _Output:
    """A chunk is finished once its record exists, which is written after its Parquet file."""

    def __init__(self, folder: Path, n_chunks: int) -> None:
        self.folder, self.n_chunks = folder, n_chunks

    def locked(self) -> Any:
        """The system frees the lock when its process ends, in whatever way."""
        filelock, records = import_extra("filelock", "dask"), self.folder / RECORDS
        try:
            present = set(os.listdir(self.folder)) if self.folder.is_dir() else set()
            if present - {RECORDS} and not (records / "job.json").is_file():
                raise InputError(f"'{self.folder}' holds other files. Give a new or empty folder.")
            records.mkdir(parents=True, exist_ok=True)
            return filelock.FileLock(records / "lock").acquire(timeout=0)
        except filelock.Timeout as error:
            raise InputError(
                f"Another run is writing to '{self.folder}'. Wait for it, or give another `path`."
            ) from error
        except OSError as error:
            raise InputError(
                f"Cannot make the folder '{self.folder}': {error.strerror}."
            ) from error

    def claim(self, job: dict[str, Any]) -> None:
        """Refuse a folder that holds anything but parts of this same job."""
        manifest, text = self.folder / RECORDS / "job.json", json.dumps(job)
        if manifest.is_file():
            earlier = json.loads(manifest.read_text())
            if changed := [k for k, value in json.loads(text).items() if earlier.get(k) != value]:
                raise InputError(
                    f"'{self.folder}' holds the features of a run that differs in "
                    f"'{changed[0]}'. Give another `path`, or delete that folder."
                )
            return
        write_atomically(manifest, text.encode())

    def missing(self) -> list[int]:
        return [at for at in range(self.n_chunks) if not self._is_finished(at)]

    def write(self, at: int, content: bytes | None, record: dict[str, Any]) -> None:
        if content is not None:
            write_atomically(self._part(at), content)
        write_atomically(self._record_file(at), json.dumps(record).encode())

    def summary(self, notes: Notes) -> pd.DataFrame:
        """A row for each chunk. The notes of all chunks, resumed ones too, are added up."""
        parts = []
        totals: dict[tuple[str, str], tuple[int, list[str]]] = {}
        for at in range(self.n_chunks):
            record = self._record(at)
            parts.append((str(self._part(at)) if record["n_series"] else None, record["n_series"]))
            for what, count, reason, where in record["notes"]:
                so_far, first = totals.get((what, reason), (0, where))
                # Each chunk has its own series, but the same features.
                totals[what, reason] = (
                    max(so_far, count) if what == "feature" else so_far + count,
                    first,
                )
        for (what, reason), (count, where) in totals.items():
            notes.add(
                count, what, f"{reason}, such as" if 0 < len(where) < count else reason, where
            )
        return pd.DataFrame(parts, columns=["file", "n_series"]).astype({"file": "string"})

    def _is_finished(self, at: int) -> bool:
        return self._record_file(at).is_file() and (
            self._part(at).is_file() or not self._record(at)["n_series"]
        )

    def _record(self, at: int) -> dict[str, Any]:
        return json.loads(self._record_file(at).read_text())

    def _part(self, at: int) -> Path:
        return self.folder / f"part-{at:06d}.parquet"

    def _record_file(self, at: int) -> Path:
        return self.folder / RECORDS / f"part-{at:06d}.json"
