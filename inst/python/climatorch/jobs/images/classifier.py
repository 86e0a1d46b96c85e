"""Classifying images with any number of bands."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from climatorch.core.errors import InputError
from climatorch.jobs.cases.classifier import CaseClassifier
from climatorch.jobs.images.estimator import ImageModel


class ImageClassifier(CaseClassifier, ImageModel):
    """Classify images.

    `X` is a folder of class folders (PNG, JPEG or multi-band TIFF), a data frame with a column of
    paths, a list of paths, arrays or Pillow images, or an array of shape (cases, bands, height,
    width) or (cases, height, width). A folder's images come in the order of their paths, which
    `predict_table` gives as `id`.

    Parameters
    ----------
    model : str, network, torch module or callable
        "auto" fine-tunes part of a ResNet-18 with ImageNet weights, which it downloads once.
        `net_cnn()` trains from scratch. Also `net_resnet18()`, `net_timm()`, `net_mlp()`,
        `net_linear()`, your own module, or a function of `(n_bands, n_classes)` that makes one.
    training : TrainOptions, optional
        From `train_options()`.
    augment : str or sequence of str
        Random changes in training: any of "shift" (by up to a sixteenth of the side), "flip" and
        "rotate" (by quarter turns), or "none". Flip and rotate only images that have no up.
    bands : sequence of str, or "sentinel2", optional
        The names of the images' bands, in order.
    scale, offset : float or sequence of float, optional
        The network gets `value * scale + offset`. Without either, each band is standardised on the
        training images.
    size : int or (int, int), optional
        The height and width to which all images are resized. By default the commonest size among
        the training images, with no side above 224.
    path : column name
        Where a data frame holds the paths.
    missing_codes : float or sequence of float, optional
        The values that mean "missing"; `[]` for none. By default customary codes, such as -9999
        and 999.9, are found where they stand far outside the other values.
    random_state : int, optional

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    history_ : DataFrame
        The loss in each epoch.
    notes_ : DataFrame
        What was skipped, resized or filled.
    """

    kinds = ("image_classifier", "classifier")
    job_title = "Classify images"

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on the labelled images. `y` is as in `fit`."""
        return super().score(X, y, sample_weight)

    def prepared_probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """As `predict_proba`, for an array like that from `prepared_inputs`."""
        check_is_fitted(self)
        if np.shape(inputs)[1:] != (shape := self.predictor_.view.shape):
            raise InputError(f"Each input must have shape {shape}, not {np.shape(inputs)[1:]}.")
        return self.target_.probabilities(self._prepared_outputs(inputs))
