"""One term's path: dynamic programming over the coarse mesh, and then over ever finer ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from spatialfocus.counts.windows import Timeline
from spatialfocus.model.coarse import score_mesh
from spatialfocus.model.fitter import CLUMP, KAPPA, Fitter, as_focus
from spatialfocus.model.likelihood import HITS, NO_BACKGROUND, Focus, log_rates, store
from spatialfocus.model.path import cheapest_path, likeliest_step_km
from spatialfocus.model.sample import Sample, pool
from spatialfocus.model.search import fit_at, fit_exactly, moved, opening_for
from spatialfocus.places.sphere import EARTH_RADIUS_KM
from spatialfocus.places.tree import SIZE
from spatialfocus.runtime.kernels import kernel
from spatialfocus.runtime.progress import progress_bar
from spatialfocus.runtime.threads import slices, thread_map
from spatialfocus.stats.evidence import weigh_evidence

_REACH = 3  # a fine mesh has 7 by 7 candidates
_MAX_MESHES = 16
_DISPERSION_SAMPLE = 24
_WINDOWS_AT_ONCE = 64
# Every mesh needs every window's totals again.
_REMEMBERED_TOTALS = 20_000_000
_DEAREST_LEAP_NATS = 10
_NATS_PER_GAP = 1e9  # a wall, but with a slope that leads back to the data
_COARSE_EASE, _MOST_EASED = 1 / 4, 1 / 32
# A random walk is rougher than real stories are, and would follow too much of the noise.
_EXTRA_SMOOTHING = 3.0


@dataclass(frozen=True)
class Tracker:
    """`steps` number those `windows` that hold the term. Each is `overlap` steps long."""

    fitter: Fitter
    totals: Timeline
    hits: Timeline
    windows: np.ndarray  # the first hour and the end of each
    steps: np.ndarray
    overlap: float
    _remembered: dict[int, np.ndarray] = field(default_factory=dict)

    def unsmoothed(self) -> np.ndarray:
        """Each window's own best Focus."""
        return self._fit_alone(self.steps)[:, : len(Focus._fields)]

    def smoothed(self, smoothing: float) -> np.ndarray:
        """Each window's Focus on the path of least cost."""
        prices = smoothing / np.diff(self.steps)
        foci = self._coarse_path(smoothing * _COARSE_EASE)
        extent = self.fitter.tree.balls[0, SIZE]
        spacing = min(max(self.fitter.mesh.spacing / 2, extent / 30), 0.03)
        offsets = np.abs(np.indices((2 * _REACH + 1,) * 2) - _REACH).max(axis=0).ravel()
        places = KDTree(self.fitter.tree.vectors.T)
        with progress_bar("refining the track", unit=" meshes") as bar:
            for left in range(_MAX_MESHES, 0, -1):
                meshes = self._fine_meshes(foci, spacing)
                # Where the data are indifferent, stay put.
                costs, eased = -meshes[..., -1] + 1e-7 * offsets, self._ease(smoothing, spacing)
                gaps = places.query(meshes[..., :3])[0]
                costs += _NATS_PER_GAP * np.maximum(gaps / self.fitter.max_gap - 1, 0)
                chosen = cheapest_path(costs, meshes[..., :3], eased * prices)
                foci = meshes[np.arange(len(chosen)), chosen]
                bar.update()
                if spacing < self.fitter.min_angle / 4:
                    break
                if offsets[chosen].max() < _REACH or left < _MAX_MESHES * 2 / 3:
                    spacing /= _REACH
        exact = thread_map(
            lambda t: fit_exactly(self._sample(self.steps[t]), as_focus(foci[t])), range(len(foci))
        )
        return np.array(list(exact))

    def default_smoothing(self) -> float:
        """The price of moving that goes with the random walk that best explains the windows.

        The walk is fitted to windows that do not overlap. With r windows to a window's length, a
        query counts r times and a step has 1/r of the variance, so the price is r^2 times theirs.
        """
        stride = max(math.ceil(self.overlap - 0.05), 1)
        apart = self.steps[(self.steps - self.steps[0]) % stride == 0]
        inflation = self._inflation(apart[:: 1 + len(apart) // _DISPERSION_SAMPLE])
        costs, vectors = self._coarse_costs(apart) / inflation, self.fitter.mesh.vectors
        follows = np.diff(apart, prepend=apart[0]) == stride
        shortest_km = self.fitter.mesh.spacing * EARTH_RADIUS_KM / 2
        step_km = likeliest_step_km(costs, vectors, follows, shortest_km)
        overlap = max(self.overlap, 1)
        return _EXTRA_SMOOTHING * inflation * overlap * stride / (2 * step_km**2)

    def evidence(self, foci: np.ndarray) -> np.ndarray:
        """That each window has its focus, and not the same rate everywhere."""

        def weigh(step: int, focus: np.ndarray) -> float:
            sample = self._sample(step)
            rates = log_rates(
                sample.points, len(sample.totals), fit_exactly(sample, as_focus(focus))
            )
            return weigh_evidence(sample.points[HITS], sample.totals, rates, self.fitter.chance)[0]

        return np.array(list(thread_map(lambda t: weigh(self.steps[t], foci[t]), range(len(foci)))))

    def _ease(self, smoothing: float, spacing: float) -> float:
        """The part of the price to charge on a mesh too wide for a path to creep across.

        At the full price, it would rather fold up than leap, and finer meshes could not undo that.
        """
        if spacing < self.fitter.min_angle:
            return 1.0
        leap = smoothing * (spacing * EARTH_RADIUS_KM) ** 2
        return min(max(_DEAREST_LEAP_NATS / leap, _MOST_EASED), 1.0)

    def _coarse_path(self, smoothing: float) -> np.ndarray:
        # Where one step of the mesh in one step of time costs dear, a path would rather stand
        # still than creep. So solve for every few windows, and let the others lie between.
        jump = smoothing * (self.fitter.mesh.spacing * EARTH_RADIUS_KM) ** 2
        stride = int(np.clip(jump * 4, 1, max(self.overlap // 2, 1)))
        keys = np.unique(np.append(self.steps[::stride], self.steps[-1]))
        vectors = self.fitter.mesh.vectors
        prices = smoothing / np.diff(keys)
        candidates = np.broadcast_to(vectors, (len(keys), *vectors.shape))
        chosen = cheapest_path(stride * self._coarse_costs(keys), candidates, prices)
        between = np.stack(
            [np.interp(self.steps, keys, axis) for axis in vectors[chosen].T], axis=1
        )
        foci = np.zeros((len(between), len(Focus._fields)))
        foci[:, :3] = between / np.linalg.norm(between, axis=1, keepdims=True)
        foci[:, 3:6] = (
            np.log(min(self.hits.entries.counts.sum() / self.totals.entries.counts.sum(), 0.5)),
            0.0,
            NO_BACKGROUND,
        )
        return foci

    def _each_window(
        self, steps: np.ndarray, work: Callable[[Fitter, np.ndarray], Any]
    ) -> np.ndarray:
        """Apply `work` to each window's fitter and hits."""

        def run(piece: slice) -> list[Any]:
            fitters = self.fitter.with_totals(list(map(self._totals, steps[piece])))
            return list(map(work, fitters, map(self._hits, steps[piece]), strict=False))

        return np.concatenate(list(thread_map(run, slices(len(steps), _WINDOWS_AT_ONCE))))

    def _coarse_costs(self, steps: np.ndarray) -> np.ndarray:
        def costs(fitter: Fitter, hits: np.ndarray) -> np.ndarray:
            return -score_mesh(fitter.mesh, fitter.log_z, fitter.sample(hits))[0]

        return self._each_window(steps, costs)

    def _fit_alone(self, steps: np.ndarray) -> np.ndarray:
        return self._each_window(steps, lambda fitter, hits: fitter.fit_one(hits, np.inf))

    def _inflation(self, steps: np.ndarray) -> float:
        """By how much the likelihood overstates what a typical window knows."""
        factors = []
        for step, fit in zip(steps, self._fit_alone(steps), strict=True):
            sample = self._sample(step)
            rates = log_rates(sample.points, len(sample.totals), fit_exactly(sample, as_focus(fit)))
            means = sample.totals * np.exp(rates)
            factors.append(fit[CLUMP] + fit[KAPPA] * (means @ means) / means.sum())
        return float(np.median(factors))

    def _fine_meshes(self, foci: np.ndarray, spacing: float) -> np.ndarray:
        def meshes(piece: slice) -> list[np.ndarray]:
            return [
                _fit_round(self._sample(step), as_focus(focus), spacing)
                for step, focus in zip(self.steps[piece], foci[piece], strict=True)
            ]

        return np.concatenate(list(thread_map(meshes, slices(len(foci), _WINDOWS_AT_ONCE))))

    def _sample(self, step: int) -> Sample:
        return self.fitter.sample(self._hits(step), self._totals(step))

    def _hits(self, step: int) -> np.ndarray:
        return self.hits.by_cell(*self.windows[step])

    def _totals(self, step: int) -> np.ndarray:
        if (totals := self._remembered.get(step)) is None:
            totals = self.totals.by_cell(*self.windows[step])
            if len(self._remembered) * len(totals) < _REMEMBERED_TOTALS:
                self._remembered[step] = totals
        return totals


@kernel
def _fit_round(sample: Sample, center: Focus, spacing: float) -> np.ndarray:
    """The best Focus at each point of a square mesh round a center."""
    side = 2 * _REACH + 1
    count = pool(sample, center, 1.5 * _REACH * spacing, opening_for(sample) / 2)
    center = fit_at(sample, count, center, -np.inf)
    fits = np.empty((side * side, len(center)))
    for point in range(len(fits)):
        north, east = point // side - _REACH, point % side - _REACH
        at = moved(center, np.arctan2(east, north), spacing * np.hypot(east, north))
        store(fit_at(sample, count, at, -np.inf), fits[point])
    return fits
