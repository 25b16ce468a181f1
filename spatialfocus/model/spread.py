"""Where the people of each area live, at two levels of detail, for the likelihood."""

from typing import NamedTuple

import numpy as np

from spatialfocus.places.areas import Areas
from spatialfocus.places.tree import FIRST, STOP, Tree, build_tree, cut

COARSE, FINE, END = range(3)
_FEW_SPOTS = 4
_FINEST_IN_RADII = 0.25


class Spread(NamedTuple):
    """An area's people lie `radii` radians from their middle, as a root mean square.

    A row of `spots` is a unit vector and a weight. An area has a few at `spans[COARSE:FINE]`, and
    all, heaviest first, at `spans[FINE:END]`. With cells rather than areas, the arrays are empty.
    Steps below `finest` radians are not worth a search's time.
    """

    radii: np.ndarray
    spans: np.ndarray
    spots: np.ndarray
    finest: float


def spread_of(areas: Areas | None, order: np.ndarray) -> Spread:
    """Of the areas in this order."""
    if areas is None or len(areas.weights) == len(areas):
        return Spread(np.empty(0), np.empty((0, 3), np.int64), np.empty((0, 4)), 0.0)
    radii, pieces = [], []
    for area in order:
        own = slice(*areas.starts[area : area + 2])
        fine = np.column_stack([areas.vectors[own], areas.weights[own]])
        fine = fine[np.argsort(-fine[:, 3], kind="stable")]
        gaps = fine[:, :3] - _gathered(fine, np.zeros(1, int))[0, :3]
        radii.append(np.sqrt((gaps**2).sum(axis=1) @ fine[:, 3]) * (len(fine) > 1))
        coarse = fine
        if len(fine) > _FEW_SPOTS:
            tree, spot_order = build_tree(fine[:, :3])
            coarse = _gathered(fine[spot_order], tree.links[cut(tree, _FEW_SPOTS), FIRST])
        pieces += [coarse, fine]
    edges = np.cumsum([0, *map(len, pieces)])
    spans = np.column_stack([edges[:-1:2], edges[1::2], edges[2::2]])
    return Spread(
        np.array(radii), spans, np.concatenate(pieces), _FINEST_IN_RADII * float(np.median(radii))
    )


def widest_within(tree: Tree, radii: np.ndarray) -> np.ndarray:
    """The largest radius among each node's places."""
    ranges = tree.links[:, [FIRST, STOP]].ravel()
    return np.maximum.reduceat(np.append(radii, 0), ranges)[::2]


def _gathered(spots: np.ndarray, starts: np.ndarray) -> np.ndarray:
    sums = np.add.reduceat(spots[:, :3] * (spots[:, 3:] + 1e-12), starts)
    vectors = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return np.column_stack([vectors, np.add.reduceat(spots[:, 3], starts)])
