"""Inputs that could be taken for something else without a word."""

import io
import logging
import sys
import urllib.parse

import pandas as pd
import pytest

import spatialfocus
from spatialfocus.reading import ReadOptions, open_documents, open_rows
from tests.reading.samples import LOG, assert_is_the_log, read, table_of
from tests.refusals import refused

ROW = pd.DataFrame({"query": ["a"], "lat": 1, "lon": 2})


@pytest.fixture
def notes(caplog):
    caplog.set_level(logging.INFO, "spatialfocus")
    return caplog


@pytest.mark.parametrize(
    "where", ["!=u1", "lat>=1", "lat <= 1", "lat>1", "user==u1", "user~=u", {"user>": "u1"}]
)
def test_where_has_two_operators(where):
    with refused("only operator"):
        ReadOptions(where=where)


@pytest.mark.parametrize("where", [["user!=U1", "user != u2"], {"user!": ["u1", "u2"]}])
def test_where_can_leave_values_out(where):
    assert_is_the_log(read(LOG, where=where), LOG[~LOG.user.isin(["u1", "u2"])])
    options = ReadOptions(where=where)
    assert (options.conditions(), list(options.exclusions())) == ({}, ["user"])


def test_a_where_value_without_rows_is_named(save, small_blocks, caplog):
    path = save(LOG.assign(device=["tv"] * 64 + ["phone"]).to_csv())
    assert len(read(path, where=["device=Phone", "device=tablte"])) == 1
    assert caplog.messages[-1].endswith("has device=tablte: check `where`")


@pytest.mark.parametrize(
    "name", ["Email", "session_id", "deviceId", "distinct_id", "visitor", "cookie", "account_id"]
)
def test_users_go_by_many_names_and_none_can_be_kept(name, notes):
    assert_is_the_log(read(LOG.rename(columns={"user": name})))
    assert "no user column" not in notes.text
    for options in ({}, {"user_column": "none"}):
        with refused("identifies users"):
            read(LOG.assign(**{name: "x"}), keep=[name], **options)
    documents = open_documents(LOG.assign(**{name: "x"}), located=True, keep=[name])
    assert set(table_of(documents)[f"keep:{name}"]) == {"x"}


@pytest.mark.parametrize("name", ["email", "device_id", "ip"])
def test_a_person_counts_once_however_many_sessions(name):
    log = LOG.rename(columns={"user": name}).assign(session_id=range(len(LOG)))
    assert_is_the_log(read(log))
    assert_is_the_log(read(log.assign(user_id="")))


def test_a_log_without_users_gets_a_note(notes):
    read(ROW, user_column="none")
    assert not notes.text
    read(ROW)
    assert "each row counts as a user" in notes.text
    assert "`user_column`" in notes.text


@pytest.mark.parametrize("numbers", [0.123, "19721", 2613])
def test_small_numbers_are_not_times(numbers):
    assert_is_the_log(read(LOG.assign(date=LOG.time, time=numbers)))
    with refused("numbers like #.*before 1973"):
        read(LOG.assign(time=numbers))
    with refused("before 1973"):
        read(LOG.assign(date=LOG.time, time=numbers), time_column="time")


@pytest.mark.parametrize("zero", ["0", "-1", "1970-01-01T00:00:00Z", "1969-12-31 19:00:00"])
def test_time_zero_is_skipped_in_a_modern_log(zero, save):
    rows = open_rows(save(LOG.to_csv(index=False) + f"{zero},u,1,2,a"))
    assert_is_the_log(table_of(rows))
    assert rows.skipped.total() == 1


