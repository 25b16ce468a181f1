"""The focus model's engine for one set of cells: what all terms share, and the fit of each."""

import copy
import math
from collections.abc import Iterator, Sequence

import numpy as np

from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.model.coarse import MESH_SIZE, Mesh, build_mesh, log_normalisers
from spatialfocus.model.likelihood import HITS, Focus, log_rates, store
from spatialfocus.model.sample import WEIGHT, Sample, point_buffer, weigh
from spatialfocus.model.search import search
from spatialfocus.model.spread import spread_of, widest_within
from spatialfocus.model.uncertainty import confidence
from spatialfocus.places.sphere import EARTH_RADIUS_KM, KM_PER_DEGREE, chord_to_km
from spatialfocus.places.tree import FIRST, SIZE, build_tree
from spatialfocus.runtime.kernels import kernel
from spatialfocus.stats.chance import CLUMP_MARGIN, Chance
from spatialfocus.stats.evidence import weigh_evidence
from spatialfocus.stats.repeats import districts_of

# Further columns of a fit, after the fields of Focus.
EVIDENCE, KAPPA, CLUMP, RADIUS, ALPHA_LOW, ALPHA_HIGH = (len(Focus._fields) + n for n in range(6))
FIT_COLUMNS = ALPHA_HIGH + 1

_WIDEST_DEFAULT_MIN_DISTANCE_KM = 25.0
_SPACING_SAMPLE = 128
# Gathering rows into cells shifts a center by up to about this, however many rows there are.
_BLUR_IN_CELLS = 0.25
# And no one knows just where in an area its queries come from.
_BLUR_IN_RADII = 0.5
# A center lies among the data: beyond its edge, a slope would draw it out for ever.
_WIDEST_GAP_KM, _GAP_OF_EXTENT = 70, 0.2
# A little above what logs with no focus needed on the first four geographies of the calibration.
_LOOKS_PER_SCALE = 2.2


def default_min_distance(cells: Cells) -> float:
    """Half a cell or, where cells lie far apart, a tenth of their usual spacing, up to 25 km.

    Within d0 of a cell the likelihood cannot tell centers apart, so a wider d0 blurs them.
    """
    vectors, weights = cells.vectors, cells.totals
    if areas := cells.areas:
        vectors, weights = areas.vectors, areas.weights * np.repeat(weights, np.diff(areas.starts))
    quantiles = (np.arange(_SPACING_SAMPLE) + 0.5) / _SPACING_SAMPLE
    sample = np.searchsorted(np.cumsum(weights), quantiles * weights.sum())
    nearness = []
    for cell in sample:
        cosines = vectors @ vectors[cell]
        cosines[cell] = -1
        nearness.append(cosines.max())
    spacing = chord_to_km(math.sqrt(max(2 - 2 * float(np.median(nearness)), 0)))
    by_spacing = min(float(spacing) / 10, _WIDEST_DEFAULT_MIN_DISTANCE_KM)
    return float(f"{max(by_spacing, cells.cell_size * KM_PER_DEGREE / 2):.2g}")


