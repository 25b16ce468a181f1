"""Values as the page holds them: short, and no more exact than a reader needs."""

import math

from spatialfocus.maps.pooling import Patches
from spatialfocus.maps.viewport import Viewport

LONGEST_TEXT = 100


def rounded(value: float, digits: int = 3) -> float | None:
    """To significant digits. JSON has no NaN or infinity, so those become null."""
    if not math.isfinite(value):
        return None
    short = float(f"{value:.{digits}g}")
    return int(short) if short.is_integer() and abs(short) < 1e15 else short


def position(lat: float, lon: float, cell_size: float) -> list[float]:
    """To about a tenth of a cell."""
    decimals = 1 + max(round(-math.log10(cell_size)), 1)
    return [round(float(lat), decimals), round(float(lon), decimals)]


def text(value: str) -> str:
    return value if len(value) <= LONGEST_TEXT else value[: LONGEST_TEXT - 1] + "…"


def box(viewport: Viewport) -> list[float]:
    return [
        round(float(side), 5)
        for side in (viewport.west, viewport.south, viewport.east, viewport.north)
    ]


def rated_patches(patches: Patches, rates: list[float]) -> list[float | None]:
    """The first dot, the number of dots and the rate of each patch, in one flat list."""
    rows = zip(patches.first.tolist(), patches.stop.tolist(), rates, strict=True)
    return [
        value for first, stop, rate in rows for value in (first, stop - first, rounded(rate, 2))
    ]
