"""Each kernel beside a slow, obvious twin."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

from spatialfocus import load_counts
from spatialfocus.model import likelihood
from spatialfocus.model.coarse import ALPHAS, score_mesh
from spatialfocus.model.fitter import Fitter
from spatialfocus.model.likelihood import HITS, NO_BACKGROUND, TOTAL, Focus
from spatialfocus.model.sample import part_of, pool
from spatialfocus.model.search import fit_exactly, settle
from spatialfocus.places.sphere import to_lat_lon, to_vectors
from spatialfocus.places.tree import FIRST, STOP, cut
from spatialfocus.runtime import vector_math
from tests import plain_search, planting

D0 = 8.0
PLACES = planting.towns(1500)
HUB = planting.random_hub(PLACES, np.random.default_rng(0), alpha=0.9)


@pytest.fixture(scope="module")
def fitter():
    table = planting.draw(PLACES, {"a": np.full(len(PLACES), 0.01)}, np.random.default_rng(0))
    return Fitter(load_counts(table).by_cell.cells, D0)


def planted(fitter, unevenness=0.0, background=0.0):
    """The cells' latitudes, longitudes, hits and totals in the tree's order."""
    random = np.random.default_rng(1)
    lat, lon = to_lat_lon(fitter.tree.vectors.T)
    rates = planting.rates({"lat": lat, "lon": lon, "total": fitter.totals}, [HUB], 900, D0)
    luck = random.gamma(unevenness**-2, unevenness**2, len(lat)) if unevenness else 1
    hits = random.binomial(fitter.totals.astype(int), rates * luck + background)
    return lat, lon, hits.astype(float), fitter.totals


def start_at(lat, lon, log_background=NO_BACKGROUND):
    return Focus(*to_vectors(lat, lon), -5.0, 0.5, log_background, 0.0)


@given(st.floats(-690, 690), st.floats(0, 4))
def test_vector_math_matches_the_standard_library(x, squared_chord):
    assert vector_math.exp(x) == pytest.approx(math.exp(x), rel=1e-12)
    assert vector_math.log(math.exp(x)) == pytest.approx(x, rel=1e-12, abs=1e-12)
    angle = 2 * math.atan2(math.sqrt(squared_chord), math.sqrt(4 - squared_chord))
    assert vector_math.squared_arc(squared_chord) == pytest.approx(angle**2, rel=1e-11, abs=1e-300)


@given(st.floats(25, 50), st.floats(-125, -70))
def test_the_best_model_at_a_center_is_that_of_l_bfgs(fitter, lat, lon):
    cells = planted(fitter)
    ours = fit_exactly(fitter.sample(cells[2]), start_at(lat, lon))
    plain = plain_search.fit_at(lat, lon, *cells, D0)
    assert ours.log_likelihood == pytest.approx(plain.log_likelihood, abs=2e-3)
    assert ours.alpha == pytest.approx(plain.alpha, abs=5e-3)


def test_the_background_model_is_that_of_nelder_mead(fitter):
    lat, lon, hits, totals = planted(fitter, background=0.002)
    decay = np.maximum(plain_search.haversine_km(*HUB[:2], lat, lon), D0) / D0

    def loss(x):
        rates = np.exp(x[0]) * decay ** -x[1] + np.exp(x[2])
        return -plain_search.binomial_log_likelihood(hits, totals, rates)

    plain = optimize.minimize(loss, [-3, 1, -6], method="Nelder-Mead", tol=1e-7)
    ours = fit_exactly(fitter.sample(hits), start_at(*HUB[:2], log_background=-8.0))
    assert ours.log_likelihood == pytest.approx(-plain.fun, abs=1e-3)
    assert ours[3:6] == pytest.approx(plain.x, abs=0.01)


def test_the_likelihood_of_any_rates():
    hits, totals, rates = np.array([0, 2.5, 7]), np.array([4.0, 9, 7]), np.array([0.1, 0.3, 0.99])
    expected = plain_search.binomial_log_likelihood(hits, totals, rates)
    assert likelihood.log_likelihood(hits, totals, np.log(rates)) == pytest.approx(expected)


def test_pooling_keeps_every_query_and_nearly_the_likelihood(fitter):
    sample, start = fitter.sample(planted(fitter)[2]), start_at(*HUB[:2])
    count = pool(sample, start, 0.0, 0.3)
    assert count < len(sample.totals) / 2
    assert sample.points[HITS, :count].sum() == sample.hits.sum()
    assert sample.points[TOTAL, :count].sum() == sample.totals.sum()
    exact = fit_exactly(sample, start).log_likelihood
    assert settle(sample, start).log_likelihood == pytest.approx(exact, abs=sample.hits.sum() / 300)


@given(st.integers(1, 2000))
def test_a_cut_shares_out_all_cells(fitter, most):
    ranges = fitter.tree.links[cut(fitter.tree, most)]
    assert len(ranges) == min(most, len(fitter.totals))
    assert [0, *ranges[:, STOP]] == [*ranges[:, FIRST], len(fitter.totals)]


def test_coarse_gains_are_the_poisson_profile(fitter):
    lat, lon, hits, totals = planted(fitter)
    sample = fitter.sample(hits)
    gains, _ = score_mesh(fitter.mesh, fitter.log_z, sample)
    for cell in range(0, len(lat), 97):
        distances = np.maximum(plain_search.haversine_km(lat[cell], lon[cell], lat, lon), D0)
        shapes = distances ** -ALPHAS[:, None]
        expected = np.log(shapes / (shapes @ totals)[:, None] * totals.sum()) @ hits
        assert gains[cell] == pytest.approx(expected.max(), abs=0.05)


@given(st.floats(-125, -70), st.floats(25, 50))
def test_a_part_pools_as_if_the_other_cells_were_empty(fitter, west, south):
    lat, lon, hits, totals = planted(fitter)
    mine = (lon > west) ^ (lat > south)
    room = fitter.sample(hits)._replace(masses=np.full_like(fitter.masses, np.nan))
    parts = part_of(fitter.sample(hits), mine, room), fitter.sample(hits * mine, totals * mine)
    ours, plain = (p.points[:5, : pool(p, start_at(*HUB[:2]), 0.01, 0.3)] for p in parts)
    assert ours == pytest.approx(plain)
