import json

import numpy as np
import pytest

from spatialfocus import places
from spatialfocus.places.sphere import distance_km
from spatialfocus.places.tables import read_cities
from tests.refusals import refused


def test_a_city_wins_over_its_suburbs_but_not_over_other_cities():
    positions = {
        "New York City, NY, US": (40.68, -73.84),
        "Providence, RI, US": (41.82, -71.41),
        "Green Bay, WI, US": (44.5, -88.06),
        "Memphis, TN, US": (35.08, -90.06),
        "Boston, MA, US": (42.333, -71.05),
        "Chicago, IL, US": (41.93, -87.77),
        "Lagos, NG": (6.6, 3.35),
        "Wilmington, NC, US": (31.9, -76.5),
        None: (np.nan, 0),
    }
    assert places.nearest_names(*zip(*positions.values(), strict=True)) == list(positions)
    assert places.nearest_names([], []) == []


def test_nearest_places_equal_a_plain_search():
    rng = np.random.default_rng(0)
    lat, lon = np.degrees(np.arcsin(rng.uniform(-1, 1, 3000))), rng.uniform(-180, 180, 3000)
    towns = read_cities(15_000, ["landmark"]).to_pandas().query("landmark")
    found = places.nearest_places(lat, lon)
    for at in range(0, 3000, 30):
        km = distance_km(lat[at], lon[at], towns.lat, towns.lon)
        assert found.lat[at] == towns.lat.iloc[np.argmin(km - 25 * np.log10(towns.population))]


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("boston", "Boston, MA, US"),
        ("SAO PAULO", "São Paulo, BR"),
        ("Portland, Maine", "Portland, ME, US"),
        ("London, ON", "London, CA"),
        ("Saint Louis, MO, USA", "St. Louis, MO, US"),
        ("München", "Munich, DE"),
        ("New York", "New York City, NY, US"),
        ("Hanover, NH", "Hanover, NH, US"),
        ("Mexico", "Mexico"),
        ("Mexico City", "Mexico City, MX"),
        ("Georgia, US", "Georgia, US"),
        ("-33.9, 151.2", "-33.9,151.2"),
    ],
)
def test_locate(typed, name):
    assert places.locate(typed).name == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("Portland", "Portland, OR, US; Portland, ME, US"),
        ("Zzyzzx", "no place"),
        ("151,-33", "±90"),
    ],
)
def test_locate_never_guesses(typed, message):
    with refused(message):
        places.locate(typed)


@pytest.mark.parametrize(("name", "code"), [("USA", "US"), ("japan", "JP"), ("Russia", "RU")])
def test_outlines_agree_with_the_gazetteer(name, code):
    cities = places.cities(100_000)
    apart = set(places.cities(100_000, districts=False)["name"])
    assert {"Brooklyn", "Memphis", "New South Memphis"} & apart == {"Memphis"}
    inside, listed = places.area(name).contains(cities.lat, cities.lon), cities.country == code
    assert (inside & listed).sum() > 0.97 * (inside | listed).sum()


def test_states_and_surroundings():
    lat, lon = [40.78, 42.65, 40.22, 45.5], [-73.97, -73.75, -74.76, -73.57]
    assert places.area("NY").contains(lat, lon).tolist() == [True, True, False, False]
    assert places.area("New York City").contains(lat, lon).tolist() == [True, False, False, False]


def write_polygons(path, **rings):
    features = [
        {"properties": {"NAME": name}, "geometry": {"type": "Polygon", "coordinates": polygon}}
        for name, polygon in rings.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def test_polygons_with_holes_knots_and_the_date_line(tmp_path):
    path = write_polygons(
        tmp_path / "a.geojson",
        ring=[box(0, 0, 10, 10), box(4, 4, 6, 6)],
        bowtie=[[[20, 0], [30, 10], [30, 0], [20, 10]]],
        jumping=[box(170, -20, -170, -10)],
        running_on=[box(170, 10, 190, 20)],
        band=[box(-180, 60, 180, 70)],
    )
    polygons = places.read_polygons(path)
    assert polygons.names == ["ring", "bowtie", "jumping", "running_on", "band"]
    expected = {(1, 1): 0, (5, 5): -1, (5, 21): 1, (5, 29): 1, (1, 25): -1, (-15, 179): 2}
    expected |= {(-15, -179): 2, (-15, 0): -1, (15, -175): 3, (65, 0): 4, (np.nan, np.nan): -1}
    assert polygons.assign(*zip(*expected, strict=True)).tolist() == list(expected.values())
    assert places.area(path).contains([1, 5], [1, 5]).tolist() == [True, False]


def test_bad_geojson_is_refused(tmp_path):
    path = write_polygons(tmp_path / "a.geojson", metres=[box(500_000, 4e6, 510_000, 4.1e6)])
    with refused("WGS 84"):
        places.read_polygons(path)
    for content, message in [("{", "not valid"), ("[]", "not valid"), ("{}", "no polygon")]:
        path.write_text(content)
        with refused(message):
            places.read_polygons(path)


def test_a_position_may_be_a_pair():
    assert places.locate((42.36, -71.06)) == places.locate("42.36,-71.06")
    assert places.area((42.36, -71.06)).contains([42.5, 43.5], [-71, -71]).tolist() == [True, False]
    for pair in [(151, -33), (np.nan, 0), (1, 2, 3), ("a", "b")]:
        with refused("not a position"):
            places.area(pair)
