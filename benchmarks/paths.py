"""Time every public function from Python and from R, at its defaults, on generated inputs.

python benchmarks/paths.py [small] [usual] [tenfold]
"""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from watch import Run, show_markdown, watched

import climatorch as ct

HERE = Path(__file__).parent
SCRIPTS = {
    "Python": [sys.executable, HERE / "path_jobs.py"],
    "R": ["Rscript", HERE / "path_jobs.R"],
}
# Series of 120 months, hours at each of 2 stations, cells of 360 monthly maps, 32 x 32 images.
SIZES = {
    "small": (30, 400, 100, 30),
    "usual": (150, 4000, 1000, 200),
    "tenfold": (1500, 40_000, 10_000, 2000),
}
BOM_HEADER = (
    "Product code,Bureau of Meteorology station number,Year,Month,Day,"
    "Rainfall amount (millimetres),Period over which rainfall was measured (days),Quality\n"
)
# n log n, with room for noise and for data that outgrows the processor's caches.
MOST_GROWTH = 15


def write_inputs(folder: Path, n_series: int, n_hours: int, n_cells: int, n_images: int) -> None:
    rng = np.random.default_rng(0)
    folder.mkdir()
    months = pd.date_range("1990", periods=360, freq="MS")
    rain = pd.MultiIndex.from_product([range(n_series), months[:120]], names=["station", "month"])
    rain = rain.to_frame(index=False)
    rain["kind"] = np.array(["a", "b", "c"])[rain.station % 3]
    rain["rain"] = rng.gamma(2 + np.sin(rain.month.dt.month * (1 + rain.station % 3)))
    rain["height"] = rain.groupby("station").rain.transform("max")
    rain.to_csv(folder / "rain.csv", index=False)
    rain.to_parquet(folder / "rain.parquet")

    hours = pd.date_range("2015", periods=n_hours, freq="h")
    weather = pd.MultiIndex.from_product([["a", "b"], hours], names=["station", "time"])
    weather = weather.to_frame(index=False)
    weather["temp"] = np.sin(weather.time.dt.hour / 4) + rng.normal(size=len(weather))
    weather[["speed", "direction"]] = rng.uniform(0, [10, 360], (len(weather), 2))
    weather["flow"] = weather.speed.ewm(span=12).mean().mask(rng.random(len(weather)) < 0.05)
    weather.to_csv(folder / "weather.csv", index=False)
    days = pd.date_range("1900", periods=n_hours).strftime("IDCJAC0009,1,%Y,%m,%d,1.5,1,Y\n")
    (folder / "bom.csv").write_text(BOM_HEADER + "".join(days))

    lat, lon = np.linspace(-9, 9, 10), np.linspace(170, 260, n_cells // 10)
    values = np.sin(np.arange(360) / 7)[:, None, None] + rng.normal(size=(360, 10, len(lon)))
    ct.write_field(
        ct.as_field(values, time=months, lat=lat, lon=lon, name="sst"), folder / "sst.nc"
    )

    points = {"lat": rng.uniform(-9, 9, 100), "lon": rng.uniform(170, 260, 100)}
    pd.DataFrame(points).eval("east = lon > 215").to_csv(folder / "points.csv", index=False)

    for number in range(n_images):
        path = folder / "images" / "abc"[number % 3] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(
            rng.integers(100 + 50 * (number % 3), size=(32, 32, 3), dtype=np.uint8)
        ).save(path)


def timings(run: Run) -> pd.DataFrame:
    columns = ["size", "path", "start", "end", "seconds", "cpu"]
    table = pd.read_csv(io.StringIO(run.output), sep="\t", names=columns, index_col=[0, 1])
    return table.assign(mb=list(map(run.peak, table.start, table.end)))


def cell(row: pd.Series) -> str:
    return "" if pd.isna(row.seconds) else f"{1000 * row.seconds:,.0f} ({row.mb:,.0f})"


def missed_targets(found: dict[str, pd.DataFrame]) -> pd.DataFrame:
    seconds = pd.DataFrame({language: table.seconds for language, table in found.items()})
    rows = [
        (path, size, f"R takes {row.R:.3f} s, and Python {row.Python:.3f} s")
        for (size, path), row in seconds.drop("start").iterrows()
        if 1.1 * row.Python + 0.05 < row.R
    ]
    limits = [
        ("R", "import", 1),
        ("Python", "import", 0.5),
        ("Python", "forecast one series", 0.02),
    ]
    rows += [
        (path, size, f"{language} takes {value:.3f} s, over {limit} s")
        for language, path, limit in limits
        for size, value in seconds[language].xs(path, level="path").items()
        if value > limit
    ]
    if {"usual", "tenfold"} <= set(seconds.index.unique("size")):
        growth = (seconds.loc["tenfold"] / seconds.loc["usual"].clip(lower=0.01)).stack()
        rows += [
            (path, "tenfold", f"{language} takes {factor:.0f} times as long as at the usual size")
            for (path, language), factor in growth[growth > MOST_GROWTH].items()
        ]
    return pd.DataFrame(rows, columns=["Path", "Size", "Miss"])


def main(sizes: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, size) for size in dict.fromkeys(["small", *sizes])]
        for folder in folders:
            write_inputs(folder, *SIZES[folder.name])
        found = {
            language: timings(watched([*script, *folders])) for language, script in SCRIPTS.items()
        }
    cells = pd.concat(
        {language: table.apply(cell, axis=1) for language, table in found.items()}, axis=1
    ).fillna("")
    show_markdown("Starting: ms (peak MB)", cells.loc["start"].reset_index())
    by_size = pd.concat({size: cells.loc[size] for size in sizes}, axis=1).fillna("")
    by_size.columns = [f"{language}, {size}" for size, language in by_size.columns]
    show_markdown("Warm calls: ms (peak MB)", by_size.reset_index())
    show_markdown("Targets missed", missed_targets(found))


if __name__ == "__main__":
    main(sys.argv[1:] or list(SIZES))
