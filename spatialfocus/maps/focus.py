"""The map of a fit: one term's rate with its model and decay curve, or many terms' centers."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from spatialfocus.analyses.decay import decays
from spatialfocus.analyses.results import FitResult, Origin
from spatialfocus.analyses.spheres import palette
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.terms import comparable
from spatialfocus.counts.view import View
from spatialfocus.maps import basemap, colors
from spatialfocus.maps.centers import draw_centers
from spatialfocus.maps.lettering import (
    HALO,
    INK,
    MUTED,
    Labels,
    caption,
    headline,
    shortened,
)
from spatialfocus.maps.marks import Marks
from spatialfocus.maps.observed import close_viewport, hits_of, too_rare
from spatialfocus.maps.shading import Shading
from spatialfocus.maps.viewport import Extent, Viewport
from spatialfocus.model.power_law import PowerLaw
from spatialfocus.model.smoother import Smoother
from spatialfocus.places.sphere import to_vectors
from spatialfocus.runtime.errors import InputError

_CAPTION = "Where counts are low, a place's rate is drawn towards that of its surroundings."
_BLUE = "#0072b2"
# Open in the middle, where the term's strongest cells are.
_CROSSHAIRS = Path(
    [(x * r, y * r) for x, y in [(1, 0), (0, 1), (-1, 0), (0, -1)] for r in (0.5, 1)],
    [Path.MOVETO, Path.LINETO] * 4,
)
_CENTER: dict[str, Any] = {"ls": "", "marker": _CROSSHAIRS, "mew": 1.8, "color": _BLUE}
_CENTER_HALO = [withStroke(linewidth=4.6, foreground="white", capstyle="projecting")]
_CIRCLE: dict[str, Any] = {"lw": 1.1, "color": _BLUE}
_CONTOUR = "#3d4852"
_DASHES = (0, (4, 2.5))


def draw(
    target: basemap.Target,
    table: FitResult,
    *,
    term: str | None = None,
    extent: Extent | None = None,
) -> Axes:
    rows = _rows_of(table, term)
    if table._origin is None or rows["term"].nunique() != 1:
        return draw_centers(target, rows, extent)
    view, is_table = table._origin.counts.by_cell, table._origin.counts.settings.is_table
    if rows["count"].isna().any():
        term, users = rows["term"].iloc[0], view.floor.users
        raise InputError(f"a map of {term!r} takes {users} users, or --min-users 1")
    model, hits = PowerLaw.of(rows.to_dict("records")), hits_of(table._origin, rows)
    marks = Marks.of_view(view)
    whole = marks.viewport(model.lat, model.lon)
    viewport = (
        Viewport.parse(extent)
        if extent
        else close_viewport(model, view.cells, hits, whole) or whole
    )
    ax, panel = basemap.lay_out(target, viewport.aspect, panel=len(model) > 0)
    shading = Shading(ax, viewport, marks, insets=viewport == whole)
    steady = np.where(too_rare(view, hits), np.nan, Smoother.of(view).rates(hits))[0]
    scale = colors.rate_colors(ax, steady[shading.in_view], is_table)
    shading.paint(colors.fills_of(steady, scale), steady)
    entries = _draw_model(ax, viewport, model, rows.dropna(subset="lat")) + shading.legend(is_table)
    basemap.add_legend(ax, entries + colors.key_of_unknown(steady))
    labels = Labels(ax)
    labels.avoid(zip(viewport.x(model.lon), model.lat, strict=True), 4)
    if len(model) > 1:
        for number, at in enumerate(zip(viewport.x(model.lon), model.lat, strict=True), 1):
            labels.add(f"center {number}", *at, [9], size=8.5, color=_BLUE)
    basemap.name_towns(ax, viewport, labels)
    home = rows["home"].iloc[0] if "home" in rows else None
    at_home = "" if pd.isna(home) else f", at home in {shortened(str(home), 45)}"
    headline(ax, f"“{shortened(hits.terms[0])}”{at_home}", _summary(rows))
    share = hits.counts[shading.in_view[hits.cells]].sum() / hits.counts.sum()
    beyond = f" {1 - share:.0%} of the count lies out of view." if share < 0.99 else ""
    caption(ax, _CAPTION + beyond, basemap.LEGEND_POINTS + 44)
    if panel is not None:
        _draw_decay(panel, model, view, hits, is_table)
    return ax


def draw_decay(ax: Axes | None, table: FitResult, *, term: str | None = None) -> Axes:
    rows = _rows_of(table, term)
    if table._origin is None:
        raise InputError("this result no longer has its counts: call fit again, without `by`")
    if rows["term"].nunique() != 1 or rows["lat"].isna().all():
        raise InputError("a decay curve is for one term that has a focus: name it with term=")
    counts, ax = table._origin.counts, ax or basemap.pyplot_figure().add_subplot()
    hits = hits_of(table._origin, rows)
    _draw_decay(
        ax,
        PowerLaw.of(rows.to_dict("records")),
        counts.by_cell,
        hits,
        counts.settings.is_table,
    )
    return ax


def _rows_of(table: FitResult, term: str | None) -> pd.DataFrame:
    if term is None:
        return table
    chosen = table["term"] == term
    origin: Origin | None = table._origin
    if not chosen.any() and origin is not None:
        key, *keys = comparable([term, *table["term"]], origin.counts.settings)
        chosen = np.array(keys) == key
    if not chosen.any():
        raise InputError(f"{term!r} is not among the terms of this result")
    return table[chosen]


def _summary(rows: pd.DataFrame) -> str:
    placed, first = rows.dropna(subset="lat"), rows.iloc[0]
    count = f"count {first['count']:,.0f}"
    if placed.empty:
        return f"No focus beyond what chance would give  ·  {count}"
    if len(placed) > 1:
        places = shortened(", ".join(place.split(",")[0] for place in placed["place"]), 70)
        return f"{len(placed)} centers, near {places}  ·  {count}"
    first = placed.iloc[0]
    radius = (
        f"{first['radius_km']:,.0f}" if first["radius_km"] >= 10 else f"{first['radius_km']:.2g}"
    )
    alpha = f"α = {first['alpha']:.2f}"
    if first.get("alpha_capped"):
        alpha += " (its cap)"
    elif "alpha_low" in first:
        alpha += f" ({first['alpha_low']:.2f} to {first['alpha_high']:.2f})"
    return f"Center: {first['place']}, ± {radius} km  ·  {alpha}  ·  {count}"


def _draw_model(
    ax: Axes, viewport: Viewport, model: PowerLaw, rows: pd.DataFrame
) -> list[tuple[Any, str]]:
    """The centers, their confidence circles and the contours. Returns the legend's entries."""
    if not len(model):
        return []
    for row in rows.itertuples():
        basemap.draw_circle(ax, viewport, row.lat, row.lon, row.radius_km, zorder=5, **_CIRCLE)
    ax.plot(viewport.x(model.lon), model.lat, ms=20, zorder=7, path_effects=_CENTER_HALO, **_CENTER)
    entries: list[tuple[Any, str]] = [(Line2D([], [], ms=9, **_CENTER), "fitted center")]
    if (rows["radius_km"] > viewport.width_km / 200).any():
        entries.append((colors.dot(8, "none", _BLUE), "95% confidence"))
    x, y = np.meshgrid(
        np.linspace(viewport.west, viewport.east, 400),
        np.linspace(viewport.south, viewport.north, 250),
    )
    distances = model.distances_km(to_vectors(y, x))
    fitted = model.rates(distances).max(axis=-1)
    # Contours close to a center would hide the dots that matter most.
    apart = fitted[distances.min(axis=-1) > viewport.width_km / 22]
    levels = colors.round_rates(max(apart.min(), 1e-9), max(apart.max(), 1e-9), 4)
    if levels and apart.max() > 1e-9:
        lines = ax.contour(
            x, y, fitted, levels, colors=_CONTOUR, linewidths=0.6, linestyles=[_DASHES], zorder=4
        )
        for label in ax.clabel(lines, fmt=colors.percent, fontsize=7, zorder=8):
            label.set(path_effects=HALO, clip_on=True)
        entries.append((Line2D([], [], color=_CONTOUR, lw=0.7, ls=_DASHES), "fitted rate"))
    return entries


