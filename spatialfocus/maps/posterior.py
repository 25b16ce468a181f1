"""The map of where a text may come from, by a geolocator's posterior."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from spatialfocus.maps import basemap
from spatialfocus.maps.colors import dot, log_colors
from spatialfocus.maps.lettering import MARKER_HALO, Labels, headline, shortened
from spatialfocus.maps.viewport import Extent, Viewport
from spatialfocus.places import nearest_names
from spatialfocus.places.sphere import KM_PER_DEGREE

# Probabilities this many times below the highest are left blank.
RANGE = 1000
_FRAMED_MASS = 0.9
_LEAST_SITES_ACROSS = 30
_BLUE = "#0072b2"
ANSWER: dict[str, Any] = {"ls": "", "marker": "+", "ms": 9, "mew": 1.5, "color": _BLUE}


def draw_posterior(
    target: basemap.Target,
    sites: pd.DataFrame,
    answer: pd.Series,
    text: str,
    *,
    extent: Extent | None = None,
) -> Axes:
    """A geolocator's `posterior(text)`, with the `lat`, `lon` and `radius_km` of its answer."""
    sites = sites.sort_values("probability", ascending=False)
    likely = sites.head(1 + np.searchsorted(sites["probability"].cumsum(), _FRAMED_MASS))
    lat, lon = np.append(likely["lat"], answer["lat"]), np.append(likely["lon"], answer["lon"])
    weights, least_km = np.append(likely["probability"], 0), likely["reach_km"].median() * 2
    viewport = (
        Viewport.parse(extent)
        if extent
        else Viewport.around(
            lat,
            lon,
            weights,
            keep=weights == 0,
            least_km=least_km * _LEAST_SITES_ACROSS,
            margin=0.1,
        )
    )
    ax, _ = basemap.lay_out(target, viewport.aspect)
    basemap.draw_base(ax, viewport, borders_on_top=True)
    highest = sites["probability"].iloc[0]
    colors = log_colors(ax, highest / RANGE, highest, "Probability of each square (log scale)")
    shown = sites[sites["probability"] >= highest / RANGE].iloc[::-1]
    # A square too small to see is drawn larger.
    height = np.maximum(shown["reach_km"].to_numpy(), viewport.width_km / 500) / KM_PER_DEGREE
    width = np.minimum(height / np.cos(np.radians(shown["lat"].to_numpy())), 180)
    middles = np.column_stack([viewport.x(shown["lon"]), shown["lat"]])
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    squares = middles[:, None] + corners * np.column_stack([width, height])[:, None]
    fills = colors.to_rgba(shown["probability"].to_numpy())
    layer = PolyCollection(list(squares), facecolors=fills, edgecolors=fills, lw=0.2, zorder=2)
    layer.set_rasterized(True)
    ax.add_collection(layer, autolim=False)
    entries = [(Line2D([], [], **ANSWER), "the answer")]
    summary = f"Placed near {mark(ax, viewport, answer['lat'], answer['lon'])}"
    if np.isfinite(km := answer["radius_km"]):
        basemap.draw_circle(
            ax, viewport, answer["lat"], answer["lon"], km, color=_BLUE, lw=1, zorder=5
        )
        entries.append((dot(9, "none", _BLUE), f"its radius, {km:,.0f} km"))
    basemap.add_legend(ax, entries)
    headline(ax, f"“{shortened(text, 55)}”", summary)
    return ax


def mark(ax: Axes, viewport: Viewport, lat: float, lon: float) -> str:
    """Mark a position among the towns, and return the name of its place."""
    x, place = float(viewport.x(lon)), str(nearest_names([lat], [lon])[0])
    labels = Labels(ax)
    if viewport.contains(lat, lon):
        ax.plot(x, lat, zorder=7, path_effects=MARKER_HALO, **ANSWER)
        labels.avoid([(x, lat)], 5)
    basemap.name_towns(ax, viewport, labels)
    return place
