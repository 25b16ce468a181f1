import numpy as np
import pandas as pd
import pytest

import spatialfocus
from spatialfocus.analyses.inspect import inspect

LOG = pd.DataFrame(
    [("red sox", 42.36, -71.06, f"fan{n}", "2024-03-01 10:00") for n in range(30)]
    + [("secret", 64.14, -21.9, "loner", f"2024-03-{day:02} 08:30") for day in range(2, 12)]
    + [("lost", None, None, "nobody", "2024-03-01")] * 50,
    columns=["query", "lat", "lon", "user", "time"],
)


def facts(frame):
    return {(section, item): value for section, item, value in frame.itertuples(False)}


def test_a_mostly_unusable_log_is_described():
    found = facts(inspect(LOG))
    assert found["columns", "position"] == "lat, lon"
    assert (found["rows", "kept"], found["rows", "users"]) == ("40", "31")
    assert found["skipped", "with no position"] == "50"
    assert found["time", "last"] == "2024-03-11T08:30:00Z"
    assert (found["extent", "lat"], found["extent", "lon"]) == ("42°N to 65°N", "72°W to 21°W")
    assert found["busiest places", "Boston, MA, US"] == found["busiest terms", "sox"] == "30"


def test_nothing_of_a_single_user_is_shown():
    shown = inspect(LOG).to_csv()
    assert not any(word in shown for word in ("secret", "loner", "fan1", "Reykjav"))


def test_stored_counts_are_described(tmp_path):
    spatialfocus.count(LOG.dropna(), tmp_path / "counts")
    found = facts(inspect(tmp_path / "counts"))
    assert (found["time", "days"], found["busiest terms", "red sox"]) == ("11", "30")


def test_many_users_are_estimated_and_the_extent_crosses_the_date_line():
    users = np.arange(200_000)
    log = pd.DataFrame({"query": "a", "lat": 1, "lon": 179 - 358 * (users % 2), "user": users})
    found = facts(inspect(log))
    assert int(found["rows", "users"][6:].replace(",", "")) == pytest.approx(200_000, rel=0.03)
    assert found["extent", "lon"] == "179°E to 179°W"


def test_unused_columns_are_named_but_not_their_nested_keys():
    log = LOG.assign(**{"who": "x", "votes.ann": 1, "votes.bob": 2})
    assert facts(inspect(log))["columns", "not used"] == "who, votes.*"


def test_an_unreadable_time_is_not_quoted_as_it_could_be_a_users_id():
    log = pd.DataFrame({"query": "a", "lat": 1, "lon": 2, "time": ["2024-03-01"] * 9 + ["u4711"]})
    described = spatialfocus.inspect(log).to_csv()
    assert "unreadable time" in described and "u4711" not in described
