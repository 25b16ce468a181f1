"""Which of a row's positions is used, and coordinates that are not what they seem."""

import numpy as np
import pandas as pd
import pytest

from spatialfocus.places import cities
from spatialfocus.reading import ReadOptions, open_documents, open_rows
from tests.reading.samples import FULL, LOG, assert_is_the_log, read, table_of, write_database
from tests.refusals import refused

UNPLACED = LOG.drop(columns=["lat", "lon"])
WKT = [f"POINT ({lon} {lat})" for lat, lon in zip(LOG.lat, LOG.lon, strict=True)]


def test_the_most_exact_position_wins_row_by_row(database):
    rows = [
        {"lat": 1, "lon": 2, "geometry": "POINT (4 3)", "city": "Tokyo"},
        {"geometry": "POINT (4 3)", "bbox": "[6, 5, 6, 5]"},
        {"bbox": "[5.9, 4.9, 6.1, 5.1]", "ip": "11.1.0.1"},
        {"lat": 0, "lon": 0, "ip": "11.1.0.1", "city": "Tokyo"},
        {"bbox": "[100, 0, 150, 50]", "ip": "12.0.0.1", "city": "Tokyo"},
        {"country": "Japan"},
        {},
    ]
    found = open_rows(pd.DataFrame(rows).assign(query="a"), ReadOptions(geoip=database))
    assert table_of(found)["lat"].round().tolist() == [1, 3, 5, 42, 36]
    assert found.skipped == {
        "located only to a country or state": 1,
        "address not in the IP database": 1,
    }


@pytest.mark.parametrize("geotag", ["post_coords", "where", "geo"])
@pytest.mark.parametrize("profile", ["location", "user.location", "author.city", "user.city"])
def test_a_profile_never_stands_in_for_a_geotag(geotag, profile):
    log = UNPLACED.assign(**{profile: "Lima, Peru", geotag: WKT})
    assert_is_the_log(read(pd.concat([log, log.assign(**{geotag: None})])))
    assert set(read(log, city_column=profile)["lat"].round()) == {-12}


def test_a_profile_alone_must_be_asked_for():
    with refused("user.location is a profile's"):
        read(UNPLACED.assign(**{"user.location": "Lima, Peru"}))


def test_columns_that_could_only_fill_gaps_are_not_asked_about():
    others = {"to.city": "Lima", "from.city": "Rome", "to.location": "1,2", "from.location": "3,4"}
    assert_is_the_log(read(LOG.assign(**others)))


def test_most_rows_may_have_no_position():
    assert_is_the_log(read(pd.concat([LOG.assign(lat=np.nan, lon=np.nan)] * 100 + [LOG])))


def test_documents_may_be_located_or_not():
    labelled = pd.DataFrame({"text": ["a", ""], "region": "EMEA"})
    rows = open_documents(labelled, located=None, keep=["region"])
    assert not rows.has_position and table_of(rows).values.tolist() == [["a", "EMEA"]]
    assert open_documents(labelled.assign(lat=1, lon=2), located=None).has_position


@pytest.mark.parametrize("written", ["float32", "rounded"])
def test_a_placeholder_is_known_at_any_precision(written):
    places = pd.DataFrame({"lat": [37.751, 37.09024, 37.76], "lon": [-97.822, -95.712891, -97.8]})
    places = places.round(4) if written == "rounded" else places.astype(written)
    assert read(places.assign(query="a"), max_skipped=1)["lat"].tolist() == [37.76]


@pytest.mark.parametrize("country", ["US", "DE", "JP", "BR", "IN"])
@pytest.mark.parametrize("share", [0.05, 1])
def test_a_swap_is_noticed_wherever_it_starts(country, share):
    towns = cities().query("country == @country").sample(20_000, replace=True, random_state=0)
    log = towns[["lat", "lon"]].assign(query="a").reset_index(drop=True)
    assert len(read(log)) == len(log)
    late = log.index >= len(log) * (1 - share)
    log.loc[late, ["lat", "lon"]] = log.loc[late, ["lon", "lat"]].to_numpy()
    with refused("swapped.*if none is, pass --lat-column lat --lon-column lon"):
        read(log)
    if share < 1:
        assert len(read(log, lat_column="lat", lon_column="lon")) >= (~late).sum()


def test_ships_and_a_prank_at_the_pole_are_no_swap():
    rng = np.random.default_rng(0)
    ships = pd.DataFrame({"lat": rng.uniform(-80, 80, 3000), "lon": rng.uniform(-180, 180, 3000)})
    prank = pd.concat([LOG[["lat", "lon"]], pd.DataFrame({"lat": [-75] * 9, "lon": 40})])
    for log in (ships, prank):
        assert len(read(log.assign(query="a"))) == len(log)


def test_databases_apart_for_ipv4_and_ipv6_by_relative_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, is_v6 in (("4.mmdb", False), ("6.mmdb", True)):
        rows = [row for row in FULL[:10].itertuples() if (":" in row.ip) == is_v6]
        write_database(
            name, {r.ip: {"city": "x", "latitude": r.lat, "longitude": r.lon} for r in rows}
        )
    rows = open_rows(UNPLACED.assign(ip=FULL.ip), ReadOptions(geoip=["6.mmdb", "4.mmdb"]))
    (share,) = rows.shares(1)
    monkeypatch.chdir("/")  # as on a cluster's worker
    assert_is_the_log(table_of(share))
