"""What stands for each place on a map, and the viewports that show them all."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike
lazy from scipy.cluster.hierarchy import fclusterdata

from spatialfocus.analyses.spheres import squares_of
from spatialfocus.counts.view import View
from spatialfocus.maps.viewport import NAMED, Viewport
from spatialfocus.places import outlines
from spatialfocus.places.sphere import EARTH_RADIUS_KM, KM_PER_DEGREE, to_vectors

# Of a rate over the overall rate: quiet below it, palest at it, and ever darker above.
INDEX_COLORS = ["#8fb0ca", "#c6d6e1", "#f7efd9", "#f8c27c", "#ea7b4b", "#b93560", "#55145f"]
OVERALL_AT = 2 / 6
_MOST_INSETS = 3
# A thin cell is drawn only if a square of this many cells a side has enough users.
_COMPANY_CELLS = 16
_WIDEST_WITH_INSETS = 130
_LEAST_INSET_KM = 250
_APART_KM = 1200
# A smaller island than this share of its area need not be in view.
_MAIN_PART = 0.02
_OFFSHORE_DEGREES = 0.5
_MOSTLY = 0.9
_ALASKA_AND_HAWAII = Viewport(172, 18, 231, 72)
_FEW_DOTS = 100


@dataclass(frozen=True)
class Inset:
    name: str
    viewport: Viewport


@dataclass(frozen=True)
class Marks:
    """A place is its outline, or where that is None, a dot that grows with its total."""

    lat: np.ndarray
    lon: np.ndarray
    totals: np.ndarray
    outlines: np.ndarray
    least_km: float = 30

    @classmethod
    def of_view(cls, view: View) -> Self:
        """A dot's size gives no total away, and a lone user's cell, with none, is not drawn."""
        cells, floor, everyone = view.cells, view.floor, view.totals.regroup(view.totals.cells)
        totals = np.where(floor.allows(everyone.users), cells.totals, 1)
        if cells.areas:
            return cls(cells.lat, cells.lon, totals, cells.areas.outlines)
        squares = squares_of(cells, _COMPANY_CELLS * cells.cell_size)
        totals *= floor.allows(everyone.users_by(squares, len(cells)))[squares]
        least_km = 4 * cells.cell_size * KM_PER_DEGREE
        return cls(cells.lat, cells.lon, totals, np.full(len(cells), None), least_km)

    @classmethod
    def of_rows(cls, table: pd.DataFrame, size: str) -> Self:
        """Rows with `lat`, `lon` and perhaps `geometry`. A hidden `size` counts as the least."""
        shapes = np.full(len(table), None)
        if "geometry" in table:
            known = table["geometry"].notna().to_numpy()
            shapes[known] = table["geometry"].to_numpy()[known]
            shapes[shapely.get_dimensions(shapes) < 2] = None
        lat, lon = (table[name].to_numpy(float) for name in ("lat", "lon"))
        return cls(lat, lon, table[size].fillna(1).clip(lower=1e-9).to_numpy(float), shapes)

    def __len__(self) -> int:
        return len(self.lat)

    @property
    def outlined(self) -> np.ndarray:
        return shapely.is_geometry(self.outlines)

    def viewport(self, lat: ArrayLike = (), lon: ArrayLike = ()) -> Viewport:
        """The bulk of the places, and these positions."""
        weights = np.maximum(self.totals, 1e-9)
        bulk = NAMED["us"].contains(self.lat, self.lon)
        # Alaska and Hawaii go in insets however much they weigh, as readers expect.
        us = bulk | _ALASKA_AND_HAWAII.contains(self.lat, self.lon)
        if 2 * bulk.sum() <= us.sum() or weights[us].sum() < _MOSTLY * weights.sum():
            rough = Viewport.around(self.lat, self.lon, weights)
            if rough.width >= 360 and rough.contains(lat, lon).all():
                return rough
            bulk = rough.contains(self.lat, self.lon)
        return self._around(bulk & (self.totals > 0), self.least_km, lat, lon)

    def insets(self, main: Viewport) -> list[Inset]:
        """The busiest groups of places that lie out of view."""
        outside = np.flatnonzero(~main.contains(self.lat, self.lon) & (self.totals > 0))
        if not len(outside) or main.width > _WIDEST_WITH_INSETS:
            return []
        rough = np.round(np.stack([self.lat[outside], self.lon[outside]]) / 3) * 3
        squares, square = np.unique(rough, axis=1, return_inverse=True)
        km = to_vectors(*squares) * EARTH_RADIUS_KM
        groups = fclusterdata(np.vstack([km, km[:1]]), _APART_KM, "distance")[square]
        weights, found = np.bincount(groups, self.totals[outside] + 1e-9), []
        for group in np.argsort(-weights)[: min(groups.max(), _MOST_INSETS)]:
            members = outside[groups == group]
            inset = self._inset(members, main)
            if inset.viewport.width_km < main.width_km:
                found.append(inset)
        return sorted(found, key=lambda inset: -inset.viewport.width_km)

    def busiest_by_square(self, chosen: np.ndarray, degrees: float) -> np.ndarray:
        """Of the chosen places, the busiest in each square, for dots not to bury one another."""
        chosen = chosen[self.totals[chosen] > 0]
        chosen = chosen[np.argsort(-self.totals[chosen], kind="stable")]
        squares = np.floor(self.lat[chosen] / degrees) + 1j * np.floor(self.lon[chosen] / degrees)
        return np.sort(chosen[np.unique(squares, return_index=True)[1]])

    def _around(
        self, chosen: np.ndarray, least_km: float, lat: ArrayLike = (), lon: ArrayLike = ()
    ) -> Viewport:
        shapes = self.outlines[chosen]
        parts, owners = shapely.get_parts(shapes, return_index=True)
        main = parts[shapely.area(parts) >= _MAIN_PART * shapely.area(shapes)[owners]]
        corners = shapely.bounds(main).reshape(-1, 2)
        return Viewport.around(
            np.concatenate([self.lat[chosen], corners[:, 1], lat]),
            np.concatenate([self.lon[chosen], corners[:, 0], lon]),
            keep=True,
            margin=0.03 if len(main) or len(shapes) > _FEW_DOTS else 0.15,
            least_km=least_km,
        )

    def _inset(self, members: np.ndarray, main: Viewport) -> Inset:
        name, region = self._region_of(members)
        own = self._around(members, _LEAST_INSET_KM)
        # A whole state is easier to know than the corner of it that has data.
        filled = replace(self, outlines=np.full(len(self), region, object))
        whole = filled._around(members[:1], _LEAST_INSET_KM, self.lat[members], self.lon[members])
        return Inset(name, whole if own.width_km < whole.width_km < 0.7 * main.width_km else own)

    def _region_of(self, members: np.ndarray) -> tuple[str, Any]:
        """The US state, or else the country, at the busiest of them."""
        busiest = members[self.totals[members].argmax()]
        point = shapely.Point(self.lon[busiest], self.lat[busiest])
        for known in (outlines("states"), outlines("countries")):
            gaps = shapely.distance(known.geometries, point)
            if gaps.min() < _OFFSHORE_DEGREES:
                return str(known.names[gaps.argmin()]), known.geometries[gaps.argmin()]
        return "", None
