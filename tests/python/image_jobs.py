"""The image classifier's problems for the contract suite, each as the parts of a `Job`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from image_helpers import make_images, quick_images, write_folder

import climatorch as ct

# Removed when the process ends.
_FOLDER = tempfile.TemporaryDirectory()


def image_jobs():
    images, labels = make_images(24)
    folder = Path(_FOLDER.name)
    table = pd.DataFrame({"path": map(str, write_folder(folder, images, labels)), "kind": labels})

    def alter_array(data, evaluation):
        altered = data.copy()
        altered[evaluation.predictions.id] //= 2
        return altered

    def alter_table(data, evaluation):
        # The names sort as before, and so are dealt to the same parts.
        held = data.path.isin(evaluation.predictions.id).to_numpy()
        paths = write_folder(folder, images[held][..., :12] // 2, labels[held], ".tmp.png")
        renamed = [p.replace(f"{old}.png") for p, old in zip(paths, data.path[held], strict=True)]
        altered = data.copy()
        altered.loc[held, "path"] = list(map(str, renamed))
        return altered

    def from_scratch():
        return quick_images(augment=("flip", "rotate", "shift"))

    def backbone():
        net = ct.net_resnet18(pretrained=False, stages=1)
        return quick_images(net, training=ct.train_options(epochs=2, stop_iter=1))

    def job(make, data, labels, column, alter, first_case):
        given = {"make": make, "data": data, "labels": (labels,), "needed_column": column}
        return given | {"alter_test_rows": alter, "first_case": first_case}

    first_path = table.path.min()
    return {
        "image array": job(backbone, images, np.array(labels), None, alter_array, lambda x: x[:1]),
        "image table": job(
            from_scratch, table, "kind", "path", alter_table, lambda x: x[x.path == first_path]
        ),
    }


IMAGE_JOBS = image_jobs()
