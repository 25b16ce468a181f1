import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from spatialfocus import Simulation, distinctive
from spatialfocus.counts.phrases import without_fragments
from spatialfocus.stats.significance import binomial_log_probability, q_values
from tests import planting
from tests.habits import towns_of
from tests.plain_search import haversine_km
from tests.refusals import refused

BOSTON, CHICAGO = (42.36, -71.06), (41.88, -87.63)
LOG = pd.DataFrame(
    [
        (*BOSTON, "east", "red sox", 90),
        (*BOSTON, "east", "red sox tickets", 20),
        (*BOSTON, "east", "chowder", 30),
        (*BOSTON, "east", "secret", 4),
        (*BOSTON, "east", "weather", 856),
        (*CHICAGO, "midwest", "cubs", 300),
        (*CHICAGO, "midwest", "red sox", 10),
        (*CHICAGO, "midwest", "weather", 1690),
    ],
    columns=["lat", "lon", "market", "query", "count"],
)


def test_scores_on_a_small_case_and_no_fragments():
    table = distinctive(LOG)
    assert table[["location", "rank", "term"]].to_numpy().tolist() == [
        ["Chicago, IL, US", 1, "cubs"],
        ["Boston, MA, US", 1, "red sox"],
        ["Boston, MA, US", 2, "chowder"],
    ]
    expected = stats.binom.logpmf(
        [300, 110, 30], [2000, 1000, 1000], np.array([300, 120, 30]) / 3000
    )
    assert table["log_probability"].tolist() == pytest.approx(expected)
    assert table["lift"].tolist() == pytest.approx([1.5, 2.75, 3])


def test_named_terms_alone_are_considered_and_still_need_five_users():
    assert distinctive(LOG, ["sox", "red", "secret"])["term"].tolist() == ["red", "sox"]


def test_every_kind_of_location_gives_the_same_list(tmp_path):
    ring = [[-72, 42], [-70, 42], [-70, 43], [-72, 43], [-72, 42]]
    feature = {
        "type": "Feature",
        "properties": {"name": "east"},
        "geometry": {"type": "Polygon", "coordinates": [ring]},
    }
    (tmp_path / "east.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": [feature]})
    )
    for options in [
        {"near": "Boston, MA"},
        {"near": "42,-71"},
        {"regions": tmp_path / "east.geojson"},
    ]:
        assert distinctive(LOG, **options)["term"].tolist() == ["red sox", "chowder"]
    by_market = distinctive(LOG, by="market")
    assert by_market["location"].tolist() == ["east", "east", "midwest"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"near": "Atlantis Deep"}, "Atlantis Deep"),
        ({"near": "Springfield"}, "Springfield, "),
        ({"near": "Tokyo"}, "larger --radius"),
        ({"near": "Boston, MA", "by": "market"}, "only one of"),
    ],
)
def test_unusable_locations_are_explained(options, cause):
    with refused(cause):
        distinctive(LOG, **options)


def test_counts_of_a_billion_stay_finite():
    table = distinctive(LOG.assign(count=LOG["count"] * 10**7), top=1)
    expected = stats.binom.logpmf(3 * 10**9, 2 * 10**10, 0.1)
    assert table["log_probability"][0] == pytest.approx(expected, rel=1e-9)
    assert np.isfinite(table[["log_probability", "q_value", "lift"]]).all(axis=None)


@pytest.mark.parametrize("unevenness", [0, 0.5])
def test_rates_that_vary_at_random_list_nothing(unevenness):
    places, random = planting.towns(1500, queries=3_000_000), np.random.default_rng(5)
    rates = {f"t{i}": np.full(len(places), np.exp(random.uniform(-11, -4))) for i in range(200)}
    assert distinctive(planting.draw(places, rates, random, unevenness), places=0).empty


def test_a_simulated_log_lists_what_was_planted_and_nothing_else(simulated_counts):
    top = distinctive(simulated_counts, top=1).set_index("location")["term"]
    assert top[["Boston, MA, US", "Chicago, IL, US"]].tolist() == ["red sox", "cubs"]
    assert distinctive(Simulation(rows=200_000, planted=()).log(), places=0).empty


def test_a_term_needs_five_users_in_the_place():
    days = pd.date_range("2026-01-01", periods=40, tz="UTC")
    rows = [(*BOSTON, day, f"fan{user}", "secret") for day in days for user in range(4)]
    rows += [
        (*CHICAGO, days[0], f"other{user}", "secret" if user < 9 else "rain")
        for user in range(3000)
    ]
    log = pd.DataFrame(rows, columns=["lat", "lon", "time", "user", "query"])
    assert "secret" not in distinctive(log)["term"].tolist()


def test_phrases_that_only_share_a_word_both_stay():
    terms = ["new york", "new", "new jersey", "東京タワー", "タワー", "a b c", "b c d"]
    assert without_fragments(terms, [90, 120, 30, 20, 21, 9, 9]) == [0, 2, 3, 5]


@given(st.integers(1, 500), st.floats(0, 1), st.floats(1e-6, 1 - 1e-6))
def test_log_probability_equals_scipys(total, part, rate):
    count = round(total * part)
    expected = stats.binom.logpmf(count, total, rate)
    assert binomial_log_probability(count, total, rate) == pytest.approx(expected, abs=1e-9)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.integers(0, 5))
def test_q_values_equal_scipys(p, untested):
    expected = stats.false_discovery_control(p + [1] * untested)[: len(p)]
    assert q_values(np.array(p), len(p) + untested) == pytest.approx(expected)


def test_a_places_own_name_can_be_hidden():
    log = LOG.replace({"chowder": "boston globe", "cubs": "chicago"})
    assert distinctive(log, hide_own_name=True)["term"].tolist() == ["red sox"]


def test_in_several_languages_a_city_lists_its_own_terms_and_not_its_countrys():
    random, tables = np.random.default_rng(0), []
    for country in ("FR", "JP", "BR"):
        places = towns_of(country)[:400:2].assign(total=20_000)[["lat", "lon", "total"]]
        rates = {f"{country} word {n}": np.full(len(places), 0.01) for n in range(30)}
        from_capital = haversine_km(*places.iloc[0, :2], places["lat"], places["lon"])
        rates[f"{country} capital"] = np.where(from_capital < 40, 0.02, 0.0005)
        tables.append(planting.draw(places, rates, random))
    lists = distinctive(pd.concat(tables), places=0)
    assert sorted(set(lists["term"])) == ["BR capital", "FR capital", "JP capital"]
