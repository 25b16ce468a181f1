"""What every map shares: its place on the page, land and borders, towns, a scale and legends.

The axes are in degrees of longitude and latitude, so that users can draw on them.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import Affine2D, ScaledTranslation, blended_transform_factory
lazy from matplotlib import pyplot

from spatialfocus.maps.land import land_by_country
from spatialfocus.maps.lettering import HALO, INK, MUTED, Labels, verbatim
from spatialfocus.maps.viewport import Viewport
from spatialfocus.places import cities
from spatialfocus.places.sphere import destination, wrap_longitude

# Axes to draw the map alone on, an empty figure to fill with the map and its side panel, or None
# for a new figure of pyplot's.
Target = Axes | Figure | None

SEA, LAND, BORDER = "#e6edf3", "#fcfcfa", "#8d98a3"
LEGEND_POINTS = 26  # below the map
_MAP_INCHES = (7.4, 5.2)
_PANEL_INCHES = 3.1
_REGIONAL_DEGREES = 130


def lay_out(target: Target, aspect: float, *, panel: bool = False) -> tuple[Axes, Axes | None]:
    """The axes for a map of this shape and, in a figure of our own, for a panel beside it."""
    if isinstance(target, Axes):
        return target, None
    figure = target or pyplot_figure()
    width = min(_MAP_INCHES[0] * (1 if panel else 1.3), _MAP_INCHES[1] * aspect)
    height, left, bottom, gap = width / aspect, 0.7, 1.25, 0.95
    size = np.array([left + width + panel * (gap + _PANEL_INCHES) + 0.3, bottom + height + 0.7])
    figure.set_layout_engine("none")
    figure.set_size_inches(*size)

    def add(x: float, inches: float) -> Axes:
        return figure.add_axes(tuple(np.array([x, bottom, inches, height]) / np.tile(size, 2)))

    return add(left, width), add(left + width + gap, _PANEL_INCHES) if panel else None


def lay_out_several(target: Target, aspect: float, count: int) -> list[Axes]:
    """Rows of axes for maps of one shape, with room for a heading over each."""
    if count == 1 or isinstance(target, Axes):
        return [lay_out(target, aspect)[0]]
    figure, columns = target or pyplot_figure(), 2 if count in (2, 4) else 3
    width = min(13 / columns, 4 * aspect)
    size = np.array([width, width / aspect])
    step, rows = size + np.array([0.25, 0.75]), math.ceil(count / columns)
    page = step * [columns, rows] + [0.3, 1]
    figure.set_layout_engine("none")
    figure.set_size_inches(*page)
    corners = [step * [at % columns, rows - 1 - at // columns] + [0.3, 1] for at in range(count)]
    return [figure.add_axes((*(corner / page), *(size / page))) for corner in corners]


def pyplot_figure() -> Figure:
    """A figure that a notebook or `pyplot.show` will display."""
    return pyplot.figure()


def style_chart(ax: Axes, x_label: str, y_label: str) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set(color=BORDER, linewidth=0.6)
    ax.tick_params(which="both", labelsize=8, color=BORDER, labelcolor=MUTED)
    ax.grid(color="#e8ebee", linewidth=0.6)
    ax.set_axisbelow(True)
    ax.set_xlabel(x_label, size=8.5, color=INK)
    ax.set_ylabel(y_label, size=8.5, color=INK)


def draw_base(
    ax: Axes, viewport: Viewport, *, borders_on_top: bool = False, scale_bar: bool = True
) -> None:
    """Sea, land and borders within the viewport."""
    ax.set(
        xlim=(viewport.west, viewport.east), ylim=(viewport.south, viewport.north), facecolor=SEA
    )
    ax.set_aspect(1 / viewport.squeeze)
    ax.grid(False)
    ax.spines[:].set(color=BORDER, linewidth=0.6)
    ax.tick_params(labelsize=7.5, length=2.5, color=BORDER, labelcolor=MUTED)
    for axis, sides, most in ((ax.xaxis, "WE", 7), (ax.yaxis, "SN", 5)):
        steps = [1, 2, 3, 6, 10] if viewport.width > 100 else [1, 2, 5, 10]
        axis.set_major_locator(MaxNLocator(most, steps=steps))
        axis.set_major_formatter(FuncFormatter(lambda at, _, sides=sides: _degrees(at, sides)))
    land = land_path(viewport)
    ax.add_artist(PathPatch(land, facecolor=LAND, edgecolor="none", zorder=0))
    color = "#2b333b99" if borders_on_top else BORDER
    ax.add_artist(
        PathPatch(
            _borders(land), fill=False, edgecolor=color, lw=0.35, zorder=1 + 2 * borders_on_top
        )
    )
    if (
        scale_bar
        and viewport.width < _REGIONAL_DEGREES * 0.6
        and max(viewport.north, -viewport.south) < 75
    ):
        _scale_bar(ax, viewport)


def land_path(viewport: Viewport, country: str | None = None) -> Path:
    """All the land in the viewport, or one country's."""
    land = land_by_country(viewport.width < _REGIONAL_DEGREES)
    shapes = land[country] if country else [shape for own in land.values() for shape in own]
    return as_path(within(np.array(shapes), viewport)[0])


def _borders(land: Path) -> Path:
    """The land's outline, without the cuts that the date line makes through countries."""
    points, codes = np.asarray(land.vertices), np.asarray(land.codes)
    on_line = np.abs(wrap_longitude(points[:, 0], 180) - 180) < 0.01
    lifted = (codes == Path.MOVETO) | (on_line & np.roll(on_line, 1))
    return Path(points, np.where(lifted, Path.MOVETO, Path.LINETO))


