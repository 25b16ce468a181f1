"""Posteriors over the sites, made small, and the best point and the radii that follow from them."""

from dataclasses import dataclass

import numpy as np

from geoloc.answers.sites import Sites
from spatialfocus.places.sphere import EARTH_RADIUS_KM, chord_to_km, to_vectors
from spatialfocus.runtime.kernels import kernel, lean_kernel

# Sites with no more of the posterior than this are pooled into their patches.
_MOST_HEAVY = 1024
_HEAVY = np.float32(1 / _MOST_HEAVY)
_STRANDS = 8
_STRETCH = 64
# Rings around an answer: the bits of a float32 squared chord, eight rings to each doubling.
_RING_SHIFT = 20
_FIRST_RING = int(np.float32(2.0**-38).view(np.int32)) >> _RING_SHIFT
_RINGS = 8 * 40
RING_EDGES_KM = chord_to_km(
    np.sqrt(((_FIRST_RING + np.arange(_RINGS + 1)) << _RING_SHIFT).astype(np.int32).view("f4"))
).astype(float)
# A little belief is kept for every ring, so that any level has a radius and any error a level.
_DOUBT = 0.01
MISSES = 8.0


@dataclass(frozen=True)
class Loss:
    """What an answer minimises: an expected `power` of its error, with 0 for the logarithm.

    The logarithm levels off within `near_km` and beyond `far_km`, where a miss is just a miss.
    A power of MISSES counts only the misses by more than about `far_km`.
    """

    power: float = 0.0
    near_km: float = 0.0
    far_km: float = 0.0  # or never


@dataclass(frozen=True)
class Beliefs:
    """For each text, the `masses` of all patches and then of its `counts` of `heavy` sites."""

    sites: Sites
    masses: np.ndarray
    heavy: np.ndarray
    counts: np.ndarray

    @classmethod
    def pool(cls, sites: Sites, posterior: np.ndarray) -> Beliefs:
        patches, rows = sites.patches, len(posterior)
        masses = np.empty((rows, len(patches.middles) + _MOST_HEAVY), np.float32)
        heavy, counts = np.empty((rows, _MOST_HEAVY), np.uint32), np.empty(rows, np.int64)
        _pool(np.ascontiguousarray(posterior), patches.of_site, masses, heavy, counts)
        return cls(sites, masses, heavy, counts)

    @staticmethod
    def patch_masses(sites: Sites, masses: np.ndarray) -> np.ndarray:
        return np.bincount(sites.patches.of_site, masses).astype(np.float32)

    def shifts(self, other: np.ndarray) -> np.ndarray:
        """For each text, the share of its mass that must move to make the `other` patch masses."""
        return _shifts(
            self.masses, self.heavy, self.counts, self.sites.patches.of_site, other.copy()
        )

    def best_points(self, loss: Loss) -> np.ndarray:
        """For each text, the `lat, lon` of the site with the least expected loss."""
        near, far = (np.float32((km / EARTH_RADIUS_KM) ** 2) for km in (loss.near_km, loss.far_km))
        best = _least_loss(*self._arrays, self.sites.patches.middles, float(loss.power), near, far)
        return np.c_[self.sites.lat[best], self.sites.lon[best]]

    def mass_within(self, points: np.ndarray) -> np.ndarray:
        """For each text and its `lat, lon`, the mass within each of RING_EDGES_KM."""
        return _mass_within(*self._arrays, to_vectors(*points.T).astype(np.float32))

    @property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        patches = self.sites.patches
        return self.masses, self.heavy, self.counts, patches.discs, patches.site_discs


