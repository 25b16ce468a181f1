"""What the report's maps are drawn on: land, towns, and the spots that stand for the places."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import shapely
lazy from scipy.spatial import KDTree

from spatialfocus.counts.view import View
from spatialfocus.maps.land import land_by_country
from spatialfocus.maps.marks import Inset, Marks
from spatialfocus.maps.viewport import Viewport
from spatialfocus.model.smoother import Smoother
from spatialfocus.places import cities, place_names
from spatialfocus.places.sphere import KM_PER_DEGREE, chord_to_km
from spatialfocus.report.compact import box, coded, counted, degrees, rounded
from spatialfocus.runtime.errors import InputError

MAX_SPOTS = 20_000
MAX_TOWNS = 4000
_MAX_CORNERS = 150_000
_LAND_TOLERANCE_DEGREES = 0.004
_STEPS_ACROSS = 2**15
_LEAST_STEPS_PER_DEGREE = 256


@dataclass(frozen=True)
class Ground:
    """`spots` are the places that are drawn, in an order that keeps neighbours together."""

    view: View
    smoother: Smoother
    marks: Marks
    spots: np.ndarray
    whole: Viewport
    insets: list[Inset]
    towns: pd.DataFrame

    @classmethod
    def of(cls, view: View) -> Self:
        marks = Marks.of_view(view)
        spots = np.flatnonzero(marks.totals)
        if not len(spots):
            raise InputError(
                f"no place has {view.floor.users} users, so a report could show nothing"
            )
        side = view.cells.cell_size
        while len(spots) > MAX_SPOTS:
            spots = marks.busiest_by_square(spots, side := side * 1.25)
        whole = marks.viewport()
        insets, towns = marks.insets(whole), cities(1000, districts=False)
        shown = [
            one.contains(towns["lat"], towns["lon"])
            for one in (whole, *(i.viewport for i in insets))
        ]
        spots = spots[KDTree(view.cells.vectors[spots], 1).indices]
        return cls(
            view,
            Smoother.of(view),
            marks,
            spots,
            whole,
            insets,
            towns[np.any(shown, axis=0)].head(MAX_TOWNS),
        )

    @property
    def spot_of_place(self) -> np.ndarray:
        """-1 for a place that is not drawn."""
        spots = np.full(len(self.marks), -1)
        spots[self.spots] = np.arange(len(self.spots))
        return spots

    @property
    def shown_totals(self) -> np.ndarray:
        """Of each place, or NaN where it has too few users."""
        return self.view.floor.shown(self.view.cells.totals, self.view.totals.users)

    def describe(self) -> dict[str, Any]:
        cells, spots = self.view.cells, self.spots
        vectors, lat, lon = cells.vectors[spots], cells.lat[spots], cells.lon[spots]
        gaps = KDTree(vectors).query(vectors, [2])[0] if len(spots) > 1 else [0]
        steps = max(round(_STEPS_ACROSS / self.whole.width), _LEAST_STEPS_PER_DEGREE)
        land = [shape for own in land_by_country(True).values() for shape in own]
        land = shapely.simplify(shapely.get_parts(land), _LAND_TOLERANCE_DEGREES).tolist()
        outlines = _simplified(self.marks.outlines[spots], 1 / steps)
        names = np.array(cells.areas.names, object)[spots] if cells.areas else place_names(lat, lon)
        return {
            "box": box(self.whole),
            "insets": [{"name": one.name, "box": box(one.viewport)} for one in self.insets],
            "stepsPerDegree": steps,
            "land": _as_steps(np.array(land), steps),
            "spacing": rounded(np.median(chord_to_km(gaps)) / KM_PER_DEGREE),
            "spots": {
                "lat": degrees(lat),
                "lon": degrees(lon),
                "total": counted(self.shown_totals[spots]),
                "name": coded(names),
                "shape": _as_steps(outlines, steps),
            },
            "towns": {"name": self.towns["name"].tolist()}
            | {axis: degrees(self.towns[axis]) for axis in ("lat", "lon")},
        }


def _simplified(shapes: np.ndarray, tolerance: float) -> np.ndarray:
    """With few enough corners in all, or as few as they can have."""
    while shapely.get_num_coordinates(shapes).sum() > _MAX_CORNERS and tolerance < 1:
        shapes = shapely.simplify(shapes, tolerance := tolerance * 2)
    return shapes


def _as_steps(shapes: np.ndarray, per_degree: int) -> list[list[list[int]] | None]:
    """Each shape's rings as whole steps east and north, the first from 0, 0."""
    parts, owners = shapely.get_parts(shapes, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    found: list[Any] = [[] for _ in shapes]
    for ring, owner in zip(rings, owners[part].tolist(), strict=True):
        corners = np.rint(shapely.get_coordinates(ring)[:-1] * per_degree).astype(int)
        found[owner].append(np.diff(corners, axis=0, prepend=0).ravel().tolist())
    return [own or None for own in found]
