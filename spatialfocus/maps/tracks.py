"""The map of a track: its path colored by time, with alpha over time beside it."""

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize

from spatialfocus.analyses.spheres import palette
from spatialfocus.maps import basemap
from spatialfocus.maps.colors import dot
from spatialfocus.maps.lettering import INK, MUTED, Labels, headline, shortened, verbatim
from spatialfocus.maps.periods import period
from spatialfocus.maps.viewport import Extent, Viewport
from spatialfocus.runtime.errors import InputError

_LARGEST_DOT = 110
_LEAST_KM = 30
_NAMED_STOPS = 6
_TIME_COLORS = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0, 0.93, 256)))


def draw(target: basemap.Target, table: pd.DataFrame, *, extent: Extent | None = None) -> Axes:
    rows = fitted_windows(table)
    viewport = viewport_for_track(rows, extent)
    ax, panel = basemap.lay_out(target, viewport.aspect, panel=True)
    basemap.draw_base(ax, viewport)
    first, last = rows["time"].min(), rows["time"].max()
    spare = 1 / 48 * (first == last)
    colors = ScalarMappable(Normalize(first - spare, last + spare), _TIME_COLORS)
    paths = dict(list(rows.groupby("term", sort=False)))
    for path in paths.values():
        _draw_path(ax, viewport, path, colors)
    bar = basemap.add_colorbar(ax, colors, "Middle of the window (UTC)")
    date_axis(bar.ax.xaxis, show_offset=False)
    busiest = rows["count"].max()
    entries = [
        (dot(np.sqrt(_LARGEST_DOT * count / busiest), "white", MUTED), f"count of {count:,g}")
        for count in (float(f"{busiest / part:.1g}") for part in (1.5, 15))
    ]
    basemap.add_legend(ax, entries)
    labels = Labels(ax)
    labels.avoid(zip(viewport.x(rows["lon"]), rows["lat"], strict=True), 2.5)
    for term, path in paths.items():
        _name_stops(labels, viewport, path, shortened(str(term), 24) if len(paths) > 1 else "")
    basemap.name_towns(ax, viewport, labels, most=7)
    headline(ax, track_title(table), _summary(rows))
    if panel is not None:
        draw_alpha(panel, table, rows, colors)
    return ax


def fitted_windows(table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a center, with the middle of each as `time` and its dot's `area`."""
    rows = table.dropna(subset="lat").sort_values("start", kind="stable")
    if rows.empty:
        raise InputError("no window has a center to draw: try a longer --window")
    area = np.maximum(_LARGEST_DOT * rows["count"] / rows["count"].max(), 4)
    return rows.assign(time=middles(rows), area=area)


def middles(rows: pd.DataFrame) -> np.ndarray:
    return dates.date2num((rows["start"] + (rows["end"] - rows["start"]) / 2).to_numpy("M8[s]"))


def viewport_for_track(rows: pd.DataFrame, extent: Extent | None) -> Viewport:
    if extent:
        return Viewport.parse(extent)
    return Viewport.around(rows["lat"], rows["lon"], rows["count"], least_km=_LEAST_KM, margin=0.16)


def track_title(table: pd.DataFrame) -> str:
    return shortened(", ".join(f"“{shortened(term)}”" for term in table["term"].unique()), 60)


def date_axis(axis: matplotlib.axis.Axis, *, show_offset: bool = True) -> None:
    locator = dates.AutoDateLocator(tz="UTC", minticks=3, maxticks=6)
    formats = ["%Y", "%b", "%b %d", "%H:%M", "%H:%M", "%H:%M"]
    offsets = ["", "%Y", "%Y", "%Y-%m-%d", "%Y-%m-%d", "%Y-%m-%d"]
    axis.set_major_locator(locator)
    axis.set_major_formatter(
        dates.ConciseDateFormatter(
            locator, "UTC", formats, offset_formats=offsets, show_offset=show_offset
        )
    )
    axis.get_offset_text().set(size=8, color=MUTED)


def draw_alpha(
    ax: Axes, table: pd.DataFrame, rows: pd.DataFrame, colors: ScalarMappable | None = None
) -> None:
    """Alpha over time, with gaps where a window has no center."""
    basemap.style_chart(ax, "Time (UTC)", "α (higher is more local)")
    terms = table["term"].unique()
    lines = []
    for term, color in zip(terms, palette(len(terms)) if len(terms) > 1 else [MUTED], strict=True):
        own = table[table["term"] == term].sort_values("start")
        lines += ax.plot(middles(own), own["alpha"], color=color, lw=1.1)
    if len(terms) > 1:
        legend = ax.legend(lines, ["term"] * len(terms), frameon=False, fontsize=8)
        for text, term in zip(legend.get_texts(), terms, strict=True):
            text.set(text=shortened(term, 24), **verbatim(term))
    elif colors is not None:
        fills = colors.to_rgba(rows["time"].to_numpy())
        ax.scatter(rows["time"], rows["alpha"], rows["area"] / 3 + 3, fills, linewidths=0, zorder=3)
    if rows["time"].nunique() == 1:
        ax.set_xlim(rows["time"].iloc[0] - 0.5, rows["time"].iloc[0] + 0.5)
    ax.set_ylim(0, max(rows["alpha"].max() * 1.12, 0.1))
    date_axis(ax.xaxis)
    ax.set_title("How local it is, over time", loc="left", size=9, color=MUTED, pad=7)


def _draw_path(ax: Axes, viewport: Viewport, path: pd.DataFrame, colors: ScalarMappable) -> None:
    points = np.column_stack([viewport.x(path["lon"]), path["lat"]])
    fills = colors.to_rgba(path["time"].to_numpy())
    joined = np.abs(np.diff(points[:, 0])) <= 180
    steps = np.stack([points[:-1], points[1:]], axis=1)[joined]
    lines = LineCollection(list(steps), colors=fills[1:][joined], linewidths=1.6, zorder=4)
    ax.add_collection(lines, autolim=False)
    x, y = points.T
    ax.scatter(x, y, path["area"], fills, edgecolors=INK, linewidths=0.35, zorder=5)


def _name_stops(labels: Labels, viewport: Viewport, path: pd.DataFrame, term: str) -> None:
    """Times along the path, its ends first, where they lie well apart."""
    path = path[viewport.contains(path["lat"], path["lon"])]
    days = path["time"].max() - path["time"].min()
    pattern = (
        "%H:%M" if days < 1 else "%b %d %H:%M" if days < 5 else "%b %d" if days < 365 else "%b %Y"
    )
    stops = np.linspace(0, len(path) - 1, min(len(path), 1 if term else _NAMED_STOPS)).round()
    named: list[np.ndarray] = []
    for row in path.iloc[np.roll(stops.astype(int), 1)].itertuples():
        x = float(viewport.x(row.lon))
        at = np.array([x * viewport.squeeze, row.lat])
        if all(np.linalg.norm(at - other) > viewport.height / 14 for other in named):
            text = term or dates.num2date(row.time, "UTC").strftime(pattern)
            labels.add(text, x, row.lat, [8, 15, 24], size=8.5, color=INK)
            named.append(at)


def _summary(rows: pd.DataFrame) -> str:
    windows = f"{len(rows.drop_duplicates('start')):,} windows of time"
    return f"The fitted center in {windows}: {period(rows['start'].min(), rows['end'].max())}"
