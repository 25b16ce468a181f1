"""Scoring cells for a batch of documents.

Naive Bayes and Kullback-Leibler both rank cell `c` by

    a log P(c) + sum over features of w(f) log(1 + m(f, c) / prior) - n log(1 + M(c) / Z)

up to a constant, where `n` is the sum of the weights `w` and `Z` is `prior * (V + 1 + unknown)`.
In this form a feature adds nothing where it has no mass. The grid is swept a tile at a time: each
feature that reaches the tile is mapped once for the whole batch, and a document's cells are scored
only if the sum of its features' best values in the tile could beat the best cell so far.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from geoloc.kde.model import KDEModel
from geoloc.kde.smoothing import Tile
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.threads import slices, thread_map
from spatialfocus.text.words import Tokens

_BATCH_DOCUMENTS = 1 << 16
_SMALLEST_SIDE = 16
# How many numbers go in one array where there is a choice: to bound memory, and to stay in cache.
_LARGE_ARRAY = 1 << 22
_SMALL_ARRAY = 1 << 18
# Per unit of weight. A bound and a score are rounded differently, but by far less than this.
_SLACK = 1e-3


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """The choices that can be made after training.

    `prior` is the pseudo-count of each feature in each cell. With `unknown`, Naive Bayes gives
    unseen features no mass instead of skipping them. With `centroid`, the answer is the mean
    position of the best cell's training documents rather than its middle.
    """

    prior: float = 0.01
    unknown: bool = False
    kullback_leibler: bool = False
    centroid: bool = False

    def __post_init__(self) -> None:
        if not 1e-20 <= self.prior <= 1e20:
            raise InputError(f"the prior must be between 1e-20 and 1e20, not {self.prior}")


def best_cells(model: KDEModel, tokens: Tokens, scoring: Scoring) -> np.ndarray:
    """Each document's best cell among those with document mass; of equals, the lowest."""
    batches = _batches(model, tokens, scoring, _BATCH_DOCUMENTS, np.float32)
    return np.concatenate([np.empty(0, np.int64), *(batch.best_cells() for batch in batches)])


def best_points(model: KDEModel, tokens: Tokens, scoring: Scoring) -> np.ndarray:
    """The `lat, lon` of each document's best cell."""
    cells = best_cells(model, tokens, scoring)
    return np.column_stack(model.position_of(cells, centroid=scoring.centroid))


def evidence(model: KDEModel, tokens: Tokens, prior: float, cells: np.ndarray) -> np.ndarray:
    """Documents by `cells`: Naive Bayes' log likelihood over the root of the document's length.

    Words are not independent, and undamped they would make long documents far too certain. This
    runs on one thread, as its callers work on several blocks of documents at once.
    """
    distinct, back = np.unique(cells, return_inverse=True)
    [batch] = _batches(model, tokens, Scoring(prior=prior), len(tokens), np.float32)
    scores = batch.log_likelihoods(distinct, threads=1).take(back, axis=1)
    scores /= np.sqrt(np.maximum(batch.lengths, 1))[:, None]
    return scores


