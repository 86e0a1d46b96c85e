"""The training loop beside the usual DataLoader loop: MLP 64-32, Adam, batch 32, 100 epochs."""

import numpy as np
import pandas as pd
import torch
from common import SEEDS, show, timed
from sklearn.datasets import make_classification
from torch import nn

import climatorch as ct


def usual_loop(X: pd.DataFrame, y: np.ndarray, epochs: int) -> None:
    net = nn.Sequential(
        nn.Linear(X.shape[1], 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 9)
    )
    optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
    scaled = torch.tensor(((X - X.mean()) / X.std()).to_numpy(), dtype=torch.float32)
    data = torch.utils.data.TensorDataset(scaled, torch.tensor(y))
    loader = torch.utils.data.DataLoader(data, batch_size=32, shuffle=True)
    for _ in range(epochs):
        for inputs, targets in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(net(inputs), targets).backward()
            optimizer.step()


def ours(X: pd.DataFrame, y: np.ndarray, epochs: int) -> None:
    training = ct.train_options("adam", learn_rate=0.01, epochs=epochs, batch_size=32, device="cpu")
    ct.SeriesClassifier(ct.net_mlp((64, 32)), training=training).fit(X, y)


def race(n_rows: int, epochs: int) -> dict[str, float]:
    values, y = make_classification(n_rows, 215, n_informative=30, n_classes=9, random_state=0)
    X = pd.DataFrame(values).add_prefix("feature_")
    for warm_up in (usual_loop, ours):
        warm_up(X, y, 1)
    runs = [[timed(loop, X, y, epochs)[1] for loop in (usual_loop, ours)] for _ in SEEDS]
    usual_s, ours_s = np.median(runs, axis=0)
    return {
        "rows": n_rows,
        "epochs": epochs,
        "usual_s": usual_s,
        "ours_s": ours_s,
        "speed_up": usual_s / ours_s,
    }


if __name__ == "__main__":
    show("Median of three runs; ours is the whole fit", [race(1760, 100), race(50_000, 3)])
