import json
import re

import numpy as np
import pandas as pd
import pytest

import spatialfocus
from spatialfocus.places.sphere import distance_km
from spatialfocus.report import terms as report_terms
from spatialfocus.report import writing
from spatialfocus.report.timeline import MAX_WINDOWS, Schedule
from spatialfocus.report.writing import write_report
from tests.pictured import BOSTON, CHICAGO, MARKUP, MATH, SCRIPT, START, TOWNS, plant, scattered
from tests.refusals import refused


def data_of(path):
    return json.loads(re.search(r'id="data">([^<]*)</script>', path.read_text("utf-8"))[1])


def test_the_report_holds_the_planted_truth(report):
    data = data_of(report)
    terms = {entry["term"]: entry for entry in data["terms"]}
    assert list(terms)[:2] == ["red sox", "cubs"]
    assert set(terms) == {"red sox", "cubs", "storm", "weather", SCRIPT, MARKUP, MATH}
    assert distance_km(*terms["red sox"]["centers"][0]["at"], *BOSTON) < 15
    assert {p["name"]: p["terms"][0][0] for p in data["places"]}["Boston, MA, US"] == "red sox"
    steps = data["time"]["tracks"][0]["steps"]
    assert distance_km(*steps[0]["at"], *CHICAGO) < 30
    assert distance_km(*steps[-1]["at"], *TOWNS[4]) < 30
    assert [event["term"] for event in data["time"]["events"]] == ["storm"]


def test_the_report_holds_no_user_address_or_rare_term(report):
    page = report.read_text("utf-8")
    for private in ("customer-", "patient-", "hermit", "203.0.113", "illness", "47.12,"):
        assert private not in page
    lat, lon, totals = np.array(data_of(report)["ground"]["dots"]).T
    assert distance_km(lat, lon, 47.123, -110.456).min() > 1000
    assert totals.min() >= 5


def test_every_rate_rests_on_five_users(report):
    data = data_of(report)
    totals = np.array(data["ground"]["dots"])[:, 2]
    for entry in data["terms"]:
        runs, owners = np.reshape(entry["patches"], (-1, 3)), np.full(len(totals), -1)
        for patch, (first, length, _) in enumerate(runs):
            owners[int(first) : int(first + length)] = patch
        counts = runs[:, 2] * np.bincount(owners + 1, totals)[1:]
        assert counts.min() > 4.7  # rates have two digits
        assert counts.sum() == pytest.approx(entry["count"], rel=0.05)


def test_a_center_that_rests_on_a_few_users_is_left_out(tmp_path):
    log = scattered([*TOWNS, (47.6, -122.3)], 3000, 25)
    plant(log, "clinic", BOSTON, 0.5, 2, 1)
    log.loc[:5, ["lat", "lon"]] = 44.0, -110.0
    log.loc[:3, "query"] = "clinic"
    fits = write_report(log, tmp_path / "r.html", centers=2, max_q=1).query("term == 'clinic'")
    (entry,) = [e for e in data_of(tmp_path / "r.html")["terms"] if e["term"] == "clinic"]
    assert fits["share"].min() > 0
    assert [center["at"][1] > -100 for center in entry["centers"]] == [True]


def test_a_window_with_few_users_is_blank(tmp_path):
    log = scattered(TOWNS, 4000, 25)
    log["time"] = START + pd.to_timedelta(log.index % 4, "D")
    log.loc[log.index[log.index % 4 == 0][:40], "query"] = "parade"
    log.loc[log.index[log.index % 4 == 2][:4], "query"] = "parade"
    write_report(log, tmp_path / "r.html", tracked=["parade"])
    steps = data_of(tmp_path / "r.html")["time"]["tracks"][0]["steps"]
    assert [step is not None for step in steps] == [True, False, False, False]


def test_a_large_vocabulary_is_cut_to_the_most_local_and_the_most_frequent(monkeypatch, tmp_path):
    monkeypatch.setattr(writing, "MAX_ROWS", 20)
    monkeypatch.setattr(report_terms, "MAX_PATCHES", 100)
    monkeypatch.setattr(report_terms, "_PATCH_LIMITS", (1000, 5))
    log = scattered(TOWNS, 12_000, 25)
    log.loc[:8000, "query"] = [f"topic{number % 100}" for number in range(8001)]
    plant(log, "red sox", BOSTON, 0.1, 1, 1)
    fits = write_report(log, tmp_path / "r.html")
    data = data_of(tmp_path / "r.html")
    listed = {entry["term"]: entry for entry in data["terms"]}
    assert (len(listed), data["summary"]["fitted"], len(fits)) == (20, 104, 104)
    assert "weather" in listed
    assert ("variant" in listed["red sox"], "variant" in listed["sox"]) == (False, True)
    assert sum(len(entry["patches"]) // 3 for entry in listed.values()) <= 100


@pytest.mark.parametrize("hours", [3, 30, 95, 96, 24 * 14, 24 * 99, 24 * 101, 24 * 20_000])
def test_any_span_of_time_gets_a_bounded_slider(hours):
    times = START + pd.to_timedelta([0, 1, hours - 1], "h")
    log = pd.DataFrame({"lat": 1, "lon": 1, "query": "a", "time": times})
    counts = spatialfocus.load_counts(log)
    schedule = Schedule.of(counts, counts.by_time())
    assert schedule.step <= schedule.window <= hours / 2
    assert (hours - schedule.window) / schedule.step + 1 <= MAX_WINDOWS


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
