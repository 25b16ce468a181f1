"""Texts, positions and authors, as Python's users give them."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike

from geoloc.training.examples import NO_AUTHOR
from geoloc.training.regions import as_labels
from spatialfocus.runtime.errors import InputError
from spatialfocus.text.words import Texts, as_strings


def as_texts(texts: Texts) -> pa.Array:
    """As `as_strings`, but refusing a lone string or a whole table."""
    if getattr(texts, "shape", ())[1:] == (1,):
        texts = np.asarray(texts)[:, 0]
    if isinstance(texts, str) or getattr(texts, "ndim", 1) != 1:
        raise InputError("the texts must be a list or a single column of strings")
    try:
        return as_strings(texts)
    except (pa.ArrowException, UnicodeError) as error:
        raise InputError(f"the texts must be valid Unicode strings: {error}") from error


def as_positions(positions: ArrayLike | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Latitudes and longitudes, which are NaN if there are no `positions`."""
    if not count:
        raise InputError("there are no texts")
    if positions is None:
        return np.full(count, np.nan), np.full(count, np.nan)
    pairs = np.asarray(positions, float)
    first, *_ = (str(name).lower() for name in getattr(positions, "columns", ["lat"]))
    if first in ("lon", "lng", "long", "longitude"):
        pairs = pairs[:, ::-1]
    if pairs.shape != (count, 2):
        raise InputError(f"{count:,} texts need as many lat, lon pairs, not shape {pairs.shape}")
    if len(bad := np.flatnonzero(~(np.abs(pairs) <= (90, 180)).all(axis=1))):
        raise InputError(f"position {bad[0]} is {pairs[bad[0]].tolist()}, which is no lat, lon")
    return pairs[:, 0].copy(), pairs[:, 1].copy()


def as_authors(users: Iterable[object] | None, count: int) -> np.ndarray:
    """A number for each text's author, which is NO_AUTHOR where the id is missing or blank."""
    if users is None:
        return np.full(count, NO_AUTHOR)
    ids = as_labels(users)
    if len(ids) != count:
        raise InputError(f"there are {len(ids):,} users for {count:,} texts")
    return np.array(pc.dictionary_encode(ids).indices.fill_null(NO_AUTHOR), np.int64)