def _draw_decay(ax: Axes, model: PowerLaw, view: View, hits: TermCounts, is_table: bool) -> None:
    basemap.style_chart(ax, "Distance from the center (km)", colors.rate_label(is_table))
    ax.set(xscale="log", yscale="log")
    bands, lowest, entries, any_empty = decays(model, view.cells, hits, view.floor), [], [], False
    along = np.concatenate([band.line_km for band in bands])
    for center, (band, color) in enumerate(zip(bands, palette(len(model)), strict=True)):
        line = ax.plot(band.line_km, band.line, color=color, lw=1.4)[0]
        name = "fitted" if len(model) == 1 else f"center {center + 1}"
        entries.append((line, f"{name}, α = {model.alpha[center]:.2f}"))
        seen, rate = band.counts > 0, band.rates
        low, high = band.intervals()
        color = INK if len(model) == 1 else color
        ax.vlines(band.distance_km[seen], low[seen], high[seen], color, lw=0.7)
        ax.plot(band.distance_km[seen], rate[seen], "o", ms=4, color=color, mec="white", mew=0.5)
        # An empty band says something only where the model expected to see the term.
        empty = ~seen & (high < model.rates(band.distance_km[:, None])[:, center])
        ax.plot(band.distance_km[empty], high[empty], "v", ms=5, mfc="white", mec=color)
        lowest += [*low[seen], *high[empty]]
        any_empty |= empty.any()
    entries = [*entries[:8], (colors.dot(4, INK), "observed, with 95% interval")]
    if any_empty:
        none = Line2D([], [], ls="", marker="v", ms=5, mfc="white", mec=INK)
        entries.append((none, "none observed: upper limit"))
    if lowest:
        highest = max(np.max([*band.line, *band.rates]) for band in bands)
        ax.set_ylim(min(min(lowest) / 2, highest / 8), highest * 2)
    ax.set_xlim(along.min(), along.max())
    ax.set_yticks(colors.round_rates(ax.get_ylim()[0], min(ax.get_ylim()[1], 1), 7))
    ax.xaxis.set_major_locator(LogLocator(subs=(1,) if along.max() > 300 * along.min() else (1, 3)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda km, _: f"{km:,g}"))
    ax.yaxis.set_major_formatter(FuncFormatter(colors.percent))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_minor_formatter(NullFormatter())
    ax.legend(*zip(*entries, strict=True), frameon=False, fontsize=8, loc="lower left")
    ax.set_title("Rate against distance", loc="left", size=9, color=MUTED, pad=7)
