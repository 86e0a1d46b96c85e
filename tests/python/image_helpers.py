import huggingface_hub
import numpy as np
import pytest
import tifffile
from PIL import Image

import climatorch as ct

KINDS = ["across", "down", "plain"]


def make_images(n=30, bands=3, side=16, seed=0):
    """8-bit images whose class is the direction of their stripes."""
    rng = np.random.default_rng(seed)
    stripes = np.tile(np.arange(side) // 2 % 2, (side, 1))
    patterns = np.resize([stripes.T, stripes, np.full_like(stripes, 0.5, float)], (n, side, side))
    values = 60 + 100 * patterns[:, None] + rng.normal(0, 12, (n, bands, side, side))
    return values.clip(0, 255).astype(np.uint8), np.resize(KINDS, n)


def write_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    last = pixels.transpose(1, 2, 0).squeeze()
    if path.suffix == ".tif":
        layout = {"photometric": "minisblack", "planarconfig": "contig" if last.ndim == 3 else None}
        tifffile.imwrite(path, last, **layout | options)
    else:
        Image.fromarray(last).save(path, **options)
    return path


def write_folder(folder, images, labels, suffix=".png"):
    return [
        write_image(folder / label / f"{number:02d}{suffix}", pixels)
        for number, (pixels, label) in enumerate(zip(images, labels, strict=True))
    ]


def quick_images(model=None, epochs=2, **parameters):
    training = ct.train_options(epochs=epochs, batch_size=8)
    defaults = {"random_state": 0, "training": training}
    return ct.ImageClassifier(model or ct.net_cnn(4, hidden_units=()), **defaults | parameters)


def skip_without_imagenet_weights():
    try:
        huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    except huggingface_hub.errors.LocalEntryNotFoundError:
        pytest.skip("the Hugging Face hub cannot be reached")
