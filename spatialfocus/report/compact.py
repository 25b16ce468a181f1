"""Values as the page holds them: short, and no more exact than a reader needs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spatialfocus.maps.viewport import Viewport

LONGEST_TEXT = 100


def rounded(values: ArrayLike, digits: int = 3) -> Any:
    """A number or a list, to significant digits. JSON has no NaN or infinity, so those are null."""
    exact = np.asarray(values, float)
    known = np.isfinite(exact)
    sizes = np.where(known & (exact != 0), np.abs(exact), 1)
    decimals = np.minimum(digits - 1 - np.floor(np.log10(sizes)), 22)
    up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
    short = np.round(np.where(known, exact, 0) * up / down) * down / up
    whole = (short == np.round(short)) & (np.abs(short) < 1e15)
    as_written = np.where(whole, np.where(whole, short, 0).astype(np.int64).astype(object), short)
    return np.where(known, as_written, np.array(None)).tolist()


def counted(values: ArrayLike) -> Any:
    """Counts in full, but for the long fractions that a table may have."""
    exact = np.asarray(values, float)
    return rounded(np.where(exact < 100, exact.round(2), exact.round()), 15)


def degrees(values: ArrayLike) -> Any:
    """To about a hundred metres."""
    return np.round(np.asarray(values, float), 3).tolist()


def text(value: str) -> str:
    return value if len(value) <= LONGEST_TEXT else value[: LONGEST_TEXT - 1] + "…"


def coded(texts: Iterable[Any]) -> dict[str, Any]:
    """Each distinct text once, and its number for each row: -1 where there is none."""
    codes, names = pd.factorize(pd.Series(texts, dtype=object))
    return {"names": list(names), "codes": codes.tolist()}


def box(viewport: Viewport) -> list[float]:
    sides = (viewport.west, viewport.south, viewport.east, viewport.north)
    return [round(float(side), 5) for side in sides]
