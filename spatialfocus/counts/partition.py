"""Dividing counts among locations: named places, a circle, a column's values or regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from spatialfocus.counts.counts import Counts
from spatialfocus.counts.load import open_counts
from spatialfocus.counts.matrix import Cells, TermCounts
from spatialfocus.counts.options import InputKeywords, Source, Terms
from spatialfocus.counts.pipeline import REGION
from spatialfocus.counts.view import View
from spatialfocus.places import locate, nearest_places
from spatialfocus.places.grid import Grid
from spatialfocus.places.sphere import distance_km
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.options import check_keywords
from spatialfocus.runtime.progress import warn
from spatialfocus.text.hashes import number_rows
lazy from spatialfocus.places.regions import Regions, regions
lazy from spatialfocus.places.shape_files import AreaSource

# Of the input that lies in or is given to a region.
_MOST_ASTRAY = 0.3


@dataclass(frozen=True)
class Partition:
    """`locations` has a position in `names`, or -1, for each entry of `view.totals`: a *unit*.

    `outlines` has a shapely geometry for each name, where the locations are regions that have any.
    """

    view: View
    names: list[str]
    locations: np.ndarray
    outlines: np.ndarray | None = None

    def units(self, counts: TermCounts) -> np.ndarray:
        """The unit of each entry."""
        totals, cell_count = self.view.totals, len(self.view.cells)
        if len(totals.cells) == cell_count and not totals.layers.any():
            return counts.cells
        keys = totals.layers.astype(np.int64) * cell_count + totals.cells
        return np.searchsorted(keys, counts.layers.astype(np.int64) * cell_count + counts.cells)

    def sums(self, by_unit: np.ndarray) -> np.ndarray:
        return np.bincount(self.locations + 1, by_unit, len(self.names) + 1)[1:]


def by_place(counts: Counts, radius_km: float, most: int | None) -> Partition:
    """The busiest places. A cell goes with its well-known place, if within the radius of it."""
    cells = counts.by_cell.cells
    towns = nearest_places(cells.lat, cells.lon)
    names, places = np.unique(towns["label"].to_numpy(str), return_inverse=True)
    near = distance_km(cells.lat, cells.lon, towns["lat"], towns["lon"]) <= radius_km
    totals = np.bincount(places, cells.totals * near, len(names))
    busiest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)][: most or None]
    if not len(busiest):
        raise InputError(f"no rows lie within {radius_km:g} km of a town: give a larger --radius")
    rank = np.full(len(names), -1)
    rank[busiest] = np.arange(len(busiest))
    return Partition(counts.by_cell, names[busiest].tolist(), np.where(near, rank[places], -1))


def by_circle(counts: Counts, near: Sequence[str], radius_km: float) -> Partition:
    """A circle round each named place or "lat,lon". A cell in several goes with the nearest."""
    places, cells = [locate(name) for name in near], counts.by_cell.cells
    distances = np.array([distance_km(p.lat, p.lon, cells.lat, cells.lon) for p in places])
    for place, nearest in zip(places, distances.min(axis=1), strict=True):
        if nearest > radius_km:
            raise InputError(
                f"no rows lie within {radius_km:g} km of {place.name}: the nearest are "
                f"{nearest:,.0f} km away, so give a larger --radius"
            )
    locations = np.where(distances.min(axis=0) <= radius_km, distances.argmin(axis=0), -1)
    return Partition(counts.by_cell, [place.name for place in places], locations)


def by_column(counts: Counts, column: str) -> Partition:
    view = counts.by_segment(column)
    return Partition(view, counts.split_by(column).segment_values(), view.totals.layers)


def by_regions(
    source: Source, spec: AreaSource, terms: Terms = None, **keywords: Unpack[InputKeywords]
) -> tuple[Counts, Partition]:
    """Load counts, and divide them among those regions of `--regions` that have any.

    A row with a position goes to the region that holds it. Areas, and the cells of counts that
    were made before, go whole.
    """
    check_keywords(InputKeywords, dict(keywords))
    found = regions(spec)
    counts = open_counts(source, terms, keywords, found)
    # Counts that were divided before may have been so among other regions.
    if counts.column == REGION and not isinstance(source, Counts):
        view = counts.by_segment(REGION)
        locations = np.array(counts.segment_values(), int)[view.totals.layers]
    else:
        view = counts.by_cell
        locations = _whole_places(view.cells, found)
    if not len(used := np.unique(locations[locations >= 0])):
        hint = "" if found.keys else ": are they longitude first?"
        raise InputError(f"no rows lie in the regions of --regions{hint}")
    locations = np.where(locations >= 0, used.searchsorted(locations), -1)
    outlines = None if found.outlines is None else found.outlines[used]
    return counts, Partition(view, [found.names[at] for at in used], locations, outlines)


def _whole_places(cells: Cells, found: Regions) -> np.ndarray:
    """Each place's region. Refused if much of the input would go to one that it is not in."""
    if (areas := cells.areas) is None:
        grid = Grid(cells.cell_size)
        north, east = np.meshgrid(*2 * [(np.arange(3) + 0.5) / 3 * grid.cell_size])
        south, west = grid.corner(cells.ids[:, None])
        of_points = found.assign((south + north.ravel()).ravel(), (west + east.ravel()).ravel())
        owners = np.repeat(np.arange(len(cells)), north.size)
        weights = np.full(len(owners), 1 / north.size)
        locations = found.assign(cells.lat, cells.lon)
    else:
        of_points, weights = found.assign(areas.lat, areas.lon), areas.weights
        owners = np.repeat(np.arange(len(areas)), np.diff(areas.starts))
        pairs = number_rows(owners, of_points)
        likeliest = np.lexsort((-np.bincount(pairs, weights)[pairs], owners))[areas.starts[:-1]]
        locations = of_points[likeliest]
    volume, own = cells.totals[owners] * weights, locations[owners]
    astray = volume * (of_points != own)
    places = "areas" if areas else f"cells of {cells.cell_size:g} degrees"
    remedy = "use finer areas" if areas else "use the log, or count it with a smaller --cell-size"
    if astray.sum() > _MOST_ASTRAY * volume[(own >= 0) | (of_points >= 0)].sum():
        raise InputError(f"the input's {places} are too coarse for these --regions: {remedy}")
    given, wrongly = (
        np.bincount(own + 1, one, len(found.names) + 1)[1:] for one in (volume, astray)
    )
    if found.outlines is not None and len(small := np.flatnonzero(wrongly > given / 2)):
        warn(
            f"left out {len(small):,} of the regions, such as {found.names[small[0]]}, for which "
            f"the input's {places} are too coarse: {remedy}"
        )
        return np.where(np.isin(locations, small), -1, locations)
    return locations
