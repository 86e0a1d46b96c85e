"""Pass each limit in docs/limits.md, in a process that is killed above a memory cap."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import timed
from watch import show_markdown, watched

import climatorch as ct

CAP_MB = 1500
MOST_SECONDS = 10


def missing_steps(folder: Path) -> None:
    times = [*pd.date_range("2016", periods=999, freq="h", unit="s"), np.datetime64("9016", "s")]
    ct.extract_features(pd.DataFrame({"time": times, "rain": 1.0}), index="time")


def static_levels(folder: Path) -> None:
    steps = np.arange(501 * 30)
    table = pd.DataFrame({"site": steps // 30, "step": steps % 30, "rain": np.sin(steps)})
    table["soil"] = table.site.astype(str)
    ct.Forecaster("rain", "step", "site", window=5, static="soil").fit(table)


def weights(folder: Path) -> None:
    table = pd.DataFrame({"x": np.arange(20.0)})
    ct.SeriesClassifier(ct.net_mlp((30_000, 30_000))).fit(table, [0, 1] * 10)


def blank_field(n_days: int) -> object:
    values = np.broadcast_to(np.float32(1), (n_days, 250, 1000))
    days, degrees = pd.date_range("2000", periods=n_days), np.arange(1000) / 4
    return ct.as_field(values, time=days, lat=degrees[:250], lon=degrees)


def field_values(folder: Path) -> None:
    blank_field(2001)


def panel_rows(folder: Path) -> None:
    ct.field_panel(blank_field(201))


def image_values(folder: Path) -> None:
    import tifffile

    for name in "ab":
        (folder / name).mkdir()
        tifffile.imwrite(folder / name / "scene.tif", shape=(15_000, 15_000), dtype=np.uint8)
    ct.ImageClassifier("cnn").fit(folder)


def bom_bytes(folder: Path) -> None:
    with (folder / "rain.csv").open("wb") as file:
        file.truncate(201_000_000)
    ct.read_bom(folder / "rain.csv")


TRIALS = [missing_steps, static_levels, weights, field_values, panel_rows, image_values, bom_bytes]


def refusal(name: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        try:
            globals()[name](Path(folder))
        except ct.InputError as error:
            return str(error)
    return "accepted"


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(refusal(sys.argv[1]))
        sys.exit()
    rows = []
    for trial in TRIALS:
        run, seconds = timed(watched, [sys.executable, __file__, trial.__name__], CAP_MB)
        if "limit" not in run.output or seconds > MOST_SECONDS:
            sys.exit(f"{trial.__name__}, after {seconds:.0f} s: {run.output}")
        rows.append(
            [trial.__name__, round(seconds, 1), round(run.megabytes.max()), run.output.strip()]
        )
    show_markdown("Refusals", pd.DataFrame(rows, columns=["Input", "Seconds", "MB", "Message"]))
