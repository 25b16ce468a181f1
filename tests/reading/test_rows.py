"""What is kept, what is skipped, and what is refused."""

import gzip
import json
import pickle
import random

import pandas as pd
import pyarrow as pa
import pytest

from spatialfocus.reading import ReadOptions, open_rows
from spatialfocus.reading.limits import MAX_LINE_BYTES
from spatialfocus.runtime.errors import InputError
from tests.reading.samples import LOG, assert_is_the_log, read, table_of
from tests.refusals import refused

CLEAN = LOG.to_csv(index=False)
WHOLE_GZIP = gzip.compress(CLEAN.encode() * 3)
REFUSALS = {
    "is empty": "",
    "has no rows": "query,lat,lon\n",
    "no query column.*Its columns are: words, lat, lon": "words,lat,lon\na,1,2",
    "no lon column": "query,lat\na,1",
    "no lat and lon": "query,x\na,1",
    "add a header": "a,1,2\nb,3,4",
    "if these are projected, as in metres": "query,lat,lon\na,4500000,330000",
    "several lat columns.*--lat-column": "query,from_lat,to_lat,lon\na,1,2,3",
    "rename one": "query,lat,lat,lon\na,1,2,3",
    "--geoip": "query,ip,country\na,11.1.0.1,US",
    "2 coordinates out of range": "query,lat,lon\na,1,200\nb,4500000,3",
    "2 of 3 rows .* unusable: 2 unreadable position": "query,lat,lon\na,1,2\nb,1,\nc,x,y\nd,,",
    "swapped.*range.*--lat-column lon --lon-column lat": "query,lon,lat\na,34,-118\nb,41,-96",
    "swapped.*Antarctica": "query,lon,lat\na,42,-71\nb,40,-74",
    "--point-order": 'query,coordinates\na,"2.3,48.8"',
    "line 2 .* 5 fields where the header has 3": "query,lat,lon\na,1,5,2,5",
    "line 3 .* not UTF-8": b"query,lat,lon\na,1,2\ncaf\xe9,1,2",
    "binary": random.Random(0).randbytes(5000),
    r"cut short or damaged \(Truncated": WHOLE_GZIP[:-30],
    r"cut short or damaged \(zlib": WHOLE_GZIP[:-8] + bytes(8),
    "cut short or damaged .*(ZSTD|Truncated)": pa.compress(CLEAN.encode(), "zstd", True)[:-9],
    "cut short or damaged .*Parquet": LOG.to_parquet()[:-9],
    "not a workbook": b"PK\x03\x04" + bytes(50),
    "list never ends": '[{"query": "a", "lat": 1, "lon": 2},',
    "line 2 .* not valid JSON": '[{"query": "a", "lat": 1, "lon": 2},\n{"query": "a',
    "limit of 64 levels": '{"a":' * 100 + "1" + "}" * 100,
    "past the limit of 64": '{"a":' * 100_000 + "1" + "}" * 100_000,
    "limit of 1 MB for a header": "a" * 2_000_000,
    "count of 5 above its total of 4": "term,lat,lon,count,total\na,1,2,5,4",
    "only the places where it occurs": "term,lat,lon,count,total\na,1,2,3,4\na,5,6,1,4",
    "one term and no totals": "term,lat,lon,count\na,1,2,3\na,5,6,0",
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_gets_one_line_that_names_the_cause(message, save):
    with refused(message) as caught:
        read(save(REFUSALS[message]))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "start",
    [b"query,lat,lon\n", b'query,lat,lon\n"', b'{"text": "a", "lat": 1, "lon": 2}\n', b'{"a": "'],
)
def test_an_endless_line_is_refused(start, save):
    with refused("longer than the limit of 32 MB"):
        read(save(start + b"a" * (MAX_LINE_BYTES + 1), "log"))


