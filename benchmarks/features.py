"""Features from Python: TSFEL beside its own extractor, and how time grows with size."""

import warnings

import numpy as np
import pandas as pd
import tsfel
from common import DATA, division_rain, show, timed
from threadpoolctl import threadpool_limits

import climatorch as ct


def stretches(record: np.ndarray, n_series: int, length: int) -> np.ndarray:
    starts = np.linspace(0, len(record) - length, n_series).astype(int)
    return np.array([record[start : start + length] for start in starts])


def library_extractor(series: np.ndarray) -> None:
    settings = tsfel.get_features_by_domain()
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for one in series:
            tsfel.time_series_features_extractor(settings, one, verbose=0, n_jobs=None)


def against_tsfel(series: np.ndarray) -> dict[str, float]:
    peer = timed(library_extractor, series)[1] / len(series) * 1000
    ours = {
        f"{name}_ms": timed(ct.extract_features, series, name, n_jobs=1)[1] / len(series) * 1000
        for name in ("catch22", "kats", "tsfel")
    }
    speed_up = peer / ours["tsfel_ms"]
    return {"points": series.shape[1], **ours, "extractor_ms": peer, "tsfel_speed_up": speed_up}


if __name__ == "__main__":
    monthly = division_rain()[0]
    daily = pd.read_csv(DATA / "rainfall/fort_collins_daily.csv.gz").iloc[:, 1].to_numpy()
    ct.extract_features(monthly[:2])
    library_extractor(monthly[:2])
    panels = (monthly[:200, :480], stretches(daily, 20, 14_610))
    show("Milliseconds for each series, on one core", map(against_tsfel, panels))
    sizes = [(30, 1461), (300, 1461), (30, 14_610)]
    show(
        "All three sets, on one core",
        (
            {"series": n, "points": length, "seconds": seconds}
            for n, length in sizes
            for _, seconds in [timed(ct.extract_features, stretches(daily, n, length), n_jobs=1)]
        ),
    )
