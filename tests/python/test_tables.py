import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import LONG
from hypothesis import given
from hypothesis import strategies as st

import climatorch as ct
from climatorch.core.columns import columns_to_frame, frame_to_columns
from climatorch.core.notes import Notes
from climatorch.io.long_table import LongTable
from climatorch.samples.cases.series import fill_gaps


def panel_of(times, values=None, notes=None):
    values = np.arange(len(times), dtype=float) if values is None else values
    table = LongTable(pd.DataFrame({"t": times, "x": values}), None)
    return table.panel(["x"], "t", notes or Notes())


def stamps_of(panel):
    return panel.axis.stamps(panel.starts[0] + np.arange(panel.lengths[0]) * panel.step)


@pytest.mark.parametrize(
    ("times", "step", "period"),
    [
        (pd.date_range("1839-01-01", periods=30, freq="MS"), "1 month", 12),
        (pd.date_range("2000-01-31", periods=30, freq="ME"), "1 month", 12),
        (pd.date_range("2000-01-01", periods=30, freq="QS"), "3 months", 4),
        (pd.date_range("2000-01-01", periods=30, freq="YS"), "1 year", 7),
        (pd.date_range("2000-01-01", periods=30, freq="28D"), "4 weeks", 7),
        (pd.date_range("2021-03-20 09:00", periods=30, tz="Europe/Berlin"), "1 day", 7),
        (pd.date_range("2021-10-30", periods=72, freq="h", tz="Europe/Berlin"), "1 hour", 24),
        (pd.date_range("2020-01-01", periods=30, freq="10min"), "10 minutes", 144),
        (pd.Index(np.arange(5, 65, 2)), "2", 7),
    ],
)
def test_regular_times_have_no_gaps_and_come_back_unchanged(times, step, period):
    panel = panel_of(times)
    assert (str(panel.axis), panel.axis.feature_period()) == (step, period)
    assert list(stamps_of(panel)) == list(times)


def test_rounded_decimal_years_are_regular():
    panel = panel_of(np.round(1990 + np.delete(np.arange(240), 7) / 12, 3))
    assert np.flatnonzero(np.isnan(panel.values)).tolist() == [7]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M:%S", "%m/%d/%Y %H:%M"])
def test_text_times_are_parsed(spelling):
    times = pd.date_range("2016-12-01", periods=60, freq="12h")
    assert list(stamps_of(panel_of(times.strftime(spelling)))) == list(times)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["01/02/2016", "01/03/2016"], "day and month could be swapped, as in '01/02/2016'"),
        (["2016-01-01", "soon"], "'soon', which cannot be read"),
        (["2016-01-01", None], "has no time in 1 row"),
        ([0, 10, 20, 30, 33, 40, 50, 60, 70, 80, 90, 100], "The time 33 does not lie on .* of 10"),
        ([1, 2, 2, 3], "The time 2 occurs more than once.*'x': 1 and 2"),
        ([1, 2, 3, 4, 10**9], "999,999,995 missing steps of 1; the limit is 2,000,000"),
    ],
)
def test_unusable_times_name_their_cause(times, message):
    with pytest.raises(ct.InputError, match=message):
        panel_of(times)


def test_an_identical_row_is_dropped_and_counted():
    notes = Notes()
    assert panel_of([1, 2, 2, 3], [5, 6, 6, 7], notes).values.ravel().tolist() == [5, 6, 7]
    assert notes.lines() == ["1 row dropped for repeating an earlier row."]


@pytest.mark.parametrize("code", [-9999, -999.9, np.float32(-999.9), 9.97e36, np.inf, -np.inf])
def test_missing_codes_are_missing_and_reported(code):
    notes = Notes()
    panel = panel_of([1, 2, 3], [4.0, code, 6.0], notes)
    np.testing.assert_array_equal(panel.values.ravel(), [4, np.nan, 6])
    assert notes.table()["count"].tolist() == [1]


def test_a_code_among_similar_values_is_a_value():
    assert panel_of([1, 2, 3], [-1001, -999, -997]).values.ravel().tolist() == [-1001, -999, -997]


@pytest.mark.parametrize("text", ["1,5", "T"])
def test_numbers_stored_as_text_show_the_first_such_value(text):
    with pytest.raises(ct.InputError, match=f"Column 'x' .* such as '{text}'"):
        panel_of([1, 2, 3], ["0.5", text, "2"])


@given(st.sets(st.integers(0, 29), max_size=8))
def test_absent_rows_and_missing_values_are_alike(missing):
    values = np.where(np.isin(np.arange(30), list(missing)), np.nan, np.arange(30.0))
    present = np.flatnonzero(~np.isnan(values))
    with_nan = fill_gaps(panel_of(np.arange(30), values), Notes())
    without_rows = fill_gaps(panel_of(present, values[present]), Notes())
    np.testing.assert_allclose(with_nan.values.ravel(), np.arange(present[0], present[-1] + 1))
    np.testing.assert_array_equal(with_nan.values, without_rows.values)
    assert with_nan.starts == without_rows.starts


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.set_index(["station", "month"]),
        lambda frame: frame.assign(month=frame.month.dt.to_period("M")),
        lambda frame: frame.assign(month=frame.month.dt.date),
        lambda frame: frame.astype({"station": "category"}),
    ],
)
def test_other_kinds_of_frame_give_the_same_features(long_frame, convert):
    expected = ct.extract_features(long_frame, "catch24", **LONG)
    found = ct.extract_features(convert(long_frame), "catch24", **LONG)
    np.testing.assert_array_equal(found, expected)
    assert list(found.index) == list(expected.index)


def test_columns_survive_as_plain_arrays():
    frame = pd.DataFrame(
        {
            "number": [0.5, np.nan],
            "integer": pd.array([7, None], dtype="Int64"),
            "large": [2**60 + 1, 3],
            "logical": pd.array([True, None]),
            "text": ["NA", None],
            "factor": pd.Categorical(["é", None], ["z", "é"]),
            "date": pd.to_datetime(["1839-01-01", None]).as_unit("us"),
            "time": pd.date_range(
                "2021-03-28", periods=2, freq="5h", tz="Europe/Berlin", unit="us"
            ),
        }
    )
    pd.testing.assert_frame_equal(columns_to_frame(frame_to_columns(frame)), frame)


def test_a_model_calendar_runs_through_a_forecast_and_a_slip_is_no_calendar():
    cftime = pytest.importorskip("cftime")
    dates = cftime.num2date(np.arange(778), "days since 2000-01-01", "360_day")
    table = pd.DataFrame({"time": [f"{date:%Y-%m-%d}" for date in dates], "x": np.arange(778) % 5})
    model = ct.Forecaster("x", "time", window=10, horizon=3, model="linear", random_state=0)
    result = ct.evaluate(model, table)
    assert result.notes.empty
    assert result.model.predict(table).time.tolist() == ["2002-02-29", "2002-02-30", "2002-03-01"]
    assert result.model.predict(table[-20:]).time.iloc[-1] == "2002-03-01"
    real = pd.date_range("2001", periods=778).strftime("%Y-%m-%d")
    with pytest.raises(ct.InputError, match="'2001-02-29', which cannot be read"):
        model.fit(table.assign(time=real.where(real != "2001-03-01", "2001-02-29")))
