"""Inputs that say where they are by an area's name or id."""

import json
import pickle

import pandas as pd
import pytest
import shapely

from spatialfocus.reading import ReadOptions, open_rows
from tests.reading.samples import read, table_of
from tests.refusals import refused

PLACES = pd.DataFrame(
    {
        "query": "a",
        "Zip Code": ["04101", "97205", "33130", "80202", "55401"],
        "county_fips": [23005, 41051, 12086, 8031, 27053],
        "State": ["ME", "OR", "FL", "CO", "MN"],
    }
)


@pytest.mark.parametrize(
    ("dropped", "options", "key"),
    [
        ([], {}, "zip:04101"),
        (["Zip Code"], {}, "county:23005"),
        (["Zip Code", "county_fips"], {}, "state:US-ME"),
        ([], {"area_column": "state"}, "state:US-ME"),
        ([], {"state_column": "State"}, "state:US-ME"),
        ([], {"area_column": "county_fips"}, "county:23005"),
    ],
)
def test_the_finest_area_is_used_unless_another_is_named(dropped, options, key):
    rows = open_rows(PLACES.drop(columns=dropped), ReadOptions(**options))
    found = table_of(pickle.loads(pickle.dumps(rows.shares(1)[0])))
    assert rows.has_area and found["area"][0] == key
    lat, lon = rows.areas(found["area"]).middles
    assert [*found["lat"], *found["lon"]] == pytest.approx([*lat, *lon], abs=0.05)
    assert found["lon"].tolist() == pytest.approx([-70, -123, -81, -105, -93], abs=1.5)


def test_coordinates_beat_areas_and_cities_are_points():
    assert not open_rows(PLACES.assign(lat=1, lon=2)).has_area
    assert open_rows(PLACES.assign(lat=1, lon=2), ReadOptions(area_column="State")).has_area
    assert open_rows(PLACES.assign(lat=None, lon=None)).has_area
    assert not open_rows(pd.DataFrame({"query": "a", "city": ["Lima", "Quito"]})).has_area


def test_a_name_keeps_the_company_of_other_files(save, tmp_path):
    for number, state in enumerate(["WA", "NSW", "QLD", "VIC"]):
        save("query,state\n" + f"a,{state}\n" * 3, f"{number}.csv")
    assert read(tmp_path)["area"][0] == "state:AU-WA"


def test_totals_by_area_may_spell_it_otherwise():
    table = pd.DataFrame({"term": "a", "state": ["OH", "UT"], "count": [3, 4]})
    totals = pd.DataFrame({"state": ["Utah", "Iowa", "Ohio"], "population": [10, 20, 30]})
    found = read(table, totals=totals).groupby("area")[["count", "total"]].max()
    assert found.T.to_dict("list") == {
        "state:US-IA": [0, 20],
        "state:US-OH": [3, 30],
        "state:US-UT": [4, 10],
    }


@pytest.fixture
def shops(save):
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape.__geo_interface__}
        for name, shape in {
            "west": shapely.box(8, 50, 9, 51),
            "east": shapely.box(9, 50, 10, 51),
        }.items()
    ]
    return save(json.dumps({"type": "FeatureCollection", "features": features}), "shops.geojson")


def test_the_users_own_areas_by_id(shops):
    log = pd.DataFrame({"query": "a", "shop": ["east", "west", "east", "gone"]})
    found = read(log, areas=shops, area_column="shop")
    assert found["area"].tolist() == ["own:east", "own:west", "own:east"]
    with refused("--area-column"):
        read(log, areas=shops)


def test_rows_with_coordinates_go_to_the_polygon_that_holds_them(shops):
    log = pd.DataFrame({"query": "a", "lat": 50.5, "lon": [8.99, 9.01, 9.9, 12]})
    rows = open_rows(log, ReadOptions(areas=shops))
    found = table_of(rows)
    assert found["area"].tolist() == ["own:west", "own:east", "own:east"]
    assert found["lon"].tolist() == pytest.approx(rows.areas(found["area"]).middles[1])
    assert rows.skipped == {"outside --areas": 1}
    table = pd.concat([log.assign(count=1, total=10), log[2:].assign(query="b", count=4, total=10)])
    assert read(table, areas=shops)[["text", "area", "count", "total"]].values.tolist() == [
        ["a", "own:west", 1, 10],
        ["a", "own:east", 2, 20],
        ["b", "own:east", 4, 20],
    ]


def indices(rows):
    found = table_of(rows)
    return (
        (1e4 * found["count"] / found["total"]).round(6).groupby(found["text"]).agg(list).to_dict()
    )


@pytest.mark.parametrize(
    ("heading", "places"),
    [
        ("Region", ["Texas", "Georgia", "Maine", "Idaho"]),
        ("DMA", ["Houston TX", "Macon GA", "Bangor ME", "Boise ID"]),
        ("City", ["Houston", "Savannah", "Boise", "Tulsa"]),
        ("Land", ["India", "Georgia", "Iceland", "Peru"]),
    ],
)
def test_google_trends_of_one_term(heading, places, save):
    cells = "".join(f"{place},{n}\n" for place, n in zip(places, [100, 40, "<1", ""], strict=True))
    rows = open_rows(save(f"Category: All categories\n\n{heading},iced tea: (2025)\n{cells}"))
    assert (rows.is_index, rows.is_table, rows.has_area) == (True, True, heading != "City")
    assert indices(rows) == {"iced tea": [100, 40, 0.5]}
    assert table_of(rows)["total"].idxmax() == 0


def test_google_trends_of_several_terms(save):
    header = 'Kategorie: Alle\r\n\r\nRegion,pop: (1.1.25 - 1.2.25),"soda, cold: (1.1.25 - 1.2.25)"'
    rows = open_rows(
        save(f"{header}\r\nOhio,70%,30%\r\nUtah,100%,\r\nIowa,,\r\nMaine,<1%,100%\r\n")
    )
    assert indices(rows) == {"pop": [70, 100, 0.5], "soda, cold": [30, 0, 100]}


def test_google_trends_after_a_spreadsheet_has_saved_it(save):
    text = "sep=;\nCategory: All;;\n;;\n Region ; pop: (2025) ;\nOhio;70;\nUtah;100;\n"
    assert indices(open_rows(save(text))) == {"pop": [70, 100]}


def test_google_trends_over_time_has_no_places(save):
    with refused("interest over time"):
        read(save("Category: All categories\n\nWeek,pop: (Worldwide)\n2025-01-05,40\n"))
