"""Years and months as times, and how fine an input's times are."""

import numpy as np
import pandas as pd
import pytest

from spatialfocus.reading import ReadOptions, open_rows
from tests.reading.samples import table_of

ROWS = pd.DataFrame({"query": ["a", "b", "c"], "lat": 1, "lon": 2})
YEARS, MONTHS = ["1880", "1970", "2012"], ["1999-12", "2000-01", "2012-03"]
DAYS = ["1999-12-01", "2000-01-01", "2012-03-15"]
PARTS = {"year": [1999, 2000, 2012], "month": [12, 1, 3]}


@pytest.mark.parametrize(
    ("columns", "unit", "expected"),
    [
        ({"Year": [1880, 1970, 2012]}, "year", YEARS),
        ({"year": [1880.0, 1970.0, 2012.0]}, "year", YEARS),
        ({"date": YEARS}, "year", YEARS),
        ({"date": ["1990-01-01", "1991-01-01", "2012-01-01"]}, "year", ["1990", "1991", "2012"]),
        (PARTS, "month", MONTHS),
        (PARTS | {"month": ["December", "jan", "Mar."]}, "month", MONTHS),
        (PARTS | {"month": MONTHS}, "month", MONTHS),
        ({"month": [199912, 200001, 201203]}, "month", MONTHS),
        ({"month": ["Dec 1999", "January 2000", "Mar-2012"]}, "month", MONTHS),
        ({"month": pd.to_datetime(MONTHS)}, "month", MONTHS),
        (PARTS | {"day": [1, 1, 15]}, "day", DAYS),
        (PARTS | {"date": DAYS}, "day", DAYS),
    ],
)
def test_dates_keep_their_day_and_tell_their_unit(columns, unit, expected, save):
    table = ROWS.assign(**columns)
    for source in (table, save(table.to_csv())):
        rows = open_rows(source, ReadOptions(timezone="Asia/Tokyo"))
        assert (rows.time_unit, rows.dates_only) == (unit, True)
        assert table_of(rows)["time"].tolist() == np.array(expected, "M8[s]").astype(int).tolist()


def test_folders_of_year_month_day_and_hour(save, tmp_path):
    save(ROWS.to_csv(), "year=2024/month=03/day=05/hour=07/part.csv")
    rows = open_rows(tmp_path)
    assert rows.time_unit == "hour"
    assert set(table_of(rows)["time"]) == {pd.Timestamp("2024-03-05 07:00").timestamp()}


@pytest.mark.parametrize("columns", [{"month": [1, 2, 3]}, {"month": "May"}, {"year": [9, 10, 11]}])
def test_a_month_without_its_year_is_no_time(columns):
    assert open_rows(ROWS.assign(**columns)).time_unit is None


def test_one_odd_month_does_not_turn_months_into_years():
    rows = open_rows(ROWS.assign(year=2020, month=["２", "3.0e0", "#REF!"]))
    assert table_of(rows)["time"].astype("M8[s]").dt.month.tolist() == [2, 3]


def test_years_can_be_sliced_named_or_ignored():
    table = ROWS.assign(year=YEARS)
    assert table_of(open_rows(table, ReadOptions(since="1970", until="2012")))["text"].tolist() == [
        "b"
    ]
    assert not open_rows(table, ReadOptions(time_column="none")).has_time
    assert open_rows(ROWS.assign(born=YEARS), ReadOptions(time_column="born")).time_unit == "year"
