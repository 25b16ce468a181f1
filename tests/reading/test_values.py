"""The parsers of times, numbers, points and URLs, against the standard library's writers."""

import datetime
import ipaddress
import math
from urllib.parse import quote, quote_plus, urlencode

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spatialfocus.reading import geoip
from spatialfocus.reading.points import read_points
from spatialfocus.reading.times import Clock
from spatialfocus.reading.urls import from_urls
from spatialfocus.reading.values import to_amounts, to_degrees
from spatialfocus.runtime.errors import InputError
from spatialfocus.text.utf8 import utf8_buffers
from tests.reading.samples import read
from tests.refusals import refused

seeded = settings(derandomize=True, deadline=None, max_examples=40)
INSTANTS = st.lists(st.integers(200_000_000, 2_500_000_000), min_size=1, max_size=5)
WITH_OFFSET = ["%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%d %H:%M:%S.%f %z", "%d/%b/%Y:%H:%M:%S %z"]
WITH_OFFSET += ["%a %b %d %H:%M:%S %z %Y", "%a, %d %b %Y %H:%M:%S %z", "%Y%m%dT%H%M%S%z"]
WITH_OFFSET += ["%B %d, %Y %I:%M:%S %p GMT%z", "%Y/%m/%d %H:%M:%S%z", "%d.%m.%Y, %H:%M:%S %z"]


def times_of(values, **options):
    frame = pd.DataFrame({"query": "a", "lat": 1, "lon": 2, "time": values})
    return [str(np.datetime64(time, "s")) for time in read(frame, **options)["time"]]


@pytest.mark.parametrize("layout", WITH_OFFSET)
@settings(seeded, max_examples=12)
@given(INSTANTS, st.integers(-48, 56))
def test_times_with_offsets(layout, instants, quarters):
    zone = datetime.timezone(datetime.timedelta(minutes=15 * quarters))
    texts = [datetime.datetime.fromtimestamp(at, zone).strftime(layout) for at in instants]
    clock = Clock("time", timezone="Asia/Tokyo", date_order="dmy")
    assert clock.seconds(pa.array(texts)).tolist() == instants
    assert clock.seconds(pa.array([*texts, "junk"]))[:-1].tolist() == instants


@seeded
@given(INSTANTS, st.sampled_from([1, 10**3, 10**6, 10**9]))
def test_unix_times_in_any_unit(instants, unit):
    ticks = pa.array([(at + 1) * unit - 1 for at in instants])
    for values in (ticks, ticks.cast(pa.string())):
        assert Clock("time").seconds(values).tolist() == instants


@seeded
@given(st.lists(st.text("0123456789:/-+., eE°'é", max_size=24), min_size=1, max_size=20))
def test_parsers_survive_any_text(texts):
    values = pa.array(texts)
    results = [to_degrees(values)]
    results += [to_amounts(values, ",", "count"), *read_points(values)]
    assert [len(result) for result in results] == [len(texts)] * 4
    try:
        assert len(Clock("time").seconds(values)) == len(texts)
    except InputError as error:
        assert "--date-order" in str(error) or "--timezone" in str(error)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2024-03-15", "2024-03-15T00:00:00"),
        (20240315, "2024-03-15T00:00:00"),
        ("2024031509", "2024-03-15T09:00:00"),
        (20240315090807, "2024-03-15T09:08:07"),
        ("2024-03-15 09", "2024-03-15T09:00:00"),
        ("2024-03", "2024-03-01T00:00:00"),
        ("2024-03-15 09:08:07 UTC", "2024-03-15T09:08:07"),
        ("3/15/24 12:05 AM", "2024-03-15T00:05:00"),
        ("15-Mar-24", "2024-03-15T00:00:00"),
        (pd.Period("2024-03-15"), "2024-03-15T00:00:00"),
        (45366.25, "2024-03-15T06:00:00"),
        (datetime.date(2024, 3, 15), "2024-03-15T00:00:00"),
    ],
)
def test_times_without_offsets_are_utc(value, expected):
    assert times_of([value]) == [expected]


