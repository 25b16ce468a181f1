import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geoloc.kde.smoothing import Smoothing
from tests.kde_reference import Reference
from tests.refusals import refused


def mass_of(smoothing, lat, lon):
    positions, _ = smoothing.gather(np.array([lat], float), np.array([lon], float))
    return smoothing.spread(positions, np.ones((1, 1)))[0]


def hundredths(limit):
    inside = st.integers(-100 * limit, 100 * limit).map(lambda number: number / 100)
    return st.one_of(inside, st.sampled_from([-limit, 0, limit]))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    hundredths(90),
    hundredths(180),
    st.sampled_from([8, 45, 72, 180]),
    st.sampled_from([None, 1.5, 3.0, 12.0]),
)
def test_an_observation_spreads_as_in_the_reference(lat, lon, columns, sigma):
    expected = Reference([(lat, lon, ["a"])], columns, sigma).document_mass
    found = mass_of(Smoothing(columns, sigma), lat, lon)
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-37)


def test_the_default_kernel_covers_sixteen_cells_each_way():
    mass = mass_of(Smoothing(360, 3.0), 0.5, 0.5)
    rows, columns = mass.nonzero()
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (82, 97, 172, 187)
    assert mass[90, 180] == pytest.approx(1 / (18 * math.pi))


def test_the_date_line_is_like_any_other_meridian():
    smoothing = Smoothing(360, 3.0)
    shifted = np.roll(mass_of(smoothing, 10.2, -0.7), 180, axis=1)
    np.testing.assert_allclose(mass_of(smoothing, 10.2, 179.3), shifted, rtol=1e-5)


@pytest.mark.parametrize(("sigma", "least"), [(13, 0.95), (30, 0.95), (200, 0.2)])
def test_a_wide_kernel_has_mass_and_does_not_overlap_itself(sigma, least):
    mass = mass_of(Smoothing(90, sigma), 0, 2)
    assert least < mass.sum() * 4**2 < 1
    assert mass.max() == pytest.approx(1 / (2 * math.pi * sigma**2))


@pytest.mark.parametrize(
    ("cell_size", "sigma", "cause"),
    [(7, 3, "divide 360"), (0.01, 3, "columns"), (1, 0, "sigma"), (1, math.nan, "sigma")],
)
def test_impossible_settings_are_refused(cell_size, sigma, cause):
    with refused(cause):
        Smoothing.of_cell_size(cell_size, sigma)
