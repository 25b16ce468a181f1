"""Sites, radii and areas against brute force."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from geoloc.answers.belief import Beliefs, Loss
from geoloc.answers.calibration import (
    best_sharpness,
    best_weights,
    level_at,
    needed_level,
    radius_at,
    softmax,
)
from geoloc.answers.credible_areas import area_levels, credible_area
from geoloc.answers.sites import gather_sites, sum_columns
from spatialfocus.places.sphere import distance_km


def scatter(count, seed):
    random = np.random.default_rng(seed)
    return random.uniform(20, 60, count), (random.uniform(140, 220, count) + 180) % 360 - 180


@pytest.fixture(scope="module")
def sites():
    return gather_sites(*scatter(1500, 0), np.zeros(1500, int), 1500)[0]


@pytest.fixture(scope="module")
def posterior(sites):
    scores = np.random.default_rng(1).normal(size=(30, len(sites)))
    near = -np.log(
        100 + distance_km(sites.lat[:30, None], sites.lon[:30, None], sites.lat, sites.lon)
    )
    return softmax((scores * np.linspace(0, 4, 30)[:, None] + near).astype(np.float32))


@pytest.mark.parametrize(
    ("loss", "plain"),
    [
        (Loss(), np.log),
        (Loss(0, 100, 1500), lambda km: np.log(np.hypot(km, 100) / np.hypot(km, 1500))),
        (Loss(0.5), lambda km: np.sqrt(km / 1000)),
        (Loss(1), lambda km: km / 2000),
    ],
)
def test_the_answer_has_nearly_the_least_expected_loss(sites, posterior, loss, plain):
    between = distance_km(sites.lat[:, None], sites.lon[:, None], sites.lat, sites.lon)
    losses = posterior @ plain(np.hypot(between, sites.reach_km[:, None]))
    best = sites.nearest(*Beliefs.pool(sites, posterior).best_points(loss).T)
    regret = losses[range(30), best] - losses.min(axis=1)
    assert regret.max() < 0.04
    assert (losses[range(30), posterior.argmax(axis=1)] - losses.min(axis=1)).max() > 0.08


def test_a_shift_is_half_the_difference_between_patches(sites, posterior):
    pooled = np.array([Beliefs.patch_masses(sites, row) for row in posterior])
    shifts = Beliefs.pool(sites, posterior).shifts(pooled[0])
    assert shifts == pytest.approx(abs(pooled - pooled[0]).sum(axis=1) / 2, abs=1e-4)


def test_the_mass_within_a_radius_is_a_plain_sum(sites, posterior):
    within = Beliefs.pool(sites, posterior).mass_within(np.c_[sites.lat, sites.lon][:30])
    away = distance_km(sites.lat[:30, None], sites.lon[:30, None], sites.lat, sites.lon)
    levels = level_at(within, np.full(30, 2000))
    assert (levels > (posterior * (away < 1800)).sum(axis=1) - 0.02).all()
    assert (levels < (posterior * (away < 2200)).sum(axis=1) + 0.02).all()
    assert level_at(within, radius_at(within, 0.8)) == pytest.approx(0.8)


def test_an_area_holds_the_positions_whose_level_it_reaches(sites, posterior):
    lat, lon = scatter(300, 2)
    levels = area_levels(sites, np.tile(posterior[5], (300, 1)), lat, lon)
    area = credible_area(sites, posterior[5], 0.7)
    assert area.is_valid and (area.bounds[0], area.bounds[2]) == (-180, 180)
    assert (shapely.contains_xy(area, lon, lat) == (levels <= 0.7)).all()
    assert 0.1 < np.mean(levels <= 0.7) < 0.9


def test_calibration_recovers_what_was_planted():
    random = np.random.default_rng(3)
    scores = random.normal(0, 2, (4000, 5)).astype(np.float32)
    truth = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    assert best_sharpness(4 * scores, truth) == pytest.approx(0.25, rel=0.05)
    assert needed_level(np.sort(random.random(4000) ** 2), 0.9) == pytest.approx(0.81, abs=0.02)
    terms = np.stack([4 * scores, random.normal(size=scores.shape).astype("f4")])
    assert best_weights(terms, truth, np.ones(2))[0] == pytest.approx([0.25, 0], abs=0.07)
    assert needed_level(np.linspace(0, 1, 999), 0.9, independent=100) == pytest.approx(
        0.93, abs=0.002
    )
    assert needed_level(np.empty(0), 0.9) == 0.9


@given(st.lists(st.integers(0, 3), min_size=1, max_size=12))
def test_columns_are_summed_by_group(groups):
    values = np.arange(2 * len(groups), dtype="f4").reshape(2, -1)
    assert np.array_equal(sum_columns(values, np.array(groups), 4), values @ np.eye(4)[groups])
