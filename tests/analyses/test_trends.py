import numpy as np
import pandas as pd
import pytest

from spatialfocus import Simulation, track, trends
from spatialfocus.simulation import Hub, Planted, Waypoint
from tests.plain_search import haversine_km
from tests.refusals import refused


def test_the_planted_events_and_no_others_are_found(simulated_counts):
    events = trends(simulated_counts).set_index("term")
    assert events["kind"].to_dict() == {
        "earthquake": "flare",
        "hurricane zelda": "move",
        "croffle": "spread",
    }
    quake, storm, craze = (
        events.loc[term] for term in ("earthquake", "hurricane zelda", "croffle")
    )
    assert haversine_km(quake["lat"], quake["lon"], 40.76, -111.89) < 25
    assert quake["place"].endswith(", UT, US") and str(quake["start"].date()) == "2026-03-06"
    assert storm["lat"] < 29 < 35 < storm["to_lat"]
    assert haversine_km(craze["lat"], craze["lon"], 39.74, -104.99) < 50
    assert craze["to_alpha"] < craze["alpha"] / 2


def test_named_terms_alone_are_scanned(simulated_counts):
    assert trends(simulated_counts, ["zelda", "cubs"])["term"].tolist() == ["zelda"]


def test_a_daily_rhythm_across_time_zones_is_no_event():
    planted = (
        *(Planted(f"hour{hour}", "national", 0.02, local_hour=hour) for hour in (3, 8, 19)),
        Planted("commute", "local", 0.01, (Hub(51.5, -0.1, 1.0),), local_hour=8),
    )
    log = Simulation(rows=200_000, days=6, region="world", planted=planted).log()
    # With a part of a day at each end, as real logs have.
    assert trends(log, since="2026-03-01T13:00", until="2026-03-06T05:00").empty


def test_a_rise_that_is_the_same_everywhere_is_no_event():
    news = Planted("verdict", "flare", 0.05, path=(Waypoint(0.5, 0, 0, 0), Waypoint(0.7, 0, 0, 0)))
    assert trends(Simulation(rows=60_000, days=6, planted=(news,)).log()).empty


def test_a_broadcast_is_no_event_though_the_west_is_more_awake(simulated_log):
    on_air = simulated_log["time"].between("2026-03-05T02:00Z", "2026-03-05T08:00Z")
    watching = on_air & (simulated_log.index % 3 == 0)
    log = simulated_log.assign(query=simulated_log["query"].mask(watching, "superbowl"))
    assert trends(log, "superbowl").empty


def test_one_users_burst_is_no_event(simulated_log):
    times = simulated_log["time"].min() + pd.to_timedelta(range(48, 96), "h")
    bot = pd.DataFrame(
        {"time": times, "user": "bot", "lat": 34.05, "lon": -118.24, "query": "chess"}
    )
    assert "chess" not in trends([simulated_log, bot], unit="word")["term"].tolist()


def test_a_step_must_fit_twice_into_the_log(simulated_counts):
    with refused("shorter --step"):
        trends(simulated_counts, step="1d", until="2026-03-02")


def test_stray_dates_are_set_aside(simulated_log):
    log = simulated_log.copy()
    log.loc[log.index[:3], "time"] = pd.to_datetime(
        ["2001-01-01", "2015-06-01", "2031-01-01"], utc=True
    )
    assert trends(log, "earthquake")["start"].tolist() == [pd.Timestamp("2026-03-06", tz="UTC")]
    assert len(track(log, "cubs", step="24h")) == 10


def test_paging_through_results_is_no_event():
    log = Simulation(rows=40_000, days=8, planted=()).log().drop(columns="user")
    pages = np.minimum(np.random.default_rng(0).zipf(2, len(log)), 25)
    assert trends(log.loc[log.index.repeat(pages)]).empty


@pytest.fixture(scope="module")
def by_year():
    """Simulated births by state from 1950 to 1969. Utah's rate is level for three of the names."""
    states = [
        "UT",
        "CA",
        "TX",
        "FL",
        "NY",
        "PA",
        "IL",
        "OH",
        "GA",
        "NC",
        "MI",
        "WA",
        "AZ",
        "MA",
        "TN",
        "IN",
        "MO",
        "CO",
        "MN",
        "AL",
        "OR",
        "NV",
        "ID",
    ]
    year, state = (a.ravel() for a in np.meshgrid(np.arange(20), states))
    in_utah, growth = state == "UT", 1.22**year
    means = {
        "spreading": np.where(in_utah, 400, 5 * growth),
        "retreating": np.where(in_utah, 400, 250 / growth),
        "local": np.where(in_utah, 400, 20),
        "fashionable": 20 * growth,
        "common": np.full(len(year), 50_000),
    }
    random = np.random.default_rng(0)
    return pd.concat(
        pd.DataFrame(
            {"term": term, "state": state, "year": 1950 + year, "count": random.poisson(mean)}
        )
        for term, mean in means.items()
    )


def test_terms_that_spread_or_retreat_over_decades(by_year):
    events = trends(by_year).set_index("term")
    assert events["kind"].to_dict() == {"spreading": "spread", "retreating": "retreat"}
    assert set(events["home"]) == {"Utah"} and set(events["place"]) == {"Utah, US"}
    with refused("1y apart"):
        trends(by_year, step="3mo")


def test_a_track_shows_locality_year_by_year(by_year):
    path = track(by_year, "spreading", smoothing=0)
    assert path["start"].dt.strftime("%F").tolist() == [f"{y}-01-01" for y in range(1950, 1970)]
    counts = by_year.query("term == 'spreading'").pivot(
        index="year", columns="state", values="count"
    )
    plain = (counts.div(counts.sum(axis=1), axis=0) - 1 / counts.shape[1]).abs().sum(axis=1) / 2
    assert path["locality"][:12].to_numpy() == pytest.approx(plain[:12], abs=0.06)
    assert len(track(by_year, "spreading", window="5y", step="5y", smoothing=0)) == 4
