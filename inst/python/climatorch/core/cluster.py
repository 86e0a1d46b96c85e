"""Running independent tasks here or, within `on_cluster`, on the workers of a Dask cluster."""

import itertools
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import cloudpickle

from climatorch.core.checks import import_extra, shown
from climatorch.core.errors import ClimatorchWarning, InputError, SetupError
from climatorch.core.version import __version__

SECONDS_TO_CONNECT = 5
# A worker that was killed is usually started again, so a run waits longer than a first call.
SECONDS_WITHOUT_WORKERS = 60
TASKS_PER_WORKER = 3
BYTES_PER_PIECE = 4_000_000

_client: ContextVar[Any] = ContextVar("client", default=None)
# torch's generator and the warning filters belong to the process, not to a worker's thread.
_one_task_at_a_time = threading.Lock()


@contextmanager
def on_cluster(cluster: Any) -> Iterator[None]:
    """`cluster` is a scheduler's address, a Dask cluster or client, or None to change nothing."""
    with ExitStack() as stack:
        if cluster is not None:
            client = _connect(cluster, stack)
            _require_workers(client, SECONDS_TO_CONNECT)
            _require_same_version(client)
            stack.callback(_client.reset, _client.set(client))
        yield


def is_on_cluster() -> bool:
    return _client.get() is not None


def run_each(function: Callable[[Any], Any], items: Iterable[Any]) -> Generator[Any, None, None]:
    """Yield `function(item)` in order. The function, with any data bound to it, travels once."""
    if (client := _client.get()) is None:
        yield from map(function, items)
        return
    # Unlike scattered data, a task's result is made again when the worker that held it dies.
    packed = _pack(function)
    pieces = [
        client.submit(bytes, packed[start : start + BYTES_PER_PIECE], pure=False)
        for start in range(0, len(packed), BYTES_PER_PIECE)
    ]
    del packed
    entry = _entry_point()
    futures = (client.submit(entry, _pack(item), *pieces, pure=False) for item in items)
    running: deque[Any] = deque()
    try:
        for done in itertools.count():
            if done % TASKS_PER_WORKER == 0:
                limit = TASKS_PER_WORKER * max(1, len(client.nthreads()))
            running.extend(itertools.islice(futures, max(0, limit - len(running))))
            if not running:
                return
            result, caught = pickle.loads(_result(client, running[0]))
            running.popleft()
            for warning in caught:
                warnings.warn(warning, stacklevel=2)
            yield result
    finally:
        for future in (*running, *pieces):
            future.release()


def run_packed(function: bytes, item: bytes) -> bytes:
    """A worker's side of `run_each`."""
    with _one_task_at_a_time, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ClimatorchWarning)
        result = pickle.loads(function)(pickle.loads(item))
    return _pack((result, [w.message for w in caught if issubclass(w.category, ClimatorchWarning)]))


def _entry_point() -> Callable[..., bytes]:
    """A local function travels as code, so the scheduler needs no climatorch."""
    expected = __version__

    def climatorch_task(item: bytes, *pieces: bytes) -> bytes:
        import climatorch

        # A worker may join after the first check.
        if (found := climatorch.__version__) != expected:
            raise climatorch.SetupError(f"A worker has climatorch {found}, not {expected}.")
        from climatorch.core.cluster import run_packed

        return run_packed(b"".join(pieces), item)

    return climatorch_task


def _pack(value: Any) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The job cannot be sent to the workers: {error}. A function written in R, or one "
            "that holds an open file or connection, runs only without `cluster`."
        ) from error


def _connect(cluster: Any, stack: ExitStack) -> Any:
    distributed = import_extra("distributed", "dask")
    if isinstance(cluster, distributed.Client):
        if cluster.status != "running":
            raise SetupError(f"The Dask client is {cluster.status}. Connect a new one.")
        return cluster
    address = getattr(cluster, "scheduler_address", cluster)
    if not isinstance(address, str) or ":" not in address:
        raise InputError(
            "`cluster` must be a Dask client, or a scheduler's address such as "
            f"'tcp://host:8786', not {shown(cluster)}."
        )
    try:
        client = distributed.Client(cluster, timeout=SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(
            f"No Dask scheduler answers at '{address}': {error}. Check the address, and that "
            "`dask scheduler` runs there."
        ) from error
    stack.callback(client.close)
    return client


def _require_workers(client: Any, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not client.nthreads():
        if time.monotonic() > deadline:
            address = client.scheduler.address
            raise SetupError(
                f"The Dask scheduler at '{address}' has had no workers for {seconds:g} seconds. "
                f"Start some, as with `dask worker {address} --nthreads 1`."
            )
        time.sleep(0.1)


def _require_same_version(client: Any) -> None:
    def installed() -> str:
        try:
            import climatorch
        except ImportError:
            return "no climatorch"
        return f"climatorch {climatorch.__version__}"

    for worker, found in client.run(installed, on_error="ignore").items():
        if found != f"climatorch {__version__}":
            raise SetupError(
                f"The worker at '{worker}' has {found}, but this process has climatorch "
                f"{__version__}. Install the same version on every worker."
            )


def _result(client: Any, future: Any) -> bytes:
    distributed = import_extra("distributed", "dask")
    finished = threading.Event()
    future.add_done_callback(lambda _: finished.set())
    try:
        # Short waits let an interrupt through, and show a cluster that has emptied.
        while not finished.wait(1):
            _require_workers(client, SECONDS_WITHOUT_WORKERS)
        return future.result()
    except distributed.KilledWorker as error:
        raise SetupError(
            "One task stopped every worker that tried it, as happens when memory runs out. Give "
            "the workers more memory."
        ) from error
    except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
        raise SetupError(f"The Dask scheduler was lost, or cancelled the job: {error}") from error
