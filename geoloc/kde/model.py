"""What training keeps: how often each feature occurs at each position, and two grids of totals.

The kernel is linear, so a feature's map can be made from its counts whenever it is needed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from geoloc.kde.smoothing import GridPositions, Smoothing
from spatialfocus.runtime.container import as_arrow, as_numpy
from spatialfocus.runtime.errors import InputError
from spatialfocus.text.words import Tokens, as_strings


@dataclass(frozen=True)
class Centroids:
    """The mean position of the training documents in each of the ascending `cells`."""

    cells: np.ndarray
    lat: np.ndarray
    lon: np.ndarray


@dataclass(frozen=True)
class KDEModel:
    """`counts` is features by positions. The masses are grids, with the south in row 0."""

    smoothing: Smoothing
    vocabulary: pa.Array
    positions: GridPositions
    counts: sparse.csr_array
    document_mass: np.ndarray
    feature_mass: np.ndarray
    centroids: Centroids

    @classmethod
    def train(
        cls, tokens: Tokens, lat: np.ndarray, lon: np.ndarray, smoothing: Smoothing
    ) -> KDEModel:
        """Count every feature of `tokens`; `keep_features` chooses them beforehand."""
        positions, which = smoothing.gather(lat, lon)
        counts = count_by_position(tokens, which, len(positions))
        totals = np.stack([np.bincount(which), np.bincount(which, np.diff(tokens.offsets))])
        document_mass, feature_mass = smoothing.spread(positions, totals)
        if not document_mass.any():
            raise InputError(
                f"a sigma of {smoothing.sigma} reaches the middle of no cell of "
                f"{smoothing.grid.cell_size:g} degrees: use a wider kernel or smaller cells"
            )
        cells, cell_of, documents = np.unique(
            smoothing.grid.cell(lat, lon), return_inverse=True, return_counts=True
        )
        east = np.where(lon == 180, -180.0, lon)
        means = (np.bincount(cell_of, degrees) / documents for degrees in (lat, east))
        centroids = Centroids(cells, *means)
        vocabulary = as_strings(tokens.vocabulary)
        return cls(smoothing, vocabulary, positions, counts, document_mass, feature_mass, centroids)

    def position_of(self, cells: np.ndarray, *, centroid: bool) -> tuple[np.ndarray, np.ndarray]:
        """The middle of each cell, or with `centroid` the mean of its documents if it has any."""
        lat, lon = self.smoothing.grid.middle(cells)
        known = self.centroids
        if centroid and len(known.cells):
            at = known.cells.searchsorted(cells).clip(max=len(known.cells) - 1)
            found = known.cells[at] == cells
            lat, lon = np.where(found, known.lat[at], lat), np.where(found, known.lon[at], lon)
        return lat, lon

    def to_arrays(self) -> dict[str, Any]:
        return {
            "vocabulary": self.vocabulary,
            "position_lat": self.positions.lat,
            "position_lon": self.positions.lon,
            "starts": self.counts.indptr,
            "count_positions": _narrowest(self.counts.indices),
            "counts": _narrowest(self.counts.data),
            "document_mass": self.document_mass,
            "feature_mass": self.feature_mass,
            "centroid_cells": self.centroids.cells,
            "centroid_lat": self.centroids.lat,
            "centroid_lon": self.centroids.lon,
        }

    @classmethod
    def from_arrays(cls, smoothing: Smoothing, arrays: Any) -> KDEModel:
        """The inverse of `to_arrays`. Raises ValueError if the arrays do not fit together."""
        vocabulary = arrays["vocabulary"]
        vocabulary.validate(full=True)
        positions = GridPositions.on(smoothing.grid, arrays["position_lat"], arrays["position_lon"])
        entries = (arrays["counts"], arrays["count_positions"], arrays["starts"])
        counts = sparse.csr_array(entries, shape=(len(vocabulary), len(positions)))
        counts.check_format(full_check=True)
        masses = (arrays[f"{of}_mass"].reshape(smoothing.shape) for of in ("document", "feature"))
        centroids = Centroids(*(arrays[f"centroid_{part}"] for part in ("cells", "lat", "lon")))
        return cls(smoothing, vocabulary, positions, counts, next(masses), next(masses), centroids)


def keep_features(tokens: Tokens, threshold: int, stop_words: pa.Array | None = None) -> Tokens:
    """The same documents with only the features that occur `threshold` times and are not listed."""
    keep = np.bincount(tokens.ids, minlength=len(tokens.vocabulary)) >= max(threshold, 1)
    if stop_words is not None:
        listed = pc.is_in(as_strings(tokens.vocabulary), as_strings(stop_words))
        keep &= ~as_numpy(listed)
    if not keep.any():
        raise InputError(
            f"no feature is left to train on with a threshold of {threshold}: "
            "lower it, or give more documents or fewer stop words"
        )
    kept = _occurrences(tokens)[:, np.flatnonzero(keep)]  # which keeps their order
    return Tokens(
        tokens.vocabulary.filter(as_arrow(keep)), kept.indices, kept.indptr.astype(np.int64)
    )


def count_by_position(tokens: Tokens, which: np.ndarray, positions: int) -> sparse.csr_array:
    """A features-by-positions matrix, where document `i` is at position `which[i]`.

    The core's `tally` would do, but starting numba takes a third of the time of a large training.
    """
    entries = (
        np.ones(len(which), np.uint32),
        which.astype(np.int32),
        np.arange(len(which) + 1, dtype=np.int32),
    )
    at = sparse.csc_array(entries, shape=(positions, len(which))).tocsr()
    return (at @ _occurrences(tokens)).T.tocsr()


def _occurrences(tokens: Tokens) -> sparse.csr_array:
    """Documents by features, with an entry for each token."""
    offsets = tokens.offsets.astype(sparse.get_index_dtype(maxval=len(tokens.ids)))
    entries = np.ones(len(tokens.ids), np.uint32), tokens.ids, offsets
    return sparse.csr_array(entries, shape=(len(tokens), len(tokens.vocabulary)))


def _narrowest(whole_numbers: np.ndarray) -> np.ndarray:
    return whole_numbers.astype(np.min_scalar_type(whole_numbers.max(initial=0)))
