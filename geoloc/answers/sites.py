"""The positions that a model spreads its belief over."""

import functools
from dataclasses import dataclass

import numpy as np
lazy from scipy.spatial import KDTree

from spatialfocus.places.grid import Grid
from spatialfocus.places.sphere import EARTH_RADIUS_KM, km_to_chord, to_lat_lon, to_vectors
from spatialfocus.runtime.kernels import lean_kernel

_CELL_SIZES = np.geomspace(0.001, 180, 36)
_TOWN_KM = 50
_PATCHES = 512


@dataclass(frozen=True)
class SitePatches:
    """Groups of nearby sites, each with the site nearest its middle.

    A disc is x, y, z and a squared blur: a column of `discs`, or a row of `site_discs`.
    """

    of_site: np.ndarray
    middles: np.ndarray
    discs: np.ndarray
    site_discs: np.ndarray


@dataclass(frozen=True)
class Sites:
    """Positions, each standing for the ground within `reach_km` of it and lying in a `region`."""

    lat: np.ndarray
    lon: np.ndarray
    reach_km: np.ndarray
    region: np.ndarray

    def __len__(self) -> int:
        return len(self.lat)

    @functools.cached_property
    def vectors(self) -> np.ndarray:
        return to_vectors(self.lat, self.lon)

    def nearest(self, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """The number of the site nearest to each position."""
        return nearest(self.vectors, lat, lon)

    @functools.cached_property
    def patches(self) -> SitePatches:
        patch = occupied_cells(self.lat, self.lon, _PATCHES)
        centers = group_directions(self.vectors, patch)
        offsets = np.square(self.vectors - centers[patch]).sum(axis=1)
        blur = np.square(km_to_chord(self.reach_km))
        patch_blur = np.bincount(patch, offsets + blur) / np.bincount(patch)
        discs = np.c_[centers, patch_blur].T, np.c_[self.vectors, blur]
        order = np.lexsort((offsets, patch))
        middles = order[np.searchsorted(patch[order], np.arange(len(centers)))]
        return SitePatches(
            patch.astype(np.uint32), middles, *(d.astype("f4", order="C") for d in discs)
        )


def sum_columns(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """Each row of `values` summed over the columns of each group. Runs of a group are quickest."""
    sums = np.zeros((len(values), groups), np.float32)
    if groups:
        ends = np.flatnonzero(np.diff(group, append=-1))
        _sum_runs(values, ends + 1, group[ends].astype(np.int64), sums)
    return sums


def nearest(vectors: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Which of some unit vectors is nearest to each position."""
    return KDTree(vectors).query(to_vectors(lat, lon))[1]


def occupied_cells(lat: np.ndarray, lon: np.ndarray, most: int) -> np.ndarray:
    """Number the positions' cells from 0, on the finest grid where they fill at most `most`."""
    low, high = 0, len(_CELL_SIZES) - 1
    while low < high:
        middle = (low + high) // 2
        cells = np.sort(Grid(_CELL_SIZES[middle]).cell(lat, lon))
        if np.count_nonzero(np.diff(cells)) < most:
            high = middle
        else:
            low = middle + 1
    return np.unique(Grid(_CELL_SIZES[low]).cell(lat, lon), return_inverse=True)[1]


def group_directions(
    vectors: np.ndarray, group: np.ndarray, weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """The center of gravity of each group of unit vectors, as a unit vector."""
    sums = np.stack([np.bincount(group, axis * weights) for axis in vectors.T], axis=1)
    return to_vectors(*to_lat_lon(sums))


def gather_sites(
    lat: np.ndarray, lon: np.ndarray, region: np.ndarray, most: int
) -> tuple[Sites, np.ndarray]:
    """Sites for examples, one per region and occupied cell in that order, and each example's."""
    if np.isnan(lat).any():  # the examples have only labels
        own, site = np.unique(region, return_inverse=True)
        unknown = np.full(len(own), np.nan)
        return Sites(unknown, unknown, unknown, own.astype(np.int32)), site
    cell = occupied_cells(lat, lon, most)
    _, first, site = np.unique(
        region.astype(np.int64) * (cell.max() + 1) + cell, return_index=True, return_inverse=True
    )
    vectors = to_vectors(lat, lon)
    centers = group_directions(vectors, site)
    # A site reaches over its own examples and most of the way to its neighbours. The lonely ones
    # are held in, or an island would stand for an ocean.
    scatter = np.sqrt(np.bincount(site, np.square(vectors - centers[site]).sum(axis=1)))
    gaps = KDTree(centers).query(centers, k=[min(3, len(centers))])[0][:, 0]
    gaps = np.minimum(gaps, 3 * np.median(gaps))
    # Where few examples are alone at their site, few new texts will lie between the sites.
    sizes = np.bincount(site)
    novelty = min(10 * np.count_nonzero(sizes == 1) / len(site), 1)
    between = np.minimum(0.75 * gaps, _TOWN_KM / EARTH_RADIUS_KM + novelty * gaps)
    reach = np.maximum(between, 2 * scatter / np.sqrt(sizes))
    reach_km = np.maximum(reach * EARTH_RADIUS_KM, 0.1)
    return Sites(*to_lat_lon(centers), reach_km, region[first].astype(np.int32)), site


@lean_kernel
def _sum_runs(values: np.ndarray, stops: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(values)):
        start = np.uint64(0)
        for run in range(len(stops)):
            total = np.float32(0)
            for column in range(start, np.uint64(stops[run])):
                total += values[row, column]
            sums[row, groups[run]] += total
            start = np.uint64(stops[run])
