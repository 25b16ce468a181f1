"""Texts with known positions, and how they are split without leaks."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from spatialfocus.text.words import hash_without_urls, utf8_buffers

_BLOCK_BYTES = 1 << 18


@dataclass(frozen=True)
class Examples:
    """Raw texts, their positions, and the number of each one's region."""

    texts: pa.Array
    lat: np.ndarray
    lon: np.ndarray
    region: np.ndarray

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: np.ndarray) -> Examples:
        return Examples(self.texts.take(rows), self.lat[rows], self.lon[rows], self.region[rows])

    def hold_out(self, share: float, seed: int) -> tuple[Examples, Examples]:
        """The examples to learn from, and about `share` of each region to check on."""
        part = split(self.texts, self.region, [1 - share, share], seed)
        return self.take(np.flatnonzero(part == 0)), self.take(np.flatnonzero(part == 1))


def split(texts: pa.Array, region: np.ndarray, shares: Sequence[float], seed: int) -> np.ndarray:
    """The part that each text goes to, so that every region is divided by `shares`.

    Texts that are equal apart from URLs, spacing and case go to the same part.
    """
    _, first, group, sizes = np.unique(
        hash_without_urls(texts), return_index=True, return_inverse=True, return_counts=True
    )
    # A group is dealt out with its first text's region; every region's texts then lie end to end.
    stratum = region[first]
    order = np.lexsort((np.random.default_rng(seed).random(len(first)), stratum))
    totals = np.bincount(stratum, sizes)
    before = np.cumsum(sizes[order]) - sizes[order] - (np.cumsum(totals) - totals)[stratum[order]]
    middle = (before + sizes[order] / 2) / totals[stratum[order]]
    part = np.empty(len(first), np.int64)
    edges = np.cumsum(shares)[:-1] / np.sum(shares)
    part[order] = np.where(before == 0, 0, np.searchsorted(edges, middle))
    return part[group]


def text_blocks(texts: pa.Array, most: int) -> list[slice]:
    """Cut texts into one or more slices of at most `most`, and of fewer where they are long."""
    bounds = utf8_buffers(texts)[1]
    cuts = [0]
    while len(cuts) == 1 or cuts[-1] < len(texts):
        filled = int(np.searchsorted(bounds, bounds[cuts[-1]] + _BLOCK_BYTES))
        cuts.append(min(filled, cuts[-1] + most, len(texts)))
    return list(itertools.starmap(slice, itertools.pairwise(cuts)))
