"""The ground that each place of an input stands for."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import shapely
lazy from scipy.spatial import KDTree

from spatialfocus.places.areas import Areas
from spatialfocus.places.atlas import outlines
from spatialfocus.places.polygons import repaired

_REACH_DEGREES = (0.002, 1.5)
_LEAST_CLIPPED_REACH = 0.1  # finer data would show how coarse the coasts are


@dataclass
class Territories:
    """An area's own outline, or else the land that is near a place and nearer to no other."""

    lat: np.ndarray
    lon: np.ndarray
    areas: Areas | None

    def outline(self, members: np.ndarray) -> Any:
        drawn = (
            self.areas.outlines[members] if self.areas is not None else np.full(len(members), None)
        )
        if not len(bare := members[~shapely.is_geometry(drawn)]):
            return shapely.union_all(drawn)
        sites, cells, reach = self._cells
        sites, cells = sites[bare], cells[bare]
        ground = shapely.union_all(
            shapely.intersection(cells, shapely.buffer(sites, reach, quad_segs=4))
        )
        ground = shapely.transform(ground, lambda xy: xy / [self._stretch, 1])
        ground = repaired(ground.intersection(shapely.box(-180, -90, 180, 90)))
        if reach > _LEAST_CLIPPED_REACH:
            land = outlines("countries").geometries
            land = shapely.intersection(land[shapely.intersects(land, ground)], ground)
            ground = repaired(shapely.union_all(land)) or ground
        return shapely.union_all([ground, *drawn])

    @functools.cached_property
    def _stretch(self) -> float:
        return max(float(np.cos(np.radians(np.median(np.abs(self.lat))))), 0.2)

    @functools.cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Each place's point and Voronoi cell, and the usual gap between places that lie apart."""
        positions = np.column_stack([self.lon * self._stretch, self.lat]).round(6)
        distinct, inverse = np.unique(positions, axis=0, return_inverse=True)
        sites, world = shapely.points(distinct), shapely.box(-181, -91, 181, 91)
        if len(distinct) == 1:
            return sites[inverse], np.full(len(inverse), world), _REACH_DEGREES[0]
        gaps = KDTree(distinct).query(distinct, [min(len(distinct), 4)])[0]
        reach = float(np.clip(np.quantile(gaps, 0.95), *_REACH_DEGREES))
        cells = shapely.voronoi_polygons(shapely.multipoints(sites), extend_to=world, ordered=True)
        return sites[inverse], shapely.make_valid(shapely.get_parts(cells))[inverse], reach
