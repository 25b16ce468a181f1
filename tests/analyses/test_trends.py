import pandas as pd

from spatialfocus import Simulation, trends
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
    assert (quake["place"], str(quake["start"].date())) == ("Salt Lake City, UT, US", "2026-03-06")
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


def test_a_log_of_one_day_needs_a_shorter_step(simulated_counts):
    with refused("shorter --step"):
        trends(simulated_counts, until="2026-03-02")
