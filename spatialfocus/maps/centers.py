"""Many terms on one map, each written at its center."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from spatialfocus.maps import basemap
from spatialfocus.maps.colors import COLORS
from spatialfocus.maps.lettering import INK, Labels, headline, shortened
from spatialfocus.maps.viewport import Extent, Viewport

_MOST_CENTERS = 2000
_MOST_LABELS = 150
_LEAST_KM = 40


def draw_centers(target: basemap.Target, fits: pd.DataFrame, extent: Extent | None) -> Axes:
    """Earlier rows are labelled first, as far as there is room."""
    placed = fits.dropna(subset="lat")
    rows = placed.head(_MOST_CENTERS)
    if extent:
        viewport = Viewport.parse(extent)
    else:
        least_km = _LEAST_KM * rows["min_distance_km"].max()
        keep = len(rows) <= _MOST_LABELS
        viewport = Viewport.around(
            rows["lat"], rows["lon"], keep=keep, least_km=least_km, margin=0.1
        )
    ax, _ = basemap.lay_out(target, viewport.aspect)
    basemap.draw_base(ax, viewport)
    rows = rows[viewport.contains(rows["lat"], rows["lon"])]
    x, y = viewport.x(rows["lon"]), rows["lat"].to_numpy()
    highest = max(float(rows["alpha"].quantile(0.95)), 1) if len(rows) else 1
    colors = ScalarMappable(Normalize(0, highest), COLORS)
    fills = colors.to_rgba(rows["alpha"].to_numpy())
    size = 34 if len(rows) <= _MOST_LABELS else 12
    ax.scatter(x[::-1], y[::-1], size, fills[::-1], edgecolors=INK, linewidths=0.4, zorder=5)
    basemap.add_colorbar(ax, colors, "α (higher is more local)", extend="max")
    names = rows["term"].map(lambda term: shortened(term, 24))
    if fits.columns[0] not in ("term", "index"):  # `fit` puts a segment's column first
        names += " (" + rows.iloc[:, 0].astype(str).map(lambda value: shortened(value, 16)) + ")"
    labels = Labels(ax)
    if len(rows) <= _MOST_LABELS:
        labels.avoid(zip(x, y, strict=True), 3)
    first = zip(names.head(_MOST_LABELS), x, y, strict=False)
    named = sum(labels.add(*one, [5, 12, 22], size=8, color=INK) is not None for one in first)
    summary = f"{len(rows):,} of {len(placed):,}" if len(rows) < len(placed) else f"{len(rows):,}"
    summary += " fitted center" + "s" * (len(placed) != 1)
    if named < len(rows):
        summary += f", {named} of them labelled"
    if unplaced := fits["term"].nunique() - placed["term"].nunique():
        summary += f"  ·  terms with no focus: {unplaced:,}"
    headline(ax, "Where the terms belong", summary)
    return ax
