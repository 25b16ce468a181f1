import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatialfocus.maps.viewport import Viewport
from tests.refusals import refused


def test_data_on_both_sides_of_the_date_line_get_one_small_frame():
    viewport = Viewport.around([-17, -18, -16], [178, -178, 179.9])
    assert viewport.west < 178 < 182 < viewport.east < viewport.west + 6
    assert viewport.x([-178]).tolist() == [182]


def test_a_stray_position_does_not_stretch_the_frame_unless_it_is_kept():
    lat, lon = np.append(np.linspace(40, 42, 500), 0), np.append(np.linspace(-75, -71, 500), 0)
    assert Viewport.around(lat, lon).width < 6
    assert Viewport.around(lat, lon, keep=lat == 0).contains(0, 0)


@given(st.lists(st.tuples(st.floats(-90, 90), st.floats(-180, 180)), min_size=1, max_size=6))
def test_a_frame_holds_what_it_must_keep_and_stays_on_the_globe(points):
    lat, lon = np.array(points).T
    viewport = Viewport.around(lat, lon, keep=True)
    assert viewport.contains(lat, lon).all()
    assert -90 <= viewport.south < viewport.north <= 90
    assert 0 < viewport.width <= 360


def test_a_line_is_broken_at_the_edge_of_the_world():
    x, _ = Viewport.parse("world").line([0, 0, 0], [170, 179, -179])
    np.testing.assert_array_equal(x, [170, 179, np.nan, -179])


@pytest.mark.parametrize("extent", ["mars", "1,2,3", "0,50,10,40", "0,0,nan,1", "0,0,0,1"])
def test_a_bad_extent_is_refused(extent):
    with refused("WEST,SOUTH,EAST,NORTH"):
        Viewport.parse(extent)