@pytest.mark.parametrize(
    "options",
    [
        {"timezone": "Mars/Olympus"},
        {"encoding": "hex"},
        {"since": "yesterday"},
        {"since": "2024-02", "until": "2024-01"},
        {"where": "device"},
        {"where": "device=phone"},
        {"lat_column": "y"},
        {"geoip": "absent.mmdb"},
        {"totals": "absent.csv"},
        {"since": "2030"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        read(LOG, **options)


def test_a_missing_file_is_named(tmp_path):
    with refused(r"absent\.csv: no such file"):
        read(tmp_path / "absent.csv")


def test_skipped_rows_are_counted_by_cause(save, caplog):
    bad = ["2024-01-01,u,1,2, ", "2024-01-01,u,91,2,a", "2024-01-01,u,,2,a", "never,u,1,2,a"]
    bad += ["2024-01-01,u,0,0,a", "2024-01-01,u,37.751,-97.822,a", "2024-01-01,u,1,2,a,b"]
    bad += ["2024-01-01,u,1,2," + "go " * 10_001]
    rows = open_rows(save(CLEAN + "\n".join(bad)))
    assert_is_the_log(table_of(rows))
    assert rows.kept == len(LOG)
    assert rows.skipped == {
        "empty query": 1,
        "coordinates out of range": 1,
        "unreadable position": 1,
        "missing or unreadable time": 1,
        "placeholder position": 2,
        "malformed line": 1,
        "query too long": 1,
    }
    assert "skipped 8 of 73 rows" in caplog.text


def test_limits_on_what_is_skipped_can_be_lifted(save):
    path = save("query,lat,lon\na,0,0\nb,0,0\nc,1,2")
    assert len(read(path, max_skipped=1)) == 1
    assert len(read(path, keep_imprecise=True)) == 3


def test_columns_can_be_named_or_ignored():
    odd = LOG.rename(columns={"lat": "lon", "lon": "lat", "query": "words", "user": "who"})
    named = {"text_column": "Words", "user_column": "who", "lat_column": "lon", "lon_column": "lat"}
    assert_is_the_log(read(odd, **named))
    assert list(read(LOG, user_column="none", time_column="none")) == ["text", "lat", "lon"]


def test_a_row_without_a_user_has_its_address_or_is_a_user_of_its_own():
    users = ["ann", "", None, "NULL", "-", "ann"]
    frame = pd.DataFrame({"query": "a", "lat": 1, "lon": 2, "user": users})
    assert pd.factorize(read([frame, frame])["user"])[0].tolist() == [
        0,
        1,
        2,
        3,
        4,
        0,
        0,
        5,
        6,
        7,
        8,
        0,
    ]
    found = read(frame.assign(ip=["1.1.1.1"] * 3 + ["2.2.2.2", "", ""]))
    assert pd.factorize(found["user"])[0].tolist() == [0, 1, 1, 2, 3, 0]


def test_slices():
    since, until = LOG.time[10], LOG.time[20]
    assert_is_the_log(read(LOG, since=since, until=until.isoformat()), LOG[10:20])
    local = since.tz_convert("Asia/Tokyo").strftime("%Y-%m-%d %H:%M:%S")
    assert_is_the_log(read(LOG, since=local, timezone="Asia/Tokyo"), LOG[10:])
    chosen = LOG[LOG.user.isin(["u1", "u2"]) & (LOG.lat > 0)]
    assert_is_the_log(read(LOG, where=["User=U1", "user=u2", "lat=35.6895"]), chosen)


def test_files_must_have_the_same_kinds_of_column():
    with refused("--user-column none"):
        read([LOG.drop(columns="user"), LOG])


@pytest.mark.parametrize("files", [1, 4])
def test_shares_hold_each_row_once(files, save, small_blocks):
    anonymous = LOG.assign(user="", lat=LOG.lat.where(LOG.index > 0))
    paths = [save(anonymous.to_csv(), f"{number}.csv") for number in range(files)]
    rows = open_rows(paths)
    shares = [pickle.loads(pickle.dumps(share)) for share in rows.shares(3)]
    together = pd.concat(map(table_of, shares))
    rows.finish(share.report for share in shares)
    assert sorted(together.itertuples(False)) == sorted(read(paths).itertuples(False))
    assert (rows.kept, rows.skipped.total()) == (files * 64, files)


def test_quotes_in_paths_names_and_values_stay_text(save):
    odd = "x'); DROP TABLE input; -- \"/~0$.*"
    record = {odd: odd, "lat": 1, "lon": 2}
    path = save(json.dumps(record), 'it\'s "here"; [1].jsonl')
    found = read(path, keep=[odd], text_column=odd, where={odd.rstrip("$.*"): odd})
    assert found.values.tolist() == [[odd, 1, 2, odd]]


TABLE = pd.DataFrame({"term": ["a", "b", "a"], "lat": [1, 1, 3], "lon": 2, "count": [1, 2.5, 4]})


def test_a_count_weights_a_log_but_makes_a_table_of_terms():
    assert not open_rows(TABLE.rename(columns={"term": "query"})).is_table
    assert read(TABLE)["total"].tolist() == [3.5, 3.5, 4]
    by_day = TABLE.assign(day=["2024-01-01", "2024-01-02", "2024-01-02"])
    assert read(by_day)["total"].tolist() == [1, 2.5, 4]


def test_totals_list_the_places_without_the_term():
    totals = pd.DataFrame({"lat": [1.0000001, 3, 5], "lon": 2, "total": [10, 20, 30]})
    table = TABLE[TABLE.term == "a"].assign(date="2024-01-01", hour=[0, 1])
    found = read(table, totals=totals)
    assert found[found.text.notna()]["total"].tolist() == [10, 20]
    places = found[found.text.isna()]
    assert places.groupby("time")["total"].sum().to_dict() == {1704067200: 60, 1704070800: 60}
    assert not places["count"].any()
    with refused(r"lacks the place of 1 rows"):
        read(table, totals=totals[:1])


def test_addresses(database):
    addresses = ["11.1.0.7", "11.1.0.9:8080", "::ffff:11.2.0.1", "11.1.0.1, 10.0.0.1"]
    addresses += ["[2001:db8:1::5]:443", "13.0.0.1", "13.0.0.200", "13.0.0.2"]
    addresses += ["12.0.5.5", "10.0.0.1", "11.1.0", "11.1.0.999", "", "::1"]
    rows = open_rows(pd.DataFrame({"query": "a", "ip": addresses}), ReadOptions(geoip=database))
    boston, tokyo = 42.3584, 35.6895
    assert table_of(rows)["lat"].tolist() == [
        boston,
        boston,
        -23.5475,
        boston,
        tokyo,
        1.5,
        3.5,
        1.5,
    ]
    assert rows.skipped == {
        "located only to a country or state": 1,
        "address not in the IP database": 5,
    }


def test_each_address_is_looked_up_once(database, save, small_blocks, monkeypatch):
    from spatialfocus.reading.geoip import Locator

    asked, look_up = [], Locator._look_up
    monkeypatch.setattr(Locator, "_look_up", lambda self, ip: asked.append(ip) or look_up(self, ip))
    read(save("query,ip\n" + "a,13.0.0.1\nb,2001:db8:1::5\nc,11.1.0.1\n" * 99), geoip=database)
    assert sorted(asked) == ["11.1.0.1", "13.0.0.1", "2001:db8:1::5"]


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[:-200], lambda d: b"\xff" * 2000 + d[2000:]]
)
def test_a_damaged_database_is_named(damage, database, save):
    path = save(damage(database.read_bytes()), "bad.mmdb")
    with refused(r"bad\.mmdb is damaged"):
        read(pd.DataFrame({"query": "a", "ip": ["11.1.0.7"]}), geoip=path)


def test_doubtful_names_are_reported_with_their_rows(caplog):
    names = ["Tokyo"] * 9 + ["Paris"] * 6 + ["Springfield"] * 5 + ["Atlantis Minor"] * 2
    found = read(pd.DataFrame({"query": "a", "city": names}))
    assert found["lat"].round().value_counts().to_dict() == {36: 9, 49: 6}
    assert "5 ambiguous place name (Springfield: 5)" in caplog.text
    assert "2 unknown place name (shaped like 'xxxxxxxx xxxxx')" in caplog.text
    assert "Paris = Paris, FR: 6" in caplog.text


def test_a_log_of_states_is_located_to_them():
    found = read(pd.DataFrame({"query": "a", "state": ["WA", "georgia", "Bavaria"]}))
    assert abs(found[["lat", "lon"]].to_numpy() - [[47, -122], [33, -84], [49, 11]]).max() < 1
