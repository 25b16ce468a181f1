import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spatialfocus
from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.maps.observed import rings
from spatialfocus.maps.pooling import Dots
from spatialfocus.maps.smoothing import steady_rates
from spatialfocus.maps.viewport import Viewport
from spatialfocus.model.power_law import PowerLaw
from spatialfocus.places.grid import Grid
from spatialfocus.places.sphere import destination
from spatialfocus.privacy import Floor
from tests.pictured import BOSTON, FIJI, START, scattered


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([BOSTON, FIJI, (89.5, 0)]), st.integers(20, 400))
def test_five_distinct_users_stand_behind_every_dot_and_patch(seed, center, users):
    random = np.random.default_rng(seed)
    homes = scattered([center], users, 40, seed)
    log = homes.iloc[random.integers(users, size=2000)].copy()
    log["time"] = START + pd.to_timedelta(random.integers(8, size=len(log)), "D")
    log.loc[log.index % 4 == 0, "query"] = "kava"
    view = spatialfocus.load_counts(log).by_cell
    dots = Dots.of(view)
    cell = np.searchsorted(view.cells.ids, Grid().cell(log["lat"], log["lon"]))
    log = log.assign(dot=dots.of_cell[cell]).query("dot >= 0")
    assert (log.groupby("dot")["user"].nunique() >= 5).all()
    assert log["dot"].nunique() == len(dots)

    patches = dots.patches(dots.gather(view.lookup(["kava"])), 50)[0]
    log = log.assign(patch=patches.owners(len(dots))[log["dot"]]).query("patch >= 0")
    user_days = log.drop_duplicates(["user", "time"])
    hits = user_days[user_days["query"] == "kava"].groupby("patch")["user"]
    assert (hits.nunique() >= 5).all()
    rates = hits.size() / user_days.groupby("patch").size()
    assert patches.rates(dots.cells.totals) == pytest.approx(rates.to_numpy())


def test_a_busy_cell_stands_alone_and_thin_ones_are_pooled():
    lon = [10.05] * 40 + [10.85, 10.85, 10.95, 10.95, 10.95] + [-100.0]
    view = spatialfocus.load_counts(pd.DataFrame({"lat": 5.05, "lon": lon, "query": "a"})).by_cell
    dots = Dots.of(view)
    assert dots.cells.totals.tolist() == [40, 5]
    assert dots.cells.lon == pytest.approx([10.05, 10.91], abs=1e-3)
    assert dots.of_cell.tolist() == [-1, 0, 1, 1]


def test_dots_and_patches_keep_to_their_limits():
    log = scattered([BOSTON], 20_000, 300).drop(columns="user").assign(count=1000)
    view = spatialfocus.load_counts(log).by_cell
    dots = Dots.of(view, most=500)
    assert len(view.cells) > 5000
    assert 200 < len(dots) <= 500
    assert dots.cells.totals.sum() == view.cells.totals.sum()
    assert 10 < len(dots.patches(dots.gather(view.lookup(["weather"])), 40)[0].counts) <= 41


def as_counts(values):
    cells = np.flatnonzero(values)
    return TermCounts(["a"], np.array([0, len(cells)]), 0 * cells, cells, values[cells], None)


def along_a_line(km, total):
    lat, lon = destination(0.0, 0.0, 90.0, km)
    return Cells(np.arange(len(km)), lat, lon, np.full(len(km), float(total)), 0.1)


def test_rings_of_an_exact_model_lie_on_its_line_however_wide():
    km = np.geomspace(1, 5000, 300)
    cells, model = along_a_line(km, 100), PowerLaw(*np.array([[0], [0], [1.5], [9.0]]), 10)
    (found,) = rings(model, cells, as_counts(100 * 9 * np.maximum(km, 10) ** -1.5), Floor())
    assert len(found.counts) > 5
    assert found.counts.min() >= 5
    assert found.totals.sum() == cells.totals.sum()
    assert found.counts / found.totals == pytest.approx(9 * found.distance_km**-1.5, rel=1e-4)


@pytest.mark.parametrize(("far", "expected"), [(0, [50, 7, 0]), (2, [50, 9])])
def test_the_far_ring_is_empty_or_else_joins_the_last(far, expected):
    cells = along_a_line(np.array([5.0, 100, 1000]), 100)
    model = PowerLaw(*np.array([[0], [0], [1.0], [5.0]]), 10)
    assert (
        rings(model, cells, as_counts(np.array([50.0, 7, far])), Floor())[0].counts.tolist()
        == expected
    )


def test_a_thin_cell_does_not_shout_and_a_busy_one_keeps_its_rate():
    lat, lon = (axis.ravel() for axis in np.mgrid[0:10:0.5, 0:10:0.5])
    totals, hits = np.full(400, 1000.0), np.full(400, 10.0)
    totals[[105, 290]], hits[[105, 290]] = (1, 10_000), (1, 2000)
    cells = Cells(np.arange(400), lat, lon, totals, 0.5)
    rates = steady_rates(Viewport(0, 0, 10, 10), cells, hits, totals)
    assert rates[105] < 0.02
    assert rates[290] == pytest.approx(0.2, rel=0.01)
    assert rates[0] == pytest.approx(0.01, rel=0.05)
