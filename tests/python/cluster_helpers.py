"""A real scheduler and two worker processes on loopback. The R tests run this as a script."""

import sys

from distributed import LocalCluster


def start_cluster(n_workers=2):
    return LocalCluster(
        n_workers=n_workers,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs="CRITICAL",
    )


if __name__ == "__main__":
    with start_cluster() as cluster:
        print(cluster.scheduler_address, flush=True)
        # Until the process that started this one closes the pipe, or ends.
        sys.stdin.read()
