"""From points and rasters to maps."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
import xarray as xr
from image_helpers import quick_images
from scene_helpers import (
    CLASSES,
    CORNER,
    CRS,
    DATES,
    NAMES,
    curves,
    labelled_points,
    write_raster,
    write_stack,
)

import climatorch as ct
from climatorch.jobs.cases.maps import mapping, scene
from climatorch.jobs.series.student import Student
from climatorch.scores.areas import area_tables

VALUES, POINTS = curves(CLASSES).astype("f4"), labelled_points()
ROLES = {"value": ["ndvi", "mir"], "key": "sample", "index": "time", "random_state": 0}
pytestmark = pytest.mark.xdist_group("maps")


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    return ct.read_field(write_stack(tmp_path_factory.mktemp("cube"), VALUES), lazy=True)


@pytest.fixture(scope="module")
def model(cube):
    return ct.SeriesClassifier(**ROLES).fit(ct.sample_field(cube, POINTS), "label")


def read(path):
    with rasterio.open(path) as file:
        return file.read()


def test_points_in_any_crs_get_their_own_pixel_and_dates(cube):
    series = ct.sample_field(cube, POINTS)
    np.testing.assert_array_equal(
        series.mir, VALUES[1, series.time.dt.month - 1, series.row, series.column]
    )
    projected = pd.DataFrame(
        {
            "x": [CORNER[0] + 250, 0],
            "y": CORNER[1] - 1,
            "from": "2020-03-01",
            "to": ["2020-05-01", None],
        }
    )
    with pytest.warns(ct.DataNote, match="1 point left out for lying outside the raster"):
        found = ct.sample_field(cube, projected, crs=CRS)
    np.testing.assert_array_equal(found.ndvi, VALUES[0, 2:5, 0, 2])
    for points, message in [
        (projected, "Give `crs`"),
        (POINTS.assign(lon=0), "None of the 90"),
        (POINTS[["label"]], "`lon` and `lat`"),
    ]:
        with pytest.raises(ct.InputError, match=message):
            ct.sample_field(cube, points)


def test_a_polygon_gives_the_pixels_whose_centres_it_holds(cube):
    x, y = CORNER
    shapes = [
        shapely.box(x + 20, y - 180, x + 320, y - 20),
        shapely.box(x + 510, y - 20, x + 520, y - 10).wkt,
    ]
    found = ct.sample_field(cube, pd.DataFrame({"geometry": shapes, "label": ["a", "b"]}), crs=CRS)
    first = found[found.time == DATES[0]]
    assert first.polygon.tolist() == [1] * 6 + [2]
    np.testing.assert_array_equal(first.ndvi, [*VALUES[0, 0, :2, :3].ravel(), VALUES[0, 0, 0, 5]])


def test_the_map_is_a_cog_on_the_sources_grid_with_names_colours_and_chances(
    model, cube, tmp_path, monkeypatch
):
    monkeypatch.setattr(scene, "MOST_PIXELS", 500)
    result = model.predict_map(cube, tmp_path / "map.tif")
    assert isinstance(model.predictor_, Student)
    with rasterio.open(result.path) as file:
        np.testing.assert_array_equal(file.read(1), CLASSES + 1)
        assert (file.crs, file.nodata, file.xy(0, 0, offset="ul")) == (CRS, 0, CORNER)
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert file.tags()["CLASS_2"] == NAMES[1]
        assert bytes(file.colormap(1)[3][:3]).hex() == result.classes.colour[2][1:].lower()
    with rasterio.open(tmp_path / "map_probabilities.tif") as file:
        chances = file.read()[:, POINTS.row, POINTS.column].T * file.scales
    np.testing.assert_allclose(
        chances, model.predict_proba(ct.sample_field(cube, POINTS)), atol=0.0021
    )
    np.testing.assert_allclose(
        result.classes.mapped_km2, np.bincount(CLASSES.ravel()) / 100, rtol=1e-3
    )
    assert sorted(one.name for one in tmp_path.iterdir()) == [
        "map.tif",
        "map.tif.aux.xml",
        "map_probabilities.tif",
    ]
    assert [text.get_text() for text in ct.plot(result).axes[0].get_legend().texts] == list(NAMES)


@pytest.mark.parametrize("suffix", ["tif", "nc"])
def test_a_field_in_degrees_keeps_north_up(model, suffix, tmp_path):
    lat, lon = 50 - np.arange(30) / 4, np.arange(40) / 4 - 20
    coords = {"time": DATES, "lat": lat, "lon": lon}
    field = xr.Dataset(
        {name: xr.DataArray(one, coords) for name, one in zip(("NDVI", "mir"), VALUES, strict=True)}
    )
    result = model.predict_map(field, tmp_path / f"map.{suffix}")
    found = ct.read_field(result.path, "class" if suffix == "nc" else None)
    np.testing.assert_array_equal(found.sel(lat=lat, lon=lon % 360), CLASSES + 1)
    assert result.classes.mapped_km2.sum() == pytest.approx(640_000, rel=0.01)


def test_clouds_are_filled_as_in_predict_and_hopeless_pixels_are_no_data(model, tmp_path):
    cloudy = np.where(np.random.default_rng(0).random(VALUES.shape[1:]) < 0.15, np.nan, VALUES)
    cloudy[:, :, 0, :2], cloudy[:, 2:, 1, 0] = np.nan, np.nan
    cube = ct.read_field(write_stack(tmp_path / "in", cloudy))
    codes = read(model.predict_map(cube, tmp_path / "map.tif").path)[0]
    assert not codes[[0, 0, 1], [0, 1, 0]].any()
    assert (codes == CLASSES + 1).mean() > 0.98
    chances = read(tmp_path / "map_probabilities.tif")[:, POINTS.row, POINTS.column].T / 250
    expected = model.predict_proba(ct.sample_field(cube, POINTS)).to_numpy()
    np.testing.assert_allclose(np.where(chances > 1, np.nan, chances), expected, atol=0.0021)


def test_other_storage_is_matched(model, tmp_path):
    stored = (1e4 * VALUES[::-1]).astype("i2")
    cube = ct.read_field(write_stack(tmp_path / "in", stored, ("MOD_MIR", "MOD_NDVI")))
    with pytest.warns(ct.DataNote, match="2 bands divided by 10,000"):
        np.testing.assert_array_equal(
            model.predict_map(cube, tmp_path / "map.tif").values, CLASSES + 1
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda cube: cube.assign_coords(variable=["red", "ndvi"]),
            "reads 'mir', 'ndvi', but the raster has 'red', 'ndvi'",
        ),
        (lambda cube: cube * 100, "typically .* but in training it ran from"),
        (lambda cube: cube[:5], "has 5 dates from 2020-01-01 .* series of 12 steps"),
        (
            lambda cube: cube.assign_coords(time=pd.date_range("2020", periods=12)),
            "time step of 1 day",
        ),
        (
            lambda cube: xr.concat([cube, cube.assign_coords(time=DATES.shift(12))], "time"),
            "Choose the dates",
        ),
    ],
)
def test_what_cannot_be_matched_shows_both_sides_and_writes_nothing(
    model, cube, change, message, tmp_path
):
    with pytest.raises(ct.InputError, match=message):
        model.predict_map(change(cube).assign_attrs(cube.attrs), tmp_path / "map.tif")
    assert not list(tmp_path.iterdir())


def test_a_stopped_run_leaves_the_old_map_and_resumes(model, cube, tmp_path, monkeypatch):
    path, painted, calls = tmp_path / "map.tif", mapping._painted, []
    path.write_text("old")

    def stopping(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return painted(*arguments)

    monkeypatch.setattr(scene, "MOST_PIXELS", 400)
    monkeypatch.setattr(mapping, "_painted", stopping)
    with pytest.raises(KeyboardInterrupt):
        model.predict_map(cube[..., ::-1].assign_coords(x=cube.x), path)
    calls.clear()
    with pytest.raises(KeyboardInterrupt):
        model.predict_map(cube, path)
    assert path.read_text() == "old"
    with pytest.warns(ct.DataNote, match="2 chunks taken from a run that was stopped"):
        model.predict_map(cube, path)
    np.testing.assert_array_equal(read(path)[0], CLASSES + 1)
    assert len(calls) == 4


def test_a_regressor_maps_its_number_with_bounds(cube, tmp_path):
    series = ct.sample_field(cube, POINTS).assign(
        height=lambda rows: 10.0 * CLASSES[rows.row, rows.column] + rows.row % 3
    )
    regressor = ct.SeriesRegressor(**ROLES).fit(series, "height")
    result = regressor.predict_map(cube, tmp_path / "map.tif")
    np.testing.assert_allclose(
        read(result.path)[:, POINTS.row, POINTS.column].T,
        regressor.predict_interval(series),
        atol=2e-3,
    )
    assert ct.plot(result).axes[0].has_data()


def test_an_image_model_maps_a_scene_alike_in_any_chunks(tmp_path, monkeypatch):
    rng, classes = np.random.default_rng(0), CLASSES.repeat(2, 0).repeat(2, 1)
    images = (
        np.eye(3)[np.arange(60) % 3][..., None, None] * 150 + rng.uniform(0, 60, (60, 3, 8, 8))
    ).astype("u1")
    model = quick_images(ct.net_linear(), 20).fit(images, NAMES[np.arange(60) % 3])
    pixels = (np.eye(3)[classes].transpose(2, 0, 1) * 150 + rng.uniform(1, 60, (3, 60, 80))).astype(
        "u1"
    )
    pixels[:, 40:, 70:] = 0
    field = ct.read_field(write_raster(tmp_path / "scene.tif", pixels, nodata=0))
    whole = model.predict_map(field, tmp_path / "whole.tif").values
    assert np.isnan(whole[40:, 70:]).all()
    assert (whole == classes + 1)[:, :70].mean() > 0.95
    monkeypatch.setattr(scene, "MOST_PIXELS", 50)
    np.testing.assert_array_equal(model.predict_map(field, tmp_path / "parts.tif").values, whole)
    with pytest.raises(ct.InputError, match="but the raster has"):
        model.predict_map(field[:2], tmp_path / "map.tif")


def test_areas_are_those_of_olofssons_worked_example():
    counts = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    overall, classes = area_tables(
        counts, 0.09 * np.array([200_000, 150_000, 3_200_000, 6_450_000])
    )
    np.testing.assert_allclose(classes.area_km2, [21_158, 11_686, 285_770, 581_386], atol=1)
    np.testing.assert_allclose(
        classes.area_km2_high - classes.area_km2, [6158, 3756, 15_510, 16_282], atol=1
    )
    assert overall.iloc[0].round(2).tolist() == [0.95, 0.93, 0.96, 640]
    assert classes.recall.round(2).tolist() == [0.75, 0.85, 0.93, 0.96]


def test_reference_points_correct_the_areas(model, cube, tmp_path):
    points = labelled_points(400, 1)
    points["label"] = points.label.mask((points.label == "water") & (points.row % 2 == 0), "sand")
    result = model.predict_map(cube, tmp_path / "map.nc", reference=points)
    rows = result.classes.set_index("class")
    assert rows.area_km2_low["sand"] < rows.mapped_km2["water"] / 2 < rows.area_km2_high["sand"]
    assert (
        result.accuracy.accuracy_low.item()
        < 1 - (CLASSES == 2).mean() / 2
        < result.accuracy.accuracy_high.item()
    )


def test_real_stacks_go_from_files_to_a_map(shared, tmp_path):
    folder = shared / "data/landcover"
    series = pd.read_csv(folder / "sinop/samples.csv.gz")
    model = ct.SeriesClassifier(value="ndvi", key="sample", index="date", random_state=0).fit(
        series, "label"
    )
    checked = pd.read_csv(folder / "sinop/check_points.csv")
    result = model.predict_map(
        ct.read_field(folder / "sinop/*.jp2"), tmp_path / "sinop.tif", reference=checked
    )
    assert result.accuracy.accuracy.item() > 0.6
    cube = ct.read_field(folder / "cropland/*.tif", dates=folder / "cropland/dates.txt")
    points = pd.read_csv(folder / "cropland/samples.csv")
    model = ct.SeriesClassifier(
        value=["ndvi", "evi", "mir"], key="sample", index="time", random_state=0
    )
    model.fit(ct.sample_field(cube, points), "label")
    for year in (2011, 2012):
        period, known = (f"{year}-09", f"{year + 1}-08"), points[points["from"] == f"{year}-09-01"]
        result = model.predict_map(cube, tmp_path / "crops.tif", time=period, reference=known)
        assert result.classes.precision.min() > 0.9