def test_dates_around_1970_stay_in_an_old_log():
    dates = ["1969-12-30", "1970-01-01", "2024-01-01"]
    found = read(pd.DataFrame({"query": "a", "lat": 1, "lon": 2, "date": dates}))
    assert found["time"].tolist() == [-172_800, 0, 1_704_067_200]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("text\nred sox\n\nkava\n", ["red sox", "", "kava"]),
        ('"Query"\r\n"a, b"\r\n', ["a, b"]),
        ("id,text\n1,red sox\n2\n", ["red sox", ""]),
        ("text me\nkava\n", ["text me", "kava"]),
        ("Text!\nkava\n", ["Text!", "kava"]),
        ("hi, text\nkava\n", ["hi, text", "kava"]),
    ],
)
def test_piped_documents_may_have_a_header(content, texts, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert table_of(open_documents("-", located=False))["text"].tolist() == texts


def test_totals_without_times_get_a_note(notes):
    table = pd.DataFrame({"term": "a", "lat": 1, "lon": 2, "count": 1, "date": ["2024-01-01"]})
    totals = pd.DataFrame({"lat": [1], "lon": 2, "total": 10})
    read(table, totals=totals)
    assert not notes.text
    read([table, table.assign(date="2024-01-02")], totals=totals)
    assert "every one of the 2 time steps" in notes.text


def test_queries_encoded_twice_or_not_as_utf8():
    queries = {
        "jane%2540mail.com": "jane@mail.com",
        "jane%252540mail.com": "jane@mail.com",
        "caf%25C3%25A9%2Bbar": "café bar",
        "100%25cashmere": "100%cashmere",
        "c%2B%2B+50%25": "c++ 50%",
    }
    urls = [f"/?q={query}" for query in (*queries, "caf%E9")]
    rows = open_rows(pd.DataFrame({"url": urls, "lat": 1, "lon": 2}))
    assert table_of(rows)["text"].tolist() == list(queries.values())
    assert rows.skipped == {"query not percent-encoded as UTF-8": 1}


def test_longitudes_to_360_are_wrapped_but_a_slip_is_not():
    assert_is_the_log(read(LOG.assign(lon=LOG.lon % 360)))
    assert len(read(LOG.assign(lon=[200] + [20] * 64))) == 64


def test_javascript_dates():
    local = LOG.time.dt.tz_convert("America/New_York")
    times = local.dt.strftime("%a %b %d %Y %H:%M:%S GMT%z (Eastern Time)")
    assert_is_the_log(read(LOG.assign(time=times)))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", ROW.to_csv().encode("utf-16"), "is UTF-16 text: .* pass --encoding utf-16"),
        ("a.json", ROW.to_json(), 'orient="records"'),
        ("a.json", ROW.to_json(orient="split", indent=2), 'orient="records"'),
        ("a.csv.zip", b"PK\x03\x04" + bytes(50), "is a zip archive"),
    ],
)
def test_other_layouts_are_named(name, content, message, save):
    with refused(message):
        read(save(content, name))


def test_a_region_is_a_state_only_if_it_holds_states():
    log = pd.DataFrame({"query": "a", "city": ["Boston", "Seattle"], "region": ["East", "West"]})
    assert read(log)["lon"].round().tolist() == [-71, -122]
    assert read(log.assign(city="Portland", region="Maine"))["lon"].round().tolist() == [-70, -70]
    with refused("no lat and lon"):
        read(log.drop(columns="city"))


def test_documents_are_their_texts_and_not_the_keywords_that_found_them(notes):
    posts = ROW.assign(keyword="flood", text="the river is up").drop(columns="query")
    assert table_of(open_documents(posts, located=True))["text"].tolist() == ["the river is up"]
    assert "the text is in text, not keyword" in notes.text
    assert read(posts)["text"].tolist() == ["flood"]


@pytest.mark.parametrize("keep", [[], ["id"], ["id", "user"]])
def test_documents_line_up_with_their_rows_whatever_is_kept(save, keep):
    path = save("id,user,text,other\n1,u,a,x\n,,,\n,,,x\n3,u,b,x\n")
    found = table_of(open_documents(path, located=False, keep=keep))
    assert found["text"].tolist() == ["a", "", "", "b"]


def test_a_table_with_an_unknown_text_column_is_not_plain_text(save):
    with refused("--text-column"):
        open_documents(save("id,blurb\n1,bom dia\n2,hello\n", "posts"), located=False)


def test_two_digit_years_may_come_first(save):
    first, last = (
        save(LOG.to_csv(date_format=f"{date} %H:%M:%S"), name)
        for date, name in [("%y-%m-%d", "first.csv"), ("%d-%m-%y", "last.csv")]
    )
    with refused("--date-order dmy or --date-order ymd"):
        read(first)
    assert_is_the_log(read(first, date_order="ymd"))
    assert_is_the_log(read(last))


def test_times_as_kibana_exports_them(save):
    assert_is_the_log(read(save(LOG.to_csv(date_format="%b %d, %Y @ %H:%M:%S.000"))))


def test_an_unreadable_time_is_shown():
    with refused("teatime: 5"):
        read(pd.concat([ROW] * 5).assign(time="teatime"))


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Chicago"])
def test_a_bare_date_keeps_its_day_in_every_zone(zone):
    days = pd.concat([ROW.assign(date=f"2025-03-0{day}") for day in (1, 2, 3)])
    found = read(days, timezone=zone, since="2025-03-02", until="2025-03-03")
    assert found["time"].tolist() == [pd.Timestamp("2025-03-02").timestamp()]


@pytest.mark.parametrize("zone", ["PST", "UTC+2", "Europe/Berlin", "Eastern Time"])
def test_a_zone_in_the_header_is_not_passed_over(zone):
    with refused("--timezone"):
        read(ROW.assign(**{f"Time ({zone})": "2025-03-01 10:00"}))
    for name, time in [(zone, "2025-03-01 10:00Z"), ("UTC", "2025-03-01 10:00")]:
        assert read(ROW.assign(**{f"Time ({name})": time}))["time"].tolist() == [1740823200]