def test_timezone_follows_summer_time_and_leaves_offsets_alone():
    local = ["2024-01-15 12:00", "2024-07-15 12:00", "2024-07-15T12:00Z", "2024-11-03 01:30"]
    assert times_of(local, timezone="America/New_York") == [
        "2024-01-15T17:00:00",
        "2024-07-15T16:00:00",
        "2024-07-15T12:00:00",
        "2024-11-03T05:30:00",
    ]


def test_day_and_month_are_told_apart_by_any_row_or_asked_for():
    assert times_of(["01/02/2024"] * 6000 + ["13/02/2024"])[0] == "2024-02-01T00:00:00"
    assert times_of(["01/02/2024", "01/13/2024"])[0] == "2024-01-02T00:00:00"
    assert times_of(["01/02/2024"], date_order="dmy") == ["2024-02-01T00:00:00"]
    for dates in (["01/02/2024"], ["13/02/2024", "02/13/2024"]):
        with refused("--date-order"):
            times_of(dates)


@pytest.mark.parametrize(
    ("value", "flag"),
    [
        ("1.71E+09", "--time-column"),
        ("10:15", "--time-column"),
        ("2024-03-15 10:15 CST", "--timezone"),
    ],
)
def test_times_that_lost_their_meaning_are_refused(value, flag):
    with refused(flag):
        times_of([value])


@seeded
@given(st.floats(-180, 180))
def test_degrees_and_points_in_any_form(value):
    minutes, seconds = divmod(round(abs(value) * 3600, 3), 60)
    angle = f"{minutes // 60:.0f}°{minutes % 60:.0f}'{seconds:.3f}\"{'EW'[value < 0]}"
    forms = [repr(value), f" {value:.7f}".replace(".", ","), angle]
    assert to_degrees(pa.array(forms)) == pytest.approx([value] * 3, abs=1e-6)
    points = [f"POINT({value} 5)", f'["{value}", "5"]', f"{value},5", f"POINT Z ({value} 5 9)"]
    assert np.column_stack(read_points(pa.array(points))).tolist() == [[value, 5]] * 4


def test_a_line_or_polygon_is_not_a_point():
    assert all(
        map(math.isnan, read_points(pa.array(["LINESTRING (1 2, 3 4)", "[[1,2],[3,4]]"]))[0])
    )


@seeded
@given(st.integers(0, 10**10))
def test_counts_with_thousands_marks(count):
    english = f"{count:,}"
    assert (
        to_amounts(pa.array([english, english.replace(",", " ")]), ".", "n").tolist() == [count] * 2
    )
    assert to_amounts(pa.array([english.replace(",", ".") + ",5"]), ",", "n") == count + 0.5


def test_the_decimal_mark_comes_from_the_file_or_the_flag(save):
    assert read(save("query;lat;lon;count\na;1,5;2,5;1.234"))["count"][0] == 1234
    assert read(save('query,lat,lon,count\na,1,2,"1,234"'))["count"][0] == 1234
    path = save("query;lat;lon;count\na;1;2;1.234")
    with refused("--decimal"):
        read(path)
    assert read(path, decimal=".")["count"][0] == 1.234


@seeded
@given(
    st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1),
    st.text(st.characters(codec="utf-8")),
    st.sampled_from([quote, quote_plus]),
)
def test_queries_come_back_out_of_urls(query, other, escape):
    encoded = urlencode({"faq": other, "q": query, "query": other}, quote_via=escape)
    urls = [f"GET /s?{encoded} HTTP/2.0", f"https://a.example/?{encoded}#top", encoded]
    assert from_urls(pa.array(urls), ["q", "query"]).tolist() == [query] * 3


def test_a_query_in_another_encoding_is_empty_and_spoils_no_other():
    assert from_urls(pa.array(["?q=caf%E9", "?q=caf%C3%A9", None]), ["q"]).tolist() == [
        "",
        "café",
        None,
    ]


@settings(seeded, max_examples=200)
@given(
    st.lists(st.sampled_from(["0", "7", "07", "255", "256", "", "a", "99"]), min_size=3, max_size=5)
)
def test_networks_equal_the_standard_library(parts):
    text = ".".join(parts)
    try:
        expected = int(ipaddress.IPv4Address(text)) >> 8
    except ValueError:
        expected = 0
    assert geoip._networks(*utf8_buffers(pa.array([text]))).tolist() == [expected]
