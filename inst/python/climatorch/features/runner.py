"""Computes feature sets for many series, in chunks, on as many cores as repay their start."""

import itertools
import os
import time
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing, suppress
from functools import cache
from multiprocessing.connection import Connection
from typing import Protocol

import joblib
import numpy as np
from joblib.executor import MemmappingExecutor
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import ThreadpoolController

from climatorch.core.checks import whole_number
from climatorch.core.cluster import is_on_cluster, run_each
from climatorch.core.errors import SetupError
from climatorch.core.progress import progress_bar
from climatorch.features.provenance import Source
from climatorch.samples.cases.series import z_scored

# A series costs about as much as this many points, whatever its length.
POINTS_PER_SERIES = 500
POINTS_PER_CHUNK = 40_000
SECONDS_THAT_REPAY_WORKERS = 6.0
CORES_UNDER_R_CMD_CHECK = 2


class Calculator(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def columns(self) -> list[str]: ...
    @property
    def undefined_when(self) -> str: ...
    @property
    def runs_in_workers(self) -> bool: ...
    def compute(self, series: Sequence[np.ndarray], period: int) -> np.ndarray: ...
    def source(self) -> Source | None: ...


def run(
    calculators: Sequence[Calculator],
    series: Sequence[np.ndarray],
    z_score: bool,
    period: int,
    n_jobs: int | None,
) -> dict[str, np.ndarray]:
    """Return a (series, features) array for each set."""
    results: dict[str, np.ndarray] = {}
    for in_workers in (True, False):
        if not (chosen := [one for one in calculators if one.runs_in_workers == in_workers]):
            continue
        job = _Job(chosen, z_score, period)
        chunks, blocks = _chunks(series), []
        computed = (
            run_each(job, chunks)
            if in_workers and is_on_cluster()
            else _compute_chunks(job, chunks, n_jobs if in_workers else 1)
        )
        with progress_bar(len(series), "Features", "series") as bar, closing(computed):
            for block in computed:
                blocks.append(block)
                bar.update(len(block))
        ends = np.cumsum([len(one.columns) for one in chosen])
        parts = np.split(np.concatenate(blocks), ends[:-1], axis=1)
        results |= {one.name: part for one, part in zip(chosen, parts, strict=True)}
    return results


class _Job:
    def __init__(self, calculators: Sequence[Calculator], z_score: bool, period: int) -> None:
        self.calculators, self.z_score, self.period = calculators, z_score, period

    def __call__(self, chunk: Sequence[np.ndarray]) -> np.ndarray:
        cleaned = [np.ascontiguousarray(one) for one in chunk]
        cleaned = [z_scored(one) for one in cleaned] if self.z_score else cleaned
        defined = [i for i, one in enumerate(cleaned) if len(one) and not np.isnan(one[0])]
        width = sum(len(one.columns) for one in self.calculators)
        block = np.full((len(chunk), width), np.nan)
        if usable := [cleaned[i] for i in defined]:
            # Threads only slow such small problems, and would change the order of sums.
            with _thread_pools(tuple(one.name for one in self.calculators)).limit(limits=1):
                block[defined] = np.hstack(
                    [c.compute(usable, self.period) for c in self.calculators]
                )
        return np.where(np.isfinite(block), block, np.nan)


@cache
def _thread_pools(set_names: tuple[str, ...]) -> ThreadpoolController:
    """Finding the pools is slow, and they change only when another set loads its libraries."""
    return ThreadpoolController()


def _cost(chunk: Sequence[np.ndarray]) -> int:
    return sum(len(one) + POINTS_PER_SERIES for one in chunk)


def _chunks(series: Sequence[np.ndarray]) -> list[Sequence[np.ndarray]]:
    """The first series stands alone: it pays for imports, which say nothing about speed."""
    chunk_of = np.cumsum([_cost([one]) for one in series]) // POINTS_PER_CHUNK
    bounds = np.unique([0, 1, *(np.flatnonzero(np.diff(chunk_of)) + 1), len(series)])
    return [series[start:stop] for start, stop in itertools.pairwise(bounds)]


def _compute_chunks(
    job: _Job, chunks: list[Sequence[np.ndarray]], n_jobs: int | None
) -> Generator[np.ndarray, None, None]:
    n_workers = _worker_count(n_jobs)
    remaining = sum(map(_cost, chunks))
    for position, chunk in enumerate(chunks):
        started = time.perf_counter()
        yield job(chunk)
        remaining -= _cost(chunk)
        seconds_left = (time.perf_counter() - started) * remaining / _cost(chunk)
        repays = position > 0 and seconds_left > SECONDS_THAT_REPAY_WORKERS
        if remaining and n_workers > 1 and (repays or n_jobs is not None):
            yield from _in_workers(job, chunks[position + 1 :], n_workers)
            return


def _worker_count(n_jobs: int | None) -> int:
    if n_jobs not in (None, -1):
        return whole_number(n_jobs, "n_jobs")
    is_checking = os.environ.get("_R_CHECK_LIMIT_CORES_", "false").lower() not in ("", "false")
    return min(joblib.cpu_count(), CORES_UNDER_R_CMD_CHECK) if is_checking else joblib.cpu_count()


def _in_workers(
    job: _Job, chunks: list[Sequence[np.ndarray]], n_workers: int
) -> Iterator[np.ndarray]:
    parallel = joblib.Parallel(n_workers, return_as="generator", batch_size=1, max_nbytes=None)
    executor = queue = None
    try:
        results = parallel(joblib.delayed(job)(chunk) for chunk in chunks)
        executor = get_reusable_executor(reuse=True)
        queue = getattr(executor, "_call_queue", None)
        yield from results
    except BrokenExecutor as error:
        raise SetupError(
            "A worker process stopped while computing features, as happens when memory runs out. "
            "Try again, or with fewer `n_jobs`."
        ) from error
    finally:
        # joblib keeps its workers and a folder for reuse, and warns about them when R exits.
        if isinstance(executor, MemmappingExecutor):
            executor.terminate(kill_workers=True)
        if queue is not None and os.name == "posix":
            _drain(queue._reader)


def _drain(pipe: Connection) -> None:
    """Killed workers leave joblib's feeder thread stuck on a full pipe, holding its locks."""
    with suppress(OSError):
        while pipe.poll(0.2) and os.read(pipe.fileno(), 2**16):
            pass