@pytest.mark.parametrize(("lat", "lon"), [(33.4, 70.7), (-33.4, -70.7)])
def test_a_hemisphere_in_the_header(lat, lon):
    log = pd.DataFrame({"query": ["a"], "Latitude (°S)": lat, "Longitude [deg W]": lon})
    assert read(log)[["lat", "lon"]].to_numpy().tolist() == [[-33.4, -70.7]]


def test_subtotal_rows_are_totals_and_a_term_called_total_is_a_term():
    table = pd.DataFrame({"term": ["a", "b", "Total"] * 2, "lat": [1] * 3 + [2] * 3, "lon": 2})
    found = read(table.assign(count=[1, 2, 3, 4, 5, 20])).dropna()
    assert found[["text", "total"]].to_numpy().tolist() == [
        ["a", 3],
        ["b", 3],
        ["a", 20],
        ["b", 20],
    ]
    assert read(table.assign(count=[1, 2, 3, 4, 5, 1]))["total"].tolist() == [6] * 3 + [10] * 3


def test_cells_that_a_pivot_merged(tmp_path):
    log = LOG[LOG["query"] != "=1+1"].sort_values(["query", "user"])  # pandas writes a formula
    naive = log.assign(time=log["time"].dt.tz_localize(None))
    naive.set_index(["query", "user"]).to_excel(tmp_path / "log.xlsx", startrow=2, startcol=1)
    assert_is_the_log(read(tmp_path / "log.xlsx"), log)


def test_counts_stored_among_the_logs_are_not_a_log(save, tmp_path):
    spatialfocus.count(save(LOG.to_csv()), tmp_path / "counts")
    assert_is_the_log(read(tmp_path))


@pytest.mark.parametrize("order", ["time query lat lon user", "time user lon lat query"])
def test_joined_exports_with_their_columns_in_another_order(save, order):
    with refused("second header"):
        read(save(LOG.to_csv(index=False) + LOG[order.split()].to_csv(index=False)))


def test_joined_exports_with_another_delimiter(save, caplog):
    read(save(LOG.to_csv(index=False) + LOG[:1].to_csv(index=False, sep=";", header=False)))
    assert "line 67" in caplog.text and "use one delimiter" in caplog.text


def test_a_total_that_repeats_counts_once_and_parts_add_up():
    table = pd.DataFrame({"term": "a", "lat": [1, 2], "lon": 2, "count": 1})
    places = pd.DataFrame({"lat": [1, 1, 2, 2], "lon": 2})
    for totals, expected in [([5, 5, 7, 7], [5, 7]), ([5, 5, 7, 8], [10, 15])]:
        assert read(table, totals=places.assign(total=totals))["total"][:2].tolist() == expected


@pytest.mark.parametrize(
    ("name", "zone", "hour"),
    [("Time (UTC)", "Asia/Tokyo", 10), ("time_utc", "Asia/Tokyo", 10), ("time_est", "UTC-5", 15)],
)
def test_a_header_that_says_utc_beats_the_flag(name, zone, hour):
    found = read(ROW.assign(**{name: "2025-03-01 10:00"}), timezone=zone)
    assert found["time"].tolist() == [pd.Timestamp(2025, 3, 1, hour).timestamp()]


def test_midnights_are_dates_only_if_all_are(save, small_blocks):
    days = pd.concat([ROW] * 100).assign(time=pd.Timestamp("2025-03-01"))
    assert read(days, timezone="Asia/Tokyo")["time"][0] % 86400 == 0
    hours = save(pd.concat([days, ROW.assign(time=pd.Timestamp("2025-03-01 01:00"))]).to_csv())
    assert read(hours, timezone="Asia/Tokyo")["time"][0] % 86400 == 15 * 3600


def test_daily_files_settle_the_order_of_each_others_dates(save, tmp_path):
    for day, rows in LOG.groupby(LOG["time"].dt.day):
        save(rows.to_csv(date_format="%d/%m/%Y %H:%M:%S"), f"{day}.csv")
    assert_is_the_log(read(tmp_path))
    save(LOG[-1:].to_csv(date_format="%m/%d/%Y %H:%M:%S"), "other.csv")
    with refused("--date-order"):
        read(tmp_path)


def test_ids_that_a_spreadsheet_rounded():
    with refused("rounded the ids"):
        read(ROW.assign(user="1.23450E+11"))


def test_queries_that_are_still_percent_encoded():
    assert_is_the_log(read(LOG.assign(query=LOG["query"].map(urllib.parse.quote))))
    assert_is_the_log(read(LOG.assign(query=LOG["query"].map(urllib.parse.quote_plus))))
