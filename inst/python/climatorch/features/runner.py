"""Computes feature sets for many series, in chunks, on as many cores as repay their start."""

import itertools
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cache
from typing import Protocol

import numpy as np
from threadpoolctl import ThreadpoolController

from climatorch.core.cluster import is_on_cluster, run_each
from climatorch.core.progress import progress_bar
from climatorch.core.workers import in_workers, worker_count
from climatorch.features.provenance import Source
from climatorch.samples.cases.series import z_scored

# A series costs about as much as this many points, whatever its length.
POINTS_PER_SERIES = 500
POINTS_PER_CHUNK = 40_000
SECONDS_THAT_REPAY_WORKERS = 2.5
ROUNDING = 1e-13
STOPPED = "computing features, as happens when memory runs out. Try again, or with fewer `n_jobs`"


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
    for is_shared in (True, False):
        if not (chosen := [one for one in calculators if one.runs_in_workers == is_shared]):
            continue
        job = _Job(chosen, z_score, period)
        chunks, blocks = _chunks(series), []
        computed = (
            run_each(job, chunks)
            if is_shared and is_on_cluster()
            else _compute_chunks(job, chunks, n_jobs if is_shared else 1)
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
        if self.z_score:
            # The mean of a z-scored series, for one, is rounding error that no model should learn.
            block[np.abs(block) < ROUNDING] = 0
        return np.where(np.isfinite(block), block, np.nan)


@cache
def _thread_pools(set_names: tuple[str, ...]) -> ThreadpoolController:
    """Finding the pools is slow, and they change only when another set loads its libraries."""
    return ThreadpoolController()


def _cost(chunk: Sequence[np.ndarray]) -> int:
    return sum(len(one) + POINTS_PER_SERIES for one in chunk)


def _chunks(series: Sequence[np.ndarray]) -> list[Sequence[np.ndarray]]:
    """The first series is a chunk by itself, so that its imports are not timed as work."""
    chunk_of = np.cumsum([_cost([one]) for one in series]) // POINTS_PER_CHUNK
    bounds = np.unique([0, 1, *(np.flatnonzero(np.diff(chunk_of)) + 1), len(series)])
    return [series[start:stop] for start, stop in itertools.pairwise(bounds)]


def _compute_chunks(
    job: _Job, chunks: list[Sequence[np.ndarray]], n_jobs: int | None
) -> Generator[np.ndarray, None, None]:
    n_workers = worker_count(n_jobs)
    remaining = sum(map(_cost, chunks))
    for position, chunk in enumerate(chunks):
        started = time.perf_counter()
        yield job(chunk)
        remaining -= _cost(chunk)
        seconds_left = (time.perf_counter() - started) * remaining / _cost(chunk)
        repays = position > 0 and seconds_left > SECONDS_THAT_REPAY_WORKERS
        if remaining and n_workers > 1 and (repays or n_jobs is not None):
            yield from in_workers(job, chunks[position + 1 :], n_workers, STOPPED, helps=True)
            return
