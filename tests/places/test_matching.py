import pickle

import h3
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from spatialfocus.places.atlas import areas_of
from spatialfocus.places.matching import Cause, Matcher
from spatialfocus.places.sphere import distance_km
from tests.refusals import refused


def read(**columns):
    columns = {role: values.split("|") for role, values in columns.items()}
    rows = max(map(len, columns.values()))
    columns = {role: values * (rows // len(values)) for role, values in columns.items()}
    matcher = Matcher.learn(columns, {role: role for role in columns})
    return matcher, pickle.loads(pickle.dumps(matcher)).match(columns)


@pytest.mark.parametrize(
    ("columns", "first"),
    [
        ({"state": "Montana|Oregon|Iowa"}, "Montana, US"),
        ({"state": "Montana|Varna|Plovdiv|Burgas"}, "Montana, BG"),
        ({"state": "Georgia|Alabama|Florida"}, "Georgia, US"),
        ({"state": "WA|NT|SA"}, "Western Australia, AU"),
        ({"state": "WA|OR|ID"}, "Washington, US"),
        ({"state": "WA"}, "Washington, US"),
        ({"state": "PA|MA|SC|MS|MT|AL"}, "Pennsylvania, US"),
        ({"state": "SC|PR|RS|SP"}, "Santa Catarina, BR"),
        ({"state": "BE|ZH|GE|VD|TI"}, "Bern, CH"),
        ({"state": "BE|BY|HH|NW"}, "Berlin, DE"),
        ({"state": "TN|KA|MH|KL|UP"}, "Tamil Nadu, IN"),
        ({"state": "ON|NY|TX|OH|WA|BC"}, "Ontario, CA"),
        ({"state": "PR|FL|TX"}, "Puerto Rico, US"),
        ({"state": "Punjab|Sindh|Balochistan"}, "Punjab, PK"),
        ({"state": "Punjab|Kerala|Bihar"}, "Punjab, IN"),
        ({"state": "Nordrhein-Westfalen|Bayern"}, "North Rhine-Westphalia, DE"),
        ({"state": "Kalifornien|Texas"}, "California, US"),
        ({"state": "東京都|大阪府"}, "Tokyo, JP"),
        ({"state": "FR-BRE|FR-IDF"}, "Brittany, FR"),
        ({"state": "GB-SCT|GB-ENG"}, "Scotland, GB"),
        ({"state": "ES-CT|ES-AN"}, "Catalonia, ES"),
        ({"state": "Lombardia|Toscana"}, "Lombardy, IT"),
        ({"state": "Barcelona|Sevilla|Madrid|Málaga"}, "Barcelona, ES"),
        ({"state": "13|27", "country": "Japan"}, "Tokyo, JP"),
        ({"state": "France|Germany|Georgia"}, "France"),
        ({"place": "Florida|Colorado|Virginia|Oregon"}, "Florida, US"),
        ({"place": "Georgia|Armenia|Turkey"}, "Georgia"),
        ({"place": "Osaka|Tokyo|Kyoto"}, "Osaka, JP"),
        ({"place": "Austin TX|Dallas, TX"}, "Austin, TX, US"),
        ({"place": "48453|17031|6075"}, "Travis County, TX, US"),
        ({"place": "Travis County, TX|Cook County, IL"}, "Travis County, TX, US"),
        ({"fips": "6075.0|48453.0"}, "San Francisco County, CA, US"),
        ({"fips": "0500000US46102|46113"}, "Oglala Lakota County, SD, US"),
        ({"fips": "09110|09120"}, "Capitol Planning Region, CT, US"),
        ({"fips": "06|48"}, "California, US"),
        ({"fips": "453|31", "state": "TX|IL"}, "Travis County, TX, US"),
        ({"county": "De Kalb|Orleans", "state": "Georgia|LA"}, "DeKalb County, GA, US"),
        ({"county": "St. Louis city, Missouri"}, "St. Louis city, MO, US"),
        ({"county": "Baltimore, MD"}, "Baltimore County, MD, US"),
        ({"county": "Orange|Travis|Bexar|Tarrant|Harris"}, "Orange County, TX, US"),
        ({"county": "Kent|Essex|Devon|Norfolk|Surrey"}, "Kent, GB"),
        ({"zip": "501|02139-4307|100271234|94305.0"}, "00501, NY, US"),
        ({"zip": "10115", "country": "USA"}, "10115, NY, US"),
        ({"zip": "2139|60637", "state": "MA|IL"}, "02139, MA, US"),
        ({"city": "Cambridge|Oxford|Bristol|York"}, "Cambridge, GB"),
        (
            {"city": "Saint Petersburg|Boston|Denver|Chicago|Houston|Seattle"},
            "St. Petersburg, FL, US",
        ),
        ({"city": "Paris|Tokyo|Boston|Chicago|Lagos"}, "Paris, FR"),
        ({"city": "Springfield|Peoria|Naperville|Joliet|Rockford"}, "Springfield, IL, US"),
        ({"city": "Philadelphia|Denver|Houston|Dallas"}, "Philadelphia, PA, US"),
        ({"city": "Ponce|Reno", "state": "PR|NV", "country": "US"}, "Ponce, PR"),
        ({"city": "Perth|Sydney", "state": "WA|NSW"}, "Perth, AU"),
        ({"city": "Lyon", "state": "Rhône-Alpes", "country": "FR"}, "Lyon, FR"),
    ],
    ids=str,
)
def test_names_are_read_in_their_company(columns, first):
    _, matches = read(**columns)
    assert matches.names[0] == first
    assert np.isfinite(matches.lat).all()


def test_what_cannot_be_placed_says_why():
    _, matches = read(state="TX|OH|NY|AP|Narnia|", country="|||||")
    assert matches.causes[3:] == [Cause.UNKNOWN, Cause.UNKNOWN, Cause.EMPTY]
    _, matches = read(city="Springfield|Boston|Denver|", state="|MA|FL|CO")
    assert matches.causes == [Cause.AMBIGUOUS, None, Cause.UNKNOWN, Cause.COARSE]
    assert matches.names[3] == "Colorado, US"


def test_the_finest_kind_is_used():
    matcher, matches = read(state="MA|IL", county="Middlesex|Cook", zip="02139|60637")
    assert (matcher.kind, matches.keys) == ("zip", ["zip:02139", "zip:60637"])


@pytest.mark.parametrize(
    "codes",
    [
        "75001|75002|75003|75004|75005|75006|75007|75008|75009|75010|75011|75012",
        "2000|3000|4000|5000|6000|7000",
        "28013|08001|41001|46001|48001|29001|50001",
        "SW1A 1AA|M1 1AE",
    ],
)
def test_foreign_postal_codes_are_refused(codes):
    with refused("country column.*--areas"):
        read(zip=codes)
    with refused("--areas"):
        read(zip=codes, country="FR")


def test_foreign_postal_codes_give_way_to_cities_with_a_note():
    matcher, matches = read(zip="10115|80331", city="Berlin|München", country="DE")
    assert matches.names == ["Berlin, DE", "Munich, DE"]
    assert not matcher.has_areas and "city is used instead" in matcher.notes[0]


def test_ids_of_no_known_kind_are_refused():
    for ids in ("1|2|3|4", "s001|s002|s003", "north store|mall|outlet 3"):
        with refused("--areas"):
            read(place=ids)


@pytest.mark.parametrize(
    ("name", "lat", "lon"),
    [
        ("Washington DC (Hagerstown MD)", 39.0, -77.1),
        ("Dallas-Ft. Worth TX", 32.8, -97.0),
        ("Tri-Cities TN-VA", 36.5, -82.4),
        ("PORTLAND-AUBURN", 43.8, -70.3),
        ("Portland OR", 45.5, -122.7),
        ("Wilkes Barre-Scranton PA", 41.2, -75.8),
        ("Columbus GA", 32.5, -85.0),
        ("Paducah KY-Cape Girardeau MO-Harrisburg-Mount Vernon IL", 37.5, -89.0),
        ("LA CROSSE-EAU CLAIRE", 44.4, -91.4),
        ("Ft. Myers-Naples FL", 26.6, -81.9),
        ("Honolulu HI", 21.3, -157.9),
        ("New York NY", 40.7, -74.0),
    ],
)
def test_a_market_lies_among_its_cities(name, lat, lon):
    matcher, matches = read(market=name)
    assert distance_km(matches.lat[0], matches.lon[0], lat, lon) < 50
    assert distance_km(*matcher.areas(matches.keys).middles, lat, lon) < 50


def test_a_geohash_is_decoded():
    matcher, matches = read(geohash="u4pruydqqvj")  # the example in the format's description
    assert (matches.lat[0], matches.lon[0]) == pytest.approx((57.64911, 10.40744), abs=1e-5)
    assert not matcher.has_areas


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(-75, 75), st.floats(-180, 180), st.integers(2, 9))
def test_an_h3_cell_holds_its_positions_and_its_people(lat, lon, resolution):
    cell = h3.latlng_to_cell(lat, lon, resolution)
    matcher, matches = read(place=f"{cell}|{h3.str_to_int(cell)}")
    assert matches.keys == [f"h3:{cell}"] * 2
    areas = matcher.areas(matches.keys[:1])
    points = shapely.points([lon, *areas.lon], [lat, *areas.lat])
    assert shapely.distance(areas.outlines[0], points).max() < 0.05 * np.sqrt(
        areas.outlines[0].area
    )


def test_an_area_is_where_its_people_live():
    areas = areas_of(["state:US-NV", "state:US-IL", "country:AU", "county:06037", "zip:02139"])
    assert np.add.reduceat(areas.weights, areas.starts[:-1]) == pytest.approx(1)
    # The Census Bureau's centers of population in 2020.
    census = distance_km(*(m[:2] for m in areas.middles), [37.016, 41.312], [-116.174, -88.373])
    assert census.max() < 25
    chicago = distance_km(areas.lat, areas.lon, 41.85, -87.65) < 2
    assert 0.15 < areas.weights[chicago].sum() < 0.35
