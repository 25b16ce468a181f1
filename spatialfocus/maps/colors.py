"""The colors of rates and of indices, and their legends."""

import math

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import FuncNorm, LinearSegmentedColormap, ListedColormap, LogNorm, to_rgba
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from spatialfocus.maps.basemap import add_colorbar
from spatialfocus.maps.marks import INDEX_COLORS, OVERALL_AT

_UNKNOWN = "#f1f2f5"
# Lightness falls steadily from one end to the other, so it reads without color vision too.
COLORS = ListedColormap(matplotlib.colormaps["magma_r"](np.linspace(0.03, 0.85, 256)))
_INDEX_COLORS = LinearSegmentedColormap.from_list("index", INDEX_COLORS)
_RANGES = (10, 300)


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
    rates = rates[rates > 0]
    low, high = (np.quantile(rates, 0.02), rates.max()) if rates.size else (0.01, 0.01)
    high = min(high * math.sqrt(max(_RANGES[0] * low / high, 1)), 1)
    low = float(np.clip(low, high / _RANGES[1], high / _RANGES[0]))
    return log_colors(ax, low, high, f"{rate_label(is_table)} (log scale)")


def rate_label(is_table: bool) -> str:
    return "Count as a share of the total" if is_table else "Share of queries with the term"


def index_colors(ax: Axes, highest: float) -> ScalarMappable:
    """Colors for indices up to `highest`, with their bar under the map."""
    high = float(np.clip(highest, 200, 10_000))
    low = max(100 * 100 / high, 20)
    logs, along = np.log([low, 100, high]), [0, OVERALL_AT, 1]
    scale = (
        lambda index: np.interp(np.log(np.maximum(index, low)), logs, along),
        lambda share: np.exp(np.interp(share, along, logs)),
    )
    colors = ScalarMappable(FuncNorm(scale, low, high), _INDEX_COLORS)
    ticks = [50 if low > 25 else 25, 100, *round_rates(140 if high < 500 else 200, high, 4)]
    add_colorbar(ax, colors, "Index (100 is the overall rate)", ticks=ticks, format="{x:,.0f}")
    return colors


def fills_of(values: np.ndarray, colors: ScalarMappable) -> np.ndarray:
    """All but blank where a value is missing."""
    return np.where(np.isnan(values)[:, None], to_rgba(_UNKNOWN), colors.to_rgba(values))


def key_of_unknown(values: np.ndarray) -> list[tuple[Line2D, str]]:
    """An entry for the legend, if any value is missing."""
    return [(dot(8, _UNKNOWN, "#8d98a3"), "too little use to say")] * bool(np.isnan(values).any())


def dot(diameter: float, fill: str, edge: str = "none") -> Line2D:
    """A dot for a legend."""
    return Line2D([], [], ls="", marker="o", ms=diameter, mfc=fill, mec=edge, mew=0.6)
