import numpy as np
import pandas as pd
import pytest
import shapely

from spatialfocus import spheres, territories
from spatialfocus.analyses.spheres import palette
from tests.refusals import refused

LOG = pd.DataFrame(
    [
        (1, 179.5, "a", 3),
        (1, 179.5, "b", 1),
        (2, -179.5, "b", 5),
        (3, 179, "a", 2),
        (3, 179, "b", 2),
        (4, 170, "c", 9),
    ],
    columns=["lat", "lon", "query", "count"],
)


def test_votes_winners_and_colors_worked_by_hand():
    table = spheres(LOG, ["a", "b"], exponent=2, min_users=1, colors=["#640000", "#0000c8"])
    assert table["term"].tolist() == ["a", "b", "a"]
    assert table["share"].tolist() == pytest.approx([0.9, 1, 0.5])
    assert table["color"].tolist() == ["#5a0014", "#0000c8", "#320064"]
    assert spheres(LOG, ["a", "b"], exponent=1, min_users=1)["share"][0] == 0.75
    assert spheres(LOG, ["a", "b"], exponent=5000, min_users=1)["share"].tolist() == [1, 1, 0.5]
    assert spheres(LOG, ["a", "b"], min_users=5)["lat"].tolist() == [2]


@pytest.mark.parametrize("on_the_date_line", [False, True])
def test_territories_hold_their_own_cells_and_no_others(on_the_date_line, simulated_counts):
    table = (
        spheres(LOG, ["a", "b"], min_users=1)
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
