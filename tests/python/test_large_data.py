import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from field_helpers import make_field, written
from helpers import LONG
from pandas.testing import assert_frame_equal

import climatorch as ct
from climatorch.features.streaming import PROBED_SERIES

FIELD, INDEX = make_field(120)
MEAN = {"mean": np.mean}


@pytest.fixture(params=["netcdf", "zarr", "files"])
def stored(request, tmp_path):
    """North to south, as most reanalyses are."""
    field = FIELD.isel(lat=slice(None, None, -1))
    if request.param == "zarr":
        field.chunk(time=50, lon=4).to_zarr(tmp_path / "sst.zarr", consolidated=False)
        return tmp_path / "sst.zarr"
    if request.param == "netcdf":
        return written(field, tmp_path / "sst.nc", encoding={"sst": {"chunksizes": (7, 2, 9)}})
    written(field[:60], tmp_path / "1.nc")
    written((field[60:] + 273.15).assign_attrs(units="K"), tmp_path / "2.nc")
    return tmp_path / "*.nc"


def test_a_lazy_field_is_the_same_field(stored):
    lazy = ct.read_field(stored, lazy=True, lon=(170, 230))
    assert lazy.chunks is not None
    xr.testing.assert_identical(lazy.compute(), ct.read_field(stored, lon=(170, 230)))
    xr.testing.assert_allclose(ct.crop_field(lazy), ct.crop_field(FIELD, lon=(170, 230)), atol=1e-4)


def test_every_cell_gets_the_features_of_its_series(stored, tmp_path):
    with pytest.warns(ct.DataNote, match="1 cell left out"):
        parts = ct.stream_features(stored, tmp_path / "out", "catch24", chunk_size=8)
    assert parts.n_series.max() <= 8
    found = pd.read_parquet(tmp_path / "out").set_index("cell").sort_index()
    panel = ct.field_panel(ct.read_field(stored))
    expected = ct.extract_features(panel, "catch24", value="sst", key="cell", index="time")
    assert_frame_equal(found.drop(columns=["lat", "lon"]), expected)
    assert found.attrs == expected.attrs


def test_members_variables_absent_steps_and_fill_values_stream(tmp_path):
    field = xr.concat([FIELD, FIELD + 1], "member").assign_coords(member=["a", "b"])
    field[1, 7, 2, 2] = -9999
    both = xr.Dataset({"sst": field, "air": field * 0 + FIELD}).drop_isel(time=[20])
    lazy = ct.read_field(written(both, tmp_path / "both.nc"), ["sst", "air"], lazy=True)
    with pytest.warns(ct.DataNote) as caught:
        ct.stream_features(
            lazy, tmp_path / "out", None, features={"n": len, "low": min}, chunk_size=1
        )
    said = "\n".join(str(note.message) for note in caught)
    assert "Undeclared fill values of 'sst'" in said
    assert "89 missing values of 'sst' interpolated" in said
    found = pd.read_parquet(tmp_path / "out")
    assert found.member.value_counts().to_dict() == {"a": 44, "b": 44}
    assert set(found.user_air_n) == {120}
    assert found.user_sst_low.min() > 0


@pytest.mark.parametrize("partitions", [None, ["state"], ["station"]])
def test_a_parquet_data_set_in_any_order_streams(long_frame, tmp_path, partitions):
    shuffled = long_frame.sample(frac=1, random_state=0).astype({"station": "category"})
    shuffled.to_parquet(tmp_path / "rain", partition_cols=partitions, index=False)
    parts = ct.stream_features(
        tmp_path / "rain", tmp_path / "out", "catch22", chunk_size=25, **LONG
    )
    assert parts.n_series.tolist() == [25, 25, 10]
    found = pd.read_parquet(tmp_path / "out").set_index("station")
    assert_frame_equal(found, ct.extract_features(long_frame, "catch22", **LONG))


