"""Texts with known positions, and how they are split without leaks."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
lazy from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components

from spatialfocus.runtime.progress import note, warn
from spatialfocus.text.words import hash_without_urls, utf8_buffers

NO_AUTHOR = -1
NEVER_HELD_OUT = -1
_BLOCK_BYTES = 1 << 18
_FEWEST_AUTHORS = 5
_LARGEST_CHAIN = 0.05  # of the texts


@dataclass(frozen=True)
class Examples:
    """Raw texts, their positions (NaN if only labelled), and each one's region and author."""

    texts: pa.Array
    lat: np.ndarray
    lon: np.ndarray
    region: np.ndarray
    author: np.ndarray

    def __len__(self) -> int:
        return len(self.texts)

    def writers(self) -> np.ndarray:
        """As `author`, but each text without one has a writer of its own."""
        return np.where(self.author == NO_AUTHOR, -1 - np.arange(len(self)), self.author)

    def take(self, rows: np.ndarray) -> Examples:
        numbers = (self.lat, self.lon, self.region, self.author)
        return Examples(self.texts.take(rows), *(values[rows] for values in numbers))


@dataclass(frozen=True)
class Folds:
    """The `fold` in which each example is held out, if any, and the `unit` that it goes with."""

    fold: np.ndarray
    unit: np.ndarray

    @classmethod
    def deal(cls, examples: Examples, share: float, most: int, wanted: int, seed: int) -> Folds:
        """Folds of `share` of each region but at most `most` texts, until `wanted` are held out."""
        author = examples.author
        if (
            0 < len(np.unique(author[author != NO_AUTHOR])) < _FEWEST_AUTHORS
            and (author >= 0).all()
        ):
            warn("there are too few authors to hold any out, so radii hold only for these authors")
            author = np.full(len(author), NO_AUTHOR)
        unit = units(examples.texts, author)
        first = np.unique(unit, return_index=True)[1]
        order = np.lexsort((np.random.default_rng(seed).random(len(first)), examples.region[first]))
        parts = max(round(1 / share), -(-len(unit) // most))
        count = min(max(-(-wanted * parts // len(unit)), 1), parts)
        fold = np.argsort(order)[unit] % parts
        return cls(np.where((fold < count) & (len(first) >= parts), fold, NEVER_HELD_OUT), unit)

    def __len__(self) -> int:
        return int(self.fold.max()) + 1

    def rows(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.fold == fold)

    def others(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.fold != fold)


def units(texts: pa.Array, author: np.ndarray) -> np.ndarray:
    """Number what must stay together: an author's texts, and texts equal but for URLs and case.

    Where stock phrases would chain many authors into one, they are let go.
    """
    text = np.unique(hash_without_urls(texts), return_inverse=True)[1]
    signed = author != NO_AUTHOR
    if not signed.any():
        return text
    writer = text.max() + 1 + np.unique(author, return_inverse=True)[1]
    links = np.ones(signed.sum(), bool), (text[signed], writer[signed])
    chain = connected_components(sparse.coo_array(links, shape=(writer.max() + 1,) * 2))[1][text]
    alone = np.where(signed, writer, text)
    longest, busiest = (int(np.bincount(each).max()) for each in (chain, alone))
    if longest > max(_LARGEST_CHAIN * len(text), 2 * busiest):
        note("Many authors wrote the same texts, so only each author's own are kept together.")
        chain = alone
    return np.unique(chain, return_inverse=True)[1]


def split(examples: Examples, shares: Sequence[float], seed: int) -> np.ndarray:
    """The part that each example goes to, so that every region is divided by `shares`."""
    unit, random = units(examples.texts, examples.author), np.random.default_rng(seed)
    _, first, sizes = np.unique(unit, return_index=True, return_counts=True)
    # A unit is dealt out with its first text's region; every region's texts then lie end to end.
    stratum = examples.region[first]
    order = np.lexsort((random.random(len(first)), stratum))
    totals = np.bincount(stratum, sizes)
    before = np.cumsum(sizes[order]) - sizes[order] - (np.cumsum(totals) - totals)[stratum[order]]
    # A region has few authors, so by their middles the same part would lose out in every region.
    point = random.random(len(first)) if (examples.author != NO_AUTHOR).any() else 0.5
    place = (before + sizes[order] * point) / totals[stratum[order]]
    part = np.empty(len(first), np.int64)
    edges = np.cumsum(shares)[:-1] / np.sum(shares)
    part[order] = np.where(before == 0, 0, np.searchsorted(edges, place))
    return part[unit]


def text_blocks(texts: pa.Array, most: int) -> list[slice]:
    """Cut texts into one or more slices of at most `most`, and of fewer where they are long."""
    bounds = utf8_buffers(texts)[1]
    cuts = [0]
    while len(cuts) == 1 or cuts[-1] < len(texts):
        filled = int(np.searchsorted(bounds, bounds[cuts[-1]] + _BLOCK_BYTES))
        cuts.append(min(filled, cuts[-1] + most, len(texts)))
    return list(itertools.starmap(slice, itertools.pairwise(cuts)))
