"""The image targets beside the hand-written recipes. Times cover reading, fitting, predicting."""

import argparse
import gzip
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
from common import DATA, SEEDS, show, timed
from image_peers import eurosat_recipe, mnist_recipe

import climatorch as ct
from climatorch.scores import score as metrics

Run = Callable[[int], np.ndarray]


def read_idx(name: str) -> np.ndarray:
    data = gzip.decompress((DATA / "mnist" / f"{name}-ubyte.gz").read_bytes())
    shape = np.frombuffer(data, ">i4", count=data[3], offset=4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * data[3]).reshape(shape)


def compare(title: str, ours: Run, recipe: Run, truth: Any, seeds: Sequence[int]) -> None:
    rows, hits = [], []
    for seed in seeds:
        (own, seconds), (peer, peer_seconds) = timed(ours, seed), timed(recipe, seed)
        hits.append([own == truth, peer == truth])
        rows.append([*np.mean(hits[-1], axis=1), seconds, peer_seconds, seconds / peer_seconds])
    names = ["accuracy", "recipe_accuracy", "seconds", "recipe_seconds", "time_ratio"]
    labelled = zip([*seeds, "mean"], [*rows, np.mean(rows, axis=0)], strict=True)
    show(title, [{"seed": seed} | dict(zip(names, row, strict=True)) for seed, row in labelled])
    own_score, peer_score = map(metrics.mean_of, np.mean(hits, axis=0))
    gain = own_score.against(peer_score).with_interval(np.arange(len(truth)))
    show("Gain over the recipe, with its paired 95% interval", [gain])


def mnist(seeds: Sequence[int]) -> None:
    train, test = read_idx("train-images-idx3"), read_idx("t10k-images-idx3")
    labels = read_idx("train-labels-idx1")

    def ours(seed: int) -> np.ndarray:
        return ct.ImageClassifier(ct.net_cnn(), random_state=seed).fit(train, labels).predict(test)

    title = "MNIST, net_cnn(). Target: 0.992, at a time ratio of at most 1"
    truth = read_idx("t10k-labels-idx1")
    compare(title, ours, lambda seed: mnist_recipe(train, labels, test, seed), truth, seeds)


def eurosat(seeds: Sequence[int]) -> None:
    # Neither side's time includes the download.
    timm.create_model("resnet18.a1_in1k", pretrained=True)
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(DATA / "eurosat/rgb.zip").extractall(folder)
        train, test = Path(folder, "train"), Path(folder, "test")

        def ours(seed: int) -> np.ndarray:
            model = ct.ImageClassifier(augment=("flip", "rotate"), random_state=seed)
            return model.fit(train).predict(test)

        title = 'EuroSAT, "auto". Target: 0.96, at a time ratio of at most 0.5'
        truth = np.array([path.parent.name for path in sorted(test.glob("*/*.jpg"))])
        compare(title, ours, lambda seed: eurosat_recipe(train, test, seed), truth, seeds)


if __name__ == "__main__":
    jobs = {"mnist": mnist, "eurosat": eurosat}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=len(SEEDS), choices=range(1, len(SEEDS) + 1))
    parser.add_argument("--only", choices=jobs)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else jobs:
        jobs[name](SEEDS[: arguments.seeds])
