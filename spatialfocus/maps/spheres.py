"""The map of spheres of influence."""

import math
import textwrap

import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D
lazy from scipy.spatial import KDTree

from spatialfocus.analyses.spheres import cell_shapes
from spatialfocus.maps import basemap
from spatialfocus.maps.lettering import INK, Labels, headline, shortened
from spatialfocus.maps.viewport import Extent, Viewport
from spatialfocus.places import outlines
from spatialfocus.places.sphere import KM_PER_DEGREE, to_vectors

# In a smaller viewport the outlines are too coarse to say what is land.
_CLIPPED_FROM_KM = 1000
_RASTERIZED_FROM = 5000
# Cells of which more than this many would fit across the map are drawn as dots.
_TOO_SMALL_ACROSS = 900
# A blend of more colors than this is mud.
_MOST_BLENDED = 7
_NEIGHBOURS = 5


def draw(target: basemap.Target, table: pd.DataFrame, *, extent: Extent | None = None) -> Axes:
    least_km = 6 * table.attrs["cell_size"] * KM_PER_DEGREE
    viewport = (
        Viewport.parse(extent)
        if extent
        else Viewport.around(table["lat"], table["lon"], table["count"], least_km=least_km)
    )
    ax, _ = basemap.lay_out(target, viewport.aspect)
    basemap.draw_base(ax, viewport, borders_on_top=True)
    inside = viewport.contains(table["lat"], table["lon"])
    shown, colors = table[inside], table.attrs["colors"]
    shapes = cell_shapes(shown)
    turns = np.round((viewport.x(shown["lon"]) - shapely.get_x(shapely.centroid(shapes))) / 360)
    paths = [
        basemap.as_path(shape).transformed(Affine2D().translate(360 * turn, 0))
        for shape, turn in zip(shapes, turns, strict=True)
    ]
    blended = len(colors) <= _MOST_BLENDED
    fills = _fills(shown, colors, blended)
    cells = PathCollection(paths, facecolors=fills, edgecolors=fills, linewidths=0.3, zorder=2)
    cells.set_rasterized(len(paths) > _RASTERIZED_FROM)
    ax.add_collection(cells, autolim=False)
    if viewport.width_km > _CLIPPED_FROM_KM:
        cells.set_clip_path(basemap.land_path(viewport, _sole_country(shown)), ax.transData)
        # What the coast hides, on an island too small for the outlines, still shows as a dot.
        ax.scatter(viewport.x(shown["lon"]), shown["lat"], 3, fills, linewidths=0, zorder=0.5)
    if len(shapes) and np.median(shapely.area(shapes)) < (viewport.width / _TOO_SMALL_ACROSS) ** 2:
        ax.scatter(viewport.x(shown["lon"]), shown["lat"], 9, fills, linewidths=0, zorder=4)
    labels = Labels(ax)
    _name_territories(labels, viewport, shown, 10 if blended else 7)
    if blended:
        basemap.name_towns(ax, viewport, labels, most=8)
    won = set(table["term"])
    entries = [
        (Patch(facecolor=color), shortened(term, 26) + " (leads nowhere)" * (term not in won))
        for term, color in (colors.items() if blended else sorted(colors.items()))
    ]
    across = ax.bbox.width / ax.figure.dpi / (0.45 + 0.066 * max(len(n) for _, n in entries))
    basemap.add_legend(ax, entries, left=0, columns=max(math.floor(across), 1))
    summary = "The leading term's color: " + (
        "blended in a close contest, paler where counts are low"
        if blended
        else "paler where its neighbours differ or counts are low"
    )
    if beyond := np.count_nonzero(~inside):
        summary += f"  ·  {beyond:,} of {len(table):,} places not in view"
    headline(ax, "Spheres of influence", summary)
    return ax


def _fills(table: pd.DataFrame, colors: dict[str, str], blended: bool) -> np.ndarray:
    """Each row's color, faded so that thin or stray cells do not shout."""
    if table.empty:
        return np.empty((0, 4))
    counts = table["count"].to_numpy()
    strength = np.sqrt(counts / (counts + np.median(counts))) * counts / (counts + 1)
    if not blended:
        strength = np.sqrt(strength) * _agreement(table) ** 1.3
    fills = to_rgba_array((table["color"] if blended else table["term"].map(colors)).tolist())
    return 1 - (1 - fills) * (0.12 + 0.83 * strength[:, None])


def _agreement(table: pd.DataFrame) -> np.ndarray:
    """The part of each row's nearest rows, itself included, that have the same winner."""
    points, winners = to_vectors(table["lat"], table["lon"]), pd.factorize(table["term"])[0]
    ranks = np.arange(1, min(len(table), _NEIGHBOURS) + 1)
    return (winners[KDTree(points).query(points, ranks)[1]] == winners[:, None]).mean(axis=1)


def _sole_country(table: pd.DataFrame) -> str | None:
    """The country that nearly all the rows lie in, if any: its colors should stop at its border."""
    countries = outlines("countries")
    found = countries.assign(table["lat"], table["lon"])
    tally = np.bincount(found[found >= 0], minlength=1)
    return countries.names[tally.argmax()] if tally.max() > 0.995 * tally.sum() else None


def _name_territories(labels: Labels, viewport: Viewport, table: pd.DataFrame, size: float) -> None:
    """Names on the map itself, so that no reader has to tell the colors apart."""
    for term in table["term"].value_counts().index:
        won = table[table["term"] == term]
        # The place with the most of its strong fellows close by lies well inside the territory.
        sample = won.nlargest(1000, "count")
        points = np.column_stack([viewport.x(sample["lon"]) * viewport.squeeze, sample["lat"]])
        gaps = np.linalg.norm(points[:, None] - points, axis=-1) / (viewport.height / 15)
        best = sample.iloc[
            (np.exp(-(gaps**2)) @ (sample["count"] ** 0.6 * sample["share"])).argmax()
        ]
        name = textwrap.fill(shortened(term, 26), 13, break_long_words=False)
        style = {"size": size, "color": INK, "multialignment": "center", "linespacing": 1}
        labels.add(name, float(viewport.x(best["lon"])), best["lat"], [0, 12, 22, 34], **style)
