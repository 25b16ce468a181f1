"""The areas of counts by area: how parts number them, and how they are stored."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
lazy import shapely

from spatialfocus.runtime.container import Container
from spatialfocus.text.hashes import hash_strings
from spatialfocus.text.utf8 import Texts, as_strings
lazy from spatialfocus.places.areas import Areas

_KIND, _VERSION = "spatialfocus areas", 1


def area_numbers(keys: Texts) -> np.ndarray:
    """What a part has in place of a cell's number. It needs no list, so every worker agrees."""
    return (hash_strings(as_strings(keys)) >> np.uint64(1)).view(np.int64)


def take(areas: Areas, chosen: np.ndarray) -> Areas:
    sizes = np.diff(areas.starts)[chosen]
    starts = np.concatenate([[0], np.cumsum(sizes)])
    points = np.arange(starts[-1]) + np.repeat(areas.starts[chosen] - starts[:-1], sizes)
    keys, names = ([texts[at] for at in chosen.tolist()] for texts in (areas.keys, areas.names))
    lat, lon, weights = (own[points] for own in (areas.lat, areas.lon, areas.weights))
    return Areas(keys, names, areas.outlines[chosen], starts, lat, lon, weights)


def union(sets: Sequence[Areas]) -> Areas:
    """In the order of their keys. Of two with one key, the first stays."""
    keys, names = ([text for one in sets for text in getattr(one, of)] for of in ("keys", "names"))
    starts = np.cumsum(np.concatenate([[0], *(np.diff(one.starts) for one in sets)]))
    outlines, lat, lon, weights = (
        np.concatenate([getattr(one, name) for one in sets])
        for name in ("outlines", "lat", "lon", "weights")
    )
    joined = Areas(keys, names, outlines, starts, lat, lon, weights)
    return take(joined, np.unique(keys, return_index=True)[1])


def write_areas(areas: Areas, path: Path) -> None:
    outlines = [outline or b"" for outline in shapely.to_wkb(areas.outlines)]
    arrays = {name: getattr(areas, name) for name in ("starts", "lat", "lon", "weights")}
    arrays |= {"keys": as_strings(areas.keys), "names": as_strings(areas.names)}
    arrays["outlines"] = pa.array(outlines, pa.large_binary())
    Container(_KIND, _VERSION, {}, arrays).write(path, compress=True)


def read_areas(path: Path) -> Areas:
    arrays = Container.load(path, {_KIND: _VERSION}).arrays
    outlines = shapely.from_wkb([outline or None for outline in arrays["outlines"].tolist()])
    points = (arrays[name].copy() for name in ("starts", "lat", "lon", "weights"))
    return Areas(arrays["keys"].tolist(), arrays["names"].tolist(), outlines, *points)
