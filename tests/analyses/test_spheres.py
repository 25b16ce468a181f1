import numpy as np
import pandas as pd
import pytest
import shapely

from spatialfocus import spheres, territories
from spatialfocus.analyses.spheres import palette
from tests.pictured import BOSTON, CHICAGO, plant, scattered
from tests.refusals import refused

LOG = pd.DataFrame(
    [
        (1, 179.5, "a", 30_000),
        (1, 179.5, "b", 10_000),
        (2, -179.5, "b", 50_000),
        (3, 179, "a", 24_000),
        (3, 179, "b", 12_000),
        (4, 170, "c", 90_000),
        (4, 170, "rare", 3),
    ],
    columns=["lat", "lon", "term", "count"],
).assign(total=10**6)


def test_votes_winners_and_colors_worked_by_hand():
    table = spheres(LOG, ["a", "b"], exponent=2, colors=["#640000", "#0000c8"])
    assert table["term"].tolist() == ["a", "b", "a"]
    assert table["count"].tolist() == [30_000, 50_000, 24_000]
    assert table["share"].tolist() == pytest.approx([0.9, 1, 0.8], abs=0.002)
    assert table["color"].tolist() == ["#5a0014", "#0000c8", "#500028"]
    assert spheres(LOG, ["a", "b"], exponent=1)["share"][0] == pytest.approx(0.75, abs=0.002)
    assert spheres(LOG, ["a", "b"], exponent=5000)["share"].tolist() == [1, 1, 1]


def test_a_term_of_few_users_leads_nowhere_unless_the_floor_is_lifted(caplog):
    assert set(spheres(LOG, ["a", "rare"])["term"]) == {"a"}
    assert "'rare' is left out" in caplog.text
    assert set(spheres(LOG, ["a", "rare"], min_users=1)["term"]) == {"a", "rare"}


def test_thin_cells_follow_their_surroundings_but_no_term_leads_far_from_its_use():
    log = scattered([BOSTON, CHICAGO, (33.75, -84.39)], 3000, 40)
    plant(log, "red sox", BOSTON, 0.3 * (log["lon"] > -76), 0, 1)
    plant(log, "cubs", CHICAGO, 0.3 * (log["lon"] < -83) * (log["lat"] > 38), 0, 2)
    table = spheres(log, ["red sox", "cubs"])
    assert table["count"].isna().sum() > 100
    assert table["count"].min() >= 5
    assert table["lat"].min() > 38
    assert ((table["lon"] > -76) == (table["term"] == "red sox")).all()


def test_areas_are_won_whole_and_only_where_a_term_is_used():
    rows = [("MA", "sox", 90), ("NH", "sox", 40), ("NY", "yanks", 80), ("NY", "sox", 9)]
    table = pd.DataFrame([*rows, ("VT", "other", 50)], columns=["state", "term", "count"])
    won = spheres(table.assign(total=10_000), ["sox", "yanks"])
    assert dict(zip(won["location"], won["term"], strict=True)) == {
        "Massachusetts, US": "sox",
        "New Hampshire, US": "sox",
        "New York, US": "yanks",
    }
    sox, yanks = territories(won)["geometry"]
    williamstown, albany, rutland = shapely.points([(-73.2, 42.7), (-73.8, 42.7), (-73, 43.6)])
    assert sox.contains(williamstown) and yanks.contains(albany)
    assert not (sox | yanks).contains(rutland)


def test_regions_have_the_counts_of_their_rows():
    log = scattered([(42.3, -71.9), (40, -89)], 2000, 2)
    plant(log, "red sox", BOSTON, 0.3, 1, 1)
    plant(log, "cubs", (40, -89), 0.3, 1, 2)
    won = spheres(log, ["red sox", "cubs"], regions="states").set_index("location")
    east = log[log["lon"] > -80]
    assert won["term"].to_dict() == {"Massachusetts, US": "red sox", "Illinois, US": "cubs"}
    assert won["count"]["Massachusetts, US"] == (east["query"] == "red sox").sum()


@pytest.mark.parametrize("on_the_date_line", [False, True])
def test_territories_hold_their_own_cells_and_no_others(on_the_date_line, simulated_counts):
    table = (
        spheres(LOG, ["a", "b"])
        if on_the_date_line
        else spheres(simulated_counts, ["cubs", "astros"])
    )
    for row in territories(table).itertuples():
        assert row.geometry.is_valid
        assert np.abs(shapely.get_coordinates(row.geometry)[:, 0]).max() <= 180
        inside = shapely.contains_xy(row.geometry, table["lon"], table["lat"])
        assert inside.tolist() == (table["term"] == row.term).tolist()


def test_every_term_has_its_own_color():
    assert len(set(palette(200))) == 200


def test_one_term_is_no_contest():
    with refused("each with --term"):
        spheres(LOG, ["a"])
