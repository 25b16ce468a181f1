import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from geoloc.kde import scoring as engine
from geoloc.kde.model import KDEModel, keep_features
from geoloc.kde.scoring import Scoring, best_cells, best_points, evidence, posteriors
from geoloc.kde.smoothing import Smoothing
from tests.kde_reference import Reference, as_tokens, simulated_documents
from tests.refusals import refused

QUERIES = [words for *_, words in simulated_documents(40, seed=1)]
QUERIES += [[], ["unseen"], ["lagos1", "unseen", "lagos1"], ["suva0", "boston2", "common1"] * 400]
CHOICES = [
    {},
    {"prior": 0.5},
    {"unknown": True},
    {"kullback_leibler": True},
    {"kullback_leibler": True, "unknown": True},
]


def train(documents, columns, sigma, threshold=1):
    lat, lon, features = zip(*documents, strict=True)
    tokens = keep_features(as_tokens(features), threshold)
    smoothing = Smoothing(columns, sigma)
    return KDEModel.train(tokens, np.array(lat, float), np.array(lon, float), smoothing)


@functools.cache
def both(columns, sigma, threshold=1):
    arguments = simulated_documents(150, scatter=8), columns, sigma, threshold
    return train(*arguments), Reference(*arguments)


def assert_best(model, reference, queries, choices):
    """Each answer is a candidate and, but for rounding, as good as any."""
    candidates = reference.document_mass.ravel() > 0
    cells = best_cells(model, as_tokens(queries), Scoring(**choices))
    for words, cell in zip(queries, cells, strict=True):
        scores = reference.scores(words, **choices).ravel()
        assert candidates[cell]
        assert scores[cell] >= scores[candidates].max() - 1e-5 * (1 + len(words))


@pytest.fixture
def small_pieces(monkeypatch):
    """Many batches, tiles and chunks, as large inputs have."""
    sizes = {"_BATCH_DOCUMENTS": 25, "_SMALLEST_SIDE": 4, "_LARGE_ARRAY": 64, "_SMALL_ARRAY": 32}
    for name, size in sizes.items():
        monkeypatch.setattr(engine, name, size)


@pytest.mark.parametrize("choices", CHOICES)
@pytest.mark.parametrize("setup", [(180, 3.0), (72, None), (45, 6.0, 4)])
def test_best_cells_and_posteriors_are_those_of_the_reference(setup, choices):
    model, reference = both(*setup)
    assert_best(model, reference, QUERIES, choices)
    grids = posteriors(model, as_tokens(QUERIES[-6:]), Scoring(**choices))
    for words, grid in zip(QUERIES[-6:], grids, strict=True):
        expected = reference.posterior(words, **choices)
        np.testing.assert_allclose(grid, expected, rtol=1e-5 + 2e-7 * len(words), atol=1e-200)


@pytest.mark.parametrize("choices", CHOICES[::2])
def test_pruning_tiles_loses_no_best_cell(small_pieces, choices):
    assert_best(*both(180, 3.0), QUERIES, choices)


def test_answers_do_not_depend_on_the_batch_or_the_threads(monkeypatch):
    model, _ = both(180, 3.0)
    together = best_cells(model, as_tokens(QUERIES), Scoring())
    monkeypatch.setenv("SPATIALFOCUS_THREADS", "1")
    alone = [best_cells(model, as_tokens([words]), Scoring())[0] for words in QUERIES]
    assert together.tolist() == alone


features = st.lists(st.sampled_from("abcde"), max_size=4)
document = st.tuples(st.integers(-90, 90), st.integers(-180, 180), features)


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(document, max_size=8),
    st.lists(features, min_size=1, max_size=4),
    st.sampled_from([None, 5.0]),
    st.sampled_from(CHOICES),
)
def test_any_small_corpus_agrees_with_the_reference(documents, queries, sigma, choices):
    arguments = [(0, 0, ["a"]), *documents], 72, sigma
    assert_best(train(*arguments), Reference(*arguments), queries, choices)


def test_a_tie_goes_to_the_lowest_cell_even_in_a_tile_that_is_searched_later(small_pieces):
    documents = [(50, 50, ["tie"]), (50, 55, ["other"]), (-50, -50, ["tie"])]
    points = best_points(train(documents, 72, None), as_tokens([["tie"]]), Scoring())
    assert points.tolist() == [[-47.5, -47.5]]


def test_the_centroid_is_the_mean_of_a_cell_or_else_its_middle():
    model = train([(1, 1, ["a"]), (2, 4, ["b"]), (11, 180, ["c"]), (11, -179, ["c"])], 72, 3.0)
    cells = model.smoothing.grid.cell([3, 12, 7], [3, -178, 3])
    lat, lon = model.position_of(cells, centroid=True)
    assert (lat.tolist(), lon.tolist()) == ([1.5, 11, 7.5], [2.5, -179.5, 2.5])


def test_evidence_is_the_damped_likelihood_in_the_cells_asked_for():
    model, reference = both(180, 3.0)
    cells = model.smoothing.grid.cell([42, 6, -60, 42], [-71, 3, 0, -71])
    words = ["boston1", "boston1", "lagos0", "common1"]
    [found] = evidence(model, as_tokens([words]), 0.01, cells)
    expected = (reference.scores(words) - reference.scores([])).ravel()[cells] / 2
    np.testing.assert_allclose(found - found[0], expected - expected[0], atol=1e-4)


def test_settings_that_leave_nothing_are_refused():
    with refused("threshold of 2"):
        train([(0, 0, ["a"])], 72, 3.0, threshold=2)
    with refused("wider kernel"):
        train([(0, 0, ["a"])], 72, 0.01)
    with refused("prior"):
        Scoring(prior=0)
