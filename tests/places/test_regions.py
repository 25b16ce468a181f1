import numpy as np
import pytest
import shapely

from spatialfocus import places
from spatialfocus.places.regions import regions
from spatialfocus.places.tables import US_TERRITORIES, column, read_cities
from tests.refusals import refused


def names_at(spec, *positions):
    found = regions(spec)
    return [
        found.names[at] if at >= 0 else None for at in found.assign(*zip(*positions, strict=True))
    ]


def test_towns_lie_in_the_states_that_the_gazetteer_gives_them():
    towns = read_cities(50_000, ["country", "state"]).to_pandas()
    towns = towns[~towns.country.isin(US_TERRITORIES)]
    found = regions("states").assign(towns.lat, towns.lon)
    ids = [f"state:{code}" for code in column("state", "id").tolist()]
    scopes = zip(*(column("state", name).tolist() for name in ("country", "state")), strict=True)
    scope_of = dict(zip(ids, scopes, strict=True))
    assigned = [scope_of[regions_key] for regions_key in np.array(regions("states").keys)[found]]
    listed = zip(towns.country, towns.state, strict=True)
    assert np.mean([one == other for one, other in zip(assigned, listed, strict=True)]) > 0.96


def test_coasts_are_tolerant_and_borders_are_not():
    off_miami, windsor, mid_atlantic, nowhere = (
        (25.8, -80.05),
        (42.27, -83.0),
        (35, -40),
        (np.nan, 0),
    )
    positions = off_miami, windsor, mid_atlantic, nowhere
    assert names_at("counties", *positions) == ["Miami-Dade County, FL, US", None, None, None]
    assert names_at("states", *positions) == ["Florida, US", "Ontario, CA", None, None]
    assert names_at("countries", *positions) == ["United States", "Canada", None, None]


def test_urbanity():
    paris, reykjavik, elko, outback = (48.86, 2.35), (64.14, -21.9), (40.83, -115.76), (-25, 130)
    found = names_at("urbanity", paris, reykjavik, elko, outback, (np.nan, np.nan))
    assert found == ["large city", "city", "town", "rural", None]


@pytest.mark.parametrize(
    ("name", "inside", "outside"),
    [
        ("Bavaria", (49.45, 11.08), (48.78, 9.18)),
        ("BR-SP", (-21.18, -47.81), (-22.9, -43.2)),
        ("Cook County, IL", (41.88, -87.63), (41.77, -88.15)),
        ("Orange County, CA", (33.7, -117.8), (34.05, -118.24)),
        ("Devon, GB", (50.72, -3.53), (51.45, -2.59)),
    ],
)
def test_within_any_division(name, inside, outside):
    assert places.area(name).contains(*zip(inside, outside, strict=True)).tolist() == [True, False]


def test_shipped_areas_are_sound():
    for kind in ("country", "state", "county"):
        outlines = shapely.from_wkb(column(kind, "outline").drop_null().to_numpy(False))
        assert shapely.is_valid(outlines).all()
        assert len(column(kind, "id").unique()) == len(column(kind, "id"))
        assert column(kind, "point_people").value_lengths().to_numpy().min() >= 1


def test_an_unknown_kind_is_refused():
    with refused("countries, states, counties, urbanity or a file"):
        regions("provinces")