def test_a_stopped_run_resumes_without_redoing_chunks(stored, tmp_path):
    seen = []

    def run(stop_at):
        def mean(series):
            if len(seen) == stop_at:
                raise KeyboardInterrupt
            seen.append(series.mean())
            return seen[-1]

        return ct.stream_features(
            stored, tmp_path / "out", None, features={"m": mean}, chunk_size=9, n_jobs=1
        )

    with pytest.raises(KeyboardInterrupt):
        run(20)
    seen.clear()
    parts = run(None)
    assert parts.resumed.any()
    assert len(seen) == parts.n_series[~parts.resumed].sum() + PROBED_SERIES
    found = pd.read_parquet(tmp_path / "out")
    assert found.cell.nunique() == len(found) == 44
    (tmp_path / "out/part-000001.parquet").unlink()
    assert np.flatnonzero(~run(None).resumed).tolist() == [1]


def test_another_job_never_mixes_with_a_folder(tmp_path, long_frame):
    def run(source, folder="out", **options):
        ct.stream_features(source, tmp_path / folder, None, features=MEAN, **options)

    run(FIELD)
    with pytest.raises(ct.InputError, match="differs in 'z_score'"):
        run(FIELD, z_score=True)
    with pytest.raises(ct.InputError, match="differs in 'source or chunk_size'"):
        run(FIELD + 1)
    run(written(FIELD, tmp_path / "sst.nc"), "file")
    with pytest.raises(ct.InputError, match="differs in 'source or chunk_size'"):
        run(written(FIELD + 1, tmp_path / "sst.nc"), "file")
    with pytest.raises(ct.InputError, match="holds other files"):
        run(FIELD, ".")
    long_frame.to_parquet(table := tmp_path / "rain.parquet")
    with pytest.raises(ct.InputError, match="Name the `value`, `key` and `index` among"):
        run(table)
    with pytest.raises(ct.InputError, match="no column 'snow'"):
        run(table, **LONG | {"value": "snow"})
    with pytest.raises(ct.InputError, match="use extract_features"):
        run(long_frame, **LONG)


@pytest.mark.parametrize("model", ["cnn", "auto"])
def test_a_model_learns_the_same_from_disk(model, tmp_path, monkeypatch):
    field = xr.concat([FIELD, FIELD + 0.1], "member").assign_coords(member=[1, 2])
    field[0, 30], field[1, 40, 1, 1] = np.nan, np.nan
    training = ct.train_options(epochs=2, batch_size=16)
    estimator = ct.FieldRegressor(1, window=2, model=model, training=training, random_state=0)
    held = ct.evaluate(estimator, field, INDEX)
    # Just too little for the whole field, so that "auto" samples its maps.
    monkeypatch.setattr("climatorch.core.memory.budget", lambda: field.nbytes - 1)
    lazy = ct.read_field(written(field, tmp_path / "sst.nc"), lazy=True).chunk(time=50, lon=4)
    streamed = ct.evaluate(estimator, lazy, INDEX)
    assert streamed.model.notes_.reason.str.contains("memory holds").any() == (model == "auto")
    tolerance = 0.15 if model == "auto" else 1e-4
    assert_frame_equal(streamed.predictions, held.predictions, atol=tolerance)
    assert_frame_equal(held.model.predict(lazy), held.model.predict(field), atol=1e-4)


@pytest.mark.parametrize("model", ["linear", "auto"])
def test_training_holds_a_small_part_of_a_lazy_field(model, monkeypatch):
    import dask.array as da

    monkeypatch.setenv("CLIMATORCH_MEMORY_MB", "8")
    values = da.random.default_rng(0).random((480, 200, 200), np.float32, chunks=(6, -1, -1))
    dates, degrees = pd.date_range("1980", periods=480, freq="MS"), np.arange(200) / 10
    field = xr.DataArray(values, {"time": dates, "lat": degrees, "lon": degrees})
    estimator = ct.FieldRegressor(1, window=1, model=model, training=ct.train_options(epochs=1))
    estimator.fit(FIELD, INDEX)
    tracemalloc.start()
    try:
        estimator.fit(field, pd.Series(np.sin(np.arange(480)), dates))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < field.nbytes / 3
