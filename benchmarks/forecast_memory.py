"""Peak memory of a forecaster on 500 series of 20,000 steps and 10 variables. Linux only."""

from pathlib import Path

import numpy as np
import pandas as pd
from common import show, timed

import climatorch as ct

N_SERIES, N_STEPS, N_VARIABLES = 500, 20_000, 10


def megabytes(name: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(name)) * 1024 / 1e6


values = np.random.default_rng(0).normal(size=(N_VARIABLES, N_SERIES * N_STEPS))
data = pd.DataFrame(dict(zip("abcdefghij", values, strict=True)), copy=False).assign(
    station=np.repeat(np.arange(N_SERIES), N_STEPS),
    time=np.tile(pd.date_range("2000", periods=N_STEPS, freq="h"), N_SERIES),
)
model = ct.Forecaster("a", "time", "station", window=72, horizon=24, random_state=0)
_, seconds = timed(model.fit, data)
size, peak = data.memory_usage().sum() / 1e6, megabytes("VmHWM")
row = {"input_mb": size, "peak_mb": peak, "times_input": peak / size, "seconds": seconds}
show("The whole process, with the input and the libraries", [row])
