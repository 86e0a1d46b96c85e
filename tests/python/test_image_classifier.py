"""Training on images: augmentation, pretrained weights, bands and plots."""

import argparse

import matplotlib.pyplot as plt
import numpy as np
import pytest
import safetensors.torch
import timm
import torch
from image_helpers import make_images, quick_images, skip_without_imagenet_weights, write_folder

import climatorch as ct
from climatorch.jobs.images import recipes as image_recipes
from climatorch.nets import backbones
from climatorch.training.augmentation import augmented

IMAGES, LABELS = make_images()
EUROSAT_BANDS = [f"B{number:02d}" for number in range(1, 13)] + ["B8A"]


def random_weights(n_bands):
    with torch.random.fork_rng([]):
        torch.manual_seed(n_bands)
        state = timm.create_model("resnet18", in_chans=n_bands).state_dict()
    return {name: value for name, value in state.items() if not name.startswith(("layer4", "fc"))}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Weights for colour as safetensors, and for 13 bands as a MoCo-style checkpoint."""
    folder = tmp_path_factory.mktemp("weights")
    safetensors.torch.save_file(random_weights(3), folder / "rgb.safetensors")
    state = {f"module.encoder_q.{name}": value for name, value in random_weights(13).items()}
    torch.save({"epoch": 99, "state_dict": state}, folder / "s2.pth")
    return {"rgb": folder / "rgb.safetensors", "s2": folder / "s2.pth"}


@pytest.fixture(scope="module")
def evaluation():
    wrong = np.where(np.arange(30) == 0, "down", LABELS)
    estimator = quick_images(ct.net_cnn(16), epochs=15)
    return ct.evaluate(estimator, IMAGES, wrong, test=range(6)), wrong


def small(weights, **settings):
    return ct.net_resnet18(weights=weights, stages=1, **settings)


def test_the_defaults_tell_up_from_down():
    rng = np.random.default_rng(0)
    labels = np.resize(["top", "bottom"], 80)
    images = rng.normal(size=(80, 16, 16))
    images[::2, :8] += 1
    images[1::2, 8:] += 1
    estimator = ct.ImageClassifier("cnn", training=ct.train_options(epochs=8), random_state=0)
    assert estimator.fit(images[:60], labels[:60]).score(images[60:], labels[60:]) == 1


def test_shuffled_labels_show_no_skill():
    images, labels = make_images(120)
    shuffled = np.random.default_rng(0).permutation(labels)
    assert ct.evaluate(quick_images(epochs=5), images, shuffled).summary.gain_low.item() <= 0


@pytest.mark.parametrize(
    ("changes", "width", "n_forms"),
    [
        ((), 16, 1),
        (("flip",), 16, 4),
        (("rotate",), 16, 4),
        (("flip", "rotate"), 16, 8),
        (("rotate",), 20, 2),
        (("shift",), 16, 9),
    ],
)
def test_each_augmentation_gives_all_its_forms(changes, width, n_forms):
    torch.manual_seed(0)
    batch = torch.arange(16.0 * width).reshape(1, 1, 16, width).repeat(200, 1, 1, 1)
    assert len(augmented(batch, changes).unique(dim=0)) == n_forms


def test_augmentation_applies_in_training_only():
    seen = {True: [], False: []}

    class Spy(torch.nn.Linear):
        def forward(self, inputs):
            seen[self.training].extend(image.numpy().tobytes() for image in inputs)
            return super().forward(inputs.flatten(1))

    training = ct.train_options(epochs=1, validation=0.3)
    estimator = quick_images(Spy(768, 3), training=training, augment="flip", scale=1)
    estimator.fit(IMAGES, LABELS).predict(IMAGES)
    originals = {image.astype(np.float32).tobytes() for image in IMAGES}
    assert set(seen[False]) == originals
    assert set(seen[True]) - originals


@pytest.mark.parametrize(
    ("is_fast", "optimizer", "trained_in"),
    [(True, None, torch.bfloat16), (False, None, torch.float32), (True, "adam", torch.float32)],
)
def test_bfloat16_is_only_for_tuned_training_on_fit_hardware(
    monkeypatch, is_fast, optimizer, trained_in
):
    monkeypatch.setattr(image_recipes, "has_fast_bfloat16", lambda device: is_fast)
    seen, convolve = set(), torch.nn.Conv2d.forward

    def spy(layer, inputs):
        seen.add((layer.training, (outputs := convolve(layer, inputs)).dtype))
        return outputs

    monkeypatch.setattr(torch.nn.Conv2d, "forward", spy)
    training = ct.train_options(optimizer, epochs=1, device="cpu")
    quick_images(training=training).fit(IMAGES, LABELS).predict(IMAGES)
    assert seen == {(True, trained_in), (False, torch.float32)}


def test_prepared_inputs_give_the_same_probabilities(evaluation):
    model = evaluation[0].model
    inputs = model.prepared_inputs(IMAGES)
    np.testing.assert_array_equal(model.prepared_probabilities(inputs), model.predict_proba(IMAGES))


@pytest.mark.parametrize(
    ("freeze", "kept"), [(True, [True, True]), (False, [False, False]), (1, [True, False])]
)
def test_frozen_weights_stay_as_they_were(files, freeze, kept):
    net = ct.net_resnet18(weights=files["rgb"], stages=2, freeze=freeze)
    weights = quick_images(net).fit(IMAGES, LABELS).predictor_.nets[0].weights
    start = safetensors.torch.load_file(files["rgb"])
    names = ["layer1.0.bn2.weight", "layer2.0.bn2.weight"]
    assert [np.array_equal(weights[f"encoder.model.{n}"], start[n]) for n in names] == kept
    assert np.array_equal(weights["encoder.model.conv1.weight"], start["conv1.weight"]) == kept[0]


def test_bands_are_matched_to_the_weights_by_name(files, tmp_path):
    images = make_images(12, 13)[0].astype(np.uint16) * np.arange(1, 14, dtype="u2")[:, None, None]
    paths = write_folder(tmp_path, images, LABELS[:12], ".tif")
    net = small(files["s2"], bands="sentinel2")
    model = quick_images(net, bands=EUROSAT_BANDS, scale=1e-4, offset=-0.1).fit(tmp_path)
    expected = images[:, [*range(8), 12, *range(8, 12)]] / 10_000 - 0.1
    np.testing.assert_allclose(model.prepared_inputs(paths), expected, atol=1e-6)


@pytest.mark.parametrize("n_bands", [1, 5])
def test_colour_weights_serve_any_number_of_bands(files, n_bands):
    images = make_images(12, n_bands)[0]
    model = quick_images(small(files["rgb"])).fit(images, LABELS[:12])
    assert model.predictor_.nets[0].weights["encoder.model.conv1.weight"].shape[1] == n_bands


@pytest.mark.parametrize(
    ("bands", "order"),
    [
        (["blue", "green", "red"], [2, 1, 0]),
        (["B02", "B03", "B04", "B8A"], [2, 1, 0, 3]),
        (["B2", "B3", "B4", "B5"], [0, 1, 2, 3]),
    ],
)
def test_named_colours_meet_their_own_weights(files, bands, order):
    images = make_images(30, len(bands))[0]
    model = quick_images(small(files["rgb"]), bands=bands, scale=1).fit(images, LABELS)
    np.testing.assert_array_equal(model.prepared_inputs(images), images[:, order])


@pytest.mark.parametrize(
    ("net_bands", "parameters", "message"),
    [
        (None, {"scale": 1}, "expect 13 bands, in an order that their file does not record"),
        ("sentinel2", {"scale": 1}, "no band 'B1'.*Name them with"),
        ("sentinel2", {"bands": EUROSAT_BANDS}, "Give the `scale`"),
        ("rgb", {"bands": EUROSAT_BANDS}, "3 names, but its weights expect 13 bands"),
    ],
)
def test_bands_and_units_are_never_guessed(files, net_bands, parameters, message):
    with pytest.raises(ct.InputError, match=message):
        quick_images(small(files["s2"], bands=net_bands), **parameters).fit(*make_images(6, 13))


def test_weights_that_do_not_serve_are_an_error(files, tmp_path):
    torch.save({"arguments": argparse.Namespace()}, tmp_path / "objects.pth")
    for net, message in [
        (small(tmp_path / "absent.pth"), "no file of weights"),
        (small(tmp_path / "objects.pth"), "checkpoint of tensors only"),
        (ct.net_resnet18(weights=files["rgb"]), "do not fit the network.*layer4"),
        (ct.net_timm("resnet1800"), "no network 'resnet1800'. Similar"),
        (ct.net_resnet18(pretrained=False, stages=5), "the network has 4"),
    ]:
        with pytest.raises(ct.InputError, match=message):
            quick_images(net).fit(IMAGES, LABELS)


def test_an_unreachable_hub_stops_the_fit(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    for model in ("auto", small("hf-hub:owner/repository/weights.pth")):
        with pytest.raises(ct.SetupError, match="could not be had, so nothing was trained"):
            quick_images(model).fit(IMAGES, LABELS)


def test_auto_opens_without_the_hub_and_ignores_orientation_if_told_to(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(backbones, "published_weights", lambda name: random_weights(3))
        model = quick_images("auto", 1, augment=["flip", "rotate"]).fit(IMAGES[:9], LABELS[:9])
    model.save(tmp_path / "model")
    monkeypatch.delattr(backbones, "published_weights")
    monkeypatch.delattr("timm.models._builder.load_pretrained")
    expected = model.predict_proba(IMAGES[:2])
    np.testing.assert_array_equal(ct.load(tmp_path / "model").predict_proba(IMAGES[:2]), expected)
    np.testing.assert_allclose(model.predict_proba(IMAGES[:2, :, ::-1, ::-1]), expected, atol=1e-6)


def test_another_backbone_works_by_name():
    net = ct.net_timm("test_vit", pretrained=False)
    model = quick_images(net, 1).fit(IMAGES[:6], LABELS[:6])
    assert model.predict_proba(IMAGES[:2]).shape == (2, 3)


def test_imagenet_weights_come_from_the_hub():
    estimator = quick_images(ct.net_resnet18(freeze=True, stages=2), epochs=10)
    skip_without_imagenet_weights()
    estimator.fit(IMAGES[:21], LABELS[:21])
    assert estimator.score(IMAGES[21:], LABELS[21:]) == 1


def test_the_grid_shows_held_out_images_and_marks_mistakes(evaluation):
    result, labels = evaluation
    assert len(ct.plot_images(result, IMAGES, held_out=True).axes) == 6
    (ax,) = ct.plot_images(result, IMAGES, labels, mistakes=True).axes
    assert ax.get_title().startswith("True: down\nacross (")
    assert "True" not in ct.plot_images(result.model, IMAGES, n=1).axes[0].get_title()
    assert np.corrcoef(ax.images[0].get_array()[..., 0].ravel(), IMAGES[0, 0].ravel())[0, 1] > 0.99
    plt.close("all")


def test_labels_stay_text_in_the_grid():
    labels = np.resize(["$\\bad{x}$", "<script>"], 30)
    figure = ct.plot_images(quick_images().fit(IMAGES, labels), IMAGES, labels, n=1)
    figure.canvas.draw()
    assert labels[0] in figure.axes[0].get_title()
    plt.close(figure)
