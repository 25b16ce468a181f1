"""Groups of terms that share a geography.

A term's direction is the square root of its share in each zone, less what all queries have of that.
The best-known directions are joined by average linkage, and then every term goes to the nearest.
"""

import numpy as np
lazy from scipy.cluster.hierarchy import fcluster, linkage
lazy from scipy.spatial.distance import squareform

MOST_GROUPS = 48
_SEEDS = 3000
# Cosines: of groups that are one geography, and of a term with a group that it belongs to.
_ALIKE, _BELONGING = 0.55, 0.35
# A term of one town hardly points towards its country, and yet lies within it.
_WITHIN = 0.8
_LEAST_SHARE_OF_TERMS = 0.002
_ROUNDS = 3


def directions(shares: np.ndarray, of_all_queries: np.ndarray) -> np.ndarray:
    """Unit vectors, from each row's shares by zone."""
    roots, even = np.sqrt(shares), np.sqrt(of_all_queries).astype(shares.dtype)
    return _unit(roots - np.outer(roots @ even, even))


def group_terms(shares: np.ndarray, of_all_queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each term's group, or -1, and its cosine with it. The best-known terms must come first."""
    vectors = directions(shares, of_all_queries)
    seeds, groups = vectors[:_SEEDS], np.zeros(1, int)
    if len(seeds) > 1:
        gaps = squareform(np.maximum(1 - seeds @ seeds.T, 0), checks=False)
        groups = fcluster(linkage(gaps, "average"), 1 - _ALIKE, "distance") - 1
    middles = _middles(seeds, groups)
    for _ in range(_ROUNDS):
        cosines = vectors @ middles.T
        groups = np.where(cosines.max(axis=1) >= _BELONGING, cosines.argmax(axis=1), -1)
        sizes = np.bincount(groups + 1, minlength=len(middles) + 1)[1:]
        kept = np.argsort(-sizes, kind="stable")[:MOST_GROUPS]
        least = min(max(_LEAST_SHARE_OF_TERMS * len(vectors), 1), float(sizes.max()))
        kept = kept[sizes[kept] >= least]
        middles = _middles(vectors, groups)[kept]
    cosines = vectors @ middles.T
    groups, rows = cosines.argmax(axis=1), np.arange(len(vectors))
    nearest = cosines[rows, groups]
    within = (shares @ (middles > 0).T.astype(shares.dtype))[rows, groups]
    return np.where((nearest >= _BELONGING) | (within >= _WITHIN), groups, -1), nearest


def _middles(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    members = groups == np.arange(groups.max() + 1)[:, None]
    return _unit(members.astype(vectors.dtype) @ vectors)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
