import functools
import pickle

import numpy as np
import pytest
import shapely

from spatialfocus.places import place_names
from spatialfocus.places.atlas import areas_of
from spatialfocus.places.homes import HomeNamer
from spatialfocus.places.sphere import distance_km
from spatialfocus.places.tables import read_cities


@functools.cache
def towns_and_namer(country=None):
    towns = read_cities(15_000 if country else 100_000, ["name", "state", "country"]).to_pandas()
    towns = towns[towns.country == country].reset_index(drop=True) if country else towns
    return towns, HomeNamer(towns.lat, towns.lon, towns.population)


def name_of(query, country=None):
    towns, namer = towns_and_namer(country)
    home = towns.query(
        query, local_dict={"km": functools.partial(distance_km, towns.lat, towns.lon)}
    )
    return namer.name(home.index, home.population)


@pytest.mark.parametrize(
    ("country", "query", "name"),
    [
        ("US", "state == 'WI'", "Wisconsin"),
        ("US", "state in ('NY', 'NJ')", "New York and New Jersey"),
        ("US", "state in ('TX', 'WA')", "Texas; Washington"),
        ("US", "state in ('MA', 'CT', 'RI', 'NH', 'VT', 'ME')", "New England"),
        ("US", "state == 'IL' and lat < 40", "southern Illinois"),
        ("US", "@km(41.88, -87.63) < 50", "Chicago"),
        ("US", "@km(43.66, -70.26) < 9", "Portland, ME"),
        ("US", "@km(26.2, -98.23) < 15", "McAllen, TX"),
        ("DE", "state == '02'", "Bavaria"),
        (None, "country in ('BR', 'IT')", "Brazil; Italy"),
        (None, "country in ('ES', 'PT')", "Spain and Portugal"),
        (None, "country in ('MX', 'CO', 'AR', 'PE', 'CL', 'VE', 'BR', 'EC')", "Latin America"),
        (None, "@km(51.5, -0.12) < 30", "London"),
        (None, "country == 'US' and state == 'GA'", "Georgia, US"),
        (None, "country == 'BR' and state == '27'", "São Paulo state"),
    ],
)
def test_homes_are_named_at_their_level(country, query, name):
    assert name_of(query, country) == name


def test_the_country_that_holds_all_the_data_names_nothing():
    assert "United States" not in name_of("state != 'CA' and state != 'TX'", "US")


def test_data_of_one_city_is_named_by_its_quarters():
    lat, lon = (a.ravel() for a in np.mgrid[40.6:40.85:0.004, -74.03:-73.8:0.004])
    home = np.flatnonzero(distance_km(lat, lon, 40.808, -73.945) < 0.9)
    assert "Harlem" in HomeNamer(lat, lon, np.ones(len(lat))).name(home, np.ones(len(home)))


def test_nothing_is_named_more_finely_than_its_areas():
    areas = areas_of([f"state:US-{code}" for code in ("HI", "NV", "TX", "OH", "FL")])
    namer = pickle.loads(pickle.dumps(HomeNamer(*areas.middles, np.ones(5), areas)))
    assert namer.names([0, 1, 1, 3], [0, 1, 2], [1, 1, 5]) == ["Hawaii", None, "Texas; Nevada"]
    assert namer.outline([2]).equals(areas.outlines[2])
    houston, denver, gulf = (29.76, -95.37), (39.74, -104.99), (27, -84)
    names = place_names(*zip(houston, denver, gulf, (np.nan, 0), strict=True), areas)
    assert names == ["Texas, US", "Colorado, US", "Florida, US", None]
    assert place_names([-23.5], [-46.6], areas_of(["country:BR", "country:PT"])) == ["Brazil, BR"]


def test_a_position_is_named_by_a_city_of_its_own_country():
    (name,) = place_names([48.9], [-112.3])  # Lethbridge, in Canada, is nearer
    assert name.endswith(", MT, US") and " km N" in name


def test_parts_share_out_the_members_and_outlines_hold_them():
    towns, namer = towns_and_namer("US")
    home = towns[towns.state.isin(["OH", "UT"])]
    parts = namer.parts(home.index, home.population)
    assert [name for name, _ in parts] == ["Ohio", "Utah"]
    for (_, members), state in zip(parts, ["OH", "UT"], strict=True):
        assert set(members) == set(towns.index[towns.state == state])
        inside = shapely.intersects_xy(namer.outline(members), towns.lon, towns.lat)
        assert (inside != (towns.state == state)).sum() <= 2


def test_a_batch_is_named_as_its_sets_are_alone():
    towns, namer = towns_and_namer("US")
    rng = np.random.default_rng(0)
    sets = [
        np.flatnonzero(distance_km(towns.lat, towns.lon, towns.lat[at], towns.lon[at]) < km)
        for at, km in zip(rng.choice(len(towns), 50), rng.uniform(1, 900, 50), strict=True)
    ]
    members, starts = np.concatenate(sets), np.cumsum([0, *map(len, sets)])
    alone = [namer.name(each, each + 1.0) for each in sets]
    assert all(alone) and namer.names(starts, members, members + 1.0) == alone
