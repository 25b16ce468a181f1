"""Zones from common features: TF-IDF, one hidden layer, and a softmax."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from geoloc.answers.calibration import softmax
from geoloc.linear.descent import RmsProp
from geoloc.linear.features import HANDLE, WORD
from geoloc.linear.index import frozen
from geoloc.linear.prefetch import AHEAD, prefetch
from spatialfocus.runtime.kernels import aligned_zeros, lean_kernel
from spatialfocus.runtime.threads import slices

_EMBEDDING_RATE = 1.0
_LAYER_RATE = 0.003
NO_PADDING = np.array([1e-6], np.float32)


@dataclass(frozen=True)
class Bags:
    """Text `i` has the rows `rows[offsets[i]:offsets[i + 1]]` of the embeddings, so weighted."""

    rows: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray

    @classmethod
    def join(cls, parts: list[Bags]) -> Bags:
        sizes = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        rows, weights = zip(*((part.rows, part.weights) for part in parts), strict=True)
        return cls(np.concatenate(rows), np.concatenate(weights), sizes.cumsum())


@dataclass(frozen=True)
class FeatureRows:
    """Which row of the embeddings each common feature has, if any, and each row's weight.

    `padding` is added to a text's squared length, so that a few stray words say little.
    """

    rows: np.ndarray
    weights: np.ndarray
    padding: np.ndarray

    @classmethod
    def choose(
        cls, counts: np.ndarray, kinds: np.ndarray, texts: int, most: int
    ) -> tuple[FeatureRows, np.ndarray]:
        """The commonest features, weighted by rarity; and their emphasis, double for words."""
        emphasis = np.where((kinds == WORD) | (kinds == HANDLE), 2, 1)
        chosen = np.argsort(-(counts * emphasis), kind="stable")[:most]
        rows = np.full(len(counts) + 1, -1, np.int32)
        rows[chosen] = np.arange(len(chosen))
        weights = emphasis[chosen] * np.log((texts + 1) / counts[chosen])
        return cls(frozen(rows), frozen(weights.astype(np.float32)), NO_PADDING), emphasis[chosen]

    def bags(self, common: np.ndarray, offsets: np.ndarray) -> Bags:
        """Texts as vectors of length under 1, from features' numbers among the common ones."""
        rows, weights = np.empty(len(common), np.int32), np.empty(len(common), np.float32)
        ends = np.zeros_like(offsets)
        _fill_bags(common, offsets, self.rows, self.weights, self.padding[0], rows, weights, ends)
        return Bags(rows[: ends[-1]].view(np.uint32), weights[: ends[-1]], ends)


@dataclass(frozen=True)
class Network:
    """Row `r` of the embeddings is `embeddings[r] * scales[r]`, in bytes to keep models small."""

    embeddings: np.ndarray
    scales: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray

    def scores(self, bags: Bags) -> np.ndarray:
        """Texts by zones: log probabilities, but for a constant."""
        hidden = embed(bags, self.embeddings, self.scales) + self.hidden_bias
        return np.maximum(hidden, 0) @ self.output + self.output_bias


def train_network(
    blocks: Iterable[tuple[Bags, np.ndarray]],
    *,
    total: int,
    shape: tuple[int, int],
    zone_shares: np.ndarray,
    batch_size: int,
    seed: int,
) -> Network:
    """Learn from blocks of texts and their zones, `total` texts in all, at a falling rate."""
    width, done = shape[1], 0
    embeddings, squares = aligned_zeros(shape, np.float32), np.full(shape[0], 0.05, np.float32)
    hidden_bias, output_bias = np.full(width, 0.05, np.float32), np.log(zone_shares, dtype="f4")
    output = np.random.default_rng(seed).normal(0, width**-0.5, (width, len(zone_shares)))
    output = output.astype(np.float32)
    ones = frozen(np.ones(shape[0], np.float32))
    optimiser = RmsProp([hidden_bias, output, output_bias])
    for bags, zones in blocks:
        for batch in slices(len(zones), batch_size):
            pace, offsets = 1 - done / total, bags.offsets[batch.start : batch.stop + 1]
            hidden = np.tile(hidden_bias, (len(offsets) - 1, 1))
            _embed(embeddings, ones, bags.rows, bags.weights, offsets, hidden)
            np.maximum(hidden, 0, out=hidden)
            errors = softmax(hidden @ output + output_bias)
            errors[np.arange(len(hidden)), zones[batch]] -= 1
            blame = (errors @ output.T) * (hidden > 0)
            gradients = blame.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)
            optimiser.step(gradients, _LAYER_RATE * pace)
            rate = _EMBEDDING_RATE * pace
            _descend(embeddings, squares, bags.rows, bags.weights, offsets, blame, rate)
            done += len(hidden)
    return Network(*as_bytes(embeddings), hidden_bias, output, output_bias)


