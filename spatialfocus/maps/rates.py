"""A term's rate as dots: each as large as its place is busy, and colored by the rate there."""

import math
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter
lazy from scipy.spatial import KDTree

from spatialfocus.counts.view import View
from spatialfocus.maps.basemap import add_colorbar
from spatialfocus.maps.frame import Frame
from spatialfocus.maps.pooling import Dots

CAPTION = "Where counts are low, a dot's rate is drawn towards that of its surroundings."
# Lightness falls steadily from one end to the other, so it reads without color vision too.
COLORS = ListedColormap(matplotlib.colormaps["magma_r"](np.linspace(0.03, 0.85, 256)))
_DOTS_ACROSS = 110
_MOST_DOTS = 60_000
_RANGES = (10, 300)
_LARGEST_OF_PAGE = 1 / 500
_LARGEST_IN_LEGEND = 90


def dots_for(view: View, frame: Frame) -> Dots:
    """Dots about as far apart as the frame can show them."""
    doublings = math.log2(frame.width / _DOTS_ACROSS / view.cells.cell_size)
    return Dots.of(view, view.cells.cell_size * 2 ** max(round(doublings), 0), _MOST_DOTS)


def percent(rate: float, _position: object = None) -> str:
    if 0 < rate < 1e-8:
        return f"{rate * 100:.0e}%"
    return np.format_float_positional(rate * 100, 2, fractional=False, trim="-") + "%"


def round_rates(low: float, high: float, most: int) -> list[float]:
    """Up to `most` round numbers between the two, evenly spread on a log scale."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        rates = [s * 10.0**p for p in powers for s in steps if low <= s * 10.0**p <= high]
        if len(rates) <= most:
            return rates
    return rates[:: math.ceil(len(rates) / most)]


def log_colors(ax: Axes, low: float, high: float, label: str) -> ScalarMappable:
    """The colors for rates between the two, with their bar under the map."""
    colors = ScalarMappable(LogNorm(low, high, clip=True), COLORS)
    ticks = round_rates(low, high, 6)
    add_colorbar(ax, colors, label, ticks=ticks, format=FuncFormatter(percent))
    return colors


def rate_colors(ax: Axes, rates: np.ndarray, is_table: bool) -> ScalarMappable:
    """Colors for these rates. Small differences are not stretched to look like large ones."""
    low, high = (np.quantile(rates, 0.02), rates.max()) if rates.size else (0.01, 0.01)
    high = min(high * math.sqrt(max(_RANGES[0] * low / high, 1)), 1)
    low = float(np.clip(low, high / _RANGES[1], high / _RANGES[0]))
    return log_colors(ax, low, high, f"{rate_label(is_table)} (log scale)")


def rate_label(is_table: bool) -> str:
    return "Count as a share of the total" if is_table else "Share of queries with the term"


@dataclass(frozen=True)
class DotLayer:
    """The dots within a frame, with their areas in square points."""

    ax: Axes
    shown: np.ndarray
    x: np.ndarray
    y: np.ndarray
    areas: np.ndarray
    totals: np.ndarray

    @classmethod
    def of(cls, ax: Axes, frame: Frame, dots: Dots) -> DotLayer:
        cells = dots.cells
        shown = np.flatnonzero(frame.contains(cells.lat, cells.lon))
        x, y, totals = frame.x(cells.lon[shown]), cells.lat[shown], cells.totals[shown]
        ax.apply_aspect()
        to_points = 72 / ax.figure.dpi
        page = ax.bbox.width * ax.bbox.height * to_points**2
        sizes, largest = np.sqrt(totals / totals.max(initial=1e-300)), page * _LARGEST_OF_PAGE
        if len(shown) > 1:
            # A typical dot is about as wide as the gap to the next.
            points = ax.transData.transform(np.column_stack([x, y])) * to_points
            gap = np.median(KDTree(points).query(points, [2])[0])
            largest = min(largest, max(gap, 2.4) ** 2 / np.median(sizes))
        return cls(ax, shown, x, y, np.maximum(largest * sizes, 1.2), totals)

    def draw(self, rates: np.ndarray, colors: ScalarMappable) -> PathCollection:
        """Where dots overlap, the higher rate shows."""
        rates = rates[self.shown]
        order = np.argsort(rates)
        return self.ax.scatter(
            self.x[order],
            self.y[order],
            self.areas[order],
            colors.to_rgba(rates[order]),
            edgecolors="#3b2a1a45",
            linewidths=0.25,
            zorder=2,
        )

    def legend(self, is_table: bool) -> list[tuple[Line2D, str]]:
        """A large dot and a small one, for round totals."""
        if not len(self.totals):
            return []
        busiest, entries = self.totals.max(), []
        large = busiest * min(_LARGEST_IN_LEGEND / self.areas.max(), 1) ** 2
        small = max(large / 30, self.totals.min())
        for total in [large, small] if small < large / 2 else [large]:
            total = float(f"{total:.1g}")
            area = max(self.areas.max() * math.sqrt(total / busiest), 1.2)
            label = f"total of {total:,.0f}" if is_table else f"{total:,.0f} queries"
            entries.append((dot(math.sqrt(area), "white", "#5c6773"), label))
        return entries


def dot(diameter: float, fill: str, edge: str = "none") -> Line2D:
    """A dot for a legend."""
    return Line2D([], [], ls="", marker="o", ms=diameter, mfc=fill, mec=edge, mew=0.6)
