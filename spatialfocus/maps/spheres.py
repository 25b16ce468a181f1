"""The map of spheres of influence."""

import textwrap
from dataclasses import replace

import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
lazy from scipy.spatial import KDTree

from spatialfocus.analyses.spheres import place_shapes
from spatialfocus.maps import basemap
from spatialfocus.maps.lettering import INK, Labels, headline, shortened
from spatialfocus.maps.marks import Marks
from spatialfocus.maps.shading import CLIPPED_FROM_KM, Shading
from spatialfocus.maps.viewport import Extent, Viewport
from spatialfocus.places import outlines
from spatialfocus.places.sphere import KM_PER_DEGREE, to_vectors
from spatialfocus.runtime.errors import InputError

# Cells of which more than this many would fit across the map are drawn as dots.
_TOO_SMALL_ACROSS = 900
# A blend of more colors than this is mud.
_MOST_BLENDED = 7
_NEIGHBOURS = 5


def draw(target: basemap.Target, table: pd.DataFrame, *, extent: Extent | None = None) -> Axes:
    if table.empty:
        raise InputError("no term has enough users to lead anywhere, so there is nothing to draw")
    colors, marks = table.attrs["colors"], Marks.of_rows(table, "count")
    marks = replace(marks, least_km=6 * table.attrs["cell_size"] * KM_PER_DEGREE)
    viewport = Viewport.parse(extent) if extent else marks.viewport()
    by_area, shapes = bool(marks.outlined.any()), place_shapes(table)
    if by_area or np.median(shapely.area(shapes)) > (viewport.width / _TOO_SMALL_ACROSS) ** 2:
        marks = replace(marks, outlines=shapes)
    ax, _ = basemap.lay_out(target, viewport.aspect)
    shading, blended = Shading(ax, viewport, marks, insets=not extent), len(colors) <= _MOST_BLENDED
    fills = to_rgba_array((table["color"] if blended else table["term"].map(colors)).tolist())
    share = table["share"].to_numpy()
    strength = (0.4 + 0.5 * share) * (1 if blended or by_area else _agreement(table))
    fills[:, :3] = 1 - (1 - fills[:, :3]) * strength[:, None]
    shading.paint(fills, share, edges=by_area)
    if not by_area and viewport.width_km > CLIPPED_FROM_KM:
        shading.clip_to_land(_sole_country(table))
        # What the coast hides, on an island too small for the outlines, still shows as a dot.
        ax.scatter(viewport.x(table["lon"]), table["lat"], 3, fills, linewidths=0, zorder=0.5)
    labels = Labels(ax)
    shown = table[viewport.contains(table["lat"], table["lon"])]
    _name_territories(labels, viewport, shown, 10 if blended else 7)
    if blended:
        basemap.name_towns(ax, viewport, labels, most=8)
    won = set(table["term"])
    entries = [
        (Patch(facecolor=color), shortened(term, 26) + " (leads nowhere)" * (term not in won))
        for term, color in (colors.items() if blended else sorted(colors.items()))
    ]
    basemap.add_key(ax, entries)
    summary = "The leading term's color, " + (
        "blended in a close contest" if blended else "paler where it is unsure"
    )
    if beyond := np.count_nonzero(~shading.in_view):
        summary += f"  ·  {beyond:,} of {len(table):,} places not in view"
    headline(ax, "Spheres of influence", summary)
    return ax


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
        won = table[table["term"] == term].fillna({"count": 1})
        # The place with the most of its strong fellows close by lies well inside the territory.
        sample = won.nlargest(1000, "count")
        points = np.column_stack([viewport.x(sample["lon"]) * viewport.squeeze, sample["lat"]])
        gaps = np.linalg.norm(points[:, None] - points, axis=-1) / (viewport.height / 15)
        best = sample.iloc[
            (np.exp(-(gaps**2)) @ (sample["count"] ** 0.3 * sample["share"])).argmax()
        ]
        name = textwrap.fill(shortened(term, 26), 13, break_long_words=False)
        style = {"size": size, "color": INK, "multialignment": "center", "linespacing": 1}
        labels.add(name, float(viewport.x(best["lon"])), best["lat"], [0, 12, 22, 34], **style)
