"""The MNIST and EuroSAT recipes, written by hand in PyTorch as their users would."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset


def mnist_recipe(train: np.ndarray, labels: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    torch.manual_seed(seed)
    net = nn.Sequential(
        *(nn.Conv2d(1, 8, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(16 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )
    data = TensorDataset(torch.tensor(train)[:, None] / 255, torch.tensor(labels).long())
    _train(net, torch.optim.Adam(net.parameters(), 1e-3), DataLoader(data, 64, shuffle=True))
    return _predict(net, torch.tensor(test)[:, None] / 255)


def eurosat_recipe(train: Path, test: Path, seed: int) -> np.ndarray:
    torch.manual_seed(seed)
    images, labels = _read_folder(train)
    classes, codes = np.unique(labels, return_inverse=True)
    net = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=len(classes))
    loader = DataLoader(TensorDataset(images, torch.tensor(codes)), 10, shuffle=True)
    _train(net, torch.optim.SGD(net.parameters(), 0.01), loader, _flipped)
    return classes[_predict(net, _read_folder(test)[0])]


def _read_folder(folder: Path) -> tuple[Tensor, list[str]]:
    paths = sorted(folder.glob("*/*.jpg"))
    images = torch.tensor(np.stack([Image.open(path) for path in paths])) / 255
    images = (images - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor([0.229, 0.224, 0.225])
    return images.permute(0, 3, 1, 2).contiguous(), [path.parent.name for path in paths]


def _flipped(batch: Tensor) -> Tensor:
    for axis in (2, 3):
        batch = torch.where(torch.rand(len(batch), 1, 1, 1) < 0.5, batch.flip(axis), batch)
    return batch


def _train(
    net: nn.Module,
    optimizer: torch.optim.Optimizer,
    loader: DataLoader,
    change: Callable[[Tensor], Tensor] = lambda batch: batch,
) -> None:
    for _ in range(10):
        for images, codes in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(net(change(images)), codes).backward()
            optimizer.step()


@torch.no_grad()
def _predict(net: nn.Module, images: Tensor) -> np.ndarray:
    return torch.cat([net.eval()(batch) for batch in images.split(250)]).argmax(1).numpy()
