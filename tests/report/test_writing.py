import base64
import json
import re
import zlib

import numpy as np
import pandas as pd
import pytest

import spatialfocus
from spatialfocus.places.sphere import distance_km
from spatialfocus.report import terms as report_terms
from spatialfocus.report.places import one_row_a_phrase
from spatialfocus.report.sheets import MAPS_PER_SHEET
from spatialfocus.report.timeline import MAX_WINDOWS, Schedule
from spatialfocus.report.writing import write_report
from tests.pictured import BOSTON, START, TOWNS, plant, scattered
from tests.refusals import refused


def data_of(path, part="data"):
    return json.loads(re.search(f'id="{part}">([^<]*)</script>', path.read_text("utf-8"))[1])


def test_the_report_holds_no_user_address_or_rare_term(report):
    page = report.read_text("utf-8")
    for private in ("customer-", "patient-", "hermit", "203.0.113", "illness"):
        assert private not in page
    spots = data_of(report)["ground"]["spots"]
    assert distance_km(spots["lat"], spots["lon"], 47.123, -110.456).min() > 1000
    assert min(filter(None, spots["total"])) >= 5


def test_every_count_on_a_map_has_five_users(report):
    packed = (base64.b64decode(sheet["details"]) for sheet in data_of(report, "sheets"))
    maps = [one for details in packed for one in json.loads(zlib.decompress(details))]
    assert min(count for one in maps for count in one["counts"]) == 5


def test_the_floor_can_be_lifted(report_log, tmp_path):
    few = report_log.tail(2000).drop(columns="time")
    write_report(few, tmp_path / "r.html", unit="query", min_count=4, min_users=1)
    assert "rare illness" in data_of(tmp_path / "r.html")["terms"]["term"]


def test_a_center_that_rests_on_a_few_users_is_left_out(tmp_path):
    log = scattered([*TOWNS, (47.6, -122.3)], 3000, 25)
    plant(log, "clinic", BOSTON, 0.5, 2, 1)
    log.loc[:5, ["lat", "lon"]] = 44.0, -110.0
    log.loc[:3, "query"] = "clinic"
    write_report(log, tmp_path / "r.html", centers=2, max_q=1)
    data = data_of(tmp_path / "r.html")
    own = np.equal(data["centers"]["term"], data["terms"]["term"].index("clinic"))
    assert np.array(data["centers"]["lon"])[own].min() > -100


def test_a_window_with_few_users_is_blank(tmp_path):
    log = scattered(TOWNS, 4000, 25)
    log["time"] = START + pd.to_timedelta(log.index % 4, "D")
    log.loc[log.index[log.index % 4 == 0][:40], "query"] = "parade"
    log.loc[log.index[log.index % 4 == 2][:4], "query"] = "parade"
    write_report(log, tmp_path / "r.html", tracked=["parade"])
    steps = data_of(tmp_path / "r.html")["time"]["tracks"][0]["steps"]
    assert [step is not None for step in steps] == [True, False, False, False]


def test_a_large_vocabulary_is_listed_whole_and_its_local_terms_get_the_maps(monkeypatch, tmp_path):
    monkeypatch.setattr(report_terms, "MAX_MAPPED", 1)
    log = scattered(TOWNS, 12_000, 25)
    log.loc[:8000, "query"] = [f"topic{number % 100}" for number in range(8001)]
    plant(log, "fenway", BOSTON, 0.03, 1, 1)
    fits = write_report(log, tmp_path / "r.html")
    terms = pd.DataFrame(
        {name: data_of(tmp_path / "r.html")["terms"][name] for name in ("term", "count", "map")}
    )
    assert sorted(terms["term"]) == sorted(fits["term"])
    assert (terms["map"] >= 0).sum() == MAPS_PER_SHEET < len(terms)
    assert terms.query("term == 'fenway'")["map"].item() >= 0
    assert terms.query("term == 'fenway'")["count"].item() < terms["count"].median()


def test_phrases_that_run_on_from_one_another_get_one_row():
    terms = ["i'm at the", "the mall of", "of america", "fenway", "the park"]
    lists = pd.DataFrame({"location": "A", "term": terms, "count": [50, 48, 45, 45, 9]})
    assert one_row_a_phrase(lists)["term"].tolist() == ["i'm at the", "fenway", "the park"]


@pytest.mark.parametrize("hours", [3, 30, 95, 96, 24 * 14, 24 * 99, 24 * 101, 24 * 20_000])
def test_any_span_of_time_gets_a_bounded_slider(hours):
    times = START + pd.to_timedelta([0, 1, hours - 1], "h")
    log = pd.DataFrame({"lat": 1, "lon": 1, "query": "a", "time": times})
    counts = spatialfocus.load_counts(log)
    schedule = Schedule.of(counts, counts.by_time())
    assert schedule.step.hours <= schedule.window.hours <= hours / 2
    assert (hours - schedule.window.hours) / schedule.step.hours + 1 <= MAX_WINDOWS


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (4, {}, "no place has 5 users"),
        (500, {"min_count": 1000}, "lower --min-count"),
        (500, {"terms": "the weather in boston"}, "too long"),
        (500, {"keep_contacts": True}, "for sharing"),
        (500, {"tracked": ["weather"]}, "no time column"),
        (500, {"terms": list(map(str, range(41)))}, "at most 40"),
    ],
)
def test_a_refused_report_leaves_the_earlier_one(tmp_path, rows, options, message):
    path = tmp_path / "r.html"
    path.write_text("earlier")
    with refused(message):
        write_report(scattered([BOSTON], rows, 5), path, **options)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
