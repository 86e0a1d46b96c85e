import zipfile

import numpy as np
import pandas as pd
import pytest

import climatorch as ct

START = "Product code,Bureau of Meteorology station number,Year,Month,Day,"
RAIN = f"""{START}Rainfall amount (millimetres),\
Period over which rainfall was measured (days),Quality
IDCJAC0009,000001,1839,01,01,,,
IDCJAC0009,000001,1839,01,02,0.0,,Y
IDCJAC0009,000001,1839,01,03,,,
IDCJAC0009,000001,1839,01,04,12.4,2,N
IDCJAC0009,000001,1839,01,05,1.5,1,Y
"""
HEAT = f"""{START}Maximum temperature (Degree C),Days of accumulation of maximum temperature,Quality
IDCJAC0010,000001,1839,01,02,31.5,1,Y
"""


@pytest.fixture
def read(tmp_path):
    def read_texts(*texts):
        for position, text in enumerate(texts):
            (tmp_path / f"{position}.csv").write_bytes(text.encode())
        return ct.read_bom([tmp_path / f"{position}.csv" for position in range(len(texts))])

    return read_texts


def test_a_total_over_several_days_is_not_one_days_rain(read):
    with pytest.warns(ct.DataNote, match="1 reading of several days"):
        table = read(RAIN)
    assert table.station.tolist() == ["000001"] * 4
    assert table.date.tolist() == pd.date_range("1839-01-02", periods=4).tolist()
    np.testing.assert_array_equal(table.rain_mm, [0, np.nan, np.nan, 1.5])
    assert table.loc[2, ["rain_multi_day_mm", "rain_days"]].tolist() == [12.4, 2]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + RAIN.replace("\n", "\r\n"),
        RAIN.replace("000001", "1").replace(",0", ",").replace(",.0", ",0"),
        RAIN.replace(",", ";").replace(".", ","),
        "Rain at the farm,,,\n\n" + RAIN + ",,,,,,,\n\n",
    ],
)
def test_files_saved_again_from_a_spreadsheet_read_alike(read, text):
    pd.testing.assert_frame_equal(read(text), read(RAIN))


def test_a_zip_with_its_note_reads_alike(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.writestr("IDCJAC0009_000001_1800_Note.txt", "Notes")
        archive.writestr("IDCJAC0009_000001_1800_Data.csv", RAIN)
    pd.testing.assert_frame_equal(ct.read_bom(tmp_path / "download.zip"), read(RAIN))


def test_stations_stack_and_variables_join(read):
    table = read(RAIN, HEAT, RAIN.replace("000001", "000002"))
    assert table.station.value_counts().tolist() == [4, 4]
    assert table.loc[0, ["rain_mm", "max_temp_c"]].tolist() == [0, 31.5]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([RAIN.replace("1.5", "T")], r"Line 6 of '0\.csv' has 'T'"),
        ([RAIN.replace("01,05", "02,30")], "'1839-2-30'"),
        ([RAIN, RAIN.replace("1.5", "2")], "differing rows for 1839-01-05"),
        (["date,rain\n"], "not a daily file"),
    ],
)
def test_a_bad_file_names_its_fault(read, texts, message):
    with pytest.raises(ct.InputError, match=message):
        read(*texts)


def test_a_file_without_readings_is_named(read):
    with pytest.raises(ct.InputError, match=r"'1\.csv' has no readings"):
        read(RAIN, RAIN.splitlines()[0])


@pytest.mark.parametrize("word", ["n/a", "NA", "N/A"])
def test_a_word_for_missing_is_missing(read, word):
    table = read(
        RAIN.replace("01,05,1.5,1,Y", f"01,05,{word},{word},\nIDCJAC0009,1,1839,01,06,3,1,Y")
    )
    np.testing.assert_array_equal(table.rain_mm, [0, np.nan, np.nan, np.nan, 3])
