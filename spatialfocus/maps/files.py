"""Writing pictures to files."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import matplotlib
lazy from matplotlib.figure import Figure

from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.analyses.results import Result, TrackResult
lazy from spatialfocus.maps.animation import write_animation
lazy from spatialfocus.maps.lettering import quiet_about_glyphs
lazy from spatialfocus.runtime.files import StrPath, atomic_path, check_folder

STILL = (".png", ".svg", ".pdf")
ANIMATED = ".gif"
DOTS_PER_INCH = 200
# Without the date, the same picture is the same file.
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def is_picture(path: StrPath) -> bool:
    return Path(path).suffix.lower() in (*STILL, ANIMATED)


def check_picture_path(path: StrPath, *, animated: bool = False) -> None:
    """Refuse a path that no picture can be written to, before the work rather than after it."""
    if Path(path).suffix.lower() not in STILL + (ANIMATED,) * animated:
        formats = ".png, .svg, .pdf or .gif" if animated else ".png, .svg or .pdf"
        raise InputError(f"cannot write {path}: use {formats}")
    check_folder(path)


def write_picture(result: Result, path: StrPath, **options: Any) -> None:
    """Draw a result that has a map to a .png, .svg or .pdf file.

    A track can also be an animated .gif. `options` are those of the result's `plot`.
    """
    if not (isinstance(result, Result) and set(result.needed) <= set(result)):
        raise InputError(
            "only a result of fit, rates, homes, patterns, spheres or track, with its columns, "
            "can be drawn"
        )
    check_picture_path(path, animated=isinstance(result, TrackResult))
    if Path(path).suffix.lower() == ANIMATED:
        write_animation(result, path, **options)
    else:
        with new_picture(path) as figure:
            result.drawing().draw(figure, result, **options)


@contextlib.contextmanager
def new_picture(path: StrPath) -> Iterator[Figure]:
    """Yield an empty figure, which needs no display, and save it if the block succeeds."""
    check_picture_path(path)
    figure, kind = Figure(), Path(path).suffix.lower()[1:]
    with quiet_about_glyphs(), matplotlib.rc_context({"svg.hashsalt": "spatialfocus"}):
        yield figure
        with atomic_path(path) as draft:
            figure.savefig(
                draft,
                format=kind,
                dpi=DOTS_PER_INCH,
                bbox_inches="tight",
                pad_inches=0.15,
                metadata=_METADATA.get(kind),
            )
