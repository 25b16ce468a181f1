import numpy as np
import pandas as pd
import pytest

from spatialfocus import fit, load_counts
from tests import planting
from tests.plain_search import binomial_log_likelihood, haversine_km
from tests.refusals import refused

D0 = 6.0
PLACES = planting.towns(1200)


def hub_table(terms, unevenness=0.0):
    random = np.random.default_rng(7)
    hubs = {
        f"term {number}": planting.hubs_apart(PLACES, random, number % 5 + 1)
        for number in range(terms)
    }
    rates = {term: planting.rates(PLACES, own, 500 * len(own), D0) for term, own in hubs.items()}
    rates["national"] = np.full(len(PLACES), 0.01)
    return planting.draw(PLACES, rates, random, unevenness), hubs


@pytest.mark.parametrize("unevenness", [0, 0.4])
def test_auto_finds_the_number_of_hubs_and_their_places(unevenness):
    table, hubs = hub_table(40, unevenness)
    fits = dict(list(fit(table, centers="auto", min_distance=D0).groupby("term")))
    assert np.mean([len(fits[term]) == len(own) for term, own in hubs.items()]) >= 0.9
    errors = [
        haversine_km(lat, lon, fits[term]["lat"], fits[term]["lon"]).min()
        for term, own in hubs.items()
        for lat, lon, _ in own
    ]
    assert np.mean(np.array(errors) < 50) >= 0.95
    assert fits["national"]["lat"].isna().tolist() == [True]


def test_more_centers_never_fit_worse():
    counts = load_counts(hub_table(5)[0])
    fits = [
        fit(counts, centers=k, min_distance=D0).groupby("term")["log_likelihood"].first()
        for k in range(1, 7)
    ]
    assert (pd.concat(fits, axis=1).diff(axis=1).iloc[:, 1:] >= -1e-9).all(axis=None)


def test_a_cell_takes_its_highest_rate_and_gives_its_count_to_that_center():
    table, _ = hub_table(3)
    fits = fit(table, "term 2", centers=3, min_distance=D0)
    own = PLACES.merge(table[table["term"] == "term 2"], how="left").fillna({"count": 0})
    rates = np.array(
        [
            row.C
            * np.maximum(haversine_km(row.lat, row.lon, own["lat"], own["lon"]), D0) ** -row.alpha
            for row in fits.itertuples()
        ]
    )
    expected = binomial_log_likelihood(own["count"], own["total"], rates.max(axis=0))
    assert fits["log_likelihood"].tolist() == pytest.approx([expected] * 3, abs=1e-4)
    shares = np.bincount(rates.argmax(axis=0), own["count"]) / own["count"].sum()
    assert fits["share"].tolist() == pytest.approx(shares)
    assert fits["center"].tolist() == [1, 2, 3]


def test_a_center_of_fewer_than_five_users_is_not_shown():
    crowd = PLACES.assign(query="other", count=PLACES["total"])
    east, west = (crowd.loc[[index]] for index in (crowd["lon"].idxmax(), crowd["lon"].idxmin()))
    log = pd.concat([crowd, east.assign(query="a", count=200), west.assign(query="a", count=4)])
    fits = fit(log.drop(columns="total"), centers=2).query("term == 'a'")
    assert fits["lat"].notna().tolist() == [True, False]


def test_a_term_has_no_more_centers_than_cells():
    log = pd.DataFrame({"lat": [10, 20, 30] * 9, "lon": 5, "query": ["a", "a", "b"] * 9})
    assert fit(log, "a", centers=7)["center"].tolist() == [1, 2]
    with refused("auto or from 1"):
        fit(log, "a", centers=0)


def test_a_country_that_uses_a_term_evenly_is_no_hub():
    random, west = np.random.default_rng(1), PLACES["lon"] < -110
    hub = planting.random_hub(PLACES[PLACES["lon"] > -85], random, 1.5)
    rates = {"a": np.maximum(planting.rates(PLACES, [hub], 3000, D0), 0.01 * west)}
    fits = fit(planting.draw(PLACES, rates, random), "a", centers="auto", min_distance=D0)
    assert len(fits) == 1 and haversine_km(*hub[:2], fits["lat"][0], fits["lon"][0]) < 30