def embed(bags: Bags, table: np.ndarray, scales: np.ndarray | None = None) -> np.ndarray:
    """The weighted sum of each text's rows of a table, whose rows may have `scales`."""
    sums = np.zeros((len(bags.offsets) - 1, table.shape[1]), np.float32)
    if table.size:
        scales = frozen(np.ones(len(table), np.float32)) if scales is None else scales
        _embed(table, scales, bags.rows, bags.weights, bags.offsets, sums)
    return sums


def as_bytes(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A table in bytes, and each row's scale. It is overwritten on the way."""
    scales = np.maximum(table.max(axis=1), -table.min(axis=1)) / 127 + 1e-12
    table /= scales[:, None]
    return frozen(np.rint(table, out=table).astype(np.int8)), frozen(scales)


@lean_kernel
def _fill_bags(
    common: np.ndarray,
    offsets: np.ndarray,
    row_of: np.ndarray,
    weight_of: np.ndarray,
    padding: np.float32,
    rows: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Fill the last three."""
    for feature in range(len(common)):
        rows[feature] = row_of[common[feature]]
    end = np.uint64(0)
    for text in range(len(offsets) - 1):
        for row in rows[offsets[text] : offsets[text + 1]]:
            prefetch(weight_of, 4 * row)
            rows[end] = row
            end += np.uint64(row >= 0)
        ends[text + 1] = end
        own_rows, own = rows[ends[text] : ends[text + 1]], weights[ends[text] : ends[text + 1]]
        squares = padding
        for at in range(len(own)):
            own[at] = weight_of[np.uint32(own_rows[at])]
            squares += own[at] * own[at]
        for at in range(len(own)):
            own[at] /= np.sqrt(squares)


@lean_kernel
def _embed(
    table: np.ndarray,
    scales: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each text's weighted rows to its sum, four at a time."""
    for text in range(len(sums)):
        start, stop = offsets[text], offsets[text + 1]
        for at in range(start, stop - 3, 4):
            for later in range(at + AHEAD, min(at + AHEAD + 4, len(rows))):
                prefetch(scales, 4 * np.int64(rows[later]))
                for line in range(0, table.strides[0], 64):
                    prefetch(table, rows[later] * table.strides[0] + line)
            p, q, r, s = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
            a, b = weights[at] * scales[p], weights[at + 1] * scales[q]
            c, d = weights[at + 2] * scales[r], weights[at + 3] * scales[s]
            for j in range(table.shape[1]):
                sums[text, j] += (
                    a * table[p, j] + b * table[q, j] + c * table[r, j] + d * table[s, j]
                )
        for at in range(stop - (stop - start) % 4, stop):
            p, a = rows[at], weights[at] * scales[rows[at]]
            for j in range(table.shape[1]):
                sums[text, j] += a * table[p, j]


@lean_kernel
def _descend(
    table: np.ndarray,
    squares: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    offsets: np.ndarray,
    gradients: np.ndarray,
    rate: float,
) -> None:
    """AdaGrad, with one sum of squared gradients for each row of the table."""
    for text in range(len(gradients)):
        size = np.float32(0)
        for j in range(table.shape[1]):
            size += gradients[text, j] ** 2
        for at in range(offsets[text], offsets[text + 1]):
            row, later = rows[at], rows[min(at + AHEAD // 2, len(rows) - 1)]
            prefetch(squares, 4 * np.int64(later))
            for line in range(0, table.strides[0], 64):
                prefetch(table, later * table.strides[0] + line)
            squares[row] += weights[at] ** 2 * size
            step = np.float32(rate) * weights[at] / np.sqrt(squares[row])
            for j in range(table.shape[1]):
                table[row, j] -= step * gradients[text, j]
