"""The map of `homes`, whose way of drawing named outlines serves `patterns` too."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch

from spatialfocus.analyses.spheres import palette
from spatialfocus.maps import basemap
from spatialfocus.maps.lettering import INK, Labels, headline, shortened
from spatialfocus.maps.marks import Marks
from spatialfocus.maps.shading import CLIPPED_FROM_KM, Shading
from spatialfocus.maps.viewport import Extent, Viewport
from spatialfocus.runtime.errors import InputError

MOST_DRAWN = 40
_SURROUNDINGS_KM = 1200
_FEW = 7
_SPECK = 0.1


def draw(target: basemap.Target, table: pd.DataFrame, *, extent: Extent | None = None) -> Axes:
    every = table["term"].unique()
    terms = every[:MOST_DRAWN].tolist()
    rows = table[table["term"].isin(terms)]
    shares = rows["share"].where(rows["home"] != "elsewhere", 0).tolist()
    if len(terms) == 1:
        labels = [
            f"{row.home}: {row.share:.0%}" * (row.home != "elsewhere") for row in rows.itertuples()
        ]
        ax = draw_outlines(target, rows["geometry"], shares, labels, [0] * len(rows), [], extent)
        headline(
            ax, f"The home of “{shortened(terms[0])}”", "Each part, with its share of the uses"
        )
        return ax
    first = rows.drop_duplicates("term")
    legend = [f"{shortened(row.term, 24)}: {shortened(row.home, 30)}" for row in first.itertuples()]
    labels = rows["term"].where(~rows["term"].duplicated(), "").tolist()
    groups = list(map(terms.index, rows["term"]))
    ax = draw_outlines(target, rows["geometry"], shares, labels, groups, legend, extent)
    some = f"The first {len(terms)} of {len(every):,} terms. " * (len(terms) < len(every))
    headline(ax, "The terms' homes", f"{some}A term is clearly more common in its home")
    return ax


def draw_outlines(
    target: basemap.Target,
    outlines: pd.Series,
    shares: Sequence[float],
    labels: Sequence[str],
    groups: Sequence[int],
    legend: Sequence[str],
    extent: Extent | None,
) -> Axes:
    """Each outline in the color of its group, smaller ones on top. `legend` names the groups."""
    shapes = outlines.to_numpy()
    known = np.flatnonzero(shapely.is_geometry(shapes))
    known = known[shapely.area(shapes[known]) > 0]
    if not len(known):
        raise InputError("no home has an outline to draw: write the result as a table")
    parts, owners = shapely.get_parts(shapes[known], return_index=True)
    areas = shapely.area(parts)
    order = np.argsort(-areas, kind="stable")
    if len(known) > _FEW:  # their specks would bury one another
        largest = pd.Series(areas).groupby(owners).transform("max").to_numpy()
        order = order[(areas >= _SPECK * largest)[order]]
    parts, owners = parts[order], known[owners[order]]
    lon, lat = shapely.get_coordinates(shapely.point_on_surface(parts)).T
    # Stray specks of a home do not stretch the view.
    weights = shapely.area(parts) * np.asarray(shares)[owners] / shapely.area(shapes)[owners]
    marks = Marks(lat, lon, weights + 1e-12, parts, _SURROUNDINGS_KM)
    viewport = Viewport.parse(extent) if extent else marks.viewport()
    ax, _ = basemap.lay_out(target, viewport.aspect)
    colors = to_rgba_array(palette(max(groups) + 1), 0.6)
    shading = Shading(ax, viewport, marks, insets=not extent)
    shading.paint(colors[np.array(groups)[owners]], weights)
    if viewport.width_km > CLIPPED_FROM_KM:
        shading.clip_to_land(None)
    written, size = Labels(ax), 9.5 if len(known) <= _FEW else 7
    for at in np.unique(owners, return_index=True)[1]:
        if label := textwrap.fill(shortened(labels[owners[at]], 44), 18, break_long_words=False):
            style = {"size": size, "color": INK, "multialignment": "center", "linespacing": 1}
            written.add(label, float(viewport.x(lon[at])), lat[at], [0, 12, 22, 34], **style)
    if len(known) <= _FEW:
        basemap.name_towns(ax, viewport, written, most=8)
    if legend:
        basemap.add_key(ax, [(Patch(facecolor=c), n) for c, n in zip(colors, legend, strict=True)])
    return ax
