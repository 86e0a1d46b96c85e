"""A long job as parts in a folder, so that a run that was stopped can go on."""

import json
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import filelock

from climatorch.core.checks import SHOWN_NAMES
from climatorch.core.cluster import run_each
from climatorch.core.errors import InputError
from climatorch.core.files import write_atomically
from climatorch.core.notes import Notes
from climatorch.core.progress import progress_bar

# Readers of Parquet pass over names that start with an underscore.
RECORDS = "_climatorch"
# A part's content, if it has any, and a record of it with its `notes`.
Result = tuple[bytes | None, dict[str, Any]]


def brief(notes: Notes) -> list[Any]:
    """For a part's record."""
    return [(*row[:3], row[3][:SHOWN_NAMES]) for row in notes.rows()]


class PartFolder:
    """A part is finished once its record exists, which is written after its content."""

    def __init__(self, folder: Path, n_parts: int, suffix: str) -> None:
        self.folder, self.n_parts, self.suffix = folder, n_parts, suffix

    def locked(self) -> Any:
        """The system frees the lock when its process ends, in whatever way."""
        records = self.folder / RECORDS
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

    def claim(self, job: dict[str, Any], anew: bool = False) -> str | None:
        """The first setting in which the folder's job differs. With `anew`, that job is dropped."""
        manifest, text = self.folder / RECORDS / "job.json", json.dumps(job)
        earlier = json.loads(manifest.read_text() if manifest.is_file() else text)
        changed = next(
            (k for k, value in json.loads(text).items() if earlier.get(k) != value), None
        )
        if changed and not anew:
            return changed
        for stale in (self.folder / RECORDS).glob("part-*") if changed else ():
            stale.unlink()
        write_atomically(manifest, text.encode())
        return changed

    def complete(
        self, compute: Callable[[Any], Result], items: Sequence[Any], title: str
    ) -> list[int]:
        """Compute the parts that are missing, here or on the cluster, and return their numbers."""
        missing = [at for at in range(self.n_parts) if not self._is_finished(at)]
        with (
            progress_bar(len(missing), title, "chunks") as bar,
            closing(run_each(compute, (items[at] for at in missing))) as results,
        ):
            for at, (content, record) in zip(missing, results, strict=True):
                if content is not None:
                    write_atomically(self.part(at), content)
                record = record | {"has_content": content is not None}
                write_atomically(self._record_file(at), json.dumps(record).encode())
                bar.update()
        return missing

    def records(self, notes: Notes) -> list[dict[str, Any]]:
        """The notes of all parts, resumed ones too, are added up."""
        records = [self._record(at) for at in range(self.n_parts)]
        totals: dict[tuple[str, str], tuple[int, list[str]]] = {}
        for what, count, reason, where in (row for record in records for row in record["notes"]):
            so_far, first = totals.get((what, reason), (0, where))
            # Each part has its own series, but the same features.
            totals[what, reason] = (
                max(so_far, count) if what == "feature" else so_far + count,
                first,
            )
        for (what, reason), (count, where) in totals.items():
            notes.add(
                count, what, f"{reason}, such as" if 0 < len(where) < count else reason, where
            )
        return records

    def part(self, at: int) -> Path:
        return self.folder / f"part-{at:06d}{self.suffix}"

    def _is_finished(self, at: int) -> bool:
        return self._record_file(at).is_file() and (
            self.part(at).is_file() or not self._record(at)["has_content"]
        )

    def _record(self, at: int) -> dict[str, Any]:
        return json.loads(self._record_file(at).read_text())

    def _record_file(self, at: int) -> Path:
        return self.folder / RECORDS / f"part-{at:06d}.json"
