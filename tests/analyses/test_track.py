import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spatialfocus
from spatialfocus import track
from spatialfocus.model.path import cheapest_path
from spatialfocus.places.sphere import to_vectors
from spatialfocus.simulation.log import START
from tests import planting
from tests.plain_search import haversine_km
from tests.refusals import refused


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from([0, 1e-8, 1e-7, 1e-5]))
def test_dynamic_programming_equals_brute_force(seed, windows, smoothing):
    random = np.random.default_rng(seed)
    lat, lon = random.uniform(-80, 80, (windows, 4)), random.uniform(-180, 180, (windows, 4))
    costs, prices = (
        random.uniform(0, 10, (windows, 4)),
        smoothing * random.uniform(0, 1, windows - 1),
    )

    def cost(path):
        at = np.arange(windows), list(path)
        moves = haversine_km(lat[at][1:], lon[at][1:], lat[at][:-1], lon[at][:-1])
        return costs[at].sum() + prices @ moves**2

    best = min(itertools.product(range(4), repeat=windows), key=cost)
    assert cheapest_path(costs, to_vectors(lat, lon), prices).tolist() == list(best)


def test_smoothing_halves_the_error_on_a_sparse_storm():
    smooth, rough = planting.storm_errors(per_window=15, days=30, seed=0)
    assert smooth["error_km"].median() < min(75, rough["error_km"].median() / 2)
    assert smooth["alpha"][:140].median() > smooth["alpha"][-140:].median() + 0.3


def test_an_unsmoothed_window_is_the_fit_of_its_rows(simulated_log):
    log = simulated_log.drop(columns="user")
    row = track(log, "cubs", step="2d", smoothing=0, min_distance=6).iloc[1]
    alone = spatialfocus.fit(
        log, "cubs", since=row["start"], until=row["end"], min_distance=6
    ).iloc[0]
    assert (row["start"], row["end"]) == (START + pd.Timedelta("2D"), START + pd.Timedelta("3D"))
    assert row["count"] == alone["count"]
    assert row["gain"] == pytest.approx(alone["gain"], abs=0.5)


def hourly_table(places, hubs):
    """A table in which the term "a" has one of the hubs in each hour."""
    random = np.random.default_rng(0)
    tables = [
        planting.draw(places, {"a": planting.rates(places, [hub], 3000, 6)}, random) for hub in hubs
    ]
    return pd.concat(
        table.assign(time=START + pd.Timedelta(hours=hour)) for hour, table in enumerate(tables)
    )


@pytest.mark.parametrize("smoothing", [None, 0])
def test_a_center_can_lie_far_from_any_cell(smoothing):
    land = planting.towns(900, lat=(28, 40), lon=(-92, -80)).query("lon < -81")
    table = hourly_table(land, [(lat, -77, 1.0) for lat in (32, 33, 34)])
    path = track(table, "a", window="1h", smoothing=smoothing)
    assert haversine_km(path["lat"], path["lon"], np.array([32, 33, 34]), -77).max() < 200
    assert path["lon"].min() > -79


def test_windows_without_the_term_are_marked(simulated_counts):
    path = track(simulated_counts, "earthquake", step="24h")
    assert path["status"].tolist() == ["no data"] * 5 + ["fitted"] + ["no data"] * 4
    assert path["lat"].notna().tolist() == (path["count"] > 0).tolist()
    held_back = track(simulated_counts, "earthquake", window=6, min_users=5)
    assert (
        held_back.loc[held_back["status"] == "too few users", ["lat", "count"]]
        .isna()
        .all(axis=None)
    )
    assert held_back.loc[held_back["status"] == "fitted", "count"].min() >= 5


def test_the_geojson_line_is_cut_at_the_date_line(tmp_path):
    places = planting.towns(lat=(-25, -10), lon=(170, 190))
    table = hourly_table(places, [(-17, lon, 1.2) for lon in (176, 179, -178, -175)])
    spatialfocus.write_table(track(table, "a", window="1h"), tmp_path / "a.geojson")
    *points, line = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert [round(point["geometry"]["coordinates"][0]) for point in points] == [
        176,
        179,
        -178,
        -175,
    ]
    assert sorted(len(part) for part in line["geometry"]["coordinates"]) == [3, 3]


def test_a_national_terms_windows_are_called_uncertain(simulated_counts):
    assert (track(simulated_counts, "horoscope", step="24h")["status"] == "uncertain").mean() >= 0.8


def test_one_user_cannot_take_a_track_over(simulated_log):
    hours = START + pd.to_timedelta(range(96, 144), "h")
    bot = pd.DataFrame(
        {"time": hours, "user": "bot", "lat": 47.6, "lon": -100.3, "query": "hurricane zelda"}
    )
    path = track([simulated_log, bot], "hurricane zelda", step="6h")
    assert path["lon"].min() > -90


def test_days_of_a_table_stay_apart_when_the_clocks_change():
    days = pd.date_range("2026-03-05", periods=7, tz="America/New_York")
    one = hourly_table(planting.towns(100), [(40, -100, 1.0)])
    path = track(pd.concat(one.assign(time=day) for day in days), "a")
    assert path["count"].tolist() == [one["count"].sum()] * 7


def test_windows_that_do_not_suit_the_input(simulated_log):
    assert len(track(simulated_log, "cubs", window="30d")) == 1
    with refused("needs times"):
        track(simulated_log.drop(columns="time"), "cubs")
    with refused("whole number of hours"):
        track(simulated_log, "cubs", step="30m")
    dated = simulated_log.assign(time=simulated_log["time"].dt.floor("D"))
    assert len(track(dated, "cubs")) == 10
    with refused("24h apart"):
        track(dated, "cubs", window="6h")


def test_a_rate_that_hardly_varies_has_no_center():
    places = planting.towns(200)
    rate = 0.01 * np.maximum(haversine_km(places["lat"], places["lon"], 40, -100), 6) ** -0.02
    one = places[["lat", "lon"]].assign(term="a", total=10**8, count=np.rint(10**8 * rate))
    table = pd.concat(one.assign(time=START + pd.Timedelta(days=day)) for day in range(3))
    path = track(table, "a")
    assert path["lat"].isna().all() and "fitted" not in set(path["status"])
    assert track(table, "a", max_q=1)["lat"].notna().all()


@pytest.mark.parametrize("frequency", ["MS", "ME", "D"])
def test_months_and_quarters_are_the_calendars(frequency):
    times = pd.date_range("2023-02-01", "2023-12-31", freq=frequency)
    one = hourly_table(planting.towns(12), [(40, -100, 1.0)])
    table = pd.concat(one.assign(time=time) for time in times)
    path = track(table, "a", step="3mo", smoothing=0)
    assert path["start"].dt.strftime("%m-%d").tolist() == ["01-01", "04-01", "07-01", "10-01"]
    in_quarters = pd.Series(times.quarter).value_counts(sort=False)
    assert path["count"].tolist() == (in_quarters * one["count"].sum()).tolist()
