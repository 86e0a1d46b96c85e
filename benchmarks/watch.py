"""Running a command while watching its memory from outside, in the same way for R and Python."""

import contextlib
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import psutil

SECONDS_BETWEEN_SAMPLES = 0.01


@dataclass(frozen=True)
class Run:
    """`megabytes` is the resident memory of the process, indexed by clock time."""

    output: str
    megabytes: pd.Series

    def peak(self, start: float, end: float) -> float:
        """A call that is too quick to be sampled gets the sample before it."""
        return max([self.megabytes.asof(start), *self.megabytes.loc[start:end]])


def watched(command: Sequence[Any], cap_mb: float = float("inf"), **options: Any) -> Run:
    """The process is killed if it passes `cap_mb`."""
    samples = {time.time(): 0.0}
    with tempfile.TemporaryFile("w+") as output:
        with psutil.Popen(list(map(str, command)), stdout=output, **options) as process:
            while process.poll() is None:
                with contextlib.suppress(psutil.NoSuchProcess):
                    samples[time.time()] = used = process.memory_info().rss / 1e6
                    if used > cap_mb:
                        process.kill()
                time.sleep(SECONDS_BETWEEN_SAMPLES)
        if process.returncode:
            raise SystemExit(f"{command} stopped, having used {max(samples.values()):.0f} MB.")
        output.seek(0)
        return Run(output.read(), pd.Series(samples))


def show_markdown(title: str, table: pd.DataFrame) -> None:
    rows = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    print(f"\n### {title}\n", *(f"| {' | '.join(row)} |" for row in rows), sep="\n", flush=True)
