"""Homes, rates and patterns, against regions planted on the real towns of one country."""

import numpy as np
import pandas as pd
import pytest

import spatialfocus
from tests import planting
from tests.habits import towns_of
from tests.plain_search import haversine_km
from tests.refusals import refused

TOWNS = towns_of("US").query("lon > -125")[["label", "lat", "lon", "population"]]
TOWNS = TOWNS.loc[(TOWNS[["lat", "lon"]] // 0.1).drop_duplicates().index].reset_index(drop=True)
PLACES = TOWNS[["lat", "lon"]].assign(total=TOWNS["population"] // 20)
STATE = TOWNS["label"].str.split(", ").str[-2]


def km_from(lat, lon):
    return haversine_km(lat, lon, PLACES["lat"], PLACES["lon"])


REGIONS = {
    "state": STATE == "OH",
    "two cities": (km_from(47.6, -122.3) < 60) | (km_from(25.8, -80.2) < 60),
    "ring": km_from(39, -90).between(600, 900),
}


@pytest.fixture(scope="module")
def counts():
    rates = {name: np.where(inside, 0.01, 0.001) for name, inside in REGIONS.items()}
    rates |= {f"ohio {n}": rates["state"] for n in range(4)}
    rates |= {f"national {n}": np.full(len(PLACES), 0.002) for n in range(60)}
    rates["power"] = planting.rates(PLACES, [(41.88, -87.63, 1.0)], 20_000, 5.6)
    return spatialfocus.load_counts(planting.draw(PLACES, rates, np.random.default_rng(0), 0.2))


@pytest.fixture(scope="module")
def fits(counts):
    return spatialfocus.fit(counts, patterns=True).set_index("term")


@pytest.mark.parametrize("name", REGIONS)
def test_a_home_is_the_planted_region(counts, fits, name):
    rows = spatialfocus.rates(counts, name).round({"lat": 4, "lon": 4})
    rows = rows.merge(PLACES.round(4).assign(inside=REGIONS[name]))
    both, either = (
        rows.loc[at, "total"].sum() for at in (rows.inside & rows.home, rows.inside | rows.home)
    )
    assert both > 0.85 * either
    share = PLACES["total"][REGIONS[name]].sum() / PLACES["total"].sum()
    used_there = 10 * share / (9 * share + 1)
    assert fits.loc[name, "locality"] == pytest.approx(used_there - share, abs=0.04)
    assert fits.loc[name, "home_share"] == pytest.approx(used_there, abs=0.06)
    assert fits.loc[name, "home_lift"] == pytest.approx(10, rel=0.2)


def test_homes_are_named_and_national_terms_have_none(counts, fits):
    assert fits.loc["state", "home"] == "Ohio"
    national = fits.filter(like="national", axis=0)
    assert national["home"].count() <= 3 and national["locality"].max() < 0.05
    parts = spatialfocus.homes(counts, ["two cities", "national 0"])
    assert set(parts["term"]) == {"two cities"}
    assert {round(shape.centroid.y / 10) for shape in parts["geometry"]} == {3, 5}


def test_explained_tells_a_power_law_from_a_ring(fits):
    assert fits.loc["power", "explained"] > 0.9 > 0.6 > fits.loc["ring", "explained"]


def test_terms_of_one_region_are_one_pattern(counts, fits):
    first = spatialfocus.patterns(counts).iloc[0]
    assert (first["pattern"], first["home"], first["terms"]) == (1, "Ohio", 5)
    assert set(fits.index[fits["pattern"].eq(1).fillna(False)]) == set(
        first["top_terms"].split(", ")
    )


def test_smoothed_rates_keep_the_count_and_beat_the_raw_ones(counts):
    rows = spatialfocus.rates(counts, "power", min_users=1)
    true = planting.rates(rows, [(41.88, -87.63, 1.0)], 20_000, 5.6)
    assert rows["rate"] @ rows["total"] == pytest.approx(rows["count"].sum(), rel=0.03)
    smooth, raw = (
        np.abs(np.log(r / true)).mean()
        for r in (rows["rate"], (rows["count"] + 0.5) / rows["total"])
    )
    assert rows["rate"].min() > 0 and smooth < raw / 2


def test_rates_by_state_have_honest_intervals(counts):
    rows = spatialfocus.rates(counts, ["state", "national 1"], regions="states")
    ohio = rows.loc[rows["index"].idxmax()]
    expected = 100 * 10 / np.average(np.where(REGIONS["state"], 10, 1), weights=PLACES["total"])
    assert (ohio["location"], ohio["home"]) == ("Ohio, US", True)
    assert ohio["index"] == pytest.approx(expected, rel=0.08) and ohio["q_value"] < 1e-6
    shown = rows.dropna(subset="count")
    assert shown["index"].between(shown["index_low"], shown["index_high"]).all()
    assert (rows.query("term == 'national 1'")["q_value"] < 0.05).sum() <= 1


def test_a_rate_does_not_give_a_small_count_away():
    def rate_with(count):
        table = PLACES.assign(
            term="a", count=np.random.default_rng(0).binomial(PLACES["total"], 0.004)
        )
        table.loc[table.index[-1], "count"] = count
        rows = spatialfocus.rates(table)
        return rows.loc[haversine_km(*PLACES.iloc[-1, :2], rows["lat"], rows["lon"]).idxmin()]

    none, four = rate_with(0), rate_with(4)
    assert four[["count", "index_low", "q_value"]].isna().all() and np.isnan(none["count"])
    assert four["rate"] == pytest.approx(none["rate"], rel=0.05)


def test_too_many_rates_are_refused(counts, monkeypatch):
    monkeypatch.setattr("spatialfocus.analyses.rates.MAX_ROWS", 10_000)
    with refused("limit of 10,000 rates.*--regions"):
        spatialfocus.rates(counts)


def test_by_state_a_radius_allows_for_the_states_size():
    random, hubs = np.random.default_rng(1), PLACES.iloc[2:100:5]
    rates = {
        str(n): planting.rates(PLACES, [(lat, lon, 1.0)], 30_000, 5.6)
        for n, (lat, lon, _) in hubs.iterrows()
    }
    table = planting.draw(PLACES.assign(state=STATE), rates, random)
    table = table.groupby(["term", "state"], as_index=False)["count"].sum()
    table["total"] = table["state"].map(PLACES["total"].groupby(STATE).sum())
    fits = spatialfocus.fit(table, list(rates))
    errors = haversine_km(fits["lat"], fits["lon"], hubs["lat"].to_numpy(), hubs["lon"].to_numpy())
    assert (errors <= fits["radius_km"]).mean() >= 0.85 and fits["radius_km"].median() < 400
    assert fits["alpha"].median() == pytest.approx(1, abs=0.15)
    assert (fits["place"].str.count(",") == 1).all()


def test_an_index_has_a_center_and_no_significance(tmp_path):
    index = {"Ohio": 100, "Indiana": 40, "Michigan": 35, "Texas": 4, "Oregon": "<1", "Maine": 9}
    lines = "".join(f"{state},{value}\n" for state, value in index.items())
    (tmp_path / "map.csv").write_text(f"Category: All categories\n\nRegion,osu: (2026)\n{lines}")
    fit = spatialfocus.fit(tmp_path / "map.csv").iloc[0]
    assert fit["place"] == "Ohio, US" and pd.isna(fit["q_value"])
    assert spatialfocus.rates(tmp_path / "map.csv")[["count", "q_value"]].isna().all(axis=None)
