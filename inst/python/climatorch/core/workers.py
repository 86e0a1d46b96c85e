"""Worker processes on this machine, each with one thread."""

import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path
from typing import Any

import cloudpickle
import loky

from climatorch.core.checks import whole_number
from climatorch.core.cluster import TASKS_PER_WORKER
from climatorch.core.errors import SetupError

CORES_UNDER_R_CMD_CHECK = 2
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def worker_count(n_jobs: int | None) -> int:
    if n_jobs not in (None, -1):
        return whole_number(n_jobs, "n_jobs")
    is_checking = os.environ.get("_R_CHECK_LIMIT_CORES_", "false").lower() not in ("", "false")
    return min(loky.cpu_count(), CORES_UNDER_R_CMD_CHECK) if is_checking else loky.cpu_count()


def in_workers(
    job: Callable[[Any], Any],
    chunks: Iterable[Any],
    n_workers: int,
    stopped_while: str,
    helps: bool = False,
) -> Iterator[Any]:
    """If this process `helps`, it is one of the workers, and so is busy while the others start.

    Tasks travel as files. A worker that is killed before it reads a large task from its pipe would
    leave the thread that feeds it stuck for good.
    """
    n_workers -= helps
    with tempfile.TemporaryDirectory(prefix="climatorch-") as folder:
        workers, running = loky.ProcessPoolExecutor(n_workers, env=ONE_THREAD), deque[Future]()
        try:
            for number, chunk in enumerate(chunks):
                if helps and sum(not one.done() for one in running) >= TASKS_PER_WORKER * n_workers:
                    running.append(Future())
                    running[-1].set_result(job(chunk))
                else:
                    (path := Path(folder, str(number))).write_bytes(cloudpickle.dumps((job, chunk)))
                    running.append(workers.submit(_run_file, path))
                while running and (
                    running[0].done() if helps else len(running) > TASKS_PER_WORKER * n_workers
                ):
                    yield running.popleft().result()
            yield from (future.result() for future in running)
        except BrokenExecutor as error:
            raise SetupError(f"A worker process stopped while {stopped_while}.") from error
        finally:
            workers.shutdown(kill_workers=True)


def _run_file(path: Path) -> Any:
    job, chunk = cloudpickle.loads(path.read_bytes())
    path.unlink()
    return job(chunk)
