"""Images in their true formats, and the awkward ones."""

import struct
import zlib

import numpy as np
import pandas as pd
import pytest
import tifffile
from image_helpers import KINDS, make_images, quick_images, write_folder, write_image
from PIL import Image

import climatorch as ct
from climatorch.io.images.files import read_picture
from climatorch.samples.cases import images as image_data

IMAGES, LABELS = make_images()
BANDS = np.arange(5 * 8 * 8, dtype=np.uint16).reshape(5, 8, 8) * 100


@pytest.fixture
def folder(tmp_path):
    write_folder(tmp_path / "images", IMAGES, LABELS)
    return tmp_path / "images"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its prepared inputs are the pixels as read."""
    folder = tmp_path_factory.mktemp("images")
    write_folder(folder, IMAGES, LABELS)
    return quick_images(scale=1).fit(folder)


def test_a_folder_a_table_a_list_and_an_array_give_the_same_fit(tmp_path):
    paths = write_folder(tmp_path, IMAGES, LABELS)
    table = pd.DataFrame({"path": paths, "label": LABELS})
    expected = quick_images().fit(IMAGES, LABELS).predict_proba(IMAGES)
    lists = paths, list(IMAGES.astype(float)), [Image.open(path).copy() for path in paths]
    for given in [(tmp_path,), (table,), *((items, LABELS) for items in lists)]:
        np.testing.assert_array_equal(quick_images().fit(*given).predict_proba(paths), expected)


def test_images_beyond_the_memory_limit_are_read_in_batches_with_the_same_result(
    folder, monkeypatch
):
    reads = []
    monkeypatch.setattr(image_data, "read_picture", lambda p: reads.append(p) or read_picture(p))
    held = quick_images().fit(folder)
    assert len(reads) == len(IMAGES)
    monkeypatch.setenv("CLIMATORCH_MEMORY_MB", "0")
    streamed = quick_images().fit(folder)
    assert len(reads) >= 4 * len(IMAGES)
    np.testing.assert_array_equal(streamed.predict_proba(folder), held.predict_proba(folder))


def test_grey_rgba_palette_and_16_bit_files_read_alike(model, tmp_path):
    grey = IMAGES[0, :1]
    colour, opaque = grey.repeat(3, axis=0), np.full_like(grey, 255)
    write_image(tmp_path / "grey.png", grey)
    write_image(tmp_path / "grey_alpha.png", np.vstack([grey, opaque]))
    write_image(tmp_path / "rgba.PNG", np.vstack([colour, opaque]))
    write_image(tmp_path / "deep.png", grey.astype(np.uint16) * 257)
    write_image(tmp_path / "deep.tif", colour.astype(np.uint16) * 257)
    write_image(tmp_path / "rgba.tif", np.vstack([colour, opaque]), photometric="rgb")
    Image.fromarray(colour.transpose(1, 2, 0)).save(tmp_path / "lzw.tif", compression="tiff_lzw")
    for name in ("palette.png", "palette.tif"):
        Image.fromarray(grey[0]).quantize(256).save(tmp_path / name)
    with pytest.warns(ct.DataNote, match="2 images converted to 8 bits: 'deep.png', 'deep.tif'"):
        inputs = model.prepared_inputs(tmp_path)
    np.testing.assert_allclose(inputs, [colour] * 9, atol=1e-3)


def test_a_mixed_folder_trains_and_reports_what_was_changed(folder):
    write_image(folder / "down" / "large.JPG", make_images(2, side=40)[0][1])
    write_image(folder / "down" / "clear.png", np.zeros((4, 16, 16), np.uint8))
    write_image(folder / "loose.png", IMAGES[0] // 2)
    for name in (".DS_Store", "Thumbs.db", "._00.png", "notes.txt"):
        (folder / "down" / name).write_bytes(b"not an image")
    model = quick_images().fit(folder)
    assert (model.n_train_, list(model.classes_)) == (len(IMAGES) + 2, KINDS)
    assert dict(zip(model.notes_["where"], model.notes_.reason, strict=True)) == {
        "down/notes.txt": "skipped for not being named as an image",
        "down/clear.png": "with transparent parts laid on white",
        "loose.png": "left out for having no label",
        "down/large.JPG": "resized to 16 x 16",
    }


def test_a_photo_is_turned_as_its_camera_recorded(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3
    path = write_image(tmp_path / "turned.png", IMAGES[0], exif=exif)
    np.testing.assert_array_equal(read_picture(path).pixels, IMAGES[0][:, ::-1, ::-1])


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (BANDS.transpose(1, 2, 0), {"planarconfig": "contig", "compression": "zlib"}),
        (BANDS, {"planarconfig": "separate"}),
        (BANDS, {"metadata": None}),
        (BANDS.transpose(1, 2, 0), {}),
        (BANDS, {"byteorder": ">"}),
    ],
)
def test_every_tiff_layout_gives_bands_first(tmp_path, stored, options):
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack", **options)
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif").pixels, BANDS)


def test_a_fourth_band_that_is_called_alpha_is_kept(tmp_path):
    path = write_image(tmp_path / "a.tif", BANDS[:4], photometric="rgb")
    np.testing.assert_array_equal(read_picture(path).pixels, BANDS[:4])


def test_missing_pixels_count_as_the_training_mean(model, tmp_path):
    pixels = IMAGES[0].astype(np.float32)
    pixels[0, 0, :4] = np.nan, np.inf, -5, -5
    path = write_image(tmp_path / "a.tif", pixels, extratags=[(42113, "s", 0, "-5")])
    with pytest.warns(ct.DataNote, match="1 image with missing pixels"):
        inputs = model.prepared_inputs(path)
    np.testing.assert_allclose(inputs[0, 0, 0, :4], IMAGES[:, 0].mean(), rtol=1e-5)
    assert model.predict([pixels * np.nan, IMAGES[0]])[0] is None


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_a_truncated_file_is_named(folder, suffix):
    path = write_image(folder / "down" / f"cut{suffix}", make_images(1, side=64)[0][0])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(ct.InputError, match=f"Cannot read the image .*cut{suffix}"):
        quick_images().fit(folder)


def test_a_file_with_other_bands_is_named(model, folder):
    write_image(folder / "down" / "five.tif", BANDS)
    for call in (quick_images().fit, model.predict):
        with pytest.raises(ct.InputError, match=r"have 3 bands, but 'down/five\.tif' has 5"):
            call(folder)


@pytest.mark.parametrize("array", [IMAGES[0], IMAGES.transpose(0, 2, 3, 1)])
def test_a_new_array_with_other_axes_is_explained(model, array):
    with pytest.raises(ct.InputError, match="even for a single image"):
        model.predict(array)


def claim_size(path, side):
    """Change the header only: decoding the file would fail in another way."""
    if path.suffix == ".tif":
        with tifffile.TiffFile(path, mode="r+b") as tiff:
            for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
                tiff.pages[0].tags[tag].overwrite(side)
        return path
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    return path


def test_a_huge_image_is_refused_from_its_header(model, tmp_path):
    for image in (
        claim_size(write_image(tmp_path / "a.png", IMAGES[0]), 10_000),
        claim_size(write_image(tmp_path / "a.tif", IMAGES[0], metadata=None), 10_000),
        np.broadcast_to(0.0, (1, 3, 10_000, 10_000)),
    ):
        with pytest.raises(ct.InputError, match=r"300,000,000 values, but the limit .* 200,000,"):
            model.predict(image)
    with pytest.raises(ct.InputError, match=r"b\.png.*2500000000 pixels.*limit"):
        model.predict(claim_size(write_image(tmp_path / "b.png", IMAGES[0]), 50_000))


@pytest.mark.parametrize("factor", [100.0, 1 / 255])
def test_other_units_draw_a_warning(model, factor):
    with pytest.warns(ct.ClimatorchWarning, match="Check the units"):
        model.predict(IMAGES * factor)


def test_the_parts_of_a_split_are_not_taken_for_classes(tmp_path):
    for part in ("train", "test"):
        write_folder(tmp_path / part, IMAGES[:3], LABELS[:3])
    with pytest.raises(ct.InputError, match="'test', 'train' look like parts of a split"):
        quick_images().fit(tmp_path)


@pytest.mark.parametrize(
    ("X", "parameters", "message"),
    [
        ("absent", {}, "There is no file or folder 'absent'"),
        ([], {}, "There are no images"),
        (iter(["a.png"]), {}, "cannot be an iterator"),
        (["a.png", None], {}, "Every image needs a path"),
        (pd.DataFrame({"file": ["a.png"]}), {}, "no column 'path'"),
        (IMAGES.reshape(30, -1), {}, r"not \(30, 768\)"),
        (IMAGES.transpose(0, 2, 3, 1), {}, "Put the bands first"),
        (IMAGES[:20], {}, "30 values, but the data has 20 cases"),
        (IMAGES, {"bands": ["a", "b"]}, "2 names, but the images have 3 bands"),
        (IMAGES, {"bands": ["B1", "B01", "B2"]}, "names a band twice"),
        (IMAGES, {"scale": [1, 2]}, "one for each of the images' 3 bands"),
        (IMAGES, {"size": 100_000}, "limit for one image"),
        (IMAGES, {"augment": "zoom"}, "must be one of 'flip', 'rotate', 'shift', 'none'"),
    ],
)
def test_bad_input_names_its_cause(X, parameters, message):
    with pytest.raises(ct.InputError, match=message):
        quick_images(**parameters).fit(X, LABELS)
