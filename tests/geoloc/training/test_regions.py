"""Regions and their medoids."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geoloc.training.regions import cluster, make_regions, medoid
from spatialfocus.places.sphere import distance_km
from tests.refusals import refused
from tests.simulated_posts import simulated_posts


def scatter(count, seed):
    random = np.random.default_rng(seed)
    return random.uniform(20, 60, count), (random.uniform(140, 220, count) + 180) % 360 - 180


@given(st.integers(1, 600), st.integers(0, 99))
def test_the_medoid_has_the_least_total_distance(count, seed):
    lat, lon = scatter(count, seed)
    totals = distance_km(lat[:, None], lon[:, None], lat, lon).sum(axis=1)
    assert totals[medoid(lat, lon)] == pytest.approx(totals.min())


def test_clusters_are_the_cities_and_are_named_for_them():
    posts = simulated_posts(400, seed=1)
    regions, region = make_regions(posts["lat"].to_numpy(), posts["lon"].to_numpy(), 4)
    assert posts.groupby(region)["region"].nunique().tolist() == [1] * 4
    assert {"Boston, MA, US", "Lagos, NG", "Tokyo, JP"} < set(regions.names)
    assert regions.spread_km == pytest.approx(37, abs=8)
    assert len(set(cluster(np.zeros(5), np.zeros(5), 3, seed=0))) == 1


def test_a_text_without_a_label_joins_its_neighbours(caplog):
    lat, lon = np.array([0, 50, 49.0]), np.array([179, 10, 11.0])
    regions, region = make_regions(lat, lon, [7, 12, None])
    assert list(regions.names[region]) == [7, 12, 12] and "no region label" in caplog.text
    assert regions.names[regions.assign(np.array([1.0]), np.array([-179.0]))] == [7]
    with refused("2 region labels for 3"):
        make_regions(lat, lon, ["a", "b"])
