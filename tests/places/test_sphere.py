import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spatialfocus.places.grid import Grid
from spatialfocus.places.sphere import destination, distance_km, mean_position
from tests.plain_search import haversine_km
from tests.refusals import refused

positions = st.tuples(st.floats(-90, 90), st.floats(-180, 180))


@given(positions, positions)
def test_distance_agrees_with_the_haversine_formula(one, other):
    assert distance_km(*one, *other) == pytest.approx(haversine_km(*one, *other), abs=1e-3)


def test_antipodes_and_identical_points():
    assert distance_km(5, 45, -5, -135) == pytest.approx(20015.1, abs=0.1)
    assert distance_km(5, 45, 5, 45) == 0


def test_the_mean_of_points_round_the_date_line_is_on_it():
    lat, lon = mean_position([0, 0], [179, -179])
    assert (lat, abs(lon)) == pytest.approx((0, 180))


@given(positions, st.floats(0, 360), st.floats(0, 19_000))
def test_a_destination_lies_at_its_distance(start, bearing, km):
    assert haversine_km(*start, *destination(*start, bearing, km)) == pytest.approx(km, abs=1e-3)


def test_bearings_run_clockwise_from_north():
    lat, lon = destination(0, 0, [0, 90], 111.195)
    assert np.round([lat, lon], 3).tolist() == [[1, 0], [0, 1]]


@given(positions, st.sampled_from([0.01, 0.1, 0.7, 2, 180]))
def test_a_cell_holds_its_position(position, size):
    lat, lon = position
    south, west = Grid(size).corner(Grid(size).cell(lat, lon))
    assert -1e-6 <= lat - south <= size + 1e-6
    assert -1e-6 <= (-180 if lon == 180 else lon) - west <= size + 1e-6


def test_positions_on_edges_start_their_cells():
    edges = np.round(np.arange(-900, 900) / 10, 1)
    assert Grid(0.1).row_column(Grid(0.1).cell(edges, 0))[0].tolist() == list(range(1800))
    assert Grid(1).cell(90, 180) == Grid(1).cell(89.5, -179.5)


@pytest.mark.parametrize("size", [0, -1, 181, float("nan")])
def test_impossible_cell_sizes_are_refused(size):
    with refused("cell size"):
        Grid(size)
