"""Reading the models that the C program wrote.

Such a file lists every occurrence of every feature, so the features' stored maps, which are nearly
all of it, are skipped. It does not say which kernel made them: that is found from its totals.
"""

import functools
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
lazy from scipy.optimize import minimize_scalar

from geoloc.classic.blocks import as_utf8, byte_blocks
from geoloc.kde.model import Centroids, KDEModel, count_by_position
from geoloc.kde.smoothing import Smoothing
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.text.words import Tokens

_START = re.compile(rb"#LONGRANULARITY# (\d+)\s")
_DEFAULT_SIGMA = 3.0
# Closer steps at the top, where the kernel's reach shrinks fast to nothing.
_SIGMA_LADDER = np.r_[np.geomspace(0.01, 8, 30), 9, 10, 10.5, 11, 11.5, 12:12.6:7j]
# The share of the mass that may be misplaced. Positions are written to six digits, so a few of
# them cross into the next cell.
_CLOSE_FIT, _WORST_FIT = 1e-4, 0.05


def read_c_model(path: StrPath) -> KDEModel:
    """Open a model of the C program, gzipped or not, with or without matrices."""
    blocks = byte_blocks(path)
    first = next(blocks, b"")
    if not (start := _START.match(first)):
        raise InputError(
            f"{path} is not a geoloc model: train one with geoloc train, or geoloc --train"
        )
    try:
        return _build(int(start[1]), _sections(first, blocks))
    except InputError:
        raise
    except (ValueError, IndexError, KeyError) as error:
        raise InputError(f"{path} is truncated or damaged: make or copy it again") from error


def _sections(first: bytes, blocks: Iterator[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each heading line, and the lines of numbers under it."""
    heading, numbers, block = b"", list[bytes](), first
    while block:
        at = 0
        while (mark := block.find(b"#", at)) >= 0:
            if not heading.startswith(b"#MATRIX#"):
                yield heading, b"".join([*numbers, block[at:mark]])
            at = block.index(b"\n", mark) + 1
            heading, numbers = block[mark:at].rstrip(b"\r\n"), []
        numbers.append(block[at:])
        block = next(blocks, b"")
    if heading != b"#END#":
        raise ValueError("the last section is not closed")


def _build(columns: int, sections: Iterator[tuple[bytes, bytes]]) -> KDEModel:
    features, occurrences, tables = [], [], {}
    for heading, numbers in sections:
        if heading.startswith(b"#WORD# "):
            features.append(as_utf8(heading.split(b" ", 2)[-1]))
            occurrences.append(numbers)
        else:
            tables[heading] = numbers
    plain = Smoothing(columns, None)
    prior, stored_mass = (
        _grid(tables[name], plain) for name in (b"#TWEETMATRIX#", b"#WORDMATRIX#")
    )
    lat, lon = _numbers(b"".join(occurrences), 2).T
    if not (abs(lat) <= 90).all() or not (abs(lon) <= 180).all():
        raise ValueError("a position is not on the Earth")
    smoothing = _find_smoothing(columns, lat, lon, stored_mass)

    # A feature that ended a Windows line was stored apart from its twin; here they are one.
    names = Tokens.encode(pa.array(features, pa.large_string()), np.arange(len(features) + 1))
    ids = np.repeat(names.ids, [numbers.count(b"\n") for numbers in occurrences])
    positions, which = smoothing.gather(lat, lon)
    tokens = Tokens(names.vocabulary, ids, np.arange(len(ids) + 1))
    counts = count_by_position(tokens, which, len(positions))
    [feature_mass] = smoothing.spread(positions, np.bincount(which)[None])
    # P(c) is proportional to 1 + mass, and is least where there is none.
    document_mass = np.maximum(prior / prior[prior > 0].min() - 1, 0).astype(np.float32)
    if not document_mass.any():
        raise ValueError("no cell has documents")
    centroids = _centroids(_numbers(tables[b"#CENTROIDS#"], 2), plain, plain.grid.cell(lat, lon))
    return KDEModel(
        smoothing, names.vocabulary, positions, counts, document_mass, feature_mass, centroids
    )


def _numbers(text: bytes, width: int) -> np.ndarray:
    return np.fromstring(text, sep=" ").reshape(text.count(b"\n"), width)


def _grid(text: bytes, smoothing: Smoothing) -> np.ndarray:
    x, y, value = _numbers(text, 3).T
    grid = np.zeros(smoothing.shape)
    grid[y.astype(int), x.astype(int)] = value
    return grid


def _centroids(listed: np.ndarray, smoothing: Smoothing, occupied: np.ndarray) -> Centroids:
    """Leave out the empty cells, for which the file gives the middle."""
    middles = np.column_stack(smoothing.grid.middle(np.arange(len(listed))))
    moved = np.flatnonzero(~np.isclose(listed, middles, rtol=1e-5, atol=1e-5).all(axis=1))
    cells = np.union1d(moved, occupied[occupied < len(listed)])
    return Centroids(cells, *listed[cells].T.copy())


def _find_smoothing(columns: int, lat: np.ndarray, lon: np.ndarray, mass: np.ndarray) -> Smoothing:
    """The kernel that turns the occurrences into the stored total mass."""
    if not mass.any():
        raise InputError("this C model is empty, as happens with a sigma above 12.6: train again")
    if np.array_equal(mass, mass.round()):
        return Smoothing(columns, None)
    positions, which = Smoothing(columns, _DEFAULT_SIGMA).gather(lat, lon)
    by_hemisphere = np.bincount(which) * np.stack([positions.lon < 0, positions.lon >= 0])

    @functools.cache
    def misfit(sigma: float) -> float:
        west, east = Smoothing(columns, sigma).spread(positions, by_hemisphere)
        # The file has none of the mass that crosses the date line.
        west[:, columns - columns // 4 :] = east[:, : columns // 4] = 0
        return float(abs(west + east - mass).sum() / mass.sum())

    sigma = _DEFAULT_SIGMA
    if misfit(sigma) > _CLOSE_FIT:
        step = int(np.argmin([misfit(rung) for rung in _SIGMA_LADDER]))
        around = _SIGMA_LADDER[max(step - 1, 0) : step + 2]
        found = minimize_scalar(misfit, bounds=around[[0, -1]], options={"xatol": 1e-6 * around[0]})
        # People type short numbers, so the shortest that fits as well is the one that was used.
        roundings = (float(f"{found.x:.{digits}g}") for digits in range(1, 18))
        sigma = next(short for short in roundings if misfit(short) <= found.fun + _CLOSE_FIT)
    if misfit(sigma) > _WORST_FIT:
        raise ValueError("the totals do not follow from the occurrences")
    return Smoothing(columns, sigma)
