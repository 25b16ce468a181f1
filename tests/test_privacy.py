"""One person's secret is in no output of any command, whatever is named."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import spatialfocus
from tests.refusals import refused

LOG = spatialfocus.Simulation(rows=12_000, days=6, brands=20).log()
SECRET, USER = "zzsecret", "pat@example.org"
UNNAMED = [
    "inspect",
    "fit --min-count 0 --max-q 1 --unit word",
    "fit --by day --unit word",
    "trends --min-count 0 --max-q 1",
    "distinctive --places 0 --min-count 0 --max-q 1 --unit word",
    "rates --min-count 0 --unit word --regions states",
    "homes --top 3 --min-count 0 --unit word",
    "patterns --min-count 0 --max-q 1 --unit word",
    "rates -t weather",
]
NAMED = ["fit --max-q 1", "fit --centers 2", "track --step 24h", "trends", "distinctive", "rates"]
NAMED += ["homes --max-q 1", "spheres -t weather"]


def with_secret(lat, lon, user, searches, scatter=0.0):
    random = np.random.default_rng(0)
    rows = {
        "time": LOG["time"].sample(searches, random_state=0).to_numpy(),
        "user": user,
        "lat": (lat + random.normal(0, scatter, searches)).round(5),
        "lon": (lon + random.normal(0, scatter, searches)).round(5),
        "query": SECRET,
    }
    return pd.concat([LOG, pd.DataFrame(rows)])


@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.floats(46.2, 48.5),
    st.floats(-108, -103),
    st.sampled_from([(USER, 0.2), (USER, 0), ("", 0)]),
    st.integers(30, 400),
)
def test_one_persons_secret_is_in_no_output(
    spatialfocus_command, tmp_path, lat, lon, who, searches
):
    lat, lon = round(lat, 1) + 0.01234, round(lon, 1) + 0.07891
    with_secret(lat, lon, who[0], searches, who[1]).to_csv("log.csv", index=False)
    home = f"{lat:.5f}"[:-1], f"{lon:.5f}"[:-1]
    for command in UNNAMED:
        done = spatialfocus_command(*command.split(), "log.csv")
        assert done.status == 0, done.err
        assert not any(text in done.out + done.err for text in (SECRET, USER)), command
        assert not any(all(part in line for part in home) for line in done.out.split("\n")), command
    for command in NAMED:
        done = spatialfocus_command(*command.split(), "log.csv", "-t", SECRET)
        assert done.status in (0, 2) and USER not in done.out + done.err, command
        if done.status == 0:
            rows = done.table.query("term == @SECRET").filter(
                ["lat", "lon", "place", "home", "rate"]
            )
            assert rows.isna().all(axis=None), command
    assert spatialfocus_command("report", "log.csv", "-t", SECRET, "-o", "r.html").status == 0
    page = (tmp_path / "r.html").read_text()
    assert SECRET not in page and USER not in page


def test_the_floor_says_what_it_hides_and_can_be_lifted(caplog):
    log = with_secret(47.01234, -105.07891, USER, 50)
    hidden = spatialfocus.fit(log, SECRET).iloc[0]
    assert hidden[["lat", "count", "alpha", "home"]].isna().all() and "min_users=1" in caplog.text
    shown = spatialfocus.fit(log, SECRET, min_users=1, max_q=1).iloc[0]
    assert (shown["lat"], shown["lon"]) == pytest.approx((47.01234, -105.07891), abs=0.05)
    with refused("--min-users must be a number from 0 to 25"):
        spatialfocus.fit(log, min_users=100)