def posteriors(model: KDEModel, tokens: Tokens, scoring: Scoring) -> Iterator[np.ndarray]:
    """For each document, the softmax of all cells' scores as a grid."""
    cells = np.arange(model.document_mass.size)
    log_prior = _log_prior(model.document_mass.ravel().astype(float), scoring)
    for batch in _batches(model, tokens, scoring, _LARGE_ARRAY // len(cells) + 1, np.float64):
        for scores in batch.log_likelihoods(cells):
            scores += log_prior
            odds = np.exp(scores - scores.max())
            yield (odds / odds.sum()).reshape(model.smoothing.shape)


def _log_prior(document_mass: np.ndarray, scoring: Scoring) -> np.ndarray:
    return np.zeros_like(document_mass) if scoring.kullback_leibler else np.log1p(document_mass)


def _batches(
    model: KDEModel, tokens: Tokens, scoring: Scoring, size: int, dtype: type
) -> Iterator[_Batch]:
    known = tokens.renumber(model.vocabulary)
    offsets = known.offsets.astype(sparse.get_index_dtype(maxval=len(known.ids)))
    shape = len(known), len(model.vocabulary)
    weights = sparse.csr_array(
        (np.ones(len(known.ids), dtype), known.ids, offsets), shape, copy=True
    )
    weights.sum_duplicates()
    counted = tokens if scoring.unknown and not scoring.kullback_leibler else known
    lengths: np.ndarray = np.diff(counted.offsets).astype(dtype)
    if scoring.kullback_leibler:
        distinct = np.diff(weights.indptr)
        weights.data /= np.repeat(distinct, distinct)
        lengths /= np.maximum(distinct, 1)
    for some in slices(len(known), size):
        yield _Batch(model, scoring, weights[some], lengths[some])


@dataclass(frozen=True)
class _Maps:
    """In some cells: `log(1 + m(f, c) / prior)` of the features there, and `log(1 + M(c) / Z)`."""

    cells: np.ndarray
    features: np.ndarray
    gains: np.ndarray
    penalty: np.ndarray

    def score(self, weights: sparse.csr_array, lengths: np.ndarray) -> np.ndarray:
        scores = weights[:, self.features] @ self.gains
        scores -= np.outer(lengths, self.penalty)
        return scores

    def bound(self, weights: sparse.csr_array, lengths: np.ndarray) -> np.ndarray:
        """For each document, a number that its score in none of these cells exceeds."""
        least = self.penalty.min()
        most = np.zeros(weights.shape[1], weights.dtype)
        for some in slices(len(self.gains), _SMALL_ARRAY // len(self.cells) + 1):
            most[self.features[some]] = (self.gains[some] - (self.penalty - least)).max(axis=1)
        return weights @ most - lengths * least + _SLACK * (1 + lengths)


class _Batch:
    """Documents as weights on their own features, and those features' counts by position."""

    def __init__(
        self, model: KDEModel, scoring: Scoring, weights: sparse.csr_array, lengths: np.ndarray
    ) -> None:
        self.model, self.scoring, self.lengths = model, scoring, lengths
        self.dtype = weights.dtype
        features, self.weights = _drop_empty_columns(weights)
        positions, counts = _drop_empty_columns(model.counts[features])
        self.positions = model.positions.take(positions)
        self.counts = counts.T.tocsr()
        self.counts.data = np.divide(self.counts.data, scoring.prior, dtype=self.dtype)

    def best_cells(self) -> np.ndarray:
        best = np.full(len(self.lengths), -np.inf, self.dtype)
        cells = np.zeros(len(best), np.int64)
        mass = self.model.document_mass
        # The busiest tiles go first, as they set the highest bar. A thread that sees an older
        # `best` only scores more documents than it had to.
        tiles = sorted(self._tiles(mass > 0), key=lambda tile: -mass[tile.index].sum())
        for documents, scores, found in thread_map(lambda tile: self._search(tile, best), tiles):
            bar = best[documents]
            wins = (scores > bar) | ((scores == bar) & (found < cells[documents]))
            best[documents[wins]], cells[documents[wins]] = scores[wins], found[wins]
        return cells

    def log_likelihoods(self, cells: np.ndarray, threads: int | None = None) -> np.ndarray:
        """Documents by `cells`, which ascend."""
        scores = np.empty((len(cells), len(self.lengths)), self.dtype)
        wanted = np.zeros(self.model.smoothing.shape, bool)
        wanted.flat[cells] = True

        def fill(tile: Tile) -> None:
            maps = self._maps(tile, wanted[tile.index])
            scores[cells.searchsorted(maps.cells)] = maps.score(self.weights, self.lengths).T

        list(thread_map(fill, self._tiles(wanted), threads))
        return scores.T

    def _tiles(self, wanted: np.ndarray) -> list[Tile]:
        """Tiles over the wanted cells. Small ones prune best, but each has a fixed cost."""
        smoothing, side = self.model.smoothing, _SMALLEST_SIDE
        affordable = _LARGE_ARRAY // (self.weights.shape[1] + len(self.positions) + 1)
        row, column = smoothing.grid.row_column(np.flatnonzero(wanted))
        across = smoothing.columns // side + 1
        sizes = np.bincount(row // side * across + column // side, minlength=across**2).reshape(
            across, across
        )
        while len(sizes) > 1:
            pairs = np.arange(0, len(sizes), 2)
            merged = np.add.reduceat(np.add.reduceat(sizes, pairs, axis=0), pairs, axis=1)
            if merged.max() > max(affordable, _SMALLEST_SIDE**2):
                break
            sizes, side = merged, 2 * side
        return [smoothing.tile(side, *place) for place in np.argwhere(sizes).tolist()]

    def _search(self, tile: Tile, best: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The documents that might do better in a tile, with their best score and cell there."""
        mass = self.model.document_mass[tile.index]
        maps, log_prior = self._maps(tile, mass > 0), _log_prior(mass[mass > 0], self.scoring)
        documents = np.flatnonzero(maps.bound(self.weights, self.lengths) + log_prior.max() >= best)
        top, at = np.empty(len(documents), self.dtype), np.empty(len(documents), np.int64)
        for some in slices(len(documents), 2 * _SMALL_ARRAY // len(maps.cells) + 1):
            scores = maps.score(self.weights[documents[some]], self.lengths[documents[some]])
            scores += log_prior
            at[some] = scores.argmax(axis=1)
            top[some] = scores[np.arange(len(scores)), at[some]]
        return documents, top, maps.cells[at]

    def _maps(self, tile: Tile, wanted: np.ndarray) -> _Maps:
        model, smoothing = self.model, self.model.smoothing
        row, column = wanted.nonzero()
        near = smoothing.reaching(tile, self.positions)
        features, counts = _drop_empty_columns(self.counts[near])

        def mass(some: slice) -> np.ndarray:
            factors = smoothing.factors(tile, self.positions.take(near[some]))
            by_row, by_column = (factor.astype(self.dtype) for factor in factors)
            if len(row) == wanted.size:
                patches = np.einsum("py,px->pyx", by_row, by_column).reshape(-1, wanted.size)
            else:
                patches = by_row.take(row, axis=1) * by_column.take(column, axis=1)
            return counts[some].T @ patches

        first, *others = slices(max(len(near), 1), _LARGE_ARRAY // max(len(row), len(wanted)) + 1)
        gains = mass(first)
        for some in others:
            gains += mass(some)
        pseudo_counts = self.scoring.prior * (len(model.vocabulary) + 1 + self.scoring.unknown)
        penalty = np.log1p(model.feature_mass[tile.index][wanted].astype(float) / pseudo_counts)
        cells = (tile.rows.start + row) * smoothing.columns + tile.columns.start + column
        return _Maps(cells, features, np.log1p(gains, out=gains), penalty.astype(self.dtype))


def _drop_empty_columns(matrix: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """The numbers of the columns that have entries, and the matrix of just those."""
    used = np.zeros(matrix.shape[1], bool)
    used[matrix.indices] = True
    columns = np.flatnonzero(used)
    numbers = np.cumsum(used, dtype=matrix.indices.dtype) - 1
    entries = (matrix.data, numbers.take(matrix.indices), matrix.indptr)
    return columns, sparse.csr_array(entries, shape=(matrix.shape[0], len(columns)))
