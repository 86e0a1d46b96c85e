"""The UCR and UEA sets in the shared folder."""

import zipfile

import numpy as np
import pandas as pd
from common import DATA

PUBLISHED = pd.read_csv(DATA / "ucr/published_accuracy.csv", index_col="dataset")
AWKWARD = ("BasicMotions", "Epilepsy", "JapaneseVowels", "PickupGestureWiimoteZ", "DodgerLoopDay")


def read_ucr(name: str, part: str) -> tuple[np.ndarray | list[np.ndarray], np.ndarray]:
    """`part` is "TRAIN" or "TEST"."""
    with zipfile.ZipFile(DATA / "ucr/ucr.zip") as archive:
        path = next(path for path in archive.namelist() if f"/{name}_{part}." in path)
        lines = archive.read(path).decode().strip().splitlines()
    if path.endswith(".tsv"):
        table = np.loadtxt(lines)
        return table[:, 1:], table[:, 0].astype(int)
    cases = [line.split(":") for line in lines if line and line[0] not in "#@%"]
    series = [np.loadtxt(case[:-1], delimiter=",", ndmin=2) for case in cases]
    return series, np.array([case[-1] for case in cases])
