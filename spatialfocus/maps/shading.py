"""Coloring places: areas by their outlines, and other places as dots that grow with their data."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D
from matplotlib.path import Path
lazy from scipy.spatial import KDTree

from spatialfocus.maps import basemap
from spatialfocus.maps.colors import dot
from spatialfocus.maps.lettering import HALO, MUTED
from spatialfocus.maps.marks import Inset, Marks
from spatialfocus.maps.viewport import Viewport

# In a smaller viewport the outlines are too coarse to say what is land.
CLIPPED_FROM_KM = 1000
_DOTS_ACROSS = 220
_LARGEST_OF_PAGE = 1 / 500
_LARGEST_IN_LEGEND = 90
_SMALLEST_DOT = 1.2
_RASTERIZED_FROM = 5000
_MOST_WITH_EDGES = 400
# Of the map's height for the first inset and for the others, and of its width for all.
_INSET_HEIGHTS, _INSETS_WIDTH, _INSET_GAP = (0.23, 0.14), 0.42, 0.008


@dataclass(frozen=True)
class _Panel:
    """The main map or an inset, with the places that it shows as shapes and as dots."""

    ax: Axes
    viewport: Viewport
    paths: list[Path]
    shaped: np.ndarray
    dotted: np.ndarray
    x: np.ndarray


class Shading:
    """Draws the base of a map and its insets. `paint` then colors the places, as often as asked."""

    def __init__(self, ax: Axes, viewport: Viewport, marks: Marks, *, insets: bool) -> None:
        self.marks = marks
        shown = [(ax, viewport)]
        basemap.draw_base(ax, viewport, borders_on_top=bool(marks.outlined.any()))
        if insets:
            shown += _add_insets(ax, viewport, marks.insets(viewport))
        self._panels = [self._panel(*one, viewport.width / _DOTS_ACROSS) for one in shown]
        self.in_view = np.any([own.contains(marks.lat, marks.lon) for _, own in shown], axis=0)
        self._scale = self._dot_scale()

    def paint(self, fills: np.ndarray, rank: np.ndarray, *, edges: bool = True) -> list[Artist]:
        """Where dots overlap, the one of higher `rank` shows."""
        drawn: list[Artist] = []
        for panel in self._panels:
            if panel.paths:
                seamless = not edges or len(panel.paths) > _MOST_WITH_EDGES
                shapes = PathCollection(
                    panel.paths,
                    facecolors=fills[panel.shaped],
                    edgecolors=fills[panel.shaped] if seamless else "#2b333b55",
                    linewidths=0.3,
                    zorder=2,
                    rasterized=len(panel.paths) > _RASTERIZED_FROM,
                )
                drawn.append(panel.ax.add_collection(shapes, autolim=False))
            if len(panel.dotted):
                order = np.argsort(rank[panel.dotted], kind="stable")
                own = panel.dotted[order]
                dots = panel.x[order], self.marks.lat[own], self._areas(self.marks.totals[own])
                edge = {"edgecolors": "#3b2a1a45", "linewidths": 0.25}
                drawn.append(panel.ax.scatter(*dots, fills[own], zorder=2, **edge))  # type: ignore[arg-type]
        return drawn

    def clip_to_land(self, country: str | None) -> None:
        """Cut what has been painted at the coast, or at one country's border."""
        for panel in self._panels:
            land = basemap.land_path(panel.viewport, country)
            for painted in panel.ax.collections:
                painted.set_clip_path(land, panel.ax.transData)

    def legend(self, is_table: bool) -> list[tuple[Line2D, str]]:
        """A large dot and a small one, for round totals."""
        totals = self.marks.totals[self._panels[0].dotted]
        if len(totals) <= len(self._panels[0].shaped):
            return []
        large = min(totals.max(), (_LARGEST_IN_LEGEND / self._scale) ** 2)
        small = max(large / 30, totals.min())
        rounded = [float(f"{total:.1g}") for total in (large, small)][: 1 + (small < large / 2)]
        label = "total of {:,.0f}" if is_table else "{:,.0f} queries"
        return [
            (dot(math.sqrt(self._areas(total)), "white", MUTED), label.format(total))
            for total in rounded
        ]

    def _panel(self, ax: Axes, viewport: Viewport, spacing: float) -> _Panel:
        marks = self.marks
        pieces, shaped = basemap.within(marks.outlines, viewport)
        dotted = np.flatnonzero(viewport.contains(marks.lat, marks.lon) & ~marks.outlined)
        dotted = marks.busiest_by_square(dotted, spacing)
        paths = list(map(basemap.as_path, pieces))
        return _Panel(ax, viewport, paths, shaped, dotted, viewport.x(marks.lon[dotted]))

    def _areas(self, totals: np.ndarray | float) -> np.ndarray:
        """In square points."""
        return np.maximum(self._scale * np.sqrt(totals), _SMALLEST_DOT)

    def _dot_scale(self) -> float:
        """Such that a typical dot is about as wide as the gap to the next."""
        main = self._panels[0]
        main.ax.apply_aspect()
        to_points, sizes = 72 / main.ax.figure.dpi, np.sqrt(self.marks.totals[main.dotted])
        page = main.ax.bbox.width * main.ax.bbox.height * to_points**2
        scale = page * _LARGEST_OF_PAGE / math.sqrt(self.marks.totals.max(initial=1e-9))
        if len(sizes) < 2:
            return scale
        at = np.column_stack([main.x, self.marks.lat[main.dotted]])
        points = main.ax.transData.transform(at) * to_points
        gap = np.median(KDTree(points).query(points, [2])[0])
        return min(scale, max(gap, 2.8) ** 2 / max(np.median(sizes), 1e-9))


def _add_insets(ax: Axes, main: Viewport, insets: list[Inset]) -> list[tuple[Axes, Viewport]]:
    """Side by side in the lower left corner, each at a scale of its own."""
    heights = np.array([_INSET_HEIGHTS[number > 0] for number in range(len(insets))])
    widths = heights * [inset.viewport.aspect / main.aspect for inset in insets]
    shrink, left, added = _INSETS_WIDTH / max(widths.sum(), _INSETS_WIDTH), _INSET_GAP, []
    for inset, width, height in zip(insets, widths * shrink, heights * shrink, strict=True):
        small = ax.inset_axes((left, _INSET_GAP * main.aspect, width, height), zorder=10)
        basemap.draw_base(small, inset.viewport, scale_bar=False)
        small.set(xticks=[], yticks=[])
        style = {"size": 6.5, "color": MUTED, "path_effects": HALO, "zorder": 9}
        small.text(0.04, 0.04, inset.name, transform=small.transAxes, **style)  # type: ignore[arg-type]
        added.append((small, inset.viewport))
        left += width + _INSET_GAP
    return added