@lean_kernel
def _pool(
    posterior: np.ndarray,
    patch: np.ndarray,
    masses: np.ndarray,
    heavy: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Fill the last three."""
    patches, strand = masses.shape[1] - _MOST_HEAVY, len(patch) // _STRANDS
    for row in range(len(posterior)):
        own, pooled, count = posterior[row], masses[row], 0
        for number in range(patches):
            pooled[number] = 0
        # Neighbours share a patch, and each would wait for the last one's sum.
        for first in range(strand):
            for turn in range(_STRANDS):
                site = np.uint64(first + turn * strand)
                pooled[patch[site]] += own[site]
        for rest in range(strand * _STRANDS, len(patch)):
            pooled[patch[rest]] += own[rest]
        for start in range(0, len(patch), _STRETCH):
            stretch, any_heavy = own[start : start + _STRETCH], False
            for at in range(len(stretch)):
                any_heavy |= stretch[at] > _HEAVY
            for at in range(len(stretch) if any_heavy else 0):
                if stretch[at] > _HEAVY and count < _MOST_HEAVY:
                    heavy[row, count], pooled[patches + count] = start + at, stretch[at]
                    pooled[patch[start + at]] = max(pooled[patch[start + at]] - stretch[at], 0)
                    count += 1
        counts[row] = count


@kernel
def _shifts(
    masses: np.ndarray, heavy: np.ndarray, counts: np.ndarray, patch: np.ndarray, other: np.ndarray
) -> np.ndarray:
    shifts, gaps = np.empty(len(masses), np.float32), np.empty(len(other), np.float32)
    for row in range(len(masses)):
        for number in range(len(other)):
            gaps[number] = masses[row, number] - other[number]
        for number in range(counts[row]):
            gaps[patch[heavy[row, number]]] += masses[row, len(other) + number]
        total = np.float32(0)
        for number in range(len(other)):
            total += abs(gaps[number])
        shifts[row] = total / 2
    return shifts


@kernel
def _room_for_discs(discs: np.ndarray) -> np.ndarray:
    room = np.empty((4, discs.shape[1] + _MOST_HEAVY), np.float32)
    for axis in range(4):
        for patch in range(discs.shape[1]):
            room[axis, patch] = discs[axis, patch]
    return room


@lean_kernel
def _add_discs(room: np.ndarray, site_discs: np.ndarray, heavy: np.ndarray) -> int:
    """Put the heavy sites' discs after the patches', and count both."""
    patches = room.shape[1] - _MOST_HEAVY
    for number in range(len(heavy)):
        for axis in range(4):
            room[axis, patches + number] = site_discs[heavy[number], axis]
    return patches + len(heavy)


@kernel
def _least_loss(
    masses: np.ndarray,
    heavy: np.ndarray,
    counts: np.ndarray,
    discs: np.ndarray,
    site_discs: np.ndarray,
    middles: np.ndarray,
    power: float,
    near: np.float32,
    far: np.float32,
) -> np.ndarray:
    """Minimise the sum of mass * loss(chord^2 + blur) over the sites that have a fair chance."""
    best, room = np.empty(len(masses), np.int64), _room_for_discs(discs)
    xs, ys, zs, blurs = room[0], room[1], room[2], room[3]
    for row in range(len(masses)):
        own, count = masses[row], _add_discs(room, site_discs, heavy[row, : counts[row]])
        heaviest, least, best[row] = np.float32(0), np.float32(np.inf), 0
        for number in range(count):
            heaviest = max(heaviest, own[number])
        # The higher the power, the likelier the best answer lies between the likely places.
        bar = heaviest / 16 if power == 0 else min(heaviest / 16, (1 - power) / 500)
        for number in range(count):
            if own[number] < bar:
                continue
            site = middles[number] if number < len(middles) else heavy[row, number - len(middles)]
            x, y, z = site_discs[site, 0], site_discs[site, 1], site_discs[site, 2]
            loss = np.float32(0)
            for other in range(count):
                dx, dy, dz = xs[other] - x, ys[other] - y, zs[other] - z
                squared = np.float32(dx * dx + dy * dy + dz * dz + blurs[other])
                if power == 0:
                    # A float's bits, read as a whole number, are its logarithm to within 6%.
                    bits = np.float32(squared + near).view(np.int32)
                    ceiling = np.float32(squared + far).view(np.int32) if far else np.int32(0)
                    loss += own[other] * np.float32(np.int32(bits - ceiling))
                elif power == MISSES:
                    ratio = (far / squared) * (far / squared)
                    loss += own[other] / (np.float32(1) + ratio * ratio)
                elif power == 1:
                    loss += own[other] * np.sqrt(squared)
                else:
                    loss += own[other] * np.sqrt(np.sqrt(squared))
            if loss < least:
                least, best[row] = loss, site
    return best


@kernel
def _mass_within(
    masses: np.ndarray,
    heavy: np.ndarray,
    counts: np.ndarray,
    discs: np.ndarray,
    site_discs: np.ndarray,
    centers: np.ndarray,
) -> np.ndarray:
    within, room = np.empty((len(masses), _RINGS + 1)), _room_for_discs(discs)
    xs, ys, zs, blurs = room[0], room[1], room[2], room[3]
    edges = np.empty(room.shape[1], np.uint32)  # the outer one of each disc's ring
    for row in range(len(masses)):
        count, rings = _add_discs(room, site_discs, heavy[row, : counts[row]]), within[row]
        x, y, z = centers[row, 0], centers[row, 1], centers[row, 2]
        for number in range(count):
            dx, dy, dz = xs[number] - x, ys[number] - y, zs[number] - z
            bits = int(np.float32(dx * dx + dy * dy + dz * dz + blurs[number]).view(np.int32))
            edges[number] = min(max((bits >> _RING_SHIFT) - _FIRST_RING + 1, 1), _RINGS)
        for edge in range(_RINGS + 1):
            rings[edge] = _DOUBT / _RINGS * (edge > 0)
        for number in range(count):
            rings[edges[number]] += masses[row, number]
        total = 0.0
        for edge in range(_RINGS + 1):
            total = rings[edge] = total + rings[edge]
        for edge in range(_RINGS + 1):
            rings[edge] /= total
    return within
