"""Reading and mapping the matrix of probabilities that `geoloc --print-matrix` prints."""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MultipleLocator

from spatialfocus.maps import basemap
from spatialfocus.maps.colors import log_colors
from spatialfocus.maps.lettering import headline
from spatialfocus.maps.posterior import ANSWER, RANGE, mark
from spatialfocus.maps.viewport import NAMED, Extent, Viewport
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import warn

MAX_COLUMNS = 7200
_MERCATOR_LIMIT = 82


def read_matrix(lines: Iterable[bytes]) -> np.ndarray:
    """The first matrix that `geoloc --print-matrix` printed: south to north, west to east."""
    rows = (line for line in lines if line.strip())
    advice = "pipe in the output of geoloc --classify --print-matrix"
    first = next(rows, b"")
    columns = len(first.split())
    if columns > MAX_COLUMNS:
        raise InputError(f"the matrix has {columns:,} columns, above the limit of {MAX_COLUMNS:,}")
    if columns < 2:
        raise InputError(f"the input is {'no matrix' if first else 'empty'}: {advice}")
    matrix = np.empty((columns // 2, columns))
    own = itertools.chain([first], itertools.islice(rows, len(matrix) - 1), itertools.repeat(b""))
    for number, line in zip(range(len(matrix)), own, strict=False):
        try:
            matrix[number] = np.array(line.split(), float).reshape(columns)
        except ValueError as error:
            raise InputError(
                f"row {number + 1} of the matrix's {len(matrix)} does not have {columns} numbers: "
                + advice
            ) from error
    if not (np.isfinite(matrix).all() and matrix.min() >= 0 and matrix.max() > 0):
        raise InputError(f"the matrix does not hold probabilities: {advice}")
    if more := sum(1 for _ in rows) // len(matrix):
        warn(f"the input holds {more + 1:,} matrices: only the first is drawn")
    return matrix


def draw_matrix(
    target: basemap.Target,
    matrix: np.ndarray,
    *,
    extent: Extent = "world",
    mercator: bool = False,
    grid: float | None = None,
    contour: bool = False,
) -> Axes:
    """A matrix of probabilities over the whole globe. `grid` is the degrees between its lines."""
    viewport = Viewport.parse(extent)
    size = 360 / matrix.shape[1]
    lat = (np.arange(len(matrix)) + 0.5) * size - 90
    row, column = np.unravel_index(matrix.argmax(), matrix.shape)
    if viewport == NAMED["world"]:
        limit = _MERCATOR_LIMIT if mercator else 90
        viewport = replace(
            viewport,
            south=max(min(viewport.south, lat[row] - size), -limit),
            north=min(max(viewport.north, lat[row] + size), limit),
        )
    height = _mercator(viewport.north) - _mercator(viewport.south)
    ax, _ = basemap.lay_out(target, viewport.width / height if mercator else viewport.aspect)
    if mercator:
        ax.set_yscale("function", functions=(_mercator, _inverse_mercator))
    basemap.draw_base(ax, viewport, borders_on_top=True, scale_bar=not mercator)
    if mercator:
        ax.set_aspect(1)
    highest = matrix.max()
    label = f"Probability of each {size:g}° cell (log scale)"
    colors = log_colors(ax, highest / RANGE, highest, label)
    # Columns are taken round the globe, so that the date line leaves no seam.
    columns = np.arange(
        (viewport.west + 180) // size - 1, (viewport.east + 180) // size + 2
    ).astype(int)
    x, shown = (columns + 0.5) * size - 180, matrix.take(columns, axis=1, mode="wrap")
    style: dict[str, Any] = {"cmap": colors.cmap.with_extremes(bad="none"), "norm": colors.norm}
    if contour and len(matrix) > 1:
        levels = np.geomspace(highest / RANGE, highest, 10)
        ax.contourf(x, lat, np.maximum(shown, levels[0] / 10), levels, zorder=2, **style)
    else:
        edges = np.append(x, x[-1] + size) - size / 2, np.arange(len(matrix) + 1) * size - 90
        blank = np.ma.masked_less(shown, highest / RANGE)
        ax.pcolormesh(*edges, blank, zorder=2, rasterized=True, **style)
    ax.set(xlim=(viewport.west, viewport.east), ylim=(viewport.south, viewport.north))
    if grid:
        _graticule(ax, viewport, grid)
    lon = (column + 0.5) * size - 180
    place = mark(ax, viewport, lat[row], lon)
    basemap.add_legend(ax, [(Line2D([], [], **ANSWER), "likeliest cell")])
    beyond = "" if viewport.contains(lat[row], lon) else ", out of view"
    summary = f"The likeliest cell is at {lat[row]:g}, {lon:g}, near {place}{beyond}"
    headline(ax, "Where the document may come from", summary)
    return ax


def _graticule(ax: Axes, viewport: Viewport, degrees: float) -> None:
    if not viewport.width / 360 <= degrees <= 360:
        raise InputError(
            f"--grid must be from {viewport.width / 360:.2g} to 360 degrees on this map"
        )
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MultipleLocator(degrees * np.ceil(viewport.width / degrees / 12)))
        axis.set_minor_locator(MultipleLocator(degrees))
    ax.tick_params(which="minor", length=0)
    ax.set_axisbelow(False)
    ax.grid(which="both", color="#2b333b", alpha=0.25, linewidth=0.35)


def _mercator(lat: Any) -> Any:
    return np.degrees(np.arcsinh(np.tan(np.radians(np.clip(lat, -89, 89)))))


def _inverse_mercator(y: Any) -> Any:
    return np.degrees(np.arctan(np.sinh(np.radians(y))))
