"""Listing the pieces of one phrase once in a result of `fit`."""

import numpy as np
import pandas as pd

from spatialfocus.counts.terms import pieces
from spatialfocus.places.sphere import distance_km

# A term that is nearly always part of a longer phrase says nothing that the phrase does not.
_NEARLY_ALWAYS = 0.9
_SAME_PLACE_KM = 25


def once_a_phrase(table: pd.DataFrame) -> pd.DataFrame:
    """Without "sox" where that is always "red sox", nor "red sox tickets" where it fits alike.

    "new york" stays beside "new", whose fit is flatter, and "portland" beside any rarer phrase.
    """
    terms = table[table["center"] == 1]
    words = pieces(terms["term"].tolist())
    row_of = {phrase: row for row, phrase in enumerate(words)}
    pairs = [
        (row, row_of[part])
        for row, phrase in enumerate(words)
        for length in range(1, min(len(phrase), 12))
        for start in range(len(phrase) - length + 1)
        if (part := phrase[start : start + length]) in row_of
    ]
    phrase, part = np.array(pairs, int).reshape(-1, 2).T
    count, lat, lon, radius, alpha_low, alpha_high = (
        terms[name].to_numpy(float)
        for name in ("count", "lat", "lon", "radius_km", "alpha_low", "alpha_high")
    )
    hidden = np.zeros(len(terms), bool)
    hidden[part[count[phrase] >= _NEARLY_ALWAYS * count[part]]] = True
    gaps = distance_km(lat[phrase], lon[phrase], lat[part], lon[part])
    alike = (gaps <= radius[phrase] + _SAME_PLACE_KM) & (alpha_low[phrase] <= alpha_high[part])
    hidden[phrase[alike & ~hidden[part] & (2 * count[phrase] < count[part])]] = True
    return table[~hidden[np.cumsum(table["center"] == 1) - 1]]
