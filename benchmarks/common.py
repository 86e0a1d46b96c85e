"""What the Python benchmarks share."""

import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import climatorch as ct
from climatorch.scores.score import mean_of

DATA = Path(os.environ.get("CLIMATORCH_SHARED", "../shared")) / "data"
SEEDS = (0, 1, 2)

warnings.simplefilter("ignore", ct.DataNote)


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    started = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - started


def show(title: str, rows: Any) -> None:
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format)
    print(f"\n{title}\n{table}", flush=True)


def division_rain() -> tuple[np.ndarray, pd.DataFrame]:
    """The (343, 1212) monthly rain, and each division's state, region and folds."""
    rain = pd.read_csv(DATA / "rainfall/us_divisions.csv.gz")
    wide = rain.pivot(index="division", columns="month", values="rain_mm")
    facts = rain.groupby("division")[["state", "region"]].first()
    folds = pd.read_csv(DATA / "rainfall/us_division_folds.csv", index_col="division")
    return wide.to_numpy(), facts.join(folds[folds.columns.difference(facts.columns)])


def paired_interval(differences: Any, clusters: Any) -> str:
    """The mean difference from a peer on the same rows, with its 95% interval."""
    score = mean_of(np.asarray(differences, float))
    return "{estimate:.3f} [{low:.3f}, {high:.3f}]".format(
        **score.with_interval(np.asarray(clusters))
    )


def run_named(*parts: Callable[[], None]) -> None:
    """Run the parts that the command line names, or else all."""
    for part in parts:
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
