"""A track as an animated GIF: each window's observed rate, with the path so far."""

from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from spatialfocus.analyses.results import Result
from spatialfocus.maps import basemap, tracks
from spatialfocus.maps.colors import fills_of, rate_colors
from spatialfocus.maps.lettering import (
    INK,
    MARKER_HALO,
    Labels,
    headline,
    quiet_about_glyphs,
    verbatim,
)
from spatialfocus.maps.marks import Marks
from spatialfocus.maps.observed import rates_between
from spatialfocus.maps.periods import period
from spatialfocus.maps.shading import Shading
from spatialfocus.maps.viewport import Extent
from spatialfocus.model.smoother import Smoother
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, atomic_path
from spatialfocus.runtime.progress import note

MAX_FRAMES = 80
_DOTS_PER_INCH = 90
_WHOLE_MS, _FRAME_MS, _PAUSE_MS = 10_000, (100, 800), 2000
_BLUE = "#0072b2"


def write_animation(table: Result, path: StrPath, *, extent: Extent | None = None) -> None:
    if table["term"].nunique() != 1 or table._origin is None:
        raise InputError("an animation shows one term, straight from `track`: name just one")
    rows = tracks.fitted_windows(table)
    windows = rows.iloc[
        np.linspace(0, len(rows) - 1, min(len(rows), MAX_FRAMES)).round().astype(int)
    ]
    if len(windows) < len(rows):
        note(f"the animation shows {len(windows)} of the {len(rows):,} windows")
    counts, viewport = table._origin.counts, tracks.viewport_for_track(rows, extent)
    view = counts.by_time()
    found = view.lookup(table._origin.names or [])
    hits = found.take([found.terms.index(rows["term"].iloc[0])])
    marks, periods = Marks.of_view(view), zip(windows["start"], windows["end"], strict=True)
    smoother = Smoother.of(view)
    steady = np.array([rates_between(view, smoother, hits, *ends)[0][0] for ends in periods])

    figure = Figure(dpi=_DOTS_PER_INCH)
    canvas = FigureCanvasAgg(figure)
    ax, panel = basemap.lay_out(figure, viewport.aspect, panel=True)
    assert panel is not None
    shading = Shading(ax, viewport, marks, insets=False)
    colors = rate_colors(ax, steady[:, shading.in_view], counts.settings.is_table)
    center: dict[str, Any] = {"color": _BLUE, "path_effects": MARKER_HALO}
    trail = ax.plot([], [], lw=1.6, **center)[0]
    marker = ax.plot([], [], "o", ms=9, mfc="none", mew=2, **center)[0]
    basemap.add_legend(ax, [(marker, "fitted center"), (trail, "its path so far")])
    basemap.name_towns(ax, viewport, Labels(ax), most=7)
    on_top = [*ax.texts, trail, marker]
    headline(ax, tracks.track_title(table), " ")
    clock = ax.texts[-1]
    clock.set(color=INK, **verbatim("".join(windows["place"])))
    tracks.draw_alpha(panel, table, rows)
    now = panel.plot([], [], "o", ms=7, color=_BLUE)[0]

    images = []
    with quiet_about_glyphs():
        canvas.draw()
        still = canvas.copy_from_bbox(figure.bbox)
        for row, rate in zip(windows.itertuples(), steady, strict=True):
            so_far = rows[rows["start"] <= row.start]
            trail.set_data(*viewport.line(so_far["lat"], so_far["lon"]))
            marker.set_data(viewport.x([row.lon]), [row.lat])
            now.set_data([row.time], [row.alpha])
            clock.set_text(f"{period(row.start, row.end)}  ·  {row.place}")
            canvas.restore_region(still)
            painted = shading.paint(fills_of(rate, colors), rate)
            for artist in [*painted, *on_top, clock, now]:
                figure.draw_artist(artist)
            for artist in painted:
                artist.remove()
            images.append(
                Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").quantize()
            )
    _save(images, path)


def _save(images: list[Image.Image], path: StrPath) -> None:
    first, *others = images
    durations = [int(np.clip(_WHOLE_MS / len(images), *_FRAME_MS))] * len(others) + [_PAUSE_MS]
    with atomic_path(path) as draft:
        first.save(draft, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