def as_path(shapes: Any) -> Path:
    """Polygons as one matplotlib path, with their holes."""
    parts = shapely.get_parts(shapes)
    polygons = shapely.orient_polygons(parts[shapely.area(parts) > 0])
    points, ring = shapely.get_coordinates(shapely.get_rings(polygons), return_index=True)
    codes = np.where(np.diff(ring, prepend=-1), Path.MOVETO, Path.LINETO)
    return Path(points, np.where(np.diff(ring, append=-1), Path.CLOSEPOLY, codes))


def within(shapes: np.ndarray, viewport: Viewport) -> tuple[np.ndarray, np.ndarray]:
    """The pieces of shapes in and around the viewport, and the shape that each is from.

    They have no more detail than the viewport can show.
    """
    margin, pieces, owners = viewport.width / 4, [], []
    south, north = viewport.south - margin, viewport.north + margin
    for turn in (-360, 0, 360):
        west, east = viewport.west - turn - margin, viewport.east - turn + margin
        inside = shapely.clip_by_rect(shapes, west, south, east, north)
        inside = shapely.simplify(inside, viewport.width / 5000, preserve_topology=False)
        owners.append(np.flatnonzero(shapely.area(inside) > 0))
        pieces.append(shapely.transform(inside[owners[-1]], np.array([turn, 0]).__add__))
    return np.concatenate(pieces), np.concatenate(owners)


def _degrees(angle: float, sides: str) -> str:
    angle = round(float(wrap_longitude(angle)), 6)
    return f"{abs(angle):.7g}°" + ("" if angle in (0, -180) else sides[angle > 0])


def _scale_bar(ax: Axes, viewport: Viewport) -> None:
    most = viewport.width_km / 6
    decade = 10 ** math.floor(math.log10(most))
    km = max(step * decade for step in (1, 2, 5) if step * decade <= most)
    ends, height = [0.97 - km / viewport.width_km, 0.97], 0.035
    place: dict[str, Any] = {"transform": ax.transAxes, "color": INK, "zorder": 8}
    ax.plot(ends, [height] * 2, marker="|", markersize=4, linewidth=0.9, **place)
    ax.text(
        sum(ends) / 2,
        height + 0.015,
        f"{km:,g} km",
        size=7,
        ha="center",
        path_effects=HALO,
        **place,
    )


def name_towns(ax: Axes, viewport: Viewport, labels: Labels, most: int = 10) -> None:
    """The largest towns that lie well apart, for the reader to find their way by."""
    if viewport.width >= _REGIONAL_DEGREES:
        return
    towns = cities(15_000, districts=False) if viewport.width_km > 100 else cities(1000)
    towns = towns[viewport.contains(towns["lat"], towns["lon"])].head(300)
    named: list[tuple[float, float]] = []
    for name, x, y in zip(towns["name"], viewport.x(towns["lon"]), towns["lat"], strict=True):
        gaps = [math.hypot((x - x0) * viewport.squeeze, y - y0) for x0, y0 in named]
        apart = min(gaps, default=math.inf) > viewport.height / 6
        if apart and len(named) < most and labels.add(name, x, y, [3], size=7, color="#46505a"):
            ax.plot(x, y, "o", ms=2.4, mfc="#46505a", mec="white", mew=0.4, zorder=6)
            named.append((x, y))


def draw_circle(
    ax: Axes, viewport: Viewport, lat: float, lon: float, km: float, **style: Any
) -> Artist:
    ring = destination(lat, lon, np.linspace(0, 360, 361), km)
    return ax.plot(*viewport.line(*ring), **style)[0]


def add_colorbar(ax: Axes, colors: ScalarMappable, label: str, **options: Any) -> Colorbar:
    """A bar under the left half of the map, as thick whatever the map's size."""
    points = Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans
    corner = ScaledTranslation(0, 0, ax.transAxes)  # type: ignore[arg-type]
    transform = blended_transform_factory(ax.transAxes, points + corner)
    inset = ax.inset_axes((0, -LEGEND_POINTS - 7, 0.44, 7), transform=transform)
    bar = ax.figure.colorbar(colors, cax=inset, orientation="horizontal", **options)
    bar.set_label(label, size=8, color=INK, loc="left", labelpad=3)
    bar.minorticks_off()
    inset.tick_params(labelsize=7.5, length=2.5, color=BORDER, labelcolor=MUTED)
    inset.spines[:].set_visible(False)
    return bar


def add_legend(
    ax: Axes, entries: Sequence[tuple[Any, str]], *, left: float = 0.5, columns: int = 2
) -> None:
    """A legend under the map, from `left` of the way across."""
    below = ScaledTranslation(0, (3 - LEGEND_POINTS) / 72, ax.figure.dpi_scale_trans)
    legend = ax.legend(
        [handle for handle, _ in entries],
        ["entry"] * len(entries),
        loc="upper left",
        bbox_to_anchor=(left, 0),
        bbox_transform=ax.transAxes + below,
        ncols=columns,
        frameon=False,
        fontsize=8,
        borderpad=0,
        borderaxespad=0,
        handlelength=1.5,
        handletextpad=0.5,
        columnspacing=1.3,
    )
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=label, color=INK, **verbatim(label))


def add_key(ax: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    """A legend as wide as the map, in as many columns as fit."""
    inches = 0.45 + 0.066 * max(len(label) for _, label in entries)
    add_legend(ax, entries, left=0, columns=max(int(ax.bbox.width / ax.figure.dpi / inches), 1))
