"""The positions that a model spreads its belief over, and the best answer under that belief."""

import functools
from dataclasses import dataclass

import numpy as np

from spatialfocus.grid import Grid
from spatialfocus.parallel import kernel
from spatialfocus.sphere import EARTH_RADIUS_KM, chord_to_km, km_to_chord, to_lat_lon, to_vectors

_CELL_SIZES = np.geomspace(0.001, 180, 36)
_TOWN_KM = 50
# Sites with less of the posterior than this are pooled into patches, of which there are this many.
_HEAVY = 1 / 1024
_PATCHES = 512
# Rings around an answer: the bits of a float32 squared chord, eight rings to each doubling.
_RING_SHIFT = 20
_FIRST_RING = int(np.float32(2.0**-38).view(np.int32)) >> _RING_SHIFT
_RINGS = 8 * 40
RING_EDGES_KM = chord_to_km(
    np.sqrt(((_FIRST_RING + np.arange(_RINGS + 1)) << _RING_SHIFT).astype(np.int32).view("f4"))
).astype(float)
# A little belief is kept for every ring, so that any level has a radius and any error a level.
_DOUBT = 0.01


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

    def least_log_distance(self, posterior: np.ndarray) -> np.ndarray:
        """For each row of `posterior`, the site with the least expected log distance."""
        return _least_log_distance(posterior, *self._pooled)

    def mass_within(self, posterior: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
        """For each row of `posterior` and its position, the mass within each of RING_EDGES_KM."""
        centers = to_vectors(lat, lon).astype(np.float32)
        rings = _ring_masses(posterior, centers, *self._pooled[:2]) + _DOUBT / _RINGS
        rings[:, 0] = 0
        within = np.cumsum(rings, axis=1)
        return within / within[:, -1:]

    @functools.cached_property
    def _pooled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each site's patch; x, y, z and squared blur of sites, then patches; patches' middles."""
        patch = occupied_cells(self.lat, self.lon, _PATCHES)
        centers = group_directions(self.vectors, patch)
        offsets = np.square(self.vectors - centers[patch]).sum(axis=1)
        blur = np.square(km_to_chord(self.reach_km))
        patch_blur = np.bincount(patch, offsets + blur) / np.bincount(patch)
        discs = np.vstack([np.c_[self.vectors, blur], np.c_[centers, patch_blur]])
        order = np.lexsort((offsets, patch))
        middles = order[np.searchsorted(patch[order], np.arange(len(centers)))]
        return patch.astype(np.uint32), discs.astype(np.float32), middles


def sum_columns(values: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """Each row of `values` summed over the columns of each group. Runs of a group are quickest."""
    sums = np.zeros((len(values), groups), np.float32)
    if groups:
        ends = np.flatnonzero(np.diff(group, append=-1))
        _sum_runs(values, ends + 1, group[ends].astype(np.int64), sums)
    return sums


def nearest(vectors: np.ndarray, lat: np.ndarray, lon: np.ndarray) -> np.ndarray:
    """Which of some unit vectors is nearest to each position."""
    from scipy.spatial import KDTree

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
    from scipy.spatial import KDTree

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


@kernel
def _sum_runs(values: np.ndarray, stops: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(values)):
        start = np.uint64(0)
        for run in range(len(stops)):
            total = np.float32(0)
            for column in range(start, np.uint64(stops[run])):
                total += values[row, column]
            sums[row, groups[run]] += total
            start = np.uint64(stops[run])


@kernel
def _pool(
    posterior: np.ndarray,
    patch: np.ndarray,
    discs: np.ndarray,
    chosen: np.ndarray,
    kept: np.ndarray,
) -> int:
    """Fill `kept` with x, y, z, blur and mass of the heavy sites and of the patches of the rest."""
    patches = len(discs) - len(patch)
    light = kept[4]
    for number in range(patches):
        chosen[number] = len(patch) + number
        light[number] = 0
    count = patches
    for site in range(len(patch)):
        if posterior[site] > _HEAVY and count < len(chosen):
            chosen[count] = site
            light[count] = posterior[site]
            count += 1
        else:
            light[patch[site]] += posterior[site]
    for number in range(count):
        for axis in range(4):
            kept[axis, number] = discs[chosen[number], axis]
    return count


@kernel
def _least_log_distance(
    posterior: np.ndarray, patch: np.ndarray, discs: np.ndarray, middles: np.ndarray
) -> np.ndarray:
    """Minimise the sum of mass * log(chord^2 + blur) over the sites that have a fair chance."""
    best = np.zeros(len(posterior), np.int64)
    chosen = np.empty(len(middles) + int(1 / _HEAVY), np.int64)
    kept = np.empty((5, len(chosen)), np.float32)
    xs, ys, zs, blurs, masses = kept[0], kept[1], kept[2], kept[3], kept[4]
    for row in range(len(posterior)):
        count = _pool(posterior[row], patch, discs, chosen, kept)
        heaviest = 0.0
        for number in range(count):
            heaviest = max(heaviest, masses[number])
        least = np.float32(np.inf)
        for number in range(count):
            if masses[number] < heaviest / 16:
                continue
            site = middles[number] if number < len(middles) else chosen[number]
            x, y, z = discs[site, 0], discs[site, 1], discs[site, 2]
            loss = np.float32(0)
            for other in range(count):
                dx, dy, dz = xs[other] - x, ys[other] - y, zs[other] - z
                squared = np.float32(dx * dx + dy * dy + dz * dz + blurs[other])
                # A float's bits, read as a whole number, are its logarithm to within 6%.
                loss += masses[other] * np.float32(squared.view(np.int32))
            if loss < least:
                least, best[row] = loss, site
    return best


@kernel
def _ring_masses(
    posterior: np.ndarray, centers: np.ndarray, patch: np.ndarray, discs: np.ndarray
) -> np.ndarray:
    """The mass in each ring around each center, at the index of the ring's outer edge."""
    rings = np.zeros((len(posterior), _RINGS + 1))
    chosen = np.empty(len(discs) - len(patch) + int(1 / _HEAVY), np.int64)
    kept = np.empty((5, len(chosen)), np.float32)
    for row in range(len(posterior)):
        for number in range(_pool(posterior[row], patch, discs, chosen, kept)):
            squared = kept[3, number]
            for axis in range(3):
                squared += (kept[axis, number] - centers[row, axis]) ** 2
            ring = (int(np.float32(squared).view(np.int32)) >> _RING_SHIFT) - _FIRST_RING
            rings[row, min(max(ring + 1, 1), _RINGS)] += kept[4, number]
    return rings
