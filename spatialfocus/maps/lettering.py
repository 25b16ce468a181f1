"""Users' words on a picture: never read as mathematics, and set in fonts that have them."""

import functools
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Any

import matplotlib
from matplotlib import font_manager, patheffects
from matplotlib.axes import Axes
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from spatialfocus.runtime.progress import warn

INK = "#1f2933"
MUTED = "#5c6773"
HALO = [patheffects.withStroke(linewidth=2.2, foreground="white", alpha=0.92)]
MARKER_HALO = [patheffects.withStroke(linewidth=3.2, foreground="white")]
_MARGINAL: dict[str, Any] = {
    "xycoords": "axes fraction",
    "textcoords": "offset points",
    "color": MUTED,
}
_LEADER_FROM = 10
# Where a label may sit: its offset in points, and its alignment.
_SIDES = [
    ((1, 0), "left", "center"),
    ((-1, 0), "right", "center"),
    ((0, 1), "center", "bottom"),
    ((0, -1), "center", "top"),
    ((0.8, 0.8), "left", "bottom"),
    ((0.8, -0.8), "left", "top"),
    ((-0.8, 0.8), "right", "bottom"),
    ((-0.8, -0.8), "right", "top"),
]


def shortened(text: str, longest: int = 40) -> str:
    """One line of at most `longest` characters."""
    line = "".join(" " if unicodedata.category(c) in {"Cc", "Zl", "Zp"} else c for c in text)
    return line if len(line) <= longest else line[: longest - 1] + "…"


def verbatim(text: str) -> dict[str, Any]:
    """The properties under which matplotlib shows a text just as it is."""
    families = list(matplotlib.rcParams["font.family"])
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    fonts: list[FT2Font] = [usual]
    missing = []
    for letter in dict.fromkeys(text):
        if letter == "\n" or any(font.get_char_index(ord(letter)) for font in fonts):
            continue
        if found := _family_with(letter):
            families.append(found[0])
            fonts.append(found[1])
        elif unicodedata.category(letter) != "Cf":
            missing.append(letter)
    if missing:
        _warn_once("".join(missing[:5]))
    return {"fontfamily": families, "parse_math": False, "usetex": False}


def quiet_about_glyphs() -> warnings.catch_warnings:
    """Without matplotlib's warning for each missing letter: `verbatim` has said so in one line."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)


@functools.cache
def _warn_once(letters: str) -> None:
    warn(f"no font here has {letters!r}, so the picture shows boxes: install the Noto fonts")


@functools.cache
def _family_with(letter: str) -> tuple[str, FT2Font] | None:
    """An installed family that has the letter; the one named for its script, if there is one."""
    script = unicodedata.name(letter, "?").split()[0].casefold()
    script = "cjk" if script in {"hiragana", "katakana", "hangul", "ideographic"} else script
    entries = sorted(
        (e for e in font_manager.fontManager.ttflist if (e.style, e.weight) == ("normal", 400)),
        key=lambda entry: (
            script not in entry.name.casefold(),
            "Sans" not in entry.name,
            len(entry.name),
            not entry.name.endswith("JP"),
            entry.name,
        ),
    )
    for family in dict.fromkeys(entry.name for entry in entries):
        # Last Resort has every letter, as a box; color emoji are bitmaps that cannot be drawn.
        if "Last Resort" not in family and "Color" not in family:
            path = font_manager.findfont(font_manager.FontProperties(family=[family]))
            font = font_manager.get_font(path)
            if font.scalable and font.get_char_index(ord(letter)):
                return family, font
    return None


def headline(ax: Axes, title: str, subtitle: str = "") -> None:
    """A title over the axes, with a smaller line between them."""
    pad = 22 if subtitle else 8
    ax.set_title(title, loc="left", pad=pad, fontsize=14, color=INK, **verbatim(title))
    if subtitle:
        ax.annotate(subtitle, (0, 1), (0, 7), size=9, **_MARGINAL, **verbatim(subtitle))


def caption(ax: Axes, text: str, points_below: float) -> None:
    ax.annotate(text, (0, 0), (0, -points_below), size=7.5, va="top", linespacing=1.4, **_MARGINAL)


class Labels:
    """Writes labels beside points, leaving out any that would cover another or leave the axes."""

    def __init__(self, ax: Axes) -> None:
        ax.apply_aspect()
        self._ax, self._taken = ax, [one.get_window_extent() for one in ax.texts]
        self._taken += [inset.get_tightbbox() or inset.bbox for inset in ax.child_axes]

    def avoid(self, points: Iterable[tuple[float, float]], radius: float) -> None:
        """Keep labels off these points, by `radius` in typographic points."""
        pixels = radius * self._ax.figure.dpi / 72
        for x, y in self._ax.transData.transform(list(points)).reshape(-1, 2):
            self._taken.append(Bbox([[x - pixels, y - pixels], [x + pixels, y + pixels]]))

    def add(
        self, text: str, x: float, y: float, gaps: Iterable[float] = (4,), **style: Any
    ) -> Text | None:
        """The label at the first of the `gaps`, in points, where there is room for it."""
        style |= verbatim(text) | {"path_effects": HALO, "zorder": 9}
        label = self._ax.annotate(text, (x, y), (0, 0), textcoords="offset points", **style)
        for gap in gaps:
            for (right, up), across, along in _SIDES if gap else [((0, 0), "center", "center")]:
                label.set(position=(right * gap, up * gap), ha=across, va=along)
                box = label.get_window_extent()
                inside = all(self._ax.bbox.contains(*corner) for corner in box.get_points())
                if inside and not box.count_overlaps(self._taken):
                    self._taken.append(box.padded(self._ax.figure.dpi / 72))
                    if gap > _LEADER_FROM:
                        self._leader((x, y), label.get_position())
                    return label
        label.remove()
        return None

    def _leader(self, point: tuple[float, float], offset: tuple[float, float]) -> None:
        line = {"arrowstyle": "-", "lw": 0.5, "color": INK, "shrinkA": 0, "shrinkB": 0}
        self._ax.annotate("", point, offset, textcoords="offset points", arrowprops=line, zorder=8)