class Fitter:
    """Fits terms on these cells. Its arrays, and the terms it is given, are in the tree's order."""

    def __init__(
        self,
        cells: Cells,
        min_distance: float | None = None,
        mesh_size: int = MESH_SIZE,
        chance: Chance | None = None,
    ) -> None:
        self.min_distance = float(min_distance or default_min_distance(cells))
        self.min_angle = self.min_distance / EARTH_RADIUS_KM
        self.chance = chance or Chance()
        self._blur = math.radians(cells.cell_size) * _BLUR_IN_CELLS
        self.tree, self.order = build_tree(cells.vectors)
        self.rank = np.argsort(self.order)
        self.districts = districts_of(self.tree)
        self.spread = spread_of(cells.areas, self.order)
        if len(self.spread.radii):
            self.tree.balls[:, SIZE] += widest_within(self.tree, self.spread.radii)
        gap = min(_WIDEST_GAP_KM / EARTH_RADIUS_KM, _GAP_OF_EXTENT * self.tree.balls[0, SIZE])
        self.max_gap = max(gap, self.min_angle)
        self.totals = cells.totals[self.order]
        self.masses = weigh(self.tree, self.totals)
        self.mesh = build_mesh(self.tree, self.masses, self.min_angle, mesh_size)
        self.log_z = log_normalisers(self.mesh, self.masses[self.mesh.nodes, WEIGHT])[0]

    def looks(self, background: bool = False) -> float:
        """About how many independent tests the search over centers amounts to.

        A power law looks much the same from nearby centers, so this grows only with the number of
        scales between d0 and the data's extent. With a background, any one place can be the focus.
        """
        scales = math.log1p(2 * self.tree.balls[0, SIZE] / self.min_angle)
        return 1 + _LOOKS_PER_SCALE * scales + len(self.totals) * background

    def reorder(self, counts: TermCounts) -> TermCounts:
        """Counts with their cells renumbered in the tree's order."""
        return counts.regroup(self.rank[counts.cells], counts.layers)

    def with_totals(self, each: Sequence[np.ndarray]) -> Iterator[Fitter]:
        """The same cells under other totals, such as windows'. Many cost little more than one."""
        by_group = np.add.reduceat(np.array(each), self.tree.links[self.mesh.nodes, FIRST], axis=1)
        for totals, log_z in zip(each, log_normalisers(self.mesh, by_group), strict=True):
            other = copy.copy(self)
            other.totals, other.masses, other.log_z = totals, weigh(self.tree, totals), log_z
            yield other

    def sample(self, hits: np.ndarray, totals: np.ndarray | None = None) -> Sample:
        """A term's data from its count in every cell, with other totals if given."""
        hit_cells = np.flatnonzero(hits > 0).astype(np.int32)
        return Sample(
            *self.tree,
            self.totals if totals is None else totals,
            self.masses if totals is None else weigh(self.tree, totals),
            hit_cells,
            hits[hit_cells],
            float(hits.sum()),
            self.min_angle,
            self.max_gap,
            self.spread,
            point_buffer(len(hits) + len(self.spread.spots)),
        )

    def fit(self, counts: TermCounts, background: bool = False, sure_from: float = 0) -> np.ndarray:
        """A row per term: the fields of Focus, then EVIDENCE and the other columns above.

        The radius and interval are worked out only where the evidence is at least `sure_from`.
        """
        blank = self.sample(np.zeros(len(self.totals)))
        arrays = (counts.starts, counts.cells, counts.counts, counts.term_totals)
        fits = np.full((len(counts), FIT_COLUMNS), np.nan)
        _fit_terms(
            blank, self.mesh, self.log_z, *arrays, self.chance, background, float(sure_from), fits
        )
        return self.blurred(fits)

    def blurred(self, fits: np.ndarray) -> np.ndarray:
        """Fits whose radii allow for the size of the places, and reach no farther than the data."""
        blur: float | np.ndarray = self._blur
        if len(self.spread.radii):
            nearest = (fits[:, :3] @ self.tree.vectors).argmax(axis=1)
            blur = np.maximum(_BLUR_IN_RADII * self.spread.radii[nearest], blur)
        root = self.tree.balls[0]
        to_far_side = np.linalg.norm(fits[:, :3] - root[:3], axis=1) + root[SIZE]
        widest = 2 * np.arcsin(np.minimum(to_far_side / 2, 1)) + self.max_gap
        fits[:, RADIUS] = np.hypot(np.minimum(fits[:, RADIUS], widest), blur)
        return fits

    def fit_one(self, hits: np.ndarray, sure_from: float = 0) -> np.ndarray:
        """The same for one term, from its count in every cell."""
        cells = np.flatnonzero(hits).astype(np.int32)
        one = TermCounts([""], np.array([0, len(cells)]), 0 * cells, cells, hits[cells], None)
        return self.fit(one, sure_from=sure_from)[0]


def as_focus(row: Sequence[float] | np.ndarray) -> Focus:
    return Focus(*map(float, row[: len(Focus._fields)]))


@kernel
def _fit_terms(
    blank: Sample,
    mesh: Mesh,
    log_z: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    counts: np.ndarray,
    term_totals: np.ndarray,
    chance: Chance,
    background: bool,
    sure_from: float,
    fits: np.ndarray,
) -> None:
    for term in range(len(fits)):
        first, stop, fit = starts[term], starts[term + 1], fits[term]
        sample = Sample(
            blank.links,
            blank.balls,
            blank.vectors,
            blank.totals,
            blank.masses,
            cells[first:stop],
            counts[first:stop],
            term_totals[term],
            blank.min_angle,
            blank.max_gap,
            blank.spread,
            blank.points,
        )
        best, rivals = search(sample, mesh, log_z, background)
        store(best, fit)
        rates = log_rates(sample.points, len(sample.totals), best)
        fit[EVIDENCE], fit[KAPPA] = weigh_evidence(
            sample.points[HITS], sample.totals, rates, chance
        )
        fit[CLUMP] = chance.unit * (1 + CLUMP_MARGIN * (chance.clump - 1))
        if fit[EVIDENCE] >= sure_from:
            fit[RADIUS], fit[ALPHA_LOW], fit[ALPHA_HIGH] = confidence(
                sample, best, rivals, rates, fit[KAPPA], fit[CLUMP]
            )
